//! Images with typed pixels, and samplers.

mod builder;
mod commands;
mod detour;
mod fill;
mod formats;
mod kept;
mod map;
pub mod pixel;
pub(crate) mod region;
mod sampler;
mod shape;

use std::{any::type_name, fmt, marker::PhantomData};

pub use builder::ImageBuilder;
use cl_core::{
    Owned, Status, Version,
    cl_sys::cl_mem,
    info,
    types::{ImageFormat, MemObjectType},
};
pub use map::{MappedImage, MappedImageMut};
pub use pixel::{Pixel, Rgba8};
pub use region::{AsRegion, AsRegionMut, Region, RegionMut};
pub use sampler::{Sampler, SamplerBuilder};
pub use shape::ImageShape;

use crate::{
    AsView, AsViewMut, Buffer, ClMem, Error, Queue, Refused, Result, View, ViewMut,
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
    pixel: PhantomData<fn() -> P>,
}

impl<P: Pixel> Image<P> {
    /// Creates an image whose bytes are all zero.
    ///
    /// # Errors
    /// Fails if a device has no images, lacks the format, or has a limit below the size.
    pub fn zeroed(queue: &Queue, shape: impl Into<ImageShape>) -> Result<Self> {
        ImageBuilder::new().zeroed(queue, shape)
    }

    /// Creates an image that holds a copy of `pixels`, row after row.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed), and if the number of pixels is not the image's.
    pub fn from_slice(queue: &Queue, shape: impl Into<ImageShape>, pixels: &[P]) -> Result<Self> {
        ImageBuilder::new().from_slice(queue, shape, pixels)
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
        // SAFETY: `memory` keeps the object alive, and it is an image.
        let found = unsafe { info::image::element_size(memory.raw()) }?;
        if found != size_of::<P>() || found == 0 {
            return Err(Error::invalid(format!(
                "a pixel of {:?} has {found} bytes, but `{}` has {}",
                P::FORMAT,
                type_name::<P>(),
                size_of::<P>()
            )));
        }
        Ok(Self {
            memory,
            kept: None,
            buffer: None,
            shape,
            pixel: PhantomData,
        })
    }

    crate::info::methods!(image);

    raw_handle!(
        cl_mem,
        "Its contents are initialised, no command that uses it is pending, and nothing else \
         reads or writes its memory while the result is used.",
        Self::leave_pool
    );

    fn leave_pool(mut self) -> Self {
        self.buffer = self.buffer.take().map(Buffer::leave_pool);
        self
    }

    fn raw(&self) -> cl_mem {
        self.memory.raw()
    }

    fn adopt(handle: Owned<cl_mem>) -> Result<Self> {
        let mut image = Self::wrap(handle)?;
        if matches!(image.shape, ImageShape::D1Buffer(_))
            && let Some(raw) = image.associated_memobject()?
        {
            // SAFETY: the image keeps its buffer alive.
            let handle = match unsafe { Owned::from_raw_retained(raw) } {
                // Intel's runtime disowns a buffer that only its image refers to.
                Err(error) if error.status() == Some(Status::CL_INVALID_MEM_OBJECT) => {
                    return Ok(image);
                }
                handle => handle?,
            };
            let memory = Memory::adopt(handle, MemObjectType::Buffer)?;
            let buffer = Buffer::new(memory, image.shape.extent()[0]);
            image.keep_for(&buffer)?;
            image.buffer = Some(buffer);
        }
        Ok(image)
    }

    /// Wraps a foreign image, with a tracker of its own, after checking its format.
    pub(crate) fn wrap(handle: Owned<cl_mem>) -> Result<Self> {
        let raw = handle.as_raw();
        // SAFETY: `handle` keeps the object alive.
        let kind = unsafe { info::mem::mem_type(raw) }?;
        let memory = Memory::adopt(handle, kind)?;
        // SAFETY: `memory` keeps the object alive, and only an image has a shape.
        let (shape, format): (_, ImageFormat) =
            unsafe { (ImageShape::query(raw, kind)?, info::image::format(raw)?) };
        if format != P::FORMAT {
            return Err(Error::invalid(format!(
                "the image is of {format:?}, but `{}` is of {:?}",
                type_name::<P>(),
                P::FORMAT
            )));
        }
        Self::new(memory, shape)
    }

    fn info_target(&self) -> info::Image {
        info::Image(self.raw())
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.memory.context().require_version(feature, needed)
    }
}

impl<P> Image<P> {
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

    /// The allocation that holds the pixels.
    fn storage(&self) -> &Memory {
        self.buffer.as_ref().map_or(&self.memory, Sealed::memory)
    }

    pub(crate) fn usage(&self, access: Access) -> Use<'_> {
        Use::new(&self.storage().tracker, access)
    }
}

impl<P> Sealed for Image<P> {
    fn memory(&self) -> &Memory {
        &self.memory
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
