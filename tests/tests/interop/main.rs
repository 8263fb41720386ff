//! Working beside other APIs and libraries.

mod clblast;
mod cuda;
mod refusals;
mod semaphores;
