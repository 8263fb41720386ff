//! The one path that every command takes to the driver.
//!
//! When the queue already has the command's memory, no user event is open and no event is involved,
//! the path is a few loads. Otherwise it checks the wait list, orders the memory behind other
//! queues, and keeps the event.

use std::{ptr, sync::Arc, time::Instant};

use cl_core::{Events, Owned, call, cl_sys::cl_command_queue};

use super::{Mode, Queue, QueueCore, Use};
use crate::{Error, ErrorKind, Event, Result, Status, util::report};

const EVENT_FAILED: Status = Status::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;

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
pub(crate) fn mark(slot: Slot<'_>) -> cl_core::Result<()> {
    // SAFETY: the slot holds a live queue and live events.
    unsafe { call::enqueue_marker_with_wait_list(slot.queue, slot.events) }
}

/// Makes the call of a command that holds later ones back.
pub(super) fn bar(slot: Slot<'_>) -> cl_core::Result<()> {
    // SAFETY: the slot holds a live queue and live events.
    unsafe { call::enqueue_barrier_with_wait_list(slot.queue, slot.events) }
}

pub(super) type Enqueue<'a> = dyn FnMut(Slot<'_>) -> cl_core::Result<()> + 'a;

/// The label of a command that does no work, which a timeline leaves out.
pub(crate) const UNRECORDED: &str = "";

/// The label of a command buffer's replay.
pub(crate) const REPLAY: &str = "replay";

pub(crate) fn expect_event(event: Option<Event>) -> Result<Event> {
    event.ok_or_else(|| Error::invalid("the driver accepted a command but gave no event for it"))
}

