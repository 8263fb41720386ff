//! Reductions, scans, sorts and element-wise arithmetic on the device, with no `unsafe`.
//!
//! ```
//! use cl_hl::{Buffer, Context, Device, Queue, algorithms};
//!
//! let queue = Queue::new(&Context::new(&Device::best()?)?)?;
//! let mut numbers = Buffer::from_slice(&queue, &[3, -1, 2])?;
//! assert_eq!(algorithms::sum(&queue, &numbers)?, 4);
//! algorithms::sort(&queue, &mut numbers)?;
//! algorithms::inclusive_scan_in_place(&queue, &mut numbers)?;
//! assert_eq!(queue.read_to_vec(&numbers)?, [-1, 1, 4]);
//! # Ok::<(), cl_hl::Error>(())
//! ```
//!
//! Each function takes buffers or views of any length and at any offset, destination first.
//! Integers wrap. On one device, the same floats give the same bits on every run.
//!
//! Reductions wait for their result. The others only enqueue, like any command of a
//! [`Queue`](crate::Queue), and through [`after`](crate::Queue::after) they return an event.
//! A kernel is compiled at its first use and kept with the context, whose
//! [pool](crate::Context::pool) lends the scratch memory.
//!
//! # Errors
//!
//! Every function fails, leaving its arguments as they were, if:
//! - the lengths of its arguments differ;
//! - it must read memory that is `WRITE_ONLY` for kernels, or write memory that is `READ_ONLY`;
//! - it computes with `f64` on a device without double precision;
//! - the device has no compiler, or is an embedded one without 64-bit integers.
//!
//! It also fails if a command is [refused](crate#why-commands-fail).

mod element;
mod elementwise;
mod operand;
mod plan;
mod recipe;
mod reduce;
mod scan;
mod shape;
mod sort;

pub use element::Element;
pub use elementwise::{
    add, add_in_place, divide, divide_in_place, multiply, multiply_in_place, scale, scale_in_place,
    subtract, subtract_in_place,
};
pub use reduce::{dot, max, min, sum};
pub use scan::{exclusive_scan, exclusive_scan_in_place, inclusive_scan, inclusive_scan_in_place};
pub use sort::{sort, sort_pairs};
