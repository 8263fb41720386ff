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
mod image;
mod info;
mod interop;
mod kernel;
mod memory;
mod platform;
mod program;
mod queue;
mod quirks;
mod raw;
mod shared;
mod stream;
mod timeline;
mod transfer;
mod util;
pub mod vector;

pub use bytemuck;
pub use cl_core::{self, Status, Version, hook, types::*};
pub use command_buffer::{CommandBuffer, Dispatch, Lent, Recorder};
pub use context::{Context, ContextBuilder};
pub use device::{Device, DeviceReport, Partition};
pub use error::{Error, ErrorKind, Refused, Result};
pub use event::{Event, Profile, UserEvent};
pub use image::{
    AsRegion, AsRegionMut, Image, ImageBuilder, ImageShape, MappedImage, MappedImageMut, Region,
    RegionMut, Sampler, SamplerBuilder,
    pixel::{self, Pixel, Rgba8},
};
pub use interop::{
    Acquired, ExternalHandle, ExternalSemaphore, Foreign, GlContext, Semaphore, SemaphoreHandleType,
};
pub use kernel::{
    Extent, Kernel, KernelArg, KernelArgs, Local, NdRange, Null, Parameter, Parent, SubGroupInfo,
    WorkGroupInfo,
};
pub use memory::{
    AsView, AsViewMut, Buffer, BufferBuilder, ClMem, GlObjectInfo, Mapped, MappedMut, Pipe, Pool,
    PoolStats, Untyped, View, ViewMut,
};
pub use platform::Platform;
pub use program::{
    BuildInfo, CacheUse, Linkable, MacroValue, Program, ProgramBuilder, SpirvBuilder,
};
pub use queue::{
    After, DeviceQueue, DeviceQueueBuilder, Mode, Plain, Priority, Queue, QueueBuilder, Throttle,
};

pub use shared::{
    AllocationInfo, AsShared, AsSharedMut, Linked, Links, Shared, SharedGuard, SharedGuardMut,
    SharedKind, SharedPtr, SharedView, SharedViewMut,
};
pub use stream::{Chunk, Stream};
pub use timeline::{Span, Summary, Timeline, Total};

pub use transfer::{HostBuffer, PinnedVec, Scope, Transfer, TransferRoute, rect::Rect, scope};
