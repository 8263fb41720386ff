//! Releases that wait for user events.
//!
//! The specification forbids releasing any object but an event while commands wait on an
//! unfinished user event. A release waits for those that were open when it was asked for.

use std::{
    collections::VecDeque,
    mem::ManuallyDrop,
    sync::{Arc, Mutex},
};

use cl_core::{Owned, RetainRelease};

use super::ContextCore;
use crate::util::lock;

/// Values, oldest first, each with the count of user events that had opened before it.
#[derive(Default)]
pub(super) struct Deferred(Mutex<VecDeque<(u64, Box<dyn Send>)>>);

impl ContextCore {
    /// Drops `value` once the user events that commands wait on now are settled, so usually at once.
    pub(crate) fn release(&self, value: impl Send + 'static) {
        if self.waits_on_user_event() {
            self.defer(Box::new(value));
        }
    }

    fn defer(&self, value: Box<dyn Send>) {
        // Under this lock, so that the events cannot close before the value is filed.
        let open = self.user_events.lock();
        if let pending = open.numbers()
            && !pending.is_empty()
        {
            lock(&self.deferred.0).push_back((pending.end, value));
        }
    }

    /// Drops the values whose user events have all closed. The caller holds no lock.
    pub(crate) fn release_due(&self) {
        let open = self.user_events.lock();
        let (mut deferred, mut due) = (lock(&self.deferred.0), Vec::new());
        while let Some(value) = deferred.pop_front_if(|it| it.0 <= open.numbers().start) {
            due.push(value);
        }
        drop((deferred, open));
        drop(due);
    }
}

/// Owns a reference to a context's child, keeps the context alive, and
/// [releases](ContextCore::release) when dropped.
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
        let handle = unsafe { ManuallyDrop::take(&mut self.handle) };
        self.context.release(handle);
    }
}
