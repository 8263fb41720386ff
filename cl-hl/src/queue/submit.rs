//! The one path that every command takes to the driver.
//!
//! When the queue already has the command's memory, no gate is open and no event is involved,
//! the path is a few loads. Otherwise it checks the wait list, orders the memory behind other
//! queues, and keeps the event.

use std::{ptr, sync::Arc, time::Instant};

use cl_core::{Events, Owned, call, cl_sys::cl_command_queue};

use super::{Mode, Queue, QueueCore, Use};
use crate::{Error, ErrorKind, Event, Result};

/// What the caller learns about the end of a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    /// Nothing.
    Unseen,
    /// It gets an event.
    Event,
    /// The call returns once the command no longer needs its host memory.
    Blocking,
    /// Both.
    BlockingEvent,
}

impl Ending {
    #[inline]
    const fn blocking(self) -> Self {
        if self.has_event() {
            Self::BlockingEvent
        } else {
            Self::Blocking
        }
    }

    #[inline]
    const fn has_event(self) -> bool {
        matches!(self, Self::Event | Self::BlockingEvent)
    }

    #[inline]
    const fn blocks(self) -> bool {
        matches!(self, Self::Blocking | Self::BlockingEvent)
    }
}

/// The arguments that all `clEnqueue*` calls share. The queue and the events are live.
pub(crate) struct Slot<'a> {
    pub(crate) queue: cl_command_queue,
    /// The call's blocking flag. It may be off for a blocking command, which is then waited for.
    pub(crate) blocking: bool,
    pub(crate) events: Events<'a>,
}

/// Makes the call of a command that only marks a place in the queue.
pub(super) fn mark(slot: Slot<'_>) -> cl_core::Result<()> {
    // SAFETY: the slot holds a live queue and live events.
    unsafe { call::enqueue_marker_with_wait_list(slot.queue, slot.events) }
}

type Enqueue<'a> = dyn FnMut(Slot<'_>) -> cl_core::Result<()> + 'a;

/// The label of a command that does no work, which a timeline leaves out.
pub(crate) const UNRECORDED: &str = "";

/// The label of a command buffer's replay.
pub(crate) const REPLAY: &str = "replay";

pub(crate) fn expect_event(event: Option<Event>) -> Result<Event> {
    event.ok_or_else(|| Error::invalid("the driver accepted a command but gave no event for it"))
}

