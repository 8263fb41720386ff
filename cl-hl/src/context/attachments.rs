//! What a context keeps for as long as users hold a `Context`, `Queue` or `UserEvent` of it.

use std::{
    any::{Any, TypeId},
    sync::{Arc, Condvar, Mutex, OnceLock, PoisonError},
};

use super::{Context, ContextCore, exit::Abandoned};
use crate::{
    Result,
    util::{Map, lock},
    worker::this_thread,
};

/// Memory that is kept for reuse, and given up when the driver has no more.
pub(crate) trait IdleMemory: Any + Send + Sync {
    /// Frees it, and returns its bytes.
    fn free(&self) -> u64;
}

/// These may hold the context's children, which is why the children do not hold them.
pub(crate) struct Attachments {
    core: Arc<ContextCore>,
    pub(crate) abandoned: Abandoned,
    pub(crate) pool: OnceLock<Box<dyn IdleMemory>>,
    values: Mutex<Map<TypeId, Value>>,
    made: Condvar,
}

crate::util::send_and_sync! {
    Attachments: core abandoned pool values made
}

enum Value {
    /// By [this thread](this_thread).
    BeingMade(usize),
    Made(Arc<dyn Any + Send + Sync>),
}

impl Attachments {
    pub(super) fn new(core: &Arc<ContextCore>) -> Self {
        Self {
            core: core.clone(),
            abandoned: Abandoned::default(),
            pool: OnceLock::new(),
            values: Mutex::default(),
            made: Condvar::new(),
        }
    }
}

impl Drop for Attachments {
    fn drop(&mut self) {
        self.core.prepare_for_exit();
    }
}

impl Context {
    /// Returns the context's one value of type `T`, calling `init` if there is none yet.
    ///
    /// A library keeps its programs or scratch memory here. The value is dropped with the last
    /// `Context`, [`Queue`](crate::Queue) or [`UserEvent`](crate::UserEvent), so it must not hold
    /// one, or it leaks. Threads that ask while `init` runs wait for its value.
    ///
    /// # Errors
    /// Returns the error of `init`, and keeps nothing.
    pub fn cached<T: Any + Send + Sync>(&self, init: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        /// Wakes the waiting threads, one of which takes over if no value was made.
        struct Making<'a>(&'a Attachments, TypeId);

        impl Drop for Making<'_> {
            fn drop(&mut self) {
                let mut values = lock(&self.0.values);
                if let Some(Value::BeingMade(_)) = values.get(&self.1) {
                    values.remove(&self.1);
                }
                self.0.made.notify_all();
            }
        }

        let (own, key) = (&*self.attachments, TypeId::of::<T>());
        let known = |values: &Map<TypeId, Value>| match values.get(&key) {
            Some(Value::Made(value)) => value.clone().downcast().ok(),
            _ => None,
        };
        let is_busy = |values: &mut Map<TypeId, Value>| matches!(values.get(&key), Some(Value::BeingMade(by)) if *by != this_thread());
        let values = own.made.wait_while(lock(&own.values), is_busy);
        let mut values = values.unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known(&values) {
            return Ok(value);
        }
        values.insert(key, Value::BeingMade(this_thread()));
        // `init` may use the cache itself, even for a `T`.
        drop(values);
        let _making = Making(own, key);
        let fresh = Arc::new(init()?);
        let mut values = lock(&own.values);
        let kept = known(&values).unwrap_or_else(|| fresh.clone());
        values.insert(key, Value::Made(kept.clone()));
        Ok(kept)
    }
}
