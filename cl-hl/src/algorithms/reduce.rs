//! Sums, extremes and dot products.

use super::{
    Element,
    element::Sealed,
    operand::{ABSENT, Source, scratch, source},
    plan::Plan,
    recipe::Family,
};
use crate::{AsView, Buffer, KernelArg, Mode, Queue, Result, View};

/// Reading this many totals costs about as much as reading one, and less than another launch.
const HOST_TOTALS: usize = 1024;

/// Returns the sum of the elements, which is 0 if there are none.
///
/// Floats are added pairwise, so the error grows with the logarithm of the length.
///
/// # Errors
/// See the [module](super#errors).
pub fn sum<T: Element, M: Mode>(queue: &Queue<M>, from: &impl AsView<T>) -> Result<T> {
    let from = from.as_view().cast::<T::Wrapping>()?;
    let total = Operation::sum().apply(queue, "SUM", from, ABSENT)?;
    Ok(total.map_or(T::zeroed(), bytemuck::cast))
}

/// Returns the sum of the products of `a` and `b`, element by element, added as by [`sum`].
///
/// # Errors
/// See the [module](super#errors).
pub fn dot<T: Element, M: Mode>(
    queue: &Queue<M>,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
) -> Result<T> {
    let a = a.as_view().cast::<T::Wrapping>()?;
    let b = source(b.as_view().cast::<T::Wrapping>()?, a.len())?;
    let total = Operation::sum().apply(queue, "DOT", a, b)?;
    Ok(total.map_or(T::zeroed(), bytemuck::cast))
}

/// Returns the least element, or `None` if there are none.
///
/// As with [`f32::min`], the result is NaN only if every element is, and either zero may stand
/// for the other.
///
/// # Errors
/// See the [module](super#errors).
pub fn min<T: Element, M: Mode>(queue: &Queue<M>, from: &impl AsView<T>) -> Result<Option<T>> {
    Operation("MIN", T::lesser).apply(queue, "MIN", from.as_view(), ABSENT)
}

/// Returns the greatest element, or `None` if there are none. Floats behave as in [`min`].
///
/// # Errors
/// See the [module](super#errors).
pub fn max<T: Element, M: Mode>(queue: &Queue<M>, from: &impl AsView<T>) -> Result<Option<T>> {
    Operation("MAX", T::greater).apply(queue, "MAX", from.as_view(), ABSENT)
}

/// Combines totals: its name in `reduce.cl`, and the same on the host.
struct Operation<T>(&'static str, fn(T, T) -> T);

impl<T: Element> Operation<T> {
    fn sum() -> Self {
        Self("SUM", Sealed::plus)
    }

    /// Makes the tiles' totals with the operation named `first`, and combines them.
    fn apply<M: Mode>(
        &self,
        queue: &Queue<M>,
        first: &'static str,
        a: View<'_, T>,
        b: Source<impl KernelArg>,
    ) -> Result<Option<T>> {
        let mut on_host = Vec::new();
        queue.sequence(|queue| {
            let plan = |operation| Plan::get(queue, Family::Reduce(operation), T::TYPE);
            // SAFETY: only DOT reads `b`, and `dot` has checked it against `a`.
            let mut totals = unsafe { tile_totals(queue, &*plan(first)?, a, b) }?;
            while totals.len() > HOST_TOTALS {
                // SAFETY: this operation is not DOT.
                totals = unsafe { tile_totals(queue, &*plan(self.0)?, totals.as_view(), ABSENT) }?;
            }
            on_host = queue.read_to_vec(&totals)?;
            Ok(())
        })?;
        while on_host.len() > 1 {
            let (kept, pairs) = (on_host.len().div_ceil(2), on_host.len() / 2);
            for i in 0..pairs {
                on_host[i] = self.1(on_host[i], on_host[kept + i]);
            }
            on_host.truncate(kept);
        }
        Ok(on_host.pop())
    }
}

/// Reduces each tile of `a` to one value.
///
/// # Safety
/// The plan is for `T`. If it is for a dot product, `b` is readable and as long as `a`.
pub(super) unsafe fn tile_totals<T: Element>(
    queue: &Queue,
    plan: &Plan,
    a: View<'_, T>,
    (b, b_start): Source<impl KernelArg>,
) -> Result<Buffer<T>> {
    let len = a.len();
    let (a, a_start) = source(a, len)?;
    // SAFETY: each group reads only its tile's part of the `len` elements, and writes its total.
    unsafe {
        let mut totals = scratch(queue, plan.shape.tiles(len))?;
        let args = (&mut totals, a, a_start, b, b_start, len as u64);
        plan.launch(queue, "reduce", len, args)?;
        Ok(totals)
    }
}
