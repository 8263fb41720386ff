//! Orders the commands of different queues on one allocation.
//!
//! An allocation remembers queues, not events: the one that wrote it last (its home), and those
//! that have read it since. Staying at home costs a pointer comparison. Moving costs a marker and
//! a flush on the old queue, and for a read a barrier on the new one. A write that has moved the
//! memory leaves its own event, which spares the marker if the memory moves straight on.

use std::{
    mem,
    ops::Range,
    ptr,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicPtr, AtomicU64, Ordering},
    },
    time::Duration,
};

use super::{QueueCore, submit::bar};
use crate::{
    ErrorKind, Event, Result,
    context::ContextCore,
    util::{Map, lock},
    worker::poll_until,
};

/// From this many readers on, a new one now and then waits for those whose queue has been dropped.
const MANY_READERS: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
}

pub(crate) struct Tracker {
    /// A queue that may read with no further step, or null.
    may_read: AtomicPtr<QueueCore>,
    /// A queue that may write with no further step, or null.
    may_write: AtomicPtr<QueueCore>,
    state: Mutex<State>,
    context: Arc<ContextCore>,
    /// Unlike an address, never used again.
    id: u64,
}

#[derive(Default)]
struct State {
    writer: Option<User>,
    /// Queues other than the writer's, each already ordered behind it, by their address.
    readers: Map<usize, User>,
    /// How many of them were left when those of dropped queues were last removed.
    kept_readers: usize,
    /// The byte ranges that the host has mapped.
    maps: Vec<(Range<usize>, Access)>,
}

/// Holding the queue keeps its address from being reused.
#[derive(Clone)]
pub(super) struct User {
    queue: Arc<QueueCore>,
    /// A flushed event that ends with its last use or after it, if one is at hand.
    marker: Option<Event>,
}

/// One command's use of one allocation.
#[derive(Clone, Copy)]
pub(crate) struct Use<'a> {
    tracker: &'a Tracker,
    access: Access,
    split: bool,
    mapping: bool,
}

impl<'a> Use<'a> {
    /// The caller borrows the whole allocation: mutably for a write.
    #[inline]
    pub(crate) fn new(tracker: &'a Tracker, access: Access) -> Self {
        Self {
            tracker,
            access,
            split: false,
            mapping: false,
        }
    }

    /// Says whether other threads may be writing other parts of the allocation.
    #[inline]
    pub(crate) fn split(self, split: bool) -> Self {
        Self { split, ..self }
    }

    /// Marks a map or unmap command, which may run while the memory is mapped.
    pub(crate) fn mapping(self) -> Self {
        Self {
            mapping: true,
            ..self
        }
    }

    pub(crate) fn access(&self) -> Access {
        self.access
    }

    /// Identifies the allocation among all that the process has had.
    pub(crate) fn id(&self) -> u64 {
        self.tracker.id
    }

    pub(super) fn is_split(&self) -> bool {
        self.split
    }

    /// Whether the command can be enqueued as it is. This implies the same context.
    #[inline(always)]
    pub(crate) fn is_ready_on(&self, queue: &QueueCore) -> bool {
        let allowed = match self.access {
            Access::Read => &self.tracker.may_read,
            Access::Write => &self.tracker.may_write,
        };
        !self.split && ptr::eq(allowed.load(Ordering::Acquire), queue)
    }

    pub(crate) fn check_context(&self, context: &Arc<ContextCore>) -> Result<()> {
        if !Arc::ptr_eq(&self.tracker.context, context) {
            return Err(ErrorKind::ForeignContext {
                what: "memory object",
            }
            .into());
        }
        Ok(())
    }

