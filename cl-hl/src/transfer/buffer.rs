//! Transfers between the host and a range or a rectangle of a buffer.

use std::{ffi::c_void, sync::Arc};

use bytemuck::Pod;
use cl_core::{
    call,
    types::{MapFlags, MemFlags},
};

use super::{
    host::{Host, HostBox},
    job::{Job, Target},
};
use crate::{
    AsView, AsViewMut, Mode, Queue, Rect, Refused, Result, Scope, Transfer, View,
    geometry::{Part, Placed},
    memory::{Mapping, Memory, map_flags},
    queue::{Access, Slot, Use},
};

/// A box that lies inside a buffer.
pub(super) struct BufferBox<'a> {
    pub(super) memory: &'a Arc<Memory>,
    pub(super) placed: Placed,
}

impl<'a> BufferBox<'a> {
    /// Only a view that came from a mutable one may be given a source, here and in `rect`.
    #[inline]
    fn range<'h, T>(view: View<'a, T>, host: Host<'h, T>) -> Result<Job<'a, 'h, Self>> {
        let (memory, host) = (view.memory, host.row(view.len())?);
        let (start, layout) = (view.bytes().start, host.memory.layout);
        let placed = Placed { start, layout };
        Self { memory, placed }.job(["read", "write"], view.usage(host.access), host)
    }

    fn rect<'h, T>(
        view: View<'a, T>,
        rect: impl Into<Rect>,
        host: Host<'h, T>,
        host_rect: impl Into<Rect>,
    ) -> Result<Job<'a, 'h, Self>> {
        let (rect, labels) = (rect.into(), ["read rectangle", "write rectangle"]);
        let host = host.rect(host_rect.into(), rect.size())?;
        let (memory, placed) = (view.memory, view.locate(rect)?);
        Self { memory, placed }.job(labels, view.usage(host.access), host)
    }

    #[inline]
    fn job<'h>(
        self,
        labels: [&'static str; 2],
        usage: Use<'a>,
        host: HostBox<'h>,
    ) -> Result<Job<'a, 'h, Self>> {
        self.memory.check_host(host.access)?;
        Ok(Job::new(labels, usage, host, self))
    }
}

impl Target for BufferBox<'_> {
    #[inline]
    unsafe fn enqueue(
        &self,
        Slot {
            queue,
            blocking,
            events,
        }: Slot<'_>,
        access: Access,
        part: Part,
        host: *mut c_void,
    ) -> cl_core::Result<()> {
        let device = self.placed.piece(part.origin, part.layout.region);
        let (buffer, region) = (self.memory.raw(), device.layout.raw_region());
        if device.is_one_row() {
            let (start, len) = (device.start, region[0]);
            // SAFETY: the range is inside the live buffer, and the caller vouches for `host`.
            return unsafe {
                match access {
                    Access::Read => {
                        call::enqueue_read_buffer(queue, buffer, blocking, start, len, host, events)
                    }
                    Access::Write => call::enqueue_write_buffer(
                        queue, buffer, blocking, start, len, host, events,
                    ),
                }
            };
        }
        let ((origin, row, slice), zero) = (device.raw(), [0; 3]);
        let (at, zero, region) = (origin.as_ptr(), zero.as_ptr(), region.as_ptr());
        let host_row = part.layout.row_pitch;
        let host_slice = if slice == 0 {
            0
        } else {
            part.layout.slice_pitch
        };
        // SAFETY: as above, and each array has three entries.
        unsafe {
            match access {
                Access::Read => call::enqueue_read_buffer_rect(
                    queue, buffer, blocking, at, zero, region, row, slice, host_row, host_slice,
                    host, events,
                ),
                Access::Write => call::enqueue_write_buffer_rect(
                    queue, buffer, blocking, at, zero, region, row, slice, host_row, host_slice,
                    host, events,
                ),
            }
        }
    }

    fn is_on_host(&self) -> bool {
        (self.memory.flags).intersects(MemFlags::ALLOC_HOST_PTR | MemFlags::USE_HOST_PTR)
    }

    fn can_map(&self, _: Access) -> bool {
        self.memory.check_host(Access::Read).is_ok()
    }

    fn map<'a>(&'a self, queue: &Queue, usage: Use<'a>, flags: MapFlags) -> Result<Mapping<'a>> {
        let Placed { start, layout } = self.placed;
        // The gaps between rows keep their contents.
        let flags = if layout.is_packed() {
            flags
        } else {
            map_flags(usage.access())
        };
        let bytes = start..start + layout.span();
        let mut mapping = Mapping::of_buffer(queue, self.memory, usage, flags, bytes)?;
        mapping.placement.layout = layout;
        Ok(mapping)
    }
}

impl<M: Mode> Queue<M> {
    /// Copies `data` into a buffer or view of the same length, and returns once `data` is free.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueWriteBuffer")]
    pub fn write<T: Pod>(&self, to: &mut impl AsViewMut<T>, data: &[T]) -> Result<M::Done> {
        self.transfer(BufferBox::range(to.as_view_mut().0, Host::source(data))?)
    }

