//! Runs a reduction: a total for each tile, merged on the device or on the host.

use std::{ops::Add, sync::Arc};

use bytemuck::Pod;

use super::{
    element::{Kind, Type},
    kernels::{Family, Formula, Plan, Reduction, Scratch, Tree, invalid},
};
use crate::{Args, Queue, Result};

/// Reading this many totals costs about as much as reading one, and less than another launch.
const HOST_TOTALS: usize = 1024;
/// Rounds are added one after another, so there are as few as in a pairwise sum's block.
const MOST_ROUNDS: usize = 16;
/// One group of a GPU takes this many elements in less time than a second launch needs.
const ALONE: usize = 1 << 14;
/// No `Total` of `total.cl` is larger.
const TOTAL_BYTES: usize = 24;

/// What a kernel writes, as in `reduce.cl`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Ending {
    Totals = 0,
    Result = 1,
    WithMean = 2,
}

/// A reduction whose kernels are ready.
struct Job<'t> {
    queue: &'t Queue,
    plan: Arc<Plan>,
    formula: Formula<'t>,
    rounds: usize,
    /// The size of a total, or more.
    total_size: usize,
}

/// Returns the tree in the type that `reduction` combines.
fn accumulated<'a>(reduction: Reduction, tree: &Tree<'a>) -> Result<Tree<'a>> {
    Ok(tree.cast(match reduction {
        Reduction::Sum => tree.ty()?.wrapping(),
        _ => tree.ty()?.widened(),
    }))
}

impl<'t> Job<'t> {
    /// `tree` is [`accumulated`], from elements of `size` bytes.
    fn new(
        queue: &'t Queue,
        reduction: Reduction,
        tree: &'t Tree<'t>,
        size: usize,
    ) -> Result<Self> {
        let formula = Formula::new(tree)?;
        let plan = Plan::get(queue, Family::Reduce(reduction), size, &formula)?;
        let tiles = if formula.len <= ALONE { 1 } else { HOST_TOTALS };
        Ok(Self {
            queue,
            rounds: plan.shape.rounds_for(formula.len, tiles, MOST_ROUNDS),
            total_size: match reduction {
                Reduction::Sum | Reduction::Min | Reduction::Max => tree.ty()?.size(),
                _ => TOTAL_BYTES,
            },
            plan,
            formula,
        })
    }

    /// Combines until there are at most `most` totals. If that is 1, `ending` may ask for a result
    /// of `size` bytes in its place.
    fn run(&self, most: usize, ending: Ending, size: usize) -> Result<Scratch> {
        let (queue, shape, len) = (self.queue, self.plan.shape, self.formula.len);
        // A group with no elements gives the neutral total.
        let mut groups = shape.tiles(len, self.rounds).max(1);
        let mut earlier: Option<Scratch> = None;
        loop {
            let (ending, size) = match groups <= most {
                true => (ending, size),
                false => (Ending::Totals, self.total_size),
            };
            // SAFETY: each group writes its total, or the only one the result.
            let mut to = unsafe { Scratch::uninit(queue, groups, size) }?;
            let mut args = Args::new();
            args.push(to.arg_mut());
            args.push(ending as u64);
            if let Some(totals) = &earlier {
                args.push(len as u64);
                args.push(totals.arg());
                args.push(totals.len() as u64);
            } else {
                self.formula.pass(self.rounds, &mut args);
            }
            // SAFETY: a group reads its part of the formula or of the totals, and has room in `to`.
            unsafe {
                self.plan
                    .launch(queue, earlier.is_some().into(), groups, args)
            }?;
            if groups <= most {
                return Ok(to);
            }
            groups = groups.div_ceil(shape.group * shape.merged());
            earlier = Some(to);
        }
    }
}

/// Leaves the result on the device: a `u64` index, a mean and a variance, or one element.
///
/// Only a sum can be taken of no elements.
pub(super) fn on_device(
    queue: &Queue,
    reduction: Reduction,
    ending: Ending,
    tree: &Tree<'_>,
) -> Result<Scratch> {
    let size = tree.ty()?.size();
    if tree.len() == Some(0) && (reduction, ending) != (Reduction::Sum, Ending::Result) {
        return Err(invalid(
            "there are no elements, so there is no result to leave on the device".into(),
        ));
    }
    let result_size = match (reduction, ending) {
        (Reduction::ArgMin | Reduction::ArgMax, _) => 8,
        (Reduction::Moments, Ending::WithMean) => 2 * size,
        _ => size,
    };
    let tree = accumulated(reduction, tree)?;
    Job::new(queue, reduction, &tree, size)?.run(1, ending, result_size)
}

/// Waits for a sum or an extreme, and returns its bits, which are those of [`on_device`].
pub(super) fn on_host(queue: &Queue, reduction: Reduction, tree: &Tree<'_>) -> Result<u64> {
    let (size, tree) = (tree.ty()?.size(), accumulated(reduction, tree)?);
    let job = Job::new(queue, reduction, &tree, size)?;
    let totals = job.run(HOST_TOTALS, Ending::Totals, job.total_size)?;
    let totals = queue.read_to_vec(&totals.bytes)?;
    let ty: Type = tree.ty()?;
    Ok(match (ty.kind, ty.size()) {
        (Kind::Float, 4) => merge(reduction, &totals, f32::add).to_bits().into(),
        (Kind::Float, _) => merge(reduction, &totals, f64::add).to_bits(),
        (Kind::Signed, 4) => merge(reduction, &totals, i32::wrapping_add) as u64,
        (Kind::Signed, _) => merge(reduction, &totals, i64::wrapping_add) as u64,
        (_, 4) => merge(reduction, &totals, u32::wrapping_add).into(),
        (_, _) => merge(reduction, &totals, u64::wrapping_add),
    })
}

/// Does what the kernel `merge` does, to at least one total.
fn merge<T: Pod + PartialOrd>(reduction: Reduction, totals: &[u8], plus: impl Fn(T, T) -> T) -> T {
    let totals = totals.chunks_exact(size_of::<T>());
    let mut totals: Vec<T> = totals.map(bytemuck::pod_read_unaligned).collect();
    let mut step = 1;
    while step < totals.len() {
        let mut at = 0;
        while let Some(&b) = totals.get(at + step) {
            let (a, is_nan) = (totals[at], b.partial_cmp(&b).is_none());
            totals[at] = match reduction {
                Reduction::Min if a < b || is_nan => a,
                Reduction::Max if a > b || is_nan => a,
                Reduction::Min | Reduction::Max => b,
                _ => plus(a, b),
            };
            at += 2 * step;
        }
        step *= 2;
    }
    totals[0]
}
