//! A handle that owns one reference.

use std::mem::ManuallyDrop;

use crate::hook::{self, Incident};
use crate::{Result, RetainRelease};

/// Owns one reference to an OpenCL object, and releases it when dropped.
///
/// A release that fails in `Drop` goes to the [`hook`]; [`release`](Self::release) returns it.
///
/// ```
/// # use cl_core::{call, cl_sys, info};
/// # use std::ptr::{null, null_mut};
/// # let (mut platform, mut device) = (null_mut(), null_mut());
/// // SAFETY: the device is live, and the context lives as long as it is owned.
/// unsafe {
/// #   call::get_platform_ids(1, &mut platform, null_mut())?;
/// #   call::get_device_ids(platform, cl_sys::CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())?;
///     let context = call::create_context(null(), &[device], None, null_mut())?;
///     let second = context.try_clone()?;
///     drop(context);
///     assert_eq!(info::context::reference_count(second.as_raw())?, 1);
/// }
/// # Ok::<(), cl_core::Error>(())
/// ```
#[derive(Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Owned<T: RetainRelease>(T);

// SAFETY: safe methods only retain and release, which OpenCL allows on any thread and which
// `from_raw` demands of other handle types. Any further use of the handle is unsafe.
unsafe impl<T: RetainRelease> Send for Owned<T> {}
// SAFETY: as for `Send`; the driver changes the count atomically.
unsafe impl<T: RetainRelease> Sync for Owned<T> {}

impl<T: RetainRelease> Owned<T> {
    /// Adopts a reference that the caller owns.
    ///
    /// # Safety
    ///
    /// The caller owns a reference to `handle` and does not release it. The handle may be used on
    /// any thread, as all of OpenCL's may, and is dropped only when [`RetainRelease::release`]
    /// allows.
    #[inline]
    pub const unsafe fn from_raw(handle: T) -> Self {
        Self(handle)
    }

    /// Adds a reference to a handle that someone else owns, such as a query's answer.
    ///
    /// # Errors
    ///
    /// The driver refuses to retain it.
    ///
    /// # Safety
    ///
    /// `handle` is live. For the new reference, the contract is that of [`Self::from_raw`].
    #[inline]
    pub unsafe fn from_raw_retained(handle: T) -> Result<Self> {
        // SAFETY: the caller vouches that the handle is live.
        unsafe { handle.retain()? };
        Ok(Self(handle))
    }

    /// Gives the handle, which is live for as long as `self` is.
    #[inline]
    pub const fn as_raw(&self) -> T {
        self.0
    }

    /// Gives the handle together with its reference, which the caller must release.
    #[inline]
    #[must_use = "the reference leaks unless it is released"]
    pub fn into_raw(self) -> T {
        ManuallyDrop::new(self).0
    }

    /// Gives a second reference to the same object.
    ///
    /// # Errors
    ///
    /// The driver refuses to retain it.
    #[inline]
    pub fn try_clone(&self) -> Result<Self> {
        // SAFETY: `self` keeps the handle live.
        unsafe { Self::from_raw_retained(self.0) }
    }

    /// Releases the reference now.
    ///
    /// # Errors
    ///
    /// The driver refuses. The reference is then lost.
    #[inline]
    pub fn release(self) -> Result<()> {
        // SAFETY: `into_raw` hands over the reference, and nothing uses it afterwards.
        unsafe { self.into_raw().release() }
    }
}

impl<T: RetainRelease> Drop for Owned<T> {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: `self` owns the reference, and is not used again.
        if let Err(error) = unsafe { self.0.release() } {
            hook::report(Incident::ReleaseFailed(error));
        }
    }
}
