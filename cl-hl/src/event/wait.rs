//! Blocking on events, and learning for certain that a command has ended.

use std::time::Duration;

use cl_core::{
    call, cl_sys::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST as EVENT_FAILED, info,
    types::ExecutionStatus,
};

use super::{Event, Origin};
use crate::{Error, ErrorKind, Result, worker::poll_until};

/// How often a failing wait is repeated before the command's fate counts as unknown.
const ATTEMPTS: usize = 3;

/// The driver could not say whether a command has ended, so it may still use its host memory.
pub(crate) struct Unknown(pub(crate) Error);

impl Event {
    /// Blocks until the command has ended.
    ///
    /// Waiting behind a [`UserEvent`](crate::UserEvent) that this thread has yet to complete
    /// deadlocks, as locking a mutex twice does.
    ///
    /// # Errors
    /// Fails if the command or the wait did, or if the context is poisoned.
    #[doc(alias = "clWaitForEvents")]
    pub fn wait(&self) -> Result<()> {
        self.0.context.check()?;
        self.settle().unwrap_or_else(|Unknown(error)| Err(error))
    }

    /// Blocks until all the commands have ended. They may be of different contexts.
    ///
    /// # Errors
    /// Returns the first failure, after waiting for the rest.
    pub fn wait_all(events: &[Event]) -> Result<()> {
        // Start every queue, so that they run side by side.
        let flushed = events.iter().try_for_each(Event::flush);
        let mut outcome = Ok(());
        for event in events {
            outcome = outcome.and(event.wait());
        }
        outcome.and(flushed)
    }

    /// Blocks until the command has ended or `timeout` has passed, and says whether it ended.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn wait_timeout(&self, timeout: Duration) -> Result<bool> {
        self.flush()?;
        // Polling needs no other thread, so this also works inside a callback.
        let mut has_ended = Ok(false);
        poll_until(timeout, || {
            has_ended = self.has_ended();
            !matches!(has_ended, Ok(false))
        });
        if has_ended? {
            return self.wait().map(|()| true);
        }
        Ok(false)
    }

    /// Says, without blocking, whether the command has ended. It flushes the command's queue.
    ///
    /// # Errors
    /// As [`wait`](Self::wait).
    pub fn is_complete(&self) -> Result<bool> {
        self.wait_timeout(Duration::ZERO)
    }

    /// Waits even on a poisoned context, and returns the command's outcome once it is sure that
    /// the command touches no more memory.
    pub(crate) fn settle(&self) -> Result<Result<()>, Unknown> {
        self.fail_stranded_user_events();
        let mut attempt = 1;
        loop {
            // The wait for a user event that has failed may hang in the driver.
            if let Some(code) = self.user_status().filter(|&code| code < 0) {
                return Ok(Err(self.failure(code)));
            }
            // SAFETY: `self` keeps the event alive.
            let waited = unsafe { call::wait_for_events(&[self.raw()]) };
            let is_trusted = self.0.context.quirks.blocking_calls_report_failure;
            if waited.is_ok() && is_trusted && self.queue_core().is_some() {
                return Ok(self.0.context.check_after_wait());
            }
            // Some drivers end the wait with success when the command has failed.
            match (waited, self.driver_status()) {
                (_, Ok(ExecutionStatus::Failed(code))) => return Ok(Err(self.failure(code))),
                (Ok(()), status) => return Ok(status.and(self.0.context.check_after_wait())),
                // Intel's runtime says so only here, and calls the command complete.
                (Err(error), Ok(ExecutionStatus::Complete))
                    if error.code() == Some(EVENT_FAILED) =>
                {
                    return Ok(Err(self.failure(EVENT_FAILED)));
                }
                (Err(error), _) if attempt == ATTEMPTS => return Err(Unknown(error.into())),
                (Err(_), _) => attempt += 1,
            }
        }
    }

    /// Waits for a command that uses borrowed host memory.
    ///
    /// Aborts the process if it cannot be shown to have ended: returning or unwinding would let
    /// the caller free memory that the driver still writes.
    pub(crate) fn settle_or_abort(&self) -> Result<()> {
        self.settle().unwrap_or_else(|Unknown(error)| {
            crate::util::report::<()>(
                "aborting, since a transfer may still use borrowed memory",
                Err(error),
            );
            std::process::abort()
        })
    }

    /// Whether waiting would return at once.
    pub(super) fn has_ended(&self) -> Result<bool> {
        Ok(matches!(
            self.status()?,
            ExecutionStatus::Complete | ExecutionStatus::Failed(_)
        ))
    }

    /// Whether the driver calls the command complete. This flushes nothing.
    pub(crate) fn is_seen_complete(&self) -> bool {
        matches!(self.driver_status(), Ok(ExecutionStatus::Complete))
    }

    /// Whether the driver no longer calls the command pending, even in a poisoned context.
    pub(crate) fn is_seen_ended(&self) -> bool {
        use ExecutionStatus::{Queued, Running, Submitted};
        !matches!(self.driver_status(), Ok(Queued | Submitted | Running))
    }

    /// Fails if the event has; some drivers hang or skip a command that waits on such a one.
    pub(crate) fn check_not_failed(&self) -> Result<()> {
        match self.driver_status()? {
            ExecutionStatus::Failed(code) => Err(self.failure(code)),
            _ => Ok(()),
        }
    }

    /// Makes sure that the command will start without anyone blocking on it.
    pub(crate) fn flush(&self) -> Result<()> {
        self.queue_core().map_or(Ok(()), |queue| queue.flush())
    }

    pub(super) fn driver_status(&self) -> Result<ExecutionStatus> {
        if let Some(code) = self.user_status().filter(|&code| code < 0) {
            return Ok(ExecutionStatus::Failed(code));
        }
        // SAFETY: `self` keeps the event alive.
        let status = unsafe { info::event::command_execution_status(self.raw()) }?;
        if let ExecutionStatus::Failed(code) = status {
            self.failure(code);
        }
        Ok(status)
    }

    /// Describes the event's failure. That of a command poisons the context.
    pub(super) fn failure(&self, code: i32) -> Error {
        if let Origin::Command(_) = self.0.origin {
            return self.0.context.health.command_failed(code);
        }
        let what = "a user event (dropped or failed)";
        ErrorKind::EventFailed { what, code }.into()
    }
}
