//! Reductions that wait for their result.

use bytemuck::Pod;

use super::{
    Element, Expr, Float, Scalar, Source, kernels::Reduction, on_device, reduction::on_host,
    scalar::in_sequence,
};
use crate::{Mode, Queue, Result};

fn finish_on_host<T: Element, M: Mode>(
    queue: &Queue<M>,
    reduction: Reduction,
    from: &Expr<'_, T>,
) -> Result<T> {
    in_sequence(queue, |queue| on_host(queue, reduction, &from.tree)).map(T::from_word)
}

/// Returns `None` for no elements, once the expression and the queue have passed their checks.
fn unless_empty<'a, T: Element, R, M: Mode>(
    queue: &Queue<M>,
    from: Expr<'a, T>,
    reduce: impl FnOnce(Expr<'a, T>) -> Result<R>,
) -> Result<Option<R>> {
    if from.tree.len() == Some(0) {
        return on_device::sum(queue, from).map(|_| None);
    }
    reduce(from).map(Some)
}

fn read<T: Pod>(result: Result<Scalar<T>>) -> Result<T> {
    result?.get()
}

/// Returns the sum of the elements, which is 0 if there are none.
///
/// Floats are added pairwise, so the error grows with the logarithm of the length. Integers wrap
/// in their own type: `cast` to a wider one first.
///
/// # Errors
/// See the [module](super#errors).
pub fn sum<'a, T: Element, M: Mode>(queue: &Queue<M>, from: impl Source<'a, T>) -> Result<T> {
    finish_on_host(queue, Reduction::Sum, &from.into_source())
}

/// Returns the sum of the products of `a` and `b`, element by element, added as by [`sum`].
///
/// # Errors
/// See the [module](super#errors).
pub fn dot<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    a: impl Source<'a, T>,
    b: impl Source<'a, T>,
) -> Result<T> {
    sum(queue, a.into_source() * b.into_source())
}

/// Returns the number of indices at which `condition` holds.
///
/// # Errors
/// See the [module](super#errors).
pub fn count<'a, M: Mode>(queue: &Queue<M>, condition: impl Source<'a, bool>) -> Result<usize> {
    Ok(sum(queue, condition.into_source().cast::<u64>())? as usize)
}

/// Returns the least element, or `None` if there are none.
///
/// As with [`f32::min`], the result is NaN only if every element is, and either zero may stand
/// for the other.
///
/// # Errors
/// See the [module](super#errors).
pub fn min<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<T>> {
    let reduce = |from| finish_on_host(queue, Reduction::Min, &from);
    unless_empty(queue, from.into_source(), reduce)
}

/// Returns the greatest element, or `None` if there are none. Floats behave as in [`min`].
///
/// # Errors
/// See the [module](super#errors).
pub fn max<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<T>> {
    let reduce = |from| finish_on_host(queue, Reduction::Max, &from);
    unless_empty(queue, from.into_source(), reduce)
}

/// Returns the index of the first least element, or `None` if there are none.
///
/// A NaN is skipped; if every element is one, the index is 0.
///
/// # Errors
/// See the [module](super#errors).
pub fn argmin<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<usize>> {
    let reduce = |from| Ok(read(on_device::argmin(queue, from))? as usize);
    unless_empty(queue, from.into_source(), reduce)
}

/// Returns the index of the first greatest element, by the rules of [`argmin`].
///
/// # Errors
/// See the [module](super#errors).
pub fn argmax<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<usize>> {
    let reduce = |from| Ok(read(on_device::argmax(queue, from))? as usize);
    unless_empty(queue, from.into_source(), reduce)
}

/// Returns the [`sum`] divided by the length, or `None` if that is 0.
///
/// # Errors
/// See the [module](super#errors).
pub fn mean<'a, T: Float, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<T>> {
    unless_empty(queue, from.into_source(), |it| {
        read(on_device::mean(queue, it))
    })
}

/// Returns the mean squared distance from the mean, or `None` if there are no elements.
///
/// It takes one pass, and stays accurate when the mean is far larger than the spread. For the
/// unbiased estimate from a sample of `n`, multiply by `n / (n - 1)`.
///
/// # Errors
/// See the [module](super#errors).
pub fn variance<'a, T: Float, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<T>> {
    Ok(mean_and_variance(queue, from)?.map(|(_, variance)| variance))
}

/// Returns the mean and the [`variance`] from one pass, or `None` if there are no elements.
///
/// If an element is not finite, or the difference of two overflows, neither result is.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let x = Buffer::from_slice(&queue, &[1e6f32 - 2.0, 1e6 + 2.0])?;
/// assert_eq!(mean_and_variance(&queue, &x)?, Some((1e6, 4.0)));
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors).
pub fn mean_and_variance<'a, T: Float, M: Mode>(
    queue: &Queue<M>,
    from: impl Source<'a, T>,
) -> Result<Option<(T, T)>> {
    let reduce = |from| Ok(read(on_device::mean_and_variance(queue, from))?.into());
    unless_empty(queue, from.into_source(), reduce)
}
