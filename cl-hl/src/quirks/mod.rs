//! Work-arounds for drivers' faults, each with its reason.

pub(crate) mod background;
pub(crate) mod command_buffer;
pub(crate) mod device;
pub(crate) mod exit;
pub(crate) mod image;
pub(crate) mod pipe;
pub(crate) mod program;
pub(crate) mod read_maps;
pub(crate) mod rect;
pub(crate) mod semaphore;
pub(crate) mod shared;
pub(crate) mod sub_buffers;
pub(crate) mod transfer;

use crate::{Device, Error, Event, Result, Status, context::ContextCore, info::optional};

/// NVIDIA's fill counts patterns in 32 bits. From 2^31 of them it hangs, from 2^32 it reports success
/// after doing only the remainder, and at such an offset it writes out of bounds. Copies are sound.
pub(crate) fn can_fill_up_to(device: &Device, end: usize) -> bool {
    i32::try_from(end).is_ok() || !is_nvidia(device)
}

/// The most bytes for one fill of shared memory, which on NVIDIA has the faults of a buffer's fill
/// but takes no offset.
pub(crate) const LONGEST_FILL: usize = 1 << 30;

/// Returns PoCL's major version, or `None` for any other driver.
pub(crate) fn pocl_major(device: &Device) -> Result<Option<u32>> {
    // SAFETY: the device and its platform are live.
    let (name, version) = unsafe {
        (
            cl_core::info::platform::name(device.platform().as_raw()),
            cl_core::info::device::driver_version(device.as_raw()),
        )
    };
    let major = |version: String| version.split('.').next()?.parse().ok();
    let major = optional(version)?.and_then(major);
    Ok(optional(name)?
        .filter(|name| name == "Portable Computing Language")
        .map(|_| major.unwrap_or(0)))
}

/// Whether this is Intel's CPU runtime. Its GPU platform is "Intel(R) OpenCL Graphics".
pub(crate) fn is_intel_cpu(device: &Device) -> Result<bool> {
    // SAFETY: a platform lives for ever.
    let name = unsafe { cl_core::info::platform::name(device.platform().as_raw()) };
    Ok(optional(name)?.is_some_and(|name| name == "Intel(R) OpenCL"))
}

/// Oclgrind runs the queue inside `clFlush`, which never returns while a gate is open.
pub(crate) fn flush_blocks_on_gates(device: &Device) -> bool {
    is_oclgrind(device)
}

fn is_oclgrind(device: &Device) -> bool {
    device.label().starts_with("Oclgrind")
}

fn is_nvidia(device: &Device) -> bool {
    device.has_extension("cl_nv_device_attribute_query")
}

/// Lets go of the events of commands that a failed gate has skipped.
///
/// Before version 7, PoCL leaves a failed command on the lists of its other dependencies, without
/// a reference, and crashes when one of those ends after the release. Nothing tells when the last
/// has, so there the events leak, and the driver's side of the poisoned context with them.
pub(crate) fn outlive_failure(events: Vec<Event>) {
    let major = events
        .first()
        .and_then(|event| event.context_core().pocl_major);
    if major.is_some_and(|major| major < 7) {
        events.into_iter().for_each(|event| _ = event.into_raw());
    }
}

/// While an event has a callback, NVIDIA's driver spins a thread, and calls back up to 20 ms late.
/// Polling costs next to nothing there.
pub(crate) fn callbacks_spin(context: &ContextCore) -> bool {
    context.devices.iter().any(is_nvidia)
}

/// Once a kernel's parameter has been given SVM, NVIDIA's driver refuses every launch that gives it
/// a buffer. A new kernel object takes one.
pub(crate) fn needs_new_kernel(error: &Error, device: &Device) -> bool {
    error.status() == Some(Status::CL_INVALID_KERNEL_ARGS) && is_nvidia(device)
}

/// While other threads create and free objects, NVIDIA's `clSVMAlloc` and `clCreateContext` now and
/// then fail for no reason of the caller's, so they get several tries.
pub(crate) fn insist<T>(
    device: &Device,
    create: impl Fn() -> cl_core::Result<T>,
) -> cl_core::Result<T> {
    let retries = if is_nvidia(device) { 4 } else { 0 };
    (0..retries).fold(create(), |outcome, _| outcome.or_else(|_| create()))
}
