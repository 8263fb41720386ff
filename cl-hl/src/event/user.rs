//! User events: gates that the host opens.

use std::sync::atomic::Ordering;

use cl_core::{
    call,
    cl_sys::{CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_SUBMITTED},
};

use super::{Event, Origin};
use crate::{Context, Error, Result, util::report};

/// Holds commands back until the host lets them go.
///
/// Dropping it unfinished fails it, so its waiters never hang. A failed user event that commands
/// waited on poisons the context: drivers do not reliably say which commands they skipped, so
/// every later command, wait and read returns an error.
///
/// Blocking on a command behind a gate that the same thread has yet to complete deadlocks.
/// Objects that are dropped while commands wait on a gate are released once it is settled.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 4)?;
/// let gate = UserEvent::new(&context)?;
/// queue.after(&[gate.event()]).fill(&mut buffer, 9)?;
/// gate.complete()?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [9; 4]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct UserEvent(Event);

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
        Ok(Self(Event::of_gate(handle, &context.core)))
    }

    /// Returns the event for wait lists. It also carries the raw handle.
    pub fn event(&self) -> Event {
        self.0.clone()
    }

    /// Lets the waiting commands run.
    ///
    /// # Errors
    /// Fails if the event is settled already, the driver refuses, or the context is poisoned.
    #[doc(alias = "clSetUserEventStatus")]
    pub fn complete(&self) -> Result<()> {
        let usable = self.0.context_core().check();
        usable.inspect_err(|_| self.0.fail_stranded_gates())?;
        self.0.settle_gate(CL_COMPLETE)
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
        let gates = &self.0.context_core().gates;
        let _turn = gates.take_turn();
        let open = gates.waited_on();
        if !(self.0.is_unsettled_gate() && open.contains(&self.0)) {
            return self.0.settle_gate(code);
        }
        gates.poison(&self.0.failure(code));
        let outcome = self.0.settle_gate(code);
        fail_all(open.iter().filter(|other| **other != self.0), code);
        outcome
    }
}

/// Fails gates of a poisoned context, during the caller's turn. They cannot be completed any more,
/// and transfers behind them must still end.
fn fail_all<'a>(gates: impl Iterator<Item = &'a Event>, code: i32) {
    for gate in gates.filter(|gate| gate.is_unsettled_gate()) {
        report("failing a user event", gate.settle_gate(code));
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if self.0.is_unsettled_gate() {
            let fail = || self.fail(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            // Waiters hang if this does not get through, which is worth a second try.
            report("failing a dropped user event", fail().or_else(|_| fail()));
        }
    }
}

impl Event {
    /// The status of a [`UserEvent`], known without asking the driver.
    pub(super) fn gate_status(&self) -> Option<i32> {
        match &self.0.origin {
            Origin::Gate(status) => Some(status.load(Ordering::Acquire)),
            Origin::Command(_) | Origin::Foreign => None,
        }
    }

    pub(crate) fn is_unsettled_gate(&self) -> bool {
        self.gate_status() == Some(CL_SUBMITTED)
    }

    /// Fails the gates that commands wait on, if the context is poisoned.
    pub(super) fn fail_stranded_gates(&self) {
        let gates = &self.context_core().gates;
        if gates.is_gated() && gates.check().is_err() {
            let _turn = gates.take_turn();
            fail_all(
                gates.waited_on().iter(),
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            );
        }
    }

    fn settle_gate(&self, code: i32) -> Result<()> {
        // The lock makes one thread the only one to set the status.
        let watch = crate::util::lock(&self.0.watch);
        let (Origin::Gate(status), true) = (&self.0.origin, self.is_unsettled_gate()) else {
            return Err(Error::invalid("the user event is settled already"));
        };
        // SAFETY: `self` keeps the user event alive, and its status has not been set.
        unsafe { call::set_user_event_status(self.raw(), code) }?;
        status.store(code, Ordering::Release);
        drop(watch);
        self.context_core().gates.close(self);
        super::notifier::poll_now();
        Ok(())
    }
}
