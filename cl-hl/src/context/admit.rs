//! The checks and the locks between a command and the driver.

use std::{
    sync::{
        Mutex, MutexGuard,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    thread,
    time::Duration,
};

use super::ContextCore;
use crate::{Quirks, Result, util::lock, worker::poll_until};

const PAUSED: usize = 1 << (usize::BITS - 1);

/// The threads that are enqueueing.
///
/// They are counted for two faults. A command that got behind a user event unnoticed aborts PoCL
/// as it fails. And some drivers walk a buffer's sub-buffers during an enqueue with no lock, so one
/// may only be freed when no thread is there.
pub(crate) struct Enqueues {
    exclusive: Mutex<()>,
    /// Whether every command takes that lock.
    is_serial: AtomicBool,
    is_counting: bool,
    /// The number of threads, and [`PAUSED`].
    count: AtomicUsize,
    /// Held during a pause.
    pause: Mutex<()>,
}

/// Leave to enqueue. Its holder drops no memory, and waits for no command if it has the lock.
pub(crate) struct Admission<'a> {
    _entered: Entered<'a>,
    lock: Option<MutexGuard<'a, ()>>,
}

/// Counts its thread until dropped.
#[must_use]
pub(crate) struct Entered<'a>(Option<&'a AtomicUsize>);

impl Admission<'_> {
    pub(crate) fn is_locked(&self) -> bool {
        self.lock.is_some()
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(count) = self.0 {
            count.fetch_sub(1, SeqCst);
        }
    }
}

impl Enqueues {
    pub(super) fn new(quirks: &Quirks) -> Self {
        Self {
            exclusive: Mutex::new(()),
            is_serial: AtomicBool::new(false),
            is_counting: quirks.fails_commands_unsafely || quirks.sub_buffer_release_races,
            count: AtomicUsize::new(0),
            pause: Mutex::new(()),
        }
    }

    /// Counts the caller, which has no [`Admission`]. It waits only during a pause.
    #[inline(always)]
    fn enter(&self) -> Entered<'_> {
        if self.is_counting && self.count.fetch_add(1, SeqCst) & PAUSED != 0 {
            self.sit_out();
        }
        Entered(self.is_counting.then_some(&self.count))
    }

    /// Admits a call that names memory but is no command, even on a poisoned context.
    pub(crate) fn take_turn(&self) -> Admission<'_> {
        // It must be counted before it looks.
        let entered = self.enter();
        self.admit((!self.is_serial.load(SeqCst)).then_some(entered))
    }

    /// Takes the lock, unless the caller has `entered` without it.
    fn admit<'a>(&'a self, entered: Option<Entered<'a>>) -> Admission<'a> {
        Admission {
            lock: entered.is_none().then(|| self.lock()),
            _entered: entered.unwrap_or_else(|| self.enter()),
        }
    }

    #[cold]
    fn sit_out(&self) {
        self.count.fetch_sub(1, SeqCst);
        let _pause = lock(&self.pause);
        self.count.fetch_add(1, SeqCst);
    }

    /// Holds new calls back, and runs `work` once those under way have returned. A call may block
    /// on something that this thread has yet to do, so after `patience` it gives up instead.
    pub(crate) fn pause(&self, patience: Duration, work: impl FnOnce()) {
        let _pause = lock(&self.pause);
        self.count.fetch_or(PAUSED, SeqCst);
        if poll_until(patience, || self.count.load(SeqCst) == PAUSED) {
            work();
        }
        self.count.fetch_and(!PAUSED, SeqCst);
    }

    /// Keeps out the threads that need the lock, as all do while a user event is open.
    pub(crate) fn lock(&self) -> MutexGuard<'_, ()> {
        lock(&self.exclusive)
    }

    /// Lets threads enqueue only one at a time from now on, beginning with the caller.
    pub(crate) fn make_serial(&self) -> Admission<'_> {
        let (lock, _entered) = (Some(self.lock()), self.enter());
        self.is_serial.store(true, SeqCst);
        self.wait_until_alone();
        Admission { _entered, lock }
    }

    /// Waits for the threads that were admitted before the lock was needed. None of them may be in
    /// a blocking call.
    pub(crate) fn wait_until_alone(&self) {
        while self.count.load(SeqCst) & !PAUSED > 1 {
            thread::yield_now();
        }
    }
}

impl ContextCore {
    /// Lets the caller enqueue, unless the context is poisoned.
    ///
    /// It takes a lock if `exclusive`, or while a user event is open: another thread could
    /// otherwise fail that event between the check and the call.
    pub(crate) fn admit(&self, exclusive: bool) -> Result<Admission<'_>> {
        let entered = (!exclusive).then(|| self.admit_unlocked()).flatten();
        let admission = self.enqueues.admit(entered);
        self.check().map(|()| admission)
    }

    /// Lets the caller enqueue if the context [runs freely](Self::runs_freely), and needs no lock.
    #[inline(always)]
    pub(crate) fn admit_unlocked(&self) -> Option<Entered<'_>> {
        let entered = self.enqueues.enter();
        (self.runs_freely() && !self.enqueues.is_serial.load(SeqCst)).then_some(entered)
    }
}
