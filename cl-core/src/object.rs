//! Reference counting for each kind of handle.

use std::fmt::Debug;

use cl_sys::{
    CL_INVALID_VALUE, cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem,
    cl_platform_id, cl_program, cl_sampler,
};

use crate::{Result, call, info};

/// A raw handle to an OpenCL object. Copying one does not count as a reference.
pub trait ClObject: Copy + Debug {}

/// A handle whose object lives until its reference count falls to zero.
///
/// Both methods do nothing for a platform or a root device, which live for ever.
/// [`Owned`](crate::Owned) pairs the two calls for you.
pub trait RetainRelease: ClObject {
    /// Adds a reference, which the caller must later release.
    ///
    /// # Errors
    ///
    /// The driver refuses, as with `CL_OUT_OF_HOST_MEMORY`. No reference was added.
    ///
    /// # Safety
    ///
    /// The handle is live: someone holds a reference to it throughout the call.
    unsafe fn retain(&self) -> Result<()>;

    /// Gives up a reference.
    ///
    /// # Errors
    ///
    /// The driver refuses, as with `CL_INVALID_EVENT` or `CL_OUT_OF_RESOURCES`. Treat the
    /// reference as lost: trying again could release it twice.
    ///
    /// # Safety
    ///
    /// The caller owns the reference, and afterwards uses the handle only through another one.
    /// Unless the object is an event, no command is waiting on an unfinished user event.
    unsafe fn release(&mut self) -> Result<()>;
}

macro_rules! handles {
    ($($handle:ty: $retain:path, $release:path;)*) => {$(
        impl ClObject for $handle {}

        impl RetainRelease for $handle {
            #[inline]
            unsafe fn retain(&self) -> Result<()> {
                // SAFETY: the caller vouches that the handle is live.
                unsafe { $retain(*self) }
            }

            #[inline]
            unsafe fn release(&mut self) -> Result<()> {
                // SAFETY: the caller owns the reference and gives it up.
                unsafe { $release(*self) }
            }
        }
    )*};
}

handles! {
    cl_platform_id: uncounted, uncounted;
    cl_device_id: retain_device, release_device;
    cl_context: call::retain_context, call::release_context;
    cl_command_queue: call::retain_command_queue, call::release_command_queue;
    cl_mem: call::retain_mem_object, call::release_mem_object;
    cl_sampler: call::retain_sampler, call::release_sampler;
    cl_program: call::retain_program, call::release_program;
    cl_kernel: call::retain_kernel, call::release_kernel;
    cl_event: call::retain_event, call::release_event;
}

unsafe fn uncounted(_: cl_platform_id) -> Result<()> {
    Ok(())
}

unsafe fn retain_device(device: cl_device_id) -> Result<()> {
    // SAFETY: the caller's contract is that of `retain`.
    unsafe { if_sub_device(device, call::retain_device) }
}

unsafe fn release_device(device: cl_device_id) -> Result<()> {
    // SAFETY: the caller's contract is that of `release`.
    unsafe { if_sub_device(device, call::release_device) }
}

/// Only sub-devices are counted. A driver before 1.2 has none and lacks the two entry points,
/// which the loader would call all the same.
unsafe fn if_sub_device(
    device: cl_device_id,
    count: unsafe fn(cl_device_id) -> Result<()>,
) -> Result<()> {
    // SAFETY: the device is live, and a driver that does not know the query refuses it.
    match unsafe { info::device::parent_device(device) } {
        Ok(parent) if parent.is_null() => Ok(()),
        // SAFETY: a device with a parent belongs to a driver that has both entry points.
        Ok(_) => unsafe { count(device) },
        Err(error) if error.code() == Some(CL_INVALID_VALUE) => Ok(()),
        Err(error) => Err(error),
    }
}
