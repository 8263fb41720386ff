//! What a device says about itself, by the version that introduced each query.

use cl_hl::cl_core::cl_sys::*;

use super::{Context, Device};
use crate::scripted::config::{DeviceConfig, scripted_answer};
use crate::scripted::ffi::*;
use crate::scripted::world::State;

pub(super) const DEVICE_QUEUE_SIZE: u32 = 1 << 18;

pub(super) fn numeric((major, minor): (u32, u32)) -> cl_version {
    CL_MAKE_VERSION(major, minor, 0)
}

/// A query's reply of `cl_name_version` entries.
pub(super) fn versioned<'a>(
    names: impl IntoIterator<Item = &'a str>,
    version: (u32, u32),
) -> Vec<u8> {
    let entry = |name: &str| {
        let mut entry = [bytes(numeric(version)), text(name)].concat();
        entry.resize(size_of::<cl_name_version>(), 0);
        entry
    };
    names.into_iter().flat_map(entry).collect()
}

pub(super) extern "system" fn clGetDeviceInfo(
    device: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Device>(
        "clGetDeviceInfo",
        device,
        param,
        (space, value, size),
        |state| state.device_info(device, param),
    )
}

impl State {
    /// The number that the first device of `context` reports for a limit, so that limits that a
    /// test scripts are enforced too. One without an answer does not bind.
    pub(super) fn limit(&mut self, context: Id, param: cl_device_info) -> Option<usize> {
        let device = self.held::<Context>(context).devices[0];
        let reply = scripted_answer(&self.config.answers, param)
            .unwrap_or_else(|| self.device_info(device, param))
            .ok()?;
        let narrow = reply[..]
            .try_into()
            .map(|word| u32::from_ne_bytes(word) as usize);
        narrow
            .or(reply[..].try_into().map(usize::from_ne_bytes))
            .ok()
    }

    /// The most work-items in a group, on the first device of `context`.
    pub(super) fn max_work_group(&mut self, context: Id) -> usize {
        let device = self.held::<Context>(context).devices[0];
        self.device_config(device).max_work_group
    }

    /// Fails unless some device of `context` passes `test`.
    pub(super) fn require_device(
        &mut self,
        context: Id,
        test: impl Fn(&DeviceConfig) -> bool,
    ) -> Outcome {
        let devices = self.get::<Context>(context)?.devices.clone();
        require(
            devices
                .into_iter()
                .any(|device| test(self.device_config(device))),
            CL_INVALID_OPERATION,
        )
    }

    fn device_info(&mut self, id: Id, param: cl_device_info) -> Outcome<Vec<u8>> {
        let config = self.device_config(id).clone();
        if let Some(answer) = scripted_answer(&config.answers, param) {
            return answer;
        }
        let memory = self.config.memory_limit as u64;
        let &mut Device {
            parent,
            units,
            ref partition,
            ..
        } = self.held(id);
        Ok(match param {
            CL_DEVICE_PARTITION_TYPE => list(partition),
            CL_DEVICE_MAX_COMPUTE_UNITS | CL_DEVICE_PARTITION_MAX_SUB_DEVICES => bytes(units),
            CL_DEVICE_PARENT_DEVICE => self.lend(parent),
            CL_DEVICE_REFERENCE_COUNT => self.count_of(id),
            CL_DEVICE_PLATFORM => self.platform.bytes(),
            CL_DEVICE_GLOBAL_MEM_SIZE => bytes(memory),
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => bytes(memory.min(1 << 28)),
            _ => {
                let known = [
                    ((1, 0), since_1_0 as Answers),
                    ((2, 0), since_2_0),
                    ((2, 1), since_2_1),
                    ((3, 0), since_3_0),
                    ((3, 1), since_3_1),
                ];
                let mut known = known
                    .into_iter()
                    .filter(|&(version, _)| version <= config.version);
                known
                    .find_map(|(_, answers)| answers(&config, param))
                    .ok_or(CL_INVALID_VALUE)?
            }
        })
    }
}

type Answers = fn(&DeviceConfig, cl_device_info) -> Option<Vec<u8>>;

