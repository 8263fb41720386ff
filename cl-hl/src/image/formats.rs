//! Which images a context's devices have.

use std::ptr;

use cl_core::{
    Version, call,
    cl_sys::cl_image_format,
    types::{ImageFormat, MemFlags, MemObjectType},
};

use crate::{Context, Error, Result, context::ContextCore};

impl Context {
    /// Lists the formats of one type of image that kernels may use as `flags` says.
    ///
    /// A vendor's format is listed by its numbers. The list is empty if no device has images.
    ///
    /// # Errors
    /// Fails if the driver refuses the type or the flags.
    #[doc(alias = "clGetSupportedImageFormats")]
    pub fn supported_image_formats(
        &self,
        kind: MemObjectType,
        flags: MemFlags,
    ) -> Result<Vec<ImageFormat>> {
        if flags.contains(MemFlags::KERNEL_READ_AND_WRITE) {
            self.core
                .require_version("a `read_write` image", Version::V2_0)?;
        }
        for device in self.devices() {
            if device.image_support()? {
                return self.core.image_formats(kind, flags);
            }
        }
        Ok(Vec::new())
    }
}

impl ContextCore {
    pub(super) fn require_images(&self) -> Result<()> {
        for device in &self.devices {
            if !device.image_support()? {
                return Err(device.unsupported("images"));
            }
        }
        Ok(())
    }

    /// Some drivers accept a format that they do not list, and fail at its first use.
    pub(super) fn require_format(
        &self,
        format: ImageFormat,
        kind: MemObjectType,
        flags: MemFlags,
    ) -> Result<()> {
        let access = [MemFlags::READ_ONLY, MemFlags::WRITE_ONLY]
            .into_iter()
            .find(|&access| flags.contains(access))
            .unwrap_or(MemFlags::READ_WRITE);
        if self.image_formats(kind, access)?.contains(&format) {
            return Ok(());
        }
        Err(self.devices[0].unsupported(&format!("{format:?} in an {kind:?} with {access:?}")))
    }

    fn image_formats(&self, kind: MemObjectType, flags: MemFlags) -> Result<Vec<ImageFormat>> {
        let ask = |len: u32, formats: *mut cl_image_format| {
            let (raw, bits, mut count) = (self.raw(), flags.bits(), 0);
            // SAFETY: the context is live, and both calls below point to `len` formats.
            unsafe {
                call::get_supported_image_formats(raw, bits, kind.into(), len, formats, &mut count)
            }
            .map_err(|error| Error::from(error).with_detail(format!("{kind:?}, {flags:?}")))?;
            Ok::<_, Error>(count)
        };
        let len = ask(0, ptr::null_mut())?;
        let mut formats = Vec::new();
        formats.try_reserve_exact(len as usize).map_err(|error| {
            Error::host_resources(format!("the driver lists {len} formats: {error}"))
        })?;
        if len > 0 {
            formats.resize(len as usize, cl_image_format::default());
            let count = ask(len, formats.as_mut_ptr())?;
            formats.truncate(count as usize);
        }
        Ok(formats.into_iter().map(ImageFormat::from).collect())
    }
}
