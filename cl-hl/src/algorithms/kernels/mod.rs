//! Turns a tree of operations into kernels, keeps them, and launches them.
//!
//! Nothing here is generic over an element type, so it is compiled once.

mod code;
mod formula;
mod operand;
mod plan;
mod recipe;
mod shape;
mod tree;

pub(super) use formula::Formula;
pub use formula::{MAX_ARGUMENT_BYTES, MAX_OPERATIONS};
pub(super) use operand::{Readable, Scratch, Writable, invalid, same_length};
pub use plan::MAX_PROGRAMS;
pub(super) use plan::{Plan, fence};
pub(super) use recipe::{Family, RANDOM, Reduction};
pub(super) use shape::DIGITS;
pub(super) use tree::{Input, Op, Tree};
