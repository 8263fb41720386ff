//! Running sums.

use super::{
    Element,
    operand::{ABSENT, source},
    plan::Plan,
    recipe::Family,
    reduce::tile_totals,
};
use crate::{AsView, AsViewMut, KernelArg, Mode, Null, Parent, Queue, Result, View, ViewMut};

/// Whether a running sum has its own element in it.
#[derive(Clone, Copy)]
pub(super) enum Bound {
    Inclusive = 0,
    Exclusive = 1,
}

/// Sets `to[i]` to the sum of `from[..=i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn inclusive_scan<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    from: &impl AsView<T>,
) -> Result<M::Done> {
    scan(
        queue,
        to.as_view_mut(),
        Some(from.as_view()),
        Bound::Inclusive,
    )
}

/// Sets `to[i]` to the sum of `from[..i]`, so that the first is 0.
///
/// # Errors
/// See the [module](super#errors).
pub fn exclusive_scan<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    from: &impl AsView<T>,
) -> Result<M::Done> {
    scan(
        queue,
        to.as_view_mut(),
        Some(from.as_view()),
        Bound::Exclusive,
    )
}

/// Replaces each element with the sum of itself and those before it.
///
/// # Errors
/// See the [module](super#errors).
pub fn inclusive_scan_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    elements: &mut impl AsViewMut<T>,
) -> Result<M::Done> {
    scan(queue, elements.as_view_mut(), None, Bound::Inclusive)
}

/// Replaces each element with the sum of those before it.
///
/// # Errors
/// See the [module](super#errors).
pub fn exclusive_scan_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    elements: &mut impl AsViewMut<T>,
) -> Result<M::Done> {
    scan(queue, elements.as_view_mut(), None, Bound::Exclusive)
}

/// With no `from`, scans `to` in place.
fn scan<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: ViewMut<'_, T>,
    from: Option<View<'_, T>>,
    bound: Bound,
) -> Result<M::Done> {
    let to = to.cast::<T::Wrapping>()?;
    let from = from.map(|from| from.cast()).transpose()?;
    queue.sequence(|queue| enqueue(queue, to, from, bound))
}

/// As [`scan`], for a type that wraps by itself.
pub(super) fn enqueue<T: Element>(
    queue: &Queue,
    to: ViewMut<'_, T>,
    from: Option<View<'_, T>>,
    bound: Bound,
) -> Result<()> {
    let input = from.unwrap_or(to.as_view());
    source(input, to.len())?;
    let plan = Plan::get(queue, Family::Scan, T::TYPE)?;
    let tiles = plan.shape.tiles(to.len());
    if tiles <= 1 {
        // SAFETY: one tile needs no carry.
        unsafe { scan_tiles(queue, &plan, to, from, bound, Null) }
    } else if plan.shape.nvidia {
        // A ticket counter, and levels of posts that each have a 32nd as many as the last.
        let words = 1 + (tiles + tiles / 31) * (size_of::<T>() / 4);
        let mut board = queue.context().pool().zeroed::<u64>(queue, words)?;
        // SAFETY: the board is clear, and has room for every post.
        unsafe { scan_tiles(queue, &plan, to, from, bound, &mut board) }
    } else {
        // SAFETY: the plan is for sums of `T`.
        let mut carries = unsafe { tile_totals(queue, &plan, input, ABSENT) }?;
        enqueue(queue, carries.as_view_mut(), None, Bound::Exclusive)?;
        // SAFETY: there is a carry for each tile.
        unsafe { scan_tiles(queue, &plan, to, from, bound, &carries) }
    }
}

/// # Safety
/// The plan is for scans of `T`, and `carries` is what `scan.cl` asks for on its device. The input
/// is readable and as long as `to`.
unsafe fn scan_tiles<T: Element>(
    queue: &Queue,
    plan: &Plan,
    to: ViewMut<'_, T>,
    from: Option<View<'_, T>>,
    bound: Bound,
    carries: impl KernelArg,
) -> Result<()> {
    let (start, len, bound) = (to.start() as u64, to.len(), bound as u32);
    let to = Parent(to);
    // SAFETY: each work-item reads and then writes its own part of the `len` elements.
    unsafe {
        match from {
            Some(from) => {
                let (from, from_start) = (Parent(from), from.start() as u64);
                let args = (to, start, from, from_start, len as u64, bound, carries);
                plan.launch(queue, "scan", len, args)
            }
            None => {
                let args = (to, start, Null, 0u64, len as u64, bound, carries);
                plan.launch(queue, "scan", len, args)
            }
        }
    }
}
