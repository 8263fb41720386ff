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
        self.run(&Command::copy_image(
            to.as_region_mut().0,
            from.as_region(),
        )?)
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
        let is_part_of_array =
            matches!(image.shape, ImageShape::D1Array(_)) && region.size != image.shape.extent();
        if !(is_part_of_array && context.quirks.refuses_copies_of_array_parts) {
            return self.run(&command);
        }
        let access = image.memory.flags & (MemFlags::READ_ONLY | MemFlags::WRITE_ONLY);
        let (builder, pixel) = (
            ImageBuilder::new().flags(access),
            (image.format, image.pixel_size),
        );
        // Each such copy goes through a whole array of its own size.
        let whole = |command: &mut Command<'_>, [width, layers, _]: [usize; 3]| {
            let shape = ImageShape::D1Array([width, layers]);
            let array = builder.allocate_as(context, pixel, shape, [0; 2])?;
            Ok::<_, Error>((command.keep(array), [0; 4]))
        };
        for step in command.take_steps() {
            match step {
                CopyToImage(to, from, size) => {
                    let whole = whole(&mut command, size)?;
                    let steps = [
                        CopyToImage(whole, from, size),
                        Barrier,
                        CopyImage(to, whole, size),
                    ];
                    steps.into_iter().for_each(|step| command.push(step));
                }
                CopyFromImage(to, from, size) => {
                    let whole = whole(&mut command, size)?;
                    let steps = [
                        CopyImage(whole, from, size),
                        Barrier,
                        CopyFromImage(to, whole, size),
                    ];
                    steps.into_iter().for_each(|step| command.push(step));
                }
                step => command.push(step),
            }
        }
        self.run(&command)
    }
}
