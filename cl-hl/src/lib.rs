//! A safe, complete and fast OpenCL API.
//!
//! # The first ten things
//!
//! | To | Use |
//! |---|---|
//! | choose a device | [`Device::best`], then [`Context::new`] |
//! | run commands | [`Queue::new`] |
//! | put data on the device | [`Buffer::from_slice`], [`Buffer::zeroed`], [`Queue::write`] |
//! | get it back | [`Queue::read_to_vec`], [`Queue::read`] |
//! | use a part of a buffer | [`Buffer::slice`], [`Buffer::slice_mut`] |
//! | call your own kernels | [`kernels!`] |
//! | launch a kernel chosen at run time | [`Program::build`], [`Program::kernel`], [`Kernel::launch`] |
//! | share a struct with a kernel | [`ClType`](trait@ClType) |
//! | compute with no kernel | `algorithms`: expressions, reductions, scans, sorts, random numbers |
//! | wait for a command, await it or time it | [`Queue::after`], which returns its [`Event`] |
//!
//! ```
#![doc = include_str!("../examples/saxpy.rs")]
//! ```
//!
//! Every object is released by `Drop`, in any order, and commands on the same memory are ordered
//! across queues. Only what cannot be checked is `unsafe`, which in most programs is the promise
//! that a kernel stays in bounds.
//!
//! # The rest, by task
//!
//! | Task | Items |
//! |---|---|
//! | devices | [`Platform`], [`Partition`], [`DeviceReport`] |
//! | memory | [`BufferBuilder`], [`View`], [`Mapped`], [`Pool`], [`Shared`], [`Pipe`] |
//! | images | [`Image`], [`UntypedImage`], [`Region`], [`Sampler`] |
//! | transfers | [`scope`], [`Transfer`], [`Rect`], [`PinnedVec`], [`HostBuffer`], [`Stream`] |
//! | programs | [`ProgramBuilder`], [`Linkable`], [`SpirvBuilder`] |
//! | arguments | [`Args`], [`KernelArg`], [`Local`], [`SameAs`], [`Unchecked`], [`vector`] |
//! | ranges | [`NdRange`], [`DynRange`] |
//! | scheduling | [`QueueBuilder`], [`UserEvent`], [`CommandBuffer`], [`DeviceQueue`] |
//! | other code's objects | [`Queue::raw_write`], [`Buffer::from_raw_on`], [`Foreign`], [`Semaphore`] |
//! | profiling | [`Profile`], [`Timeline`] |
//! | errors | [`Error`], [`ErrorKind`], [`Refused`], [`hook`] |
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
