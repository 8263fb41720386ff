//! Semaphores that another API signals or waits on, through `cl_khr_external_semaphore`.

#[cfg(unix)]
use std::os::fd::{FromRawFd, OwnedFd};
use std::{ptr, slice};

use cl_core::{
    call,
    cl_sys::{self, cl_semaphore_khr},
};

use super::{
    ExternalHandle,
    handle::{Import, require_handle_type},
    semaphore_core::{Core, Operation, publish},
    table,
};
use crate::{Error, Mode, Queue, Refused, Result};

const EXTENSION: &str = "cl_khr_external_semaphore";

/// The type of [`ExternalHandle`] that a semaphore is exported as.
///
/// ```
/// use cl_hl::{SemaphoreHandleType, cl_core::cl_sys::CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR};
///
/// let kind = SemaphoreHandleType::Other(CL_SEMAPHORE_HANDLE_OPAQUE_WIN32_KHR);
/// assert_ne!(kind, SemaphoreHandleType::OpaqueFd);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SemaphoreHandleType {
    /// A descriptor of the semaphore itself.
    OpaqueFd,
    /// A sync file, which takes over the semaphore's one signal.
    SyncFd,
    /// Any other `CL_SEMAPHORE_HANDLE_*` constant.
    Other(u32),
}

/// A semaphore that is shared with Vulkan, Direct3D or another process.
///
/// Its other users cannot be seen from here, so signalling and waiting are `unsafe`.
///
/// ```
/// # use cl_hl::*;
/// /// Lends a frame to OpenCL between two signals.
/// ///
/// /// # Safety
/// /// The renderer signals `drawn` once, and waits on `done` once.
/// unsafe fn tint(
///     queue: &Queue,
///     frame: &mut Foreign<Image<Rgba8>>,
///     [drawn, done]: &mut [ExternalSemaphore; 2],
/// ) -> Result<()> {
///     unsafe { queue.wait_external(drawn, None)? };
///     let mut frame = queue.acquire(frame)?;
///     queue.fill_image(&mut frame, pixel::Unorm([255, 0, 0, 255]))?;
///     frame.release()?;
///     unsafe { queue.signal_external(done, None) }
/// }
/// ```
#[derive(Debug)]
pub struct ExternalSemaphore {
    core: Core,
    /// The handle type that it can be exported as.
    exports: Option<u32>,
}

impl ExternalSemaphore {
    /// Creates a semaphore to [export](Self::export), for the queue's context and device.
    ///
    /// # Errors
    /// Fails if the device lacks `cl_khr_external_semaphore` or cannot export this type.
    pub fn exportable(queue: &Queue, kind: SemaphoreHandleType) -> Result<Self> {
        let kind = match kind {
            SemaphoreHandleType::OpaqueFd => cl_sys::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
            SemaphoreHandleType::SyncFd => cl_sys::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR,
            SemaphoreHandleType::Other(kind) => kind,
        };
        queue.device().require_extension(EXTENSION)?;
        let query = cl_sys::CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR;
        require_handle_type(queue.device(), query, "exporting", kind)?;
        let list = [cl_sys::CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, kind.into(), 0];
        // SAFETY: the device exports this type, and the list of types is terminated.
        let core = unsafe { Core::create(queue, &list) }?;
        let exports = Some(kind);
        Ok(Self { core, exports })
    }

    /// Makes one that cannot be exported.
    fn of(core: Core) -> Self {
        let exports = None;
        Self { core, exports }
    }

    /// Imports another API's semaphore, for the queue's context and device.
    ///
    /// # Errors
    /// Fails if the device lacks `cl_khr_external_semaphore` or the handle's type, or the driver
    /// refuses. The error holds the handle.
    ///
    /// # Safety
    /// The handle is a semaphore's, of its stated type, and one that this device can share.
    pub unsafe fn import(
        queue: &Queue,
        handle: ExternalHandle,
    ) -> Result<Self, Refused<ExternalHandle>> {
        if let Err(error) = queue.device().require_extension(EXTENSION) {
            return Err(Refused::new(error, Some(handle)));
        }
        handle.import(
            Import::Semaphore,
            slice::from_ref(queue.device()),
            |property| {
                // SAFETY: the device imports this type, and the caller vouches for the handle.
                unsafe { Core::create(queue, &property) }.map(Self::of)
            },
        )
    }

    /// Gives a semaphore that was imported from a sync file the signal of another.
    ///
    /// # Errors
    /// Fails if the device's `cl_khr_external_semaphore_sync_fd` is older than 0.9.2, or the
    /// driver refuses. The error holds the sync file.
    ///
    /// # Safety
    /// `fd` is a sync file, and no command on the semaphore is pending.
    #[cfg(unix)]
    #[doc(alias = "clReImportSemaphoreSyncFdKHR")]
    pub unsafe fn reimport_sync_fd(
        &mut self,
        fd: Option<OwnedFd>,
    ) -> Result<(), Refused<ExternalHandle>> {
        let device = slice::from_ref(&self.core.device);
        ExternalHandle::SyncFd(fd).import(Import::Semaphore, device, |[_, fd]| {
            let table = table(device)?;
            super::semaphore_revisions::require_reimport(&self.core.device)?;
            let (raw, none) = (self.as_raw(), ptr::null_mut());
            // SAFETY: the semaphore is live, and the caller vouches for it and the descriptor.
            Ok(unsafe { call::re_import_semaphore_sync_fd_khr(&table, raw, none, fd as _) }?)
        })
    }

