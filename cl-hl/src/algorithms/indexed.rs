//! Gathers and histograms, which refuse an index that is out of range.

use bytemuck::Pod;

use super::{
    Integer, Pending, Source,
    element::{Kind, Sealed},
    kernels::{Family, Formula, Plan, Readable, Scratch, Tree, Writable, invalid},
    scalar::in_sequence,
};
use crate::{Args, AsView, Buffer, Mode, Queue, Result};

/// The numbers of bins for which a group counts its own tile first. Each takes 4 bytes of its memory.
const NEAR_BINS: [usize; 2] = [1024, 4096];
/// Each tile of a histogram ends with an atomic addition for each bin, so there are few.
const HISTOGRAM_TILES: usize = 512;
/// Keeps a tile's counts within 32 bits.
const MOST_ROUNDS: usize = 1 << 16;

/// Returns `from[i]` for each `i` of `indices`, and waits to learn that all were in range.
///
/// [`lookup`](super::lookup) gives a value of your choice for one that is not, and does not wait.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let names = Buffer::from_slice(&queue, &[*b"one", *b"two"])?;
/// let which = Buffer::from_slice(&queue, &[1u32, 1, 0])?;
/// let picked = gather(&queue, &names, &which)?;
/// assert_eq!(queue.read_to_vec(&picked)?, [*b"two", *b"two", *b"one"]);
/// assert!(gather(&queue, &names, which.expr() + 1).is_err());
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Fails, naming one, if an index is negative or past the end. Also see the [module](super#errors).
#[doc(alias = "take")]
pub fn gather<'a, P: Pod, I: Integer, M: Mode>(
    queue: &Queue<M>,
    from: &impl AsView<P>,
    indices: impl Source<'a, I>,
) -> Result<Buffer<P>> {
    pending::gather(queue, from, indices)?.wait()
}

/// Returns how often each number below `bins` is among `indices`, and waits to learn that all
/// were in range.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let x = Buffer::from_slice(&queue, &[0.1f32, 0.9, 0.2, 7.0])?;
/// let counts = histogram(&queue, (x.expr() * 4.0).cast::<u32>().min(3), 4)?;
/// assert_eq!(queue.read_to_vec(&counts)?, [2, 0, 0, 2]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// As [`gather`].
#[doc(alias = "bincount")]
pub fn histogram<'a, I: Integer, M: Mode>(
    queue: &Queue<M>,
    indices: impl Source<'a, I>,
    bins: usize,
) -> Result<Buffer<u64>> {
    pending::histogram(queue, indices, bins)?.wait()
}

pub(super) mod pending {
    use super::*;

    /// Starts [`gather`](crate::algorithms::gather).
    ///
    /// # Errors
    /// See the [module](crate::algorithms#errors).
    pub fn gather<'a, P: Pod, I: Integer, M: Mode>(
        queue: &Queue<M>,
        from: &impl AsView<P>,
        indices: impl Source<'a, I>,
    ) -> Result<Pending<'static, Buffer<P>>> {
        let (from, indices) = (Readable::new(from.as_view())?, indices.into_source().tree);
        in_sequence(queue, |queue| {
            let (to, fault) = gather_new(queue, from, &indices)?;
            Ok(unless_faulty(queue, to, fault, I::TYPE.kind, from.len()))
        })
    }

    /// Starts [`histogram`](crate::algorithms::histogram).
    ///
    /// # Errors
    /// See the [module](crate::algorithms#errors).
    pub fn histogram<'a, I: Integer, M: Mode>(
        queue: &Queue<M>,
        indices: impl Source<'a, I>,
        bins: usize,
    ) -> Result<Pending<'static, Buffer<u64>>> {
        let indices = indices.into_source().tree;
        in_sequence(queue, |queue| {
            let (counts, fault) = count_indices(queue, &indices, bins)?;
            Ok(unless_faulty(queue, counts, fault, I::TYPE.kind, bins))
        })
    }
}

/// Returns a clear record of a fault, as `indexed.cl` takes it.
fn no_fault(queue: &Queue) -> Result<Scratch> {
    Scratch::zeroed(queue, 3)
}

fn unless_faulty<P: Pod>(
    queue: &Queue,
    result: Scratch,
    fault: Scratch,
    kind: Kind,
    len: usize,
) -> Pending<'static, Buffer<P>> {
    let finish = move |_: &Queue, _, fault: &[u64]| {
        check(fault, kind, len)?;
        result.into_buffer()
    };
    Pending::new(queue, fault, 0, Box::new(finish))
}

fn check(fault: &[u64], kind: Kind, len: usize) -> Result<()> {
    let &[1..=u64::MAX, index, place] = fault else {
        return Ok(());
    };
    let index = match kind {
        Kind::Signed => i128::from(index as i64),
        _ => index.into(),
    };
    Err(invalid(format!(
        "index {index}, which is element {place} of the indices, is out of range for a length of {len}"
    )))
}

/// Returns the elements, which are whole unless the fault beside them is set.
fn gather_new(queue: &Queue, from: Readable<'_>, indices: &Tree<'_>) -> Result<(Scratch, Scratch)> {
    let len = Formula::new(indices)?.len;
    // SAFETY: the kernel writes each element, or else sets the fault, and nothing reads them.
    let mut to = unsafe { Scratch::uninit(queue, len, from.size) }?;
    let fault = gather_into(queue, to.writable(), from, indices)?;
    Ok((to, fault))
}

/// The elements of `to` and `from` have one size. Returns the record of a fault.
pub(super) fn gather_into(
    queue: &Queue,
    to: Writable<'_>,
    from: Readable<'_>,
    indices: &Tree<'_>,
) -> Result<Scratch> {
    let indices = indices.cast(u64::TYPE);
    let formula = Formula::for_target(&to, None, &indices, None)?;
    let plan = Plan::get(queue, Family::Gather, from.size, &formula)?;
    let (rounds, mut fault, mut args) = (plan.shape.least_rounds(), no_fault(queue)?, Args::new());
    to.pass(&mut args);
    from.pass(&mut args);
    args.push(from.len() as u64);
    args.push(fault.arg_mut());
    formula.pass(rounds, &mut args);
    // SAFETY: `to` has the formula's length, and each index is compared with that of `from`.
    unsafe { plan.launch(queue, 0, plan.shape.tiles(formula.len, rounds), args) }?;
    Ok(fault)
}

/// Returns the counts, and the record of a fault.
fn count_indices(queue: &Queue, indices: &Tree<'_>, bins: usize) -> Result<(Scratch, Scratch)> {
    let indices = indices.cast(u64::TYPE);
    let formula = Formula::new(&indices)?;
    let near_bins = NEAR_BINS.into_iter().find(|&most| bins <= most);
    let plan = Plan::get(
        queue,
        Family::Histogram(near_bins.unwrap_or(0)),
        8,
        &formula,
    )?;
    let rounds = (plan.shape).rounds_for(formula.len, HISTOGRAM_TILES, MOST_ROUNDS);
    let (mut counts, mut fault) = (Scratch::zeroed(queue, bins)?, no_fault(queue)?);
    let mut args = Args::new();
    args.push(counts.arg_mut());
    args.push(bins as u64);
    args.push(fault.arg_mut());
    formula.pass(rounds, &mut args);
    // SAFETY: each index is compared with the number of counts, which are added to atomically.
    unsafe { plan.launch(queue, 0, plan.shape.tiles(formula.len, rounds), args) }?;
    Ok((counts, fault))
}
