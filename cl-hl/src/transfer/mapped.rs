//! The mapped route: workers copy through a mapping. A CPU's driver copies on one thread.

use cl_core::types::MapFlags;

use super::{copy::HostCopy, job::Job, workers::Workers};
use crate::{Mode, Queue, Result, memory::partly_written, queue::Access};

impl Job<'_, '_> {
    /// Returns `None`, having moved nothing, if the memory cannot be mapped, or not without
    /// disturbing another user of it.
    pub(super) fn run_mapped<M: Mode>(
        &self,
        queue: &Queue<M>,
        workers: &Workers,
    ) -> Option<Result<M::Done>> {
        let (host, core) = (self.host, &queue.core);
        if !self.target.can_map(host.access) {
            return None;
        }
        // Once memory has been brought to a queue, it is ready there unless it is split or mapped.
        if !self.usage.is_ready_on(core) {
            if let Err(error) = queue.order(&[self.usage]) {
                return Some(Err(error));
            }
            self.usage.is_ready_on(core).then_some(())?;
        }
        let flags = match host.access {
            Access::Read => MapFlags::READ,
            Access::Write => MapFlags::WRITE_INVALIDATE_REGION,
        };
        workers.wake();
        Some(queue.sequence(|queue| {
            let mut mapping = self.target.map(queue, self.usage, flags)?;
            let mapped = mapping.address::<u8>().map(|_| mapping.placement)?;
            let copy = HostCopy::new(host.access, host.memory, mapped, host.bytes());
            // SAFETY: the box is mapped, and the slice borrowed, until the ticket has been dropped.
            drop(unsafe { copy.start(workers) });
            let ended = mapping.end().and_then(|()| queue.core.flush());
            ended.map_err(partly_written)
        }))
    }
}
