//! Work-arounds for streams.

use crate::Device;

/// Oclgrind runs a kernel on the thread that waits for it, and aborts if two threads do at once.
pub(crate) fn runs_one_queue_at_a_time(device: &Device) -> bool {
    super::is_oclgrind(device)
}
