//! Whole computations on the device, with no kernel to write and no `unsafe`.
//!
//! ```
//! use cl_hl::{Buffer, Context, Device, Queue, algorithms::*};
//!
//! let queue = Queue::new(&Context::new(&Device::best()?)?)?;
//! let mut x = Buffer::from_slice(&queue, &[3, -1, 2])?;
//! assert_eq!(sum(&queue, (x.expr() * 2 + 1).square())?, 49 + 1 + 25);
//! sort(&queue, &mut x)?;
//! update(&queue, &mut x, |x| x * 10)?;
//! let positive = filter(&queue, &x, x.expr().gt(0))?;
//! assert_eq!(queue.read_to_vec(&positive)?, [20, 30]);
//! # Ok::<(), cl_hl::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | describe a computation | [`Expr`], [`index`], [`constant`], [`lookup`], [`lower_bound`], [`random`] |
//! | store it | [`assign`], [`update`] |
//! | reduce it | [`sum`], [`dot`], [`count`], [`min`], [`argmin`], [`mean`], [`variance`], [`histogram`] |
//! | take running sums | [`inclusive_scan`], [`segmented_inclusive_scan`], [`reduce_by_key`] |
//! | pick or reorder elements | [`filter`], [`unique`], [`gather`], [`sort`], [`sort_pairs`], [`Order`] |
//! | keep a result on the device, or await it | [`on_device`], [`Scalar`] |
//!
//! Each function takes buffers or views of any length and at any offset, destination first. A
//! [`Source`] may also be an expression, which is computed inside the function's own kernel. On one
//! device, the same floats give the same bits on every run.
//!
//! A function that returns a value or a new buffer waits, unless it is in [`on_device`]. The others
//! only enqueue, like any command of a [`Queue`](crate::Queue), and through
//! [`after`](crate::Queue::after) they return an event.
//!
//! A kernel is compiled at the first use of an expression's shape, whatever its numbers and
//! buffers, and kept with the context. Scratch memory and new buffers come from the context's
//! [pool](crate::Context::pool).
//!
//! # Errors
//!
//! Every function fails, leaving its arguments as they were, if:
//! - the lengths of its arguments differ, or it needs a length and its expression has none;
//! - an expression is over [`MAX_OPERATIONS`] or [`MAX_ARGUMENT_BYTES`];
//! - it must read memory that is `WRITE_ONLY` for kernels, or write memory that is `READ_ONLY`;
//! - it computes with `f64` on a device without double precision;
//! - the device has no compiler, or is an embedded one without 64-bit integers.
//!
//! It also fails if a command is [refused](crate#why-commands-fail). If that happens to a later
//! step of a sort, its keys and values are left in an unspecified state.

mod element;
mod elementwise;
mod expr;
mod filter;
mod indexed;
mod kernels;
pub mod on_device;
pub mod random;
mod reduce;
mod reduction;
mod scalar;
mod scan;
mod sort;

pub use element::{Bitwise, Element, Float, Integer, Value};
pub use elementwise::{
    add, add_in_place, assign, divide, divide_in_place, multiply, multiply_in_place, scale,
    scale_in_place, subtract, subtract_in_place, update,
};
pub use expr::{Expr, Operand, Source, constant, index, lookup, lower_bound, upper_bound};
pub use filter::{filter, filter_into, reduce_by_key, unique};
pub use indexed::{gather, histogram};
pub use kernels::{MAX_ARGUMENT_BYTES, MAX_OPERATIONS, MAX_PROGRAMS};
pub use reduce::{argmax, argmin, count, dot, max, mean, mean_and_variance, min, sum, variance};
pub use scalar::{Pending, Scalar};
pub use scan::{
    exclusive_scan, exclusive_scan_in_place, inclusive_scan, inclusive_scan_in_place,
    segmented_exclusive_scan, segmented_inclusive_scan,
};
pub use sort::{Order, sort, sort_pairs, sort_pairs_with, sort_with};
