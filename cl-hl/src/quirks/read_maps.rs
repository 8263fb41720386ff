//! Mapping one object for reading from several threads or queues.
//!
//! CPU runtimes give such mappings one address, and know a mapping only by its address. PoCL may
//! unmap the record of a map that has yet to run, and crash. Intel's runtime lets an unmap that is
//! still running remove the record of a later map. So read maps and their unmaps take turns.

use std::sync::Mutex;

use cl_core::call;

use crate::{
    Event, Mode, Queue, Result,
    queue::{Slot, Use},
    util::lock,
};

/// The unmaps that the next map must follow.
#[derive(Default)]
pub(crate) struct ReadMaps(Mutex<Vec<Event>>);

impl ReadMaps {
    pub(crate) fn map<M: Mode>(
        &self,
        queue: &Queue<M>,
        usage: Use<'_>,
        map: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<M::Done> {
        queue.sequence(|queue| {
            // Blocking behind a gate must not keep its holder from dropping a guard.
            if queue.core.context().gates.is_gated() {
                // SAFETY: the slot holds a live queue.
                queue
                    .enqueue_with_event("map", &[usage], |slot| unsafe {
                        call::enqueue_marker_with_wait_list(slot.queue, slot.events)
                    })?
                    .wait()?;
            }
            let mut unmaps = lock(&self.0);
            // The queue's own unmaps are ahead of the map already.
            let own = |unmap: &Event| {
                unmap
                    .queue_core()
                    .is_some_and(|core| core.raw() == queue.as_raw())
            };
            queue.wait_for(
                &unmaps
                    .iter()
                    .filter(|unmap| !own(unmap))
                    .cloned()
                    .collect::<Vec<_>>(),
            )?;
            queue.enqueue_blocking("map", &[usage], map)?;
            unmaps.clear();
            Ok(())
        })
    }

    pub(crate) fn unmap(
        &self,
        queue: &Queue,
        usage: Use<'_>,
        unmap: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<()> {
        let mut unmaps = lock(&self.0);
        unmaps.push(queue.enqueue_with_event("unmap", &[usage], unmap)?);
        Ok(())
    }
}
