//! Contexts: the devices that share memory, programs and events.

mod builder;
mod core;
mod gates;
mod held;

use std::{
    any::{Any, TypeId},
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex},
};

pub use builder::ContextBuilder;
use cl_core::{Owned, Version, call, cl_sys::cl_context};
pub(crate) use held::Held;

pub(crate) use self::core::ContextCore;
use crate::{Device, Pool, Result, event::notifier, raw::raw_handle, util::lock};

/// What is kept for as long as a [`Context`] or a [`Queue`](crate::Queue) of it is alive.
struct Attachments {
    pool: Pool,
    values: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

/// Groups devices so that they can share memory, programs and events.
///
/// Clones are the same context. It lives until the last object made from it is dropped.
///
/// ```
/// use cl_hl::{Context, Device};
///
/// let device = Device::best()?;
/// let context = Context::new(&device)?;
/// assert_eq!(context.devices(), [device]);
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_context")]
pub struct Context {
    pub(crate) core: Arc<ContextCore>,
    attachments: Arc<Attachments>,
}

impl Context {
    /// Creates a context for one device.
    ///
    /// # Errors
    /// As [`ContextBuilder::build`].
    pub fn new(device: &Device) -> Result<Self> {
        Self::builder(std::slice::from_ref(device)).build()
    }

    /// Starts a context for several devices of one platform, or one with options.
    pub fn builder(devices: &[Device]) -> ContextBuilder {
        ContextBuilder::new(devices)
    }

    /// Returns the devices, in the order they were given. There is at least one.
    pub fn devices(&self) -> &[Device] {
        &self.core.devices
    }

    /// Returns the context's pool of reusable buffers.
    pub fn pool(&self) -> &Pool {
        &self.attachments.pool
    }

    /// Returns the context's one value of type `T`, calling `init` if there is none yet.
    ///
    /// A library keeps its programs or scratch memory here. The value is dropped with the last
    /// `Context` or [`Queue`](crate::Queue), so it must not hold either, or it leaks. Racing
    /// threads may each call `init`; all get the same value.
    ///
    /// # Errors
    /// Returns the error of `init`, and keeps nothing.
    pub fn cached<T: Any + Send + Sync>(&self, init: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let key = TypeId::of::<T>();
        let known = lock(&self.attachments.values).get(&key).cloned();
        if let Some(Ok(value)) = known.map(Arc::downcast) {
            return Ok(value);
        }
        // `init` may use the cache itself, so it runs without the lock.
        let fresh = Arc::new(init()?);
        let kept = lock(&self.attachments.values)
            .entry(key)
            .or_insert_with(|| fresh.clone())
            .clone();
        Ok(kept.downcast().unwrap_or(fresh))
    }

    /// Runs `callback` on the callback thread once the driver has destroyed the context.
    ///
    /// # Errors
    /// Fails before OpenCL 3.0.
    #[doc(alias = "clSetContextDestructorCallback")]
    pub fn on_release(&self, callback: impl FnOnce() + Send + 'static) -> Result<()> {
        self.require_version("a context destructor callback", Version::V3_0)?;
        notifier::on_destruction(callback, |notify, data| {
            // SAFETY: the context is live, and `notify` accepts `data` exactly once.
            unsafe { call::set_context_destructor_callback(self.raw(), Some(notify), data) }
        })
    }

    crate::info::methods!(context);

    raw_handle!(cl_context, "It has OpenCL 1.2 devices or later.");

    fn raw(&self) -> cl_context {
        self.core.raw()
    }

    fn adopt(handle: Owned<cl_context>) -> Result<Self> {
        Ok(ContextCore::adopt(handle)?.public())
    }

    fn info_target(&self) -> cl_context {
        self.raw()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.core.require_version(feature, needed)
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Context {}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context")
            .field("raw", &self.raw())
            .field("devices", &self.devices())
            .finish()
    }
}
