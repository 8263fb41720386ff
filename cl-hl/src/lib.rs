//! A safe, complete and fast OpenCL API.
//!
//! ```
#![doc = include_str!("../examples/saxpy.rs")]
//! ```
//!
//! Every object is released by `Drop`, in any order. Only what cannot be checked is `unsafe`,
//! which in most programs is [`Kernel::launch`] alone.
//!
//! # Why commands fail
//!
//! Besides its own checks, any command of a [`Queue`] returns an error if:
//! - its memory or an event of its wait list belongs to another context;
//! - its memory is [mapped](Mapped) in a way that conflicts with it, or its flags forbid it;
//! - an event of its wait list has failed, or an earlier failure has
//!   [poisoned](ErrorKind::Poisoned) the context;
//! - the driver refuses it, usually for lack of memory.

#[cfg(feature = "algorithms")]
pub mod algorithms;
#[cfg(feature = "ndarray")]
mod array;
mod command_buffer;
mod context;
mod device;
mod error;
mod event;
mod geometry;
mod image;
mod info;
mod interop;
mod kernel;
mod memory;
mod program;
mod queue;
mod raw;
mod shared;
mod signature;
mod stream;
mod timeline;
mod transfer;
mod util;
pub mod vector;
mod worker;

pub use bytemuck;
pub use cl_core::{self, Status, Version, hook, types::*};
pub use command_buffer::*;
pub use context::*;
pub use device::*;
pub use error::*;
pub use event::*;
pub use geometry::*;
pub use image::*;
pub use interop::*;
pub use kernel::*;
pub use memory::*;
pub use program::*;
pub use queue::*;
pub use shared::*;
pub use signature::*;
pub use stream::*;
pub use timeline::*;
pub use transfer::*;
