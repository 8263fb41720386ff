//! The staged route: a ring of pinned slots, of which workers fill or empty some while the others
//! travel.

use std::{collections::VecDeque, sync::Arc};

use super::{
    copy::HostCopy,
    job::Job,
    staging::{BLOCK_BYTES, Lease, Staging},
    workers::{Ticket, Workers},
};
use crate::{
    Event, Mode, Queue, Result, event::Unknown, geometry::Part, memory::partly_written,
    queue::Access,
};

/// The slots of a full ring. A device writes a slot at half the speed until it has left the caches
/// of the cores that emptied it, so the ring is larger than overlap alone would need.
const SLOTS: usize = 6;
/// How many chunks the workers have before them, so that they need not stop between two.
const COPYING: usize = 2;
/// The first and last chunks have this size: nothing overlaps with their copy or their journey.
const EDGE: usize = 256 << 10;

/// A part of the transfer, and the slot that it passes through.
#[derive(Clone, Copy)]
struct Chunk {
    part: Part,
    slot: *mut u8,
}

/// A ring, and the progress of one transfer through it.
struct Pipeline<'a> {
    job: &'a Job<'a, 'a>,
    workers: &'a Workers,
    /// The most bytes in a chunk.
    chunk: usize,
    /// The packed bytes that have been given a slot.
    assigned: usize,
    free: VecDeque<*mut u8>,
    /// Declared before the lease, so that the workers have left it when it is returned.
    copying: VecDeque<(Ticket<'a>, Chunk)>,
    travelling: VecDeque<(Event, Chunk)>,
    lease: Lease,
}

impl Job<'_, '_> {
    /// Moves chunks of at most `chunk` bytes, or of one element. Returns `None`, having moved
    /// nothing, if no staging memory can be had for them.
    pub(super) fn run_staged<M: Mode>(
        &self,
        queue: &Queue<M>,
        staging: &Arc<Staging>,
        chunk: usize,
    ) -> Option<Result<M::Done>> {
        let chunk = chunk.min(BLOCK_BYTES).max(self.host.memory.layout.element);
        (chunk <= BLOCK_BYTES).then_some(())?;
        if let Err(error) = queue.order(&[self.usage]) {
            return Some(Err(error));
        }
        staging.workers.wake();
        let size = chunk.next_multiple_of(64);
        let lease = staging.lease(queue.context(), queue.device(), SLOTS, size)?;
        let mut pipeline = Pipeline {
            job: self,
            workers: &staging.workers,
            chunk,
            assigned: 0,
            free: lease.slots(size).take(SLOTS).collect(),
            copying: VecDeque::new(),
            travelling: VecDeque::new(),
            lease,
        };
        let done = queue.sequence(|queue| match self.host.access {
            Access::Write => pipeline.upload(queue),
            Access::Read => pipeline.download(queue),
        });
        Some(done.map_err(partly_written))
    }
}

impl Pipeline<'_> {
    fn upload(&mut self, queue: &Queue) -> Result<()> {
        loop {
            while self.copying.len() < COPYING
                && let Some(chunk) = self.next_chunk()
            {
                self.copy(chunk);
            }
            if let Some(chunk) = self.copied() {
                self.send(queue, chunk)?;
            }
            if self.free.is_empty() || self.copying.is_empty() && self.is_assigned() {
                let Some(chunk) = self.arrived()? else {
                    return Ok(());
                };
                self.free.push_back(chunk.slot);
            }
        }
    }

    fn download(&mut self, queue: &Queue) -> Result<()> {
        loop {
            while let Some(chunk) = self.next_chunk() {
                self.send(queue, chunk)?;
            }
            if let Some(chunk) = self.arrived()? {
                self.copy(chunk);
            }
            if self.copying.len() >= COPYING || self.travelling.is_empty() {
                let Some(chunk) = self.copied() else {
                    return Ok(());
                };
                self.free.push_back(chunk.slot);
            }
        }
    }

    fn is_assigned(&self) -> bool {
        self.assigned == self.job.host.bytes()
    }

    /// Gives the next part a slot, if there are both. Parts grow from either end of the transfer.
    fn next_chunk(&mut self) -> Option<Chunk> {
        if self.is_assigned() {
            return None;
        }
        let slot = self.free.pop_front()?;
        let (start, layout) = (self.assigned, self.job.host.memory.layout);
        let from_edge = start.min((layout.bytes() - start) / 2);
        let limit = from_edge.max(EDGE).next_multiple_of(4096).min(self.chunk);
        let part = layout.part(start, limit);
        self.assigned += part.layout.bytes();
        Some(Chunk { part, slot })
    }

    fn copy(&mut self, chunk: Chunk) {
        let host = self.job.host;
        let user = host.memory.part(chunk.part);
        let copy = HostCopy::staged(host.access, user, chunk.slot, host.bytes());
        // SAFETY: the chunk fits its slot, which is not travelling. The ticket is dropped before
        // the lease, and while the job borrows the slice.
        let ticket = unsafe { copy.start(self.workers) };
        self.copying.push_back((ticket, chunk));
    }

    /// Finishes the oldest copy.
    fn copied(&mut self) -> Option<Chunk> {
        self.copying.pop_front().map(|(_ticket, chunk)| chunk)
    }

    fn send(&mut self, queue: &Queue, chunk: Chunk) -> Result<()> {
        let slot = (self.job.host.memory.part(chunk.part)).packed_at(chunk.slot);
        // SAFETY: the part is of the job's box and fits its slot, which is leased until the event
        // has ended.
        let event = unsafe { self.job.start_part(queue, chunk.part.origin, slot) }?;
        let flushed = event.flush();
        self.travelling.push_back((event, chunk));
        flushed
    }

    /// Waits for the oldest command.
    fn arrived(&mut self) -> Result<Option<Chunk>> {
        let Some((event, chunk)) = self.travelling.pop_front() else {
            return Ok(None);
        };
        event.settle().unwrap_or_else(|Unknown(error)| {
            self.lease.leak();
            Err(error)
        })?;
        Ok(Some(chunk))
    }
}

impl Drop for Pipeline<'_> {
    fn drop(&mut self) {
        while !self.travelling.is_empty() {
            // Commands are left only after an error, which has been returned.
            let _ = self.arrived();
        }
    }
}
