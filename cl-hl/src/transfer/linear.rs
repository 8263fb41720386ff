//! The job of a transfer between a slice and a range of a buffer.

use std::ffi::c_void;

use bytemuck::Pod;
use cl_core::{call, cl_sys::cl_mem};

use super::{Command, Job, Layout, Part};
use crate::{
    Result, View, ViewMut,
    queue::{Access, Slot},
    util::same_length,
};

#[inline]
pub(super) fn upload<T: Pod>(
    to: ViewMut<'_, T>,
    data: *const [T],
) -> Result<Job<'_, impl Command>> {
    same_length(data.len(), to.len())?;
    job(to.0, Access::Write, data.cast_mut().cast())
}

#[inline]
pub(super) fn download<T: Pod>(from: View<'_, T>, out: *mut [T]) -> Result<Job<'_, impl Command>> {
    same_length(from.len(), out.len())?;
    job(from, Access::Read, out.cast())
}

#[inline]
fn job<T: Pod>(
    view: View<'_, T>,
    access: Access,
    host: *mut c_void,
) -> Result<Job<'_, impl Command>> {
    let bytes = view.bytes();
    let command = move |slot: Slot<'_>, buffer: cl_mem, part: Part, host: *mut c_void| {
        let Slot {
            queue,
            blocking,
            events,
        } = slot;
        let (offset, size) = (bytes.start + part.origin[0], part.layout.region[0]);
        // SAFETY: the part is inside the live buffer, and the job's host memory is as long.
        unsafe {
            match access {
                Access::Read => {
                    call::enqueue_read_buffer(queue, buffer, blocking, offset, size, host, events)
                }
                Access::Write => {
                    call::enqueue_write_buffer(queue, buffer, blocking, offset, size, host, events)
                }
            }
        }
    };
    let label = match access {
        Access::Read => "read",
        Access::Write => "write",
    };
    let layout = Layout::packed(1, [bytes.len(), 1, 1]);
    let job = Job::new(
        label,
        view.memory,
        view.usage(access),
        host,
        layout,
        command,
    )?;
    Ok(Job {
        offset: Some(bytes.start),
        ..job
    })
}
