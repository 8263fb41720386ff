//! One transfer between host memory and a buffer, and its way to the driver.

use std::{ffi::c_void, ops::Range};

use bytemuck::Pod;
use cl_core::call;

use crate::{
    Event, Mode, Queue, Result, View, ViewMut,
    memory::Memory,
    queue::{Access, Slot, Use},
    util::same_length,
};

/// A transfer whose lengths and access have been checked.
pub(super) struct Job<'a> {
    memory: &'a Memory,
    bytes: Range<usize>,
    /// A write of the buffer is an upload.
    usage: Use<'a>,
    host: *mut c_void,
}

impl<'a> Job<'a> {
    #[inline]
    pub(super) fn upload<T: Pod>(to: ViewMut<'a, T>, data: *const [T]) -> Result<Self> {
        same_length(data.len(), to.len())?;
        Self::new(to.0, Access::Write, data.cast_mut().cast())
    }

    #[inline]
    pub(super) fn download<T: Pod>(from: View<'a, T>, out: *mut [T]) -> Result<Self> {
        same_length(from.len(), out.len())?;
        Self::new(from, Access::Read, out.cast())
    }

    #[inline]
    fn new<T>(view: View<'a, T>, access: Access, host: *mut c_void) -> Result<Self> {
        view.memory.check_host(access)?;
        Ok(Self {
            memory: view.memory,
            bytes: view.bytes(),
            usage: view.usage(access),
            host,
        })
    }

    /// Transfers, and returns once the host memory is free, also after an error.
    ///
    /// # Safety
    /// The host memory is valid during the call: for writes, if this is a download.
    #[inline]
    pub(super) unsafe fn run<M: Mode>(self, queue: &Queue<M>) -> Result<M::Done> {
        if self.bytes.is_empty() {
            return queue.enqueue_nothing(&[self.usage]);
        }
        // SAFETY: the caller keeps the host memory valid while this blocks.
        queue.enqueue_blocking(self.label(), &[self.usage], |slot| unsafe {
            self.call(slot)
        })
    }

    /// Starts the transfer. After an error, nothing is using the host memory.
    ///
    /// # Safety
    /// The host memory is valid, and left alone, until the event has been settled.
    pub(super) unsafe fn start<M: Mode>(self, queue: &Queue<M>) -> Result<Event> {
        if self.bytes.is_empty() {
            self.usage.check_context(queue.core.context())?;
            return queue.marker();
        }
        // SAFETY: the caller keeps the host memory valid until the command has ended.
        queue.enqueue_with_event(self.label(), &[self.usage], |slot| unsafe {
            self.call(slot)
        })
    }

    fn label(&self) -> &'static str {
        match self.usage.access() {
            Access::Read => "read",
            Access::Write => "write",
        }
    }

    #[inline]
    unsafe fn call(
        &self,
        Slot {
            queue,
            blocking,
            events,
        }: Slot<'_>,
    ) -> cl_core::Result<()> {
        let (buffer, offset, size) = (self.memory.raw(), self.bytes.start, self.bytes.len());
        // SAFETY: the range is inside the live buffer, and the host memory is as long.
        unsafe {
            match self.usage.access() {
                Access::Read => call::enqueue_read_buffer(
                    queue, buffer, blocking, offset, size, self.host, events,
                ),
                Access::Write => call::enqueue_write_buffer(
                    queue, buffer, blocking, offset, size, self.host, events,
                ),
            }
        }
    }
}
