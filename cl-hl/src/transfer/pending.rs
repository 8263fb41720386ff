//! A transfer that has started, and what is left of it on the host.

use std::{mem::ManuallyDrop, sync::Arc};

use super::{
    copy::HostCopy,
    host::HostBox,
    job::reserve,
    staging::{Lease, Staging},
};
use crate::{Event, Mode, Queue, Result, event::Unknown, memory::Placement, queue::Access};

/// How many of a context's transfers may hold staging memory before one that does not block goes
/// direct. Pinning memory for each of a long burst would cost more than it saves.
const MAX_LEASES: usize = 8;

/// Memory of ours that the driver is given in place of the user's slice.
///
/// An upload is copied into it at once. A download is copied out of it when the slice is given
/// back, which is the first time that anybody can look at it.
pub(super) struct Detour {
    access: Access,
    copy: HostCopy,
    memory: Placement,
    owner: Owner,
}

enum Owner {
    Staging(Lease),
    Heap(#[expect(dead_code, reason = "only dropped")] Vec<u8>),
}

impl Detour {
    /// Goes through pinned memory, if there is some. The box fits a block.
    pub(super) fn staged<M: Mode>(
        host: HostBox<'_>,
        queue: &Queue<M>,
        staging: Arc<Staging>,
    ) -> Option<Self> {
        (staging.leases() < MAX_LEASES).then_some(())?;
        let lease = staging.lease(queue.context(), queue.device(), 1, host.bytes())?;
        let first = lease.slots(host.bytes()).next()?;
        Some(Self::new(host, first, Owner::Staging(lease)))
    }

    pub(super) fn on_heap(host: HostBox<'_>) -> Result<Self> {
        let mut heap = reserve(host.bytes())?;
        Ok(Self::new(host, heap.as_mut_ptr(), Owner::Heap(heap)))
    }

    /// `owner` has the bytes of the box at `first`, for this transfer alone.
    fn new(host: HostBox<'_>, first: *mut u8, owner: Owner) -> Self {
        let detour = Self {
            access: host.access,
            copy: HostCopy::staged(host.access, host.memory, first, host.bytes()),
            memory: host.memory.packed_at(first),
            owner,
        };
        // SAFETY: `host` borrows the slice, and no command has our memory yet.
        unsafe { detour.copy_if(Access::Write) };
        detour
    }

    pub(super) fn memory(&self) -> Placement {
        self.memory
    }

    /// # Safety
    /// The user's slice is still borrowed, and no command is using our memory.
    unsafe fn copy_if(&self, access: Access) {
        let workers = match &self.owner {
            Owner::Staging(lease) => Some(&lease.staging.workers),
            Owner::Heap(_) => None,
        };
        if self.access == access {
            // SAFETY: the caller vouches for both sides.
            unsafe { self.copy.run(workers) }
        }
    }
}

/// A transfer whose slice stays borrowed until it has been finished.
pub(super) struct Pending {
    pub(super) event: Event,
    /// Leaked unless the command is seen to end.
    detour: ManuallyDrop<Option<Detour>>,
}

impl Pending {
    pub(super) fn new(event: Event, detour: Option<Detour>) -> Self {
        // Waiting and awaiting flush too, and report a lasting failure.
        let _ = event.flush();
        let detour = ManuallyDrop::new(detour);
        Self { event, detour }
    }

    /// Waits for the command, and returns its outcome once the slice is free.
    pub(super) fn finish(self) -> Result<Result<Event>, Unknown> {
        let outcome = self.event.settle()?;
        Ok(self.conclude(outcome))
    }

    /// Like [`finish`](Self::finish), for a slice that cannot be leaked.
    pub(super) fn finish_or_abort(self) -> Result<Event> {
        let outcome = self.event.settle_or_abort();
        self.conclude(outcome)
    }

    /// The command has ended.
    fn conclude(self, outcome: Result<()>) -> Result<Event> {
        let detour = ManuallyDrop::into_inner(self.detour);
        outcome?;
        // SAFETY: the command has ended, and the slice is borrowed until this has returned.
        detour.inspect(|detour| unsafe { detour.copy_if(Access::Read) });
        Ok(self.event)
    }
}
