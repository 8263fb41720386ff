//! Drivers that the tests cannot run, as their sources describe them.
//!
//! Limits that depend on the hardware are those of one typical device. Each behaviour names the
//! file that shows it.

use cl_hl::cl_core::cl_sys::*;

use super::config::{Answer, Config, DeviceConfig};
use super::ffi::{bytes, text};

/// A driver to imitate. `Config::from` gives its [deferred](Config#structfield.deferred) platform.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Profile {
    /// Apple's framework on an M1. It has no public source, so this follows its users' reports.
    Apple,
    /// `intel/compute-runtime` on a discrete GPU.
    IntelGpu,
    /// `ROCm/clr`.
    Rocm,
    /// `kpet/clvk` on a discrete GPU.
    Clvk,
}

impl Profile {
    /// Every profile.
    pub const ALL: [Self; 4] = [Self::Apple, Self::IntelGpu, Self::Rocm, Self::Clvk];
}

impl From<Profile> for Config {
    fn from(profile: Profile) -> Self {
        match profile {
            Profile::Apple => apple(),
            Profile::IntelGpu => intel_gpu(),
            Profile::Rocm => rocm(),
            Profile::Clvk => clvk(),
        }
    }
}

const COMMON_EXTENSIONS: &str = "cl_khr_byte_addressable_store cl_khr_3d_image_writes \
    cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics \
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics";
const WIDE_EXTENSIONS: &str =
    "cl_khr_fp16 cl_khr_fp64 cl_khr_int64_base_atomics cl_khr_int64_extended_atomics";

fn says(param: cl_uint, words: &str) -> (cl_uint, Answer) {
    (param, Ok(text(words)))
}

fn in_order_only() -> (cl_uint, Answer) {
    (
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES,
        Ok(bytes(CL_QUEUE_PROFILING_ENABLE)),
    )
}

fn no_sub_devices() -> (cl_uint, Answer) {
    (CL_DEVICE_PARTITION_PROPERTIES, Ok(bytes(0_isize)))
}

fn platform([name, vendor, version]: [&str; 3], device: DeviceConfig) -> Config {
    Config {
        name: name.into(),
        devices: vec![device],
        answers: vec![
            says(CL_PLATFORM_VENDOR, vendor),
            says(CL_PLATFORM_VERSION, version),
        ],
        ..Config::deferred()
    }
}

fn apple() -> Config {
    let device = DeviceConfig {
        name: "Apple M1".into(),
        version: (1, 2),
        unified_memory: true,
        extensions: format!(
            "{COMMON_EXTENSIONS} cl_APPLE_gl_sharing cl_khr_gl_event cl_khr_image2d_from_buffer cl_khr_depth_images"
        ),
        pipes: false,
        svm: 0,
        answers: vec![
            says(CL_DEVICE_VENDOR, "Apple"),
            says(CL_DEVICE_VERSION, "OpenCL 1.2 "),
            says(CL_DRIVER_VERSION, "1.2 1.0"),
            (CL_DEVICE_VENDOR_ID, Ok(bytes(0x102_7f00_u32))),
            (CL_DEVICE_MEM_BASE_ADDR_ALIGN, Ok(bytes(32_768_u32))),
            in_order_only(),
            no_sub_devices(),
        ],
        ..DeviceConfig::default()
    };
    Config {
        // GROMACS, `devicebuffer_ocl.h`
        fills_need_an_event: true,
        ..platform(
            ["Apple", "Apple", "OpenCL 1.2 (May  8 2021 03:14:28)"],
            device,
        )
    }
}

fn intel_gpu() -> Config {
    let vendor = "Intel(R) Corporation";
    let device = DeviceConfig {
        name: "Intel(R) Arc(TM) B580 Graphics".into(),
        extensions: format!(
            "{COMMON_EXTENSIONS} {WIDE_EXTENSIONS} cl_khr_device_uuid cl_khr_image2d_from_buffer cl_khr_depth_images"
        ),
        pipes: false,
        svm: CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        max_work_group: 1024,
        answers: vec![
            says(CL_DEVICE_VENDOR, vendor),
            says(CL_DEVICE_VERSION, "OpenCL 3.0 NEO "),
            (CL_DEVICE_VENDOR_ID, Ok(bytes(0x8086_u32))),
            no_sub_devices(),
        ],
        ..DeviceConfig::default()
    };
    Config {
        // `command_queue_staging.cpp`, `staging_buffer_manager.cpp`
        stages_blindly: true,
        // `map_operations_handler.cpp`
        touching_maps_overlap: true,
        // `enqueue_svm.h`
        separate_svm: true,
        // `metadata_generation.cpp`
        opaque_binaries: true,
        ..platform(["Intel(R) OpenCL Graphics", vendor, "OpenCL 3.0 "], device)
    }
}

fn rocm() -> Config {
    let vendor = "Advanced Micro Devices, Inc.";
    let device = DeviceConfig {
        name: "gfx1100".into(),
        version: (2, 0),
        extensions: format!(
            "{COMMON_EXTENSIONS} {WIDE_EXTENSIONS} cl_khr_image2d_from_buffer cl_khr_depth_images"
        ),
        device_queues: true,
        answers: vec![
            says(CL_DEVICE_VENDOR, vendor),
            says(CL_DEVICE_VERSION, "OpenCL 2.0 "),
            (CL_DEVICE_VENDOR_ID, Ok(bytes(0x1002_u32))),
            (CL_DEVICE_MEM_BASE_ADDR_ALIGN, Ok(bytes(2048_u32))),
            (CL_DEVICE_MAX_WORK_ITEM_SIZES, Ok(bytes([1024_usize; 3]))),
            (CL_DEVICE_LOCAL_MEM_SIZE, Ok(bytes(1_u64 << 16))),
            in_order_only(),
            no_sub_devices(),
        ],
        ..DeviceConfig::default()
    };
    Config {
        // `cl_memobj.cpp`, `cl_svm.cpp`
        blocking_calls_claim_success: true,
        // `commandqueue.cpp`
        ignores_failures_in_own_queue: true,
        // `devkernel.cpp`
        global_queue_parameters: true,
        ..platform(
            [
                "AMD Accelerated Parallel Processing",
                vendor,
                "OpenCL 2.1 AMD-APP (3635.0)",
            ],
            device,
        )
    }
}

fn clvk() -> Config {
    // The device has its maker's name, which must not be taken for the driver's.
    let device = DeviceConfig {
        name: "NVIDIA GeForce RTX 4090".into(),
        extensions: format!("{COMMON_EXTENSIONS} cl_khr_device_uuid cl_khr_extended_versioning"),
        pipes: false,
        svm: 0,
        max_work_group: 1024,
        answers: vec![
            says(CL_DEVICE_VENDOR, "NVIDIA Corporation"),
            says(
                CL_DEVICE_VERSION,
                "OpenCL 3.0 CLVK on Vulkan v1.3.0 driver 1",
            ),
            says(CL_DRIVER_VERSION, "3.0 CLVK on Vulkan v1.3.0 driver 1"),
            (CL_DEVICE_VENDOR_ID, Ok(bytes(0x10de_u32))),
            in_order_only(),
            no_sub_devices(),
        ],
        ..DeviceConfig::default()
    };
    Config {
        // `kernel.hpp`, `api.cpp`
        refuses_null_buffers: true,
        // `memory.hpp`
        forgets_second_maps: true,
        // `queue.cpp`
        failure_spreads: true,
        ..platform(["clvk", "clvk", "OpenCL 3.0 clvk"], device)
    }
}
