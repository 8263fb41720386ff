//! Events: the state of one command, and ways to wait for it.

mod exit;
mod failure;
mod future;
pub(crate) mod notifier;
mod user;
mod wait;

use std::{
    fmt,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use cl_core::{
    Owned, Version,
    cl_sys::cl_event,
    info,
    types::{CommandType, ExecutionStatus},
};
pub use user::UserEvent;
pub(crate) use wait::Unknown;

use crate::{Context, Queue, Result, context::ContextCore, queue::QueueCore, raw::raw_handle};

/// Tracks one command, or a [`UserEvent`].
///
/// [`Queue::after`] makes any command return one. Block on it with [`wait`](Self::wait), or
/// `.await` it on any executor. Dropping it neither waits for the command nor cancels it.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 16)?;
/// let filled = queue.after(&[]).fill(&mut buffer, 7)?;
/// filled.wait()?;
/// assert_eq!(filled.status()?, ExecutionStatus::Complete);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_event")]
pub struct Event(Arc<EventCore>);

struct EventCore {
    handle: Owned<cl_event>,
    origin: Origin,
    context: Arc<ContextCore>,
    watch: Mutex<future::Watch>,
    /// A marker just ahead of a command whose own event does not time all of it.
    lead: OnceLock<Event>,
    behind: OnceLock<Vec<Event>>,
}

crate::util::send_and_sync! {
    EventCore: handle origin context watch lead behind
}

enum Origin {
    Command(Arc<QueueCore>),
    User(user::State),
    /// An adopted user event, or another API's fence.
    Foreign,
}

/// When a command passed each stage, on its device's clock.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let queue = Queue::builder(&context).profiling().build()?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 1024)?;
/// let filled = queue.after(&[]).fill(&mut buffer, 7)?;
/// filled.wait()?;
/// println!("{:?}", filled.profile()?.duration());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Profile {
    /// The host enqueued the command.
    pub queued: Duration,
    /// The driver sent it to the device.
    pub submitted: Duration,
    /// It began to run.
    pub started: Duration,
    /// It ended.
    pub ended: Duration,
    /// It and the kernels that it enqueued on the device ended.
    pub completed: Duration,
}

impl Profile {
    /// Returns how long the command ran.
    pub fn duration(&self) -> Duration {
        self.ended.saturating_sub(self.started)
    }
}

impl Event {
    fn new(handle: Owned<cl_event>, origin: Origin, context: Arc<ContextCore>) -> Self {
        Self(Arc::new(EventCore {
            handle,
            origin,
            context,
            watch: Mutex::default(),
            lead: OnceLock::new(),
            behind: OnceLock::new(),
        }))
    }

    pub(crate) fn of_command(handle: Owned<cl_event>, queue: &Arc<QueueCore>) -> Self {
        Self::new(
            handle,
            Origin::Command(queue.clone()),
            queue.context().clone(),
        )
    }

    /// Makes the profile begin where `lead` ends.
    pub(crate) fn begins_after(&self, lead: Option<Event>) {
        if let Some(lead) = lead {
            self.0.lead.get_or_init(|| lead);
        }
    }

    /// The user events that were open ahead of the command when it was enqueued.
    pub(crate) fn behind(&self) -> &[Event] {
        self.0.behind.get().map_or(&[], Vec::as_slice)
    }

    pub(crate) fn note_behind(&self, user_events: Vec<Event>) {
        self.0.behind.get_or_init(|| user_events);
    }

    /// Returns how far the command has come, without waiting.
    ///
    /// # Errors
    /// Fails if the query does, or if the context is poisoned and the command is not known to
    /// have failed: some drivers call a skipped command complete.
    pub fn status(&self) -> Result<ExecutionStatus> {
        let status = self.driver_status()?;
        if !matches!(status, ExecutionStatus::Failed(_)) {
            self.0.context.check()?;
        }
        Ok(status)
    }

    /// Returns the kind of command.
    ///
    /// # Errors
    /// Fails if the query does.
    #[doc(alias = "clGetEventInfo")]
    pub fn command_type(&self) -> Result<CommandType> {
        // SAFETY: `self` keeps the event alive.
        Ok(unsafe { info::event::command_type(self.raw()) }?)
    }

    /// Returns the driver's reference count, which is only good for finding leaks.
    ///
    /// # Errors
    /// Fails if the query does.
    pub fn reference_count(&self) -> Result<u32> {
        // SAFETY: `self` keeps the event alive.
        Ok(unsafe { info::event::reference_count(self.raw()) }?)
    }

    /// Returns the times of a finished command.
    ///
    /// # Errors
    /// Fails unless the command has ended, on a queue with
    /// [profiling](crate::QueueBuilder::profiling).
    #[doc(alias = "clGetEventProfilingInfo")]
    pub fn profile(&self) -> Result<Profile> {
        self.0.context.check()?;
        let raw = self.raw();
        let has_children = self.0.context.require_version("", Version::V2_0).is_ok();
        // SAFETY: `self` keeps the event alive, and the last query is made from 2.0 on.
        let read = || unsafe {
            let ended = Duration::from_nanos(info::profiling::end(raw)?);
            let completed = if has_children {
                info::profiling::complete(raw)?
            } else {
                0
            };
            Ok(Profile {
                queued: Duration::from_nanos(info::profiling::queued(raw)?),
                submitted: Duration::from_nanos(info::profiling::submit(raw)?),
                started: Duration::from_nanos(info::profiling::start(raw)?),
                ended,
                completed: ended.max(Duration::from_nanos(completed)),
            })
        };
        let own = read().map_err(|error: crate::Error| {
            error.with_detail("the command must have ended, on a queue built with `profiling()`")
        })?;
        let Some(lead) = self.0.lead.get().map(Event::profile).transpose()? else {
            return Ok(own);
        };
        Ok(Profile {
            queued: own.queued.min(lead.queued),
            submitted: own.submitted.min(lead.submitted),
            started: own.started.min(lead.ended),
            ..own
        })
    }

    /// Returns the context.
    pub fn context(&self) -> Context {
        self.0.context.public()
    }

    /// Returns the command's queue; a user event has none.
    pub fn queue(&self) -> Option<Queue> {
        self.queue_core().map(QueueCore::public)
    }

    raw_handle!(
        cl_event,
        "Its queue has not been released. If it is a user event, its owner completes it."
    );

    fn raw(&self) -> cl_event {
        self.0.handle.as_raw()
    }

    pub(crate) fn adopt(handle: Owned<cl_event>) -> Result<Self> {
        // SAFETY: `handle` keeps the event alive, and the event its context and queue.
        let (context, queue) = unsafe {
            let queue = info::event::command_queue(handle.as_raw())?;
            let queue =
                (!queue.is_null()).then(|| QueueCore::adopt(Owned::from_raw_retained(queue)?));
            (
                ContextCore::of(info::event::context(handle.as_raw())?)?,
                queue.transpose()?,
            )
        };
        context.health.note_foreign_work();
        Ok(Self::new(
            handle,
            queue.map_or(Origin::Foreign, Origin::Command),
            context,
        ))
    }

    pub(crate) fn queue_core(&self) -> Option<&Arc<QueueCore>> {
        match &self.0.origin {
            Origin::Command(queue) => Some(queue),
            Origin::User(_) | Origin::Foreign => None,
        }
    }

    pub(crate) fn context_core(&self) -> &Arc<ContextCore> {
        &self.0.context
    }
}

impl PartialEq for Event {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Event {}

impl fmt::Debug for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Event")
            .field("raw", &self.raw())
            .field("status", &self.status())
            .finish()
    }
}
