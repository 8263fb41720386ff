//! A context's worker threads. One core cannot keep a PCIe link, or the memory bus, busy.
//!
//! They only copy memory, and never call the driver. Whoever posts work also does whatever the
//! workers leave, so nothing depends on them: they may be missing, as in a forked child, or late.

use std::{
    hint, mem, process,
    sync::{
        Arc, Condvar, Mutex, OnceLock, PoisonError, RwLock,
        atomic::{AtomicBool, AtomicUsize, Ordering},
    },
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::{util::lock, worker};

/// With the caller's own, this many threads fill the memory bus.
const MAX_WORKERS: usize = 11;
/// How long a worker looks for more work before it sleeps: waking costs about a chunk's time.
const LINGER: Duration = Duration::from_micros(300);
/// After so many blocks a worker offers its core to other threads. One that is preempted in a
/// block instead holds the transfer up for a whole time slice.
const BLOCKS_BETWEEN_YIELDS: usize = 16;
/// How long the caller spins for the last blocks: a yield can cost it a time slice too.
const SPIN: Duration = Duration::from_micros(100);

/// The threads start on first use, and are joined when this is dropped.
pub(super) struct Workers {
    board: Arc<Board>,
    /// The first worker, which starts and joins the others.
    first: OnceLock<Option<JoinHandle<()>>>,
    /// The process that has the threads.
    process: u32,
    gain: Mutex<Gain>,
}

#[derive(Default)]
struct Board {
    /// The batches that may have unclaimed blocks, oldest first.
    open: RwLock<Vec<Arc<Batch>>>,
    /// Counts the calls of [`Board::wake`].
    wakes: AtomicUsize,
    stopping: AtomicBool,
    asleep: Mutex<usize>,
    woken: Condvar,
}

struct Batch {
    work: Box<dyn Fn(usize) + Send + Sync>,
    blocks: usize,
    claimed: AtomicUsize,
    done: AtomicUsize,
}

impl Batch {
    fn is_open(&self) -> bool {
        self.claimed.load(Ordering::Relaxed) < self.blocks
    }

    /// Does up to `most` blocks, and returns how many.
    fn help(&self, most: usize) -> usize {
        for count in 0..most {
            let block = self.claimed.fetch_add(1, Ordering::Relaxed);
            if block >= self.blocks {
                return count;
            }
            (self.work)(block);
            self.done.fetch_add(1, Ordering::Release);
        }
        most
    }
}

/// Work in progress. Dropping it does the blocks that nobody has begun, and waits for the rest.
pub(super) struct Ticket<'a> {
    batch: Arc<Batch>,
    gain: Option<&'a Mutex<Gain>>,
}

impl Ticket<'_> {
    /// Leaves the work out of [`Workers::are_effective`].
    pub(super) fn untimed(mut self) -> Self {
        self.gain = None;
        self
    }
}

impl Drop for Ticket<'_> {
    fn drop(&mut self) {
        let (batch, begun) = (&self.batch, Instant::now());
        let (first, after_first) = (batch.help(1), Instant::now());
        let own = first + batch.help(usize::MAX);
        let helped = Instant::now();
        while batch.done.load(Ordering::Acquire) < batch.blocks {
            if helped.elapsed() < SPIN {
                hint::spin_loop();
            } else {
                thread::yield_now();
            }
        }
        if let Some(gain) = self.gain {
            let drivers =
                Gain::drivers_time(batch.blocks, own, after_first - begun, helped - begun);
            lock(gain).add(drivers - begun.elapsed().as_secs_f64());
        }
    }
}

/// The seconds that recent copies have saved over a driver's own. A loss is forgiven slowly, so
/// that trying the workers again costs little.
struct Gain {
    seconds: f64,
    at: Instant,
}

impl Gain {
    /// The threads that it takes to match a driver's one, which needs no further commands.
    const DRIVERS_SPEED: f64 = 1.5;
    /// Stands in for the caller's own time when the workers left it no block.
    const TYPICAL_BLOCK: f64 = 4e-6;
    /// Covers the threads' start.
    const FIRST: f64 = 0.001;
    /// Enough to ride out a hiccup.
    const MOST: f64 = 0.010;
    const LEAST: f64 = -0.0075;
    /// The share of passing time by which a loss shrinks.
    const FORGIVEN: f64 = 1.0 / 256.0;

    /// Estimates a driver's seconds for all the `blocks`, from the caller's time for the `first` of
    /// its `own`, and for `all` of those.
    fn drivers_time(blocks: usize, own: usize, first: Duration, all: Duration) -> f64 {
        let block = match own {
            0 => Self::TYPICAL_BLOCK,
            // The mean would make the workers look good whenever the caller was preempted.
            _ => (all / own as u32).min(first).as_secs_f64(),
        };
        block * blocks as f64 / Self::DRIVERS_SPEED
    }

    fn at(&self, now: Instant) -> f64 {
        let forgiven = (now - self.at).as_secs_f64() * Self::FORGIVEN;
        (self.seconds + forgiven).min(self.seconds.max(0.0))
    }

    fn add(&mut self, seconds: f64) {
        let now = Instant::now();
        self.seconds = (self.at(now) + seconds).clamp(Self::LEAST, Self::MOST);
        self.at = now;
    }
}

impl Default for Workers {
    fn default() -> Self {
        Self {
            board: Arc::default(),
            first: OnceLock::new(),
            process: process::id(),
            gain: Mutex::new(Gain {
                seconds: Gain::FIRST,
                at: Instant::now(),
            }),
        }
    }
}

