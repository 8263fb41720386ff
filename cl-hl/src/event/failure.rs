//! Failing the user events that commands wait on, once their context is poisoned.
//!
//! They all fail together, since none of their commands may run any more. It takes a thread:
//! drivers fail the commands by recursion, and the work ahead of them must be waited for.

use std::{
    cell::Cell,
    sync::{Arc, atomic::Ordering::SeqCst},
    time::Duration,
};

use cl_core::call;

use super::{Event, notifier};
use crate::{
    context::{
        ContextCore,
        user_events::{Command, held_back},
    },
    util::report,
    worker::{self, poll_until},
};

/// PoCL takes about a quarter of this for each command of a chain.
const STACK_PER_COMMAND: usize = 1 << 10;
const LEAST_STACK: usize = 8 << 20;

/// How long the caller waits for the thread, which then goes on alone.
const CALLERS_PATIENCE: Duration = Duration::from_millis(100);
/// How long the failure is put off for the work ahead, which may be waiting for it unknown to us.
const WORK_PATIENCE: Duration = Duration::from_secs(5);
/// How long an event that has ended may keep other references before they count as not the driver's.
const NOTIFYING: Duration = Duration::from_millis(20);

thread_local!(static IS_FAILING: Cell<bool> = const { Cell::new(false) });

impl ContextCore {
    /// Fails the open user events with `code`, unless that is under way.
    pub(super) fn fail_user_events(self: &Arc<Self>, code: i32) {
        // After this lock no command is enqueued, since the context is poisoned.
        let exclusive = self.enqueues.lock();
        let open = self.user_events.lock();
        let (mut events, commands) = (open.events(), open.commands().len());
        drop(open);
        events.retain(|event| event.mark_failed(code));
        if events.is_empty() {
            return;
        }
        self.user_events.failing.store(true, SeqCst);
        drop(exclusive);

        let (context, failed) = (self.clone(), events.clone());
        let work = move || context.tell_driver(failed, code);
        let stack = LEAST_STACK + commands.saturating_mul(STACK_PER_COMMAND);
        if self.quirks.runs_one_queue_at_a_time
            || worker::spawn("failure", stack, Box::new(work)).is_err()
        {
            return self.tell_driver(events, code);
        }
        drop(events);
        self.wait_until_failed(CALLERS_PATIENCE);
    }

    /// Waits, for at most `limit`, until no thread is failing user events.
    pub(crate) fn wait_until_failed(&self, limit: Duration) {
        let is_done = || !self.user_events.failing.load(SeqCst);
        if !(is_done() || IS_FAILING.get() || worker::is_forked()) {
            poll_until(limit, is_done);
        }
    }

    fn tell_driver(&self, events: Vec<Event>, code: i32) {
        IS_FAILING.set(true);
        let commands = self.user_events.lock().commands().to_vec();
        let ahead = work_ahead(&events, &commands);
        if self.quirks.fails_commands_unsafely {
            // PoCL runs a command, and frees it twice, if a dependency ends while it fails. It
            // tells an event's dependants after setting its status, and then drops its reference.
            poll_until(WORK_PATIENCE, || ahead.iter().all(Event::is_seen_ended));
            let is_ours_alone = |event: &Event| !matches!(event.reference_count(), Ok(2..));
            poll_until(NOTIFYING, || ahead.iter().all(is_ours_alone));
        }
        let mut is_told = true;
        for event in &events {
            // Waiters hang if this does not get through, which is worth a second try.
            let outcome = event.set_status(code).or_else(|_| event.set_status(code));
            is_told &= outcome.is_ok();
            report("failing a user event", outcome);
        }
        notifier::poll_now();
        // Nothing is released until all has ended: a failed barrier ends before what it stood for.
        let ending = ahead.iter().chain(commands.iter().map(|it| &it.event));
        for event in ending.filter(|it| is_told && !it.is_seen_ended()) {
            // SAFETY: `event` keeps the handle alive.
            let _ = unsafe { call::wait_for_events(&[event.raw()]) };
        }
        drop((ahead, commands));
        events.iter().for_each(|it| self.user_events.close(it));
        drop(events);
        self.release_due();
        self.user_events.failing.store(false, SeqCst);
        IS_FAILING.set(false);
    }
}

/// The events that will end by themselves, and that commands behind `failed` also wait for.
fn work_ahead(failed: &[Event], commands: &[Command]) -> Vec<Event> {
    let held = held_back(failed, commands);
    let is_held = |event: &Event| held.contains(&event.raw());
    let behind = commands.iter().filter(|it| is_held(&it.event));
    let awaited = behind.flat_map(|it| &it.after);
    awaited.filter(|it| !is_held(it)).cloned().collect()
}
