//! Makes safe query methods from cl-core's table of rows.

use cl_core::{
    cl_sys::CL_INVALID_VALUE,
    info::{Decode, Queryable, query},
};

use crate::{Error, Result};

/// Adds a method for each query of an object (`device`, `queue`, …) that does not give a handle.
///
/// The type needs `fn info_target(&self) -> impl Queryable`, which gives a live handle of that kind,
/// and `fn require_version(&self, feature: &'static str, needed: Version) -> Result<()>`.
macro_rules! methods {
    ($object:ident) => {
        cl_core::info::rows::$object!(crate::info::from_rows);
    };
}

macro_rules! from_rows {
    (
        values { $(#[$doc:meta] $constant:ident $method:ident: $ty:ty, $needs:tt;)* }
        handles $handles:tt
    ) => {$(
        #[$doc]
        ///
        #[doc = cl_core::describe_query!($constant $needs)]
        ///
        /// # Errors
        ///
        /// The driver lacks the query or refuses it, or its answer has the wrong size.
        // Only the queries that a program uses are then compiled.
        #[inline]
        pub fn $method(&self) -> crate::Result<$ty> {
            crate::info::require!(self, stringify!($constant), $needs);
            crate::info::guard!(self, $constant);
            // SAFETY: `self` keeps the target alive, the driver has the query, and it takes no
            // pointers as input.
            unsafe { crate::info::ask(self.info_target(), cl_core::cl_sys::$constant, stringify!($constant)) }
        }
    )*};
}

/// Returns early unless a row's needs are met. Only the rows of devices name extensions.
macro_rules! require {
    ($this:ident, $name:expr, []) => {};
    ($this:ident, $name:expr, [$extension:literal]) => {
        $this.require_extension($extension)?
    };
    ($this:ident, $name:expr, [($major:literal, $minor:literal)]) => {
        $this.require_version($name, cl_core::Version::new($major, $minor))?
    };
    ($this:ident, $name:expr, [$version:tt $extension:literal]) => {
        if !$this.has_extension($extension) {
            crate::info::require!($this, concat!($name, " without ", $extension), [$version]);
        }
    };
}

/// Returns early if a driver would crash in the query, or has lost the answer.
macro_rules! guard {
    ($this:ident, CL_PROGRAM_SOURCE) => {
        if let Some(source) = $this.kept_source() {
            return Ok(source);
        }
    };
    ($this:ident, CL_PROGRAM_KERNEL_NAMES) => {
        if let Some(names) = $this.listed_names()? {
            return Ok(names);
        }
    };
    ($this:ident, CL_PROGRAM_BINARY_SIZES) => {
        $this.check_kernel_names()?
    };
    ($this:ident, $constant:ident) => {};
}

pub(crate) use {from_rows, guard, methods, require};

/// Like [`query`], with the constant's `name` in the error.
///
/// # Safety
/// As [`query`].
pub(crate) unsafe fn ask<T: Decode>(object: impl Queryable, param: u32, name: &str) -> Result<T> {
    // SAFETY: the caller's contract is the same.
    match unsafe { query(object, param) } {
        Ok(answer) => Ok(answer),
        Err(error) => Err(Error::from(error).with_detail(name)),
    }
}

/// Gives `None` when the driver does not know a query or garbles its answer, and passes on a real
/// failure such as running out of memory.
pub(crate) fn optional<T>(answer: cl_core::Result<T>) -> Result<Option<T>> {
    match answer {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.code().is_none_or(|code| code == CL_INVALID_VALUE) => Ok(None),
        Err(error) => Err(error.into()),
    }
}
