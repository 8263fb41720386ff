//! The process's copying threads. One core cannot keep a PCIe link, or the memory bus, busy.

use std::{
    sync::{
        Arc, Condvar, Mutex, OnceLock, PoisonError, RwLock,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::util::lock;

/// With the caller's own, this many threads fill the memory bus.
const MAX_HELPERS: usize = 11;
/// How long a helper looks for more work before it sleeps: waking costs about a chunk's time.
const LINGER_MICROS: usize = 300;

/// The batches that may have unclaimed blocks, oldest first.
static OPEN: RwLock<Vec<Arc<Batch>>> = RwLock::new(Vec::new());
/// Counts the calls of [`rouse`].
static ROUSED: AtomicUsize = AtomicUsize::new(0);
static ASLEEP: Mutex<usize> = Mutex::new(0);
static WAKE: Condvar = Condvar::new();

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

    fn help(&self) {
        loop {
            let block = self.claimed.fetch_add(1, Ordering::Relaxed);
            if block >= self.blocks {
                return;
            }
            (self.work)(block);
            self.done.fetch_add(1, Ordering::Release);
        }
    }
}

/// Work in progress. Dropping it does the blocks that nobody has begun, and waits for the rest.
pub(super) struct Ticket(Arc<Batch>);

impl Drop for Ticket {
    fn drop(&mut self) {
        self.0.help();
        while self.0.done.load(Ordering::Acquire) < self.0.blocks {
            thread::yield_now();
        }
    }
}

/// Returns how many threads work beside the caller's, without starting them.
pub(super) fn helpers() -> usize {
    static COUNT: OnceLock<usize> = OnceLock::new();
    *COUNT.get_or_init(|| {
        thread::available_parallelism().map_or(0, |cores| (cores.get() - 1).min(MAX_HELPERS))
    })
}

/// Has `work`, which never panics, called once with each index below `blocks`.
pub(super) fn post(blocks: usize, work: impl Fn(usize) + Send + Sync + 'static) -> Ticket {
    let batch = Arc::new(Batch {
        work: Box::new(work),
        blocks,
        claimed: AtomicUsize::new(0),
        done: AtomicUsize::new(0),
    });
    let mut open = OPEN.write().unwrap_or_else(PoisonError::into_inner);
    open.retain(|batch| batch.is_open());
    open.push(batch.clone());
    drop(open);
    rouse();
    Ticket(batch)
}

/// Has the helpers look for work. Waking takes a while, so call this before a wait that ends in work.
pub(super) fn rouse() {
    static HIRED: OnceLock<()> = OnceLock::new();
    HIRED.get_or_init(|| {
        for _ in 0..helpers() {
            // Without helpers, the ticket's holder does all the work.
            let _ = thread::Builder::new()
                .name("cl-hl copy".into())
                .spawn(serve);
        }
    });
    ROUSED.fetch_add(1, Ordering::Release);
    // That one wakes the others, which would take the caller as long as copying a block.
    if *lock(&ASLEEP) > 0 {
        WAKE.notify_one();
    }
}

fn serve() {
    loop {
        let seen = ROUSED.load(Ordering::Acquire);
        let open = OPEN.read().unwrap_or_else(PoisonError::into_inner);
        let batch = open.iter().find(|batch| batch.is_open()).cloned();
        drop(open);
        match batch {
            Some(batch) => batch.help(),
            None => rest(seen),
        }
    }
}

/// Returns once the helpers have been roused more than `seen` times.
fn rest(seen: usize) {
    let idle = || ROUSED.load(Ordering::Acquire) == seen;
    let until = Instant::now() + Duration::from_micros(LINGER_MICROS as u64);
    while Instant::now() < until {
        if !idle() {
            return;
        }
        thread::yield_now();
    }
    let mut asleep = lock(&ASLEEP);
    *asleep += 1;
    asleep = WAKE
        .wait_while(asleep, |_| idle())
        .unwrap_or_else(PoisonError::into_inner);
    *asleep -= 1;
    let others = *asleep > 0;
    drop(asleep);
    if others {
        WAKE.notify_all();
    }
}
