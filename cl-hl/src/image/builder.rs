//! Allocating images.

use std::{ptr, sync::Arc};

use cl_core::{
    Owned, Version, call,
    cl_sys::{cl_image_desc, cl_image_format, cl_mem, cl_mem_properties},
    types::{ImageFormat, MemFlags},
};

use super::{Image, ImageShape, pixel::Pixel};
use crate::{
    Buffer, BufferBuilder, Error, Queue, Rect, Refused, Result, context::ContextCore,
    geometry::volume, memory::Memory, util::at_most,
};

/// Creates images with access flags or properties.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let builder = ImageBuilder::new().flags(MemFlags::READ_ONLY);
/// let ramp = builder.from_slice(&queue, [2], &[[0.0f32; 4], [1.0; 4]])?;
/// assert!(ramp.flags()?.contains(MemFlags::READ_ONLY));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ImageBuilder(BufferBuilder);

impl ImageBuilder {
    /// Starts with an image that kernels and the host may read and write.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets who may access the image, as [`BufferBuilder::flags`] does. Some formats are only
    /// offered as `READ_ONLY`.
    pub fn flags(self, flags: MemFlags) -> Self {
        Self(self.0.flags(flags))
    }

    /// Adds a property that an extension defines. Properties need OpenCL 3.0.
    ///
    /// # Safety
    /// The devices support the property, its value meets its specification, and it does not
    /// give anything else access to the image's memory.
    pub unsafe fn property(self, name: cl_mem_properties, value: cl_mem_properties) -> Self {
        // SAFETY: the contract is the same.
        Self(unsafe { self.0.property(name, value) })
    }

    /// Creates an image whose bytes are all zero.
    ///
    /// # Errors
    /// As [`Image::zeroed`], and if the flags conflict.
    pub fn zeroed<P: Pixel>(
        &self,
        queue: &Queue,
        shape: impl Into<ImageShape>,
    ) -> Result<Image<P>> {
        let image = self.uninit(queue, shape.into())?;
        image.clear(queue).map(|()| image)
    }

    /// The caller writes every pixel before it hands the image out.
    pub(crate) fn uninit<P: Pixel>(&self, queue: &Queue, shape: ImageShape) -> Result<Image<P>> {
        let ImageShape::D1Buffer(len) = shape else {
            let memory = self.allocate::<P>(queue.core.context(), shape, 0, 0)?;
            return Image::new(memory, shape);
        };
        let builder = BufferBuilder::new().flags(self.0.flags);
        // SAFETY: the buffer is only reached through the image, which the caller initialises.
        let buffer = unsafe { builder.uninit(queue.context(), len)?.assume_init() };
        Ok(self.over(buffer, shape, len)?)
    }

    /// Creates an image with memory of its own, or with the memory that a property names.
    /// The pitches count bytes, and 0 leaves them to the driver.
    pub(crate) fn allocate<P: Pixel>(
        &self,
        context: &Arc<ContextCore>,
        shape: ImageShape,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<Memory> {
        self.allocate_as(
            context,
            (P::FORMAT, size_of::<P>()),
            shape,
            [row_pitch, slice_pitch],
        )
    }

    /// As [`allocate`](Self::allocate), for a format and the least size of its pixels.
    pub(super) fn allocate_as(
        &self,
        context: &Arc<ContextCore>,
        (format, pixel_size): (ImageFormat, usize),
        shape: ImageShape,
        [image_row_pitch, image_slice_pitch]: [usize; 2],
    ) -> Result<Memory> {
        self.0.check_flags("an image")?;
        check(context, (format, pixel_size), shape, self.0.flags)?;
        let description = cl_image_desc {
            image_row_pitch,
            image_slice_pitch,
            ..shape.describe()
        };
        let flags = self.0.driver_flags(context, self.0.flags)?;
        let handle = self.create(context, format, shape, flags, &description)?;
        Ok(Memory::new(handle, context, self.0.flags))
    }

    /// Makes an image over a buffer, from which it takes its flags.
    pub(super) fn over<P: Pixel>(
        &self,
        buffer: Buffer<P>,
        shape: ImageShape,
        row_pitch: usize,
    ) -> Result<Image<P>, Refused<Buffer<P>>> {
        let make = || {
            let (context, flags) = (buffer.memory.context(), buffer.memory.flags);
            check(context, (P::FORMAT, size_of::<P>()), shape, flags)?;
            let mut description = shape.describe();
            description.mem_object = buffer.memory.raw();
            if let ImageShape::D2(size) = shape {
                check_rows(context, size, row_pitch, buffer.len())?;
                description.image_row_pitch = row_pitch * size_of::<P>();
            }
            let handle = self.create(context, P::FORMAT, shape, MemFlags::empty(), &description)?;
            let mut image = Image::new(Memory::new(handle, context, flags), shape)?;
            image.keep_for(&buffer).map(|()| image)
        };
        match make() {
            Ok(image) => Ok(Image {
                buffer: Some(buffer),
                ..image
            }),
            Err(error) => Err(Refused::new(error, Some(buffer))),
        }
    }

    #[doc(alias = "clCreateImage", alias = "clCreateImageWithProperties")]
    fn create(
        &self,
        context: &ContextCore,
        format: ImageFormat,
        shape: ImageShape,
        flags: MemFlags,
        description: &cl_image_desc,
    ) -> Result<Owned<cl_mem>> {
        let (raw, bits, host) = (context.raw(), flags.bits(), ptr::null_mut());
        let channels = cl_image_format::from(format);
        // SAFETY: the context and any buffer are live, no host memory is given, and `property` has
        // its contract.
        let create = |list| unsafe {
            match list {
                None => call::create_image(raw, bits, &channels, description, host),
                Some(list) => call::create_image_with_properties(
                    raw,
                    list,
                    bits,
                    &channels,
                    description,
                    host,
                ),
            }
        };
        (self.0.create(context, "an image with properties", create))
            .map_err(|error| error.with_detail(format_args!("{shape:?}, {format:?}, {flags:?}")))
    }
}

fn check(
    context: &ContextCore,
    (format, pixel_size): (ImageFormat, usize),
    shape: ImageShape,
    flags: MemFlags,
) -> Result<()> {
    context.require_images()?;
    context.require_format(format, shape.mem_type(), flags)?;
    for device in &context.devices {
        shape.check_limits(device)?;
    }
    let bytes = volume(shape.extent()) as u128 * pixel_size as u128;
    at_most("the image's size in bytes", bytes, context.max_allocation).map(drop)
}

/// Checks the rows of a 2D image over a buffer of `len` pixels.
fn check_rows(context: &ContextCore, size: [usize; 2], pitch: usize, len: usize) -> Result<()> {
    for device in &context.devices {
        // Only from 2.0 to 2.2 does a device have it without naming it.
        if !(Version::V2_0..Version::V3_0).contains(&device.api_version()) {
            device.require_extension("cl_khr_image2d_from_buffer")?;
        }
        let alignment = device.image_pitch_alignment()?.max(1) as usize;
        if !pitch.is_multiple_of(alignment) {
            return Err(Error::invalid(format!(
                "a row pitch of {pitch} pixels is not a multiple of the device's {alignment}"
            )));
        }
    }
    if size.contains(&0) {
        return Err(Error::invalid(format!(
            "a 2D image over a buffer needs pixels, but its size is {size:?}"
        )));
    }
    Rect::new(size).within([pitch]).locate::<()>(len)?;
    // The driver wants the last row's padding too.
    Rect::new([pitch, size[1]]).locate::<()>(len).map(drop)
}
