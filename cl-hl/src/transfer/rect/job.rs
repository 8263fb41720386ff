//! The job of a transfer between a rectangle of a slice and one of a buffer.

use std::{array, ffi::c_void};

use cl_core::{call, cl_sys::cl_mem};

use super::{Placed, Rect, same_size, source_first};
use crate::{
    Result, View,
    queue::{Access, Slot},
    transfer::{Command, Job, Layout, Part},
};

/// Checks the transfer. Only a view that came from a mutable one may ask for `Access::Write`.
pub(super) fn job<T>(
    view: View<'_, T>,
    access: Access,
    rect: Rect,
    host: *const [T],
    host_rect: Rect,
) -> Result<Job<'_, impl Command + use<T>>> {
    let (from, to) = source_first(access, rect.size(), host_rect.size());
    same_size(from, to)?;
    let command = command(view.locate(rect)?, access);
    let placed = host_rect.locate::<T>(host.len())?;
    let label = match access {
        Access::Read => "read rectangle",
        Access::Write => "write rectangle",
    };
    Job::new(
        label,
        view.memory,
        view.usage(access),
        placed.first(host),
        placed.layout,
        command,
    )
}

/// Moves parts of a box of a buffer.
pub(crate) fn command(device: Placed, access: Access) -> impl Command {
    move |slot: Slot<'_>, buffer: cl_mem, part: Part, host: *mut c_void| {
        super::pieces::enqueue(slot, part.layout.region, &|slot, origin, region| {
            let device = device.piece(
                array::from_fn(|axis| part.origin[axis] + origin[axis]),
                region,
            );
            let host = host.wrapping_byte_add(part.layout.offset(origin));
            // SAFETY: the piece is inside the part, and so inside the live buffer and the job's
            // host memory.
            unsafe { transfer(slot, buffer, access, device, host, part.layout) }
        })
    }
}

/// # Safety
/// `device` is inside the live buffer. A box of its size, with the pitches of `layout`, is inside
/// host memory that outlives the command.
unsafe fn transfer(
    Slot {
        queue,
        blocking,
        events,
    }: Slot<'_>,
    buffer: cl_mem,
    access: Access,
    device: Placed,
    host: *mut c_void,
    layout: Layout,
) -> cl_core::Result<()> {
    let ((origin, row, slice), region) = (device.raw(), device.layout.raw_region());
    let (start, len, zero) = (device.start, region[0], [0; 3]);
    let (at, zero, region) = (origin.as_ptr(), zero.as_ptr(), region.as_ptr());
    let (host_row, host_slice) = (
        layout.row_pitch,
        if slice == 0 { 0 } else { layout.slice_pitch },
    );
    // SAFETY: each array has three entries, and the caller vouches for the rest.
    unsafe {
        match (access, device.is_one_row()) {
            (Access::Read, true) => {
                call::enqueue_read_buffer(queue, buffer, blocking, start, len, host, events)
            }
            (Access::Write, true) => {
                call::enqueue_write_buffer(queue, buffer, blocking, start, len, host, events)
            }
            (Access::Read, false) => call::enqueue_read_buffer_rect(
                queue, buffer, blocking, at, zero, region, row, slice, host_row, host_slice, host,
                events,
            ),
            (Access::Write, false) => call::enqueue_write_buffer_rect(
                queue, buffer, blocking, at, zero, region, row, slice, host_row, host_slice, host,
                events,
            ),
        }
    }
}
