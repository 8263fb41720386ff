//! When commands run.

use std::collections::BTreeSet;

use cl_hl::cl_core::cl_sys::*;

use super::api::{Event, Queue};
use super::ffi::{Id, In, Out, Outcome, Ptr, require};
use super::objects::{Body, Object};
use super::work::Work;
use super::world::{State, World, call};

/// An unfinished command. It holds its event, the events that it waits on, and what it uses.
pub(super) struct Command {
    pub(super) queue: Id,
    pub(super) flushed: bool,
    work: Work,
    waits: Vec<Id>,
    /// The commands that its queue puts before it.
    after: Vec<Id>,
    /// Later commands of an out-of-order queue come after it.
    barrier: bool,
    /// The status to end with instead of running.
    doom: Option<cl_int>,
}

/// The parameters that every `clEnqueue*` call has.
pub(super) struct Enqueue {
    name: &'static str,
    kind: cl_command_type,
    queue: Id,
    blocking: bool,
    /// The ends of a transfer that a driver may stage, if one is ordinary host memory.
    stageable: Option<[Ptr; 2]>,
    waits: (u32, In<Id>),
    event: Out<Id>,
}

impl Enqueue {
    pub(super) fn new(
        name: &'static str,
        kind: cl_command_type,
        queue: Id,
        (count, waits, event): (u32, In<Id>, Out<Id>),
    ) -> Self {
        Self {
            name,
            kind,
            queue,
            blocking: false,
            stageable: None,
            waits: (count, waits),
            event,
        }
    }

    pub(super) fn blocking(self, blocking: cl_bool) -> Self {
        Self {
            blocking: blocking != CL_FALSE,
            ..self
        }
    }

    pub(super) fn stageable(self, ends: [Ptr; 2]) -> Self {
        Self {
            stageable: Some(ends),
            ..self
        }
    }

    /// Queues the work that `prepare` makes, given the queue's context, and returns the call's status.
    pub(super) fn submit(self, prepare: impl FnOnce(&mut State, Id) -> Outcome<Work>) -> cl_int {
        super::ffi::status(self.try_submit(prepare))
    }

    fn try_submit(self, prepare: impl FnOnce(&mut State, Id) -> Outcome<Work>) -> Outcome {
        let queued = call(self.name, self.queue, |state| {
            let context = state.context_of::<Queue>(self.queue)?;
            let waits = state.wait_list(context, self.waits)?;
            let mut work = prepare(state, context)?;
            if waits.is_empty() && self.is_staged_blindly(state) {
                state.violation(
                    "a transfer with no wait list, on a queue that a user event holds back",
                );
                work.spoil();
            }
            let fault = state
                .command_faults
                .iter()
                .position(|&(kind, _)| kind == self.kind);
            let doom = fault.map(|index| state.command_faults.remove(index).1);
            let idle = !state.config.deferred && !state.paused && state.pending.is_empty();
            if idle && waits.is_empty() && doom.is_none() && self.event.is_null() {
                work.run(state);
                return Ok(None);
            }
            let event = state.create(context, &[self.queue], Event::new(self.kind, self.queue));
            state.add_command(event, &self, work, waits, doom);
            if self.blocking {
                state.flush(self.queue);
                state.hold(event);
            } else {
                self.hand_over(state, event, true);
            }
            Ok(Some(event))
        })?;
        let Some(event) = queued.filter(|_| self.blocking) else {
            return Ok(());
        };
        let world = World::of(self.name, event)?;
        let mut outcome = world.wait(&[event]);
        if world.lock().config.blocking_calls_claim_success {
            outcome = Ok(());
        }
        world.update(|state| self.hand_over(state, event, outcome.is_ok()));
        outcome
    }

    fn is_staged_blindly(&self, state: &mut State) -> bool {
        let Some(ends) = self.stageable.filter(|_| state.config.stages_blindly) else {
            return false;
        };
        state.held_back().contains(&self.queue)
            && (ends.iter()).any(|&end| state.svm_at(end).is_none() && !state.is_mapped(end))
    }

    /// Gives the new event's reference to the caller, if the call succeeded and asked for it.
    fn hand_over(&self, state: &mut State, event: Id, succeeded: bool) {
        if succeeded && !self.event.is_null() {
            self.event.set(event);
        } else {
            state.drop_reference(event);
        }
    }
}

impl State {
    pub(super) fn wait_list(
        &mut self,
        context: Id,
        (count, list): (u32, In<Id>),
    ) -> Outcome<Vec<Id>> {
        if (count == 0) != list.is_null() {
            self.violation(if count == 0 {
                "a wait list that is empty but not null"
            } else {
                "a null wait list with a length"
            });
            return Err(CL_INVALID_EVENT_WAIT_LIST);
        }
        let waits = list.list(count);
        for &event in &waits {
            self.get::<Event>(event)
                .or(Err(CL_INVALID_EVENT_WAIT_LIST))?;
            require(self.object(event).context == context, CL_INVALID_CONTEXT)?;
        }
        Ok(waits)
    }

