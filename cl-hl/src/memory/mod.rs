//! Memory objects, and the queries that all of them answer.

mod buffer;
mod builder;
mod commands;
mod map;
mod object;
mod pipe;
mod pipe_padding;
mod pool;
mod read_maps;
mod view;

pub use buffer::Buffer;
pub use builder::BufferBuilder;
pub(crate) use builder::check_flags;
pub(crate) use commands::native_pattern;
pub(crate) use map::Mapping;
pub use map::{Mapped, MappedMut};
pub use object::{ClMem, GlObjectInfo};
pub(crate) use object::{Memory, Sealed};
pub use pipe::{Pipe, Untyped};
pub use pool::{Pool, PoolStats};
pub(crate) use read_maps::ReadMaps;
pub use view::{AsView, AsViewMut, View, ViewMut};
