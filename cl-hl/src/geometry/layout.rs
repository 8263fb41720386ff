//! Where a transfer's bytes lie on the host, and how it is cut into parts.

use std::{iter, ops::Range};

/// A box of elements in host memory. Its span fits the address space.
///
/// Laid end to end, its rows give the *packed* bytes that staging memory holds.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// The bytes of one element, which is never cut: 1 for a range of a buffer.
    pub(crate) element: usize,
    /// Elements in a row, rows in a slice, and slices.
    pub(crate) region: [usize; 3],
    /// Bytes from one row to the next; at least a row.
    pub(crate) row_pitch: usize,
    /// Bytes from one slice to the next; at least a slice.
    pub(crate) slice_pitch: usize,
}

/// What one driver command moves: all of a transfer, or a run of its slices, rows or elements.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Part {
    /// Its first element, row and slice, counted from the transfer's own first.
    pub(crate) origin: [usize; 3],
    /// Its extent, and the pitches of the host memory that comes with it.
    pub(crate) layout: Layout,
}

impl Part {
    #[inline]
    pub(crate) fn whole(layout: Layout) -> Self {
        Self {
            origin: [0; 3],
            layout,
        }
    }
}

impl Layout {
    /// A box without padding.
    #[inline]
    pub(crate) fn packed(element: usize, region: [usize; 3]) -> Self {
        let row_pitch = element * region[0];
        Self {
            element,
            region,
            row_pitch,
            slice_pitch: row_pitch * region[1],
        }
    }

    /// The number of packed bytes.
    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.element * self.region[0] * self.region[1] * self.region[2]
    }

    /// Returns the largest packed part that begins at packed byte `start`, which is 0 or the end
    /// of another part, and has at most `limit` bytes. It has at least one element.
    pub(crate) fn part(&self, start: usize, limit: usize) -> Part {
        let [width, height, _] = self.region;
        let (index, most) = (start / self.element, (limit / self.element).max(1));
        let origin = [
            index % width,
            index / width % height,
            index / width / height,
        ];
        let mut region = [1; 3];
        let mut unit = 1;
        for axis in 0..3 {
            region[axis] = (self.region[axis] - origin[axis]).min(most / unit);
            if region[axis] < self.region[axis] {
                break;
            }
            unit *= region[axis];
        }
        Part {
            origin,
            layout: Self::packed(self.element, region),
        }
    }

    /// The byte at which one of its elements starts.
    pub(crate) fn offset(&self, [x, y, z]: [usize; 3]) -> usize {
        z * self.slice_pitch + y * self.row_pitch + x * self.element
    }

    /// Cuts it into packed parts of at most `limit` bytes, or of one element.
    pub(crate) fn parts(self, limit: usize) -> impl Iterator<Item = Part> {
        let mut done = 0;
        iter::from_fn(move || {
            let part = (done < self.bytes()).then(|| self.part(done, limit))?;
            done += part.layout.bytes();
            Some(part)
        })
    }

    /// Its size as the buffer calls take it: bytes, rows and slices.
    pub(crate) fn raw_region(&self) -> [usize; 3] {
        [
            self.region[0] * self.element,
            self.region[1],
            self.region[2],
        ]
    }

    /// Whether its rows follow each other with no gap.
    pub(crate) fn is_packed(&self) -> bool {
        let (row, [_, height, depth]) = (self.element * self.region[0], self.region);
        (height == 1 || self.row_pitch == row) && (depth == 1 || self.slice_pitch == row * height)
    }

    /// The bytes from its first to its last, with the gaps. It is not empty.
    pub(crate) fn span(&self) -> usize {
        self.offset(self.region.map(|count| count - 1)) + self.element
    }

    /// Cuts a range of the packed bytes into runs that are unbroken both here and in `other`, a box
    /// of the same size. Calls `visit` with a run's offset in each, and its length.
    pub(crate) fn runs(
        &self,
        other: &Self,
        packed: Range<usize>,
        mut visit: impl FnMut(usize, usize, usize),
    ) {
        let (row, height) = (self.element * self.region[0], self.region[1]);
        if self.is_packed() && other.is_packed() {
            return visit(packed.start, packed.start, packed.len());
        }
        let mut start = packed.start;
        while start < packed.end {
            let (line, column) = (start / row, start % row);
            let end = packed.end.min(start - column + row);
            let first = [0, line % height, line / height];
            visit(
                self.offset(first) + column,
                other.offset(first) + column,
                end - start,
            );
            start = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Host offsets of a box's bytes, in packed order.
    fn offsets(whole: &Layout, origin: [usize; 3], region: [usize; 3]) -> Vec<usize> {
        let along = |axis: usize| origin[axis]..origin[axis] + region[axis];
        let rows = along(2)
            .flat_map(|z| along(1).map(move |y| z * whole.slice_pitch + y * whole.row_pitch));
        let row = along(0).start * whole.element..along(0).end * whole.element;
        rows.flat_map(|first| first + row.start..first + row.end)
            .collect()
    }

    #[test]
    fn parts_tile_every_small_box_and_runs_find_their_bytes() {
        for case in 0..3usize.pow(6) {
            let digit = |place| case / 3usize.pow(place) % 3;
            let mut whole =
                Layout::packed(1 + digit(0), [1 + 2 * digit(1), 1 + digit(2), 1 + digit(3)]);
            whole.row_pitch += digit(4);
            whole.slice_pitch = whole.row_pitch * whole.region[1] + digit(5);
            for limit in [0, 1, 4, 7, 16, 50, 200] {
                let mut seen = Vec::new();
                while seen.len() < whole.bytes() {
                    let (start, part) = (seen.len(), whole.part(seen.len(), limit));
                    assert!((1..=limit.max(whole.element)).contains(&part.layout.bytes()));
                    let packed = Layout::packed(whole.element, whole.region);
                    whole.runs(
                        &packed,
                        start..start + part.layout.bytes(),
                        |first, at, len| {
                            assert_eq!(at, seen.len());
                            seen.extend(first..first + len)
                        },
                    );
                    assert_eq!(
                        seen[start..],
                        offsets(&whole, part.origin, part.layout.region)
                    );
                }
                assert_eq!(seen, offsets(&whole, [0; 3], whole.region));
                assert_eq!(seen.last(), Some(&(whole.span() - 1)));
                assert_eq!(whole.is_packed(), whole.span() == seen.len());
            }
        }
    }
}
