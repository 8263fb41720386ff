//! Transfers that do not block and fit one chunk, which need no thread and no gate.
//!
//! An upload is copied to pinned memory at once. A download is copied out of it when the host
//! memory is given back, which is the first time that anybody can look at it.

use std::sync::{Arc, Mutex};

use super::{
    Command, Job,
    copy::{Address, Host},
    staging::{Lease, Staging},
};
use crate::{Event, Mode, Queue, Result, queue::Access, util::lock};

/// How many of a context's transfers are parked at once. Pinning memory for each of a long
/// burst would cost more than it saves, and leave none for large transfers.
const MAX_PARKED: usize = 8;

static PARKED: Mutex<Vec<Parked>> = Mutex::new(Vec::new());

struct Parked {
    event: Event,
    host: Host,
    room: Address,
    _lease: Lease,
}

/// Returns `None`, having enqueued nothing, if the transfer is to go direct.
///
/// # Safety
/// The transfer fits a block. Its host memory is valid, and left alone, until [`collect`] has
/// returned for the event.
pub(super) unsafe fn start<M: Mode, C: Command>(
    job: &Job<'_, C>,
    queue: &Queue<M>,
    staging: &Arc<Staging>,
) -> Option<Result<Event>> {
    let here = |parked: &&Parked| Arc::ptr_eq(parked.event.context_core(), queue.core.context());
    if lock(&PARKED).iter().filter(here).count() >= MAX_PARKED {
        return None;
    }
    let (host, bytes) = (job.host, job.host.layout.bytes());
    let lease = staging.lease(queue.context(), queue.device(), 1, bytes)?;
    let room = lease.rooms(bytes).next()?;
    if host.access == Access::Write {
        // SAFETY: the caller keeps the host memory valid, and the room is as long and is ours.
        unsafe { host.exchange_all(room, true) };
    }
    let part = host.layout.part(0, bytes);
    let started = queue.enqueue_with_event(job.label, &[job.usage], |slot| {
        (job.command)(slot, job.raw(), part, room.0.cast())
    });
    Some(started.inspect(|event| {
        lock(&PARKED).push(Parked {
            event: event.clone(),
            host,
            room,
            _lease: lease,
        });
    }))
}

/// Frees the room of the event's transfer, if it is parked, after delivering what has `arrived`.
///
/// # Safety
/// The command has ended, and the caller is about to give its host memory back.
pub(super) unsafe fn collect(event: &Event, arrived: bool) {
    let found = lock(&PARKED)
        .extract_if(.., |parked| parked.event == *event)
        .next();
    if let Some(parked) = found
        && arrived
        && parked.host.access == Access::Read
    {
        // SAFETY: the host memory is still lent, and the command has filled the room.
        unsafe { parked.host.exchange_all(parked.room, false) };
    }
}
