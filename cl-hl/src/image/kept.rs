//! Work-arounds for drivers' faults with images.

use std::{mem::ManuallyDrop, sync::Arc};

use cl_core::{
    Owned,
    cl_sys::{cl_mem, cl_sampler},
};

use crate::{
    ImageShape, Result,
    context::{ContextCore, Held},
    memory::Memory,
    queue::{Access, Tracker, Use},
};

/// Whether this is a 1D image over a buffer on PoCL, which must be [kept](KeptImage), and must
/// not be given to `clEnqueueFillImage`: that crashes PoCL 3.
pub(crate) fn is_fragile(context: &ContextCore, shape: ImageShape) -> bool {
    context.quirks.launch_retains_too_little && matches!(shape, ImageShape::D1Buffer(_))
}

/// A reference to a 1D image over a buffer, which outlives the commands on that buffer.
///
/// For a launch PoCL takes a reference to the buffer only, and reads the image when the kernel
/// starts.
pub(crate) struct KeptImage {
    handle: Option<Held<cl_mem>>,
    buffer: Arc<Memory>,
}

impl KeptImage {
    pub(crate) fn new(image: &Memory, buffer: &Arc<Memory>) -> Result<Self> {
        // SAFETY: `image` keeps the object alive.
        let handle = unsafe { Owned::from_raw_retained(image.raw()) }?;
        Ok(Self {
            handle: Some(Held::new(handle, image.context())),
            buffer: buffer.clone(),
        })
    }
}

impl Drop for KeptImage {
    fn drop(&mut self) {
        self.buffer.tracker.drop_when_idle(self.handle.take());
    }
}

/// A reference to a sampler that outlives the launches that were given it.
///
/// PoCL takes no reference for a launch, and reads the sampler when the kernel starts.
pub(crate) struct KeptSampler {
    handle: ManuallyDrop<Held<cl_sampler>>,
    /// The queues that have used it, where that matters.
    users: Option<Tracker>,
}

impl KeptSampler {
    pub(crate) fn new(handle: Owned<cl_sampler>, context: &Arc<ContextCore>) -> Self {
        Self {
            handle: ManuallyDrop::new(Held::new(handle, context)),
            users: context
                .quirks
                .launch_retains_too_little
                .then(|| Tracker::new(context)),
        }
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_sampler {
        self.handle.raw()
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextCore> {
        &self.handle.context
    }

    /// What a launch declares.
    #[inline]
    pub(crate) fn usage(&self) -> Option<Use<'_>> {
        self.users
            .as_ref()
            .map(|users| Use::new(users, Access::Read))
    }
}

impl Drop for KeptSampler {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let handle = unsafe { ManuallyDrop::take(&mut self.handle) };
        if let Some(users) = &self.users {
            users.drop_when_idle(handle);
        }
    }
}
