//! The range and pitch arithmetic of rectangles, for buffers, images and host slices.

use std::array;

use crate::{Error, Result, geometry::Layout};

/// A box of one to three dimensions inside a flat array that is read as rows and slices.
///
/// All numbers count elements, `x` first. Without [`within`](Self::within) the rows follow each
/// other with no gap, which is also what an array such as `[width, height]` converts to.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let grid = Buffer::from_slice(&queue, &[1u8, 2, 3, 4, 5, 6, 7, 8, 9])?;
/// let corner = Rect::new([2, 2]).at([1, 1]).within([3, 3]);
/// let mut out = [0; 4];
/// queue.read_rect(&grid, corner, &mut out, [2, 2])?;
/// assert_eq!(out, [5, 6, 8, 9]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Rect {
    size: [usize; 3],
    origin: [usize; 3],
    grid: [Option<usize>; 3],
}

impl Rect {
    /// Starts a rectangle of this width, height and depth at the array's first element.
    pub fn new<const D: usize>(size: [usize; D]) -> Self {
        Self {
            size: padded(size, 1),
            origin: [0; 3],
            grid: [None; 3],
        }
    }

    /// Moves its first element to this column, row and slice.
    pub fn at<const D: usize>(self, origin: [usize; D]) -> Self {
        let origin = padded(origin, 0);
        Self { origin, ..self }
    }

    /// Gives the array's own size: the length of a row with its padding (the row pitch), then
    /// the rows of a slice, then the slices. The last one that matters may be left out.
    ///
    /// The array may end with the rectangle's last element.
    pub fn within<const D: usize>(self, grid: [usize; D]) -> Self {
        let grid = padded(grid.map(Some), None);
        Self { grid, ..self }
    }

    /// Checks the rectangle against an array of `len` elements of `T`.
    pub(crate) fn locate<T>(self, len: usize) -> Result<Placed> {
        let Self { size, origin, grid } = self;
        // An axis needs a bound only if a later one steps over it.
        let is_stepped = |axis: usize| (axis + 1..3).any(|it| origin[it] > 0 || size[it] > 1);
        let grid = array::from_fn(|axis| match grid[axis] {
            Some(bound) => bound,
            None if is_stepped(axis) => size[axis],
            None => origin[axis].saturating_add(size[axis]),
        });
        check_inside(origin, size, grid)?;
        if size.contains(&0) {
            let layout = Layout::packed(size_of::<T>(), [0; 3]);
            return Ok(Placed { start: 0, layout });
        }
        let index = |[x, y, z]: [usize; 3]| {
            let row = z as u128 * grid[1] as u128 + y as u128;
            row.saturating_mul(grid[0] as u128)
                .saturating_add(x as u128)
        };
        let last = index(array::from_fn(|axis| origin[axis] + size[axis] - 1));
        if last >= len as u128 {
            return Err(Error::invalid(format!(
                "a rectangle of {size:?} at {origin:?} within {grid:?} reaches element {last}, \
                 past a length of {len}"
            )));
        }
        // A pitch that is stepped over is at most `last`. Any other stays packed.
        let mut layout = Layout::packed(size_of::<T>(), size);
        if size[1] > 1 || size[2] > 1 {
            layout.row_pitch = grid[0] * size_of::<T>();
            let rows = if size[2] > 1 { grid[1] } else { size[1] };
            layout.slice_pitch = layout.row_pitch.saturating_mul(rows);
        }
        let start = index(origin) as usize * size_of::<T>();
        Ok(Placed { start, layout })
    }

    pub(crate) fn size(self) -> [usize; 3] {
        self.size
    }
}

impl<const D: usize> From<[usize; D]> for Rect {
    fn from(size: [usize; D]) -> Self {
        Self::new(size)
    }
}

/// A box that has been checked against its array.
#[derive(Clone, Copy)]
pub(crate) struct Placed {
    /// The byte at which its first element starts.
    pub(crate) start: usize,
    pub(crate) layout: Layout,
}

impl Placed {
    /// Whether it has no bytes.
    pub(crate) fn is_empty(&self) -> bool {
        self.layout.bytes() == 0
    }

    /// Whether it is a plain range of bytes.
    pub(crate) fn is_one_row(&self) -> bool {
        self.layout.region[1..] == [1, 1]
    }

    /// Returns a box inside it.
    pub(crate) fn piece(&self, origin: [usize; 3], region: [usize; 3]) -> Self {
        Self {
            start: self.start + self.layout.offset(origin),
            layout: Layout {
                region,
                ..self.layout
            },
        }
    }

    /// Its origin in bytes, rows and slices, and its pitches, as the buffer calls take them.
    /// With one slice, the slice pitch is 0.
    pub(crate) fn raw(&self) -> ([usize; 3], usize, usize) {
        let (start, row, slice) = (self.start, self.layout.row_pitch, self.layout.slice_pitch);
        if self.layout.region[2] == 1 {
            return ([start % row, start / row, 0], row, 0);
        }
        (
            [start % row, start % slice / row, start / slice],
            row,
            slice,
        )
    }
}

/// Extends one to three coordinates to three.
pub(crate) fn padded<T: Copy, const D: usize>(values: [T; D], rest: T) -> [T; 3] {
    const { assert!(1 <= D && D <= 3, "there are one to three dimensions") };
    array::from_fn(|axis| values.get(axis).copied().unwrap_or(rest))
}

/// The number of elements in a box, or `usize::MAX` if that is more.
pub(crate) fn volume(size: [usize; 3]) -> usize {
    size.into_iter().fold(1, usize::saturating_mul)
}

pub(crate) fn check_inside(origin: [usize; 3], size: [usize; 3], bounds: [usize; 3]) -> Result<()> {
    let fits = |axis: usize| origin[axis] as u128 + size[axis] as u128 <= bounds[axis] as u128;
    if (0..3).all(fits) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "a rectangle of {size:?} at {origin:?} does not lie within {bounds:?}"
    )))
}

/// Checks that the two sides of a transfer have the same size.
pub(crate) fn same_size(from: [usize; 3], to: [usize; 3]) -> Result<()> {
    if from == to {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the source's size is {from:?} but the destination's is {to:?}"
    )))
}
