//! The state behind a queue, which events and memory refer to.

use std::{
    fmt::Debug,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use cl_core::{Owned, call, cl_sys::cl_command_queue, info, types::QueueProperties};

use super::{
    Ending, Plain, Queue,
    submit::{UNRECORDED, bar, mark},
};
use crate::{
    Context, Device, Error, Event, Result,
    context::{ContextCore, Held},
    util::{lock, report},
    worker::this_thread,
};

const NOBODY: usize = 0;
const SEVERAL: usize = 1;

/// Is told of each command of a queue that does any work.
pub(crate) trait Observer: Debug + Send + Sync + std::panic::RefUnwindSafe {
    fn enqueued(&self, label: &str, when: Instant, event: &Event);
}

/// Its address is the queue's identity for [`Tracker`](super::Tracker).
pub(crate) struct QueueCore {
    handle: Held<cl_command_queue>,
    pub(crate) device: Device,
    pub(crate) out_of_order: bool,
    pub(crate) is_profiled: bool,
    /// Whether other code made it, and so answers for its end.
    pub(crate) is_adopted: bool,
    /// Whether every command gets an event.
    pub(super) wants_events: bool,
    /// The device's local memory in bytes, kept for the check at each launch.
    pub(crate) local_memory: u64,
    pub(super) observer: Option<Arc<dyn Observer>>,
    /// The one thread that has enqueued on it: [`NOBODY`] at first, and then perhaps [`SEVERAL`].
    thread: AtomicUsize,
    handles: Mutex<Weak<Handles>>,
}

crate::util::send_and_sync! {
    QueueCore: handle device out_of_order is_profiled is_adopted wants_events local_memory
    observer thread handles
}

/// Alive while a [`Queue`] is, through which alone memory is used.
pub(super) struct Handles {
    queue: Arc<QueueCore>,
    pub(super) context: Context,
}

impl Drop for Handles {
    fn drop(&mut self) {
        self.context.attachments.abandoned.add(&self.queue);
    }
}

impl Drop for QueueCore {
    fn drop(&mut self) {
        self.context().queues.remove(self.raw().addr(), self);
    }
}

impl QueueCore {
    pub(super) fn new(
        handle: Held<cl_command_queue>,
        device: Device,
        properties: QueueProperties,
        observer: Option<Arc<dyn Observer>>,
        is_adopted: bool,
    ) -> Result<Arc<Self>> {
        let context = handle.context.clone();
        let fresh = Arc::new(Self {
            out_of_order: properties.contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE),
            is_profiled: properties.contains(QueueProperties::PROFILING_ENABLE),
            is_adopted,
            wants_events: observer.is_some() || context.quirks.only_own_event_shows_failure,
            local_memory: device.local_mem_size()?,
            handle,
            device,
            observer,
            thread: AtomicUsize::new(NOBODY),
            handles: Mutex::default(),
        });
        Ok(context.queues.add(fresh.raw().addr(), fresh))
    }

    /// A queue that is known already keeps its identity, so its memory need not move.
    pub(crate) fn adopt(handle: Owned<cl_command_queue>) -> Result<Arc<Self>> {
        let raw = handle.as_raw();
        // SAFETY: `handle` keeps the queue alive, and the queue its context.
        let context = unsafe { ContextCore::of(info::queue::context(raw)?) }?;
        context.health.note_foreign_work();
        let handle = Held::new(handle, &context);
        if let Some(known) = context.queues.get(raw.addr()) {
            return Ok(known);
        }
        // SAFETY: as above.
        let (device, properties) =
            unsafe { (info::queue::device(raw)?, info::queue::properties(raw)?) };
        if properties.contains(QueueProperties::ON_DEVICE) {
            return Err(Error::invalid(
                "an on-device queue takes no commands from the host",
            ));
        }
        let device = match context.devices.iter().find(|it| it.as_raw() == device) {
            Some(known) => known.clone(),
            // SAFETY: the queue keeps its device alive.
            None => unsafe { Device::from_raw_retained(device) }?,
        };
        Self::new(handle, device, properties, None, true)
    }

    /// Returns the handle that users hold.
    pub(crate) fn public(self: &Arc<Self>) -> Queue {
        let mut slot = lock(&self.handles);
        let handles = slot.upgrade().unwrap_or_else(|| {
            Arc::new(Handles {
                queue: self.clone(),
                context: self.context().public(),
            })
        });
        *slot = Arc::downgrade(&handles);
        Queue {
            core: self.clone(),
            handles,
            mode: Plain,
        }
    }

    #[inline(always)]
    pub(super) fn note_thread(&self) {
        let (known, this) = (self.thread.load(Relaxed), this_thread());
        if known != this && known != SEVERAL {
            let is_first = self.thread.compare_exchange(NOBODY, this, Relaxed, Relaxed);
            if is_first.is_err() {
                self.thread.store(SEVERAL, Relaxed);
            }
        }
    }

    /// Whether any thread has enqueued on it.
    pub(crate) fn is_used(&self) -> bool {
        self.thread.load(Relaxed) != NOBODY
    }

    /// Whether any thread but the caller has enqueued on it.
    pub(super) fn is_shared(&self) -> bool {
        ![NOBODY, this_thread()].contains(&self.thread.load(Relaxed))
    }

    /// Whether no [`Queue`] is left. One made later sees what this thread has written so far.
    pub(super) fn is_abandoned(&self) -> bool {
        lock(&self.handles).strong_count() == 0
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_command_queue {
        self.handle.raw()
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextCore> {
        &self.handle.context
    }

    pub(crate) fn flush(self: &Arc<Self>) -> Result<()> {
        let context = self.context();
        if context.quirks.flush_runs_the_queue && context.waits_on_user_event() {
            context.release(LateFlush(self.clone()));
            return Ok(());
        }
        // SAFETY: `self` keeps the queue alive.
        Ok(unsafe { call::flush(self.raw()) }?)
    }

    pub(crate) fn marker(
        self: &Arc<Self>,
        wait: &[Event],
        ending: Ending,
    ) -> Result<Option<Event>> {
        self.submit(UNRECORDED, wait, ending, &[], mark)
    }

    pub(crate) fn barrier(
        self: &Arc<Self>,
        wait: &[Event],
        ending: Ending,
    ) -> Result<Option<Event>> {
        self.submit(UNRECORDED, wait, ending, &[], bar)
    }

    /// Makes the next command wait for the earlier ones, as it does anyway on an in-order queue.
    pub(crate) fn fence(self: &Arc<Self>) -> Result<()> {
        if self.out_of_order {
            self.barrier(&[], Ending::Unseen).map(drop)
        } else {
            Ok(())
        }
    }
}

/// Flushes a queue when dropped.
struct LateFlush(Arc<QueueCore>);

impl Drop for LateFlush {
    fn drop(&mut self) {
        report("flushing after a user event", self.0.flush());
    }
}
