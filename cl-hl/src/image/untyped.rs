//! Images whose format is known only at run time.

use std::fmt;

use cl_core::{Owned, Version, cl_sys::cl_mem, info, types::ImageFormat};

use super::{AsRegion, AsRegionMut, Image, ImageBuilder, ImageShape, Pixel, Region, RegionMut};
use crate::{
    ClMem, Error, Queue, Refused, Result,
    memory::{Memory, Sealed},
    raw::raw_handle,
};

/// An image of any format, such as a frame from a host application.
///
/// Kernels take it as they take an [`Image`]. Commands see its pixels as bytes, so every image
/// command works with a `[u8]` or a `Buffer<u8>` of [`pixel_size`](Self::pixel_size) bytes to a
/// pixel. Its shape and regions count pixels, and a [`Rect`](crate::Rect) of host memory bytes.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let format = ImageFormat { order: ChannelOrder::Rgba, data_type: ChannelType::UnormInt8 };
/// let mut frame = UntypedImage::zeroed(&queue, format, [2, 1])?;
/// queue.write_image(&mut frame.region_mut([1, 0], [1, 1])?, &[1, 2, 3, 4])?;
/// assert_eq!(queue.read_image_to_vec(&frame)?, [0, 0, 0, 0, 1, 2, 3, 4]);
/// # Ok::<(), Error>(())
/// ```
pub struct UntypedImage(pub(crate) Image<u8>);

impl ImageBuilder {
    /// Creates an image of `format` whose bytes are all zero.
    ///
    /// # Errors
    /// As [`UntypedImage::zeroed`], and if the flags conflict.
    pub fn zeroed_untyped(
        &self,
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> Result<UntypedImage> {
        let shape = shape.into();
        if let ImageShape::D1Buffer(_) = shape {
            return Err(Error::invalid(
                "an image over a buffer needs a pixel type: use `Image::over_buffer(..)?.into()`",
            ));
        }
        let memory = self.allocate_as(queue.core.context(), (format, 1), shape, [0; 2])?;
        let image = Image::of_any_format(memory, shape, format)?;
        image.clear(queue).map(|()| UntypedImage(image))
    }
}

impl UntypedImage {
    /// Creates an image of `format` whose bytes are all zero.
    ///
    /// # Errors
    /// As [`Image::zeroed`], and for [`ImageShape::D1Buffer`].
    pub fn zeroed(
        queue: &Queue,
        format: ImageFormat,
        shape: impl Into<ImageShape>,
    ) -> Result<Self> {
        ImageBuilder::new().zeroed_untyped(queue, format, shape)
    }

    /// Returns the type and size.
    pub fn shape(&self) -> ImageShape {
        self.0.shape
    }

    /// Returns the bytes of one pixel.
    pub fn pixel_size(&self) -> usize {
        self.0.pixel_size
    }

    /// Borrows a box of pixels for reading.
    ///
    /// # Errors
    /// As [`Image::region`].
    pub fn region<const D: usize>(
        &self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<Region<'_, u8>> {
        self.0.region(origin, size)
    }

    /// Borrows a box of pixels for writing.
    ///
    /// # Errors
    /// As [`Image::region`].
    pub fn region_mut<const D: usize>(
        &mut self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<RegionMut<'_, u8>> {
        self.0.region_mut(origin, size)
    }

    /// Gives the pixels a type.
    ///
    /// # Errors
    /// Returns the image with an error if its format is not that of `P`.
    pub fn into_typed<P: Pixel>(self) -> Result<Image<P>, Refused<Box<Self>>> {
        match self.0.check_pixel::<P>() {
            Ok(()) => Ok(self.0.retype()),
            Err(error) => Err(Refused::new(error, Some(Box::new(self)))),
        }
    }

    crate::info::methods!(image);

    raw_handle!(
        cl_mem,
        "Its contents are initialised, no command that uses it is pending, and nothing else \
         reads or writes its memory while the result is used."
    );

    fn raw(&self) -> cl_mem {
        self.0.as_raw()
    }

    fn adopt(handle: Owned<cl_mem>) -> Result<Self> {
        Self::wrap(handle)?.0.with_its_buffer().map(Self)
    }

    /// Wraps a foreign image, with a tracker of its own.
    pub(crate) fn wrap(handle: Owned<cl_mem>) -> Result<Self> {
        Image::wrap_any_format(handle).map(Self)
    }

    fn info_target(&self) -> info::Image {
        self.0.info_target()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.0.require_version(feature, needed)
    }
}

impl<P> Image<P> {
    /// A pixel is one `Q`, or `Q` is `u8`.
    fn retype<Q>(self) -> Image<Q> {
        let buffer = self.buffer.map(|buffer| {
            let len = buffer.len() * size_of::<P>() / size_of::<Q>();
            buffer.retype(len)
        });
        Image {
            memory: self.memory,
            kept: self.kept,
            buffer,
            shape: self.shape,
            format: self.format,
            pixel_size: self.pixel_size,
        }
    }
}

impl<P: Pixel> From<Image<P>> for UntypedImage {
    fn from(image: Image<P>) -> Self {
        Self(image.retype())
    }
}

impl AsRegion<u8> for UntypedImage {
    fn as_region(&self) -> Region<'_, u8> {
        self.0.as_region()
    }
}

impl AsRegionMut<u8> for UntypedImage {
    fn as_region_mut(&mut self) -> RegionMut<'_, u8> {
        self.0.as_region_mut()
    }
}

impl Sealed for UntypedImage {
    fn memory(&self) -> &Memory {
        &self.0.memory
    }

    fn storage(&self) -> &Memory {
        self.0.storage()
    }
}

impl ClMem for UntypedImage {}

impl fmt::Debug for UntypedImage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("UntypedImage")
            .field("raw", &self.0.memory)
            .field("format", &self.0.format)
            .field("shape", &self.0.shape)
            .finish()
    }
}
