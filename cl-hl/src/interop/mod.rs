//! Sharing memory and signals with GL, EGL, Direct3D, Vulkan and other APIs.

mod argument;
mod d3d11;
mod egl;
mod external_memory;
mod external_semaphore;
mod foreign;
mod gl;
mod handle;
mod owner;
mod semaphore;
mod semaphore_core;
mod semaphore_revisions;

use std::fmt::Debug;

use cl_core::{
    cl_sys::{Extension, cl_context_properties},
    types::MemFlags,
};
pub use external_semaphore::{ExternalSemaphore, SemaphoreHandleType};
pub use foreign::{Acquired, Foreign};
pub use gl::GlContext;
pub use handle::ExternalHandle;
pub use owner::ForeignApi;
pub use semaphore::Semaphore;

use crate::{Context, ContextBuilder, Device, Error, Result};

/// Returns an extension's entry points if all of `devices`, of which there are some, list it.
fn table<E: Extension>(devices: &[Device]) -> Result<E> {
    for device in devices {
        device.require_extension(E::NAME)?;
        // Every revision before 2.0 has the calls and constants that are used here.
        if let Some(revision) = device.extension_version(E::NAME)
            && revision >= crate::Version::V2_0
        {
            let feature = format!("a known revision of {} (it has {revision})", E::NAME);
            return Err(device.unsupported(&feature));
        }
    }
    devices[0].platform().extension()
}

impl ContextBuilder {
    /// Adds the properties that name another API's context, if every device has the extension.
    fn share<E: Extension>(mut self, properties: &[cl_context_properties]) -> Result<Self> {
        for device in &self.devices {
            device.require_extension(E::NAME)?;
        }
        self.properties.extend(properties);
        Ok(self)
    }
}

/// Returns an extension's entry points if the context has one of the properties that the builder's
/// `method` adds. Drivers crash on a context that has none.
fn shared_table<E: Extension>(
    context: &Context,
    names: &[cl_context_properties],
    method: &str,
) -> Result<E> {
    let table = table(context.devices())?;
    let properties = context.properties()?;
    if properties.iter().step_by(2).any(|it| names.contains(it)) {
        return Ok(table);
    }
    Err(Error::invalid(format!(
        "the context was built without `{method}`"
    )))
}

/// Adds the other API's object to the error of the call that was to share it.
fn refused(
    kind: &str,
    object: impl Debug,
    flags: MemFlags,
) -> impl FnOnce(cl_core::Error) -> Error {
    move |error| Error::from(error).with_detail(format!("{kind} {object:?}, {flags:?}"))
}
