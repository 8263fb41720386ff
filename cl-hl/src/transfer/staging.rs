//! What a context keeps for its transfers: pinned blocks, worker threads, and a queue of its own.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use super::{pin::Pin, route::Routing, workers::Workers};
use crate::{Context, Device, Queue, Result, queue::QueueCore, util::lock};

/// The size of the largest pinned allocation, and so of the largest chunk.
pub(super) const BLOCK_BYTES: usize = 8 << 20;
/// 256 MiB a context.
const MAX_BLOCKS: usize = 32;

#[derive(Default)]
pub(super) struct Staging {
    pub(super) routing: Routing,
    pub(super) workers: Workers,
    blocks: Mutex<Blocks>,
    queues: Mutex<Vec<Arc<QueueCore>>>,
}

#[derive(Default)]
struct Blocks {
    free: Vec<Pin>,
    /// Free, lent, leaked or being allocated.
    count: usize,
    leases: usize,
}

/// Blocks that one transfer has to itself. There is at least one.
pub(super) struct Lease {
    pub(super) staging: Arc<Staging>,
    blocks: Vec<Pin>,
}

impl Staging {
    pub(super) fn of(context: &Context) -> Arc<Self> {
        context.cached(|| Ok(Self::default())).unwrap_or_default()
    }

    /// Returns a queue for pinning, whose commands never wait for the user's.
    pub(super) fn side_queue(&self, context: &Context, device: &Device) -> Result<Arc<QueueCore>> {
        let mut queues = lock(&self.queues);
        if let Some(queue) = queues.iter().find(|queue| queue.device == *device) {
            return Ok(queue.clone());
        }
        let queue = Queue::builder(context).device(device).build()?.core;
        queues.push(queue.clone());
        Ok(queue)
    }

    /// Returns how many transfers hold blocks.
    pub(super) fn leases(&self) -> usize {
        lock(&self.blocks).leases
    }

    /// Lends `slots` slots of `size` bytes, which is at most a block: fewer, or none, at the limit
    /// or if the driver refuses. It never waits for another transfer, which may be behind a user
    /// event.
    pub(super) fn lease(
        self: &Arc<Self>,
        context: &Context,
        device: &Device,
        slots: usize,
        size: usize,
    ) -> Option<Lease> {
        let bytes = (slots * size).next_power_of_two().min(BLOCK_BYTES);
        let wanted = slots.div_ceil(bytes / size);
        let mut state = lock(&self.blocks);
        let fitting = state.free.extract_if(.., |block| block.bytes >= bytes);
        let mut blocks = Vec::from_iter(fitting.take(wanted));
        let reused = blocks.len();
        // Smaller blocks make way only at the limit, because freeing one waits for the device's
        // kernels; and not while a user event would hold their release back.
        let is_full = state.count + wanted - reused > MAX_BLOCKS;
        let outgrown = if is_full && !context.core.waits_on_user_event() {
            mem::take(&mut state.free)
        } else {
            Vec::new()
        };
        state.count -= outgrown.len();
        let reserved = (wanted - reused).min(MAX_BLOCKS - state.count);
        state.count += reserved;
        drop((state, outgrown));
        let allocate = || Pin::new::<u8>(self.side_queue(context, device)?, bytes);
        blocks.extend((0..reserved).map_while(|_| allocate().ok()));
        let mut state = lock(&self.blocks);
        state.count -= reused + reserved - blocks.len();
        state.leases += usize::from(!blocks.is_empty());
        (!blocks.is_empty()).then(|| Lease {
            staging: self.clone(),
            blocks,
        })
    }
}

impl Lease {
    /// Divides the blocks into slots of the `size` that was asked for.
    pub(super) fn slots(&self, size: usize) -> impl Iterator<Item = *mut u8> {
        self.blocks.iter().flat_map(move |block| {
            (0..block.bytes / size).map(move |index| block.first().wrapping_add(index * size))
        })
    }

    /// Gives the blocks up for good, because the driver may still be using them.
    pub(super) fn leak(&mut self) {
        mem::forget(mem::take(&mut self.blocks));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut state = lock(&self.staging.blocks);
        state.free.append(&mut self.blocks);
        state.leases -= 1;
    }
}
