//! Keeps the callback thread out of a driver that `exit` is tearing down.
//!
//! On Unix other threads run on during `exit`, and Intel's runtime then answers them with
//! garbage. Exit handlers run newest first, so one that is registered after the driver has loaded
//! can stop the thread in time.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::util::lock;

struct State {
    exiting: bool,
    working: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    exiting: false,
    working: false,
});
static CHANGED: Condvar = Condvar::new();

/// Registers the handler. Call it once, after the driver has loaded.
pub(crate) fn arm() {
    #[cfg(unix)]
    {
        /// A user's closure may block for ever, or be the one that called `exit`.
        const PATIENCE: std::time::Duration = std::time::Duration::from_millis(250);

        extern "C" fn stop() {
            let mut state = lock(&STATE);
            state.exiting = true;
            drop(CHANGED.wait_timeout_while(state, PATIENCE, |state| state.working));
        }
        // SAFETY: the handler is a plain function. If it is refused, exit is no worse than without.
        unsafe { libc::atexit(stop) };
    }
}

/// Makes `exit` wait until the result is dropped. Once `exit` has begun, this never returns.
pub(crate) fn hold_off() -> impl Drop {
    struct Working;
    impl Drop for Working {
        fn drop(&mut self) {
            lock(&STATE).working = false;
            CHANGED.notify_all();
        }
    }
    let idle = CHANGED.wait_while(lock(&STATE), |state| state.exiting);
    idle.unwrap_or_else(PoisonError::into_inner).working = true;
    Working
}
