//! Reacting to an event without blocking: `.await` and closures.

use std::{
    hint, mem,
    pin::Pin,
    ptr,
    task::{Context, Poll, Waker},
    time::{Duration, Instant},
};

use super::{Event, notifier};
use crate::{
    Result,
    util::{Map, lock},
};

/// From here on, waking a task through the callback thread adds little to a command's time.
const WATCHING: Duration = Duration::from_micros(100);

/// What the tasks that await an event share.
#[derive(Default)]
pub(super) enum Watch {
    #[default]
    Idle,
    /// By the addresses that `Waker::will_wake` compares.
    Waiting(Map<[usize; 2], Waker>),
    Ended(Result<()>),
}

impl Event {
    /// Runs `callback` with the command's outcome once it has ended, even if it has already.
    ///
    /// All callbacks and wakers of the process run on one thread, so a slow one delays the
    /// rest, and one that blocks on a future or another callback deadlocks; [`wait`](Self::wait)
    /// is fine there. A panic in one goes to the [hook](crate::hook).
    ///
    /// # Errors
    /// Fails, dropping `callback` uncalled, if the queue cannot be flushed or the thread started,
    /// or in a forked child: drivers do not survive `fork`.
    #[doc(alias = "clSetEventCallback")]
    pub fn on_complete(&self, callback: impl FnOnce(Result<()>) + Send + 'static) -> Result<()> {
        self.flush()?;
        notifier::watch(self, Box::new(callback))
    }

    /// On the first poll of a command, watches it for a moment.
    fn ends_at_once(&self) -> Result<bool> {
        let is_first = matches!(*lock(&self.0.watch), Watch::Idle);
        if !is_first || self.queue_core().is_none() || !self.0.context.runs_freely() {
            return Ok(false);
        }
        self.flush()?;
        let begun = Instant::now();
        while begun.elapsed() < WATCHING {
            if self.has_ended()? {
                return Ok(true);
            }
            hint::spin_loop();
        }
        Ok(false)
    }

    /// Keeps the outcome for the awaiting tasks, and wakes them.
    fn announce(&self, outcome: Result<()>) {
        let before = mem::replace(&mut *lock(&self.0.watch), Watch::Ended(outcome));
        if let Watch::Waiting(wakers) = before {
            wakers
                .into_values()
                .for_each(|waker| notifier::contain(|| waker.wake()));
        }
    }
}

/// Resolves as [`Event::wait`] returns, on any executor. The first poll flushes the queue, and
/// watches the command for up to 100 µs.
impl Future for Event {
    type Output = Result<()>;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Result<()>> {
        if self.has_ended()? || self.ends_at_once()? {
            // Seeing the status is not a synchronisation point; waiting is.
            return Poll::Ready(self.wait());
        }
        let waker = task.waker().clone();
        let key = [waker.data().addr(), ptr::from_ref(waker.vtable()).addr()];
        let mut watch = lock(&self.0.watch);
        match &mut *watch {
            Watch::Ended(outcome) => return Poll::Ready(outcome.clone()),
            Watch::Waiting(wakers) if wakers.contains_key(&key) => {}
            Watch::Waiting(wakers) => drop(wakers.insert(key, waker)),
            Watch::Idle => {
                *watch = Watch::Waiting(Map::from_iter([(key, waker)]));
                drop(watch);
                let event = self.clone();
                if let Err(error) = self.on_complete(move |outcome| event.announce(outcome)) {
                    self.announce(Err(error));
                }
            }
        }
        Poll::Pending
    }
}
