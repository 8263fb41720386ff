//! Stable radix sort.

use super::{
    Element,
    element::Type,
    operand::{scratch, source},
    plan::Plan,
    recipe::Family,
    scan::{self, Bound},
    shape::DIGITS,
};
use crate::{AsView, AsViewMut, Buffer, Mode, Null, Parent, Queue, Result, ViewMut};

/// Sorts the keys into ascending order. Floats are ordered as by [`f32::total_cmp`].
///
/// It borrows a little more scratch memory than the keys take.
///
/// # Errors
/// See the [module](super#errors).
pub fn sort<K: Element, M: Mode>(
    queue: &Queue<M>,
    keys: &mut impl AsViewMut<K>,
) -> Result<M::Done> {
    let keys = keys.as_view_mut().cast::<K::Bits>()?;
    queue.sequence(|queue| enqueue::<_, u32>(queue, K::TYPE, keys, None))
}

/// Sorts the keys as [`sort`] does, and moves each value with its key. Pairs with equal keys
/// keep their order.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut distances = Buffer::from_slice(&queue, &[2.5f32, 0.5, 2.5, 1.0])?;
/// let mut indices = Buffer::from_slice(&queue, &[0u32, 1, 2, 3])?;
/// algorithms::sort_pairs(&queue, &mut distances, &mut indices)?;
/// assert_eq!(queue.read_to_vec(&indices)?, [1, 3, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors).
pub fn sort_pairs<K: Element, V: Element, M: Mode>(
    queue: &Queue<M>,
    keys: &mut impl AsViewMut<K>,
    values: &mut impl AsViewMut<V>,
) -> Result<M::Done> {
    let keys = keys.as_view_mut().cast::<K::Bits>()?;
    let values = values.as_view_mut().cast::<V::Bits>()?;
    queue.sequence(|queue| enqueue(queue, K::TYPE, keys, Some(values)))
}

/// One of the two places between which the passes move the data.
struct Side<'a, K, V> {
    keys: ViewMut<'a, K>,
    values: Option<ViewMut<'a, V>>,
}

/// Sorts the bits of keys whose real type is `order`.
fn enqueue<K: Element, V: Element>(
    queue: &Queue,
    order: Type,
    keys: ViewMut<'_, K>,
    values: Option<ViewMut<'_, V>>,
) -> Result<()> {
    let len = keys.len();
    let plan = Plan::get(queue, Family::Sort(values.as_ref().map(|_| V::TYPE)), order)?;
    // SAFETY: each pass counts into the whole table, and the first writes every key and value.
    let (mut table, mut spare_keys, mut spare_values) = unsafe {
        (
            scratch(queue, plan.shape.tiles(len) * DIGITS)?,
            scratch(queue, len)?,
            values.as_ref().map(|_| scratch(queue, len)).transpose()?,
        )
    };
    let mut home = Side { keys, values };
    let mut spare = Side {
        keys: spare_keys.as_view_mut(),
        values: spare_values.as_mut().map(Buffer::as_view_mut),
    };
    for shift in (0..8 * size_of::<K>() as u32).step_by(16) {
        // SAFETY: the plan, the table and the spare side were made for these types and this length.
        unsafe {
            pass(queue, &plan, &mut table, &mut spare, &home, shift)?;
            pass(queue, &plan, &mut table, &mut home, &spare, shift + 8)?;
        }
    }
    Ok(())
}

/// Moves the data in the order of the 8 bits at `shift`.
///
/// # Safety
/// The plan is for these types, and has values if and only if both sides do. `to` has room for
/// `from`, and the table for the digits of each tile.
unsafe fn pass<K: Element, V: Element>(
    queue: &Queue,
    plan: &Plan,
    table: &mut Buffer<u64>,
    to: &mut Side<'_, K, V>,
    from: &Side<'_, K, V>,
    shift: u32,
) -> Result<()> {
    let len = from.keys.len();
    let (keys, start) = source(from.keys.as_view(), len)?;
    let values = from
        .values
        .as_ref()
        .map(|it| source(it.as_view(), len))
        .transpose()?;
    // SAFETY: each group reads its tile of the `len` keys, and writes its column of the table.
    unsafe {
        plan.launch(
            queue,
            "count",
            len,
            (&mut *table, keys, start, len as u64, shift),
        )
    }?;
    scan::enqueue(queue, table.as_view_mut(), None, Bound::Exclusive)?;

    let (to_start, to_keys) = (to.keys.start() as u64, Parent(to.keys.as_view_mut()));
    // SAFETY: the scanned table gives each of the `len` elements a place of its own.
    unsafe {
        if let (Some(to), Some((values, values_start))) = (&mut to.values, values) {
            let (to_values_start, to_values) = (to.start() as u64, Parent(to.as_view_mut()));
            let args = (
                to_keys,
                to_start,
                keys,
                start,
                to_values,
                to_values_start,
                values,
                values_start,
                &*table,
                len as u64,
                shift,
            );
            plan.launch(queue, "scatter", len, args)
        } else {
            let args = (
                to_keys, to_start, keys, start, Null, 0u64, Null, 0u64, &*table, len as u64, shift,
            );
            plan.launch(queue, "scatter", len, args)
        }
    }
}
