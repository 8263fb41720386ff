//! The kinds of shared memory, and which devices have them.

use cl_core::{
    Version,
    cl_sys::{self, Extension, ext::IntelUnifiedSharedMemory},
    info,
    types::SvmCapabilities,
};

use crate::{Device, Result};

/// Where a [`Shared`](super::Shared) allocation lives, and how the host reaches it.
///
/// The two SVM kinds are OpenCL 2.0's. The three USM kinds come from
/// `cl_intel_unified_shared_memory`.
///
/// ```
/// # use cl_hl::*;
/// let device = Device::best()?;
/// let wishes = [SharedKind::FineSvm, SharedKind::CoarseSvm];
/// let kind = wishes.into_iter().find(|kind| kind.check(&device).is_ok());
/// println!("{kind:?}");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SharedKind {
    /// The driver moves it when a guard is taken or dropped.
    CoarseSvm,
    /// The host and the devices both reach it directly. Kernels' SVM atomics work on it where
    /// every device has them.
    FineSvm,
    /// It stays in the host's memory, which devices reach over their link.
    HostUsm,
    /// It stays on one device. The host has no guard for it, only transfers.
    DeviceUsm,
    /// It moves by itself between the host and one device, or all where they are able to share it.
    SharedUsm,
}

impl SharedKind {
    /// Checks that a device has this kind of memory.
    ///
    /// # Errors
    /// Names the version, extension or capability that the device lacks.
    pub fn check(self, device: &Device) -> Result<()> {
        let svm = |needed| {
            device.require_version("shared virtual memory", Version::V2_0)?;
            Ok(device.svm().contains(needed))
        };
        let usm = |query| has_usm(device, query, cl_sys::CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
        let (present, name): (Result<bool>, _) = match self {
            Self::CoarseSvm => (
                svm(SvmCapabilities::COARSE_GRAIN_BUFFER),
                "coarse-grained SVM",
            ),
            Self::FineSvm => (svm(SvmCapabilities::FINE_GRAIN_BUFFER), "fine-grained SVM"),
            Self::HostUsm => (
                usm(cl_sys::CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL),
                "host USM",
            ),
            Self::DeviceUsm => (
                usm(cl_sys::CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL),
                "device USM",
            ),
            Self::SharedUsm => (
                usm(cl_sys::CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL),
                "shared USM",
            ),
        };
        if present? {
            Ok(())
        } else {
            Err(device.unsupported(name))
        }
    }

    pub(crate) fn is_svm(self) -> bool {
        matches!(self, Self::CoarseSvm | Self::FineSvm)
    }

    /// Whether its addresses are good on the host with no call to the driver.
    pub(crate) fn is_direct(self) -> bool {
        !matches!(self, Self::CoarseSvm | Self::DeviceUsm)
    }
}

/// Says whether the answer to one of the extension's capability queries has `bit`.
pub(crate) fn has_usm(device: &Device, query: cl_sys::cl_device_info, bit: u64) -> Result<bool> {
    device.require_extension(IntelUnifiedSharedMemory::NAME)?;
    // SAFETY: the device is live and has the extension, whose queries take no pointers.
    Ok(unsafe { info::query::<u64>(device.as_raw(), query) }? & bit != 0)
}
