//! Working beside other APIs and libraries.

mod cuda;
mod refusals;
mod semaphores;
