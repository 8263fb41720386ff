//! Buffers, views, maps, the pool, pipes, images and shared memory on a real runtime.

mod buffers;
mod images;
mod pipes;
mod pool;
mod shared;
