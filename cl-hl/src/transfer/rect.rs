//! Copying a rectangle between buffers, on the device.

use bytemuck::Pod;
use cl_core::{call, cl_sys::cl_mem};

use super::pieces;
use crate::{
    AsView, AsViewMut, Buffer, Mode, Queue, Result, View,
    geometry::{Part, Placed, Rect, same_size, volume},
    queue::{
        Access::{self, Read, Write},
        Slot, Use,
    },
};

/// A checked copy of a rectangle, to enqueue or to record.
#[derive(Clone, Copy)]
pub(crate) struct RectCopy<'a> {
    pub(crate) from: Side<'a>,
    pub(crate) to: Side<'a>,
}

/// A box that lies inside a live buffer.
#[derive(Clone, Copy)]
pub(crate) struct Side<'a> {
    pub(crate) buffer: cl_mem,
    pub(crate) usage: Use<'a>,
    pub(crate) placed: Placed,
}

impl<'a> RectCopy<'a> {
    pub(crate) fn new<T>(
        to: &'a mut impl AsViewMut<T>,
        to_rect: Rect,
        from: &'a impl AsView<T>,
        from_rect: Rect,
    ) -> Result<Self> {
        same_size(from_rect.size(), to_rect.size())?;
        Ok(Self {
            to: to.as_view_mut().0.side(to_rect, Write)?,
            from: from.as_view().side(from_rect, Read)?,
        })
    }

    /// Returns the elements of scratch memory that it must pass through, if any. Within one buffer
    /// OpenCL demands equal pitches, and PoCL sees overlaps that are not there.
    pub(crate) fn scratch_len(&self) -> Option<usize> {
        let len = volume(self.from.placed.layout.region);
        (self.from.buffer == self.to.buffer && !self.from.placed.is_empty()).then_some(len)
    }

    /// Returns the copies into and out of `scratch`, which nothing else uses.
    pub(crate) fn through<T>(self, scratch: View<'a, T>) -> Result<[Self; 2]> {
        let rect = self.from.placed.layout.region.into();
        let (to, from) = (scratch.side(rect, Write)?, scratch.side(rect, Read)?);
        Ok([Self { to, ..self }, Self { from, ..self }])
    }

    fn enqueue<M: Mode>(&self, queue: &Queue<M>) -> Result<M::Done> {
        let whole = self.from.placed.layout;
        self.enqueue_part(queue, Part::whole(whole))
            .or_else(|refusal| {
                let piece = &mut |queue: &Queue, part| self.enqueue_part(queue, part);
                M::done(Some(pieces::enqueue(queue, refusal, whole, piece)?))
            })
    }

    fn enqueue_part<M: Mode>(&self, queue: &Queue<M>, part: Part) -> Result<M::Done> {
        let piece = |side: Side<'_>| side.placed.piece(part.origin, part.layout.region);
        let (source, target) = (piece(self.from), piece(self.to));
        let ((to_at, to_row, to_slice), (at, row, slice)) = (target.raw(), source.raw());
        let (from, to, region) = (self.from.buffer, self.to.buffer, source.layout.raw_region());
        // SAFETY: both pieces are inside their buffers, and each array has three entries.
        let copy = |Slot { queue, events, .. }: Slot<'_>| unsafe {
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
        };
        queue.enqueue("copy rectangle", &[self.from.usage, self.to.usage], copy)
    }
}

impl<M: Mode> Queue<M> {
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
        let copy = RectCopy::new(to, to_rect.into(), from, from_rect.into())?;
        if copy.from.placed.is_empty() {
            return self.enqueue_nothing(&[copy.from.usage, copy.to.usage]);
        }
        let Some(len) = copy.scratch_len() else {
            return copy.enqueue(self);
        };
        let scratch = Buffer::<T>::uninit(self.context(), len)?;
        let [there, back] = copy.through(scratch.as_view())?;
        self.order(&[copy.from.usage, copy.to.usage])?;
        self.sequence(|queue| {
            there.enqueue(queue)?;
            queue.core.fence()?;
            back.enqueue(queue)
        })
    }
}

impl<'a, T> View<'a, T> {
    /// Checks a rectangle against the view, and places it in the view's buffer.
    pub(crate) fn locate(&self, rect: Rect) -> Result<Placed> {
        let mut placed = rect.locate::<T>(self.len())?;
        placed.start += self.bytes().start;
        Ok(placed)
    }

    fn side(self, rect: Rect, access: Access) -> Result<Side<'a>> {
        Ok(Side {
            buffer: self.raw(),
            usage: self.usage(access),
            placed: self.locate(rect)?,
        })
    }
}
