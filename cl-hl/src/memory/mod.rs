//! Buffers, pipes and the pool, and what images and shared memory have in common with them.

mod buffer;
mod builder;
mod command;
mod commands;
mod enqueue;
mod evicted;
mod guard;
mod mapping;
mod object;
mod pipe;
mod pipe_padding;
mod pool;
mod raw_use;
mod read_maps;
mod sub_buffers;
mod view;

pub use buffer::Buffer;
pub use builder::BufferBuilder;
pub(crate) use builder::allocation_size;
pub(crate) use command::{Command, Corner, Linear, Offset, Step};
pub(crate) use enqueue::partly_written;
pub use guard::{Mapped, MappedMut};
pub(crate) use mapping::{Mappable, Mapping, Placement, map_flags};
pub use object::{ClMem, GlObjectInfo};
pub(crate) use object::{Memory, Sealed};
pub use pipe::{Pipe, Untyped};
pub use pool::{Pool, PoolStats};
pub(crate) use raw_use::WrittenOn;
pub use raw_use::{RawRead, RawView, RawWrite};
pub(crate) use read_maps::ReadMaps;
pub(crate) use sub_buffers::KernelHandle;
pub use view::{AsView, AsViewMut, View, ViewMut};
