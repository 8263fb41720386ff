//! The one thread that runs closures and wakers.
//!
//! A driver's callback may not block or call most of the API, so it only signals this thread.
//! The thread also polls, because some drivers never call back for a failed command, and on
//! others a callback costs more than polling.

use std::{
    ffi::c_void,
    mem,
    panic::{self, AssertUnwindSafe},
    ptr,
    sync::{Condvar, Mutex, PoisonError},
    time::{Duration, Instant},
};

use cl_core::{
    call,
    cl_sys::{CL_COMPLETE, cl_event, cl_int},
    hook::{self, Incident},
};

use super::{Event, exit};
use crate::{
    Error, Result,
    util::{Map, empty_map, lock, sort_by},
    worker::{self, poll_pause},
};

const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// The pause that each watched event earns: several times what its query takes.
const POLL_COST: Duration = Duration::from_micros(10);

type Job = Box<dyn FnOnce() + Send>;
pub(crate) type Callback = Box<dyn FnOnce(Result<()>) + Send>;

struct Watched {
    event: Event,
    callback: Callback,
    /// When watching began, if no callback of the driver's is to be expected.
    polled_since: Option<Instant>,
}

impl Watched {
    fn pause(&self) -> Duration {
        self.polled_since
            .map_or(POLL_INTERVAL, |since| poll_pause(since.elapsed()))
    }
}

struct Inbox {
    started: bool,
    jobs: Vec<Job>,
    /// The driver gets a key, not a pointer, since its callback may come late or never.
    watched: Map<usize, Watched>,
    next_key: usize,
    /// Keys whose command has ended.
    signalled: Vec<usize>,
    next_poll: Option<Instant>,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox {
    started: false,
    jobs: Vec::new(),
    watched: empty_map(),
    next_key: 0,
    signalled: Vec::new(),
    next_poll: None,
});
static WAKE: Condvar = Condvar::new();

/// Starts the thread unless it runs.
pub(crate) fn start() -> Result<()> {
    if worker::is_forked() {
        return Err(Error::invalid(
            "this process is a fork of one that used OpenCL, and drivers do not survive `fork`",
        ));
    }
    let mut inbox = lock(&INBOX);
    if !inbox.started {
        worker::spawn("callbacks", 2 << 20, Box::new(run))?;
        inbox.started = true;
        exit::arm();
    }
    Ok(())
}

/// Runs `job` on the thread, which the caller has [started](start).
pub(crate) fn post(job: Job) {
    lock(&INBOX).jobs.push(job);
    WAKE.notify_one();
}

/// Runs `callback` on the thread with the outcome of an event that has ended.
pub(super) fn post_outcome(event: Event, callback: Callback) {
    post(Box::new(move || deliver(event, callback)));
}

fn deliver(event: Event, callback: Callback) {
    let outcome = event.wait();
    drop(event);
    contain(|| callback(outcome));
}

/// Runs `callback` on the thread once the event, which the caller has flushed, has ended.
pub(crate) fn watch(event: &Event, callback: Callback) -> Result<()> {
    start()?;
    let Some(callback) = event.keep_callback(callback) else {
        return Ok(());
    };
    if event.user_status().is_some() {
        post_outcome(event.clone(), callback);
        return Ok(());
    }
    let mut inbox = lock(&INBOX);
    let key = inbox.next_key;
    inbox.next_key = key.wrapping_add(1);
    let (now, only_polled) = (Instant::now(), event.context_core().quirks.callbacks_spin);
    let watched = Watched {
        event: event.clone(),
        callback,
        polled_since: only_polled.then_some(now),
    };
    let due = now + watched.pause();
    inbox.watched.insert(key, watched);
    inbox.next_poll = Some(inbox.next_poll.map_or(due, |next| next.min(due)));
    drop(inbox);
    WAKE.notify_one();
    if only_polled {
        return Ok(());
    }
    // If the driver refuses the callback, polling finds the end.
    // SAFETY: the event is live, and `on_event` accepts any key.
    let _ = unsafe {
        call::set_event_callback(
            event.raw(),
            CL_COMPLETE,
            Some(on_event),
            ptr::without_provenance_mut(key),
        )
    };
    // Some drivers never call back for an event that had ended before.
    if event.has_ended().unwrap_or(true) {
        signal(key);
    }
    Ok(())
}

