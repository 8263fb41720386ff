//! Buffers, views, maps, the pool, pipes, images and shared memory on a real runtime.

mod buffers;
mod images;
#[cfg(target_os = "linux")]
mod limits;
mod maps;
mod pipes;
mod pool;
mod raw_use;
mod shared;
mod sub_buffers;
