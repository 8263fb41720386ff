//! The job of a transfer between a rectangle of a slice and one of a buffer.

use std::ffi::c_void;

use cl_core::{call, cl_sys::cl_mem};

use super::{Rect, same_size, source_first};
use crate::{
    Result, View,
    queue::{Access, Slot},
    transfer::{Command, Job, Part},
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
    let (device, placed) = (view.locate(rect)?, host_rect.locate::<T>(host.len())?);
    let command = move |slot: Slot<'_>, buffer: cl_mem, part: Part, host: *mut c_void| {
        let Slot {
            queue,
            blocking,
            events,
        } = slot;
        let (origin, region) = (device.raw_origin(part.origin), part.layout.raw_region());
        let (at, zero, region) = (origin.as_ptr(), [0; 3], region.as_ptr());
        let (row, slice) = (device.layout.row_pitch, device.layout.slice_pitch);
        let (host_row, host_slice) = (part.layout.row_pitch, part.layout.slice_pitch);
        // SAFETY: the part is inside the live buffer and the job's host memory, and each array
        // has three entries.
        unsafe {
            match access {
                Access::Read => call::enqueue_read_buffer_rect(
                    queue,
                    buffer,
                    blocking,
                    at,
                    zero.as_ptr(),
                    region,
                    row,
                    slice,
                    host_row,
                    host_slice,
                    host,
                    events,
                ),
                Access::Write => call::enqueue_write_buffer_rect(
                    queue,
                    buffer,
                    blocking,
                    at,
                    zero.as_ptr(),
                    region,
                    row,
                    slice,
                    host_row,
                    host_slice,
                    host,
                    events,
                ),
            }
        }
    };
    let label = match access {
        Access::Read => "read rectangle",
        Access::Write => "write rectangle",
    };
    let first = host
        .cast::<c_void>()
        .cast_mut()
        .wrapping_byte_add(placed.start);
    Job::new(
        label,
        view.memory,
        view.usage(access),
        first,
        placed.layout,
        command,
    )
}
