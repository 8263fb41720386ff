//! Reading, writing and copying rectangles of buffers.

mod job;
mod pieces;

pub(crate) use crate::geometry::{Placed, Rect, same_size, source_first, volume};
use bytemuck::Pod;
use cl_core::call;
pub(crate) use job::command;
use job::job;

use crate::{
    AsView, AsViewMut, Buffer, Mode, Queue, Refused, Result, Scope, Transfer, View,
    queue::{
        Access::{Read, Write},
        Slot,
    },
};

impl<M: Mode> Queue<M> {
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
        let to = to.as_view_mut().0;
        let job = job(to, Write, to_rect.into(), data, data_rect.into())?;
        // SAFETY: `data` is borrowed until the command has ended.
        unsafe { job.run(self) }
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
        let (from, out) = (from.as_view(), &raw mut *out);
        let job = job(from, Read, from_rect.into(), out, out_rect.into())?;
        // SAFETY: `out` is borrowed mutably until the command has ended.
        unsafe { job.run(self) }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, data, |data| {
                let (to, data) = (to.as_view_mut().0, S::as_ref(data));
                job(to, Write, to_rect.into(), data, data_rect.into())
            })
        }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, out, |out| {
                let (from, out) = (from.as_view(), &raw mut *out.as_mut());
                job(from, Read, from_rect.into(), out, out_rect.into())
            })
        }
    }

    /// Copies a [rectangle](Rect) of `from` into one of `to`, on the device.
    ///
    /// # Errors
    /// As [`write_rect`](Self::write_rect).
    #[doc(alias = "clEnqueueCopyBufferRect")]
    pub fn copy_rect<T: Pod>(
        &self,
        to: &mut impl AsViewMut<T>,
        to_rect: impl Into<Rect>,
        from: &impl AsView<T>,
        from_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let (to, from) = (to.as_view_mut().0, from.as_view());
        let (to_rect, from_rect): (Rect, Rect) = (to_rect.into(), from_rect.into());
        let size = from_rect.size();
        same_size(size, to_rect.size())?;
        let (target, source) = (to.locate(to_rect)?, from.locate(from_rect)?);
        if source.is_empty() {
            return self.enqueue_nothing(&[from.usage(Read), to.usage(Write)]);
        }
        if to.raw() != from.raw() {
            return self.copy_box((to, target), (from, source));
        }
        // Within one buffer OpenCL demands equal pitches, and PoCL sees overlaps that are not there.
        self.sequence(|queue| {
            let between = Buffer::<T>::uninit(queue.context(), volume(size))?;
            let between = (between.as_view(), between.as_view().locate(size.into())?);
            queue.copy_box(between, (from, source))?;
            queue.core.fence()?;
            queue.copy_box((to, target), between)
        })
    }

    /// The boxes are of one size, have bytes and do not overlap, and `to` is borrowed mutably.
    fn copy_box<T, U>(
        &self,
        (to, target): (View<'_, T>, Placed),
        (from, source): (View<'_, U>, Placed),
    ) -> Result<M::Done> {
        let uses = [from.usage(Read), to.usage(Write)];
        let piece = |Slot { queue, events, .. }: Slot<'_>, origin, size| {
            let (target, source) = (target.piece(origin, size), source.piece(origin, size));
            let ((to_at, to_row, to_slice), (at, row, slice)) = (target.raw(), source.raw());
            let (from, to, region) = (from.raw(), to.raw(), source.layout.raw_region());
            // SAFETY: both pieces are inside their buffers, and each array has three entries.
            unsafe {
                if source.is_one_row() {
                    let (start, to_start) = (source.start, target.start);
                    return call::enqueue_copy_buffer(
                        queue, from, to, start, to_start, region[0], events,
                    );
                }
                let (at, to_at, region) = (at.as_ptr(), to_at.as_ptr(), region.as_ptr());
                call::enqueue_copy_buffer_rect(
                    queue, from, to, at, to_at, region, row, slice, to_row, to_slice, events,
                )
            }
        };
        self.enqueue("copy rectangle", &uses, |slot| {
            pieces::enqueue(slot, source.layout.region, &piece)
        })
    }
}

impl<'env> Scope<'env> {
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
        let to = to.as_view_mut().0;
        let job = job(to, Write, to_rect.into(), data, data_rect.into())?;
        // SAFETY: `data` is borrowed until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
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
        let (from, out) = (from.as_view(), &raw mut *out);
        let job = job(from, Read, from_rect.into(), out, out_rect.into())?;
        // SAFETY: `out` is borrowed mutably until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
    }
}

impl<T> View<'_, T> {
    /// Checks a rectangle against the view, and places it in the view's buffer.
    pub(crate) fn locate(&self, rect: Rect) -> Result<Placed> {
        let mut placed = rect.locate::<T>(self.len())?;
        placed.start += self.bytes().start;
        Ok(placed)
    }
}