/// In each method, `label` names the command, `uses` lists the memory that it touches, and
/// `enqueue` makes exactly one `clEnqueue*` call with the slot's arguments.
impl<M: Mode> Queue<M> {
    /// Enqueues a command that needs no host memory after the call.
    #[inline(always)]
    pub(crate) fn enqueue(
        &self,
        label: &str,
        uses: &[Use<'_>],
        enqueue: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<M::Done> {
        M::done(
            self.core
                .submit(label, self.mode.wait_list(), M::ENDING, uses, enqueue)?,
        )
    }

    /// Enqueues a command with a blocking flag, and returns, even with an error, only once it
    /// no longer needs its host memory.
    #[inline(always)]
    pub(crate) fn enqueue_blocking(
        &self,
        label: &str,
        uses: &[Use<'_>],
        enqueue: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<M::Done> {
        M::done(self.core.submit(
            label,
            self.mode.wait_list(),
            M::ENDING.blocking(),
            uses,
            enqueue,
        )?)
    }

    /// Enqueues a command and returns its event in either mode. After an error it is not running.
    pub(crate) fn enqueue_with_event(
        &self,
        label: &str,
        uses: &[Use<'_>],
        enqueue: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<Event> {
        expect_event(self.core.submit(
            label,
            self.mode.wait_list(),
            Ending::Event,
            uses,
            enqueue,
        )?)
    }

    /// Blocks until a map of this memory would start.
    pub(crate) fn wait_to_map(&self, usage: Use<'_>) -> Result<()> {
        self.enqueue_with_event("map", &[usage], mark)?.wait()
    }

    /// Stands in for a command that has nothing to do, which drivers refuse.
    pub(crate) fn enqueue_nothing(&self, uses: &[Use<'_>]) -> Result<M::Done> {
        uses.iter()
            .try_for_each(|used| used.check_context(self.core.context()))?;
        if M::ENDING.has_event() {
            return M::done(Some(self.marker()?));
        }
        self.core.context().check()?;
        M::done(None)
    }

    /// Makes one command of several steps, which run after the wait list and before the event.
    ///
    /// On an out-of-order queue the steps are not ordered among themselves: separate them with
    /// [`barrier`](Self::barrier).
    ///
    /// # Errors
    /// Fails if the wait list is refused or a step fails.
    pub fn sequence(&self, steps: impl FnOnce(&Queue) -> Result<()>) -> Result<M::Done> {
        let plain = self.plain();
        plain.wait_for(self.mode.wait_list())?;
        steps(&plain)?;
        M::done(M::ENDING.has_event().then(|| plain.marker()).transpose()?)
    }
}

impl QueueCore {
    #[inline(always)]
    pub(crate) fn submit(
        self: &Arc<Self>,
        label: &str,
        wait: &[Event],
        ending: Ending,
        uses: &[Use<'_>],
        mut enqueue: impl FnMut(Slot<'_>) -> cl_core::Result<()>,
    ) -> Result<Option<Event>> {
        #[cfg(feature = "tracing")]
        if label != UNRECORDED {
            tracing::trace!(command = label, queue = ?self.raw(), waits = wait.len(), "enqueue");
        }
        let gates = &self.context().gates;
        let ready = uses.iter().all(|used| used.is_ready_on(self));
        let eventless = wait.is_empty() && !ending.has_event() && self.recorder.is_none();
        if !(ready && eventless && gates.is_calm()) {
            return self.submit_ordered(label, wait, ending, uses, &mut enqueue);
        }
        enqueue(Slot {
            queue: self.raw(),
            blocking: ending.blocks(),
            events: Events::default(),
        })?;
        if ending.blocks() {
            // Another thread may have failed a gate ahead of this command.
            gates.check()?;
        }
        Ok(None)
    }

    #[inline(never)]
    fn submit_ordered(
        self: &Arc<Self>,
        label: &str,
        wait: &[Event],
        ending: Ending,
        uses: &[Use<'_>],
        enqueue: &mut Enqueue<'_>,
    ) -> Result<Option<Event>> {
        let gates = &self.context().gates;
        // Without the turn, another thread could fail a gate, or take over the other half of a
        // split, between the checks and the call.
        let contended = gates.is_gated()
            || wait.iter().any(Event::is_unsettled_gate)
            || uses.iter().any(Use::is_split);
        let turn = contended.then(|| gates.take_turn());
        gates.check()?;
        wait.iter().try_for_each(|event| self.admit(event))?;
        uses.iter().try_for_each(|used| used.bring_to(self))?;
        let opened: Vec<_> = wait.iter().filter(|event| gates.open(event)).collect();

        // The turn is never held while blocking.
        let blocking = ending.blocks() && !contended;
        let must_wait = ending.blocks() && contended;
        let recorder = self
            .recorder
            .as_ref()
            .filter(|_| label != UNRECORDED)
            .map(|it| (it, Instant::now()));
        let want_event = ending.has_event() || must_wait || recorder.is_some();
        // Intel's runtime times only the end of a replay, so a marker shows when it began.
        let lead = (recorder.is_some() && label == REPLAY)
            .then(|| self.bare_marker(wait).ok())
            .flatten();
        // A refused command waits on nothing, so failing its gates must poison nothing.
        let event = (self.call(wait, blocking, want_event, enqueue))
            .inspect_err(|_| opened.iter().for_each(|gate| gates.close(gate)))?;
        drop(turn);
        if let (Some((recorder, enqueued)), Some(event)) = (recorder, &event) {
            recorder.record(label, enqueued, event, lead);
        }
        if must_wait {
            expect_event(event.clone())?.settle_or_abort()?;
        } else if blocking {
            wait.iter().try_for_each(Event::check_not_failed)?;
            gates.check()?;
        }
        Ok(event)
    }

    /// Checks that a command of this queue can wait on `event`.
    fn admit(self: &Arc<Self>, event: &Event) -> Result<()> {
        if !Arc::ptr_eq(event.context_core(), self.context()) {
            return Err(ErrorKind::ForeignContext { what: "event" }.into());
        }
        // The specification asks for a flush before another queue waits on a command.
        if event
            .queue_core()
            .is_some_and(|queue| !Arc::ptr_eq(queue, self))
        {
            event.flush()?;
        }
        event.check_not_failed()
    }

    /// Enqueues a marker, with no check and no ordering.
    pub(super) fn bare_marker(self: &Arc<Self>, wait: &[Event]) -> Result<Event> {
        expect_event(self.call(wait, false, true, &mut mark)?)
    }

    /// Makes the driver call, with no check and no ordering.
    pub(super) fn call(
        self: &Arc<Self>,
        wait: &[Event],
        blocking: bool,
        want_event: bool,
        enqueue: &mut Enqueue<'_>,
    ) -> Result<Option<Event>> {
        let gates = &self.context().gates;

        let keep = gates.is_gated();
        let wait: Vec<_> = wait.iter().map(Event::as_raw).collect();
        let mut done = ptr::null_mut();
        self.context().retry_after_trim(|| {
            let events = Events {
                wait: &wait,
                done: (want_event || keep).then_some(&mut done),
            };
            enqueue(Slot {
                queue: self.raw(),
                blocking,
                events,
            })
        })?;
        // SAFETY: a successful call gives the caller one reference to its event.
        let event =
            (!done.is_null()).then(|| Event::of_command(unsafe { Owned::from_raw(done) }, self));
        if keep && let Some(event) = &event {
            gates.keep(event);
        }
        Ok(event)
    }
}
