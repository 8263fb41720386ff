//! Command queues, and the adapter that gives any command a wait list and an event.

mod behind;
mod builder;
mod core;
mod idle;
mod mode;
mod on_device;
mod submit;
mod tracker;

use std::{fmt, sync::Arc};

pub use builder::{Priority, QueueBuilder, Throttle};
use cl_core::{Owned, Version, call, cl_sys::cl_command_queue};
pub use mode::{After, Mode, Plain};
pub use on_device::{DeviceQueue, DeviceQueueBuilder};
pub(crate) use submit::{Ending, REPLAY, Slot, UNRECORDED, expect_event, mark};
pub(crate) use tracker::{Access, Tracker, Use};

pub(crate) use self::core::{Observer, QueueCore};
use crate::{Context, Device, Event, Result, raw::raw_handle};

/// Runs commands on one device, in the order they were given.
///
/// Memory that moves between queues is ordered automatically: a command sees the effect of every
/// earlier command on the same object, whichever queue or thread enqueued it. Clones are the
/// same queue.
///
/// Commands return `()`. Through [`after`](Self::after) the same commands take a wait list and
/// return an [`Event`].
///
/// ```
/// use cl_hl::{Buffer, Context, Device, Queue};
///
/// let context = Context::new(&Device::best()?)?;
/// let (first, second) = (Queue::new(&context)?, Queue::new(&context)?);
/// let mut buffer = Buffer::<i32>::zeroed(&first, 3)?;
/// first.fill(&mut buffer, -1)?;
/// assert_eq!(second.read_to_vec(&buffer)?, [-1; 3]);
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_command_queue", alias = "CommandQueue")]
pub struct Queue<M = Plain> {
    pub(crate) core: Arc<QueueCore>,
    handles: Arc<core::Handles>,
    mode: M,
}

impl Queue {
    /// Creates a queue on the context's first device.
    ///
    /// # Errors
    /// As [`QueueBuilder::build`].
    pub fn new(context: &Context) -> Result<Self> {
        Self::builder(context).build()
    }

    /// Starts a queue on another device, or one with options.
    pub fn builder(context: &Context) -> QueueBuilder {
        QueueBuilder::new(context)
    }

    /// Returns a handle to this queue whose commands wait for `events` and return an [`Event`].
    ///
    /// With `&[]` they only return the event. Its [profile](Event::profile) covers the whole
    /// command, also one that takes several steps.
    pub fn after<'a>(&self, events: &'a [Event]) -> Queue<After<'a>> {
        Queue {
            core: self.core.clone(),
            handles: self.handles.clone(),
            mode: After(events),
        }
    }

    /// Makes all later commands wait for `events`, without blocking the host.
    ///
    /// # Errors
    /// Fails if an event has failed or is of another context, or the context is poisoned.
    pub fn wait_for(&self, events: &[Event]) -> Result<()> {
        if events.is_empty() {
            return self.core.context().check();
        }
        self.core.barrier(events, Ending::Unseen).map(drop)
    }

    /// Sends the enqueued commands to the device without waiting for them.
    ///
    /// # Errors
    /// Fails if the driver does, or the context is poisoned.
    #[doc(alias = "clFlush")]
    pub fn flush(&self) -> Result<()> {
        self.core.context().check()?;
        self.core.flush()
    }

    /// Blocks until every enqueued command has ended.
    ///
    /// # Errors
    /// Fails if the driver does, a command has, or the context is poisoned.
    #[doc(alias = "clFinish")]
    pub fn finish(&self) -> Result<()> {
        let context = self.core.context();
        let quirks = self.device().quirks();
        // A marker would cost as much as a small command. With one thread, the queue is empty
        // once that thread's commands have ended.
        let needs_no_marker = quirks.fails_only_through_events
            && !context.health.has_foreign_work()
            && !self.core.is_shared();
        // A wait, unlike `clFinish`, leaves the queue free for the thread that has the user event.
        if (quirks.blocking_calls_misbehave && !needs_no_marker) || !context.runs_freely() {
            return self.marker()?.wait();
        }
        // `clFinish` need not say that a command has failed.
        let is_trusted = needs_no_marker || quirks.blocking_calls_report_failure;
        let marker = (!is_trusted).then(|| self.marker()).transpose()?;
        // SAFETY: `self` keeps the queue alive.
        unsafe { call::finish(self.raw()) }?;
        marker.iter().try_for_each(Event::check_not_failed)?;
        context.check_after_wait()
    }

    crate::info::methods!(queue);

    raw_handle!(
        cl_command_queue,
        "It is a host queue. If it is out of order, the contract of \
         [`QueueBuilder::out_of_order`] applies."
    );

    fn raw(&self) -> cl_command_queue {
        self.core.raw()
    }

    fn adopt(handle: Owned<cl_command_queue>) -> Result<Self> {
        Ok(QueueCore::adopt(handle)?.public())
    }

    fn info_target(&self) -> cl_command_queue {
        self.raw()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.device().require_version(feature, needed)
    }
}

impl<M: Mode> Queue<M> {
    /// Returns the context.
    pub fn context(&self) -> &Context {
        &self.handles.context
    }

    /// Returns the device.
    pub fn device(&self) -> &Device {
        &self.core.device
    }

    /// Returns an event that ends once all earlier commands have.
    ///
    /// Through [`after`](Queue::after) it waits for the wait list too. On an out-of-order queue
    /// a wait list takes the place of the earlier commands.
    ///
    /// # Errors
    /// Fails if the driver does, or the context is poisoned.
    #[doc(alias = "clEnqueueMarkerWithWaitList")]
    pub fn marker(&self) -> Result<Event> {
        submit::expect_event(self.core.marker(self.mode.wait_list(), Ending::Event)?)
    }

    /// Holds later commands back until the earlier ones, or the wait list, have ended.
    ///
    /// Only an out-of-order queue needs this.
    ///
    /// # Errors
    /// Fails if the driver does, or the context is poisoned.
    #[doc(alias = "clEnqueueBarrierWithWaitList")]
    pub fn barrier(&self) -> Result<M::Done> {
        M::done(self.core.barrier(self.mode.wait_list(), M::ENDING)?)
    }

    /// Returns the same queue without the wait list.
    pub(crate) fn plain(&self) -> Queue {
        Queue {
            core: self.core.clone(),
            handles: self.handles.clone(),
            mode: Plain,
        }
    }
}

impl PartialEq for Queue {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Queue {}

impl<M> fmt::Debug for Queue<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Queue")
            .field("raw", &self.core.raw())
            .field("device", &self.core.device)
            .finish()
    }
}
