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

/// How often a test repeats something that fails only now and then.
fn rounds(usual: usize) -> usize {
    std::env::var("CL_TEST_ROUNDS").map_or(usual, |it| it.parse().unwrap())
}
