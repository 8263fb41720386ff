//! Choosing the way that a transfer takes.
//!
//! A fast route must first pay for its set-up. So a context counts the bytes that it has moved,
//! and starts threads and pins memory in proportion to them.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, AtomicUsize, Ordering},
};

use cl_core::types::DeviceType;

use super::{
    copy::UNCACHED_FROM,
    host::HostBox,
    job::Job,
    pin::Pin,
    staging::{BLOCK_BYTES, Staging},
    workers::Workers,
};
use crate::{
    Context, Device, Mode, Queue,
    queue::{Access, Ending},
    util::lock,
};

/// A staged transfer has about this many chunks, or more if they would not fit a block.
const CHUNKS: usize = 4;

/// The bytes that repay starting the worker threads.
const WORKERS_FROM: u64 = 8 << 20;
/// The bytes that also repay a queue and the smallest ring of pinned memory.
const STAGING_FROM: u64 = 32 << 20;
/// A chunk is at most the geometric mean of this and the bytes moved. That balances the time to pin
/// a ring, about 0.5 ms a MiB, against the 10 µs that each chunk costs.
const CHUNK_SCALE: u64 = 4 << 10;
/// A direct transfer saves nothing, so it counts for this fraction of its bytes. That keeps the
/// set-up to a few hundredths of the time that such transfers have taken.
const DIRECT_DISCOUNT: usize = 8;
/// A small transfer takes about as long as these bytes would.
const LEAST_COUNTED: usize = 128 << 10;

/// How many contexts have a route other than `Auto`. While none has, small transfers need not
/// look theirs up.
static OVERRIDDEN: AtomicUsize = AtomicUsize::new(0);

/// The way that a context's transfers take between the host and a device.
///
/// The results are the same on all of them. A transfer that cannot take the chosen one, for lack
/// of pinned memory for example, goes direct.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// context.set_transfer_route(TransferRoute::Staged { chunk: 64 });
/// let buffer = Buffer::from_slice(&queue, &[7u8; 1000])?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [7; 1000]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TransferRoute {
    /// The fastest of the others for the device, the size and the free cores.
    #[default]
    Auto,
    /// One driver call, with no extra memory and no threads.
    Direct,
    /// Through pinned memory, which threads fill or empty while other chunks travel. This suits
    /// a device with memory of its own. A transfer that does not block takes it only if it fits
    /// one chunk.
    Staged {
        /// The most bytes in one chunk. It is kept between one element and 8 MiB, so a rectangle
        /// of larger elements goes direct.
        chunk: usize,
    },
    /// Threads copy to or from a mapping, if the transfer blocks. This suits a CPU.
    Mapped,
}

impl Context {
    /// Sends the later transfers of this context, whatever their size, along `route`.
    ///
    /// This is for measuring, for testing with little data, and for programs that want no
    /// worker threads.
    pub fn set_transfer_route(&self, route: TransferRoute) {
        Staging::of(self).routing.set(route);
    }
}

/// The way that one transfer takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Route {
    Direct,
    Staged { chunk: usize },
    Mapped,
}

/// A context's route, and what `Auto` has learnt.
#[derive(Default)]
pub(super) struct Routing {
    route: Mutex<TransferRoute>,
    places: Mutex<Vec<(Device, Place)>>,
    moved: AtomicU64,
}

/// Where a device keeps its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// In ordinary host memory.
    Cpu,
    /// Across a link.
    Discrete,
    /// In memory that it shares with the host, or it does not say.
    Other,
}

impl Place {
    pub(crate) fn of(device: &Device) -> Self {
        let is_cpu = device
            .device_type()
            .map(|kind| kind.contains(DeviceType::CPU));
        match (is_cpu, device.host_unified_memory()) {
            (Ok(true), Ok(true)) => Self::Cpu,
            (Ok(false), Ok(false)) => Self::Discrete,
            _ => Self::Other,
        }
    }
}

impl Routing {
    fn set(&self, route: TransferRoute) {
        let mut current = lock(&self.route);
        OVERRIDDEN.fetch_add(usize::from(route != TransferRoute::Auto), Ordering::Relaxed);
        OVERRIDDEN.fetch_sub(
            usize::from(*current != TransferRoute::Auto),
            Ordering::Relaxed,
        );
        *current = route;
    }

    fn place(&self, device: &Device) -> Place {
        let mut places = lock(&self.places);
        if let Some((_, place)) = places.iter().find(|(known, _)| known == device) {
            return *place;
        }
        let place = Place::of(device);
        places.push((device.clone(), place));
        place
    }

