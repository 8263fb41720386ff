//! Rectangles that a driver refuses although they lie inside their buffer.
//!
//! NVIDIA's driver wants space for the padding behind a rectangle's last element. Such a rectangle
//! goes in pieces, down to single rows, which are plain ranges.

use crate::{
    Error, Event, Mode, Queue, Result, Status,
    geometry::{Layout, Part},
    memory::partly_written,
    queue::expect_event,
};

/// Makes one command of a piece.
type Enqueue<'a> = dyn FnMut(&Queue, Part) -> Result<()> + 'a;

/// Enqueues in pieces a box that met this `refusal` whole, if that can help, and returns an event
/// for them all.
#[cold]
pub(super) fn enqueue<M: Mode>(
    queue: &Queue<M>,
    refusal: Error,
    whole: Layout,
    piece: &mut Enqueue<'_>,
) -> Result<Event> {
    let (whole, mut event) = (Part::whole(whole), None);
    may_be_cut(refusal, whole)?;
    let done = queue.sequence(|queue| {
        let all = queue.after(&[]);
        event = Some(all.sequence(|queue| halves(queue, whole, piece))?);
        Ok(())
    });
    done.map_err(partly_written)?;
    expect_event(event)
}

fn may_be_cut(refusal: Error, part: Part) -> Result<()> {
    let is_invalid = refusal.status() == Some(Status::CL_INVALID_VALUE);
    if is_invalid && part.layout.region[1..] != [1, 1] {
        return Ok(());
    }
    Err(refusal)
}

fn halves(queue: &Queue, whole: Part, piece: &mut Enqueue<'_>) -> Result<()> {
    let size = whole.layout.region;
    let axis = if size[2] > 1 { 2 } else { 1 };
    for range in [0..size[axis] / 2, size[axis] / 2..size[axis]] {
        let mut half = whole;
        half.origin[axis] += range.start;
        half.layout.region[axis] = range.len();
        if let Err(refusal) = piece(queue, half) {
            may_be_cut(refusal, half)?;
            halves(queue, half, piece)?;
        }
    }
    Ok(())
}
