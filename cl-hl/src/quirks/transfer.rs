//! Work-arounds for transfers and streams.

use crate::{Device, context::ContextCore, queue::QueueCore};

/// Oclgrind runs a kernel on the thread that waits for it, and aborts if two threads do at once.
pub(crate) fn runs_one_queue_at_a_time(device: &Device) -> bool {
    super::is_oclgrind(device)
}

/// Whether the crate must open no gate of its own on the queue.
///
/// Oclgrind cannot flush behind one, and Intel's CPU runtime [may not unmap](unmaps_need_no_gate).
pub(crate) fn shuns_gates(queue: &QueueCore) -> bool {
    super::flush_blocks_on_gates(&queue.device) || unmaps_need_no_gate(queue.context())
}

/// Intel's CPU runtime refuses to end some read mappings until earlier unmaps have ended, which
/// cannot be waited for while a gate is open.
pub(crate) fn unmaps_need_no_gate(context: &ContextCore) -> bool {
    context.is_intel_cpu
}
