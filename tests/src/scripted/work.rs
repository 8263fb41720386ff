//! What commands do to memory.

use std::alloc::{self, Layout};
use std::ops::Range;
use std::sync::Arc;

use cl_hl::cl_core::cl_sys::*;

use super::ffi::{Id, Outcome, Ptr, require};
use super::launch::Dispatch;
use super::world::State;

/// What fresh memory holds, so that nothing passes for zeroed by luck.
const STALE: u8 = 0xA5;

/// A heap block of its own, so that AddressSanitizer guards its ends and its lifetime.
pub(super) struct Block {
    pub(super) start: Ptr,
    layout: Layout,
}

impl Block {
    pub(super) fn new(size: usize, alignment: usize) -> Outcome<Self> {
        require(size > 0, CL_INVALID_VALUE)?;
        let layout = Layout::from_size_align(size, alignment.max(128)).or(Err(CL_INVALID_VALUE))?;
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc(layout) };
        require(!start.is_null(), CL_OUT_OF_HOST_MEMORY)?;
        // SAFETY: the block has just been allocated with this size.
        unsafe { start.write_bytes(STALE, size) };
        Ok(Self {
            start: Ptr(start),
            layout,
        })
    }

    /// The bytes from `address` to the block's end, if it lies inside.
    pub(super) fn bytes_from(&self, address: Ptr) -> Option<usize> {
        let offset = address.0.addr().checked_sub(self.start.0.addr())?;
        self.layout
            .size()
            .checked_sub(offset)
            .filter(|&space| space > 0)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it with this layout.
        unsafe { alloc::dealloc(self.start.0, self.layout) };
    }
}

/// Bytes in a row, rows, and slices.
pub(super) type Region = [usize; 3];

/// Rows and slices of memory.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub(super) start: Ptr,
    pub(super) row: usize,
    pub(super) slice: usize,
}

impl Area {
    pub(super) fn line(start: Ptr) -> Self {
        Self {
            start,
            row: 0,
            slice: 0,
        }
    }

    /// An area that holds `region`, where a pitch of zero means no padding.
    pub(super) fn pitched(start: Ptr, region: Region, row: usize, slice: usize) -> Outcome<Self> {
        let row = if row == 0 { region[0] } else { row };
        let tight = row.checked_mul(region[1]).ok_or(CL_INVALID_VALUE)?;
        let slice = if slice == 0 { tight } else { slice };
        require(
            start != Ptr::NULL && !region.contains(&0) && row >= region[0] && slice >= tight,
            CL_INVALID_VALUE,
        )?;
        Ok(Self { start, row, slice })
    }

    /// The part at `origin`, if `region` there ends within `size` bytes.
    pub(super) fn part(self, origin: Region, region: Region, size: usize) -> Outcome<Self> {
        require(!region.contains(&0), CL_INVALID_VALUE)?;
        let offset = |[x, y, z]: Region| {
            x.checked_add(y.checked_mul(self.row)?)?
                .checked_add(z.checked_mul(self.slice)?)
        };
        let start = offset(origin).ok_or(CL_INVALID_VALUE)?;
        let end = offset([region[0], region[1] - 1, region[2] - 1])
            .and_then(|span| span.checked_add(start));
        require(end.is_some_and(|end| end <= size), CL_INVALID_VALUE)?;
        Ok(Self {
            start: self.start.plus(start),
            ..self
        })
    }

    /// The addresses from the first byte of `region` to its last.
    pub(super) fn span(self, [bytes, rows, slices]: Region) -> Range<Ptr> {
        let last_row = (rows - 1) * self.row + (slices - 1) * self.slice;
        self.start..self.start.plus(last_row + bytes)
    }

    fn rows(self, region: Region) -> impl Iterator<Item = *mut u8> {
        (0..region[2]).flat_map(move |z| {
            (0..region[1]).map(move |y| self.start.plus(y * self.row + z * self.slice).0)
        })
    }
}

/// A copy between areas that were checked to hold the region, or that the caller vouched for.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub(super) from: Area,
    pub(super) to: Area,
    pub(super) region: Region,
}

