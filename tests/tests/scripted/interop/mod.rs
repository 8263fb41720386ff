//! GL, EGL, Direct3D, external memory and semaphores on the scripted driver.

mod direct3d;
mod extensions;
mod memory;
mod semaphores;

use cl_hl::{cl_core::cl_sys::*, *};
use cl_tests::scripted::{Config, DeviceConfig, Driver};

fn device_config() -> DeviceConfig {
    let list = |kinds: &[u32]| Ok(bytemuck::cast_slice(kinds).to_vec());
    let semaphores = list(&[
        CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR,
        CL_SEMAPHORE_HANDLE_SYNC_FD_KHR,
        CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR,
    ]);
    let memory = list(&[
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR,
        CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_WIN32_KHR,
    ]);
    DeviceConfig {
        extensions: "cl_khr_gl_sharing cl_khr_gl_event cl_khr_egl_image cl_khr_egl_event \
                     cl_khr_external_memory cl_khr_semaphore cl_khr_external_semaphore \
                     cl_khr_external_semaphore_sync_fd cl_khr_d3d11_sharing cl_khr_d3d10_sharing \
                     cl_khr_dx9_media_sharing cl_intel_va_api_media_sharing"
            .into(),
        answers: vec![
            (CL_DEVICE_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR, memory),
            (
                CL_DEVICE_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR,
                semaphores.clone(),
            ),
            (CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, semaphores),
        ],
        ..DeviceConfig::default()
    }
}

fn config() -> Config {
    Config {
        deferred: true,
        ..Config::with_device(device_config())
    }
}

fn device(driver: &Driver, index: usize) -> Result<Device> {
    extensions::install(driver);
    // SAFETY: a root device lives as long as its driver.
    unsafe { Device::from_raw_retained(driver.device(index)) }
}

/// Two queues of one context.
fn queues(context: Context) -> Result<[Queue; 2]> {
    Ok([Queue::new(&context)?, Queue::new(&context)?])
}

/// A descriptor, and a way to ask whether it is still open.
#[cfg(unix)]
fn descriptor() -> (std::os::fd::OwnedFd, impl Fn() -> bool) {
    use std::io::Write;
    let (reader, writer) = std::io::pipe().unwrap();
    (reader.into(), move || (&writer).write(&[0]).is_ok())
}
