//! Bit fields.

use crate::info::Decode;

/// A bit field has 64 bits, but PoCL answers `CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES` with 32.
fn bit_field(bytes: &[u8]) -> Option<u64> {
    u64::decode(bytes).or_else(|| u32::decode(bytes).map(u64::from))
}

macro_rules! flags {
    ($(#[$doc:meta] $name:ident: $raw:ident { $($flag:ident = $value:ident,)* })*) => {$(
        bitflags::bitflags! {
            #[$doc]
            ///
            /// ```
            #[doc = concat!("let flags = cl_core::types::", stringify!($name), "::from_bits_retain(1 << 40);")]
            /// assert_eq!(flags.bits(), 1 << 40, "unknown bits are kept");
            /// ```
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
            pub struct $name: cl_sys::$raw {$(
                #[doc = concat!("`", stringify!($value), "`.")]
                const $flag = cl_sys::$value;
            )*}
        }

        impl Decode for $name {
            const SIZE: Option<usize> = cl_sys::$raw::SIZE;

            fn decode(bytes: &[u8]) -> Option<Self> {
                bit_field(bytes).map(Self::from_bits_retain)
            }
        }
    )*};
}

flags! {
    /// How a memory object is allocated, and who may read and write it.
    MemFlags: cl_mem_flags {
        READ_WRITE = CL_MEM_READ_WRITE,
        WRITE_ONLY = CL_MEM_WRITE_ONLY,
        READ_ONLY = CL_MEM_READ_ONLY,
        USE_HOST_PTR = CL_MEM_USE_HOST_PTR,
        ALLOC_HOST_PTR = CL_MEM_ALLOC_HOST_PTR,
        COPY_HOST_PTR = CL_MEM_COPY_HOST_PTR,
        HOST_WRITE_ONLY = CL_MEM_HOST_WRITE_ONLY,
        HOST_READ_ONLY = CL_MEM_HOST_READ_ONLY,
        HOST_NO_ACCESS = CL_MEM_HOST_NO_ACCESS,
        SVM_FINE_GRAIN_BUFFER = CL_MEM_SVM_FINE_GRAIN_BUFFER,
        SVM_ATOMICS = CL_MEM_SVM_ATOMICS,
        KERNEL_READ_AND_WRITE = CL_MEM_KERNEL_READ_AND_WRITE,
    }
    /// What the host will do with mapped memory.
    MapFlags: cl_map_flags {
        READ = CL_MAP_READ,
        WRITE = CL_MAP_WRITE,
        WRITE_INVALIDATE_REGION = CL_MAP_WRITE_INVALIDATE_REGION,
    }
    /// Where memory migrates to, and whether its contents go along.
    MigrationFlags: cl_mem_migration_flags {
        HOST = CL_MIGRATE_MEM_OBJECT_HOST,
        CONTENT_UNDEFINED = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
    }
    /// How a queue runs its commands.
    QueueProperties: cl_command_queue_properties {
        OUT_OF_ORDER_EXEC_MODE_ENABLE = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
        PROFILING_ENABLE = CL_QUEUE_PROFILING_ENABLE,
        ON_DEVICE = CL_QUEUE_ON_DEVICE,
        ON_DEVICE_DEFAULT = CL_QUEUE_ON_DEVICE_DEFAULT,
    }
    /// The kind of a device.
    DeviceType: cl_device_type {
        DEFAULT = CL_DEVICE_TYPE_DEFAULT,
        CPU = CL_DEVICE_TYPE_CPU,
        GPU = CL_DEVICE_TYPE_GPU,
        ACCELERATOR = CL_DEVICE_TYPE_ACCELERATOR,
        CUSTOM = CL_DEVICE_TYPE_CUSTOM,
        ALL = CL_DEVICE_TYPE_ALL,
    }
    /// The kinds of shared virtual memory that a device has.
    SvmCapabilities: cl_device_svm_capabilities {
        COARSE_GRAIN_BUFFER = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER,
        FINE_GRAIN_BUFFER = CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
        FINE_GRAIN_SYSTEM = CL_DEVICE_SVM_FINE_GRAIN_SYSTEM,
        ATOMICS = CL_DEVICE_SVM_ATOMICS,
    }
    /// What a device offers for one floating-point type.
    FpConfig: cl_device_fp_config {
        DENORM = CL_FP_DENORM,
        INF_NAN = CL_FP_INF_NAN,
        ROUND_TO_NEAREST = CL_FP_ROUND_TO_NEAREST,
        ROUND_TO_ZERO = CL_FP_ROUND_TO_ZERO,
        ROUND_TO_INF = CL_FP_ROUND_TO_INF,
        FMA = CL_FP_FMA,
        SOFT_FLOAT = CL_FP_SOFT_FLOAT,
        CORRECTLY_ROUNDED_DIVIDE_SQRT = CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    }
    /// The kinds of kernel that a device runs.
    ExecCapabilities: cl_device_exec_capabilities {
        KERNEL = CL_EXEC_KERNEL,
        NATIVE_KERNEL = CL_EXEC_NATIVE_KERNEL,
    }
    /// The levels of the memory hierarchy along which a device can be split.
    AffinityDomain: cl_device_affinity_domain {
        NUMA = CL_DEVICE_AFFINITY_DOMAIN_NUMA,
        L4_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L4_CACHE,
        L3_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L3_CACHE,
        L2_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L2_CACHE,
        L1_CACHE = CL_DEVICE_AFFINITY_DOMAIN_L1_CACHE,
        NEXT_PARTITIONABLE = CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE,
    }
    /// The memory orders and scopes that atomics or fences may use.
    AtomicCapabilities: cl_device_atomic_capabilities {
        ORDER_RELAXED = CL_DEVICE_ATOMIC_ORDER_RELAXED,
        ORDER_ACQ_REL = CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
        ORDER_SEQ_CST = CL_DEVICE_ATOMIC_ORDER_SEQ_CST,
        SCOPE_WORK_ITEM = CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM,
        SCOPE_WORK_GROUP = CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP,
        SCOPE_DEVICE = CL_DEVICE_ATOMIC_SCOPE_DEVICE,
        SCOPE_ALL_DEVICES = CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
    }
    /// What a device offers to kernels that enqueue kernels.
    DeviceEnqueueCapabilities: cl_device_device_enqueue_capabilities {
        SUPPORTED = CL_DEVICE_QUEUE_SUPPORTED,
        REPLACEABLE_DEFAULT = CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT,
    }
    /// The inputs that the integer dot product takes.
    DotProductCapabilities: cl_device_integer_dot_product_capabilities {
        INPUT_4X8BIT_PACKED = CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        INPUT_4X8BIT = CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT,
    }
    /// The qualifiers of a kernel parameter's type.
    TypeQualifier: cl_kernel_arg_type_qualifier {
        CONST = CL_KERNEL_ARG_TYPE_CONST,
        RESTRICT = CL_KERNEL_ARG_TYPE_RESTRICT,
        VOLATILE = CL_KERNEL_ARG_TYPE_VOLATILE,
        PIPE = CL_KERNEL_ARG_TYPE_PIPE,
    }
}
