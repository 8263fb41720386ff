//! Programs as the driver's binaries, and its built-in kernels.

use std::{iter, ptr, sync::Arc};

use cl_core::{call, cl_sys::cl_device_id, info};

use super::{
    Program,
    driver::{self, Handle},
    options::ARGUMENT_INFO,
};
use crate::{
    Context, Device, Error, Result,
    context::{ContextCore, Held},
    util::c_string,
};

impl Program {
    /// Returns each device of the context with the driver's binary for it.
    ///
    /// These suit a vendor's tools. To load the program again, prefer [`save`](Self::save).
    /// PoCL compiles every kernel to answer, which can take seconds.
    ///
    /// # Errors
    /// Fails if the driver does, or has no binary for a device.
    #[doc(alias = "CL_PROGRAM_BINARIES")]
    pub fn binaries(&self) -> Result<Vec<(Device, Vec<u8>)>> {
        self.check_kernel_names()?;
        read(&self.0.handle)
    }

    /// Builds a program from the driver's binaries, one for each device of the context.
    ///
    /// Some drivers lose the kernels' [parameters](crate::Kernel::parameters) in a binary.
    ///
    /// # Errors
    /// Fails if a device has no binary or is not the context's, or the driver refuses a binary.
    ///
    /// # Safety
    /// Each binary is whole, and was made by this driver for such a device. Drivers run it as
    /// code, and crash on a damaged one.
    #[doc(alias = "clCreateProgramWithBinary")]
    pub unsafe fn from_binaries(
        context: &Context,
        binaries: &[(Device, impl AsRef<[u8]>)],
    ) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        let handle = unsafe { create(&context.core, &borrowed(binaries)) }?;
        driver::build(handle, ARGUMENT_INFO).map(Self::new)
    }

    /// Makes a program of kernels that every device of the context has
    /// [built in](Device::built_in_kernels).
    ///
    /// # Errors
    /// Fails if there is no name, or a device lacks one.
    #[doc(alias = "clCreateProgramWithBuiltInKernels")]
    pub fn from_built_in_kernels(context: &Context, names: &[&str]) -> Result<Self> {
        if names.is_empty() {
            return Err(Error::invalid("no built-in kernel is named"));
        }
        let joined = c_string("the kernel names", names.join(";"))?;
        for device in context.devices() {
            let offered = device.built_in_kernels()?;
            let has =
                |name: &str| !name.is_empty() && offered.split(';').any(|it| it.trim() == name);
            if let Some(name) = names.iter().find(|name| !has(name)) {
                return Err(device.unsupported(&format!("the built-in kernel `{name}`")));
            }
        }
        // SAFETY: the context and the devices that it lists are live, and the names are terminated.
        let handle = unsafe {
            let devices = info::context::devices(context.as_raw())?;
            call::create_program_with_built_in_kernels(context.as_raw(), &devices, joined.as_ptr())
        }?;
        let handle = Held::new(handle, &context.core);
        if context.core.quirks.builds_built_in_kernels {
            return driver::build(handle, ARGUMENT_INFO).map(Self::new);
        }
        Ok(Self::new(handle))
    }
}

/// Asks each binary for its bytes once, since `as_ref` need not answer the same twice.
pub(super) fn borrowed(binaries: &[(Device, impl AsRef<[u8]>)]) -> Vec<(&Device, &[u8])> {
    binaries
        .iter()
        .map(|(device, bytes)| (device, bytes.as_ref()))
        .collect()
}

/// A device and its ancestors, nearest first. PoCL lists a sub-device as its root.
fn lineage(device: &Device) -> impl Iterator<Item = cl_device_id> {
    iter::successors(Some(device), |device| device.parent_device()).map(Device::as_raw)
}

pub(super) fn read(program: &Handle) -> Result<Vec<(Device, Vec<u8>)>> {
    // SAFETY: the program is live, and is never built again.
    let (listed, binaries) = unsafe {
        (
            info::program::devices(program.raw())?,
            info::program::binaries(program.raw())?,
        )
    };
    let pair = |device: &Device| {
        let index = lineage(device).find_map(|raw| listed.iter().position(|it| *it == raw));
        match index.and_then(|index| binaries.get(index)) {
            Some(binary) if !binary.is_empty() => Ok((device.clone(), binary.clone())),
            _ => Err(device.unsupported("binaries of this program")),
        }
    };
    program.context.devices.iter().map(pair).collect()
}

/// Creates a program, not yet built, for every device of the context.
///
/// # Safety
/// As for [`Program::from_binaries`].
pub(super) unsafe fn create(
    context: &Arc<ContextCore>,
    given: &[(&Device, &[u8])],
) -> Result<Handle> {
    for (device, _) in given {
        context.require_member(device)?;
    }
    // SAFETY: the context is live.
    let listed = unsafe { info::context::devices(context.raw()) }?;
    let (mut devices, mut lengths, mut binaries) = (Vec::new(), Vec::new(), Vec::new());
    for device in &context.devices {
        let mut own = given.iter().filter(|(it, _)| *it == device);
        let (Some((_, binary @ [_, ..])), None) = (own.next(), own.next()) else {
            let device = device.label();
            return Err(Error::invalid(format!(
                "\"{device}\" needs exactly one binary, not empty"
            )));
        };
        let raw = lineage(device)
            .find(|raw| listed.contains(raw))
            .unwrap_or(device.as_raw());
        if !devices.contains(&raw) {
            devices.push(raw);
            lengths.push(binary.len());
            binaries.push(binary.as_ptr());
        }
    }
    let (lengths, binaries) = (lengths.as_ptr(), binaries.as_mut_ptr());
    // SAFETY: each device has a binary of the length given, for whose bytes the caller vouches.
    let handle = unsafe {
        call::create_program_with_binary(
            context.raw(),
            &devices,
            lengths,
            binaries,
            ptr::null_mut(),
        )
    }?;
    Ok(Held::new(handle, context))
}
