//! Recording when each command of a queue ran.

mod summary;
mod trace;

use std::{
    collections::VecDeque,
    fmt, mem,
    sync::{Arc, Mutex, Weak},
    time::{Duration, Instant},
};

pub use summary::{Summary, Total};

use crate::{
    Device, Event, ExecutionStatus, QueueBuilder, Result,
    queue::Observer,
    util::{Map, lock, sort_by},
};

/// How many commands may be pending before the finished ones are first collected.
const FIRST_SWEEP: usize = 64;

/// Collects the device times of the commands of the queues that
/// [record](crate::QueueBuilder::record) to it. Clones are the same timeline.
///
/// It keeps the newest spans up to its capacity; the [summary](Self::summary) counts them all.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let timeline = Timeline::new();
/// let queue = Queue::builder(&context).record(&timeline, "main").build()?;
/// let buffer = Buffer::<f32>::zeroed(&queue, 1 << 16)?;
/// queue.read_to_vec(&buffer)?;
/// assert_eq!(&*timeline.spans()?[0].name, "fill");
/// println!("{}", timeline.summary()?);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Timeline(Arc<Mutex<Log>>);

/// One command on a [`Timeline`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// The kernel's name, or the kind of command: `write`, `read`, `copy` and so on.
    pub name: Arc<str>,
    /// The name that its queue records under.
    pub queue: Arc<str>,
    /// When it began to run, counted from the timeline's creation.
    pub start: Duration,
    /// How long it ran.
    pub duration: Duration,
}

struct Log {
    capacity: usize,
    origin: Instant,
    pending: VecDeque<Pending>,
    next_sweep: usize,
    spans: VecDeque<Span>,
    totals: Map<Arc<str>, Total>,
    missed: u64,
    /// For each device, one moment on its clock and on the timeline's.
    clocks: Vec<(Device, Duration, Duration)>,
}

struct Pending {
    name: Arc<str>,
    queue: Arc<str>,
    enqueued: Instant,
    event: Event,
}

/// A queue's link to its timeline. It is weak, because pending events hold the queue.
#[derive(Debug)]
struct Track {
    log: Weak<Mutex<Log>>,
    queue: Arc<str>,
}

impl Timeline {
    /// Creates a timeline that keeps 100,000 spans, in about 5 MB.
    pub fn new() -> Self {
        Self::with_capacity(100_000)
    }

    /// Creates a timeline that keeps the newest `spans` spans.
    ///
    /// It follows as many unfinished commands, or at least 4,096; past that it misses the oldest.
    pub fn with_capacity(spans: usize) -> Self {
        Self(Arc::new(Mutex::new(Log {
            capacity: spans,
            origin: Instant::now(),
            pending: VecDeque::new(),
            next_sweep: FIRST_SWEEP,
            spans: VecDeque::new(),
            totals: Map::default(),
            missed: 0,
            clocks: Vec::new(),
        })))
    }

    /// Waits for the recorded commands, and returns the kept spans by their start.
    ///
    /// # Errors
    /// Fails if waiting for a command does.
    pub fn spans(&self) -> Result<Vec<Span>> {
        self.catch_up()?;
        let mut spans = Vec::from(lock(&self.0).spans.clone());
        sort_by(&mut spans, |a, b| a.start.cmp(&b.start));
        Ok(spans)
    }

    /// Waits for the recorded commands, and returns the totals for each name.
    ///
    /// # Errors
    /// Fails if waiting for a command does.
    pub fn summary(&self) -> Result<Summary> {
        self.catch_up()?;
        let log = lock(&self.0);
        Ok(Summary::new(
            log.totals.values().cloned().collect(),
            log.missed,
        ))
    }

    fn catch_up(&self) -> Result<()> {
        let events: Vec<_> = lock(&self.0)
            .pending
            .iter()
            .map(|pending| pending.event.clone())
            .collect();
        let waited = Event::wait_all(&events);
        lock(&self.0).sweep();
        waited
    }
}

impl QueueBuilder {
    /// Records the device times of the queue's commands on `timeline`, under `name`.
    pub fn record(mut self, timeline: &Timeline, name: &str) -> Self {
        self.observer = Some(Arc::new(Track {
            log: Arc::downgrade(&timeline.0),
            queue: name.into(),
        }));
        self.profiling()
    }
}

impl Observer for Track {
    fn enqueued(&self, name: &str, enqueued: Instant, event: &Event) {
        let Some(log) = self.log.upgrade() else {
            return;
        };
        let mut log = lock(&log);
        let name = log
            .totals
            .get_key_value(name)
            .map_or_else(|| name.into(), |(known, _)| known.clone());
        log.pending.push_back(Pending {
            name,
            queue: self.queue.clone(),
            enqueued,
            event: event.clone(),
        });
        if log.pending.len() >= log.next_sweep {
            log.sweep();
        }
    }
}

impl Log {
    /// Turns the finished commands into spans. The next sweep comes when the rest have doubled,
    /// so a command is looked at a few times at most.
    fn sweep(&mut self) {
        for pending in mem::take(&mut self.pending) {
            match pending.event.status() {
                Ok(ExecutionStatus::Complete) => {
                    self.missed += u64::from(self.add(pending).is_none())
                }
                Ok(ExecutionStatus::Failed(_)) | Err(_) => self.missed += 1,
                Ok(_) => self.pending.push_back(pending),
            }
        }
        let excess = self.pending.len().saturating_sub(self.capacity.max(4096));
        self.pending.drain(..excess);
        self.missed += excess as u64;
        self.next_sweep = FIRST_SWEEP.max(2 * self.pending.len());
    }

    fn add(
        &mut self,
        Pending {
            name,
            queue,
            enqueued,
            event,
        }: Pending,
    ) -> Option<()> {
        let (profile, device) = (event.profile().ok()?, &event.queue_core()?.device);
        // Each device has its own clock. One offset for each keeps its times exact among themselves.
        if !self.clocks.iter().any(|(known, ..)| known == device) {
            self.clocks
                .push((device.clone(), profile.queued, enqueued - self.origin));
        }
        let (_, on_device, on_host) = self.clocks.iter().find(|(known, ..)| known == device)?;
        let (start, duration) = (
            (profile.started + *on_host).saturating_sub(*on_device),
            profile.duration(),
        );
        self.totals
            .entry(name.clone())
            .or_insert_with(|| Total::new(name.clone()))
            .add(duration);
        self.spans.push_back(Span {
            name,
            queue,
            start,
            duration,
        });
        if self.spans.len() > self.capacity {
            self.spans.pop_front();
        }
        Some(())
    }
}

impl Default for Timeline {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Timeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let log = lock(&self.0);
        f.debug_struct("Timeline")
            .field("spans", &log.spans.len())
            .field("pending", &log.pending.len())
            .finish()
    }
}
