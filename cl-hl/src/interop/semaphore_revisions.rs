//! The early revisions of the semaphore extensions, which drivers still report.

use cl_core::{
    Version,
    cl_sys::{CL_MEM_DEVICE_HANDLE_LIST_KHR, CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR, cl_properties},
};

use crate::Device;

fn is_before(device: &Device, extension: &str, patch: u32) -> bool {
    let limit = Version::new(0, 9).with_patch(patch);
    device
        .extension_version(extension)
        .is_some_and(|revision| revision < limit)
}

/// Before revision 0.9.1, semaphores named their device by the property for memory.
pub(crate) fn device_list_property(device: &Device) -> cl_properties {
    if is_before(device, "cl_khr_semaphore", 1) {
        CL_MEM_DEVICE_HANDLE_LIST_KHR
    } else {
        CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR.into()
    }
}

/// `clReImportSemaphoreSyncFdKHR` came with revision 0.9.2.
#[cfg(unix)]
pub(crate) fn require_reimport(device: &Device) -> crate::Result<()> {
    if is_before(device, "cl_khr_external_semaphore_sync_fd", 2) {
        return Err(device.unsupported("revision 0.9.2 of cl_khr_external_semaphore_sync_fd"));
    }
    Ok(())
}
