//! User events, which the host completes or fails.

use std::{
    mem,
    sync::{
        Mutex,
        atomic::{AtomicI32, Ordering},
    },
};

use cl_core::{
    call,
    cl_sys::{
        CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST as EVENT_FAILED, CL_SUBMITTED,
    },
};

use super::{
    Event, Origin,
    notifier::{self, Callback},
};
use crate::{
    Context, Error, Result,
    util::{lock, report},
};

/// Holds commands back until the host lets them go.
///
/// Dropping it unfinished fails it, so its waiters never hang. A failed user event that commands
/// waited on poisons the context: drivers do not reliably say which commands they skipped, so
/// every later command, wait and read returns an error.
///
/// Blocking on a command behind a user event that the same thread has yet to complete deadlocks.
/// Objects that are dropped while commands wait on one are released once it is settled.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 4)?;
/// let start = UserEvent::new(&context)?;
/// queue.after(&[start.event()]).fill(&mut buffer, 9)?;
/// start.complete()?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [9; 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct UserEvent {
    event: Event,
    /// The last handle to a context waits for work, which it must not do behind this event.
    _context: Context,
}

/// What this crate knows of a [`UserEvent`] without asking the driver.
pub(super) struct State {
    status: AtomicI32,
    /// Its lock makes one thread the only one to set the status.
    callbacks: Mutex<Vec<Callback>>,
}

impl UserEvent {
    /// Creates an unfinished event.
    ///
    /// # Errors
    /// Fails if the driver does, or the context is poisoned.
    #[doc(alias = "clCreateUserEvent")]
    pub fn new(context: &Context) -> Result<Self> {
        context.core.check()?;
        // SAFETY: the context is live.
        let handle = unsafe { call::create_user_event(context.as_raw()) }?;
        let state = State {
            status: AtomicI32::new(CL_SUBMITTED),
            callbacks: Mutex::default(),
        };
        Ok(Self {
            event: Event::new(handle, Origin::User(state), context.core.clone()),
            _context: context.clone(),
        })
    }

    /// Returns the event for wait lists. It also carries the raw handle.
    pub fn event(&self) -> Event {
        self.event.clone()
    }

    /// Lets the waiting commands run.
    ///
    /// # Errors
    /// Fails if the event is settled already or the driver refuses. In a poisoned context it
    /// fails, and so does the event.
    #[doc(alias = "clSetUserEventStatus")]
    pub fn complete(&self) -> Result<()> {
        let (event, context) = (&self.event, self.event.context_core());
        context.check().inspect_err(|_| self.abandon())?;
        event.settle_as(CL_COMPLETE, || event.set_status(CL_COMPLETE))?;
        context.user_events.close(event);
        context.release_due();
        Ok(())
    }

    /// Ends the event with a negative `code`, which poisons the context if commands wait on it.
    ///
    /// # Errors
    /// Fails if `code` is not negative, the event is settled already, or the driver refuses.
    pub fn fail(&self, code: i32) -> Result<()> {
        if code >= 0 {
            return Err(Error::invalid(format!(
                "a failure code must be negative, not {code}"
            )));
        }
        let (event, context) = (&self.event, self.event.context_core());
        let exclusive = context.enqueues.lock();
        let is_open = context.user_events.lock().contains(event);
        if !(is_open && event.is_unsettled_user_event()) {
            return event.settle_as(code, || event.set_status(code));
        }
        context.health.poison(event.failure(code), true);
        drop(exclusive);
        context.fail_user_events(code);
        Ok(())
    }

    fn abandon(&self) {
        let fail = || match self.event.is_unsettled_user_event() {
            true => self.fail(EVENT_FAILED),
            false => Ok(()),
        };
        // Waiters hang if this does not get through, which is worth a second try.
        report("failing a user event", fail().or_else(|_| fail()));
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        self.abandon();
    }
}

impl Event {
    fn user_state(&self) -> Option<&State> {
        match &self.0.origin {
            Origin::User(state) => Some(state),
            Origin::Command(_) | Origin::Foreign => None,
        }
    }

    /// The status of a [`UserEvent`]. The driver may not have been told of a failure yet.
    pub(super) fn user_status(&self) -> Option<i32> {
        Some(self.user_state()?.status.load(Ordering::Acquire))
    }

    pub(crate) fn is_unsettled_user_event(&self) -> bool {
        self.user_status() == Some(CL_SUBMITTED)
    }

    /// Keeps `callback` until this user event is settled, or gives it back if that is too late.
    pub(super) fn keep_callback(&self, callback: Callback) -> Option<Callback> {
        let Some(state) = self.user_state() else {
            return Some(callback);
        };
        let mut callbacks = lock(&state.callbacks);
        if !self.is_unsettled_user_event() {
            return Some(callback);
        }
        callbacks.push(callback);
        None
    }

    /// Fails the open user events if the context is poisoned: they cannot be completed any more,
    /// and the transfers behind them must still end.
    pub(super) fn fail_stranded_user_events(&self) {
        let context = self.context_core();
        let is_stranded = context.health.is_poisoned() && context.waits_on_user_event();
        if is_stranded && !context.user_events.failing.load(Ordering::SeqCst) {
            context.fail_user_events(EVENT_FAILED);
        }
    }

    /// Settles it without telling the driver, and says whether it was unsettled.
    pub(super) fn mark_failed(&self, code: i32) -> bool {
        self.settle_as(code, || Ok(())).is_ok()
    }

    /// Tells the driver. Only the thread that settles the event does, until that succeeds.
    pub(super) fn set_status(&self, code: i32) -> Result<()> {
        // SAFETY: `self` keeps the user event alive, and its status has not been set.
        Ok(unsafe { call::set_user_event_status(self.raw(), code) }?)
    }

    fn settle_as(&self, code: i32, tell_driver: impl FnOnce() -> Result<()>) -> Result<()> {
        let settled = || Error::invalid("the user event is settled already");
        let state = self.user_state().ok_or_else(settled)?;
        let mut callbacks = lock(&state.callbacks);
        if !self.is_unsettled_user_event() {
            return Err(settled());
        }
        tell_driver()?;
        state.status.store(code, Ordering::Release);
        for callback in mem::take(&mut *callbacks) {
            notifier::post_outcome(self.clone(), callback);
        }
        Ok(())
    }
}
