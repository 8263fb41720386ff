//! Programs and the types of their kernels' parameters, on a real runtime.

mod cache;
mod includes;
mod objects;
mod source;
mod structs;
mod types;