    fn checked_state(&self, queue: &QueueCore) -> Result<MutexGuard<'a, State>> {
        self.check_context(queue.context())?;
        let state = lock(&self.tracker.state);
        let mut modes = state.maps.iter().map(|(_, mapped)| [*mapped, self.access]);
        if !self.mapping && modes.any(|both| both.contains(&Access::Write)) {
            return Err(ErrorKind::Mapped.into());
        }
        Ok(state)
    }

    /// Whether the command has the memory to itself, and must move it. Its own wait list can then
    /// take the [markers](Self::add_markers) in place of a barrier.
    pub(super) fn moves_alone_to(&self, queue: &QueueCore) -> bool {
        let is_alone = self.access == Access::Write && !self.split && !self.mapping;
        is_alone && !queue.out_of_order && !self.is_ready_on(queue)
    }

    /// Lists what a write on `queue` must wait for. [`arrive`](Self::arrive) follows the write.
    pub(super) fn add_markers(&self, queue: &Arc<QueueCore>, list: &mut Vec<Event>) -> Result<()> {
        add_markers(queue, &mut self.checked_state(queue)?.users(), list)
    }

    /// `end` is the write's flushed event, if the memory is likely to move on at once.
    pub(super) fn arrive(&self, queue: &Arc<QueueCore>, end: Option<&Event>) {
        let mut state = lock(&self.tracker.state);
        state.written_by(queue).marker = end.cloned();
        // The queue's next use must come by here, to forget the event.
        self.tracker.publish(&state, end.is_none().then_some(queue));
    }

    /// Makes the next command of `queue` wait for the conflicting commands of other queues.
    pub(super) fn bring_to(&self, queue: &Arc<QueueCore>) -> Result<()> {
        if self.is_ready_on(queue) {
            return Ok(());
        }
        let mut state = self.checked_state(queue)?;
        if self.access == Access::Write {
            wait_for(queue, state.users())?;
            state.written_by(queue);
        } else if let Some(known) = state.user(queue) {
            known.marker = None;
        } else {
            wait_for(queue, state.writer.iter())?;
            let is_crowded = state.readers.len() >= MANY_READERS.max(2 * state.kept_readers);
            if is_crowded && queue.context().runs_freely() {
                // The new reader stands in for dropped queues, which would otherwise pile up.
                self.tracker.publish(&state, None);
                let readers = state.readers.values();
                let dropped: Vec<_> = readers
                    .filter(|it| it.queue.is_abandoned())
                    .cloned()
                    .collect();
                wait_for(queue, dropped.iter())?;
                for user in dropped {
                    state.readers.remove(&Arc::as_ptr(&user.queue).addr());
                }
                state.kept_readers = state.readers.len();
            }
            state
                .readers
                .insert(Arc::as_ptr(queue).addr(), User::new(queue));
        }
        self.tracker.publish(&state, Some(queue));
        Ok(())
    }

    /// Changes a [reservation](Tracker::begin_map) to bytes that are mapped for the same access.
    pub(crate) fn move_map(&self, reserved: &mut Range<usize>, to: Range<usize>) {
        lock(&self.tracker.state)
            .maps
            .push((to.clone(), self.access));
        self.tracker
            .end_map(mem::replace(reserved, to), self.access);
    }

    /// Enqueues now the marker that the next queue to use the memory will wait for.
    /// The use must be a write, so that no other thread is about to enqueue on the memory.
    pub(crate) fn hand_off(&self, queue: &Arc<QueueCore>) -> Result<()> {
        self.check_context(queue.context())?;
        let _admission = queue.context().admit(self.split)?;
        let mut state = lock(&self.tracker.state);
        if let Some(user) = state.user(queue) {
            user.marker = Some(user.end_of_work()?);
            self.tracker.publish(&state, None);
        }
        Ok(())
    }
}

impl Tracker {
    pub(crate) fn new(context: &Arc<ContextCore>) -> Self {
        Self {
            id: new_id(),
            may_read: AtomicPtr::default(),
            may_write: AtomicPtr::default(),
            state: Mutex::default(),
            context: context.clone(),
        }
    }

    /// Makes it another allocation to the recordings that name it, for a new owner.
    pub(crate) fn renew_id(&mut self) {
        self.id = new_id();
    }

    /// Reserves a range of bytes for the host. Until [`end_map`](Self::end_map), commands that
    /// conflict with the mapping are refused anywhere in the allocation, as OpenCL demands.
    pub(crate) fn begin_map(&self, range: Range<usize>, access: Access) -> Result<()> {
        let mut state = lock(&self.state);
        let conflicts = |(other, mapped): &(Range<usize>, Access)| {
            other.start < range.end
                && range.start < other.end
                && [access, *mapped].contains(&Access::Write)
        };
        if state.maps.iter().any(conflicts) {
            return Err(ErrorKind::Mapped.into());
        }
        state.maps.push((range, access));
        self.publish(&state, None);
        Ok(())
    }

