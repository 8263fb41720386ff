//! Stable radix sort.

use std::ops::Range;

use bytemuck::Pod;

use super::{
    Element,
    element::{Kind, Sealed, Type},
    elementwise::store,
    index,
    indexed::gather_into,
    kernels::{
        DIGITS, Family, Formula, Plan, Scratch, Tree, Writable, fence, invalid, same_length,
    },
    scan::{Writes, scan_in_place},
};
use crate::{Args, AsViewMut, Mode, Queue, Result, SameAs};

/// The passes that the table of `sort.cl` has room for on NVIDIA.
const PASSES: usize = 8;
/// Each tile that counts for all passes ends with an atomic addition for each digit, so there are few.
const COUNTING_TILES: usize = 1024;
/// Keeps such a tile's counts within 32 bits.
const MOST_ROUNDS: usize = 1 << 16;

/// The direction of a sort, and the bits of the keys that it looks at.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut keys = Buffer::from_slice(&queue, &[0x21u32, 0x13, 0x31, 0x02])?;
/// sort_with(&queue, &mut keys, Order::DESCENDING.bits(0..4))?;
/// assert_eq!(queue.read_to_vec(&keys)?, [0x13, 0x02, 0x21, 0x31]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Order {
    is_descending: bool,
    bits: Option<(u32, u32)>,
}

impl Order {
    /// The least key first.
    pub const ASCENDING: Self = Self {
        is_descending: false,
        bits: None,
    };

    /// The greatest key first. Equal keys still keep their order.
    pub const DESCENDING: Self = Self {
        is_descending: true,
        bits: None,
    };

    /// Looks only at these bits, of which 0 is the lowest. Each 8 take one pass over the data.
    ///
    /// For signed keys and floats they are bits of the key's rank among all values of its type. So
    /// the top bits give a coarser form of the full order, and an integer's others are its own.
    #[must_use]
    pub const fn bits(self, bits: Range<u32>) -> Self {
        let bits = Some((bits.start, bits.end));
        Self { bits, ..self }
    }
}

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
    sort_with(queue, keys, Order::ASCENDING)
}

/// As [`sort`], in the given order. Keys that are equal in its bits keep theirs.
///
/// # Errors
/// Fails if the bits do not lie within a key. Also see the [module](super#errors).
pub fn sort_with<K: Element, M: Mode>(
    queue: &Queue<M>,
    keys: &mut impl AsViewMut<K>,
    order: Order,
) -> Result<M::Done> {
    let (digits, keys) = (
        Digits::new(K::TYPE, order)?,
        Writable::new(keys.as_view_mut())?,
    );
    queue.sequence(|queue| enqueue(queue, &digits, keys, None))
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
pub fn sort_pairs<K: Element, V: Pod, M: Mode>(
    queue: &Queue<M>,
    keys: &mut impl AsViewMut<K>,
    values: &mut impl AsViewMut<V>,
) -> Result<M::Done> {
    sort_pairs_with(queue, keys, values, Order::ASCENDING)
}

/// As [`sort_pairs`], in the given order.
///
/// # Errors
/// As [`sort_with`].
pub fn sort_pairs_with<K: Element, V: Pod, M: Mode>(
    queue: &Queue<M>,
    keys: &mut impl AsViewMut<K>,
    values: &mut impl AsViewMut<V>,
    order: Order,
) -> Result<M::Done> {
    let (digits, keys) = (
        Digits::new(K::TYPE, order)?,
        Writable::new(keys.as_view_mut())?,
    );
    let mut values = Writable::new(values.as_view_mut())?;
    same_length(values.readable()?.len(), keys.readable()?.len())?;
    queue.sequence(|queue| {
        // The values may be written last, so a refusal must come before the keys move.
        queue.raw_write(&mut values.bytes)?;
        match values.size {
            1 | 2 | 4 | 8 => enqueue(queue, &digits, keys, Some(values)),
            _ => enqueue_by_index(queue, &digits, keys, values),
        }
    })
}

/// How the kernels get digits from a key.
struct Digits {
    is_float: bool,
    flip: u64,
    bits: Range<u32>,
}

impl Digits {
    fn new(key: Type, order: Order) -> Result<Self> {
        let width = 8 * key.size() as u32;
        let (start, end) = order.bits.unwrap_or((0, width));
        if start > end || end > width {
            return Err(invalid(format!(
                "bits {start}..{end} do not lie within a key of {width} bits"
            )));
        }
        let sign = u64::from(key.kind != Kind::Unsigned) << (width - 1);
        Ok(Self {
            is_float: key.kind == Kind::Float,
            flip: if order.is_descending { !sign } else { sign },
            bits: start..end,
        })
    }

    /// Returns the kernels' `flip`, `shift` and `mask` for up to `width` bits from `shift`, which
    /// is one of the bits.
    fn select(&self, shift: u32, width: u32) -> [u64; 3] {
        let width = width.min(self.bits.end - shift);
        [self.flip, shift.into(), u64::MAX >> (64 - width)]
    }
}

/// Sorts indices with the keys, and then moves each value once.
fn enqueue_by_index(
    queue: &Queue,
    digits: &Digits,
    keys: Writable<'_>,
    values: Writable<'_>,
) -> Result<()> {
    let len = keys.len();
    let ty = u32::try_from(len).map_or(u64::TYPE, |_| u32::TYPE);
    // SAFETY: the copy and the store below write each element.
    let (mut unsorted, mut indices) = unsafe {
        (
            Scratch::uninit(queue, len, values.size)?,
            Scratch::uninit(queue, len, ty.size())?,
        )
    };
    queue.copy(&mut unsorted.bytes, &values.bytes)?;
    let (counting, to) = (index().tree.cast(ty), indices.writable());
    let formula = Formula::for_target(&to, None, &counting, None)?;
    store(queue, to, &formula)?;
    enqueue(queue, digits, keys, Some(indices.writable()))?;
    let indices = Tree::elements(ty, Ok(indices.readable()));
    gather_into(queue, values, unsorted.readable(), &indices).map(drop)
}

/// One of the two places between which the passes move the data.
struct Side<'a> {
    keys: Writable<'a>,
    values: Option<Writable<'a>>,
}