    fn add_command(
        &mut self,
        event: Id,
        call: &Enqueue,
        work: Work,
        waits: Vec<Id>,
        doom: Option<cl_int>,
    ) {
        let queue = call.queue;
        let in_order =
            self.held::<Queue>(queue).flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let barrier = call.kind == CL_COMMAND_BARRIER;
        let gathers = (barrier || call.kind == CL_COMMAND_MARKER) && waits.is_empty();
        let earlier =
            self.pending.iter().rev().filter(|(_, other)| {
                other.queue == queue && (in_order || gathers || other.barrier)
            });
        let after = earlier
            .map(|(&id, _)| id)
            .take(if gathers && !in_order { usize::MAX } else { 1 })
            .collect();
        for &id in work.uses().iter().chain(&waits).chain([&event]) {
            self.hold(id);
        }
        self.held::<Event>(event).times[0] = self.tick();
        self.pending.insert(
            event,
            Command {
                queue,
                flushed: false,
                work,
                waits,
                after,
                barrier,
                doom,
            },
        );
    }

    pub(super) fn tick(&mut self) -> u64 {
        self.clock += 1000;
        self.clock
    }

    pub(super) fn flush(&mut self, queue: Id) {
        self.pending
            .values_mut()
            .for_each(|command| command.flushed |= command.queue == queue);
    }

    /// The objects that commands need while an unfinished user event holds those back, directly
    /// or not: their queues, what they use, and whatever those belong to.
    pub(super) fn held_back(&self) -> BTreeSet<Id> {
        let (mut commands, mut needed) = (BTreeSet::new(), Vec::new());
        let is_open = |id| matches!(self.objects.get(id), Some(Object { body: Body::Event(event), .. }) if event.is_open_user_event());
        // A command is newer than all that it depends on.
        for (id, command) in &self.pending {
            let mut earlier = command.waits.iter().chain(&command.after);
            if earlier.any(|earlier| commands.contains(earlier) || is_open(earlier)) {
                commands.insert(*id);
                needed.push(command.queue);
                needed.extend(command.work.uses());
            }
        }
        let mut objects = BTreeSet::new();
        while let Some(id) = needed.pop() {
            if objects.insert(id) {
                needed.extend(&self.objects[&id].parents);
            }
        }
        objects
    }

    /// The flushed commands that have a callback.
    pub(super) fn awaited_by_callbacks(&mut self) -> Vec<Id> {
        let mut flushed = self.pending_where(|command| command.flushed);
        flushed.retain(|&id| !self.held::<Event>(id).callbacks.is_empty());
        flushed
    }

    pub(super) fn pending_where(&self, wanted: impl Fn(&Command) -> bool) -> Vec<Id> {
        self.pending
            .iter()
            .filter(|(_, command)| wanted(command))
            .map(|(&id, _)| id)
            .collect()
    }

    pub(super) fn run_where(&mut self, wanted: impl Fn(&Command) -> bool) {
        self.run_towards(&self.pending_where(wanted));
    }

    /// Runs `targets` and what they depend on, as far as user events allow, in the worst legal order.
    pub(super) fn run_towards(&mut self, targets: &[Id]) {
        if self.paused {
            return;
        }
        let mut chosen = self.needed_by(targets);
        let Some(&oldest) = chosen.first() else {
            return;
        };
        let queues: BTreeSet<_> = chosen.iter().map(|id| self.pending[id].queue).collect();
        let overtaking = self
            .pending
            .range(oldest..)
            .filter(|(_, other)| !other.work.on_host && !queues.contains(&other.queue));
        chosen.extend(overtaking.map(|(&id, _)| id));
        while let Some(id) = chosen.iter().rev().copied().find(|&id| self.is_ready(id)) {
            chosen.remove(&id);
            self.execute(id);
        }
    }

    fn needed_by(&mut self, targets: &[Id]) -> BTreeSet<Id> {
        let mut needed = BTreeSet::new();
        let mut open = targets.to_vec();
        while let Some(id) = open.pop() {
            let Some(command) = self.pending.get(&id).filter(|_| needed.insert(id)) else {
                continue;
            };
            open.extend(command.waits.iter().chain(&command.after));
            if self.config.deferred && !command.flushed {
                let queue = command.queue;
                self.violation("waiting on a command of another queue, which was never flushed");
                self.flush(queue);
            }
        }
        needed
    }

    fn is_ready(&mut self, id: Id) -> bool {
        let command = &self.pending[&id];
        !command
            .after
            .iter()
            .any(|earlier| self.pending.contains_key(earlier))
            && command
                .waits
                .clone()
                .into_iter()
                .all(|event| self.status(event) <= CL_COMPLETE)
    }

    fn execute(&mut self, id: Id) {
        let Some(Command {
            queue,
            work,
            waits,
            doom,
            ..
        }) = self.pending.remove(&id)
        else {
            return;
        };
        let uses = work.uses();
        let start = self.tick();
        let lenient = self.config.ignores_failures_in_own_queue;
        let may_run = waits.iter().all(|&event| {
            self.status(event) == CL_COMPLETE || lenient && self.held::<Event>(event).queue == queue
        });
        let status = if may_run {
            doom.unwrap_or_else(|| work.run(self))
        } else if self.config.dependants_claim_success {
            CL_COMPLETE
        } else {
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        };
        let end = self.tick();
        self.held::<Event>(id).times[1..].copy_from_slice(&[start, start, end, end]);
        if status < CL_COMPLETE && self.config.failure_spreads {
            for next in self
                .pending
                .values_mut()
                .filter(|next| next.after.contains(&id))
            {
                next.doom = Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
            }
        }
        self.settle(id, status);
        uses.into_iter()
            .chain(waits)
            .chain([id])
            .for_each(|held| self.let_go(held));
    }
}
