//! Kernels that are declared as Rust functions.

mod clauses;
mod set;
mod slice;

pub(super) use set::Declared;
pub use slice::{AsKernelSlice, AsKernelSliceMut, KernelSlice, KernelSliceMut};

/// What [`kernels!`](crate::kernels) expands to calls of.
#[doc(hidden)]
pub mod __kernels {
    pub use cl_hl_macros::kernels as expand;

    pub use super::{
        clauses::{Number, compute, convert, negate, range, unmet},
        set::{Declared, KernelSet, Source},
        slice::{OrNull, check_readable},
    };
    pub use crate::kernel::list::Then;
}

/// Declares a program's kernels as the methods of a struct, so that rustc checks each call.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// const SOURCE: &str = "
///     kernel void saxpy(global float* y, global const float* x, float a) {
///         y[get_global_id(0)] += a * x[get_global_id(0)];
///     }
///     kernel void mark(global float* y, global const uint* at) { y[at[get_global_id(0)]] = 0; }";
///
/// cl_hl::kernels! {
///     // SAFETY: in `saxpy`, work-item i touches element i of `y` and `x`.
///     unsafe struct Kernels = SOURCE {
///         safe fn saxpy(y: &mut [f32], x: &[f32], a: f32) over y.len() where x.len() == y.len();
///         unsafe fn mark(y: &mut [f32], at: &[u32]);
///     }
/// }
///
/// let kernels = Kernels::new(&context)?;
/// let x = Buffer::from_slice(&queue, &[1.0, 2.0])?;
/// let mut y = Buffer::from_slice(&queue, &[10.0, 20.0])?;
/// kernels.saxpy(&queue, &mut y, &x, 2.0)?;
/// assert!(kernels.saxpy(&queue, &mut y, &x.slice(..1)?, 2.0).is_err());
///
/// let at = Buffer::from_slice(&queue, &[0])?;
/// // SAFETY: the one index is inside `y`.
/// unsafe { kernels.mark(&queue, 1, &mut y, &at)? };
/// assert_eq!(queue.read_to_vec(&y)?, [0.0, 24.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # The struct
///
/// `unsafe struct Name<generics>(settings) = source { kernels }`
///
/// | Part | Meaning |
/// |---|---|
/// | `unsafe` | makes the promise below. Needed if any kernel is `safe` |
/// | generics, optional | a type `T` becomes a `typedef` of that name, and must be a [`ClType`](crate::ClType); a `const` becomes a macro |
/// | settings, optional | `name: Type`, which `new` takes, and the source and the kernels' expressions can use |
/// | source | a string, or a [`ProgramBuilder`](crate::ProgramBuilder) with its options and cache |
///
/// It is `Clone` and `Debug`. Its methods take `&self`, and threads that call them at once share
/// no lock. Besides the kernels it has:
///
/// | Function | Does |
/// |---|---|
/// | `new(&context, settings…)` | builds, and lists each name, type and `const` that differs from the source in one [error](crate::ErrorKind::Declaration) |
/// | `builder(settings…)` | returns what `new` builds |
/// | `unsafe from_program(&program, settings…)` | takes another program, with the same checks |
/// | `program()` | returns the program |
///
/// # A kernel
///
/// `safe fn name(parameters) over range where conditions;`, or `unsafe fn`
///
/// Its method takes a [`Queue`](crate::Queue), then a range unless `over` gives one, then the
/// parameters. A safe kernel needs `over`. Conditions are separated by commas, and one that is
/// false is an error before anything runs.
///
/// | Parameter | The caller passes |
/// |---|---|
/// | `&[T]`, `&mut [T]` | a borrow of a buffer, view or shared memory: see [`AsKernelSlice`] |
/// | `Option<&[T]>`, `Option<&mut [T]>` | the same, or `None` for a null pointer |
/// | any other [`KernelArg`](crate::KernelArg), such as `f32`, `Local<T>`, `&Image<P>` or `&mut Pipe<T>` | that type |
/// | `n: u32 = x.len()` | nothing. An integer is converted, and is an error if it does not fit |
///
/// | Attribute | On | Says |
/// |---|---|---|
/// | `#[cl(name = "…")]` | a kernel, parameter or generic | its name in the source |
/// | `#[cl(unchecked)]` | a parameter | its type and `const` are not compared: see [`Unchecked`](crate::Unchecked) |
/// | `#[cl(write_only)]` | a `&mut [T]` | the kernel never reads it, so a safe call may pass `WRITE_ONLY` memory |
///
/// In the expressions after `over`, `where` and `=`, a slice is a [`KernelSlice`]. The operators
/// `+ - * / % << >>`, and `as` between integers, give an error where they would overflow, divide by zero
/// or lose bits. They have no braces or closures, and cast no float or enum to an integer. For
/// those call a function. A function such as `pow` is plain Rust and can wrap round, as can a macro's
/// arguments.
///
/// # Safety
/// For any arguments that meet its conditions, any settings and any generic arguments, each `safe`
/// kernel keeps the contract of [`Kernel::launch`](crate::Kernel::launch) over its range.
/// `#![forbid(unsafe_code)]` rejects the block, but not code that calls a safe kernel.
#[macro_export]
macro_rules! kernels {
    ($($block:tt)*) => {
        $crate::__kernels::expand! { $crate $($block)* }
    };
}