/// The values are as many as the keys, and of 1, 2, 4 or 8 bytes.
fn enqueue(
    queue: &Queue,
    digits: &Digits,
    mut keys: Writable<'_>,
    mut values: Option<Writable<'_>>,
) -> Result<()> {
    let (len, value_size) = (keys.readable()?.len(), values.as_ref().map(|it| it.size));
    if digits.bits.is_empty() {
        return Ok(());
    }
    let family = Family::Sort {
        is_float: digits.is_float,
        is_long: len > 1 << 31,
        value_size,
    };
    let plan = Plan::get(queue, family, keys.size, &Formula::default())?;
    let cells = plan.shape.tiles(len, 1) * DIGITS;
    // SAFETY: the first pass writes every key and value, and a portable pass counts into the whole
    // table.
    let (mut spare_keys, mut spare_values, mut table) = unsafe {
        (
            Scratch::uninit(queue, len, keys.size)?,
            (value_size.map(|size| Scratch::uninit(queue, len, size))).transpose()?,
            match plan.shape.nvidia {
                true => Scratch::zeroed(queue, PASSES + PASSES * DIGITS + cells)?,
                false => Scratch::uninit(queue, cells, 8)?,
            },
        )
    };
    let mut from = Side {
        keys: keys.reborrow(),
        values: values.as_mut().map(Writable::reborrow),
    };
    let mut to = Side {
        keys: spare_keys.writable(),
        values: spare_values.as_mut().map(Scratch::writable),
    };
    let shifts = digits.bits.clone().step_by(8);
    for (pass, shift) in shifts.clone().enumerate() {
        // SAFETY: the plan, the table and both sides were made for these sizes and this length.
        unsafe {
            if !plan.shape.nvidia {
                count(
                    queue,
                    &plan,
                    &mut table,
                    &from.keys,
                    digits.select(shift, 8),
                    1,
                )?;
                scan_in_place(queue, table.writable(), u64::TYPE, None, Writes::Exclusive)?;
            } else if pass == 0 {
                let rounds = plan.shape.rounds_for(len, COUNTING_TILES, MOST_ROUNDS);
                count(
                    queue,
                    &plan,
                    &mut table,
                    &from.keys,
                    digits.select(shift, 64),
                    rounds,
                )?;
            }
            scatter(
                queue,
                &plan,
                &mut table,
                &mut to,
                &from,
                pass,
                digits.select(shift, 8),
            )?;
        }
        (from, to) = (to, from);
    }
    if shifts.len() % 2 == 1 {
        queue.copy(&mut to.keys.bytes, &from.keys.bytes)?;
        if let (Some(to), Some(from)) = (&mut to.values, &from.values) {
            queue.copy(&mut to.bytes, &from.bytes)?;
        }
        fence(queue)?;
    }
    Ok(())
}

/// # Safety
/// The plan is for these keys, and the table is the one that `sort.cl` asks for.
unsafe fn count(
    queue: &Queue,
    plan: &Plan,
    table: &mut Scratch,
    keys: &Writable<'_>,
    digit: [u64; 3],
    rounds: usize,
) -> Result<()> {
    let mut args = Args::new();
    args.push(table.arg_mut());
    keys.readable()?.pass(&mut args);
    args.extend(digit);
    args.extend([keys.len() as u64, rounds as u64]);
    // SAFETY: each group reads its tile of the keys, and writes its own cells or adds atomically.
    unsafe { plan.launch(queue, 0, plan.shape.tiles(keys.len(), rounds), args) }
}

/// # Safety
/// As [`count`]. The plan has values if and only if both sides do, and `to` has room for `from`.
unsafe fn scatter(
    queue: &Queue,
    plan: &Plan,
    table: &mut Scratch,
    to: &mut Side<'_>,
    from: &Side<'_>,
    pass: usize,
    digit: [u64; 3],
) -> Result<()> {
    let (len, mut args) = (from.keys.len(), Args::new());
    to.keys.reborrow().pass(&mut args);
    from.keys.readable()?.pass(&mut args);
    if let (Some(to), Some(from)) = (&mut to.values, &from.values) {
        to.reborrow().pass(&mut args);
        from.readable()?.pass(&mut args);
    } else {
        // The kernel does not touch these, but some drivers refuse a null buffer.
        for keys in [0, 2] {
            args.push(SameAs(keys));
            args.push(0u64);
        }
    }
    args.push(table.arg_mut());
    args.push(pass as u64);
    args.extend(digit);
    args.push(len as u64);
    // SAFETY: the table gives each element a place of its own, which is compared with `len`.
    unsafe { plan.launch(queue, 1, plan.shape.tiles(len, 1), args) }
}
