//! Storage that the driver points into.

use std::{
    panic::{self, AssertUnwindSafe},
    ptr::NonNull,
};

/// Boxed storage that stays where it is, and that Rust makes no claim on. Dropping this leaks it.
pub(super) struct Lent<S>(NonNull<S>);

// SAFETY: it owns an `S`.
unsafe impl<S: Send> Send for Lent<S> {}
// SAFETY: a shared reference gives no access to the `S`.
unsafe impl<S> Sync for Lent<S> {}

impl<S> Lent<S> {
    /// Moves `storage` to the heap and calls `lend`, whose pointers into it stay valid until it
    /// is taken back. It enqueues nothing, so the storage is dropped if it panics.
    pub(super) fn new<R>(storage: S, lend: impl FnOnce(&mut S) -> R) -> (Self, R) {
        let mut lent = Self(NonNull::from(Box::leak(Box::new(storage))));
        // SAFETY: the box was just leaked, so this is the only reference.
        let storage = unsafe { lent.0.as_mut() };
        match panic::catch_unwind(AssertUnwindSafe(|| lend(storage))) {
            Ok(result) => (lent, result),
            Err(payload) => {
                // SAFETY: no command uses the storage.
                drop(unsafe { lent.take_back() });
                panic::resume_unwind(payload)
            }
        }
    }

    /// # Safety
    /// The driver has finished with the storage.
    pub(super) unsafe fn take_back(self) -> S {
        // SAFETY: the pointer came from a box, and nothing else refers to its contents.
        *unsafe { Box::from_raw(self.0.as_ptr()) }
    }
}
