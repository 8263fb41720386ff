//! Lets the process exit with work pending.
//!
//! PoCL compiles a kernel at its first launch, on a thread that crashes if `exit` tears the
//! compiler down meanwhile, and Rusticl crashes at that moment too. So there the last handle to a
//! context waits for its queues.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use super::{ContextCore, user_events::held_back};
use crate::{
    Event,
    queue::{Ending, QueueCore},
    util::{Sweeps, lock},
    worker::{is_forked, poll_until},
};

/// A kernel may never end, or wait for something that the dropping thread has yet to do.
const PATIENCE: Duration = Duration::from_secs(30);

/// Queues that users have dropped, kept until a marker shows that their work has ended.
#[derive(Default)]
pub(crate) struct Abandoned(Mutex<(Vec<Kept>, Sweeps)>);

struct Kept {
    _queue: Arc<QueueCore>,
    /// A poisoned context takes none.
    marker: Option<Event>,
}

impl Abandoned {
    pub(crate) fn add(&self, queue: &Arc<QueueCore>) {
        if !queue.must_end_before_exit() {
            return;
        }
        let kept = Kept {
            _queue: queue.clone(),
            marker: queue.marker(&[], Ending::Event).ok().flatten(),
        };
        let has_ended = |it: &Kept| it.marker.as_ref().is_some_and(Event::is_seen_complete);
        let mut guard = lock(&self.0);
        let (queues, sweeps) = &mut *guard;
        queues.push(kept);
        let _ended = sweeps.take(queues, has_ended);
        drop(guard);
    }
}

impl ContextCore {
    /// Waits for what must not go on during `exit`, which is all that no user event holds back.
    pub(super) fn prepare_for_exit(&self) {
        self.wait_until_failed(PATIENCE);
        if !self.quirks.exit_races_with_work {
            return;
        }
        // A queue that may be behind a user event takes no marker: its commands have kept events.
        let open = self.user_events.lock();
        let (events, commands) = (open.events(), open.commands().to_vec());
        drop(open);
        let held = held_back(&events, &commands);
        let kept = (commands.iter()).flat_map(|it| it.after.iter().chain([&it.event]));
        let mut work = Vec::from_iter(kept.filter(|it| !held.contains(&it.as_raw())).cloned());
        work.retain(|it| it.queue_core().is_some_and(|it| it.must_end_before_exit()));
        for queue in self.queues() {
            let last = self.user_events.lock().last_on(&queue);
            if last.is_none() && queue.must_end_before_exit() {
                work.extend(queue.bare_marker(&[]));
            }
        }
        // An event that cannot be flushed may never end.
        work.retain(|event| event.flush().is_ok());
        poll_until(PATIENCE, || {
            while work.pop_if(|event| event.is_seen_ended()).is_some() {}
            work.is_empty()
        });
    }
}

impl QueueCore {
    fn must_end_before_exit(&self) -> bool {
        let is_ours = self.is_used() && !self.is_adopted && !is_forked();
        is_ours && self.device.quirks().exit_races_with_work
    }
}

/// Makes `exit` on the main thread, if that is the caller, also wait for the contexts that are
/// never dropped. That thread's locals go before any of the compiler's statics.
pub(super) fn cover_statics() {
    #[cfg(target_os = "linux")]
    {
        struct AtExit;

        impl Drop for AtExit {
            fn drop(&mut self) {
                if !is_forked() {
                    (ContextCore::all().iter()).for_each(|context| context.prepare_for_exit());
                }
            }
        }

        thread_local!(static AT_EXIT: AtExit = const { AtExit });
        thread_local!(static HAS_ASKED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });
        // SAFETY: the call takes no argument, and cannot fail.
        let thread = || unsafe { libc::syscall(libc::SYS_gettid) };
        if !HAS_ASKED.replace(true) && thread() == std::process::id() as libc::c_long {
            let _ = AT_EXIT.try_with(|_| ());
        }
    }
}
