//! Sharing with EGL, through `cl_khr_egl_image` and `cl_khr_egl_event`.

use std::{ffi::c_void, ptr};

use cl_core::{call, types::MemFlags};

use super::{Foreign, owner::Owner, table};
use crate::{Context, Event, Image, Pixel, Result};

impl<P: Pixel> Foreign<Image<P>> {
    /// Shares an `EGLImage`. `flags` is `READ_ONLY`, `WRITE_ONLY` or `READ_WRITE`.
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_egl_image`, the driver refuses the image, or its format
    /// is not that of `P`.
    ///
    /// # Safety
    /// `image` is a live image of the live `display`, and all its other users
    /// allow [exclusive use](Foreign#exclusive-use).
    #[doc(alias = "clCreateFromEGLImageKHR")]
    pub unsafe fn from_egl_image(
        context: &Context,
        flags: MemFlags,
        display: *mut c_void,
        image: *mut c_void,
    ) -> Result<Self> {
        let (table, raw) = (table(context.devices())?, context.as_raw());
        // SAFETY: the context is live, and the caller vouches for the handles.
        let handle = unsafe {
            call::create_from_egl_image_khr(&table, raw, display, image, flags.bits(), ptr::null())
        }?;
        Ok(Self::new(Image::wrap(handle)?, Owner::Egl(table)))
    }
}

impl Event {
    /// Follows an EGL fence. OpenCL accepts the event in the wait list of an
    /// [acquire](crate::Queue::acquire) only.
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_egl_event`, or the driver refuses the fence.
    ///
    /// # Safety
    /// `sync` is a live `EGLSync` of the live `display`.
    #[doc(alias = "clCreateEventFromEGLSyncKHR")]
    pub unsafe fn from_egl_sync(
        context: &Context,
        display: *mut c_void,
        sync: *mut c_void,
    ) -> Result<Self> {
        let (table, raw) = (table(context.devices())?, context.as_raw());
        // SAFETY: the context is live, and the caller vouches for the handles.
        Self::adopt(unsafe { call::create_event_from_egl_sync_khr(&table, raw, sync, display) }?)
    }
}