/// Looks at the watched events now, since a user event has just failed.
pub(super) fn poll_now() {
    if let Some(next_poll) = &mut lock(&INBOX).next_poll {
        *next_poll = Instant::now();
        WAKE.notify_one();
    }
}

/// Has `register` give the driver a destructor callback that runs `callback` on the thread.
/// If that fails, `callback` is dropped uncalled.
pub(crate) fn on_destruction<H>(
    callback: impl FnOnce() + Send + 'static,
    register: impl FnOnce(unsafe extern "system" fn(H, *mut c_void), *mut c_void) -> cl_core::Result<()>,
) -> Result<()> {
    unsafe extern "system" fn notify<H>(_: H, job: *mut c_void) {
        // SAFETY: the driver passes back, once, the box that was registered with this function.
        post(*unsafe { Box::from_raw(job.cast::<Job>()) });
    }
    start()?;
    let job = Box::into_raw(Box::new(Box::new(callback) as Job));
    register(notify::<H>, job.cast()).map_err(|error| {
        // SAFETY: the driver refused the box, so it is still ours.
        drop(unsafe { Box::from_raw(job) });
        error.into()
    })
}

/// Runs users' code, sending a panic to the hook.
pub(crate) fn contain(code: impl FnOnce()) {
    if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(code)) {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("(not text)");
        hook::report(Incident::CallbackPanicked(text.to_owned()));
        // Dropping the payload can panic in turn.
        mem::forget(panic::catch_unwind(AssertUnwindSafe(|| drop(payload))));
    }
}

unsafe extern "system" fn on_event(_: cl_event, _: cl_int, key: *mut c_void) {
    signal(key.addr());
}

fn signal(key: usize) {
    lock(&INBOX).signalled.push(key);
    WAKE.notify_one();
}

fn run() {
    loop {
        let (jobs, signalled, to_poll) = next_work();
        let _working = exit::hold_off();
        jobs.into_iter().for_each(contain);
        let ended = to_poll
            .into_iter()
            .filter(|(_, event)| event.has_ended().unwrap_or(true));
        for key in signalled.into_iter().chain(ended.map(|(key, _)| key)) {
            let entry = lock(&INBOX).watched.remove(&key);
            if let Some(watched) = entry {
                deliver(watched.event, watched.callback);
            }
        }
    }
}

/// Sleeps until there are jobs, signalled keys, or events that are due to be polled.
fn next_work() -> (Vec<Job>, Vec<usize>, Vec<(usize, Event)>) {
    let mut inbox = lock(&INBOX);
    loop {
        let now = Instant::now();
        let mut to_poll = Vec::new();
        if inbox.next_poll.is_some_and(|due| due <= now) {
            let mut pause = POLL_INTERVAL;
            for (&key, watched) in &inbox.watched {
                to_poll.push((key, watched.event.clone()));
                pause = pause.min(watched.pause());
            }
            sort_by(&mut to_poll, |a, b| a.0.cmp(&b.0));
            // A long list is polled less often, so that the thread stays mostly asleep.
            let least = POLL_COST * to_poll.len().min(u32::MAX as usize) as u32;
            inbox.next_poll = (!to_poll.is_empty()).then(|| now + pause.max(least));
        }
        if !(inbox.jobs.is_empty() && inbox.signalled.is_empty() && to_poll.is_empty()) {
            return (
                mem::take(&mut inbox.jobs),
                mem::take(&mut inbox.signalled),
                to_poll,
            );
        }
        inbox = match inbox.next_poll {
            Some(due) => {
                WAKE.wait_timeout(inbox, due - now)
                    .unwrap_or_else(PoisonError::into_inner)
                    .0
            }
            None => WAKE.wait(inbox).unwrap_or_else(PoisonError::into_inner),
        };
    }
}
