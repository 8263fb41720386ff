//! Dropping a value once the queues that used it have come to the end of their work.

use std::{mem::ManuallyDrop, sync::Arc};

use super::tracker::User;
use crate::{
    Event, Result,
    context::ContextCore,
    event::{Unknown, notifier},
    util::report,
};

const LEAKING: &str = "leaking an object that a command may still use";

type Value = ManuallyDrop<Box<dyn Send>>;

/// Drops `value` after the commands that `users` have been given, or leaks it.
pub(super) fn drop_after(users: Vec<User>, value: Box<dyn Send>, context: Arc<ContextCore>) {
    let admission = (!users.is_empty()).then(|| context.admit(false));
    if matches!(admission, Some(Err(_))) && context.waits_on_user_event() {
        // The user events have yet to fail, and no marker may get behind them meanwhile.
        return context.release(Later(Some((users, value, context.clone()))));
    }
    let ends = || users.iter().map(User::end_of_work).collect::<Result<_>>();
    // A leak is at stake, which is worth a second try.
    let markers = ends().or_else(|_| ends());
    drop(admission);
    let value = ManuallyDrop::new(value);
    report(
        LEAKING,
        markers.map(|markers| watch(markers, value, context)),
    );
}

type Arguments = (Vec<User>, Box<dyn Send>, Arc<ContextCore>);

/// Tries again when dropped.
struct Later(Option<Arguments>);

impl Drop for Later {
    fn drop(&mut self) {
        if let Some((users, value, context)) = self.0.take() {
            drop_after(users, value, context);
        }
    }
}

fn watch(mut markers: Vec<Event>, value: Value, context: Arc<ContextCore>) {
    let Some(marker) = markers.pop() else {
        return context.release(ManuallyDrop::into_inner(value));
    };
    let watched = marker.clone();
    let next = move |outcome: Result<()>| {
        let outcome = outcome.or_else(|_| match marker.settle() {
            Err(Unknown(error)) => Err(error),
            // A failed barrier may have ended before the queues that it stood for. After a user
            // event, the release waits for those.
            Ok(outcome) if context.health.has_failed_command() => outcome,
            Ok(_) => Ok(()),
        });
        drop(marker);
        report(LEAKING, outcome.map(|()| watch(markers, value, context)));
    };
    report(LEAKING, notifier::watch(&watched, Box::new(next)));
}
