//! What `cargo xtask bindgen` makes of the Khronos headers.

// Names are spelled as in C, where the specification documents them.
#![allow(missing_docs, non_camel_case_types, non_snake_case, non_upper_case_globals)]
// The only unsafe operations are zeroing a C structure, and `load`, whose contract covers it.
#![allow(clippy::undocumented_unsafe_blocks, clippy::missing_transmute_annotations)]
#![allow(clippy::approx_constant, clippy::excessive_precision, clippy::type_complexity)]

mod constants;
pub mod ext;
mod layouts;
mod table;
mod types;
mod vectors;

pub use constants::*;
pub use table::*;
pub use types::*;
pub use vectors::*;
