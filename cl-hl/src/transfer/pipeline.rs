//! A transfer through a ring of pinned rooms: threads fill or empty some while the others travel.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use super::{
    Part,
    copy::{Address, Host},
    crew::{self, Ticket},
    staging::{BLOCK_BYTES, Lease, Staging},
};
use crate::{Event, Mode, Queue, Result, event::Unknown, queue::Access};

/// The rooms of a full ring. A device writes a room at half the speed until it has left the caches
/// of the cores that emptied it, so the ring is larger than overlap alone would need.
const ROOMS: usize = 6;
/// How many parts the threads have before them, so that they need not stop between two.
const COPYING: usize = 2;
/// The first and last parts have this size: nothing overlaps with their copy or their journey.
const EDGE: usize = 256 << 10;

/// Enqueues the transfer of a part between the device and a room.
pub(super) type Dispatch<'a> = dyn FnMut(Part, Address) -> Result<Event> + 'a;

/// One part on its way.
struct Load {
    part: Part,
    packed: Range<usize>,
    room: Address,
}

/// A ring, and the progress of one transfer through it.
pub(super) struct Pipeline {
    host: Host,
    chunk: usize,
    /// The packed bytes that have been given a room.
    assigned: usize,
    free: VecDeque<Address>,
    /// Declared before the lease, so that the threads have left it when it is returned.
    copying: VecDeque<(Ticket, Load)>,
    travelling: VecDeque<(Event, Load)>,
    lease: Lease,
}

impl Pipeline {
    /// Prepares parts of at most `chunk` bytes, or of one element, unless no staging memory can be
    /// had for them.
    pub(super) fn new<M: Mode>(
        staging: &Arc<Staging>,
        queue: &Queue<M>,
        host: Host,
        chunk: usize,
    ) -> Option<Self> {
        let chunk = chunk.min(BLOCK_BYTES).max(host.layout.element);
        (chunk <= BLOCK_BYTES).then_some(())?;
        let size = chunk.next_multiple_of(64);
        let lease = staging.lease(queue.context(), queue.device(), ROOMS, size)?;
        let free = lease.rooms(size).take(ROOMS).collect();
        Some(Self {
            host,
            chunk,
            assigned: 0,
            free,
            copying: VecDeque::new(),
            travelling: VecDeque::new(),
            lease,
        })
    }

    /// Moves everything, and returns the last command's event. Even after an error, nothing is
    /// using the host memory.
    ///
    /// # Safety
    /// The host memory is valid during the call: for writes, if this is a download.
    pub(super) unsafe fn run(mut self, dispatch: &mut Dispatch<'_>) -> Result<Option<Event>> {
        let mut last = None;
        crew::rouse();
        match self.host.access {
            Access::Write => loop {
                while self.copying.len() < COPYING
                    && let Some(load) = self.next_load()
                {
                    // SAFETY: the caller keeps the host memory valid, and the room was free.
                    unsafe { self.copy(load) };
                }
                if let Some(load) = self.copied() {
                    self.send(load, dispatch)?;
                }
                if self.free.is_empty() || self.copying.is_empty() && self.is_assigned() {
                    let Some((event, load)) = self.arrived()? else {
                        return Ok(last);
                    };
                    self.free.push_back(load.room);
                    last = Some(event);
                }
            },
            Access::Read => loop {
                while let Some(load) = self.next_load() {
                    self.send(load, dispatch)?;
                }
                if let Some((event, load)) = self.arrived()? {
                    // SAFETY: the caller keeps the host memory valid, and the room is filled.
                    unsafe { self.copy(load) };
                    last = Some(event);
                }
                if self.copying.len() >= COPYING || self.travelling.is_empty() {
                    let Some(load) = self.copied() else {
                        return Ok(last);
                    };
                    self.free.push_back(load.room);
                }
            },
        }
    }

    fn is_assigned(&self) -> bool {
        self.assigned == self.host.layout.bytes()
    }

    /// Gives the next part a room, if there are both. Parts grow from either end of the transfer.
    fn next_load(&mut self) -> Option<Load> {
        if self.is_assigned() {
            return None;
        }
        let room = self.free.pop_front()?;
        let (start, layout) = (self.assigned, self.host.layout);
        let from_edge = start.min((layout.bytes() - start) / 2);
        let limit = from_edge.max(EDGE).next_multiple_of(4096).min(self.chunk);
        let part = layout.part(start, limit);
        self.assigned += part.layout.bytes();
        let packed = start..self.assigned;
        Some(Load { part, packed, room })
    }

    /// # Safety
    /// The host memory outlives `self`, and no command is using the room.
    unsafe fn copy(&mut self, load: Load) {
        let upload = self.host.access == Access::Write;
        // SAFETY: the part fits the room, and the ticket is dropped before the lease.
        let ticket = unsafe { self.host.exchange(load.packed.clone(), load.room, upload) };
        self.copying.push_back((ticket, load));
    }

    /// Finishes the oldest copy.
    fn copied(&mut self) -> Option<Load> {
        self.copying.pop_front().map(|(_ticket, load)| load)
    }

    fn send(&mut self, load: Load, dispatch: &mut Dispatch<'_>) -> Result<()> {
        let event = dispatch(load.part, load.room)?;
        let flushed = event.flush();
        self.travelling.push_back((event, load));
        flushed
    }

    /// Waits for the oldest command.
    fn arrived(&mut self) -> Result<Option<(Event, Load)>> {
        let Some((event, load)) = self.travelling.pop_front() else {
            return Ok(None);
        };
        event.settle().unwrap_or_else(|Unknown(error)| {
            self.lease.leak();
            Err(error)
        })?;
        Ok(Some((event, load)))
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        while !self.travelling.is_empty() {
            // Commands are left only after an error, which has been returned.
            let _ = self.arrived();
        }
    }
}
