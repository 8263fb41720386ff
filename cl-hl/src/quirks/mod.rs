//! Work-arounds for drivers' faults, each with its reason.

pub(crate) mod device;
pub(crate) mod pipe;

use crate::{Device, Event};

/// Oclgrind runs the queue inside `clFlush`, which never returns while a gate is open.
pub(crate) fn flush_blocks_on_gates(device: &Device) -> bool {
    device.label().starts_with("Oclgrind")
}

/// Lets go of the events of commands that a failed gate has skipped.
///
/// Before version 7, PoCL leaves a failed command on the lists of its other dependencies, without
/// a reference, and crashes when one of those ends after the release. Nothing tells when the last
/// has, so there the events leak, and the driver's side of the poisoned context with them.
pub(crate) fn outlive_failure(events: Vec<Event>) {
    let is_old_pocl = |device: &Device| {
        let major = |version: String| version.split('.').next()?.parse::<u32>().ok();
        device.platform().name().is_ok_and(|name| name == "Portable Computing Language")
            && device.driver_version().ok().and_then(major).is_none_or(|major| major < 7)
    };
    if events.first().is_some_and(|event| is_old_pocl(&event.context_core().devices[0])) {
        events.into_iter().for_each(|event| _ = event.into_raw());
    }
}
