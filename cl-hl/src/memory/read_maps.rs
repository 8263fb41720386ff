//! Lets readers share one of the driver's mappings.
//!
//! Most drivers know a mapping only by its address, and go wrong with two of one address: PoCL may
//! crash, Intel's drivers refuse an unmap or copy nothing, NVIDIA's refuses to unmap SVM, and clvk
//! aborts. So a corner of a memory has one mapping at most, from its map until after its unmap.

use std::{ffi::c_void, iter, ops::Range, sync::Mutex};

use cl_core::types::{ExecutionStatus, MapFlags};

use super::{Mappable, Placement};
use crate::{
    Device, Event, Mode, Queue, Result,
    queue::Use,
    util::{Map, lock},
};

/// The lock is never held while blocking, since the thread that is to complete a user event may
/// need it first.
#[derive(Default)]
pub(crate) struct ReadMaps(Mutex<State>);

#[derive(Default)]
struct State {
    entries: Map<[usize; 3], Entry>,
    /// How many were left when those that had ended were last dropped.
    left: usize,
}

struct Entry {
    placement: Placement,
    /// What its first reader reserved.
    bytes: Range<usize>,
    device: Device,
    readers: usize,
    /// The map, or the unmap once there are no readers.
    event: Event,
}

impl ReadMaps {
    /// Adds a reader to the mapping that starts where `target` does, which it makes if there is
    /// none. The reader must then wait for the events, and later [`leave`](Self::leave).
    ///
    /// The reader's reserved `bytes` grow to the mapping's, which it may be the last to hold.
    ///
    /// Returns `None` if that mapping is too small or of another device, or may be behind a user
    /// event that this queue is not.
    pub(super) fn join<M: Mode>(
        &self,
        queue: &Queue<M>,
        usage: Use<'_>,
        target: &impl Mappable,
        bytes: &mut Range<usize>,
    ) -> Result<Option<(Placement, [Option<Event>; 2])>> {
        let (mut state, (corner, wanted)) = (lock(&self.0), target.extent());
        let State { entries, left } = &mut *state;
        if let Some(entry) = entries.get_mut(&corner) {
            let is_ahead = !queue.core.out_of_order
                && (entry.event.queue_core()).is_some_and(|it| it.raw() == queue.core.raw());
            if !is_ahead && queue.core.context().waits_on_user_event() && !entry.has_ended() {
                return Ok(None);
            }
            if entry.readers > 0 {
                let mut sizes = iter::zip(entry.placement.layout.region, wanted.region);
                if sizes.any(|(has, needs)| has < needs) || entry.device != *queue.device() {
                    return Ok(None);
                }
                let marker = queue.mark_use("map", usage)?;
                usage.move_map(bytes, entry.bytes.clone());
                entry.readers += 1;
                return Ok(Some((
                    entry.placement,
                    [Some(marker), Some(entry.event.clone())],
                )));
            }
            if !is_ahead {
                queue.plain().wait_for(std::slice::from_ref(&entry.event))?;
            }
        }
        let mut placement = Placement::nowhere();
        let event = queue.enqueue_with_event("map", &[usage], |slot| {
            target.map(slot, MapFlags::READ).map(|it| placement = it)
        })?;
        let entry = Entry {
            placement,
            bytes: bytes.clone(),
            device: queue.device().clone(),
            readers: 1,
            event: event.clone(),
        };
        entries.insert(corner, entry);
        if entries.len() > 2 * *left + 8 {
            entries.retain(|_, entry| entry.readers > 0 || !entry.has_ended());
            *left = entries.len();
        }
        Ok(Some((placement, [Some(event), None])))
    }

    /// Takes a reader off a mapping. For the last, it has `unmap` enqueue the unmap of the address.
    pub(super) fn leave(
        &self,
        corner: [usize; 3],
        unmap: impl FnOnce(*mut c_void) -> Result<Event>,
    ) -> Result<()> {
        if let Some(entry) = lock(&self.0).entries.get_mut(&corner) {
            if entry.readers == 1 {
                entry.event = unmap(entry.placement.address)?;
            }
            entry.readers -= 1;
        }
        Ok(())
    }
}

impl Entry {
    fn has_ended(&self) -> bool {
        matches!(self.event.status(), Ok(ExecutionStatus::Complete))
    }
}
