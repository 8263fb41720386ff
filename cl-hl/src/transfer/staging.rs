//! What a context keeps for its transfers: pinned blocks, and queues of its own.

use std::{
    mem,
    sync::{Arc, Mutex, atomic::AtomicUsize},
};

use super::{copy::Address, pin::Pin, route::Setting};
use crate::{
    Context, Device, Queue, Result,
    queue::{Access, QueueCore},
    util::lock,
};

/// The size of one pinned allocation, and so of the largest part.
pub(super) const BLOCK_BYTES: usize = 8 << 20;
/// 256 MiB a context.
const MAX_BLOCKS: usize = 32;

#[derive(Default)]
pub(super) struct Staging {
    pub(super) setting: Setting,
    /// How many background transfers have ended since the context last had no open gate.
    pub(super) ended_gated: AtomicUsize,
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
pub(super) struct Lease<'a> {
    staging: &'a Staging,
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

    /// Lends up to `wanted` blocks: fewer, or none, at the limit or if the driver refuses.
    /// It never waits for another transfer, which may be behind a gate.
    pub(super) fn lease(
        &self,
        context: &Context,
        device: &Device,
        wanted: usize,
    ) -> Option<Lease<'_>> {
        let mut state = lock(&self.blocks);
        let kept = state.free.len().saturating_sub(wanted);
        let mut blocks = state.free.split_off(kept);
        let reused = blocks.len();
        let reserved = (wanted - reused).min(MAX_BLOCKS - state.count);
        state.count += reserved;
        drop(state);
        let allocate = || {
            Pin::new::<u8>(
                self.side_queue(context, device, Access::Write)?,
                BLOCK_BYTES,
            )
        };
        blocks.extend((0..reserved).map_while(|_| allocate().ok()));
        lock(&self.blocks).count -= reused + reserved - blocks.len();
        (!blocks.is_empty()).then(|| Lease {
            staging: self,
            blocks,
        })
    }
}

impl Lease<'_> {
    /// Divides the blocks into rooms of `size` bytes, which is at most a block.
    pub(super) fn rooms(&self, size: usize) -> impl Iterator<Item = Address> {
        self.blocks.iter().flat_map(move |block| {
            (0..BLOCK_BYTES / size).map(move |index| Address(block.first.at(index * size)))
        })
    }

    /// Gives the blocks up for good, because the driver may still be using them.
    pub(super) fn leak(&mut self) {
        mem::forget(mem::take(&mut self.blocks));
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        lock(&self.staging.blocks).free.append(&mut self.blocks);
    }
}
