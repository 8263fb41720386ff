//! Storage that the driver points into.

use std::{
    panic::{self, AssertUnwindSafe},
    ptr::NonNull,
};

/// Boxed storage that stays where it is, and that Rust makes no claim on. Dropping this leaks it.
pub(super) struct RawBox<S>(NonNull<S>);

// SAFETY: it owns an `S`.
unsafe impl<S: Send> Send for RawBox<S> {}
// SAFETY: a shared reference gives no access to the `S`.
unsafe impl<S> Sync for RawBox<S> {}

impl<S> RawBox<S> {
    /// Moves `storage` to the heap and calls `lend`, whose borrow stays valid until the storage
    /// is taken back. It enqueues nothing, so the storage is dropped if it panics.
    ///
    /// # Safety
    /// The borrow is not used after that.
    pub(super) unsafe fn new<'s, R>(storage: S, lend: impl FnOnce(&'s mut S) -> R) -> (Self, R)
    where
        S: 's,
    {
        let mut boxed = Self(NonNull::from(Box::leak(Box::new(storage))));
        // SAFETY: the box was just leaked, so this is the only reference.
        let storage = unsafe { boxed.0.as_mut() };
        match panic::catch_unwind(AssertUnwindSafe(|| lend(storage))) {
            Ok(result) => (boxed, result),
            Err(payload) => {
                // SAFETY: no command uses the storage.
                drop(unsafe { boxed.take_back() });
                panic::resume_unwind(payload)
            }
        }
    }

    /// # Safety
    /// Nothing else points into the storage.
    pub(super) unsafe fn get_mut(&mut self) -> &mut S {
        // SAFETY: the caller vouches that this is the only reference.
        unsafe { self.0.as_mut() }
    }

    /// # Safety
    /// The driver has finished with the storage.
    pub(super) unsafe fn take_back(self) -> S {
        // SAFETY: the pointer came from a box, and nothing else refers to its contents.
        *unsafe { Box::from_raw(self.0.as_ptr()) }
    }
}
