//! Copies between images, and between images and buffers.

use cl_core::types::MemFlags;

use super::{AsRegion, AsRegionMut, ImageBuilder, ImageShape, Region, pixel::Pixel};
use crate::{
    AsView, AsViewMut, Error, Mode, Queue, Result, View,
    geometry::same_size,
    memory::{
        Command,
        Step::{Barrier, CopyFromImage, CopyImage, CopyToImage},
    },
    queue::Access::{Read, Write},
    util::same_length,
};

/// In each, `to` is borrowed mutably.
impl<'a> Command<'a> {
    pub(crate) fn copy_image<P>(to: Region<'a, P>, from: Region<'a, P>) -> Result<Self> {
        same_size(from.size, to.size)?;
        let (source, target) = (from.image.format, to.image.format);
        if source != target {
            return Err(Error::invalid(format!(
                "the source's format is {source:?} but the destination's is {target:?}"
            )));
        }
        match (to.line(), from.line()) {
            (Some(to), _) => return Self::copy_from_image(to, from),
            (_, Some(from)) => return Self::copy_to_image(to, from),
            _ => {}
        }
        let mut this = Self::new("copy image", to.usage(Write), Some(from.usage(Read)));
        if to.len() > 0 {
            this.push(CopyImage(to.corner(), from.corner(), to.size));
        }
        Ok(this)
    }

    pub(crate) fn copy_from_image<P>(to: View<'a, P>, from: Region<'a, P>) -> Result<Self> {
        if let Some(from) = from.line() {
            return Self::copy(to, from);
        }
        same_length(from.len(), to.len())?;
        let mut this = Self::new(
            "copy image to buffer",
            to.usage(Write),
            Some(from.usage(Read)),
        );
        if !to.is_empty() {
            this.push(CopyFromImage(to.offset(), from.corner(), from.size));
        }
        Ok(this)
    }

    pub(crate) fn copy_to_image<P>(to: Region<'a, P>, from: View<'a, P>) -> Result<Self> {
        if let Some(to) = to.line() {
            return Self::copy(to, from);
        }
        same_length(from.len(), to.len())?;
        let mut this = Self::new(
            "copy buffer to image",
            to.usage(Write),
            Some(from.usage(Read)),
        );
        if !from.is_empty() {
            this.push(CopyToImage(to.corner(), from.offset(), to.size));
        }
        Ok(this)
    }
}

impl<M: Mode> Queue<M> {
    /// Copies an image or region into another of the same size, on the device. Their types of
    /// image may differ.
    ///
    /// # Errors
    /// Fails if the sizes or formats differ, or the command is
    /// [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueCopyImage")]
    pub fn copy_image<P: Pixel>(
        &self,
        to: &mut impl AsRegionMut<P>,
        from: &impl AsRegion<P>,
    ) -> Result<M::Done> {
        let (to, from) = (to.as_region_mut().0, from.as_region());
        let image = if to.line().is_some() { from } else { to };
        self.run_on(image, Command::copy_image(to, from)?)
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
        let from = from.as_region();
        self.run_on(from, Command::copy_from_image(to.as_view_mut().0, from)?)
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
        let to = to.as_region_mut().0;
        self.run_on(to, Command::copy_to_image(to, from.as_view())?)
    }

    /// Runs a command that may copy between a buffer and `region`.
    pub(super) fn run_on<P>(
        &self,
        region: Region<'_, P>,
        mut command: Command<'_>,
    ) -> Result<M::Done> {
        let (image, context) = (region.image, self.core.context());
        let is_array = matches!(image.shape, ImageShape::D1Array(_));
        if !(is_array && context.quirks.refuses_copies_of_array_layers) {
            return self.run(&command);
        }
        let access = image.memory.flags & (MemFlags::READ_ONLY | MemFlags::WRITE_ONLY);
        for step in command.take_steps() {
            let (CopyToImage(corner, offset, size) | CopyFromImage(offset, corner, size)) = step
            else {
                command.push(step);
                continue;
            };
            // Each layer goes through a 1D image.
            let (pixel, shape) = ((image.format, image.pixel_size), ImageShape::D1(size[0]));
            let builder = ImageBuilder::new().flags(access);
            let line = builder.allocate_as(context, pixel, shape, [0; 2])?;
            let (line, row) = ((command.keep(line), [0; 4]), [size[0], 1, 1]);
            for index in 0..size[1] {
                let (mut layer, mut bytes) = (corner, offset);
                layer.1[1] += index;
                bytes.1 += index * size[0] * image.pixel_size;
                let [first, second] = match step {
                    CopyToImage(..) => [CopyToImage(line, bytes, row), CopyImage(layer, line, row)],
                    _ => [CopyImage(line, layer, row), CopyFromImage(bytes, line, row)],
                };
                for step in [first, Barrier, second, Barrier] {
                    command.push(step);
                }
            }
        }
        self.run(&command)
    }
}
