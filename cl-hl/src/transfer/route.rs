//! Choosing the way that a transfer takes.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicUsize, Ordering},
};

use cl_core::types::{DeviceType, MemFlags, QueueProperties};

use super::{
    copy::Host,
    crew,
    pin::Pin,
    staging::{BLOCK_BYTES, Staging},
};
use crate::{
    Context, Device, Mode, Queue,
    queue::{Access, Ending},
    util::lock,
};

/// Below this size, a CPU's driver copies as fast on its one thread.
const MAPPED_FROM: usize = 2 << 20;
/// A staged transfer has about this many parts, or more if they would not fit a block.
const PARTS: usize = 4;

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
    /// The fastest of the others for the device and the size.
    #[default]
    Auto,
    /// One driver call, with no extra memory and no threads.
    Direct,
    /// Through pinned memory, which threads fill or empty while other chunks travel. This suits
    /// a device with memory of its own.
    Staged {
        /// The most bytes in one chunk. It is kept between one element and 8 MiB, so a rectangle
        /// of larger elements goes direct.
        chunk: usize,
    },
    /// Threads copy to or from a mapping of the buffer. This suits a CPU.
    Mapped,
}

impl Context {
    /// Sends the later transfers of this context, whatever their size, along `route`.
    ///
    /// This is for measuring, for testing with little data, and for programs that want no
    /// copying threads.
    pub fn set_transfer_route(&self, route: TransferRoute) {
        Staging::of(self).setting.set(route);
    }
}

/// A context's route, and what `Auto` has learnt about its devices.
#[derive(Default)]
pub(super) struct Setting {
    route: Mutex<TransferRoute>,
    places: Mutex<Vec<(Device, Place)>>,
}

/// Where a device keeps its buffers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// In ordinary host memory.
    Cpu,
    /// Across a link.
    Discrete,
    /// In memory that it shares with the host, or it does not say.
    Other,
}

impl Place {
    pub(super) fn of(device: &Device) -> Self {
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

impl Setting {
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
}

impl Drop for Setting {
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

/// Whether a transfer goes direct for certain. This costs one load.
#[inline]
pub(super) fn is_small(host: Host, blocking: bool) -> bool {
    host.layout.bytes() < staged_from(host.access, blocking)
        && OVERRIDDEN.load(Ordering::Relaxed) == 0
}

/// Whether the user has asked for no copying threads.
pub(super) fn is_direct(context: &Context) -> bool {
    *lock(&Staging::of(context).setting.route) == TransferRoute::Direct
}

/// Returns a route other than `Auto` for memory with these `flags`, and the state that it needs.
pub(super) fn choose<M: Mode>(
    queue: &Queue<M>,
    flags: MemFlags,
    host: Host,
    blocking: bool,
) -> (TransferRoute, Arc<Staging>) {
    let staging = Staging::of(queue.context());
    let bytes = host.layout.bytes();
    let set = *lock(&staging.setting.route);
    if set != TransferRoute::Auto {
        return (set, staging);
    }
    if bytes < staged_from(host.access, blocking) || crew::helpers() == 0 {
        return (TransferRoute::Direct, staging);
    }
    let on_host = MemFlags::ALLOC_HOST_PTR | MemFlags::USE_HOST_PTR;
    let route = match staging.setting.place(queue.device()) {
        Place::Cpu if blocking && bytes >= MAPPED_FROM => TransferRoute::Mapped,
        Place::Discrete
            if !flags.intersects(on_host)
                && !Pin::covers(queue.core.context(), host.first.0.addr()) =>
        {
            // Without blocking, one chunk is better than a few: it needs no thread.
            let parts = if blocking { PARTS } else { 1 };
            let chunk = (bytes / parts).next_power_of_two().min(BLOCK_BYTES);
            TransferRoute::Staged { chunk }
        }
        _ => return (TransferRoute::Direct, staging),
    };
    // An event's profile is only of use if one command is the whole transfer.
    let is_profiled = (!blocking || M::ENDING == Ending::Event)
        && (queue.plain().properties())
            .is_ok_and(|set| set.contains(QueueProperties::PROFILING_ENABLE));
    (
        if is_profiled {
            TransferRoute::Direct
        } else {
            route
        },
        staging,
    )
}
