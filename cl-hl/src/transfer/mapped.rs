//! A transfer that threads copy through a mapping. A CPU's driver copies on one thread.

use std::ops::Range;

use cl_core::{call, types::MapFlags};

use super::{
    copy::{Address, Host},
    crew,
};
use crate::{
    Mode, Queue, Result,
    memory::{Mapping, Memory},
    queue::{Access, Use},
};

/// Returns `None`, having moved nothing, if the buffer cannot be mapped, or not without
/// disturbing another user of it.
///
/// # Safety
/// The host memory is valid during the call, and is as long as the range at `offset`.
pub(super) unsafe fn run<M: Mode>(
    queue: &Queue<M>,
    memory: &Memory,
    usage: Use<'_>,
    offset: usize,
    host: Host,
) -> Option<Result<M::Done>> {
    memory.check_host(Access::Read).ok()?;
    if host.access == Access::Read
        && queue.core.context().waits_on_user_event()
        && queue.device().quirks().refuses_third_pending_unmap
    {
        return None;
    }
    // Once memory has been brought to a queue, it is ready there unless it is split or mapped.
    if !usage.is_ready_on(&queue.core) {
        if let Err(error) = queue.claim(usage) {
            return Some(Err(error));
        }
        usage.is_ready_on(&queue.core).then_some(())?;
    }
    let len = host.layout.bytes();
    let flags = match host.access {
        Access::Read => MapFlags::READ,
        Access::Write => MapFlags::WRITE_INVALIDATE_REGION,
    };
    crew::rouse();
    Some(queue.sequence(|queue| {
        let mut mapping = map(queue, memory, usage, flags, offset..offset + len)?;
        let first = Address(mapping.address()?.as_ptr());
        // SAFETY: the range is mapped until the ticket has been dropped.
        drop(unsafe { host.exchange(0..len, first, false) });
        mapping.end()?;
        queue.core.flush()
    }))
}

/// Maps some bytes of a buffer with `flags`, whatever the access of `usage`.
pub(super) fn map<'a>(
    queue: &Queue,
    memory: &'a Memory,
    usage: Use<'a>,
    flags: MapFlags,
    bytes: Range<usize>,
) -> Result<Mapping<'a>> {
    let (buffer, start, len) = (memory.raw(), bytes.start, bytes.len());
    // SAFETY: the range is inside the live buffer.
    Mapping::new(queue, memory, buffer, usage, bytes, |slot, _| unsafe {
        call::enqueue_map_buffer(
            slot.queue,
            buffer,
            slot.blocking,
            flags.bits(),
            start,
            len,
            slot.events,
        )
    })
}
