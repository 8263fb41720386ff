//! Recording copies and fills of images in a command buffer.

use std::{
    array,
    ptr::{null, null_mut},
};

use cl_core::call;

use crate::{AsRegion, AsRegionMut, Pixel, Region};
use crate::{
    AsView, AsViewMut, Recorder, Result, View, ViewMut,
    command_buffer::{DESTINATION, FILLED, SOURCE},
    geometry::{Layout, same_size},
    queue::Access::{Read, Write},
    util::same_length,
};

/// The most memory that a recorded fill keeps.
const TILE_BYTES: usize = 1 << 20;

impl Recorder {
    /// Records a copy, as [`Queue::copy_image`](crate::Queue::copy_image) enqueues one.
    ///
    /// # Errors
    /// Fails if the sizes differ, the memory is of another context, or the driver refuses.
    #[doc(alias = "clCommandCopyImageKHR")]
    pub fn copy_image<P: Pixel>(
        &mut self,
        to: &mut impl AsRegionMut<P>,
        from: &impl AsRegion<P>,
    ) -> Result<()> {
        let (to, from) = (to.as_region_mut().0, from.as_region());
        same_size(from.size, to.size)?;
        if let Some(to) = to.line() {
            return self.copy_image_to_buffer(&mut ViewMut(to), &from);
        }
        if let Some(from) = from.line() {
            return self.copy_view_to_region(to, from);
        }
        let uses = [(from.usage(Read), SOURCE), (to.usage(Write), DESTINATION)];
        if from.len() == 0 {
            return self.check(&uses);
        }
        // SAFETY: both boxes are inside their live images, which are of one format.
        unsafe {
            self.retain(&[to.raw(), from.raw()])?;
            self.record(&uses, |at| {
                call::command_copy_image_khr(
                    at.table,
                    at.buffer,
                    null_mut(),
                    null(),
                    from.raw(),
                    to.raw(),
                    from.raw_origin().as_ptr(),
                    to.raw_origin().as_ptr(),
                    from.size.as_ptr(),
                    at.after,
                    at.point,
                    null_mut(),
                )
            })
        }
    }

    /// Records a copy of an image's pixels, row after row, into a buffer.
    ///
    /// # Errors
    /// Fails if the lengths differ, the memory is of another context, or the driver refuses.
    #[doc(alias = "clCommandCopyImageToBufferKHR")]
    pub fn copy_image_to_buffer<P: Pixel>(
        &mut self,
        to: &mut impl AsViewMut<P>,
        from: &impl AsRegion<P>,
    ) -> Result<()> {
        let (mut to, from) = (to.as_view_mut(), from.as_region());
        if let Some(from) = from.line() {
            return self.copy(&mut to, &from);
        }
        let to = to.0;
        same_length(from.len(), to.len())?;
        let uses = [(from.usage(Read), SOURCE), (to.usage(Write), DESTINATION)];
        if to.is_empty() {
            return self.check(&uses);
        }
        // SAFETY: the box is inside the live image, and the view has as many pixels.
        unsafe {
            self.retain(&[to.raw(), from.raw()])?;
            self.record(&uses, |at| {
                call::command_copy_image_to_buffer_khr(
                    at.table,
                    at.buffer,
                    null_mut(),
                    null(),
                    from.raw(),
                    to.raw(),
                    from.raw_origin().as_ptr(),
                    from.size.as_ptr(),
                    to.bytes().start,
                    at.after,
                    at.point,
                    null_mut(),
                )
            })
        }
    }

    /// Records a copy of a buffer's pixels, row after row, into an image.
    ///
    /// # Errors
    /// Fails if the lengths differ, the memory is of another context, or the driver refuses.
    #[doc(alias = "clCommandCopyBufferToImageKHR")]
    pub fn copy_buffer_to_image<P: Pixel>(
        &mut self,
        to: &mut impl AsRegionMut<P>,
        from: &impl AsView<P>,
    ) -> Result<()> {
        self.copy_view_to_region(to.as_region_mut().0, from.as_view())
    }

    /// Records setting every pixel of an image or region to `pixel`, bit for bit.
    ///
    /// The pixels are copied from up to 1 MiB that the command buffer keeps, since the driver's
    /// own fill may round them.
    ///
    /// # Errors
    /// Fails if the memory is of another context, or the driver refuses.
    pub fn fill_image<P: Pixel>(&mut self, to: &mut impl AsRegionMut<P>, pixel: P) -> Result<()> {
        let to = to.as_region_mut().0;
        self.check(&[(to.usage(Write), FILLED)])?;
        if to.len() == 0 {
            return Ok(());
        }
        let len = to.len().min(TILE_BYTES.div_ceil(size_of::<P>()));
        // SAFETY: the fill writes all of the scratch memory before the copies read it.
        unsafe {
            self.with_scratch(len, |recorder, scratch| {
                recorder.fill(scratch, pixel)?;
                recorder.fence()?;
                Layout::packed(size_of::<P>(), to.size)
                    .parts(TILE_BYTES)
                    .try_for_each(|tile| {
                        let origin = array::from_fn(|axis| to.origin[axis] + tile.origin[axis]);
                        let part = Region {
                            origin,
                            size: tile.layout.region,
                            ..to
                        };
                        recorder.copy_view_to_region(part, scratch.slice(..part.len())?)
                    })
            })
        }
    }

    fn copy_view_to_region<P: Pixel>(
        &mut self,
        to: Region<'_, P>,
        from: View<'_, P>,
    ) -> Result<()> {
        if let Some(to) = to.line() {
            return self.copy(&mut ViewMut(to), &from);
        }
        same_length(from.len(), to.len())?;
        let uses = [(from.usage(Read), SOURCE), (to.usage(Write), DESTINATION)];
        if from.is_empty() {
            return self.check(&uses);
        }
        // SAFETY: the box is inside the live image, and the view has as many pixels.
        unsafe {
            self.retain(&[to.raw(), from.raw()])?;
            self.record(&uses, |at| {
                call::command_copy_buffer_to_image_khr(
                    at.table,
                    at.buffer,
                    null_mut(),
                    null(),
                    from.raw(),
                    to.raw(),
                    from.bytes().start,
                    to.raw_origin().as_ptr(),
                    to.size.as_ptr(),
                    at.after,
                    at.point,
                    null_mut(),
                )
            })
        }
    }
}
