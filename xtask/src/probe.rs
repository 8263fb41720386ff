//! Asks the system's OpenCL loader for a device, without building the workspace first.

use std::ffi::c_void;
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use libloading::Library;

const LOADER: &str = if cfg!(windows) {
    "OpenCL.dll"
} else if cfg!(target_os = "macos") {
    "/System/Library/Frameworks/OpenCL.framework/OpenCL"
} else {
    "libOpenCL.so.1"
};
const CL_DEVICE_TYPE_ALL: u64 = 0xffff_ffff;

type Handle = *mut c_void;
type GetPlatformIds = unsafe extern "system" fn(u32, *mut Handle, *mut u32) -> i32;
type GetDeviceIds = unsafe extern "system" fn(Handle, u64, u32, *mut Handle, *mut u32) -> i32;

/// Opens the loader.
pub(crate) fn loader() -> Result<Library> {
    let path = std::env::var_os("CL_LIBRARY_PATH").unwrap_or(LOADER.into());
    // SAFETY: an OpenCL loader's initialisers require nothing of the process.
    Ok(unsafe { Library::new(path) }?)
}

/// Succeeds if some platform has a device. It loads drivers, so it gets a process of its own.
pub(crate) fn find_device() -> Result<()> {
    // Drivers start threads, and do not survive being unloaded.
    let loader = Box::leak(Box::new(loader()?));
    let mut platforms = [null_mut(); 64];
    let mut devices = 0;
    // SAFETY: the signatures are the specification's, the list has the room stated, and only
    // platforms that the loader wrote are passed back.
    unsafe {
        let get_platforms = loader.get::<GetPlatformIds>(b"clGetPlatformIDs")?;
        let get_devices = loader.get::<GetDeviceIds>(b"clGetDeviceIDs")?;
        get_platforms(platforms.len() as u32, platforms.as_mut_ptr(), null_mut());
        for platform in platforms.into_iter().filter(|platform| !platform.is_null()) {
            let mut count = 0;
            if get_devices(platform, CL_DEVICE_TYPE_ALL, 0, null_mut(), &mut count) == 0 {
                devices += count;
            }
        }
    }
    ensure!(devices > 0, "the OpenCL loader finds no device");
    Ok(())
}
