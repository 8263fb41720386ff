//! Work-arounds for transfers and streams.

use crate::Device;

/// Oclgrind runs a kernel on the thread that waits for it, and aborts if two threads do at once.
pub(crate) fn runs_one_queue_at_a_time(device: &Device) -> bool {
    super::is_oclgrind(device)
}

/// Whether the crate must open no gate of its own on the device.
///
/// Oclgrind cannot flush behind one. Intel's CPU runtime refuses some unmaps until earlier ones
/// have ended, which cannot be waited for while a gate is open.
pub(crate) fn shuns_gates(device: &Device) -> bool {
    let platform = device.platform().name();
    super::flush_blocks_on_gates(device) || platform.is_ok_and(|name| name == "Intel(R) OpenCL")
}