// In each method, `label` names the command, `uses` lists the memory that it touches, and
// `enqueue` makes exactly one `clEnqueue*` call with the slot's arguments.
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
        let is_timed = M::ENDING.has_event() && self.core.is_profiled;
        let lead = is_timed.then(|| plain.marker()).transpose()?;
        steps(&plain)?;
        let end = M::ENDING.has_event().then(|| plain.marker()).transpose()?;
        M::done(end.inspect(|end| end.begins_after(lead)))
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
        let context = self.context();
        self.note_thread();
        let ready = uses.iter().all(|used| used.is_ready_on(self));
        let eventless = wait.is_empty()
            && !ending.has_event()
            && !self.wants_events
            && (!ending.blocks() || context.quirks.blocking_calls_report_failure);
        let Some(_admitted) = (ready && eventless)
            .then(|| context.admit_unlocked())
            .flatten()
        else {
            return self.submit_ordered(label, wait, ending, uses, &mut enqueue);
        };
        enqueue(Slot {
            queue: self.raw(),
            blocking: ending.blocks(),
            events: Events::default(),
        })?;
        if ending.blocks() {
            // Another thread may have failed a user event ahead of this command.
            context.check()?;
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
        let context = self.context();
        let observer = self.observer.as_ref().filter(|_| label != UNRECORDED);
        let observer = observer.map(|observer| (observer, Instant::now()));
        let mut attempt = || self.order_and_call(label, wait, ending, uses, enqueue);
        let (event, has_blocked) = match attempt() {
            Err(error) if context.check().is_ok() && context.trim_after(error.status()) => {
                attempt()
            }
            outcome => outcome,
        }?;
        if ending.blocks() && !has_blocked {
            expect_event(event.clone())?.settle_or_abort()?;
        } else if has_blocked {
            // A driver's blocking call may succeed although the command has failed.
            (wait.iter().chain(&event)).try_for_each(Event::check_not_failed)?;
            context.check_after_wait()?;
        }
        if let (Some((observer, when)), Some(event)) = (observer, &event) {
            observer.enqueued(label, when, event);
        }
        Ok(event)
    }

    /// Returns the command's event, if it has one, and whether the driver's call blocked.
    fn order_and_call(
        self: &Arc<Self>,
        label: &str,
        wait: &[Event],
        ending: Ending,
        uses: &[Use<'_>],
        enqueue: &mut Enqueue<'_>,
    ) -> Result<(Option<Event>, bool)> {
        let (context, quirks) = (self.context(), &self.context().quirks);
        // Without the lock, another thread could fail a user event, or take the other half of a
        // split to its own queue, between the checks and the call.
        let exclusive =
            wait.iter().any(Event::is_unsettled_user_event) || uses.iter().any(Use::is_split);
        let admission = context.admit(exclusive)?;
        wait.iter().try_for_each(|event| self.check_wait(event))?;
        let does_work = label != UNRECORDED;
        // The caller's events come first: Intel's runtime is told of only the first user event found.
        let (mut moving, mut awaited) = (Vec::new(), wait.to_vec());
        for used in uses {
            if does_work && used.moves_alone_to(self) {
                used.add_markers(self, &mut awaited)?;
                moving.push(used);
            } else {
                used.bring_to(self)?;
            }
        }
        let leaves_event = awaited.len() > wait.len() && !ending.blocks();
        let wait = &awaited;
        let opens = |event: &&Event| context.user_events.open(event);
        let opened: Vec<_> = wait.iter().filter(opens).collect();
        if !opened.is_empty() && quirks.fails_commands_unsafely {
            context.enqueues.wait_until_alone();
        }

        let blocking =
            ending.blocks() && !admission.is_locked() && !quirks.blocking_calls_misbehave;
        let is_trusted = blocking && quirks.blocking_calls_report_failure;
        let want_event = ending.has_event()
            || leaves_event
            || (ending.blocks() && !is_trusted)
            || (self.wants_events && does_work);
        // Intel's runtime times only the end of a replay, so a marker shows when it began.
        let is_timed_replay = want_event && self.is_profiled && label == REPLAY;
        let lead = is_timed_replay
            .then(|| self.bare_marker(wait).ok())
            .flatten();
        let outcome = if does_work && wait.is_empty() && quirks.stages_past_user_events {
            let filler = [context.complete_event()?];
            self.call(wait, blocking, want_event, &mut |slot| {
                let Events { wait, done } = slot.events;
                let wait = if wait.is_empty() { &filler } else { wait };
                let events = Events { wait, done };
                enqueue(Slot { events, ..slot })
            })
        } else {
            self.call(wait, blocking, want_event, enqueue)
        };
        let event = match outcome {
            Ok(event) => event,
            Err(error) if blocking && error.status() == Some(EVENT_FAILED) => {
                return Err(context.health.command_failed(EVENT_FAILED.into()));
            }
            Err(error) => {
                // A refused command waits on nothing, so failing its user events poisons nothing.
                if lead.is_none() && !opened.is_empty() {
                    opened.iter().for_each(|it| context.user_events.close(it));
                    drop(admission);
                    context.release_due();
                }
                return Err(error);
            }
        };
        let end = (event.as_ref()).filter(|_| leaves_event && self.flush().is_ok());
        moving.iter().for_each(|used| used.arrive(self, end));
        // The hook may use the context.
        drop(admission);
        if let Some(event) = &event {
            event.begins_after(lead);
            if does_work && quirks.only_own_event_shows_failure {
                let followed = context.health.follow(self.raw().addr(), event);
                report("keeping a command's event", followed);
            }
        }
        Ok((event, blocking))
    }

    /// Checks that a command of this queue can wait on `event`.
    fn check_wait(self: &Arc<Self>, event: &Event) -> Result<()> {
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
    pub(crate) fn bare_marker(self: &Arc<Self>, wait: &[Event]) -> Result<Event> {
        expect_event(self.call(wait, false, true, &mut mark)?)
    }

    pub(super) fn call_driver(
        self: &Arc<Self>,
        wait: &[Event],
        blocking: bool,
        want_event: bool,
        enqueue: &mut Enqueue<'_>,
    ) -> Result<Option<Event>> {
        let wait: Vec<_> = wait.iter().map(Event::as_raw).collect();
        let mut done = ptr::null_mut();
        enqueue(Slot {
            queue: self.raw(),
            blocking,
            events: Events {
                wait: &wait,
                done: want_event.then_some(&mut done),
            },
        })?;
        // SAFETY: a successful call gives the caller one reference to its event.
        Ok((!done.is_null()).then(|| Event::of_command(unsafe { Owned::from_raw(done) }, self)))
    }
}
