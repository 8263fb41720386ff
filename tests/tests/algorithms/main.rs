//! The algorithms give the standard library's results, on any view and through any queue.

mod cases;
mod expressions;
mod long;
mod operations;
mod primitives;
mod random;
mod results;
mod trees;
mod usage;
