//! The four raw-handle methods that every owning type has.

use cl_core::RetainRelease;

/// Takes a reference for the caller of `into_raw`, or reports the failure and gives null.
///
/// # Safety
/// `raw` is a live handle.
pub(crate) unsafe fn hand_over<T>(raw: *mut T) -> *mut T
where
    *mut T: RetainRelease,
{
    // SAFETY: the caller keeps the handle alive.
    let retained = unsafe { raw.retain() };
    let handed = if retained.is_ok() {
        raw
    } else {
        std::ptr::null_mut()
    };
    crate::util::report("into_raw", retained.map_err(Into::into));
    handed
}

/// Writes `as_raw`, `into_raw`, `from_raw` and `from_raw_retained` for a type that has
/// `fn raw(&self) -> $raw` and `fn adopt(Owned<$raw>) -> Result<Self>`.
///
/// `$contract` is what adoption asks for beyond a live handle. `$detach` runs on the value
/// before its handle leaves.
macro_rules! raw_handle {
    ($raw:ident, $contract:literal $(, $detach:expr)?) => {
        #[doc = concat!("Returns the `", stringify!($raw), "` without taking a reference.")]
        ///
        /// Work that is enqueued through it is not ordered or checked by this crate.
        #[inline]
        pub fn as_raw(&self) -> cl_core::cl_sys::$raw {
            self.raw()
        }

        #[doc = concat!("Hands a reference to the `", stringify!($raw), "` over to the caller.")]
        ///
        /// If the driver refuses the reference, the result is null and the
        /// [hook](crate::hook) is told.
        #[must_use = "the reference leaks unless it is released"]
        pub fn into_raw(self) -> cl_core::cl_sys::$raw {
            let this = self;
            $(let this = $detach(this);)?
            // SAFETY: `this` holds a reference until the function returns.
            unsafe { $crate::raw::hand_over(this.raw()) }
        }

        #[doc = concat!("Adopts the caller's reference to a `", stringify!($raw), "`.")]
        ///
        /// # Errors
        /// Fails, and releases the reference, if the driver cannot describe the object or it
        /// does not fit this type.
        ///
        /// # Safety
        /// `raw` is a live handle, and the caller owns a reference that it will not release.
        #[doc = $contract]
        pub unsafe fn from_raw(raw: cl_core::cl_sys::$raw) -> $crate::Result<Self> {
            // SAFETY: the caller gives up its reference.
            Self::adopt(unsafe { cl_core::Owned::from_raw(raw) })
        }

        #[doc = concat!("Takes a new reference to a `", stringify!($raw), "`.")]
        ///
        /// # Errors
        /// Fails if the driver cannot retain or describe the object, or it does not fit this
        /// type.
        ///
        /// # Safety
        /// `raw` is a live handle.
        #[doc = $contract]
        pub unsafe fn from_raw_retained(raw: cl_core::cl_sys::$raw) -> $crate::Result<Self> {
            // SAFETY: the caller keeps the handle alive during the call.
            Self::adopt(unsafe { cl_core::Owned::from_raw_retained(raw) }?)
        }
    };
}

pub(crate) use raw_handle;
