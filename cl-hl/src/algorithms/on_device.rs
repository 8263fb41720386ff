//! The algorithms that have a result, in forms that only enqueue.
//!
//! A reduction leaves a [`Scalar`] on the device, for expressions and kernels to take. The others
//! return a [`Pending`]. Both can be awaited, so no executor is blocked, except to compile a kernel
//! at its first use. Each function has the rules, and gives the bits, of its namesake in
//! [`algorithms`](super).
//!
//! ```
//! use cl_hl::{Buffer, Queue, Result, algorithms::{on_device, update}};
//!
//! async fn normalise(queue: &Queue, x: &mut Buffer<f32>) -> Result<f32> {
//!     let squares = on_device::sum(queue, x.expr().square())?;
//!     update(queue, x, |x| x / squares.expr().sqrt())?;
//!     Ok(squares.await?.sqrt())
//! }
//! ```
//!
//! # Errors
//!
//! As in [`algorithms`](super#errors). Where a function there returns `None`, the one here fails.

use bytemuck::Pod;

#[cfg(doc)]
use super::Pending;
use super::{
    Element, Float, Scalar, Source,
    kernels::{Reduction, Tree},
    reduction::{self, Ending},
    scalar::in_sequence,
};
pub use super::{
    filter::pending::{filter, reduce_by_key, unique},
    indexed::pending::{gather, histogram},
};
use crate::{Mode, Queue, Result};

/// `R` has the size of the result.
fn reduce<R: Pod, M: Mode>(
    queue: &Queue<M>,
    reduction: Reduction,
    ending: Ending,
    from: &Tree<'_>,
) -> Result<Scalar<R>> {
    in_sequence(queue, |queue| {
        Scalar::of(queue, reduction::on_device(queue, reduction, ending, from)?)
    })
}

macro_rules! reductions {
    ($($name:ident $bound:ident -> $result:ty = $reduction:ident $ending:ident;)*) => {$(
        #[doc = concat!("Enqueues [`", stringify!($name), "`](super::", stringify!($name), ").")]
        ///
        /// # Errors
        /// See the [module](self#errors).
        pub fn $name<'a, T: $bound, M: Mode>(
            queue: &Queue<M>,
            from: impl Source<'a, T>,
        ) -> Result<Scalar<$result>> {
            reduce(queue, Reduction::$reduction, Ending::$ending, &from.into_source().tree)
        }
    )*};
}

reductions! {
    sum Element -> T = Sum Result;
    min Element -> T = Min Result;
    max Element -> T = Max Result;
    argmin Element -> u64 = ArgMin Result;
    argmax Element -> u64 = ArgMax Result;
    mean Float -> T = Sum WithMean;
    variance Float -> T = Moments Result;
    mean_and_variance Float -> [T; 2] = Moments WithMean;
}

/// Enqueues [`dot`](super::dot).
///
/// # Errors
/// See the [module](self#errors).
pub fn dot<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    a: impl Source<'a, T>,
    b: impl Source<'a, T>,
) -> Result<Scalar<T>> {
    sum(queue, a.into_source() * b.into_source())
}

/// Enqueues [`count`](super::count).
///
/// # Errors
/// See the [module](self#errors).
pub fn count<'a, M: Mode>(
    queue: &Queue<M>,
    condition: impl Source<'a, bool>,
) -> Result<Scalar<u64>> {
    sum(queue, condition.into_source().cast::<u64>())
}