fn since_1_0(config: &DeviceConfig, param: cl_device_info) -> Option<Vec<u8>> {
    let (major, minor) = config.version;
    let has = |extension| {
        config
            .extensions
            .split_whitespace()
            .any(|name| name == extension)
    };
    let floats = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_FMA;
    Some(match param {
        CL_DEVICE_NAME => text(&config.name),
        CL_DEVICE_VENDOR => text("Scripted"),
        CL_DRIVER_VERSION => text("1.0"),
        CL_DEVICE_PROFILE => text("FULL_PROFILE"),
        CL_DEVICE_VERSION => text(&format!("OpenCL {major}.{minor} scripted")),
        CL_DEVICE_OPENCL_C_VERSION => text(if major == 2 {
            "OpenCL C 2.0 "
        } else {
            "OpenCL C 1.2 "
        }),
        CL_DEVICE_EXTENSIONS => text(&config.extensions),
        CL_DEVICE_BUILT_IN_KERNELS => text(""),
        CL_DEVICE_TYPE => bytes(config.kind),
        CL_DEVICE_HOST_UNIFIED_MEMORY => flag(config.unified_memory),
        CL_DEVICE_IMAGE_SUPPORT => flag(config.images),
        CL_DEVICE_ENDIAN_LITTLE => flag(cfg!(target_endian = "little")),
        CL_DEVICE_AVAILABLE
        | CL_DEVICE_COMPILER_AVAILABLE
        | CL_DEVICE_LINKER_AVAILABLE
        | CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => flag(false),
        CL_DEVICE_VENDOR_ID => bytes(0x1_5c21_u32),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => bytes(3_u32),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => bytes(config.max_work_group),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => bytes([config.max_work_group; 3]),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR..=CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_IMAGE_PITCH_ALIGNMENT
        | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => bytes(1_u32),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            flag(has("cl_khr_fp16"))
        }
        CL_DEVICE_MAX_CLOCK_FREQUENCY => bytes(1000_u32),
        CL_DEVICE_ADDRESS_BITS => bytes(usize::BITS),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE
        | CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => bytes(128_u32),
        CL_DEVICE_MAX_SAMPLERS | CL_DEVICE_MAX_CONSTANT_ARGS => bytes(16_u32),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => bytes(1024_u32),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => bytes(16384_usize),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => bytes(2048_usize),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE | CL_DEVICE_PRINTF_BUFFER_SIZE => bytes(1_usize << 20),
        CL_DEVICE_MAX_PARAMETER_SIZE => bytes(1024_usize),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => bytes(1_usize),
        CL_DEVICE_SINGLE_FP_CONFIG => bytes(floats),
        CL_DEVICE_DOUBLE_FP_CONFIG => bytes(if has("cl_khr_fp64") { floats } else { 0 }),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => bytes(CL_READ_WRITE_CACHE),
        CL_DEVICE_LOCAL_MEM_TYPE => bytes(CL_LOCAL),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE | CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => bytes(1_u64 << 16),
        CL_DEVICE_LOCAL_MEM_SIZE => bytes(1_u64 << 15),
        CL_DEVICE_EXECUTION_CAPABILITIES => bytes(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => {
            bytes(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
        }
        CL_DEVICE_PARTITION_PROPERTIES => {
            bytes([CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS])
        }
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => bytes(0_u64),
        _ if has("cl_khr_device_uuid") => return identity(param),
        _ => return None,
    })
}

fn since_2_0(config: &DeviceConfig, param: cl_device_info) -> Option<Vec<u8>> {
    Some(match param {
        CL_DEVICE_SVM_CAPABILITIES => bytes(config.svm),
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => {
            bytes(16 * u32::from(config.pipes))
        }
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => bytes(1024 * u32::from(config.pipes)),
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => bytes(64_u32),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            bytes(1_usize << 16)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES if config.device_queues => {
            bytes(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
            if config.device_queues =>
        {
            bytes(DEVICE_QUEUE_SIZE)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => bytes(0_u64),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE..=CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
            ..=CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => bytes(0_u32),
        _ => return None,
    })
}

fn since_2_1(_: &DeviceConfig, param: cl_device_info) -> Option<Vec<u8>> {
    Some(match param {
        CL_DEVICE_IL_VERSION => text("SPIR-V_1.2"),
        CL_DEVICE_MAX_NUM_SUB_GROUPS | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => {
            bytes(0_u32)
        }
        _ => return None,
    })
}

fn since_3_0(config: &DeviceConfig, param: cl_device_info) -> Option<Vec<u8>> {
    let features = [
        ("__opencl_c_images", config.images),
        ("__opencl_c_pipes", config.pipes),
    ];
    Some(match param {
        CL_DEVICE_NUMERIC_VERSION => bytes(numeric(config.version)),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => {
            versioned(config.extensions.split_whitespace(), (1, 0))
        }
        CL_DEVICE_ILS_WITH_VERSION => versioned(["SPIR-V"], (1, 2)),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Vec::new(),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => [
            versioned(["OpenCL C"], (1, 2)),
            versioned(["OpenCL C"], (3, 0)),
        ]
        .concat(),
        CL_DEVICE_OPENCL_C_FEATURES => versioned(
            features
                .iter()
                .filter(|feature| feature.1)
                .map(|feature| feature.0),
            (3, 0),
        ),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES | CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => bytes(
            CL_DEVICE_ATOMIC_ORDER_RELAXED
                | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
                | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        ),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => flag(false),
        CL_DEVICE_PIPE_SUPPORT | CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => flag(config.pipes),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => bytes(32_usize),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            bytes(u64::from(config.device_queues) * CL_DEVICE_QUEUE_SUPPORTED)
        }
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => text("v0000-01-01-00"),
        _ => return None,
    })
}

fn since_3_1(_: &DeviceConfig, param: cl_device_info) -> Option<Vec<u8>> {
    Some(match param {
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES => bytes(0_u64),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT
            ..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED => {
            bytes([CL_FALSE; 6])
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS
        | CL_DEVICE_SPIRV_EXTENSIONS
        | CL_DEVICE_SPIRV_CAPABILITIES => Vec::new(),
        _ => return identity(param),
    })
}

fn identity(param: cl_device_info) -> Option<Vec<u8>> {
    Some(match param {
        CL_DEVICE_UUID | CL_DRIVER_UUID => (1..=16).collect(),
        CL_DEVICE_LUID => vec![0; CL_LUID_SIZE],
        CL_DEVICE_LUID_VALID | CL_DEVICE_NODE_MASK => bytes(0_u32),
        _ => return None,
    })
}
