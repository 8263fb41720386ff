//! Chooses how work is divided on a device.

use super::recipe::{Family, Recipe};
use crate::{Device, DeviceType, Queue, Result};

/// The work-items that exchange values among themselves. It is `WARP` in the kernels.
const WARP: usize = 32;
/// The widest work-group. In a sort each work-item looks after at least one digit.
const WIDEST: usize = DIGITS;
/// The values of the 8 bits that one pass of a sort looks at.
pub(super) const DIGITS: usize = 256;
/// The least local memory, in bytes, that kernels with work-groups fit in.
const LEAST_LOCAL: usize = 32 << 10;

/// A work-group takes one tile: `rounds` times, each work-item takes `rows` vectors of `lanes`.
#[derive(Clone, Copy)]
pub(super) struct Shape {
    /// 1, or a power of two from [`WARP`] to [`WIDEST`].
    pub(super) group: usize,
    pub(super) lanes: usize,
    pub(super) rows: usize,
    pub(super) rounds: usize,
    /// Whether kernels may use PTX, and wait for work-groups that started before theirs.
    pub(super) nvidia: bool,
}

impl Shape {
    /// Picks the shape for `recipe` on the queue's device, with at most `most` work-items in a
    /// group. The program is built for the whole context, so it keeps to every device's limits.
    pub(super) fn choose(queue: &Queue, recipe: Recipe, most: usize) -> Result<Self> {
        let (mut limit, mut local, mut nvidia) = (most.min(WIDEST), usize::MAX, true);
        for device in queue.context().devices() {
            let along_x = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
            limit = limit.min(along_x).min(device.max_work_group_size()?);
            local = local.min(device.local_mem_size()?.try_into().unwrap_or(usize::MAX));
            nvidia &= is_recent_nvidia(device)?;
        }
        let is_gpu = queue.device().device_type()?.contains(DeviceType::GPU);
        if !is_gpu || limit < WARP || local < LEAST_LOCAL {
            return Ok(Self::serial(recipe));
        }
        let (group, size) = (1 << limit.ilog2(), recipe.element.size);
        let (lanes, rows) = match (recipe.family, nvidia) {
            (Family::Sort(value), _) => {
                let size = size.max(value.map_or(0, |value| value.size));
                // Beside the stage: the warps' counts, the distances and the exchange.
                let fixed = (group / WARP * 4 + 8) * DIGITS + 2 * group * 4;
                let fitting = (local - fixed) / (group * size);
                // The longer the tile, the longer the runs of one digit that are written together.
                (1, 1 << fitting.min(if nvidia { 32 } else { 16 }).ilog2())
            }
            (Family::Elementwise, _) => (16 / size, 2),
            (Family::Reduce(_), true) => (16 / size, 8),
            (Family::Scan, true) => (16 / size, 16),
            (_, false) => (16 / size, size / 2),
        };
        Ok(Self {
            group,
            lanes,
            rows,
            rounds: 1,
            nvidia,
        })
    }

    /// One work-item walks a run of elements. It suits a CPU, and any device can do it.
    fn serial(recipe: Recipe) -> Self {
        let cache_line = 64 / recipe.element.size;
        let (lanes, rows, rounds) = match recipe.family {
            // Rounds are added one after another, so there are as few as in a pairwise sum's block.
            Family::Reduce(_) | Family::Scan => (cache_line, 16, 16),
            Family::Elementwise => (cache_line, 1, 512),
            Family::Sort(_) => (1, 1, 1 << 15),
        };
        Self {
            group: 1,
            lanes,
            rows,
            rounds,
            nvidia: false,
        }
    }

    /// Returns the number of tiles that cover `len` elements.
    pub(super) fn tiles(&self, len: usize) -> usize {
        len.div_ceil(self.group * self.lanes * self.rows * self.rounds)
    }
}

/// Volta and later, on NVIDIA's own driver: its PTX has the warp and memory-order instructions,
/// and a work-group that has started is never starved by another.
fn is_recent_nvidia(device: &Device) -> Result<bool> {
    Ok(device.quirks().compiles_ptx && device.compute_capability_major_nv()? >= 7)
}
