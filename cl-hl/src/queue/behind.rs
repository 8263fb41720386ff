//! Enqueueing a command that may be behind an open user event, so that it can fail safely.

use std::{slice, sync::Arc};

use super::{
    QueueCore, expect_event,
    submit::{Enqueue, bar, mark},
};
use crate::{Event, Result, context::user_events::Command, util::Set};

/// How many user events a command is made to wait on, beyond its own wait list. The open ones all
/// fail together, so the newest few are enough.
const MOST_INHERITED: usize = 32;

impl QueueCore {
    /// Makes the driver call, with no check and no ordering. A command that may be behind an open
    /// user event is kept.
    pub(super) fn call(
        self: &Arc<Self>,
        wait: &[Event],
        blocking: bool,
        want_event: bool,
        enqueue: &mut Enqueue<'_>,
    ) -> Result<Option<Event>> {
        let user_events = &self.context().user_events;
        let any_open = self.context().waits_on_user_event();
        let last = any_open.then(|| user_events.lock().last_on(self)).flatten();
        if last.is_none() && (wait.is_empty() || !any_open) {
            return self.call_driver(wait, blocking, want_event, enqueue);
        }
        // The marker stands for the queue's earlier commands, which have no events.
        let marker = || expect_event(self.call_driver(&[], false, true, &mut mark)?);
        let after = [wait, &[last.map_or_else(marker, Ok)?]].concat();
        let behind = user_events_ahead_of(if self.out_of_order { wait } else { &after });
        if self.context().quirks.ends_commands_by_flush && !behind.is_empty() {
            self.flush()?;
        }
        let wait = self.wait_list_that_fails(wait, &behind)?;
        let event = expect_event(self.call_driver(&wait, blocking, true, enqueue)?)?;
        event.note_behind(behind);
        let command = Command {
            event: event.clone(),
            after,
        };
        user_events.keep(self, command);
        Ok(Some(event))
    }

    /// Returns `wait` in the form that makes the driver skip a command if any of `behind` fails.
    fn wait_list_that_fails(
        self: &Arc<Self>,
        wait: &[Event],
        behind: &[Event],
    ) -> Result<Vec<Event>> {
        let quirks = &self.context().quirks;
        // Most drivers run a queue's next command unless it names the failed event itself. PoCL
        // does not, and there each further dependency is a risk.
        let is_passed_on = self.out_of_order || quirks.fails_commands_unsafely;
        let mut list = if is_passed_on { &[] } else { behind }.to_vec();
        let inherited = list.len();
        list.extend(wait.iter().cloned());
        let (mut seen, mut has_fallible) = (Set::default(), false);
        let mut kept = Vec::new();
        for (index, event) in list.into_iter().enumerate() {
            let is_fallible = quirks.second_failure_crashes
                && !user_events_ahead_of(slice::from_ref(&event)).is_empty();
            if !(is_fallible && has_fallible) {
                has_fallible |= is_fallible;
                kept.extend(seen.insert(event.as_raw()).then_some(event));
            } else if index >= inherited && seen.insert(event.as_raw()) {
                self.call_driver(&[event], false, false, &mut bar)?;
            }
        }
        Ok(kept)
    }
}

/// Returns the unfinished user events that `events` are, or are behind, the newest first.
fn user_events_ahead_of(events: &[Event]) -> Vec<Event> {
    let mut seen = Set::default();
    let open = (events.iter().chain(events.iter().flat_map(Event::behind)))
        .filter(|it| it.is_unsettled_user_event() && seen.insert(it.as_raw()));
    open.take(MOST_INHERITED).cloned().collect()
}
