//! Events, user events and their callbacks.

use cl_hl::cl_core::cl_sys::*;

use super::{Context, Queue};
use crate::scripted::ffi::*;
use crate::scripted::world::World;
use crate::scripted::world::{State, call};

type OnStatus = extern "system" fn(Id, cl_int, Ptr);

/// The poll of a flushed command's status that makes it run.
const PATIENCE: u32 = 3;

pub(in crate::scripted) struct Event {
    kind: cl_command_type,
    /// Null for a user event.
    pub(in crate::scripted) queue: Id,
    ended: Option<cl_int>,
    polls: u32,
    /// In the order of the `CL_PROFILING_COMMAND_*` constants.
    pub(in crate::scripted) times: [u64; 5],
    pub(in crate::scripted) callbacks: Vec<(cl_int, OnStatus, Ptr)>,
}

impl Event {
    pub(in crate::scripted) fn new(kind: cl_command_type, queue: Id) -> Self {
        Self {
            kind,
            queue,
            ended: None,
            polls: 0,
            times: [0; 5],
            callbacks: Vec::new(),
        }
    }

    pub(in crate::scripted) fn is_open_user_event(&self) -> bool {
        self.kind == CL_COMMAND_USER && self.ended.is_none()
    }
}

impl State {
    pub(in crate::scripted) fn status(&mut self, event: Id) -> cl_int {
        let queued = self
            .pending
            .get(&event)
            .is_some_and(|command| !command.flushed);
        self.held::<Event>(event)
            .ended
            .unwrap_or(if queued { CL_QUEUED } else { CL_SUBMITTED })
    }

    /// Gives an event its final status, and queues the callbacks that it has.
    pub(in crate::scripted) fn settle(&mut self, id: Id, status: cl_int) {
        let event = self.held::<Event>(id);
        event.ended = Some(status);
        let failed = status < CL_COMPLETE;
        for (awaited, notify, data) in std::mem::take(&mut event.callbacks) {
            let told = if failed && !self.config.callbacks_claim_success {
                status
            } else {
                awaited
            };
            if !(failed && self.config.silent_failures) {
                self.call_back(id, move || notify(id, told, data));
            }
        }
    }

    fn poll(&mut self, id: Id) -> cl_int {
        if self.pending.get(&id).is_some_and(|command| command.flushed) {
            let event = self.held::<Event>(id);
            event.polls += 1;
            if event.polls >= PATIENCE {
                self.run_towards(&[id]);
                return if self.pending.contains_key(&id) {
                    CL_SUBMITTED
                } else {
                    CL_RUNNING
                };
            }
        }
        self.status(id)
    }
}

pub(super) extern "system" fn clWaitForEvents(count: u32, events: In<Id>) -> cl_int {
    let events = events.list(count);
    let first = events.first().copied().unwrap_or(Id::NULL);
    let held = call("clWaitForEvents", first, |state| {
        let context = state.context_of::<Event>(first)?;
        events
            .iter()
            .try_for_each(|&event| state.get_in::<Event>(context, event).map(drop))?;
        for &event in &events {
            let queue = state.held::<Event>(event).queue;
            state.flush(queue);
            state.hold(event);
        }
        Ok(())
    });
    status(held.and_then(|()| World::of("clWaitForEvents", first)?.wait(&events)))
}

pub(super) extern "system" fn clGetEventInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Event>("clGetEventInfo", id, param, (space, value, size), |state| {
        let &mut Event { kind, queue, .. } = state.held(id);
        Ok(match param {
            CL_EVENT_COMMAND_QUEUE => state.lend(queue),
            CL_EVENT_COMMAND_TYPE => bytes(kind),
            CL_EVENT_REFERENCE_COUNT => state.count_of(id),
            CL_EVENT_CONTEXT => state.lend_context(id),
            CL_EVENT_COMMAND_EXECUTION_STATUS => bytes(state.poll(id)),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}

pub(super) extern "system" fn clGetEventProfilingInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Event>(
        "clGetEventProfilingInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let &mut Event {
                queue,
                ended,
                times,
                ..
            } = state.held(id);
            let profiled = queue != Id::NULL
                && state.held::<Queue>(queue).flags & CL_QUEUE_PROFILING_ENABLE != 0;
            require(
                profiled && ended == Some(CL_COMPLETE),
                CL_PROFILING_INFO_NOT_AVAILABLE,
            )?;
            let time = times.get(param.wrapping_sub(CL_PROFILING_COMMAND_QUEUED) as usize);
            time.copied().map(bytes).ok_or(CL_INVALID_VALUE)
        },
    )
}

pub(super) extern "system" fn clCreateUserEvent(context: Id, error: Out<cl_int>) -> Id {
    error.made(call("clCreateUserEvent", context, |state| {
        state.get::<Context>(context)?;
        Ok(state.create(context, &[], Event::new(CL_COMMAND_USER, Id::NULL)))
    }))
}

pub(super) extern "system" fn clSetUserEventStatus(id: Id, new: cl_int) -> cl_int {
    status(call("clSetUserEventStatus", id, |state| {
        let event = state.get::<Event>(id)?;
        require(event.kind == CL_COMMAND_USER, CL_INVALID_EVENT)?;
        require(new <= CL_COMPLETE, CL_INVALID_VALUE)?;
        require(event.ended.is_none(), CL_INVALID_OPERATION)?;
        state.settle(id, new);
        Ok(())
    }))
}

pub(super) extern "system" fn clSetEventCallback(
    id: Id,
    awaited: cl_int,
    notify: Option<OnStatus>,
    data: Ptr,
) -> cl_int {
    status(call("clSetEventCallback", id, |state| {
        let event = state.get::<Event>(id)?;
        require(
            (CL_COMPLETE..=CL_SUBMITTED).contains(&awaited),
            CL_INVALID_VALUE,
        )?;
        event
            .callbacks
            .push((awaited, notify.ok_or(CL_INVALID_VALUE)?, data));
        if let Some(ended) = event.ended {
            state.settle(id, ended);
        }
        Ok(())
    }))
}

pub(super) extern "system" fn clRetainEvent(event: Id) -> cl_int {
    super::retain::<Event>("clRetainEvent", event)
}

pub(super) extern "system" fn clReleaseEvent(id: Id) -> cl_int {
    status(call("clReleaseEvent", id, |state| {
        state.release::<Event>(id)?;
        // Real drivers leave the waiters hanging. Failing them lets the test go on to report it.
        let abandoned = state
            .objects
            .get(&id)
            .is_some_and(|object| object.references == 0);
        if abandoned && state.held::<Event>(id).is_open_user_event() {
            state.violation("an unfinished user event was released while something waits on it");
            state.settle(id, CL_INVALID_EVENT);
        }
        Ok(())
    }))
}
