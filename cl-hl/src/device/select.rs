//! Lists the devices of all platforms, and chooses one.

use std::cmp::Reverse;
use std::env;

use cl_core::types::DeviceType;

use crate::{Device, ErrorKind, Platform, Result};

const VARIABLE: &str = "CL_HL_DEVICE";

const NO_DEVICE: &str = "no OpenCL device was found: install the OpenCL driver of your GPU's \
    vendor, or PoCL to run on the CPU (on Debian and Ubuntu: `sudo apt install pocl-opencl-icd`)";

impl Device {
    /// Lists the devices of every platform. With a loader but no driver, the list is empty.
    ///
    /// A platform or device that fails is left out, so that a broken driver does not hide a good
    /// one. [`Platform::devices`] gives its error.
    ///
    /// # Errors
    ///
    /// There is no OpenCL library, or a driver failed and no other has a device.
    pub fn all() -> Result<Vec<Self>> {
        let mut outcomes = Vec::new();
        for platform in Platform::all()? {
            match platform.each_device(DeviceType::ALL) {
                Ok(devices) => outcomes.extend(devices),
                Err(error) => outcomes.push(Err(error)),
            }
        }
        if outcomes.iter().any(Result::is_ok) {
            outcomes.retain(Result::is_ok);
        }
        outcomes.into_iter().collect()
    }

    /// Chooses the device that is likely to be fastest, unless `CL_HL_DEVICE` chooses another.
    ///
    /// Among available devices with a compiler, a discrete GPU comes first, then an integrated GPU,
    /// an accelerator and a CPU. Compute units times clock frequency decide within a kind. The
    /// variable, when it is not empty, is read as by [`select`](Self::select).
    ///
    /// # Errors
    ///
    /// There is no device, in which case the error says how to install one, or none matches the
    /// variable.
    pub fn best() -> Result<Self> {
        let choice = env::var_os(VARIABLE).unwrap_or_default();
        choose(&choice.to_string_lossy(), &format!("{VARIABLE}="))
    }

    /// Chooses a device by its index in [`all`](Self::all), by `gpu` or `cpu`, or by a part of its
    /// own or its platform's name, in any letter case. Of several that match, it takes the best.
    ///
    /// ```
    /// use cl_hl::Device;
    ///
    /// assert_eq!(Device::select("0")?, Device::all()?[0]);
    /// # Ok::<(), cl_hl::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// No device matches. The error lists those there are.
    pub fn select(choice: &str) -> Result<Self> {
        choose(choice, "")
    }
}

/// `origin` goes before the choice in an error.
fn choose(choice: &str, origin: &str) -> Result<Device> {
    let devices = Device::all()?;
    if devices.is_empty() {
        return Err(ErrorKind::NoDevice(NO_DEVICE.to_owned()).into());
    }
    let wanted = choice.trim().to_lowercase();
    let chosen = match wanted.parse::<usize>() {
        Ok(index) => devices.get(index),
        // Of equal devices, this takes the first.
        Err(_) => (devices.iter().filter(|device| matches(device, &wanted)))
            .min_by_key(|device| Reverse(rank(device))),
    };
    chosen.cloned().ok_or_else(|| {
        let mut message = format!("no device matches {origin}{choice:?}; there are:");
        for (index, device) in devices.iter().enumerate() {
            message += &format!(
                "\n  {index}: {} ({})",
                device.label(),
                platform_name(device)
            );
        }
        ErrorKind::NoDevice(message).into()
    })
}

fn matches(device: &Device, wanted: &str) -> bool {
    let has_part = |name: &str| name.to_lowercase().contains(wanted);
    match wanted {
        "gpu" => kind(device).contains(DeviceType::GPU),
        "cpu" => kind(device).contains(DeviceType::CPU),
        _ => has_part(device.label()) || has_part(&platform_name(device)),
    }
}

/// Greater is better. A query that fails only lowers the rank.
fn rank(device: &Device) -> impl Ord + use<> {
    let usable =
        device.available().unwrap_or(false) && device.compiler_available().unwrap_or(false);
    let kind = kind(device);
    // A device that claims to be a CPU and a GPU at once is a simulator.
    let class = if kind.contains(DeviceType::CPU | DeviceType::GPU) {
        0
    } else if kind.contains(DeviceType::GPU) {
        3 + u8::from(!device.host_unified_memory().unwrap_or(true))
    } else if kind.contains(DeviceType::ACCELERATOR) {
        2
    } else {
        u8::from(kind.contains(DeviceType::CPU))
    };
    let units = u64::from(device.max_compute_units().unwrap_or(0));
    let clock = u64::from(device.max_clock_frequency().unwrap_or(0));
    (usable, class, units * clock.max(1))
}

fn kind(device: &Device) -> DeviceType {
    device.device_type().unwrap_or_default()
}

fn platform_name(device: &Device) -> String {
    device.platform().name().unwrap_or_default()
}