    /// Returns a new handle for another API to import.
    ///
    /// # Errors
    /// Fails unless the semaphore was made [`exportable`](Self::exportable), or if the driver does.
    ///
    /// # Safety
    /// Exporting a sync file counts as a [wait](Queue::wait_external), and has its contract. Any
    /// other type has none.
    #[doc(alias = "clGetSemaphoreHandleForTypeKHR")]
    pub unsafe fn export(&mut self) -> Result<ExternalHandle> {
        let kind = self.exports.ok_or_else(|| {
            Error::invalid(
                "only a semaphore made by `ExternalSemaphore::exportable` can be exported",
            )
        })?;
        // SAFETY: the caller's contract is the same, and a new descriptor is the caller's to own.
        unsafe {
            #[cfg(unix)]
            let descriptor = || {
                let fd = self.handle(kind, -1)?;
                Ok::<_, Error>((fd >= 0).then(|| OwnedFd::from_raw_fd(fd)))
            };
            match kind {
                #[cfg(unix)]
                cl_sys::CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR => descriptor()?
                    .map(ExternalHandle::OpaqueFd)
                    .ok_or_else(|| Error::invalid("the driver exported no descriptor")),
                #[cfg(unix)]
                cl_sys::CL_SEMAPHORE_HANDLE_SYNC_FD_KHR => descriptor().map(ExternalHandle::SyncFd),
                _ => self
                    .handle(kind, 0)
                    .map(|value| ExternalHandle::Other { kind, value }),
            }
        }
    }

    /// Has the driver overwrite `handle`, which is an integer.
    unsafe fn handle<T>(&self, kind: u32, mut handle: T) -> Result<T> {
        let device = &self.core.device;
        let (table, room) = (table(slice::from_ref(device))?, (&raw mut handle).cast());
        // SAFETY: the semaphore is live and exports this type, and the size is that of the room.
        unsafe {
            let (raw, device, size) = (self.as_raw(), device.as_raw(), size_of::<T>());
            call::get_semaphore_handle_for_type_khr(
                &table,
                raw,
                device,
                kind,
                size,
                room,
                ptr::null_mut(),
            )
        }?;
        Ok(handle)
    }

    /// Returns the `cl_semaphore_khr` without taking a reference.
    pub fn as_raw(&self) -> cl_semaphore_khr {
        self.core.raw()
    }

    /// Hands a reference over, as [`Semaphore::into_raw`](crate::Semaphore::into_raw) does.
    #[must_use = "the reference leaks unless it is released"]
    pub fn into_raw(self) -> cl_semaphore_khr {
        self.core.hand_over()
    }

    /// Adopts the caller's reference. The result cannot be exported.
    ///
    /// # Errors
    /// Fails if the queue's device lacks `cl_khr_semaphore`.
    ///
    /// # Safety
    /// `raw` is a live semaphore of the queue's context and device, and the caller owns a
    /// reference that it will not release.
    pub unsafe fn from_raw(queue: &Queue, raw: cl_semaphore_khr) -> Result<Self> {
        // SAFETY: the caller's contract includes that of `adopt`.
        unsafe { Core::adopt(queue, raw, false) }.map(Self::of)
    }

    /// Takes a new reference to a `cl_semaphore_khr`. The result cannot be exported.
    ///
    /// # Errors
    /// As [`from_raw`](Self::from_raw), and if the driver cannot retain it.
    ///
    /// # Safety
    /// `raw` is a live semaphore of the queue's context and device.
    pub unsafe fn from_raw_retained(queue: &Queue, raw: cl_semaphore_khr) -> Result<Self> {
        // SAFETY: the caller's contract is that of `adopt`.
        unsafe { Core::adopt(queue, raw, true) }.map(Self::of)
    }
}

impl<M: Mode> Queue<M> {
    /// Signals a shared semaphore once the earlier commands have ended. Only a Direct3D 12 fence
    /// takes a `value`.
    ///
    /// # Errors
    /// Fails if it is of another device, or the command is [refused](crate#why-commands-fail).
    ///
    /// # Safety
    /// Among all its users, the last signal has been waited for by the time that this one runs.
    pub unsafe fn signal_external(
        &self,
        semaphore: &mut ExternalSemaphore,
        value: Option<u64>,
    ) -> Result<M::Done> {
        // SAFETY: the caller's contract is the same.
        publish(self, unsafe {
            semaphore.core.enqueue(self, Operation::Signal, value)
        }?)
    }

    /// Holds later commands back until a shared semaphore is signalled. Only a Direct3D 12 fence
    /// takes a `value`.
    ///
    /// # Errors
    /// As [`signal_external`](Self::signal_external).
    ///
    /// # Safety
    /// One of its users has submitted a signal that no other wait is for.
    pub unsafe fn wait_external(
        &self,
        semaphore: &mut ExternalSemaphore,
        value: Option<u64>,
    ) -> Result<M::Done> {
        // SAFETY: the caller's contract is the same.
        publish(self, unsafe {
            semaphore.core.enqueue(self, Operation::Wait, value)
        }?)
    }
}
