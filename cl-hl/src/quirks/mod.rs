//! Work-arounds for drivers' faults, each with its reason.

pub(crate) mod device;
pub(crate) mod pipe;

use crate::Device;

/// Oclgrind runs the queue inside `clFlush`, which never returns while a gate is open.
pub(crate) fn flush_blocks_on_gates(device: &Device) -> bool {
    device.label().starts_with("Oclgrind")
}
