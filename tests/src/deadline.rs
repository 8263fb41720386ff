//! Turns a hang into a failure.

use std::sync::mpsc::{RecvTimeoutError, channel};
use std::{env, panic::Location, process, thread, time::Duration};

/// Runs `work` on this thread, and aborts the test binary, naming the test, if it takes over `seconds`.
///
/// A thread stuck in a driver cannot be unwound, so the whole process has to go. Where
/// everything is slower, `CL_TEST_SLOWDOWN` multiplies the time.
#[track_caller]
pub fn within<R>(seconds: u64, work: impl FnOnce() -> R) -> R {
    within_as(
        format!("{} at {}", crate::test_name(), Location::caller()),
        seconds,
        work,
    )
}

/// Like [`within`], with `what` in the message.
pub(crate) fn within_as<R>(what: String, seconds: u64, work: impl FnOnce() -> R) -> R {
    let slowdown = env::var("CL_TEST_SLOWDOWN");
    let seconds = seconds * slowdown.map_or(1, |it| it.parse().expect("a whole number"));
    let (_running, ended) = channel::<()>();
    thread::spawn(move || {
        if ended.recv_timeout(Duration::from_secs(seconds)) == Err(RecvTimeoutError::Timeout) {
            crate::announce(&format!("HANG: {what} did not end within {seconds} s"));
            process::abort();
        }
    });
    work()
}
