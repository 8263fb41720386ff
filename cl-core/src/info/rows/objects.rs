//! The rows of the queries of every object but the device.

#[doc(hidden)]
#[macro_export]
macro_rules! platform_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives `FULL_PROFILE` or `EMBEDDED_PROFILE`.
        CL_PLATFORM_PROFILE profile: String, [];
        /// Gives the OpenCL version as text, followed by the vendor's own.
        CL_PLATFORM_VERSION version: String, [];
        /// Gives the platform's name.
        CL_PLATFORM_NAME name: String, [];
        /// Gives the vendor's name.
        CL_PLATFORM_VENDOR vendor: String, [];
        /// Gives the extensions of all its devices, separated by spaces.
        CL_PLATFORM_EXTENSIONS extensions: String, [];
        /// Gives the host timer's resolution in nanoseconds, or 0 if there is no such timer.
        CL_PLATFORM_HOST_TIMER_RESOLUTION host_timer_resolution: u64, [(2, 1)];
        /// Gives the OpenCL version.
        CL_PLATFORM_NUMERIC_VERSION numeric_version: $crate::Version, [(3, 0)];
        /// Gives the extensions of all its devices, with their revisions.
        CL_PLATFORM_EXTENSIONS_WITH_VERSION extensions_with_version: Vec<$crate::types::NameVersion>, [(3, 0)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! context_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_CONTEXT_REFERENCE_COUNT reference_count: u32, [];
        /// Gives the number of devices.
        CL_CONTEXT_NUM_DEVICES num_devices: u32, [(1, 1)];
        /// Gives the property list that the context was created with.
        CL_CONTEXT_PROPERTIES properties: Vec<isize>, [];
    } handles {
        /// Gives the devices.
        CL_CONTEXT_DEVICES devices: Vec<$crate::cl_sys::cl_device_id>, [];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! queue_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_QUEUE_REFERENCE_COUNT reference_count: u32, [];
        /// Tells how the queue runs its commands.
        CL_QUEUE_PROPERTIES properties: $crate::types::QueueProperties, [];
        /// Gives the size in bytes of an on-device queue.
        CL_QUEUE_SIZE size: u32, [(2, 0)];
        /// Gives the property list that the queue was created with.
        CL_QUEUE_PROPERTIES_ARRAY properties_array: Vec<u64>, [(3, 0)];
    } handles {
        /// Gives the context.
        CL_QUEUE_CONTEXT context: $crate::cl_sys::cl_context, [];
        /// Gives the device.
        CL_QUEUE_DEVICE device: $crate::cl_sys::cl_device_id, [];
        /// Gives the device's default on-device queue, or null.
        CL_QUEUE_DEVICE_DEFAULT device_default: $crate::cl_sys::cl_command_queue, [(2, 1)];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! mem_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the kind of object.
        CL_MEM_TYPE mem_type: $crate::types::MemObjectType, [];
        /// Gives the flags that the object was created with or inherited.
        CL_MEM_FLAGS flags: $crate::types::MemFlags, [];
        /// Gives the size in bytes.
        CL_MEM_SIZE size: usize, [];
        /// Gives the number of mappings, which is only of use for debugging.
        CL_MEM_MAP_COUNT map_count: u32, [];
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_MEM_REFERENCE_COUNT reference_count: u32, [];
        /// Gives a sub-buffer's offset in its parent in bytes, and otherwise 0.
        CL_MEM_OFFSET offset: usize, [(1, 1)];
        /// Tells whether the buffer lies over shared virtual memory.
        CL_MEM_USES_SVM_POINTER uses_svm_pointer: bool, [(2, 0)];
        /// Gives the property list that the object was created with.
        CL_MEM_PROPERTIES properties: Vec<u64>, [(3, 0)];
    } handles {
        /// Gives the host memory that the object lies over, or null.
        CL_MEM_HOST_PTR host_ptr: *mut ::core::ffi::c_void, [];
        /// Gives the context.
        CL_MEM_CONTEXT context: $crate::cl_sys::cl_context, [];
        /// Gives the object that this one was made from, or null.
        CL_MEM_ASSOCIATED_MEMOBJECT associated_memobject: $crate::cl_sys::cl_mem, [(1, 1)];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! image_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the layout of a pixel.
        CL_IMAGE_FORMAT format: $crate::types::ImageFormat, [];
        /// Gives the size of a pixel in bytes.
        CL_IMAGE_ELEMENT_SIZE element_size: usize, [];
        /// Gives the distance between rows in bytes.
        CL_IMAGE_ROW_PITCH row_pitch: usize, [];
        /// Gives the distance between slices or layers in bytes, or 0 if there are none.
        CL_IMAGE_SLICE_PITCH slice_pitch: usize, [];
        /// Gives the width in pixels.
        CL_IMAGE_WIDTH width: usize, [];
        /// Gives the height in pixels, or 0 for one dimension.
        CL_IMAGE_HEIGHT height: usize, [];
        /// Gives the depth in pixels, or 0 for fewer than three dimensions.
        CL_IMAGE_DEPTH depth: usize, [];
        /// Gives the number of layers, or 0 if the image is no array.
        CL_IMAGE_ARRAY_SIZE array_size: usize, [(1, 2)];
        /// Gives the number of mip levels that the image was created with.
        CL_IMAGE_NUM_MIP_LEVELS num_mip_levels: u32, [(1, 2)];
        /// Gives the number of samples that the image was created with.
        CL_IMAGE_NUM_SAMPLES num_samples: u32, [(1, 2)];
    } handles {
        /// Gives the buffer that the image lies over, or null.
        CL_IMAGE_BUFFER buffer: $crate::cl_sys::cl_mem, [(1, 2)];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! pipe_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the size of a packet in bytes.
        CL_PIPE_PACKET_SIZE packet_size: u32, [(2, 0)];
        /// Gives the number of packets that the pipe holds.
        CL_PIPE_MAX_PACKETS max_packets: u32, [(2, 0)];
        /// Gives the property list that the pipe was created with.
        CL_PIPE_PROPERTIES properties: Vec<isize>, [(3, 0)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! sampler_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_SAMPLER_REFERENCE_COUNT reference_count: u32, [];
        /// Tells whether coordinates run from 0 to 1.
        CL_SAMPLER_NORMALIZED_COORDS normalized_coords: bool, [];
        /// Tells what happens to coordinates outside the image.
        CL_SAMPLER_ADDRESSING_MODE addressing_mode: $crate::types::AddressingMode, [];
        /// Tells how the sampler reads between pixels.
        CL_SAMPLER_FILTER_MODE filter_mode: $crate::types::FilterMode, [];
        /// Tells how the sampler reads between mip levels, on a device with `cl_khr_mipmap_image`.
        CL_SAMPLER_MIP_FILTER_MODE mip_filter_mode: $crate::types::FilterMode, [(2, 0)];
        /// Gives the lowest level of detail, on a device with `cl_khr_mipmap_image`.
        CL_SAMPLER_LOD_MIN lod_min: f32, [(2, 0)];
        /// Gives the highest level of detail, on a device with `cl_khr_mipmap_image`.
        CL_SAMPLER_LOD_MAX lod_max: f32, [(2, 0)];
        /// Gives the property list that the sampler was created with.
        CL_SAMPLER_PROPERTIES properties: Vec<u64>, [(3, 0)];
    } handles {
        /// Gives the context.
        CL_SAMPLER_CONTEXT context: $crate::cl_sys::cl_context, [];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! program_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_PROGRAM_REFERENCE_COUNT reference_count: u32, [];
        /// Gives the number of devices.
        CL_PROGRAM_NUM_DEVICES num_devices: u32, [];
        /// Gives the source, which may be empty if the program was made from something else.
        CL_PROGRAM_SOURCE source: String, [];
        /// Gives the size in bytes of each device's binary.
        CL_PROGRAM_BINARY_SIZES binary_sizes: Vec<usize>, [];
        /// Gives the number of kernels in a built program.
        CL_PROGRAM_NUM_KERNELS num_kernels: usize, [(1, 2)];
        /// Gives the names of a built program's kernels, separated by semicolons.
        CL_PROGRAM_KERNEL_NAMES kernel_names: String, [(1, 2)];
        /// Gives the intermediate language that the program was made from, or nothing.
        CL_PROGRAM_IL il: Vec<u8>, [(2, 1)];
        /// Tells whether the program has global constructors.
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT scope_global_ctors_present: bool, [(2, 2)];
        /// Tells whether the program has global destructors.
        CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT scope_global_dtors_present: bool, [(2, 2)];
    } handles {
        /// Gives the context.
        CL_PROGRAM_CONTEXT context: $crate::cl_sys::cl_context, [];
        /// Gives the devices.
        CL_PROGRAM_DEVICES devices: Vec<$crate::cl_sys::cl_device_id>, [];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! build_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Tells how the last build, compile or link went.
        CL_PROGRAM_BUILD_STATUS status: $crate::types::BuildStatus, [];
        /// Gives the options of the last build, compile or link.
        CL_PROGRAM_BUILD_OPTIONS options: String, [];
        /// Gives the log of the last build, compile or link.
        CL_PROGRAM_BUILD_LOG log: String, [];
        /// Tells what the binary is.
        CL_PROGRAM_BINARY_TYPE binary_type: $crate::types::BinaryType, [(1, 2)];
        /// Gives the bytes that the program's global variables take.
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE global_variable_total_size: usize, [(2, 0)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! kernel_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the kernel's name.
        CL_KERNEL_FUNCTION_NAME function_name: String, [];
        /// Gives the number of parameters.
        CL_KERNEL_NUM_ARGS num_args: u32, [];
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_KERNEL_REFERENCE_COUNT reference_count: u32, [];
        /// Gives the attributes of the kernel's declaration, separated by spaces.
        CL_KERNEL_ATTRIBUTES attributes: String, [(1, 2)];
    } handles {
        /// Gives the context.
        CL_KERNEL_CONTEXT context: $crate::cl_sys::cl_context, [];
        /// Gives the program.
        CL_KERNEL_PROGRAM program: $crate::cl_sys::cl_program, [];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! kernel_arg_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the parameter's address space.
        CL_KERNEL_ARG_ADDRESS_QUALIFIER address_qualifier: $crate::types::AddressQualifier, [(1, 2)];
        /// Tells what the kernel may do with an image or a pipe.
        CL_KERNEL_ARG_ACCESS_QUALIFIER access_qualifier: $crate::types::AccessQualifier, [(1, 2)];
        /// Gives the type as it is declared, without qualifiers.
        CL_KERNEL_ARG_TYPE_NAME type_name: String, [(1, 2)];
        /// Gives the qualifiers of the type.
        CL_KERNEL_ARG_TYPE_QUALIFIER type_qualifier: $crate::types::TypeQualifier, [(1, 2)];
        /// Gives the parameter's name.
        CL_KERNEL_ARG_NAME name: String, [(1, 2)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! work_group_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the most work-items that a work-group of this kernel may have.
        CL_KERNEL_WORK_GROUP_SIZE work_group_size: usize, [];
        /// Gives the size that `reqd_work_group_size` demands, or zeros.
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE compile_work_group_size: [usize; 3], [];
        /// Gives the bytes of local memory in use, with the arguments set so far.
        CL_KERNEL_LOCAL_MEM_SIZE local_mem_size: u64, [];
        /// Gives the number that a fast work-group size is a multiple of.
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE preferred_work_group_size_multiple: usize, [(1, 1)];
        /// Gives the least private memory that a work-item uses, in bytes.
        CL_KERNEL_PRIVATE_MEM_SIZE private_mem_size: u64, [(1, 1)];
        /// Gives the largest range of a built-in kernel, or of one on a custom device.
        CL_KERNEL_GLOBAL_WORK_SIZE global_work_size: [usize; 3], [(1, 2)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! sub_group_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the size of the largest sub-group, for the local size in `input`.
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE max_sub_group_size_for_ndrange: usize, [(2, 1)];
        /// Gives the number of sub-groups in a work-group, for the local size in `input`.
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE sub_group_count_for_ndrange: usize, [(2, 1)];
        /// Gives a local size with as many sub-groups as `input[0]`, or zeros if there is none.
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT local_size_for_sub_group_count: [usize; 3], [(2, 1)];
        /// Gives the most sub-groups that a work-group may have; `input` is empty.
        CL_KERNEL_MAX_NUM_SUB_GROUPS max_num_sub_groups: usize, [(2, 1)];
        /// Gives the number of sub-groups that the kernel demands, or 0; `input` is empty.
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS compile_num_sub_groups: usize, [(2, 1)];
    } handles {} } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! event_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the kind of command.
        CL_EVENT_COMMAND_TYPE command_type: $crate::types::CommandType, [];
        /// Tells how far the command has come, which does not make its results visible to the host.
        CL_EVENT_COMMAND_EXECUTION_STATUS command_execution_status: $crate::types::ExecutionStatus, [];
        /// Gives the driver's reference count, which is only of use for finding leaks.
        CL_EVENT_REFERENCE_COUNT reference_count: u32, [];
    } handles {
        /// Gives the queue, or null for a user event.
        CL_EVENT_COMMAND_QUEUE command_queue: $crate::cl_sys::cl_command_queue, [];
        /// Gives the context.
        CL_EVENT_CONTEXT context: $crate::cl_sys::cl_context, [(1, 1)];
    } } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! profiling_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the time at which the host enqueued the command.
        CL_PROFILING_COMMAND_QUEUED queued: u64, [];
        /// Gives the time at which the command went to the device.
        CL_PROFILING_COMMAND_SUBMIT submit: u64, [];
        /// Gives the time at which the command started.
        CL_PROFILING_COMMAND_START start: u64, [];
        /// Gives the time at which the command ended.
        CL_PROFILING_COMMAND_END end: u64, [];
        /// Gives the time at which the command and all that it enqueued had ended.
        CL_PROFILING_COMMAND_COMPLETE complete: u64, [(2, 0)];
    } handles {} } };
}
