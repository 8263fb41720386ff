//! Recording a copy of a rectangle in a command buffer.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use cl_core::call;

use crate::{
    AsView, AsViewMut, Recorder, Rect, Result,
    command_buffer::{DESTINATION, SOURCE},
    transfer::RectCopy,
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
        let copy = RectCopy::new(to, to_rect.into(), from, from_rect.into())?;
        let Some(len) = copy.scratch_len() else {
            return self.copy_box(copy);
        };
        // SAFETY: the first copy writes all of the scratch memory before the second reads it.
        unsafe {
            self.with_scratch::<T>(len, |recorder, scratch| {
                let [there, back] = copy.through(scratch.as_view())?;
                recorder.copy_box(there)?;
                recorder.fence()?;
                recorder.copy_box(back)
            })
        }
    }

    fn copy_box(&mut self, RectCopy { from, to }: RectCopy<'_>) -> Result<()> {
        let uses = [(from.usage, SOURCE), (to.usage, DESTINATION)];
        if from.placed.is_empty() {
            return self.check(&uses);
        }
        let (from_at, from_row, from_slice) = from.placed.raw();
        let (to_at, to_row, to_slice) = to.placed.raw();
        // SAFETY: both boxes are inside their live buffers, and each array has three entries.
        unsafe {
            self.retain(&[to.buffer, from.buffer])?;
            self.record(&uses, |at| {
                call::command_copy_buffer_rect_khr(
                    at.table,
                    at.buffer,
                    null_mut(),
                    null(),
                    from.buffer,
                    to.buffer,
                    from_at.as_ptr(),
                    to_at.as_ptr(),
                    from.placed.layout.raw_region().as_ptr(),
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
