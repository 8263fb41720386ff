//! Keeping some elements, in their order.

use bytemuck::Pod;

use super::{
    Element, Expr, Pending, Scalar, Source,
    element::Sealed,
    index,
    kernels::{
        Family, Formula, Input, Op, Plan, Readable, Scratch, Tree, Writable, fence, same_length,
    },
    scalar::in_sequence,
    scan::{Writes, scan, scan_in_place},
};
use crate::{Args, AsView, AsViewMut, Buffer, Mode, Queue, Result, View};

/// The elements that one group marks, and another moves. Any round of either divides it.
const TILE: usize = 8192;

/// Returns the elements at whose index `keep` holds, in their order.
///
/// It waits for their number, but not for them to be moved.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let points = Buffer::from_slice(&queue, &[[0u8, 1, 2], [3, 4, 5], [6, 7, 8]])?;
/// let mass = Buffer::from_slice(&queue, &[2.0f32, 0.5, 1.5])?;
/// let heavy = filter(&queue, &points, mass.expr().gt(1.0))?;
/// assert_eq!(queue.read_to_vec(&heavy)?, [[0, 1, 2], [6, 7, 8]]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors).
#[doc(alias = "copy_if", alias = "compact")]
pub fn filter<'a, P: Pod, M: Mode>(
    queue: &Queue<M>,
    from: &impl AsView<P>,
    keep: impl Source<'a, bool>,
) -> Result<Buffer<P>> {
    pending::filter(queue, from, keep)?.wait()
}

/// As [`filter`], but writes the elements to the front of `to`, which is as long as `from`, and
/// leaves their number on the device. It does not wait, and the rest of `to` stays as it was.
///
/// # Errors
/// See the [module](super#errors).
pub fn filter_into<'a, P: Pod, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<P>,
    from: &impl AsView<P>,
    keep: impl Source<'a, bool>,
) -> Result<Scalar<u64>> {
    let (to, from) = (
        Writable::new(to.as_view_mut())?,
        Readable::new(from.as_view())?,
    );
    same_length(from.len(), to.len())?;
    let keep = keep.into_source().tree;
    in_sequence(queue, |queue| compact_and_count(queue, to, from, keep))
}

/// Returns the first of each run of equal keys, as [`Vec::dedup`] does. It waits as [`filter`] does.
///
/// # Errors
/// See the [module](super#errors).
#[doc(alias = "dedup")]
pub fn unique<K: Element, M: Mode>(queue: &Queue<M>, keys: &impl AsView<K>) -> Result<Buffer<K>> {
    pending::unique(queue, keys)?.wait()
}

/// Returns the last key of each run of equal keys, and the sum of the run's values.
///
/// Sort the pairs first to get one run for each key. It waits as [`filter`] does.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let keys = Buffer::from_slice(&queue, &[7u32, 7, 9, 7])?;
/// let (keys, lengths) = reduce_by_key(&queue, &keys, constant(1u32))?;
/// assert_eq!(queue.read_to_vec(&keys)?, [7, 9, 7]);
/// assert_eq!(queue.read_to_vec(&lengths)?, [2, 1, 1]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors).
pub fn reduce_by_key<'a, K: Element, V: Element, M: Mode>(
    queue: &Queue<M>,
    keys: &impl AsView<K>,
    values: impl Source<'a, V>,
) -> Result<(Buffer<K>, Buffer<V>)> {
    pending::reduce_by_key(queue, keys, values)?.wait()
}

pub(super) mod pending {
    use super::*;

    /// Starts [`filter`](crate::algorithms::filter).
    ///
    /// # Errors
    /// See the [module](crate::algorithms#errors).
    pub fn filter<'a, 'b, P: Pod, M: Mode>(
        queue: &Queue<M>,
        from: &'a impl AsView<P>,
        keep: impl Source<'b, bool>,
    ) -> Result<Pending<'a, Buffer<P>>> {
        keep_where(queue, from.as_view(), keep.into_source().tree)
    }

    /// Starts [`unique`](crate::algorithms::unique).
    ///
    /// # Errors
    /// See the [module](crate::algorithms#errors).
    pub fn unique<'a, K: Element, M: Mode>(
        queue: &Queue<M>,
        keys: &'a impl AsView<K>,
    ) -> Result<Pending<'a, Buffer<K>>> {
        let keys = keys.as_view();
        keep_where(queue, keys, differs(keys, -1))
    }

    /// Starts [`reduce_by_key`](crate::algorithms::reduce_by_key).
    ///
    /// # Errors
    /// See the [module](crate::algorithms#errors).
    pub fn reduce_by_key<'a, 'b, K: Element, V: Element, M: Mode>(
        queue: &Queue<M>,
        keys: &'a impl AsView<K>,
        values: impl Source<'b, V>,
    ) -> Result<Pending<'a, (Buffer<K>, Buffer<V>)>> {
        let (keys, values) = (keys.as_view(), values.into_source().tree);
        let (heads, tails, keys) = (differs(keys, -1), differs(keys, 1), Readable::new(keys)?);
        in_sequence(queue, |queue| {
            // SAFETY: the scan writes each element.
            let mut sums = unsafe { Scratch::uninit(queue, keys.len(), size_of::<V>()) }?;
            scan(
                queue,
                sums.writable(),
                &values,
                Some(&heads),
                Writes::Inclusive,
            )?;
            let (marks, ends) = Marks::new(queue, tails, keys.len())?;
            Ok(when_counted(queue, ends, move |queue, ends, count| {
                let keys = marks.collect(queue, ends, count, keys)?;
                let sums = marks.collect(queue, ends, count, sums.readable())?;
                Ok((keys.into_buffer()?, sums.into_buffer()?))
            }))
        })
    }
}

