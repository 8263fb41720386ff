//! A context's record of the user events that commands wait on, and of failure.
//!
//! While commands wait on an unfinished user event (a gate), the specification forbids
//! releasing any object but an event, so releases are held back here. A failed event may skip
//! commands without the driver saying so; from then on the context is poisoned.

use std::{
    mem,
    sync::{
        Mutex, MutexGuard, OnceLock,
        atomic::{AtomicU8, Ordering},
    },
};

use crate::{Error, ErrorKind, Event, ExecutionStatus, Result, util::lock};

const GATED: u8 = 1;
const POISONED: u8 = 2;

/// How many events are kept before the completed ones are first let go.
const FIRST_SWEEP: usize = 64;

#[derive(Default)]
pub(crate) struct Gates {
    state: AtomicU8,
    cause: OnceLock<Error>,
    ledger: Mutex<Ledger>,
    turn: Mutex<()>,
}

#[derive(Default)]
struct Ledger {
    /// The unfinished user events that commands wait on.
    open: Vec<Event>,
    /// The events of the commands enqueued since the first of them, less those seen to complete.
    dependants: Vec<Event>,
    /// How many of those were left when they were last looked at.
    unfinished: usize,
    /// Dropped, like those, when the last of them is settled.
    held: Vec<Box<dyn Send>>,
}

impl Gates {
    /// Whether no command waits on a gate and nothing has failed.
    #[inline]
    pub(crate) fn is_calm(&self) -> bool {
        self.state.load(Ordering::Acquire) == 0
    }

    #[inline]
    pub(crate) fn is_gated(&self) -> bool {
        self.state.load(Ordering::Acquire) & GATED != 0
    }

    /// Fails if the context is poisoned.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        match self.cause.get() {
            None => Ok(()),
            Some(cause) => Err(ErrorKind::Poisoned(cause.clone()).into()),
        }
    }

    /// Refuses all later work. The first cause is kept.
    pub(crate) fn poison(&self, cause: &Error) {
        self.cause.get_or_init(|| cause.clone());
        self.state.fetch_or(POISONED, Ordering::AcqRel);
        // Callers have yet to fail a gate, or to wait for a transfer on borrowed memory.
        #[cfg(feature = "tracing")]
        crate::event::notifier::contain(|| tracing::warn!(%cause, "context poisoned"));
    }

    /// Keeps other threads from failing a gate, or enqueueing behind one, until dropped.
    /// The holder must not wait for a command.
    pub(crate) fn take_turn(&self) -> MutexGuard<'_, ()> {
        lock(&self.turn)
    }

    /// Notes that a command is about to wait on a user event, and says whether it is the first.
    pub(crate) fn open(&self, gate: &Event) -> bool {
        let mut ledger = lock(&self.ledger);
        // Checked under the lock, so that `close` comes after this or sees nothing to do.
        let is_first = gate.is_unsettled_gate() && !ledger.open.contains(gate);
        if is_first {
            ledger.open.push(gate.clone());
            self.state.fetch_or(GATED, Ordering::AcqRel);
        }
        is_first
    }

    /// Returns the gates that commands wait on.
    pub(crate) fn waited_on(&self) -> Vec<Event> {
        lock(&self.ledger).open.clone()
    }

    /// Notes that no command waits on a user event any more; the last one lets the held values go.
    pub(crate) fn close(&self, gate: &Event) {
        let mut ledger = lock(&self.ledger);
        ledger.open.retain(|open| open != gate);
        if ledger.open.is_empty() {
            self.state.fetch_and(!GATED, Ordering::AcqRel);
            let settled = mem::take(&mut *ledger);
            drop(ledger);
            if self.cause.get().is_some() {
                let leaks = |it: &Event| it.context_core().quirks.frees_failed_commands_early;
                (settled.dependants.into_iter().filter(leaks)).for_each(|it| _ = it.into_raw());
            }
        }
    }

    /// Keeps a command's event until the gates are settled: PoCL aborts when a gate fails and the
    /// events of its dependants have been released.
    pub(crate) fn keep(&self, event: &Event) {
        let mut ledger = lock(&self.ledger);
        if ledger.open.is_empty() {
            return;
        }
        ledger.dependants.push(event.clone());
        if ledger.dependants.len() >= FIRST_SWEEP.max(2 * ledger.unfinished) {
            let is_complete = |it: &mut Event| matches!(it.status(), Ok(ExecutionStatus::Complete));
            let complete: Vec<_> = ledger.dependants.extract_if(.., is_complete).collect();
            ledger.unfinished = ledger.dependants.len();
            // An event may be the last to hold its queue, whose release takes the lock.
            drop(ledger);
            drop(complete);
        }
    }

    /// Drops `value` as soon as no command waits on a gate, which is usually now.
    pub(crate) fn drop_when_clear(&self, value: impl Send + 'static) {
        if self.is_gated() {
            let mut ledger = lock(&self.ledger);
            if !ledger.open.is_empty() {
                ledger.held.push(Box::new(value));
            }
        }
    }
}
