//! Fills with an element of any size, from commands that need no host memory afterwards.

use std::{iter, ops::Range};

use crate::memory::native_pattern;

/// One command of a fill. Offsets count bytes from the start of the memory.
pub(crate) enum Step<'a> {
    /// Repeats a pattern that drivers accept over a range that is aligned to it.
    Fill(Range<usize>, &'a [u8]),
    /// Copies the start of the fill to this range, once all earlier steps have ended.
    Double(Range<usize>),
}

/// Plans to repeat `element` over `bytes`, which are one or more whole elements.
///
/// An element that drivers cannot repeat is written once, piece by piece, and then doubled.
pub(crate) fn plan(element: &[u8], bytes: Range<usize>) -> Vec<Step<'_>> {
    if let Some(pattern) = native_pattern(element) {
        let piece = |start: usize| start..start + LONGEST_FILL.min(bytes.end - start);
        let pieces = bytes.clone().step_by(LONGEST_FILL).map(piece);
        return pieces.map(|piece| Step::Fill(piece, pattern)).collect();
    }
    let piece = 1 << element.len().trailing_zeros().min(7);
    let starts = (bytes.start..).step_by(piece);
    let first = iter::zip(element.chunks(piece), starts)
        .map(|(pattern, start)| Step::Fill(start..start + piece, pattern));
    let done = iter::successors(Some(element.len()), |done| done.checked_mul(2));
    let rest = done.take_while(|&done| done < bytes.len()).map(|done| {
        let start = bytes.start + done;
        Step::Double(start..start + done.min(bytes.end - start))
    });
    first.chain(rest).collect()
}

/// The most bytes for one fill, which on NVIDIA counts patterns in 32 bits.
const LONGEST_FILL: usize = 1 << 30;
