//! Sharing memory and signals with GL, EGL, Vulkan and other APIs.

mod argument;
mod egl;
mod external_memory;
mod external_semaphore;
mod foreign;
mod gl;
mod handle;
mod semaphore;
mod semaphore_core;
mod semaphore_revisions;

use cl_core::cl_sys::Extension;
pub use external_semaphore::{ExternalSemaphore, SemaphoreHandleType};
pub use foreign::{Acquired, Foreign};
pub use gl::GlContext;
pub use handle::ExternalHandle;
pub use semaphore::Semaphore;

use crate::{Device, Result};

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
