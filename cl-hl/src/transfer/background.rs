//! Staged transfers that do not block, and have several chunks.
//!
//! The user's queue gets a marker, and a barrier that waits on a gate. A thread waits for the
//! marker, runs the pipeline on a side queue, and completes the gate. So the barrier stands in
//! for the transfer: in the order of commands, and as its event.

use std::{
    collections::VecDeque,
    ptr,
    sync::{Arc, Condvar, Mutex, PoisonError, atomic::Ordering},
    thread,
};

use cl_core::{
    Events, Owned, call,
    cl_sys::{cl_event, cl_mem},
    types::MemFlags,
};

use super::{Command, Job, Part, copy::Host, pipeline::Pipeline, staging::Staging};
use crate::{
    Error, Event, Mode, Queue, Result, UserEvent, context::Held, event::notifier, memory::Memory,
    util::lock,
};

/// While a gate is open, the context releases nothing. After this many transfers with no break,
/// later ones go direct until there has been one.
const MAX_UNBROKEN: usize = 16;

/// The unfinished transfers, in the order of their commands. A queue that has some has a thread.
static BACKLOG: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());
static FINISHED: Condvar = Condvar::new();

struct Entry {
    queue: usize,
    event: usize,
    /// `None` while it runs.
    task: Option<Box<dyn FnOnce() + Send>>,
}

/// All that the thread needs, none of it borrowed.
struct Task<C> {
    label: &'static str,
    memory: Option<Held<cl_mem>>,
    host: Host,
    command: C,
    chunk: usize,
    side: Queue,
    staging: Arc<Staging>,
    gate: UserEvent,
}

/// Returns `None`, having enqueued nothing, if the transfer is to go direct.
///
/// # Safety
/// The host memory is valid, and left alone, until [`join`] has returned for the event.
pub(super) unsafe fn start<M: Mode, C: Command>(
    job: &Job<'_, C>,
    queue: &Queue<M>,
    staging: Arc<Staging>,
    chunk: usize,
) -> Option<Result<Event>> {
    let (context, core) = (queue.context(), &queue.core);
    if !context.core.waits_on_user_event() {
        staging.ended_gated.store(0, Ordering::Relaxed);
    }
    // The side queue's commands are enqueued after those that must follow them. That would
    // mislead a driver that plans its moves between copies of a buffer as it is given commands.
    let has_copies = context.devices().len() > 1 || job.flags.contains(MemFlags::COPY_HOST_PTR);
    if has_copies
        || core.out_of_order
        || core.device.quirks().flush_runs_the_queue
        || core.device.quirks().refuses_third_pending_unmap
        || staging.ended_gated.load(Ordering::Relaxed) >= MAX_UNBROKEN
    {
        return None;
    }
    // A transfer that is refused must leave nothing behind its wait list.
    if let Err(error) = queue.claim(job.usage) {
        return Some(Err(error));
    }
    let side = staging.side_queue(context, &core.device, job.host.access);
    // SAFETY: the job borrows the memory object.
    let retain = |memory: &Memory| unsafe { Owned::from_raw_retained(memory.raw()) };
    let memory = job.memory.map(retain).transpose().ok()?;
    let task = Task {
        label: job.label,
        memory: memory.map(|memory| Held::new(memory, &context.core)),
        host: job.host,
        command: job.command.clone(),
        chunk,
        side: side.ok()?.public(),
        staging,
        gate: UserEvent::new(context).ok()?,
    };

    // The lock keeps the backlog in the order of the commands.
    let mut backlog = lock(&BACKLOG);
    let key = core.raw().addr();
    if !backlog.iter().any(|entry| entry.queue == key) {
        let thread = thread::Builder::new().name("cl-hl transfer".into());
        thread.spawn(move || serve(key)).ok()?;
    }
    let (marker, barrier) = match bracket(job, queue, task.gate.event()) {
        Ok(events) => events,
        Err(error) => {
            // Nothing waits on the gate, so failing it would poison the context for no reason.
            let _ = task.gate.complete();
            return Some(Err(error));
        }
    };
    context.core.gates.keep(&marker);
    let kept = barrier.clone();
    backlog.push_back(Entry {
        queue: key,
        event: barrier.as_raw().addr(),
        task: Some(Box::new(move || {
            // SAFETY: the entry stays in the backlog until this returns, which holds `join` up.
            unsafe { task.run(&marker) };
            drop(kept);
        })),
    });
    Some(Ok(barrier))
}

