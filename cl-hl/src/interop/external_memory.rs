//! Importing memory through `cl_khr_external_memory`.

use bytemuck::Pod;
use cl_core::types::MemFlags;

use super::{ExternalHandle, Foreign, ForeignApi, handle::Import, owner::Owner};
use crate::{
    Buffer, BufferBuilder, Context, Error, Image, ImageBuilder, ImageShape, Pixel, Refused, Result,
};

impl<T: Pod> Foreign<Buffer<T>> {
    /// Imports `len` elements of another API's memory.
    ///
    /// # Errors
    /// Fails if a device lacks `cl_khr_external_memory` or the handle's type, or the driver
    /// refuses. The error holds the handle.
    ///
    /// # Safety
    /// The handle is of its stated type, and names at least that much memory on the context's
    /// devices. Its other users allow [exclusive use](Foreign#exclusive-use).
    pub unsafe fn import_buffer(
        context: &Context,
        flags: MemFlags,
        handle: ExternalHandle,
        len: usize,
    ) -> Result<Self, Refused<ExternalHandle>> {
        let (owner, handle) = owner(context, handle)?;
        let buffer = handle.import(Import::Memory, context.devices(), |[name, value]| {
            // SAFETY: the devices take the handle's type, and the caller vouches for the memory
            // and its contents. The buffer is reached only while it is acquired.
            unsafe {
                let builder = BufferBuilder::new().flags(flags).property(name, value);
                Ok(builder.uninit(context, len)?.assume_init())
            }
        })?;
        Ok(Self::new(buffer, owner))
    }
}

impl<P: Pixel> Foreign<Image<P>> {
    /// Imports another API's image. `pitches` are the bytes from one row to the next and from
    /// one slice to the next, with 0 for a layout that is the driver's own.
    ///
    /// # Errors
    /// As [`import_buffer`](Foreign::import_buffer) and [`Image::zeroed`].
    ///
    /// # Safety
    /// As `import_buffer`, and the memory holds an image of this format, shape and layout.
    pub unsafe fn import_image(
        context: &Context,
        flags: MemFlags,
        handle: ExternalHandle,
        shape: impl Into<ImageShape>,
        pitches: [usize; 2],
    ) -> Result<Self, Refused<ExternalHandle>> {
        let ((owner, handle), shape) = (owner(context, handle)?, shape.into());
        let memory = handle.import(Import::Memory, context.devices(), |[name, value]| {
            if matches!(shape, ImageShape::D1Buffer(_)) || shape.extent().contains(&0) {
                return Err(Error::invalid(format!(
                    "an image of {shape:?} cannot be imported"
                )));
            }
            // SAFETY: as in `import_buffer`.
            let builder = unsafe { ImageBuilder::new().flags(flags).property(name, value) };
            builder.allocate::<P>(&context.core, shape, pitches[0], pitches[1])
        })?;
        let image = Image::new(memory, shape).map_err(|error| Refused::new(error, None))?;
        Ok(Self::new(image, owner))
    }
}

fn owner(
    context: &Context,
    handle: ExternalHandle,
) -> Result<(Owner, ExternalHandle), Refused<ExternalHandle>> {
    match Owner::new(ForeignApi::ExternalMemory, context.devices()) {
        Ok(owner) => Ok((owner, handle)),
        Err(error) => Err(Refused::new(error, Some(handle))),
    }
}
