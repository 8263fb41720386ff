//! The owned handle of a context's child.

use std::{mem::ManuallyDrop, sync::Arc};

use cl_core::{Owned, RetainRelease};

use super::ContextCore;

/// Owns a reference, keeps the context alive, and releases only when no gate is open.
pub(crate) struct Held<T: RetainRelease + 'static> {
    handle: ManuallyDrop<Owned<T>>,
    pub(crate) context: Arc<ContextCore>,
}

impl<T: RetainRelease> Held<T> {
    pub(crate) fn new(handle: Owned<T>, context: &Arc<ContextCore>) -> Self {
        Self {
            handle: ManuallyDrop::new(handle),
            context: context.clone(),
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> T {
        self.handle.as_raw()
    }
}

impl<T: RetainRelease> Drop for Held<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        self.context
            .gates
            .drop_when_clear(unsafe { ManuallyDrop::take(&mut self.handle) });
    }
}
