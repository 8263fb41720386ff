//! Enumerations.

use num_enum::{FromPrimitive, IntoPrimitive};

use crate::info::Decode;

macro_rules! enums {
    ($(
        #[$doc:meta] $name:ident: $raw:ident {
            $($variant:ident = $value:ident,)* ..$other:ident $other_doc:literal
        }
    )*) => {$(
        #[$doc]
        ///
        /// ```
        #[doc = concat!("use cl_core::types::", stringify!($name), " as Value;")]
        ///
        #[doc = concat!("assert_eq!(Value::from(0x7777), Value::", stringify!($other), "(0x7777));")]
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, FromPrimitive, IntoPrimitive)]
        #[repr($raw)]
        pub enum $name {
            $(
                #[doc = concat!("`", stringify!($value), "`.")]
                $variant = cl_sys::$value,
            )*
            #[doc = $other_doc]
            #[num_enum(catch_all)]
            $other($raw) = $raw::MAX,
        }

        impl Decode for $name {
            const SIZE: Option<usize> = $raw::SIZE;

            fn decode(bytes: &[u8]) -> Option<Self> {
                $raw::decode(bytes).map(Self::from)
            }
        }
    )*};
}

enums! {
    /// How far a command has come.
    ExecutionStatus: i32 {
        Complete = CL_COMPLETE,
        Running = CL_RUNNING,
        Submitted = CL_SUBMITTED,
        Queued = CL_QUEUED,
        ..Failed "The command ended with this error code."
    }
    /// The kind of a memory object.
    MemObjectType: u32 {
        Buffer = CL_MEM_OBJECT_BUFFER,
        Image2d = CL_MEM_OBJECT_IMAGE2D,
        Image3d = CL_MEM_OBJECT_IMAGE3D,
        Image2dArray = CL_MEM_OBJECT_IMAGE2D_ARRAY,
        Image1d = CL_MEM_OBJECT_IMAGE1D,
        Image1dArray = CL_MEM_OBJECT_IMAGE1D_ARRAY,
        Image1dBuffer = CL_MEM_OBJECT_IMAGE1D_BUFFER,
        Pipe = CL_MEM_OBJECT_PIPE,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// The command that an event stands for.
    CommandType: u32 {
        NdRangeKernel = CL_COMMAND_NDRANGE_KERNEL,
        Task = CL_COMMAND_TASK,
        NativeKernel = CL_COMMAND_NATIVE_KERNEL,
        ReadBuffer = CL_COMMAND_READ_BUFFER,
        WriteBuffer = CL_COMMAND_WRITE_BUFFER,
        CopyBuffer = CL_COMMAND_COPY_BUFFER,
        ReadImage = CL_COMMAND_READ_IMAGE,
        WriteImage = CL_COMMAND_WRITE_IMAGE,
        CopyImage = CL_COMMAND_COPY_IMAGE,
        CopyImageToBuffer = CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        CopyBufferToImage = CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        MapBuffer = CL_COMMAND_MAP_BUFFER,
        MapImage = CL_COMMAND_MAP_IMAGE,
        UnmapMemObject = CL_COMMAND_UNMAP_MEM_OBJECT,
        Marker = CL_COMMAND_MARKER,
        AcquireGlObjects = CL_COMMAND_ACQUIRE_GL_OBJECTS,
        ReleaseGlObjects = CL_COMMAND_RELEASE_GL_OBJECTS,
        ReadBufferRect = CL_COMMAND_READ_BUFFER_RECT,
        WriteBufferRect = CL_COMMAND_WRITE_BUFFER_RECT,
        CopyBufferRect = CL_COMMAND_COPY_BUFFER_RECT,
        User = CL_COMMAND_USER,
        Barrier = CL_COMMAND_BARRIER,
        MigrateMemObjects = CL_COMMAND_MIGRATE_MEM_OBJECTS,
        FillBuffer = CL_COMMAND_FILL_BUFFER,
        FillImage = CL_COMMAND_FILL_IMAGE,
        SvmFree = CL_COMMAND_SVM_FREE,
        SvmMemcpy = CL_COMMAND_SVM_MEMCPY,
        SvmMemFill = CL_COMMAND_SVM_MEMFILL,
        SvmMap = CL_COMMAND_SVM_MAP,
        SvmUnmap = CL_COMMAND_SVM_UNMAP,
        SvmMigrateMem = CL_COMMAND_SVM_MIGRATE_MEM,
        CommandBufferKhr = CL_COMMAND_COMMAND_BUFFER_KHR,
        AcquireExternalMemObjectsKhr = CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR,
        ReleaseExternalMemObjectsKhr = CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR,
        SemaphoreWaitKhr = CL_COMMAND_SEMAPHORE_WAIT_KHR,
        SemaphoreSignalKhr = CL_COMMAND_SEMAPHORE_SIGNAL_KHR,
        MemFillIntel = CL_COMMAND_MEMFILL_INTEL,
        MemcpyIntel = CL_COMMAND_MEMCPY_INTEL,
        MigrateMemIntel = CL_COMMAND_MIGRATEMEM_INTEL,
        MemAdviseIntel = CL_COMMAND_MEMADVISE_INTEL,
        GlFenceSyncObjectKhr = CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR,
        EglFenceSyncObjectKhr = CL_COMMAND_EGL_FENCE_SYNC_OBJECT_KHR,
        AcquireEglObjectsKhr = CL_COMMAND_ACQUIRE_EGL_OBJECTS_KHR,
        ReleaseEglObjectsKhr = CL_COMMAND_RELEASE_EGL_OBJECTS_KHR,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// The channels of a pixel, in their order in memory.
    ChannelOrder: u32 {
        R = CL_R,
        A = CL_A,
        Rg = CL_RG,
        Ra = CL_RA,
        Rgb = CL_RGB,
        Rgba = CL_RGBA,
        Bgra = CL_BGRA,
        Argb = CL_ARGB,
        Intensity = CL_INTENSITY,
        Luminance = CL_LUMINANCE,
        Rx = CL_Rx,
        Rgx = CL_RGx,
        Rgbx = CL_RGBx,
        Depth = CL_DEPTH,
        Srgb = CL_sRGB,
        Srgbx = CL_sRGBx,
        Srgba = CL_sRGBA,
        Sbgra = CL_sBGRA,
        Abgr = CL_ABGR,
        DepthStencil = CL_DEPTH_STENCIL,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// How each channel of a pixel is stored.
    ChannelType: u32 {
        SnormInt8 = CL_SNORM_INT8,
        SnormInt16 = CL_SNORM_INT16,
        UnormInt8 = CL_UNORM_INT8,
        UnormInt16 = CL_UNORM_INT16,
        UnormShort565 = CL_UNORM_SHORT_565,
        UnormShort555 = CL_UNORM_SHORT_555,
        UnormInt101010 = CL_UNORM_INT_101010,
        SignedInt8 = CL_SIGNED_INT8,
        SignedInt16 = CL_SIGNED_INT16,
        SignedInt32 = CL_SIGNED_INT32,
        UnsignedInt8 = CL_UNSIGNED_INT8,
        UnsignedInt16 = CL_UNSIGNED_INT16,
        UnsignedInt32 = CL_UNSIGNED_INT32,
        HalfFloat = CL_HALF_FLOAT,
        Float = CL_FLOAT,
        UnormInt101010x2 = CL_UNORM_INT_101010_2,
        UnormInt24 = CL_UNORM_INT24,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// What a sampler does with coordinates outside the image.
    AddressingMode: u32 {
        None = CL_ADDRESS_NONE,
        ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE,
        Clamp = CL_ADDRESS_CLAMP,
        Repeat = CL_ADDRESS_REPEAT,
        MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// How a sampler reads between pixels.
    FilterMode: u32 {
        Nearest = CL_FILTER_NEAREST,
        Linear = CL_FILTER_LINEAR,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// How the last build, compile or link of a program went.
    BuildStatus: i32 {
        Success = CL_BUILD_SUCCESS,
        None = CL_BUILD_NONE,
        Error = CL_BUILD_ERROR,
        InProgress = CL_BUILD_IN_PROGRESS,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// What a program's binary is.
    BinaryType: u32 {
        None = CL_PROGRAM_BINARY_TYPE_NONE,
        CompiledObject = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
        Library = CL_PROGRAM_BINARY_TYPE_LIBRARY,
        Executable = CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        Intermediate = CL_PROGRAM_BINARY_TYPE_INTERMEDIATE,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// The address space of a kernel parameter.
    AddressQualifier: u32 {
        Global = CL_KERNEL_ARG_ADDRESS_GLOBAL,
        Local = CL_KERNEL_ARG_ADDRESS_LOCAL,
        Constant = CL_KERNEL_ARG_ADDRESS_CONSTANT,
        Private = CL_KERNEL_ARG_ADDRESS_PRIVATE,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// What a kernel may do with an image or a pipe.
    AccessQualifier: u32 {
        ReadOnly = CL_KERNEL_ARG_ACCESS_READ_ONLY,
        WriteOnly = CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        ReadWrite = CL_KERNEL_ARG_ACCESS_READ_WRITE,
        None = CL_KERNEL_ARG_ACCESS_NONE,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// The kind of cache in front of global memory.
    CacheType: u32 {
        None = CL_NONE,
        ReadOnlyCache = CL_READ_ONLY_CACHE,
        ReadWriteCache = CL_READ_WRITE_CACHE,
        ..Other "A value with no name here, such as a vendor's."
    }
    /// Whether local memory is dedicated or a part of global memory.
    LocalMemType: u32 {
        None = CL_NONE,
        Local = CL_LOCAL,
        Global = CL_GLOBAL,
        ..Other "A value with no name here, such as a vendor's."
    }
}