impl Transfer {
    /// A copy of `size` bytes in a row.
    pub(super) fn line(from: Ptr, to: Ptr, size: usize) -> Self {
        Self {
            from: Area::line(from),
            to: Area::line(to),
            region: [size, 1, 1],
        }
    }

    pub(super) fn reversed(self) -> Self {
        Self {
            from: self.to,
            to: self.from,
            ..self
        }
    }

    pub(super) fn overlaps(self) -> bool {
        let Self { from, to, region } = self;
        let mut targets: Vec<_> = to.rows(region).map(|row| row.addr()).collect();
        targets.sort_unstable();
        from.rows(region).any(|source| {
            let next = targets.partition_point(|target| target + region[0] <= source.addr());
            targets
                .get(next)
                .is_some_and(|&target| target < source.addr() + region[0])
        })
    }

    pub(super) fn run(self) {
        for (from, to) in self.from.rows(self.region).zip(self.to.rows(self.region)) {
            // SAFETY: the command holds the driver's side, and OpenCL has the caller keep the
            // other valid until the command ends. A binding that does not is what tests look for.
            unsafe { to.copy_from(from, self.region[0]) };
        }
    }
}

#[derive(Default)]
pub(super) enum Action {
    #[default]
    Nothing,
    Copy(Transfer),
    Fill(Area, Region, Vec<u8>),
    Launch(Dispatch),
    /// Something that happens to the driver's state.
    Other(Box<dyn FnOnce(&mut State) + Send>),
}

/// Fills `row` with whole patterns, by doubling, which is quick in a debug build too.
fn repeat(pattern: &[u8], row: &mut [u8]) {
    let mut filled = pattern.len().min(row.len());
    row[..filled].copy_from_slice(&pattern[..filled]);
    while filled < row.len() {
        let more = filled.min(row.len() - filled);
        row.copy_within(..more, filled);
        filled += more;
    }
}

/// An action, and what must outlive it.
#[derive(Default)]
pub(super) struct Work {
    pub(super) action: Action,
    pub(super) objects: Vec<Id>,
    /// The block behind a mapping.
    pub(super) block: Option<Arc<Block>>,
    /// It reads or writes memory that the caller sees.
    pub(super) on_host: bool,
}

impl Work {
    pub(super) fn on_device(action: Action, objects: &[Id]) -> Self {
        Self {
            action,
            objects: objects.to_vec(),
            ..Self::default()
        }
    }

    pub(super) fn on_host(action: Action, objects: &[Id]) -> Self {
        Self {
            on_host: true,
            ..Self::on_device(action, objects)
        }
    }

    /// A copy within the device's memory, which may not overlap itself.
    pub(super) fn copy(transfer: Transfer, objects: &[Id]) -> Outcome<Self> {
        require(!transfer.overlaps(), CL_MEM_COPY_OVERLAP)?;
        Ok(Self::on_device(Action::Copy(transfer), objects))
    }

    /// Makes a copy deliver garbage.
    pub(super) fn spoil(&mut self) {
        if let Action::Copy(Transfer { to, region, .. }) = self.action {
            self.action = Action::Fill(to, region, vec![STALE]);
        }
    }

    /// Every object that the command uses.
    pub(super) fn uses(&self) -> Vec<Id> {
        match &self.action {
            Action::Launch(dispatch) => dispatch.uses().collect(),
            _ => self.objects.clone(),
        }
    }

    /// Does the work, and returns the command's final status.
    pub(super) fn run(self, state: &mut State) -> cl_int {
        match self.action {
            Action::Nothing => {}
            Action::Copy(transfer) => transfer.run(),
            Action::Fill(area, region, pattern) => {
                for row in area.rows(region) {
                    // SAFETY: as in `Transfer::run`; the lock keeps other commands out.
                    let row = unsafe { std::slice::from_raw_parts_mut(row, region[0]) };
                    repeat(&pattern, row);
                }
            }
            Action::Launch(dispatch) => return dispatch.run(state),
            Action::Other(change) => change(state),
        }
        drop(self.block);
        CL_COMPLETE
    }
}