impl Workers {
    /// Returns how many threads work beside the caller's, without starting them.
    pub(super) fn count() -> usize {
        static COUNT: OnceLock<usize> = OnceLock::new();
        *COUNT.get_or_init(|| {
            thread::available_parallelism().map_or(0, |cores| (cores.get() - 1).min(MAX_WORKERS))
        })
    }

    /// Whether they have lately had the cores to beat a driver's own copy.
    pub(super) fn are_effective(&self) -> bool {
        lock(&self.gain).at(Instant::now()) >= 0.0
    }

    /// Has `work`, which never panics, called once with each index below `blocks`.
    pub(super) fn post(
        &self,
        blocks: usize,
        work: impl Fn(usize) + Send + Sync + 'static,
    ) -> Ticket<'_> {
        let batch = Arc::new(Batch {
            work: Box::new(work),
            blocks,
            claimed: AtomicUsize::new(0),
            done: AtomicUsize::new(0),
        });
        if let Some(board) = self.board() {
            let mut open = board.open.write().unwrap_or_else(PoisonError::into_inner);
            open.retain(|batch| batch.is_open());
            open.push(batch.clone());
            drop(open);
            board.wake();
        }
        let gain = Some(&self.gain);
        Ticket { batch, gain }
    }

    /// Has them look for work. Waking takes a while, so call this before a wait that ends in work.
    pub(super) fn wake(&self) {
        self.board().inspect(|board| board.wake());
    }

    /// Starts the threads. A forked child has none, and one may have held a lock of the board.
    fn board(&self) -> Option<&Board> {
        (process::id() == self.process).then_some(())?;
        let start = || {
            let board = self.board.clone();
            spawn(move || {
                let others = (1..Self::count()).map_while(|_| {
                    let board = board.clone();
                    spawn(move || board.serve())
                });
                let others = Vec::from_iter(others);
                board.serve();
                others.into_iter().for_each(|other| drop(other.join()));
            })
        };
        let first = (self.first).get_or_init(|| (Self::count() > 0).then(start).flatten());
        first.is_some().then_some(&self.board)
    }
}

fn spawn(body: impl FnOnce() + Send + 'static) -> Option<JoinHandle<()>> {
    worker::spawn("copy", 256 << 10, Box::new(body)).ok()
}

impl Drop for Workers {
    fn drop(&mut self) {
        let Some(first) = self.first.take().flatten() else {
            return;
        };
        if process::id() != self.process {
            return mem::forget(first);
        }
        self.board.stopping.store(true, Ordering::Release);
        self.board.wake();
        drop(first.join());
    }
}

impl Board {
    fn wake(&self) {
        self.wakes.fetch_add(1, Ordering::Release);
        // That one wakes the others, which would take the caller as long as copying a block.
        if *lock(&self.asleep) > 0 {
            self.woken.notify_one();
        }
    }

    fn serve(&self) {
        loop {
            let seen = self.wakes.load(Ordering::Acquire);
            if self.stopping.load(Ordering::Acquire) {
                return;
            }
            thread::yield_now();
            let open = self.open.read().unwrap_or_else(PoisonError::into_inner);
            let batch = open.iter().find(|batch| batch.is_open()).cloned();
            drop(open);
            match batch {
                Some(batch) => _ = batch.help(BLOCKS_BETWEEN_YIELDS),
                None => self.rest(seen),
            }
        }
    }

    /// Returns once there have been more than `seen` wakes.
    fn rest(&self, seen: usize) {
        let idle = || self.wakes.load(Ordering::Acquire) == seen;
        let begun = Instant::now();
        while begun.elapsed() < LINGER {
            if !idle() {
                return;
            }
            thread::yield_now();
        }
        let mut asleep = lock(&self.asleep);
        *asleep += 1;
        asleep =
            (self.woken.wait_while(asleep, |_| idle())).unwrap_or_else(PoisonError::into_inner);
        *asleep -= 1;
        let others = *asleep > 0;
        drop(asleep);
        if others {
            self.woken.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loss_is_forgiven_slowly_and_a_gain_is_kept() {
        let at = Instant::now();
        let after = |seconds, millis| Gain { seconds, at }.at(at + Duration::from_millis(millis));
        assert!(after(-0.001, 255) < 0.0);
        assert_eq!(after(-0.001, 257), 0.0);
        assert_eq!(after(Gain::LEAST, 2000), 0.0);
        assert_eq!(after(0.004, 2000), 0.004);
    }

    #[test]
    fn a_preempted_caller_does_not_make_the_driver_look_slow() {
        let micros = Duration::from_micros;
        let estimate = |first, all| Gain::drivers_time(300, 10, micros(first), micros(all));
        let undisturbed = estimate(5, 50);
        assert!((undisturbed - 0.001).abs() < 1e-9, "{undisturbed}");
        assert_eq!(estimate(5, 4050), undisturbed);
        // Nor does a first block that finds its memory cold.
        assert_eq!(estimate(20, 50), undisturbed);
    }

    #[test]
    fn a_copy_that_the_caller_makes_alone_counts_against_the_workers() {
        // As in a forked child.
        let mut workers = Workers::default();
        workers.process += 1;
        let done = Arc::new(AtomicUsize::new(0));
        let counter = done.clone();
        assert!(workers.are_effective());
        drop(workers.post(4, move |_| {
            thread::sleep(Duration::from_millis(30));
            counter.fetch_add(1, Ordering::Relaxed);
        }));
        assert_eq!(done.load(Ordering::Relaxed), 4);
        assert!(lock(&workers.gain).seconds < 0.0 && workers.first.get().is_none());
    }
}
