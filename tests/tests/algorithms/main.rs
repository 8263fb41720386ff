//! The algorithms give the standard library's results, on any view and through any queue.

mod cases;
mod long;
mod results;
mod usage;
