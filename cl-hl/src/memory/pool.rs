//! Reusing the memory of dropped buffers.

use std::{
    any::Any,
    collections::VecDeque,
    fmt, mem,
    mem::MaybeUninit,
    sync::{Arc, Mutex, Weak},
};

use bytemuck::Pod;

use super::{Buffer, BufferBuilder, Memory, builder::allocation_size};
use crate::{
    Context, Queue, Result,
    context::{ContextCore, IdleMemory},
    util::{Map, lock},
};

/// Sizes are rounded up to this many binary digits, which wastes under 1/16.
const SIZE_DIGITS: u32 = 5;
/// Idle blocks are kept up to this many times the most that was recently lent at once.
const PEAKS_KEPT: u64 = 3;
/// They are always kept up to this many bytes.
const ALWAYS_KEPT: u64 = 32 << 20;
/// "Recently" is within the last one or two periods of this many buffers.
const PERIOD: u64 = 128;

/// Hands out buffers whose memory comes back to it when they are dropped.
///
/// Each context has one, from [`Context::pool`](crate::Context::pool). Taking a temporary from it saves the driver's
/// allocation and first touch. A block remembers its queues, so it can be reused at once, on any
/// queue, while its last commands still run. While commands wait on a
/// [`UserEvent`](crate::UserEvent), blocks are neither reused nor taken back.
///
/// Idle blocks are freed, oldest first, when they exceed three times the most that was recently
/// lent at once (or 32 MiB, if that is more), or the [cap](Self::set_cap). All are freed when the
/// driver runs out of memory for any buffer or command of the context.
///
/// A block is not reused once [`as_raw`](Buffer::as_raw) or the like has shown its handle, since
/// other code may have commands on it. [`Queue::raw_read`] and [`Queue::raw_write`] avoid that.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let pool = context.pool();
/// for _ in 0..10 {
///     let scratch = pool.zeroed::<f32>(&queue, 1 << 16)?;
/// }
/// assert_eq!((pool.stats().misses, pool.stats().hits), (1, 9));
/// # Ok::<(), Error>(())
/// ```
pub struct Pool {
    context: Arc<ContextCore>,
    shelves: Arc<Mutex<Shelves>>,
}

/// What a [`Pool`] holds and has done.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct PoolStats {
    /// Buffers that reused a block.
    pub hits: u64,
    /// Buffers that needed a new block.
    pub misses: u64,
    /// Bytes in buffers that are alive.
    pub lent_bytes: u64,
    /// Bytes waiting to be reused.
    pub idle_bytes: u64,
    /// The most idle bytes that are kept.
    pub cap_bytes: u64,
}

#[derive(Default)]
struct Shelves {
    /// Idle blocks by size, oldest first, each with the time it came back. No list is empty.
    idle: Map<usize, VecDeque<(u64, Arc<Memory>)>>,
    clock: u64,
    /// The most bytes that were lent at once, in this period and in the one before.
    peaks: [u64; 2],
    stats: PoolStats,
}

/// Gives a buffer's block back when dropped, after the buffer's own reference.
pub(super) struct Lease {
    shelves: Weak<Mutex<Shelves>>,
    /// `None` only while this is being dropped.
    block: Option<Arc<Memory>>,
    bytes: usize,
}

impl Pool {
    fn new(context: &Arc<ContextCore>) -> Self {
        // A device's largest allocation is at least a quarter of its memory.
        let stats = PoolStats {
            cap_bytes: context.max_allocation / 2,
            ..PoolStats::default()
        };
        Self {
            context: context.clone(),
            shelves: Arc::new(Mutex::new(Shelves {
                stats,
                ..Shelves::default()
            })),
        }
    }

    /// Takes a buffer that a kernel is about to fill.
    ///
    /// # Errors
    /// As [`Buffer::uninit`].
    pub fn uninit<T: Pod>(&self, len: usize) -> Result<Buffer<MaybeUninit<T>>> {
        let exact = allocation_size::<T>(&self.context, len)?;
        let bytes = block_size(exact).min(self.context.max_allocation as usize);
        // A block's last queue may be behind a user event, which its next user would wait for too.
        let may_reuse = self.context.runs_freely();
        let reused = may_reuse.then(|| lock(&self.shelves).take(bytes)).flatten();
        let is_hit = reused.is_some();
        let block = match reused {
            Some(block) => block,
            None => Arc::new(BufferBuilder::new().allocate_uninit::<u8>(&self.context, bytes)?),
        };
        change(&self.shelves, |shelves| shelves.lend(bytes, is_hit));
        let mut buffer = Buffer::new(block.clone(), len);
        buffer.lease = Some(Lease {
            shelves: Arc::downgrade(&self.shelves),
            block: Some(block),
            bytes,
        });
        Ok(buffer)
    }

