//! Raw OpenCL 1.0 to 3.1, generated from the Khronos headers and loaded at run time.
//!
//! Types and constants have their C names. Entry points are fields of a table: [`Core`] for cl.h,
//! which [`open`] fills from the system's library, and one in [`ext`] for each extension. A program
//! builds with no SDK and starts with no driver.
//!
//! ```
//! let core = cl_sys::open()?;
//! let get_platform_ids = core.clGetPlatformIDs.expect("every OpenCL library has it");
//! let mut count = 0;
//! // SAFETY: asks only for the count, into a live variable.
//! let status = unsafe { get_platform_ids(0, std::ptr::null_mut(), &mut count) };
//! assert!(status == cl_sys::CL_SUCCESS || status == cl_sys::CL_PLATFORM_NOT_FOUND_KHR);
//! # Ok::<(), cl_sys::LoadError>(())
//! ```

#[rustfmt::skip]
mod generated;
mod library;
mod version;

use core::ffi::{CStr, c_void};

pub use generated::*;
pub use library::{LoadError, open};
pub use version::*;

/// The table of an extension's entry points, which belongs to one platform.
///
/// ```
/// use cl_sys::{Extension, ext::KhrSemaphore};
///
/// // SAFETY: null stands for a missing function.
/// let table = unsafe { KhrSemaphore::load(|_name| std::ptr::null()) };
/// assert!(table.clRetainSemaphoreKHR.is_none());
/// assert_eq!(KhrSemaphore::NAME, "cl_khr_semaphore");
/// ```
pub trait Extension: Copy + Send + Sync + 'static {
    /// The name under which platforms and devices list the extension.
    const NAME: &'static str;

    /// Fills the table with the address that `resolve` gives for each name.
    ///
    /// Resolve with `clGetExtensionFunctionAddressForPlatform`: a symbol that the library exports
    /// may belong to another platform.
    ///
    /// # Safety
    ///
    /// Each address is null, or that of the named function with its C signature, and stays valid
    /// while the table or a copy of it is used.
    unsafe fn load(resolve: impl FnMut(&CStr) -> *const c_void) -> Self;
}
