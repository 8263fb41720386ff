//! What `cargo xtask bindgen` makes of the Khronos headers.

// Each unsafe block is the driver call that its function's contract describes, or adopts the
// reference which that call returned.
#![allow(clippy::undocumented_unsafe_blocks, clippy::too_many_arguments)]

pub(crate) mod core_calls;
pub(crate) mod ext_calls;
pub(crate) mod status;
