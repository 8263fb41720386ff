//! Whether anything has failed in a context.
//!
//! After a failed event a driver may skip commands without saying so. From then on the context
//! is poisoned.

use std::{
    collections::VecDeque,
    sync::{
        Mutex, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use cl_core::{Owned, cl_sys::cl_event, info};

use crate::{
    Error, ErrorKind, Event, ExecutionStatus, Result,
    util::{Map, lock},
};

/// A queue's unchecked commands are looked at whenever it has a multiple of this many.
const CHECK_EVERY: usize = 64;

#[derive(Default)]
pub(crate) struct Health {
    /// The first failure, and whether it was that of a user event.
    cause: OnceLock<(Error, bool)>,
    has_foreign_work: AtomicBool,
    /// By queue, the commands not yet seen to end, where only a command's own event tells how.
    unchecked: Mutex<Map<usize, VecDeque<Owned<cl_event>>>>,
}

impl Health {
    #[inline]
    pub(crate) fn is_poisoned(&self) -> bool {
        self.cause.get().is_some()
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.cause.get() {
            None => Ok(()),
            Some((cause, _)) => Err(ErrorKind::Poisoned(cause.clone()).into()),
        }
    }

    /// Notes that an event or a queue has been adopted, which can fail unknown to this crate.
    pub(crate) fn note_foreign_work(&self) {
        self.has_foreign_work.store(true, Relaxed);
    }

    pub(crate) fn has_foreign_work(&self) -> bool {
        self.has_foreign_work.load(Relaxed)
    }

    /// Whether the first failure was a command's, after which nothing tells what still runs.
    pub(crate) fn has_failed_command(&self) -> bool {
        matches!(self.cause.get(), Some((_, false)))
    }

    /// Refuses all later work, and returns the error that says so. The first cause is kept.
    pub(crate) fn poison(&self, cause: Error, by_user_event: bool) -> Error {
        // Callers have yet to fail a user event, or to wait for a transfer on borrowed memory.
        #[cfg(feature = "tracing")]
        crate::event::notifier::contain(|| tracing::warn!(%cause, "context poisoned"));
        let (first, _) = self.cause.get_or_init(|| (cause, by_user_event));
        ErrorKind::Poisoned(first.clone()).into()
    }

    /// Poisons the context for a command that ended with `code`. A dependant's own code is
    /// arbitrary, so the error names the first failure.
    pub(crate) fn command_failed(&self, code: i32) -> Error {
        let what = "a command";
        self.poison(ErrorKind::EventFailed { what, code }.into(), false)
    }

    /// Keeps a command's event for [`check_ended`](Self::check_ended).
    pub(crate) fn follow(&self, queue: usize, event: &Event) -> Result<()> {
        // SAFETY: `event` keeps the handle alive.
        let event = unsafe { Owned::from_raw_retained(event.as_raw()) }?;
        let mut unchecked = lock(&self.unchecked);
        let events = unchecked.entry(queue).or_default();
        events.push_back(event);
        if events.len().is_multiple_of(CHECK_EVERY) {
            self.drop_ended(events)?;
        }
        Ok(())
    }

    /// Fails if a followed command has, or the context is poisoned.
    pub(crate) fn check_ended(&self) -> Result<()> {
        let mut outcome = Ok(());
        lock(&self.unchecked).retain(|_, events| {
            outcome = outcome.clone().and(self.drop_ended(events));
            !events.is_empty()
        });
        self.check().and(outcome)
    }

    fn drop_ended(&self, events: &mut VecDeque<Owned<cl_event>>) -> Result<()> {
        while let Some(event) = events.front() {
            // SAFETY: the list keeps the event alive.
            match unsafe { info::event::command_execution_status(event.as_raw()) }? {
                ExecutionStatus::Complete => {}
                ExecutionStatus::Failed(code) => drop(self.command_failed(code)),
                _ => break,
            }
            events.pop_front();
        }
        Ok(())
    }
}