    /// Copies a buffer or view into `out`, of the same length, and waits for that.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueReadBuffer")]
    pub fn read<T: Pod>(&self, from: &impl AsView<T>, out: &mut [T]) -> Result<M::Done> {
        self.transfer(BufferBox::range(from.as_view(), Host::destination(out))?)
    }

    /// Copies a buffer or view into a new `Vec`, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_to_vec<T: Pod>(&self, from: &impl AsView<T>) -> Result<Vec<T>> {
        let from = from.as_view();
        // SAFETY: the job's box is all of the slice.
        unsafe { self.transfer_to_vec(from.len(), |out| BufferBox::range(from, out)) }
    }

    /// Starts to copy `data`, such as a `Vec` or an `Arc<[T]>`, into a buffer or view.
    ///
    /// # Errors
    /// As [`write`](Self::write), with `data` inside the error.
    pub fn write_owned<T: Pod, S: AsRef<[T]> + Send + 'static>(
        &self,
        to: &mut impl AsViewMut<T>,
        data: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::upload(self, data, |data| {
            BufferBox::range(to.as_view_mut().0, data)
        })
    }

    /// Starts to copy a buffer or view into `out`, such as a `Vec` of the same length.
    ///
    /// # Errors
    /// As [`read`](Self::read), with `out` inside the error.
    pub fn read_owned<T: Pod, S: AsMut<[T]> + Send + 'static>(
        &self,
        from: &impl AsView<T>,
        out: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::download(self, out, |out| BufferBox::range(from.as_view(), out))
    }

    /// Copies a [rectangle](Rect) of `data` into one of a buffer or view, and returns once
    /// `data` is free.
    ///
    /// # Errors
    /// Fails if the rectangles differ in size, one does not lie within its array, or the command
    /// is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueWriteBufferRect")]
    pub fn write_rect<T: Pod>(
        &self,
        to: &mut impl AsViewMut<T>,
        to_rect: impl Into<Rect>,
        data: &[T],
        data_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let job = BufferBox::rect(to.as_view_mut().0, to_rect, Host::source(data), data_rect);
        self.transfer(job?)
    }

    /// Copies a [rectangle](Rect) of a buffer or view into one of `out`, and waits for that.
    /// The rest of `out` is left as it is.
    ///
    /// # Errors
    /// As [`write_rect`](Self::write_rect).
    #[doc(alias = "clEnqueueReadBufferRect")]
    pub fn read_rect<T: Pod>(
        &self,
        from: &impl AsView<T>,
        from_rect: impl Into<Rect>,
        out: &mut [T],
        out_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let job = BufferBox::rect(from.as_view(), from_rect, Host::destination(out), out_rect);
        self.transfer(job?)
    }

    /// Starts a [`write_rect`](Self::write_rect) that owns `data`.
    ///
    /// # Errors
    /// As `write_rect`, with `data` inside the error.
    pub fn write_rect_owned<T: Pod, S: AsRef<[T]> + Send + 'static>(
        &self,
        to: &mut impl AsViewMut<T>,
        to_rect: impl Into<Rect>,
        data: S,
        data_rect: impl Into<Rect>,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::upload(self, data, |data| {
            BufferBox::rect(to.as_view_mut().0, to_rect, data, data_rect)
        })
    }

    /// Starts a [`read_rect`](Self::read_rect) that owns `out`.
    ///
    /// # Errors
    /// As `read_rect`, with `out` inside the error.
    pub fn read_rect_owned<T: Pod, S: AsMut<[T]> + Send + 'static>(
        &self,
        from: &impl AsView<T>,
        from_rect: impl Into<Rect>,
        out: S,
        out_rect: impl Into<Rect>,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::download(self, out, |out| {
            BufferBox::rect(from.as_view(), from_rect, out, out_rect)
        })
    }
}

impl<'env> Scope<'env> {
    /// Starts to copy `data` into a buffer or view of the same length.
    ///
    /// # Errors
    /// As [`Queue::write`].
    pub fn write<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsViewMut<T>,
        data: &'env [T],
    ) -> Result<M::Done> {
        self.start(
            queue,
            BufferBox::range(to.as_view_mut().0, Host::source(data))?,
        )
    }

    /// Starts to copy a buffer or view into `out`, of the same length.
    ///
    /// # Errors
    /// As [`Queue::read`].
    pub fn read<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        from: &impl AsView<T>,
        out: &'env mut [T],
    ) -> Result<M::Done> {
        self.start(
            queue,
            BufferBox::range(from.as_view(), Host::destination(out))?,
        )
    }

    /// Starts a [`Queue::write_rect`].
    ///
    /// # Errors
    /// As that method.
    pub fn write_rect<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsViewMut<T>,
        to_rect: impl Into<Rect>,
        data: &'env [T],
        data_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let job = BufferBox::rect(to.as_view_mut().0, to_rect, Host::source(data), data_rect);
        self.start(queue, job?)
    }

    /// Starts a [`Queue::read_rect`].
    ///
    /// # Errors
    /// As that method.
    pub fn read_rect<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        from: &impl AsView<T>,
        from_rect: impl Into<Rect>,
        out: &'env mut [T],
        out_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let job = BufferBox::rect(from.as_view(), from_rect, Host::destination(out), out_rect);
        self.start(queue, job?)
    }
}
