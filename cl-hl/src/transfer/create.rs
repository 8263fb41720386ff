//! The constructors that upload their contents.

use std::mem::MaybeUninit;

use bytemuck::Pod;
use cl_core::types::MemFlags;

use crate::{
    Buffer, BufferBuilder, Image, ImageBuilder, ImageShape, Pixel, Pool, Queue, Result, Shared,
    SharedKind, geometry::volume, queue::Access, shared::is_in_mapping, util::same_length,
};

impl<T: Pod> Buffer<T> {
    /// Creates a buffer that holds a copy of `data`.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, data: &[T]) -> Result<Self> {
        BufferBuilder::new().from_slice(queue, data)
    }
}

impl<T: Pod> Buffer<MaybeUninit<T>> {
    /// Initialises the buffer with a copy of `data`.
    ///
    /// # Errors
    /// As [`Queue::write`].
    pub fn init_with_slice(self, queue: &Queue, data: &[T]) -> Result<Buffer<T>> {
        // SAFETY: the buffer is only returned once a write is ahead of any reader.
        let mut buffer = unsafe { self.assume_init() };
        queue.write(&mut buffer, data)?;
        queue.core.fence()?;
        Ok(buffer)
    }
}

impl BufferBuilder {
    /// Creates a buffer that holds a copy of `data`.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn from_slice<T: Pod>(&self, queue: &Queue, data: &[T]) -> Result<Buffer<T>> {
        let forbidding = MemFlags::HOST_READ_ONLY | MemFlags::HOST_NO_ACCESS;
        if !self.flags.intersects(forbidding) || size_of_val(data) == 0 {
            return (self.uninit(queue.context(), data.len())?).init_with_slice(queue, data);
        }
        if is_in_mapping(data.as_ptr().addr()) {
            // SAFETY: the buffer is only returned once a copy is ahead of any reader.
            let mut buffer = unsafe { self.uninit(queue.context(), data.len())?.assume_init() };
            queue.copy(&mut buffer, &Buffer::from_slice(queue, data)?)?;
            return queue.core.fence().map(|()| buffer);
        }
        let memory = self.copy_of(queue.core.context(), data)?;
        Ok(Buffer::new(memory, data.len()))
    }
}

impl Pool {
    /// Takes a buffer that holds a copy of `data`.
    ///
    /// # Errors
    /// As [`Buffer::from_slice`].
    pub fn from_slice<T: Pod>(&self, queue: &Queue, data: &[T]) -> Result<Buffer<T>> {
        self.uninit(data.len())?.init_with_slice(queue, data)
    }
}

impl<P: Pixel> Image<P> {
    /// Creates an image that holds a copy of `pixels`, row after row.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed), and if the number of pixels is not the image's.
    pub fn from_slice(queue: &Queue, shape: impl Into<ImageShape>, pixels: &[P]) -> Result<Self> {
        ImageBuilder::new().from_slice(queue, shape, pixels)
    }
}

impl ImageBuilder {
    /// Creates an image that holds a copy of `pixels`, row after row.
    ///
    /// # Errors
    /// As [`Image::from_slice`], and if the flags conflict.
    pub fn from_slice<P: Pixel>(
        &self,
        queue: &Queue,
        shape: impl Into<ImageShape>,
        pixels: &[P],
    ) -> Result<Image<P>> {
        let shape = shape.into();
        same_length(pixels.len(), volume(shape.extent()))?;
        if pixels.is_empty() {
            return self.zeroed(queue, shape);
        }
        let mut image = self.uninit(queue, shape)?;
        if image.memory.check_host(Access::Write).is_ok() {
            queue.write_image(&mut image, pixels)?;
        } else {
            queue.copy_buffer_to_image(&mut image, &Buffer::from_slice(queue, pixels)?)?;
        }
        queue.core.fence()?;
        Ok(image)
    }
}

impl<T: Pod> Shared<T> {
    /// Allocates a copy of `data`.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn from_slice(queue: &Queue, kind: SharedKind, data: &[T]) -> Result<Self> {
        let mut this = Self::uninit(queue, kind, data.len())?;
        queue.write_shared(&mut this, data)?;
        queue.core.fence()?;
        Ok(this)
    }
}
