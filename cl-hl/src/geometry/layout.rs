//! Where a transfer's bytes lie on the host, and how it is cut into parts.

use std::ops::Range;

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
        let (index, room) = (start / self.element, (limit / self.element).max(1));
        let origin = [
            index % width,
            index / width % height,
            index / width / height,
        ];
        let mut region = [1; 3];
        let mut unit = 1;
        for axis in 0..3 {
            region[axis] = (self.region[axis] - origin[axis]).min(room / unit);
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

    /// Calls `visit` with the host offset and the packed range of each unbroken run in `packed`.
    pub(crate) fn runs(&self, packed: Range<usize>, mut visit: impl FnMut(usize, Range<usize>)) {
        let (row, height) = (self.element * self.region[0], self.region[1]);
        if self.row_pitch == row && self.slice_pitch == row * height {
            return visit(packed.start, packed);
        }
        let mut start = packed.start;
        while start < packed.end {
            let (line, column) = (start / row, start % row);
            let end = packed.end.min(start - column + row);
            let first = line / height * self.slice_pitch + line % height * self.row_pitch;
            visit(first + column, start..end);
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
                    whole.runs(start..start + part.layout.bytes(), |first, run| {
                        seen.extend(first..first + run.len())
                    });
                    assert_eq!(
                        seen[start..],
                        offsets(&whole, part.origin, part.layout.region)
                    );
                }
                assert_eq!(seen, offsets(&whole, [0; 3], whole.region));
            }
        }
    }
}
