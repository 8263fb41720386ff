//! Mapping one object for reading from several threads or queues.
//!
//! CPU runtimes give such mappings one address, and know a mapping only by its address. PoCL may
//! unmap the record of a map that has yet to run, and crash. Intel's runtime lets an unmap that is
//! still running remove the record of a later map. So read maps and their unmaps take turns.
//!
//! Intel's runtime also refuses an unmap while two of the same address and other lengths are
//! pending. That one waits for them, and is tried again.

use std::sync::Mutex;

use cl_core::Status;

use crate::{
    Event, Mode, Queue, Result,
    queue::{Slot, Use},
    util::lock,
};

/// The lock is never held while blocking, since a gate's holder may need it to drop a guard.
#[derive(Default)]
pub(crate) struct ReadMaps(Mutex<Pending>);

#[derive(Default)]
struct Pending {
    /// The maps that the next unmap must follow.
    maps: Vec<Event>,
    /// The unmaps that the next map must follow.
    unmaps: Vec<Event>,
}

impl ReadMaps {
    pub(crate) fn map<M: Mode>(
        &self,
        queue: &Queue<M>,
        usage: Use<'_>,
        map: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<M::Done> {
        queue.sequence(|queue| {
            // A map behind a gate would hold up the queues that unmap meanwhile.
            if queue.core.context().waits_on_user_event() {
                queue.wait_to_map(usage)?;
            }
            let mut pending = lock(&self.0);
            let followed = pending.unmaps.clone();
            follow(queue, &followed)?;
            let mapped = queue.enqueue_with_event("map", &[usage], map)?;
            pending.maps.push(mapped.clone());
            drop(pending);

            mapped.wait()?;
            let mut pending = lock(&self.0);
            pending.maps.retain(|map| *map != mapped);
            pending.unmaps.retain(|unmap| !followed.contains(unmap));
            Ok(())
        })
    }

    pub(crate) fn unmap(
        &self,
        queue: &Queue,
        usage: Use<'_>,
        mut unmap: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<()> {
        loop {
            let mut pending = lock(&self.0);
            follow(queue, &pending.maps)?;
            let error = match queue.enqueue_with_event("unmap", &[usage], &mut unmap) {
                Ok(unmapped) => {
                    pending.unmaps.push(unmapped);
                    return Ok(());
                }
                Err(error) => error,
            };
            let earlier = pending.unmaps.clone();
            drop(pending);
            // A guard's holder may be the one to settle a gate, so it cannot wait behind one.
            let can_wait = !earlier.is_empty() && queue.core.context().runs_freely();
            if error.status() != Some(Status::CL_INVALID_VALUE) || !can_wait {
                return Err(error);
            }
            earlier.iter().try_for_each(Event::wait)?;
            lock(&self.0).unmaps.retain(|it| !earlier.contains(it));
        }
    }
}

/// Puts the queue's next command behind `events`. An in-order queue's own are ahead already.
fn follow(queue: &Queue, events: &[Event]) -> Result<()> {
    let is_ahead = |event: &Event| {
        (event.queue_core()).is_some_and(|core| core.raw() == queue.as_raw() && !core.out_of_order)
    };
    let others: Vec<_> = events.iter().filter(|it| !is_ahead(it)).cloned().collect();
    queue.wait_for(&others)
}
