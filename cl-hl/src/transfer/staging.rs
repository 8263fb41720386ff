//! What a context keeps for its transfers: pinned blocks, and queues of its own.

use std::{
    mem,
    sync::{Arc, Mutex},
};

use super::{copy::Address, pin::Pin, route::Setting};
use crate::{
    Context, Device, Queue, Result,
    queue::{Access, QueueCore},
    util::lock,
};

/// The size of the largest pinned allocation, and so of the largest part.
pub(super) const BLOCK_BYTES: usize = 8 << 20;
/// 256 MiB a context.
const MAX_BLOCKS: usize = 32;

#[derive(Default)]
pub(super) struct Staging {
    pub(super) setting: Setting,
    blocks: Mutex<Blocks>,
    queues: Mutex<Vec<(Access, Arc<QueueCore>)>>,
}

#[derive(Default)]
struct Blocks {
    free: Vec<Pin>,
    /// Free, lent, leaked or being allocated.
    count: usize,
}

/// Blocks that one transfer has to itself. There is at least one.
pub(super) struct Lease {
    staging: Arc<Staging>,
    blocks: Vec<Pin>,
}

impl Staging {
    pub(super) fn of(context: &Context) -> Arc<Self> {
        context.cached(|| Ok(Self::default())).unwrap_or_default()
    }

    /// Returns a queue whose commands never wait on an event. Each direction has its own, since
    /// a link carries both at once.
    pub(super) fn side_queue(
        &self,
        context: &Context,
        device: &Device,
        access: Access,
    ) -> Result<Arc<QueueCore>> {
        let mut queues = lock(&self.queues);
        let fits =
            |(way, queue): &&(Access, Arc<QueueCore>)| *way == access && queue.device == *device;
        if let Some((_, queue)) = queues.iter().find(fits) {
            return Ok(queue.clone());
        }
        let queue = Queue::builder(context).device(device).build()?.core;
        queues.push((access, queue.clone()));
        Ok(queue)
    }

    /// Lends `rooms` rooms of `size` bytes, which is at most a block: fewer, or none, at the limit
    /// or if the driver refuses. It never waits for another transfer, which may be behind a gate.
    pub(super) fn lease(
        self: &Arc<Self>,
        context: &Context,
        device: &Device,
        rooms: usize,
        size: usize,
    ) -> Option<Lease> {
        let bytes = (rooms * size).next_power_of_two().min(BLOCK_BYTES);
        let wanted = rooms.div_ceil(bytes / size);
        let mut state = lock(&self.blocks);
        let fitting = state.free.extract_if(.., |block| block.bytes >= bytes);
        let mut blocks = Vec::from_iter(fitting.take(wanted));
        let reused = blocks.len();
        // Smaller blocks make way only at the limit, because freeing one waits for the device's
        // kernels; and not while a gate would hold their release back.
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
        let allocate = || Pin::new::<u8>(self.side_queue(context, device, Access::Write)?, bytes);
        blocks.extend((0..reserved).map_while(|_| allocate().ok()));
        lock(&self.blocks).count -= reused + reserved - blocks.len();
        (!blocks.is_empty()).then(|| Lease {
            staging: self.clone(),
            blocks,
        })
    }
}

impl Lease {
    /// Divides the blocks into rooms of the `size` that was asked for.
    pub(super) fn rooms(&self, size: usize) -> impl Iterator<Item = Address> {
        self.blocks.iter().flat_map(move |block| {
            (0..block.bytes / size).map(move |index| Address(block.first.at(index * size)))
        })
    }

    /// Gives the blocks up for good, because the driver may still be using them.
    pub(super) fn leak(&mut self) {
        mem::forget(mem::take(&mut self.blocks));
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        lock(&self.staging.blocks).free.append(&mut self.blocks);
    }
}
