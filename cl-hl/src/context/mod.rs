//! Contexts: the devices that share memory, programs and events.

mod admit;
mod attachments;
mod builder;
mod core;
mod deferred;
mod exit;
mod health;
pub(crate) mod user_events;

use std::{fmt, sync::Arc};

use attachments::Attachments;
pub(crate) use attachments::IdleMemory;
pub use builder::ContextBuilder;
use cl_core::{Owned, Version, call, cl_sys::cl_context};
pub(crate) use deferred::Held;

pub(crate) use self::core::ContextCore;
use crate::{Device, Result, event::notifier, raw::raw_handle};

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
    pub(crate) attachments: Arc<Attachments>,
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