/// Enqueues the marker and the barrier as one command, so that nothing comes between them.
fn bracket<M: Mode, C>(job: &Job<'_, C>, queue: &Queue<M>, gate: Event) -> Result<(Event, Event)> {
    queue.sequence(|_| Ok(()))?;
    let mut raw: cl_event = ptr::null_mut();
    let (plain, gate) = (queue.plain(), [gate]);
    let barrier = plain
        .after(&gate)
        .enqueue_with_event(job.label, &[job.usage], |slot| {
            // SAFETY: the slot holds a live queue and live events.
            unsafe {
                // The command is tried again if memory runs out.
                if raw.is_null() {
                    let done = Some(&mut raw);
                    call::enqueue_marker_with_wait_list(slot.queue, Events { wait: &[], done })?;
                }
                call::enqueue_barrier_with_wait_list(slot.queue, slot.events)
            }
        });
    // SAFETY: a successful call gives the caller one reference to its event.
    let marker =
        (!raw.is_null()).then(|| Event::of_command(unsafe { Owned::from_raw(raw) }, &queue.core));
    let barrier = barrier?;
    Ok((
        marker.ok_or_else(|| Error::invalid("the driver gave no event for a marker"))?,
        barrier,
    ))
}

impl<C: Command> Task<C> {
    /// # Safety
    /// The host memory is valid during the call.
    unsafe fn run(self, marker: &Event) {
        let gates = &self.side.core.context().gates;
        // SAFETY: the caller keeps the host memory valid.
        let moved = marker.wait().and_then(|()| unsafe { self.transfer() });
        if let Err(error) = moved.and_then(|()| self.gate.complete()) {
            // Later commands count on the data. Dropping the gate fails it.
            gates.poison(&error);
        }
        self.staging.ended_gated.fetch_add(1, Ordering::Relaxed);
    }

    unsafe fn transfer(&self) -> Result<()> {
        let side = &self.side;
        let raw = self.memory.as_ref().map_or(ptr::null_mut(), Held::raw);
        let Some(pipeline) = Pipeline::new(&self.staging, side, self.host, self.chunk) else {
            let (whole, first) = (Part::whole(self.host.layout), self.host.first.0.cast());
            return side.enqueue_blocking(self.label, &[], |slot| {
                (self.command)(slot, raw, whole, first)
            });
        };
        // SAFETY: the caller of `run` keeps the host memory valid.
        let last = unsafe {
            pipeline.run(&mut |part, room| {
                side.enqueue_with_event(self.label, &[], |slot| {
                    (self.command)(slot, raw, part, room.0.cast())
                })
            })
        };
        last.map(drop)
    }
}

/// Runs the tasks of one queue until it has none.
fn serve(queue: usize) {
    let mut backlog = lock(&BACKLOG);
    loop {
        let next = backlog.iter_mut().find(|entry| entry.queue == queue);
        let Some(task) = next.and_then(|entry| entry.task.take()) else {
            return;
        };
        drop(backlog);
        // A task may be the last to hold the context, and so drop users' cached values.
        notifier::contain(task);
        backlog = lock(&BACKLOG);
        if let Some(index) = backlog.iter().position(|entry| entry.queue == queue) {
            backlog.remove(index);
        }
        FINISHED.notify_all();
    }
}

/// Waits until no thread works for the transfer of `event`. Its end does not show that, because
/// any failed gate of the context fails the transfer's own.
pub(super) fn join(event: &Event) {
    let event = event.as_raw().addr();
    let busy = |backlog: &mut VecDeque<Entry>| backlog.iter().any(|entry| entry.event == event);
    drop(
        FINISHED
            .wait_while(lock(&BACKLOG), busy)
            .unwrap_or_else(PoisonError::into_inner),
    );
}
