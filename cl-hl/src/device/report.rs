//! A device's main facts in one value.

use std::fmt;

use cl_core::types::{DeviceType, SvmCapabilities};

use super::Device;

/// What most programs want to know about a device.
///
/// `Display` prints it for people, and with the `serde` feature it can be serialised. A fact that
/// the driver does not give is `None`.
///
/// ```
/// let report = cl_hl::Device::best()?.report();
/// assert!(report.to_string().contains(&report.name));
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct DeviceReport {
    /// The device's name.
    pub name: String,
    /// Its platform's name.
    pub platform: Option<String>,
    /// Its maker.
    pub vendor: Option<String>,
    /// `GPU`, `CPU`, `accelerator` or `other`.
    pub kind: Option<String>,
    /// The OpenCL version that can be used, such as `3.0`.
    pub opencl_version: String,
    /// The driver's own version.
    pub driver_version: Option<String>,
    /// The number of compute units.
    pub compute_units: Option<u32>,
    /// The most work-items in a work-group.
    pub max_work_group_size: Option<usize>,
    /// The bytes of global memory.
    pub global_memory: Option<u64>,
    /// The bytes of the largest allocation.
    pub max_allocation: Option<u64>,
    /// The bytes of local memory for a work-group.
    pub local_memory: Option<u64>,
    /// Which of `images`, `doubles`, `pipes`, `coarse SVM`, `fine SVM` and `SPIR-V` it has.
    pub features: Vec<String>,
    /// Its extensions, sorted.
    pub extensions: Vec<String>,
}

impl Device {
    /// Gathers the device's main facts.
    #[inline]
    pub fn report(&self) -> DeviceReport {
        let kind = |found: DeviceType| {
            let kinds = [
                (DeviceType::GPU, "GPU"),
                (DeviceType::CPU, "CPU"),
                (DeviceType::ACCELERATOR, "accelerator"),
            ];
            kinds
                .iter()
                .find(|(bit, _)| found.contains(*bit))
                .map_or("other", |(_, name)| name)
                .to_owned()
        };
        let features = [
            ("images", self.image_support().unwrap_or(false)),
            (
                "doubles",
                self.double_fp_config()
                    .is_ok_and(|config| !config.is_empty()),
            ),
            ("pipes", self.supports_pipes()),
            (
                "coarse SVM",
                self.svm().contains(SvmCapabilities::COARSE_GRAIN_BUFFER),
            ),
            (
                "fine SVM",
                self.svm().contains(SvmCapabilities::FINE_GRAIN_BUFFER),
            ),
            (
                "SPIR-V",
                self.il_version()
                    .is_ok_and(|languages| languages.contains("SPIR-V")),
            ),
        ];
        DeviceReport {
            name: self.label().to_owned(),
            platform: self.platform().name().ok(),
            vendor: self.vendor().ok(),
            kind: self.device_type().ok().map(kind),
            opencl_version: self.api_version().to_string(),
            driver_version: self.driver_version().ok(),
            compute_units: self.max_compute_units().ok(),
            max_work_group_size: self.max_work_group_size().ok(),
            global_memory: self.global_mem_size().ok(),
            max_allocation: self.max_mem_alloc_size().ok(),
            local_memory: self.local_mem_size().ok(),
            features: features
                .iter()
                .filter(|(_, has)| *has)
                .map(|(name, _)| (*name).to_owned())
                .collect(),
            extensions: self.extension_set().keys().cloned().collect(),
        }
    }
}

impl fmt::Display for DeviceReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mebibytes = |bytes: u64| format!("{} MiB", bytes >> 20);
        let rows = [
            ("platform", self.platform.clone()),
            ("vendor", self.vendor.clone()),
            ("kind", self.kind.clone()),
            ("OpenCL", Some(self.opencl_version.clone())),
            ("driver", self.driver_version.clone()),
            (
                "compute units",
                self.compute_units.map(|units| units.to_string()),
            ),
            (
                "work-group size",
                self.max_work_group_size.map(|size| size.to_string()),
            ),
            ("global memory", self.global_memory.map(mebibytes)),
            ("largest buffer", self.max_allocation.map(mebibytes)),
            (
                "local memory",
                self.local_memory
                    .map(|bytes| format!("{} KiB", bytes >> 10)),
            ),
            ("features", Some(self.features.join(", "))),
            ("extensions", Some(self.extensions.len().to_string())),
        ];
        f.write_str(&self.name)?;
        rows.iter().try_for_each(|(title, value)| {
            write!(
                f,
                "\n  {title:16} {}",
                value.as_deref().unwrap_or("unknown")
            )
        })
    }
}
