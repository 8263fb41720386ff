//! The operating system's handles to another API's memory and semaphores.

#[cfg(unix)]
use std::os::fd::{AsRawFd, OwnedFd};

use cl_core::{
    cl_sys::{self, cl_properties},
    info::Decode,
};

use crate::{Device, Refused, Result};

/// What another API exports for its memory or its semaphore.
///
/// A descriptor goes to the driver when an import succeeds, and comes back in the error when it
/// fails.
///
/// ```
/// use cl_hl::{ExternalHandle, cl_core::cl_sys::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR};
///
/// let kind = CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR;
/// let handle = ExternalHandle::Other { kind, value: 0x1c4 };
/// ```
#[derive(Debug)]
#[non_exhaustive]
pub enum ExternalHandle {
    /// A descriptor of memory or a semaphore, as Vulkan and CUDA export.
    #[cfg(unix)]
    OpaqueFd(OwnedFd),
    /// A Linux dma-buf, which is memory.
    #[cfg(unix)]
    DmaBuf(OwnedFd),
    /// A sync file, which holds one signal of a semaphore. `None` is a signal that has come.
    #[cfg(unix)]
    SyncFd(Option<OwnedFd>),
    /// Any other, such as a Windows handle, which stays yours to close.
    Other {
        /// The `CL_EXTERNAL_MEMORY_HANDLE_*` or `CL_SEMAPHORE_HANDLE_*` constant.
        kind: u32,
        /// The handle or pointer.
        value: usize,
    },
}

/// What a handle is imported as.
#[derive(Clone, Copy, Debug)]
pub(super) enum Import {
    Memory,
    Semaphore,
}

impl ExternalHandle {
    /// Has `create` import the handle, given as a property's name and value, if all of `devices`
    /// take its type. The driver owns a descriptor once that has succeeded.
    pub(super) fn import<R>(
        self,
        import: Import,
        devices: &[Device],
        create: impl FnOnce([cl_properties; 2]) -> Result<R>,
    ) -> Result<R, Refused<Self>> {
        let attempt = || {
            let (kind, value) = self.property(import)?;
            let query = match import {
                Import::Memory => cl_sys::CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR,
                Import::Semaphore => cl_sys::CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR,
            };
            for device in devices {
                require_handle_type(device, query, "importing", kind)?;
            }
            create([kind.into(), value])
        };
        match attempt() {
            Ok(created) => {
                #[cfg(unix)]
                std::mem::forget(self);
                Ok(created)
            }
            Err(error) => Err(Refused::new(error, Some(self))),
        }
    }

    fn property(&self, import: Import) -> Result<(u32, cl_properties)> {
        #[cfg(unix)]
        let word = |fd: Option<&OwnedFd>| fd.map_or(-1, AsRawFd::as_raw_fd) as cl_properties;
        Ok(match (self, import) {
            (&Self::Other { kind, value }, _) => (kind, value as cl_properties),
            #[cfg(unix)]
            (Self::OpaqueFd(fd), Import::Memory) => (
                cl_sys::CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
                word(Some(fd)),
            ),
            #[cfg(unix)]
            (Self::DmaBuf(fd), Import::Memory) => (
                cl_sys::CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR,
                word(Some(fd)),
            ),
            #[cfg(unix)]
            (Self::OpaqueFd(fd), Import::Semaphore) => {
                (cl_sys::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR, word(Some(fd)))
            }
            #[cfg(unix)]
            (Self::SyncFd(fd), Import::Semaphore) => {
                (cl_sys::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR, word(fd.as_ref()))
            }
            #[cfg(unix)]
            _ => {
                return Err(crate::Error::invalid(format!(
                    "{self:?} cannot be imported as {import:?}"
                )));
            }
        })
    }
}

/// Checks that `kind` is among the handle types that `query` lists.
pub(super) fn require_handle_type(
    device: &Device,
    query: u32,
    doing: &str,
    kind: u32,
) -> Result<()> {
    let listed = Vec::<u32>::decode(&device.get_data(query)?).unwrap_or_default();
    if listed.contains(&kind) {
        return Ok(());
    }
    Err(device.unsupported(&format!(
        "{doing} handles of type {kind:X} (it lists {listed:X?}, in hexadecimal)"
    )))
}
