//! OpenCL with `Result`-returning calls, owned handles and typed queries.
//!
//! This layer adds no policy. [`call`] has an unsafe function for each entry point, [`Owned`]
//! releases what they create, [`info`] decodes queries, and [`types`] has the flags and enums.
//!
//! ```
//! use cl_core::{call, info};
//! use std::ptr;
//!
//! let mut platform = ptr::null_mut();
//! // SAFETY: there is room for the one platform asked for, and platforms live for ever.
//! let name = unsafe {
//!     call::get_platform_ids(1, &mut platform, ptr::null_mut())?;
//!     info::platform::name(platform)?
//! };
//! assert!(!name.is_empty());
//! # Ok::<(), cl_core::Error>(())
//! ```

mod error;
#[rustfmt::skip]
mod generated;
pub mod hook;
pub mod info;
mod marshal;
mod object;
mod owned;
mod status;
mod table;
pub mod types;
mod version;

pub use cl_sys;
pub use error::{Error, LinkError, Result};
pub use generated::status::Status;
pub use marshal::Events;
pub use object::{ClObject, RetainRelease};
pub use owned::Owned;
pub use table::{install, load_extension, table};
pub use version::Version;

/// One unsafe function for each entry point, named in snake case without `cl`.
///
/// Parameters keep C's order and types, but for these:
///
/// | In C | Here |
/// |---|---|
/// | the status, or `errcode_ret` | the `Result` |
/// | a new object with a reference count | [`Owned`] |
/// | `cl_bool` | `bool` |
/// | a count and an array that the driver reads | a slice, sent as null when empty |
/// | a wait list and the command's event | [`Events`] |
///
/// An extension's functions take its table first, which [`load_extension`] gives.
pub mod call {
    pub use crate::generated::core_calls::*;
    pub use crate::generated::ext_calls::*;
}
