//! Random numbers as expressions, which are computed where they are used.
//!
//! Element `i` of a sequence depends only on the seed and on `i`, and has the same bits on every
//! device. The generator is Philox4x32-10: its key is the seed, and its counter the number of a
//! block of four 32-bit values or two `f64`. It is not for cryptography.
//!
//! All the sequences of one seed are made from the same bits, so give each use a seed of its own.
//! Consecutive seeds will do.
//!
//! ```
//! # use cl_hl::{algorithms::*, *};
//! # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
//! let n = 10_000;
//! let (x, y) = (random::uniform::<f32>(1, n), random::uniform::<f32>(2, n));
//! let inside = count(&queue, (x.square() + y.square()).lt(1.0))?;
//! assert!((4.0 * inside as f64 / n as f64 - std::f64::consts::PI).abs() < 0.05);
//! # Ok::<(), Error>(())
//! ```

use super::{
    Element, Expr, Float,
    kernels::{Input, Op, RANDOM, Tree},
};

/// OpenCL C that gives your own kernels the same sequences.
///
/// Each function takes `(ulong seed, ulong block)`, and returns the elements from `4 * block` on,
/// or for doubles from `2 * block` on:
///
/// | Function | Sequence |
/// |---|---|
/// | `random_bits_uint4` | [`bits`] |
/// | `random_uniform_float4`, `random_uniform_double2` | [`uniform`] |
/// | `random_normal_float4`, `random_normal_double2` | [`normal`] |
///
/// `uint4 philox4x32_10(uint4 counter, uint2 key)` is the generator itself.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let context = Context::new(&Device::best()?)?;
/// let source = r#"
///     #include "random.h"
///     kernel void noise(global float4* out, ulong seed) {
///         out[get_global_id(0)] = random_normal_float4(seed, get_global_id(0));
///     }"#;
/// Program::builder(source).header("random.h", random::HEADER).build(&context)?;
/// # Ok::<(), Error>(())
/// ```
pub const HEADER: &str = RANDOM;

/// Returns `len` words of random bits.
pub fn bits<'a>(seed: u64, len: usize) -> Expr<'a, u32> {
    sequence("random_bits", seed, len)
}

/// Returns `len` numbers from 0 up to, but not including, 1.
///
/// They are multiples of 2^-24 for `f32`, and of 2^-53 for `f64`.
pub fn uniform<'a, T: Float>(seed: u64, len: usize) -> Expr<'a, T> {
    sequence("random_uniform", seed, len)
}

/// Returns `len` normal numbers of mean 0 and variance 1, by the Box-Muller transform.
///
/// Their magnitude is under 6.8 for `f32`, and 8.6 for `f64`.
pub fn normal<'a, T: Float>(seed: u64, len: usize) -> Expr<'a, T> {
    sequence("random_normal", seed, len)
}

fn sequence<'a, T: Element>(name: &'static str, seed: u64, len: usize) -> Expr<'a, T> {
    Expr::new(Tree::new(Op::Random(name), T::TYPE, Ok(Input::Number(seed)), &[]).with_len(len))
}
