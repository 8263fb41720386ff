//! The process's one table of core entry points, and the tables of extensions.

use std::ptr;
use std::sync::{Arc, OnceLock};

use cl_sys::{Core, Extension, cl_platform_id};

use crate::error::Kind;
use crate::marshal::present;
use crate::{Error, Result};

static TABLE: OnceLock<Core> = OnceLock::new();

/// Sends every call in this process through `core`, in place of the system's library.
///
/// # Errors
///
/// A table is already in use, because one was installed or a call was made.
///
/// # Safety
///
/// Each function behaves as the specification says its entry point does, for the rest of the
/// process. Safe code relies on that, as it does with a driver.
pub unsafe fn install(core: Core) -> Result<()> {
    TABLE.set(core).map_err(|_| Error::new(Kind::TableInUse))
}

/// Gives the table that calls go through, opening the system's library if none is in use yet.
///
/// # Errors
///
/// No library can be opened. The error lists the names tried, and the next call tries again.
#[inline]
pub fn table() -> Result<&'static Core> {
    TABLE.get().map_or_else(open, Ok)
}

#[cold]
fn open() -> Result<&'static Core> {
    let core = cl_sys::open().map_err(|error| Error::new(Kind::NotLoaded(Arc::new(error))))?;
    Ok(TABLE.get_or_init(|| core))
}

/// Gives an extension's table for one platform. An entry point that it lacks is `None`.
///
/// An address proves nothing: before a call, check that the device lists [`Extension::NAME`].
///
/// # Errors
///
/// No library can be opened, or it predates OpenCL 1.2.
///
/// # Safety
///
/// `platform` is a platform of OpenCL 1.2 or later.
pub unsafe fn load_extension<E: Extension>(platform: cl_platform_id) -> Result<E> {
    present(
        "clGetExtensionFunctionAddressForPlatform",
        table()?.clGetExtensionFunctionAddressForPlatform,
    )?;
    // SAFETY: the caller vouches for the platform, which answers each name with null or with its
    // own function of that name. Drivers are never unloaded.
    Ok(unsafe {
        E::load(|name| {
            crate::call::get_extension_function_address_for_platform(platform, name.as_ptr())
                .map_or(ptr::null(), |address| address.cast_const())
        })
    })
}
