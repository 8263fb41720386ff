//! Images with typed pixels, and samplers.

mod builder;
mod commands;
mod fill;
mod formats;
mod kept;
mod map;
pub mod pixel;
mod raw_use;
pub(crate) mod region;
mod sampler;
mod shape;
mod untyped;

use std::{any::type_name, fmt};

pub use builder::ImageBuilder;
use cl_core::{
    Owned, Status, Version,
    cl_sys::cl_mem,
    info,
    types::{ImageFormat, MemObjectType},
};
pub use map::{MappedImage, MappedImageMut};
pub use pixel::{Pixel, Rgba8};
pub use raw_use::RawRegion;
pub use region::{AsRegion, AsRegionMut, Region, RegionMut};
pub use sampler::{Sampler, SamplerBuilder};
pub use shape::ImageShape;
pub use untyped::UntypedImage;

use crate::{
    AsView, AsViewMut, Buffer, ClMem, Error, Queue, Refused, Result, View, ViewMut,
    geometry::volume,
    image::kept::KeptImage,
    memory::{Memory, Sealed},
    queue::{Access, Use},
    raw::raw_handle,
};

/// A grid of pixels of type `P`, which decides its [format](crate::pixel).
///
/// It has one owner, like a [`Buffer`]: pass `&image` for a `read_only` parameter, and
/// `&mut image` for one that is written. Sizes and coordinates count pixels.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut image = Image::<[f32; 4]>::zeroed(&queue, [2, 2])?;
/// queue.fill_image(&mut image.region_mut([0, 1], [2, 1])?, [0.5; 4])?;
/// assert_eq!(queue.read_image_to_vec(&image)?, [[0.0; 4], [0.0; 4], [0.5; 4], [0.5; 4]]);
/// # Ok::<(), Error>(())
/// ```
pub struct Image<P> {
    pub(crate) memory: Memory,
    /// Declared before the buffer, which a pool takes back only if nothing else refers to it.
    kept: Option<KeptImage>,
    /// The buffer that it lies over, whose tracker then stands for both.
    buffer: Option<Buffer<P>>,
    pub(crate) shape: ImageShape,
    format: ImageFormat,
    /// The bytes of a pixel: those of a `P`, or any number if this is inside an [`UntypedImage`].
    pixel_size: usize,
}

impl<P: Pixel> Image<P> {
    /// Creates an image whose bytes are all zero.
    ///
    /// # Errors
    /// Fails if a device has no images, lacks the format, or has a limit below the size.
    pub fn zeroed(queue: &Queue, shape: impl Into<ImageShape>) -> Result<Self> {
        ImageBuilder::new().zeroed(queue, shape)
    }

    /// Makes an `image1d_buffer_t` of a buffer's elements, with no copy.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed), with the buffer inside the error.
    pub fn over_buffer(buffer: Buffer<P>) -> Result<Self, Refused<Buffer<P>>> {
        let len = buffer.len();
        ImageBuilder::new().over(buffer, ImageShape::D1Buffer(len), len)
    }

    /// Makes an `image2d_t` of a buffer whose rows are `row_pitch` pixels apart, with no copy.
    ///
    /// # Errors
    /// As [`over_buffer`](Self::over_buffer). Also fails if a device lacks
    /// `cl_khr_image2d_from_buffer`, the pitch is not a multiple of
    /// [`image_pitch_alignment`](crate::Device::image_pitch_alignment), or the rows do not fit.
    pub fn over_buffer_2d(
        buffer: Buffer<P>,
        size: [usize; 2],
        row_pitch: usize,
    ) -> Result<Self, Refused<Buffer<P>>> {
        ImageBuilder::new().over(buffer, ImageShape::D2(size), row_pitch)
    }

    /// Wraps an image of that shape, after checking that its pixels have the size of a `P`.
    pub(crate) fn new(memory: Memory, shape: ImageShape) -> Result<Self> {
        let image = Self::of_any_format(memory, shape, P::FORMAT)?;
        image.check_pixel::<P>().map(|()| image)
    }

    crate::info::methods!(image);

    raw_handle!(
        cl_mem,
        "Its contents are initialised, no command that uses it is pending, and nothing else \
         reads or writes its memory while the result is used."
    );

    fn raw(&self) -> cl_mem {
        self.escape()
    }

    fn adopt(handle: Owned<cl_mem>) -> Result<Self> {
        Self::wrap(handle)?.with_its_buffer()
    }

    /// Wraps a foreign image, with a tracker of its own, after checking its format.
    pub(crate) fn wrap(handle: Owned<cl_mem>) -> Result<Self> {
        let image = Self::wrap_any_format(handle)?;
        image.check_pixel::<P>().map(|()| image)
    }

    fn info_target(&self) -> info::Image {
        info::Image(self.memory.raw())
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.memory.context().require_version(feature, needed)
    }
}