    pub(crate) fn end_map(&self, range: Range<usize>, access: Access) {
        let mut state = lock(&self.state);
        if let Some(index) = state
            .maps
            .iter()
            .position(|map| *map == (range.clone(), access))
        {
            state.maps.swap_remove(index);
        }
    }

    /// Whether a new owner can use the memory knowing nothing of its past: it is not mapped, and
    /// no out-of-order queue, which would not order the two, has used it last.
    pub(crate) fn is_reusable(&self) -> bool {
        let state = lock(&self.state);
        state.maps.is_empty() && !state.users().any(|user| user.queue.out_of_order)
    }

    /// Whether the commands that use the allocation end within `limit`. Enqueues are paused.
    pub(crate) fn idles_within(&self, limit: Duration) -> bool {
        let ends: Result<Vec<_>> = lock(&self.state).users().map(User::end_of_work).collect();
        ends.is_ok_and(|ends| poll_until(limit, || ends.iter().all(Event::is_seen_complete)))
    }

    /// Drops `value` once every queue is done with the allocation, without blocking. No command
    /// uses the allocation from now on.
    ///
    /// Leaks `value` if that moment cannot be known, as after a failed command.
    pub(crate) fn drop_when_idle(&self, value: impl Send + 'static) {
        let users = lock(&self.state).users().cloned().collect();
        super::idle::drop_after(users, Box::new(value), self.context.clone());
    }

    /// Opens the fast path to the queue that has just been ordered, or closes it to all.
    fn publish(&self, state: &State, queue: Option<&Arc<QueueCore>>) {
        let queue = queue.filter(|_| state.maps.is_empty());
        let reader = queue.map_or(ptr::null_mut(), |queue| Arc::as_ptr(queue).cast_mut());
        // With no reader, the queue that has just been ordered is the writer.
        let writer = if state.readers.is_empty() {
            reader
        } else {
            ptr::null_mut()
        };
        self.may_read.store(reader, Ordering::Release);
        self.may_write.store(writer, Ordering::Release);
    }
}

impl State {
    fn written_by(&mut self, queue: &Arc<QueueCore>) -> &mut User {
        self.readers = Map::default();
        self.kept_readers = 0;
        self.writer.insert(User::new(queue))
    }

    fn users(&self) -> impl Iterator<Item = &User> {
        self.writer.iter().chain(self.readers.values())
    }

    fn user(&mut self, queue: &Arc<QueueCore>) -> Option<&mut User> {
        let writer = (self.writer.as_mut()).filter(|user| Arc::ptr_eq(&user.queue, queue));
        writer.or(self.readers.get_mut(&Arc::as_ptr(queue).addr()))
    }
}

impl User {
    fn new(queue: &Arc<QueueCore>) -> Self {
        Self {
            queue: queue.clone(),
            marker: None,
        }
    }

    /// Returns a flushed event that ends after this queue's last use of the memory.
    pub(super) fn end_of_work(&self) -> Result<Event> {
        if let Some(marker) = &self.marker {
            return Ok(marker.clone());
        }
        let marker = self.queue.bare_marker(&[])?;
        self.queue.flush()?;
        Ok(marker)
    }
}

fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn add_markers(
    queue: &Arc<QueueCore>,
    users: &mut dyn Iterator<Item = &User>,
    list: &mut Vec<Event>,
) -> Result<()> {
    for user in users {
        if !Arc::ptr_eq(&user.queue, queue) {
            list.push(user.end_of_work()?);
        }
    }
    Ok(())
}

fn wait_for<'a>(queue: &Arc<QueueCore>, mut users: impl Iterator<Item = &'a User>) -> Result<()> {
    let mut markers = Vec::new();
    add_markers(queue, &mut users, &mut markers)?;
    if !markers.is_empty() {
        queue.call(&markers, false, false, &mut bar)?;
    }
    Ok(())
}
