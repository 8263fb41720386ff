//! Recording a copy of a rectangle in a command buffer.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use cl_core::call;

use crate::geometry::{Placed, Rect, same_size, volume};
use crate::{
    AsView, AsViewMut, Recorder, Result, View,
    command_buffer::{DESTINATION, SOURCE},
    queue::Access::{Read, Write},
};

impl Recorder {
    /// Records a copy, as [`Queue::copy_rect`](crate::Queue::copy_rect) enqueues one.
    ///
    /// # Errors
    /// Fails if the boxes differ in size or do not lie within their buffers, the memory is of
    /// another context, or the driver refuses.
    #[doc(alias = "clCommandCopyBufferRectKHR")]
    pub fn copy_rect<T: Pod>(
        &mut self,
        to: &mut impl AsViewMut<T>,
        to_rect: impl Into<Rect>,
        from: &impl AsView<T>,
        from_rect: impl Into<Rect>,
    ) -> Result<()> {
        let (to, from) = (to.as_view_mut().0, from.as_view());
        let (to_rect, from_rect): (Rect, Rect) = (to_rect.into(), from_rect.into());
        let size = from_rect.size();
        same_size(size, to_rect.size())?;
        let (to, from) = ((to, to.locate(to_rect)?), (from, from.locate(from_rect)?));
        if to.0.raw() != from.0.raw() || from.1.is_empty() {
            return self.copy_box(to, from);
        }
        // Within one buffer OpenCL demands equal pitches.
        // SAFETY: the first copy writes all of the scratch memory before the second reads it.
        unsafe {
            self.with_scratch::<T>(volume(size), |recorder, scratch| {
                let between = (scratch.as_view(), scratch.as_view().locate(size.into())?);
                recorder.copy_box(between, from)?;
                recorder.fence()?;
                recorder.copy_box(to, between)
            })
        }
    }

    /// The boxes are of one size and do not overlap, and `to` is borrowed mutably.
    fn copy_box<T>(
        &mut self,
        (to, target): (View<'_, T>, Placed),
        (from, source): (View<'_, T>, Placed),
    ) -> Result<()> {
        let uses = [(from.usage(Read), SOURCE), (to.usage(Write), DESTINATION)];
        if source.is_empty() {
            return self.check(&uses);
        }
        let (from_at, from_row, from_slice) = source.raw();
        let (to_at, to_row, to_slice) = target.raw();
        // SAFETY: both boxes are inside their live buffers, and each array has three entries.
        unsafe {
            self.retain(&[to.raw(), from.raw()])?;
            self.record(&uses, |at| {
                call::command_copy_buffer_rect_khr(
                    at.table,
                    at.buffer,
                    null_mut(),
                    null(),
                    from.raw(),
                    to.raw(),
                    from_at.as_ptr(),
                    to_at.as_ptr(),
                    source.layout.raw_region().as_ptr(),
                    from_row,
                    from_slice,
                    to_row,
                    to_slice,
                    at.after,
                    at.point,
                    null_mut(),
                )
            })
        }
    }
}