impl<P> Image<P> {
    /// Unless `P` is `u8`, the caller [checks](Self::check_pixel) it.
    fn of_any_format(memory: Memory, shape: ImageShape, format: ImageFormat) -> Result<Self> {
        // SAFETY: `memory` keeps the object alive, and it is an image.
        let pixel_size = unsafe { info::image::element_size(memory.raw()) }?;
        if pixel_size == 0 || pixel_size.checked_mul(volume(shape.extent())).is_none() {
            return Err(Error::invalid(format!(
                "the driver says that a pixel of {format:?} has {pixel_size} bytes"
            )));
        }
        Ok(Self {
            memory,
            kept: None,
            buffer: None,
            shape,
            format,
            pixel_size,
        })
    }

    /// As [`of_any_format`](Self::of_any_format), for a foreign image.
    fn wrap_any_format(handle: Owned<cl_mem>) -> Result<Self> {
        let raw = handle.as_raw();
        // SAFETY: `handle` keeps the object alive.
        let kind = unsafe { info::mem::mem_type(raw) }?;
        let memory = Memory::adopt(handle, kind)?;
        // SAFETY: `memory` keeps the object alive, and only an image has a shape.
        let (shape, format) = unsafe { (ImageShape::query(raw, kind)?, info::image::format(raw)?) };
        Self::of_any_format(memory, shape, format)
    }

    fn check_pixel<Q: Pixel>(&self) -> Result<()> {
        let (format, found, name) = (self.format, self.pixel_size, type_name::<Q>());
        let (expected, size) = (Q::FORMAT, size_of::<Q>());
        Err(Error::invalid(if format != expected {
            format!("the image is of {format:?}, but `{name}` is of {expected:?}")
        } else if found != size {
            format!("a pixel of {format:?} has {found} bytes, but `{name}` has {size}")
        } else {
            return Ok(());
        }))
    }

    /// Adopts the buffer under a foreign 1D image too, since commands go to it.
    fn with_its_buffer(mut self) -> Result<Self> {
        if let ImageShape::D1Buffer(width) = self.shape
            && let Some(raw) = self.associated_memobject()?
        {
            // SAFETY: the image keeps its buffer alive.
            let handle = match unsafe { Owned::from_raw_retained(raw) } {
                // Intel's runtime disowns a buffer that only its image refers to.
                Err(error) if error.status() == Some(Status::CL_INVALID_MEM_OBJECT) => {
                    return Ok(self);
                }
                handle => handle?,
            };
            let memory = Memory::adopt(handle, MemObjectType::Buffer)?;
            let buffer = Buffer::new(memory, width * self.lanes());
            self.keep_for(&buffer)?;
            self.buffer = Some(buffer);
        }
        Ok(self)
    }

    /// How many `P` make a pixel.
    fn lanes(&self) -> usize {
        self.pixel_size / size_of::<P>()
    }

    /// Returns the type and size.
    pub fn shape(&self) -> ImageShape {
        self.shape
    }

    /// Borrows a box of pixels for reading. Missing coordinates are 0, and missing sizes 1.
    ///
    /// # Errors
    /// Fails if the box does not lie within the image.
    pub fn region<const D: usize>(
        &self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<Region<'_, P>> {
        Region::new(self, origin, size)
    }

    /// Borrows a box of pixels for writing.
    ///
    /// # Errors
    /// As [`region`](Self::region).
    pub fn region_mut<const D: usize>(
        &mut self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<RegionMut<'_, P>> {
        Region::new(self, origin, size).map(RegionMut)
    }

    /// Borrows the buffer that it lies over, if there is one, for reading.
    #[doc(alias = "CL_IMAGE_BUFFER")]
    pub fn buffer(&self) -> Option<View<'_, P>> {
        self.buffer.as_ref().map(Buffer::as_view)
    }

    /// Borrows the buffer that it lies over, if there is one, for writing.
    pub fn buffer_mut(&mut self) -> Option<ViewMut<'_, P>> {
        self.buffer.as_mut().map(Buffer::as_view_mut)
    }

    /// Gives back the buffer that it lies over.
    ///
    /// # Errors
    /// Returns the image with an error if it was not made over a buffer.
    pub fn into_buffer(mut self) -> Result<Buffer<P>, Refused<Box<Self>>> {
        self.buffer.take().ok_or_else(|| {
            let error = Error::invalid("the image does not lie over a buffer");
            Refused::new(error, Some(Box::new(self)))
        })
    }

    fn is_fragile(&self) -> bool {
        kept::is_fragile(self.memory.context(), self.shape)
    }

    /// Prepares it to take over the buffer that it lies over.
    fn keep_for(&mut self, buffer: &Buffer<P>) -> Result<()> {
        if self.is_fragile() {
            self.kept = Some(KeptImage::new(&self.memory, &buffer.memory)?);
        }
        Ok(())
    }

    pub(crate) fn usage(&self, access: Access) -> Use<'_> {
        Use::new(&self.storage().tracker, access)
    }
}

impl<P> Sealed for Image<P> {
    fn memory(&self) -> &Memory {
        &self.memory
    }

    fn storage(&self) -> &Memory {
        self.buffer.as_ref().map_or(&self.memory, Sealed::memory)
    }
}

impl<P> ClMem for Image<P> {}

impl<P> fmt::Debug for Image<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("Image<{}>", type_name::<P>()))
            .field("raw", &self.memory.raw())
            .field("shape", &self.shape)
            .finish()
    }
}
