//! A context's open user events, which are the unfinished ones that commands wait on, and the
//! commands that may be behind them.

use std::{
    mem,
    ops::Range,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use cl_core::cl_sys::cl_event;

use crate::{
    Event,
    queue::QueueCore,
    util::{Map, Set, Sweeps, lock},
};

#[derive(Default)]
pub(crate) struct UserEvents {
    any_open: AtomicBool,
    /// Whether a thread is failing them.
    pub(crate) failing: AtomicBool,
    open: Mutex<Open>,
}

#[derive(Default)]
pub(crate) struct Open {
    /// By the number that each got as it opened.
    events: Map<u64, Event>,
    numbers: Map<usize, u64>,
    /// From the oldest one's number to the next that will be given.
    span: Range<u64>,
    /// In the order of their enqueueing, less those seen to complete.
    commands: Vec<Command>,
    /// The last of them on each queue.
    last: Map<usize, Event>,
    sweeps: Sweeps,
}

/// A command that may wait on an open user event. Its event is kept, since PoCL aborts when a
/// command fails whose event has been released.
#[derive(Clone)]
pub(crate) struct Command {
    pub(crate) event: Event,
    /// Its wait list, and the command ahead of it on its queue.
    pub(crate) after: Vec<Event>,
}

/// Returns the handles of `events`, and of the `commands` that are behind any of them.
pub(crate) fn held_back(events: &[Event], commands: &[Command]) -> Set<cl_event> {
    let mut held: Set<_> = events.iter().map(Event::as_raw).collect();
    for Command { event, after } in commands {
        if after.iter().any(|it| held.contains(&it.as_raw())) {
            held.insert(event.as_raw());
        }
    }
    held
}

impl Open {
    /// Every event with a lower number has closed, and none has had a higher one.
    pub(super) fn numbers(&self) -> Range<u64> {
        self.span.clone()
    }

    pub(crate) fn contains(&self, event: &Event) -> bool {
        self.numbers.contains_key(&event.as_raw().addr())
    }

    /// Returns them in the order that they opened.
    pub(crate) fn events(&self) -> Vec<Event> {
        Vec::from_iter(
            self.numbers()
                .filter_map(|it| self.events.get(&it).cloned()),
        )
    }

    pub(crate) fn commands(&self) -> &[Command] {
        &self.commands
    }

    /// The command that the next one of `queue` follows, unless the queue is not behind any event.
    pub(crate) fn last_on(&self, queue: &Arc<QueueCore>) -> Option<Event> {
        self.last.get(&queue.raw().addr()).cloned()
    }
}

impl UserEvents {
    #[inline]
    pub(super) fn any_open(&self) -> bool {
        self.any_open.load(SeqCst)
    }

    /// No event may be dropped under this lock: it may be the last to hold a queue, whose release
    /// takes the lock too.
    pub(crate) fn lock(&self) -> MutexGuard<'_, Open> {
        lock(&self.open)
    }

    /// Notes that a command is about to wait on `event`, and says whether that opens it.
    pub(crate) fn open(&self, event: &Event) -> bool {
        if !event.is_unsettled_user_event() {
            return false;
        }
        let mut open = self.lock();
        // Checked again under the lock, so that `close` comes after this or has nothing to do.
        let opens = event.is_unsettled_user_event() && !open.contains(event);
        if opens {
            let number = open.span.end;
            open.span.end += 1;
            open.numbers.insert(event.as_raw().addr(), number);
            open.events.insert(number, event.clone());
            self.any_open.store(true, SeqCst);
        }
        opens
    }

    /// Notes that no command waits on `event` any more.
    pub(crate) fn close(&self, event: &Event) {
        let mut open = self.lock();
        let Some(number) = open.numbers.remove(&event.as_raw().addr()) else {
            return;
        };
        open.events.remove(&number);
        while !(open.span.is_empty() || open.events.contains_key(&open.span.start)) {
            open.span.start += 1;
        }
        let _commands = open.events.is_empty().then(|| {
            self.any_open.store(false, SeqCst);
            open.sweeps = Sweeps::default();
            (mem::take(&mut open.commands), mem::take(&mut open.last))
        });
        drop(open);
    }

    /// Keeps a command that has just been enqueued on `queue`, until the user events have closed.
    pub(crate) fn keep(&self, queue: &QueueCore, command: Command) {
        let mut guard = self.lock();
        let open = &mut *guard;
        if open.events.is_empty() {
            return drop(guard);
        }
        let _earlier = open.last.insert(queue.raw().addr(), command.event.clone());
        open.commands.push(command);
        let complete = (open.sweeps).take(&mut open.commands, |it| it.event.is_seen_complete());
        for Command { event, .. } in &complete {
            let in_order = event.queue_core().filter(|queue| !queue.out_of_order);
            let queue = in_order.map_or(0, |queue| queue.raw().addr());
            if open.last.get(&queue) == Some(event) {
                open.last.remove(&queue);
            }
        }
        drop(guard);
    }
}
