//! A transfer that threads copy through a mapping. A CPU's driver copies on one thread.

use std::{ffi::c_void, ops::Range, ptr};

use cl_core::{call, types::MapFlags};

use super::copy::{Address, Host};
use crate::{
    Error, Mode, Queue, Result,
    memory::Memory,
    queue::{Access, Use},
};

/// Returns `None`, having moved nothing, if mapping the buffer could disturb another user of it.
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
    // Once memory has been brought to a queue, it is ready there unless it is split or mapped.
    if !usage.is_ready_on(&queue.core) {
        if let Err(error) = queue.plain().enqueue("map", &[usage], |_| Ok(())) {
            return Some(Err(error));
        }
        usage.is_ready_on(&queue.core).then_some(())?;
    }
    let len = host.layout.bytes();
    let flags = match host.access {
        Access::Read => MapFlags::READ,
        Access::Write => MapFlags::WRITE_INVALIDATE_REGION,
    };
    Some(visit(
        queue,
        memory,
        usage,
        flags,
        offset..offset + len,
        |first| {
            // SAFETY: the range is mapped until the ticket has been dropped.
            drop(unsafe { host.exchange(0..len, Address(first.cast())) });
        },
    ))
}

/// Maps some bytes of a buffer that nothing else conflicts with, calls `work` with their address,
/// and waits for the unmap.
pub(super) fn visit<M: Mode>(
    queue: &Queue<M>,
    memory: &Memory,
    usage: Use<'_>,
    flags: MapFlags,
    bytes: Range<usize>,
    work: impl FnOnce(*mut c_void),
) -> Result<M::Done> {
    let mut first = ptr::null_mut();
    let mapped = queue.enqueue_blocking("map", &[usage], |slot| {
        let (buffer, flags, len) = (memory.raw(), flags.bits(), bytes.len());
        // SAFETY: the range is inside the live buffer.
        first = unsafe {
            call::enqueue_map_buffer(
                slot.queue,
                buffer,
                slot.blocking,
                flags,
                bytes.start,
                len,
                slot.events,
            )
        }?;
        Ok(())
    });
    if first.is_null() {
        return mapped.and(Err(Error::invalid("the driver mapped the buffer at null")));
    }
    let worked = mapped.map(|_| work(first));
    let unmap = || {
        // SAFETY: the address is a mapping of this buffer that nothing refers to any more.
        queue.enqueue_with_event("unmap", &[usage], |slot| unsafe {
            call::enqueue_unmap_mem_object(slot.queue, memory.raw(), first, slot.events)
        })
    };
    // The buffer stays mapped if this does not get through, which is worth a second try.
    let unmapped = unmap().or_else(|_| unmap());
    let unmapped = unmapped.and_then(|event| event.wait().map(|()| event));
    worked?;
    M::done(Some(unmapped?))
}
