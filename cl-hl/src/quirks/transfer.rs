//! Work-arounds for transfers and streams.

use crate::Device;

/// Oclgrind runs a kernel on the thread that waits for it, and aborts if two threads do at once.
pub(crate) fn runs_one_queue_at_a_time(device: &Device) -> bool {
    super::is_oclgrind(device)
}

/// Whether the crate must open no gate of its own on the device.
///
/// Oclgrind cannot flush behind one, and Intel's CPU runtime [may not unmap](unmaps_need_no_gate).
pub(crate) fn shuns_gates(device: &Device) -> bool {
    super::flush_blocks_on_gates(device) || unmaps_need_no_gate(device)
}

/// Intel's CPU runtime refuses to end some read mappings until earlier unmaps have ended, which
/// cannot be waited for while a gate is open.
pub(crate) fn unmaps_need_no_gate(device: &Device) -> bool {
    let platform = device.platform().name();
    platform.is_ok_and(|name| name == "Intel(R) OpenCL")
}