    /// Whether worker threads may be given `bytes` to touch.
    pub(super) fn allows_workers(&self, bytes: usize) -> bool {
        match *lock(&self.route) {
            TransferRoute::Auto => self.credit(bytes) >= WORKERS_FROM,
            set => set != TransferRoute::Direct,
        }
    }

    /// The bytes that pay for set-up, if a transfer of so many more takes a fast route.
    fn credit(&self, bytes: usize) -> u64 {
        self.moved.load(Ordering::Relaxed) + bytes as u64
    }
}

impl Drop for Routing {
    fn drop(&mut self) {
        self.set(TransferRoute::Auto);
    }
}

/// The size below which one driver call is the fastest on every device. Without blocking, NVIDIA's
/// driver is slow for all but the smallest uploads.
#[inline]
const fn staged_from(access: Access, blocking: bool) -> usize {
    match (blocking, access) {
        (true, _) => 1 << 20,
        (false, Access::Write) => 32 << 10,
        (false, Access::Read) => 4 << 10,
    }
}

/// The size below which a CPU's driver copies as fast on its one thread.
fn mapped_from() -> usize {
    if Workers::count() < 3 {
        4 << 20
    } else {
        2 << 20
    }
}

/// The largest chunk that a context may pin a ring of, once it has moved `credit` bytes.
fn chunk_paid_by(credit: u64) -> usize {
    let mean = credit.saturating_mul(CHUNK_SCALE).isqrt();
    mean.min(BLOCK_BYTES as u64) as usize
}

/// Whether a transfer goes direct for certain. This costs one load.
#[inline]
pub(super) fn is_small(host: HostBox<'_>, blocking: bool) -> bool {
    host.bytes() < staged_from(host.access, blocking) && OVERRIDDEN.load(Ordering::Relaxed) == 0
}

impl Staging {
    /// Returns the job's route. Unless it blocks, that is direct, or staged in one chunk.
    pub(super) fn choose<M: Mode>(
        &self,
        queue: &Queue<M>,
        job: &Job<'_, '_>,
        blocking: bool,
    ) -> Route {
        let (bytes, set) = (job.host.bytes(), *lock(&self.routing.route));
        let route = match set {
            TransferRoute::Auto => self.fastest(queue, job, blocking),
            TransferRoute::Direct => Route::Direct,
            TransferRoute::Staged { chunk } => Route::Staged { chunk },
            TransferRoute::Mapped => Route::Mapped,
        };
        let route = match route {
            _ if blocking => route,
            Route::Staged { chunk } if bytes <= chunk.min(BLOCK_BYTES) => route,
            _ => Route::Direct,
        };
        let counted = match route {
            Route::Direct => bytes.max(LEAST_COUNTED) / DIRECT_DISCOUNT,
            _ => bytes,
        };
        (self.routing.moved).fetch_add(counted as u64, Ordering::Relaxed);
        route
    }

    fn fastest<M: Mode>(&self, queue: &Queue<M>, job: &Job<'_, '_>, blocking: bool) -> Route {
        let (host, bytes) = (job.host, job.host.bytes());
        let credit = self.routing.credit(bytes);
        if bytes < staged_from(host.access, blocking) || credit < WORKERS_FROM {
            return Route::Direct;
        }
        // There the barriers and markers around several steps would also wait for other commands.
        let unordered = queue.core.out_of_order && blocking;
        let needs_marker = unordered && M::ENDING == Ending::Event;
        let route = match self.routing.place(queue.device()) {
            // With uncached stores, the caller alone is faster than the driver.
            Place::Cpu
                if bytes >= mapped_from()
                    && !unordered
                    && (bytes >= UNCACHED_FROM || self.workers.are_effective()) =>
            {
                Route::Mapped
            }
            Place::Discrete
                if credit >= STAGING_FROM
                    && !needs_marker
                    && !job.target.is_on_host()
                    && !Pin::covers(queue.core.context(), host.memory.address.addr())
                    && self.workers.are_effective() =>
            {
                let paid = chunk_paid_by(credit);
                let chunk = match blocking {
                    true => (bytes / CHUNKS).next_power_of_two().min(1 << paid.ilog2()),
                    // One chunk in place of a ring, which holds up to eight.
                    false => 8 * paid,
                };
                Route::Staged { chunk }
            }
            _ => Route::Direct,
        };
        match Workers::count() {
            0 => Route::Direct,
            _ => route,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_grow_as_the_manual_says_and_stop_at_a_block() {
        let moved = [256 << 20, 1 << 30, 4 << 30, 16 << 30, u64::MAX];
        let mib = [1, 2, 4, 8, 8];
        assert_eq!(moved.map(chunk_paid_by), mib.map(|mib| mib << 20));
    }
}
