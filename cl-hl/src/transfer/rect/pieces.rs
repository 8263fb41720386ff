//! Rectangles that a driver refuses although they lie inside their buffer.
//!
//! NVIDIA's driver wants room for the padding behind a rectangle's last element. Such a rectangle
//! goes in pieces, down to single rows, which are plain ranges.

use cl_core::{Events, Status, call};

use crate::{queue::Slot, util::report};

/// Enqueues the box of an origin and a size, both in elements.
type Enqueue<'a> = dyn Fn(Slot<'_>, [usize; 3], [usize; 3]) -> cl_core::Result<()> + 'a;

/// Acts as one driver call for a box of `size`. After an error, no piece is running.
pub(crate) fn enqueue(
    slot: Slot<'_>,
    size: [usize; 3],
    piece: &Enqueue<'_>,
) -> cl_core::Result<()> {
    let Slot {
        queue,
        blocking,
        events: Events { wait, mut done },
    } = slot;
    let events = Events {
        wait,
        done: done.as_deref_mut(),
    };
    let whole = piece(
        Slot {
            queue,
            blocking,
            events,
        },
        [0; 3],
        size,
    );
    if !may_be_cut(&whole, size) {
        return whole;
    }
    let quietly = |origin, size| {
        let events = Events { wait, done: None };
        piece(
            Slot {
                queue,
                blocking: false,
                events,
            },
            origin,
            size,
        )
    };
    // SAFETY: the slot holds a live queue.
    let finish = || unsafe { call::finish(queue) };
    let outcome = halves([0; 3], size, &quietly)
        .and_then(|()| if blocking { finish() } else { Ok(()) })
        // SAFETY: as above. With no wait list, a marker follows every piece.
        .and_then(|()| unsafe {
            call::enqueue_marker_with_wait_list(queue, Events { wait: &[], done })
        });
    if outcome.is_err()
        && let Err(error) = finish()
    {
        report::<()>(
            "aborting, since a transfer may still use borrowed memory",
            Err(error.into()),
        );
        std::process::abort();
    }
    outcome
}

fn may_be_cut(outcome: &cl_core::Result<()>, size: [usize; 3]) -> bool {
    let is_refused = |error: &cl_core::Error| error.status() == Some(Status::CL_INVALID_VALUE);
    outcome.as_ref().is_err_and(is_refused) && size[1..] != [1, 1]
}

fn halves(
    origin: [usize; 3],
    size: [usize; 3],
    piece: &dyn Fn([usize; 3], [usize; 3]) -> cl_core::Result<()>,
) -> cl_core::Result<()> {
    let axis = if size[2] > 1 { 2 } else { 1 };
    let middle = size[axis] / 2;
    for range in [0..middle, middle..size[axis]] {
        let (mut origin, mut size) = (origin, size);
        (origin[axis], size[axis]) = (origin[axis] + range.start, range.len());
        match piece(origin, size) {
            outcome if may_be_cut(&outcome, size) => halves(origin, size, piece)?,
            outcome => outcome?,
        }
    }
    Ok(())
}
