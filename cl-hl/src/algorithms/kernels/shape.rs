//! Chooses how work is divided on a device.

use super::{Family, Op, Reduction, recipe::Recipe};
use crate::{Context, Device, DeviceType, Result, algorithms::element::Kind};

/// The work-items that exchange values among themselves. It is `WARP` in the kernels.
const WARP: usize = 32;
/// The widest work-group. In a sort each work-item looks after at least one digit.
const WIDEST: usize = DIGITS;
/// The values of the 8 bits that one pass of a sort looks at.
pub(crate) const DIGITS: usize = 256;
/// The least local memory, in bytes, that kernels with work-groups fit in.
const LEAST_LOCAL: usize = 32 << 10;
/// The most bytes that a work-item of a GPU loads in a round, all of which take registers.
const MOST_LOADED: usize = 256;
/// Bounds the cost of the copies of an expression that unrolling makes. More compile and run slower.
const MOST_UNROLLED: usize = 1024;

/// A work-group walks its tile in rounds. In each, a work-item takes `rows` runs of `lanes`.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// 1, or a power of two from [`WARP`] to [`WIDEST`].
    pub(crate) group: usize,
    pub(super) lanes: usize,
    pub(super) rows: usize,
    /// Whether kernels may use PTX, and wait for work-groups that started before theirs.
    pub(crate) nvidia: bool,
}

impl Shape {
    /// Picks the shape for `recipe`, with at most `most` work-items in a group. The program is
    /// built for the whole context, so it keeps to every device's limits.
    pub(super) fn choose(context: &Context, recipe: &Recipe, most: usize) -> Result<Self> {
        let (mut limit, mut local, mut nvidia) = (most.min(WIDEST), usize::MAX, true);
        for device in context.devices() {
            let along_x = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
            limit = limit.min(along_x).min(device.max_work_group_size()?);
            local = local.min(device.local_mem_size()?.try_into().unwrap_or(usize::MAX));
            nvidia &= is_recent_nvidia(device)?;
        }
        let is_gpu = recipe.device.device_type()?.contains(DeviceType::GPU);
        let wants_groups = is_gpu || recipe.device.quirks().cuts_loops_short;
        if !wants_groups || limit < WARP || local < LEAST_LOCAL {
            return Ok(Self::serial(recipe.family));
        }
        let group = 1 << limit.ilog2();
        let (lanes, rows) = match recipe.family {
            Family::Sort { value_size, .. } => {
                let size = recipe.size.max(value_size.unwrap_or(0));
                // Beside the stage: the distances and the exchange.
                let fixed = 8 * (DIGITS + 16 + if nvidia { 0 } else { group });
                let fitting = (local - fixed) / (group * size);
                // The longer the tile, the longer the runs of one digit that are written together.
                let most = match (nvidia, value_size) {
                    (true, Some(_)) => 40,
                    (true, None) => 32,
                    (false, _) => 16,
                };
                (1, fitting.min(most))
            }
            Family::Compact => (1, 32),
            _ => runs(recipe, nvidia),
        };
        Ok(Self {
            group,
            lanes,
            rows,
            nvidia,
        })
    }

    /// One work-item walks a run of elements. It suits a CPU, and any device can do it.
    fn serial(family: Family) -> Self {
        let lanes = match family {
            Family::Sort { .. } => 1 << 15,
            Family::Compact => 32,
            _ => 256,
        };
        Self {
            group: 1,
            lanes,
            rows: 1,
            nvidia: false,
        }
    }

    /// Returns the number of elements in a round.
    pub(crate) fn round(&self) -> usize {
        self.group * self.lanes * self.rows
    }

    /// Returns the number of tiles of so many rounds that cover `len` elements.
    pub(crate) fn tiles(&self, len: usize, rounds: usize) -> usize {
        len.div_ceil(self.round() * rounds)
    }

    /// Returns the rounds of a tile where a group has no cost of its own to spread: one on a GPU.
    pub(crate) fn least_rounds(&self) -> usize {
        if self.group == 1 { 16 } else { 1 }
    }

    /// Returns the rounds, up to `most`, that divide `len` elements into about `tiles` tiles.
    pub(crate) fn rounds_for(&self, len: usize, tiles: usize, most: usize) -> usize {
        self.tiles(len, tiles).max(self.least_rounds()).min(most)
    }

    /// Returns how many totals a work-item of `merge` takes.
    pub(crate) fn merged(&self) -> usize {
        if self.group == 1 { 256 } else { 8 }
    }
}

/// Returns the lanes and rows for a kernel that computes an expression on a GPU.
fn runs(recipe: &Recipe, nvidia: bool) -> (usize, usize) {
    let (mut loaded, mut cost, mut widest, mut least_lanes) = (0, 0, 4, 2);
    for step in &recipe.outline.steps {
        let size = step.ty.size();
        match step.op {
            Op::Element => (loaded, widest) = (loaded + size, widest.max(size)),
            // A run is whole blocks.
            Op::Random(_) => least_lanes = least_lanes.max(16 / size),
            _ => {}
        }
        cost += match (step.op, step.ty.kind) {
            (Op::Random(_), _) => 72,
            (Op::Call(_), Kind::Float) | (Op::Math(_) | Op::Divide | Op::Remainder, _) => 24,
            (Op::LowerBound | Op::UpperBound, _) => 24,
            (Op::Number | Op::Scalar, _) => 0,
            _ => 1,
        };
    }
    let value = recipe.outline.value_type().map_or(0, |it| it.size());
    let (size, kept) = match recipe.family {
        Family::Assign => (value, 0),
        Family::Scan => (value, value << u8::from(recipe.outline.flag.is_some())),
        Family::Reduce(Reduction::Moments) => (0, 2 * value),
        _ => (0, 0),
    };
    let lanes = (16 / widest.max(size)).max(least_lanes);
    let (lanes, most) = match (recipe.family, nvidia) {
        (Family::Mark, _) => (8, 4),
        (Family::Assign | Family::Gather, _) => (lanes, 2),
        (Family::Histogram(_), _) => (lanes, 4),
        (Family::Scan, true) => (lanes, 16),
        (_, true) => (lanes, 8),
        (_, false) => (lanes, 8 / lanes),
    };
    let items = (MOST_LOADED / loaded.max(kept).max(1)).min(MOST_UNROLLED / cost.max(1));
    (lanes, 1 << (items / lanes).clamp(1, most).ilog2())
}

/// Volta and later, on NVIDIA's own driver: its PTX has the warp and memory-order instructions,
/// and a work-group that has started is never starved by another.
fn is_recent_nvidia(device: &Device) -> Result<bool> {
    Ok(device.quirks().compiles_ptx && device.compute_capability_major_nv()? >= 7)
}