    /// Takes a buffer of `len` zeros.
    ///
    /// # Errors
    /// As [`Buffer::zeroed`].
    pub fn zeroed<T: Pod>(&self, queue: &Queue, len: usize) -> Result<Buffer<T>> {
        self.uninit(len)?.init_with_value(queue, T::zeroed())
    }

    /// Sets the most idle bytes to keep. It starts at half the devices' largest allocation.
    pub fn set_cap(&self, bytes: u64) {
        change(&self.shelves, |shelves| shelves.stats.cap_bytes = bytes);
    }

    /// Frees every idle block, and returns their bytes.
    pub fn trim(&self) -> u64 {
        let mut shelves = lock(&self.shelves);
        let (blocks, bytes) = (
            mem::take(&mut shelves.idle),
            mem::take(&mut shelves.stats.idle_bytes),
        );
        drop(shelves);
        drop(blocks);
        bytes
    }

    /// Returns the counts of this moment.
    pub fn stats(&self) -> PoolStats {
        lock(&self.shelves).stats
    }
}

impl Context {
    /// Returns the context's pool of reusable buffers.
    pub fn pool(&self) -> &Pool {
        let pool = (self.attachments.pool).get_or_init(|| Box::new(Pool::new(&self.core)));
        (&**pool as &dyn Any)
            .downcast_ref()
            .expect("only this function fills the slot")
    }
}

impl IdleMemory for Pool {
    fn free(&self) -> u64 {
        self.trim()
    }
}

/// Makes a change, then frees the blocks that no longer fit, without the lock.
fn change(shelves: &Mutex<Shelves>, change: impl FnOnce(&mut Shelves)) {
    let mut shelves = lock(shelves);
    change(&mut shelves);
    let evicted = shelves.evict();
    drop(shelves);
    drop(evicted);
}

impl Shelves {
    fn take(&mut self, bytes: usize) -> Option<Arc<Memory>> {
        // The newest block is the likeliest to be in a cache.
        self.remove(bytes, VecDeque::pop_back)
    }

    fn lend(&mut self, bytes: usize, is_hit: bool) {
        let stats = &mut self.stats;
        *(if is_hit {
            &mut stats.hits
        } else {
            &mut stats.misses
        }) += 1;
        stats.lent_bytes += bytes as u64;
        if (stats.hits + stats.misses).is_multiple_of(PERIOD) {
            self.peaks = [0, self.peaks[0]];
        }
        self.peaks[0] = self.peaks[0].max(stats.lent_bytes);
    }

    /// Removes the oldest blocks until the rest fit.
    fn evict(&mut self) -> Vec<Arc<Memory>> {
        let recent = PEAKS_KEPT.saturating_mul(self.peaks[0].max(self.peaks[1]));
        let limit = self.stats.cap_bytes.min(recent.max(ALWAYS_KEPT));
        let mut evicted = Vec::new();
        while self.stats.idle_bytes > limit
            && let Some((&bytes, _)) = self
                .idle
                .iter()
                .min_by_key(|(_, list)| list.front().map(|it| it.0))
        {
            evicted.extend(self.remove(bytes, VecDeque::pop_front));
        }
        evicted
    }

    fn remove<B>(&mut self, bytes: usize, pop: B) -> Option<Arc<Memory>>
    where
        B: FnOnce(&mut VecDeque<(u64, Arc<Memory>)>) -> Option<(u64, Arc<Memory>)>,
    {
        let list = self.idle.get_mut(&bytes)?;
        let (_, block) = pop(list)?;
        if list.is_empty() {
            self.idle.remove(&bytes);
        }
        self.stats.idle_bytes -= bytes as u64;
        Some(block)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Some(shelves) = self.shelves.upgrade() else {
            return;
        };
        // An image may still hold the block, and one that waits on a user event would make its
        // next, unrelated user wait too.
        let block = self.block.take().and_then(|mut block| {
            // A replay must not take the next owner's buffer for the one that it recorded.
            Arc::get_mut(&mut block)?.tracker.renew_id();
            let is_free = block.context().runs_freely() && !block.has_escaped();
            (is_free && block.tracker.is_reusable()).then_some(block)
        });
        let (bytes, mut block) = (self.bytes, block);
        change(&shelves, |shelves| {
            shelves.stats.lent_bytes -= bytes as u64;
            if let Some(block) = block.take_if(|_| bytes as u64 <= shelves.stats.cap_bytes) {
                shelves.clock += 1;
                let entry = (shelves.clock, block);
                shelves.idle.entry(bytes).or_default().push_back(entry);
                shelves.stats.idle_bytes += bytes as u64;
            }
        });
    }
}

impl fmt::Debug for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Pool").field(&self.stats()).finish()
    }
}

/// `bytes` is from 1 to `isize::MAX`, so this cannot overflow.
fn block_size(bytes: usize) -> usize {
    bytes.next_multiple_of(1 << (bytes.ilog2() + 1).saturating_sub(SIZE_DIGITS))
}
