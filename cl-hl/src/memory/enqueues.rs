//! Counts the threads that are inside an enqueue call, to find a moment when none is.
//!
//! NVIDIA's driver and PoCL from version 6 walk a buffer's list of sub-buffers during an enqueue,
//! with no lock, so a sub-buffer may only be freed at such a moment.

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::util::lock;

const PAUSED: usize = 1 << (usize::BITS - 1);

pub(crate) struct Enqueues {
    is_counting: bool,
    /// The number of threads, and [`PAUSED`].
    state: AtomicUsize,
    /// Held during a pause.
    pause: Mutex<()>,
}

/// Counts its thread until dropped.
#[must_use]
pub(crate) struct Entered<'a>(Option<&'a AtomicUsize>);

impl Enqueues {
    pub(crate) fn new(is_counting: bool) -> Self {
        Self {
            is_counting,
            state: AtomicUsize::new(0),
            pause: Mutex::new(()),
        }
    }

    /// Call this before a driver call that may name a buffer. It waits only during a pause.
    #[inline(always)]
    pub(crate) fn enter(&self) -> Entered<'_> {
        if self.is_counting && self.state.fetch_add(1, Ordering::Acquire) & PAUSED != 0 {
            self.sit_out();
        }
        Entered(self.is_counting.then_some(&self.state))
    }

    #[cold]
    fn sit_out(&self) {
        self.state.fetch_sub(1, Ordering::Release);
        let _pause = lock(&self.pause);
        self.state.fetch_add(1, Ordering::Acquire);
    }

    /// Holds new calls back, and runs `work` once those under way have returned. A call may block
    /// on something that this thread has yet to do, so after `patience` it gives up instead.
    pub(crate) fn pause(&self, patience: Duration, work: impl FnOnce()) {
        let (_pause, begun) = (lock(&self.pause), Instant::now());
        self.state.fetch_or(PAUSED, Ordering::AcqRel);
        loop {
            if self.state.load(Ordering::Acquire) == PAUSED {
                break work();
            } else if begun.elapsed() >= patience {
                break;
            }
            thread::sleep(Duration::from_micros(10));
        }
        self.state.fetch_and(!PAUSED, Ordering::Release);
    }
}

impl Drop for Entered<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(state) = self.0 {
            state.fetch_sub(1, Ordering::Release);
        }
    }
}
