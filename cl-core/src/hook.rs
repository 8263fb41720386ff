//! Reports failures that have no caller to return to, such as one in `Drop`.
//!
//! ```
//! use cl_core::hook::{self, Incident};
//!
//! let (sender, incidents) = std::sync::mpsc::channel();
//! hook::set(move |incident| drop(sender.send(incident.to_string())));
//! hook::report(Incident::CallbackPanicked("oh no".into()));
//! assert_eq!(incidents.recv().unwrap(), "a callback panicked: oh no");
//! ```

use std::io::{self, Write};
use std::mem;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, PoisonError, RwLock};

use crate::Error;

type Hook = Arc<dyn Fn(&Incident) + Send + Sync>;

static HOOK: RwLock<Option<Hook>> = RwLock::new(None);

/// A failure that could not be returned. The [module](self) has an example.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Incident {
    /// The driver refused to release an object, which has therefore leaked.
    #[error("an object could not be released: {0}")]
    ReleaseFailed(Error),
    /// A callback panicked with this message.
    #[error("a callback panicked: {0}")]
    CallbackPanicked(String),
    /// Some other clean-up failed, as the message describes.
    #[error("clean-up failed: {0}")]
    CleanupFailed(String),
}

/// Sends this process's incidents to `hook`, in place of standard error or an earlier hook.
///
/// It runs on the thread where the incident happened, possibly during unwinding.
pub fn set(hook: impl Fn(&Incident) + Send + Sync + 'static) {
    let mut current = HOOK.write().unwrap_or_else(PoisonError::into_inner);
    let earlier = current.replace(Arc::new(hook));
    // What the earlier hook owns may report an incident as it is dropped.
    drop(current);
    drop(earlier);
}

/// Hands an incident to the hook. With no hook, or one that panics, it goes to standard error.
#[cold]
pub fn report(incident: Incident) {
    let hook = HOOK.read().unwrap_or_else(PoisonError::into_inner).clone();
    match catch_unwind(AssertUnwindSafe(|| hook.map(|hook| hook(&incident)))) {
        Ok(Some(())) => return,
        Ok(None) => {}
        // A panic's payload can itself panic when it is dropped.
        Err(payload) => mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload)))),
    }
    // There is nowhere left to report a failure to write.
    let _ = writeln!(io::stderr(), "OpenCL: {incident}");
}