/// Returns where a key differs from the one `offset` further on, or there is none.
fn differs<K: Element>(keys: View<'_, K>, offset: i64) -> Tree<'_> {
    let at = index() + offset as u64;
    let (table, none) = (
        Readable::new(keys).map(Input::Borrowed),
        Tree::number(K::TYPE, 0),
    );
    let other = Expr::<K>::new(Tree::new(Op::Lookup, K::TYPE, table, &[&at.tree, &none]));
    (at.ge(keys.len() as u64) | keys.expr().ne(other)).tree
}

fn keep_where<'a, P: Pod, M: Mode>(
    queue: &Queue<M>,
    from: View<'a, P>,
    keep: Tree<'_>,
) -> Result<Pending<'a, Buffer<P>>> {
    let from = Readable::new(from)?;
    in_sequence(queue, |queue| {
        let (marks, ends) = Marks::new(queue, keep, from.len())?;
        Ok(when_counted(queue, ends, move |queue, ends, count| {
            marks.collect(queue, ends, count, from)?.into_buffer()
        }))
    })
}

/// Puts `finish` off until the last of `ends`, which is the number of marks, has been read.
fn when_counted<'a, R>(
    queue: &Queue,
    ends: Scratch,
    finish: impl FnOnce(&Queue, &Scratch, usize) -> Result<R> + Send + 'a,
) -> Pending<'a, R> {
    let last = ends.len().saturating_sub(1);
    let finish = |queue: &Queue, ends: Scratch, count: &[u64]| {
        finish(queue, &ends, count.first().map_or(0, |&it| it as usize))
    };
    Pending::new(queue, ends, last, Box::new(finish))
}

fn compact_and_count(
    queue: &Queue,
    to: Writable<'_>,
    from: Readable<'_>,
    keep: Tree<'_>,
) -> Result<Scalar<u64>> {
    let (marks, ends) = Marks::new(queue, keep, from.len())?;
    let count = match ends.len().checked_sub(1) {
        Some(last) => {
            // SAFETY: the copy writes it.
            let mut count = unsafe { Scratch::uninit(queue, 1, 8) }?;
            queue.copy(&mut count.bytes, &ends.bytes.slice(8 * last..)?)?;
            fence(queue)?;
            count
        }
        None => Scratch::zeroed(queue, 1)?,
    };
    marks.compact(queue, &ends, to, from)?;
    Scalar::of(queue, count)
}

/// A bit for each of `len` elements.
struct Marks {
    bits: Scratch,
    len: usize,
}

impl Marks {
    /// Computes a tree of `bool`. Also returns, for each tile, the number of marks up to its end.
    fn new(queue: &Queue, keep: Tree<'_>, len: usize) -> Result<(Self, Scratch)> {
        let keep = keep.with_len(len);
        let formula = Formula::new(&keep)?;
        let plan = Plan::get(queue, Family::Mark, 1, &formula)?;
        let tiles = len.div_ceil(TILE);
        // SAFETY: each group writes its count, and the bits of each round that has elements.
        let (mut bits, mut ends) = unsafe {
            (
                Scratch::uninit(queue, tiles, TILE / 8)?,
                Scratch::uninit(queue, tiles, 8)?,
            )
        };
        let mut args = Args::new();
        args.push(bits.arg_mut());
        args.push(ends.arg_mut());
        formula.pass(TILE / plan.shape.round(), &mut args);
        // SAFETY: both have room for each tile.
        unsafe { plan.launch(queue, 0, tiles, args) }?;
        if tiles > 1 {
            scan_in_place(queue, ends.writable(), u64::TYPE, None, Writes::Inclusive)?;
        }
        Ok((Self { bits, len }, ends))
    }

    /// Returns the marked elements of `from`, of which there are `count`.
    fn collect(
        &self,
        queue: &Queue,
        ends: &Scratch,
        count: usize,
        from: Readable<'_>,
    ) -> Result<Scratch> {
        // SAFETY: each marked element has a place of its own, and so each place is written.
        let mut to = unsafe { Scratch::uninit(queue, count, from.size) }?;
        self.compact(queue, ends, to.writable(), from)?;
        Ok(to)
    }

    /// `ends` came with these marks, `from` has their length, and `to` elements of its size.
    fn compact(
        &self,
        queue: &Queue,
        ends: &Scratch,
        to: Writable<'_>,
        from: Readable<'_>,
    ) -> Result<()> {
        let plan = Plan::get(queue, Family::Compact, from.size, &Formula::default())?;
        let (room, mut args) = (to.len() as u64, Args::new());
        to.pass(&mut args);
        args.push(room);
        from.pass(&mut args);
        args.extend([self.bits.arg(), ends.arg()]);
        args.extend([self.len as u64, (TILE / plan.shape.round()) as u64]);
        // SAFETY: there are marks and an end for each tile, and the kernel keeps to both lengths.
        unsafe { plan.launch(queue, 0, ends.len(), args) }
    }
}
