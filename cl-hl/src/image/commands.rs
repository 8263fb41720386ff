//! Copies between images, and between images and buffers.

use cl_core::call;

use super::{AsRegion, AsRegionMut, Region, pixel::Pixel};
use crate::{
    AsView, AsViewMut, Mode, Queue, Result, View, ViewMut,
    queue::Access::{Read, Write},
    transfer::rect::same_size,
    util::same_length,
};

impl<M: Mode> Queue<M> {
    /// Copies an image or region into another of the same size, on the device. Their types of
    /// image may differ.
    ///
    /// # Errors
    /// Fails if the sizes differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueCopyImage")]
    pub fn copy_image<P: Pixel>(
        &self,
        to: &mut impl AsRegionMut<P>,
        from: &impl AsRegion<P>,
    ) -> Result<M::Done> {
        let (to, from) = (to.as_region_mut().0, from.as_region());
        same_size(from.size, to.size)?;
        if let Some(to) = to.line() {
            return self.copy_image_to_buffer(&mut ViewMut(to), &from);
        }
        if let Some(from) = from.line() {
            return self.copy_view_to_region(to, from);
        }
        let uses = [from.usage(Read), to.usage(Write)];
        if from.len() == 0 {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: both boxes are inside their images, which are of one format.
        self.enqueue("copy image", &uses, |slot| unsafe {
            call::enqueue_copy_image(
                slot.queue,
                from.raw(),
                to.raw(),
                from.raw_origin().as_ptr(),
                to.raw_origin().as_ptr(),
                from.size.as_ptr(),
                slot.events,
            )
        })
    }

    /// Copies an image or region into a buffer or view, row after row, on the device.
    ///
    /// # Errors
    /// Fails if the numbers of pixels differ, or the command is
    /// [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueCopyImageToBuffer")]
    pub fn copy_image_to_buffer<P: Pixel>(
        &self,
        to: &mut impl AsViewMut<P>,
        from: &impl AsRegion<P>,
    ) -> Result<M::Done> {
        let (to, from) = (to.as_view_mut().0, from.as_region());
        if let Some(from) = from.line() {
            return self.copy(&mut ViewMut(to), &from);
        }
        same_length(from.len(), to.len())?;
        let uses = [from.usage(Read), to.usage(Write)];
        if to.is_empty() {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: the box is inside the image, and the view has as many pixels.
        let direct = self.enqueue("copy image to buffer", &uses, |slot| unsafe {
            call::enqueue_copy_image_to_buffer(
                slot.queue,
                from.raw(),
                to.raw(),
                from.raw_origin().as_ptr(),
                from.size.as_ptr(),
                to.bytes().start,
                slot.events,
            )
        });
        self.or_detour(direct, from, Read, to)
    }

    /// Copies a buffer or view into an image or region, row after row, on the device.
    ///
    /// # Errors
    /// As [`copy_image_to_buffer`](Self::copy_image_to_buffer).
    #[doc(alias = "clEnqueueCopyBufferToImage")]
    pub fn copy_buffer_to_image<P: Pixel>(
        &self,
        to: &mut impl AsRegionMut<P>,
        from: &impl AsView<P>,
    ) -> Result<M::Done> {
        self.copy_view_to_region(to.as_region_mut().0, from.as_view())
    }

    /// `to` is borrowed mutably.
    pub(super) fn copy_view_to_region<P: Pixel>(
        &self,
        to: Region<'_, P>,
        from: View<'_, P>,
    ) -> Result<M::Done> {
        if let Some(to) = to.line() {
            return self.copy(&mut ViewMut(to), &from);
        }
        same_length(from.len(), to.len())?;
        let uses = [from.usage(Read), to.usage(Write)];
        if from.is_empty() {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: the box is inside the image, and the view has as many pixels.
        let direct = self.enqueue("copy buffer to image", &uses, |slot| unsafe {
            call::enqueue_copy_buffer_to_image(
                slot.queue,
                from.raw(),
                to.raw(),
                from.bytes().start,
                to.raw_origin().as_ptr(),
                to.size.as_ptr(),
                slot.events,
            )
        });
        self.or_detour(direct, to, Write, from)
    }
}
