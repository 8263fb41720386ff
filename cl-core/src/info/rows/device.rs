//! The rows of device queries.

#[doc(hidden)]
#[macro_export]
macro_rules! device_rows {
    ($($make:ident)::+ $(, $($rest:tt)*)?) => { $($make)::+! { $($($rest)*)? values {
        /// Gives the kind of device.
        CL_DEVICE_TYPE device_type: $crate::types::DeviceType, [];
        /// Gives the device's name.
        CL_DEVICE_NAME name: String, [];
        /// Gives the vendor's name.
        CL_DEVICE_VENDOR vendor: String, [];
        /// Gives the vendor's PCI or Khronos number.
        CL_DEVICE_VENDOR_ID vendor_id: u32, [];
        /// Gives the driver's version, in the vendor's own form.
        CL_DRIVER_VERSION driver_version: String, [];
        /// Gives `FULL_PROFILE` or `EMBEDDED_PROFILE`.
        CL_DEVICE_PROFILE profile: String, [];
        /// Gives the OpenCL version as text, followed by the vendor's own.
        CL_DEVICE_VERSION version: String, [];
        /// Gives the OpenCL version.
        CL_DEVICE_NUMERIC_VERSION numeric_version: $crate::Version, [(3, 0)];
        /// Gives, as text, the newest OpenCL C version that the compiler supports with all before it.
        CL_DEVICE_OPENCL_C_VERSION opencl_c_version: String, [(1, 1)];
        /// Gives every OpenCL C version that the compiler supports.
        CL_DEVICE_OPENCL_C_ALL_VERSIONS opencl_c_all_versions: Vec<$crate::types::NameVersion>, [(3, 0)];
        /// Gives the optional OpenCL C features that the compiler supports.
        CL_DEVICE_OPENCL_C_FEATURES opencl_c_features: Vec<$crate::types::NameVersion>, [(3, 0)];
        /// Gives the extensions, separated by spaces.
        CL_DEVICE_EXTENSIONS extensions: String, [];
        /// Gives the extensions with their revisions.
        CL_DEVICE_EXTENSIONS_WITH_VERSION extensions_with_version: Vec<$crate::types::NameVersion>, [(3, 0)];
        /// Gives the newest conformance suite that the device has passed.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED latest_conformance_version_passed: String, [(3, 0)];
        /// Tells whether the device can run commands.
        CL_DEVICE_AVAILABLE available: bool, [];
        /// Tells whether programs can be built from source.
        CL_DEVICE_COMPILER_AVAILABLE compiler_available: bool, [];
        /// Tells whether programs can be linked.
        CL_DEVICE_LINKER_AVAILABLE linker_available: bool, [(1, 2)];
        /// Gives the intermediate languages, separated by spaces.
        CL_DEVICE_IL_VERSION il_version: String, [(2, 1) "cl_khr_il_program"];
        /// Gives the intermediate languages with their versions.
        CL_DEVICE_ILS_WITH_VERSION ils_with_version: Vec<$crate::types::NameVersion>, [(3, 0)];
        /// Gives the SPIR-V capabilities, by their numbers.
        CL_DEVICE_SPIRV_CAPABILITIES spirv_capabilities: Vec<u32>, [(3, 1) "cl_khr_spirv_queries"];
        /// Gives the names of the built-in kernels, separated by semicolons.
        CL_DEVICE_BUILT_IN_KERNELS built_in_kernels: String, [(1, 2)];
        /// Gives the built-in kernels with their versions.
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION built_in_kernels_with_version: Vec<$crate::types::NameVersion>, [(3, 0)];
        /// Gives the identifier that the device keeps across processes and APIs.
        CL_DEVICE_UUID uuid: [u8; 16], [(3, 1) "cl_khr_device_uuid"];
        /// Gives the identifier of the driver's build.
        CL_DRIVER_UUID driver_uuid: [u8; 16], [(3, 1) "cl_khr_device_uuid"];
        /// Tells whether the device has a locally unique identifier.
        CL_DEVICE_LUID_VALID luid_valid: bool, [(3, 1) "cl_khr_device_uuid"];
        /// Gives the locally unique identifier, if it is valid.
        CL_DEVICE_LUID luid: [u8; 8], [(3, 1) "cl_khr_device_uuid"];
        /// Gives the device's node in a linked adapter, if its locally unique identifier is valid.
        CL_DEVICE_NODE_MASK node_mask: u32, [(3, 1) "cl_khr_device_uuid"];
        /// Gives the number of compute units.
        CL_DEVICE_MAX_COMPUTE_UNITS max_compute_units: u32, [];
        /// Gives the highest clock frequency in MHz.
        CL_DEVICE_MAX_CLOCK_FREQUENCY max_clock_frequency: u32, [];
        /// Gives the most dimensions that a range may have.
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS max_work_item_dimensions: u32, [];
        /// Gives the most work-items that a work-group may have in each dimension.
        CL_DEVICE_MAX_WORK_ITEM_SIZES max_work_item_sizes: Vec<usize>, [];
        /// Gives the same as `max_work_item_sizes`, under its name since OpenCL 3.1.
        CL_DEVICE_MAX_WORK_GROUP_SIZES max_work_group_sizes: Vec<usize>, [];
        /// Gives the most work-items that a work-group may have in all.
        CL_DEVICE_MAX_WORK_GROUP_SIZE max_work_group_size: usize, [];
        /// Gives the number that a fast work-group size is a multiple of.
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE preferred_work_group_size_multiple: usize, [(3, 0)];
        /// Tells whether a range need not be a multiple of its local size.
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT non_uniform_work_group_support: bool, [(3, 0)];
        /// Tells whether kernels have work-group broadcasts, reductions and scans.
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT work_group_collective_functions_support: bool, [(3, 0)];
        /// Gives the most sub-groups in a work-group, or 0 without sub-groups.
        CL_DEVICE_MAX_NUM_SUB_GROUPS max_num_sub_groups: u32, [(2, 1)];
        /// Tells whether sub-groups make progress independently of each other.
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS sub_group_independent_forward_progress: bool, [(2, 1)];
        /// Gives the preferred number of lanes in a vector of `char`.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR preferred_vector_width_char: u32, [];
        /// Gives the preferred number of lanes in a vector of `short`.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT preferred_vector_width_short: u32, [];
        /// Gives the preferred number of lanes in a vector of `int`.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT preferred_vector_width_int: u32, [];
        /// Gives the preferred number of lanes in a vector of `long`.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG preferred_vector_width_long: u32, [];
        /// Gives the preferred number of lanes in a vector of `float`.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT preferred_vector_width_float: u32, [];
        /// Gives the preferred number of lanes in a vector of `double`, or 0 without that type.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE preferred_vector_width_double: u32, [];
        /// Gives the preferred number of lanes in a vector of `half`, or 0 without that type.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF preferred_vector_width_half: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `char`.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR native_vector_width_char: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `short`.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT native_vector_width_short: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `int`.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT native_vector_width_int: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `long`.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG native_vector_width_long: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `float`.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT native_vector_width_float: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `double`, or 0 without that type.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE native_vector_width_double: u32, [(1, 1)];
        /// Gives the native number of lanes in a vector of `half`, or 0 without that type.
        CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF native_vector_width_half: u32, [(1, 1)];
        /// Tells what the device offers for `float`.
        CL_DEVICE_SINGLE_FP_CONFIG single_fp_config: $crate::types::FpConfig, [];
        /// Tells what the device offers for `double`, which is nothing if it lacks the type.
        CL_DEVICE_DOUBLE_FP_CONFIG double_fp_config: $crate::types::FpConfig, [(1, 2) "cl_khr_fp64"];
        /// Tells what the device offers for `half`.
        CL_DEVICE_HALF_FP_CONFIG half_fp_config: $crate::types::FpConfig, ["cl_khr_fp16"];
        /// Gives the inputs that the integer dot product takes.
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES integer_dot_product_capabilities: $crate::types::DotProductCapabilities, [(3, 1) "cl_khr_integer_dot_product"];
        /// Tells which dot products of 8-bit vectors are accelerated.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT integer_dot_product_acceleration_properties_8bit: $crate::types::DotProductAcceleration, [(3, 1) "cl_khr_integer_dot_product"];
        /// Tells which dot products of packed 8-bit values are accelerated.
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED integer_dot_product_acceleration_properties_4x8bit_packed: $crate::types::DotProductAcceleration, [(3, 1) "cl_khr_integer_dot_product"];
        /// Gives the width of a global address in bits.
        CL_DEVICE_ADDRESS_BITS address_bits: u32, [];
        /// Tells whether the device is little-endian.
        CL_DEVICE_ENDIAN_LITTLE endian_little: bool, [];
        /// Gives the size of global memory in bytes.
        CL_DEVICE_GLOBAL_MEM_SIZE global_mem_size: u64, [];
        /// Gives the size of the largest memory object in bytes.
        CL_DEVICE_MAX_MEM_ALLOC_SIZE max_mem_alloc_size: u64, [];
        /// Gives the alignment of a sub-buffer's offset, in bits.
        CL_DEVICE_MEM_BASE_ADDR_ALIGN mem_base_addr_align: u32, [];
        /// Gives the least alignment in bytes that suits every type.
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE min_data_type_align_size: u32, [];
        /// Gives the kind of cache in front of global memory.
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE global_mem_cache_type: $crate::types::CacheType, [];
        /// Gives the size of a cache line in bytes.
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE global_mem_cacheline_size: u32, [];
        /// Gives the size of the cache in bytes.
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE global_mem_cache_size: u64, [];
        /// Tells whether local memory is dedicated.
        CL_DEVICE_LOCAL_MEM_TYPE local_mem_type: $crate::types::LocalMemType, [];
        /// Gives the size of local memory in bytes.
        CL_DEVICE_LOCAL_MEM_SIZE local_mem_size: u64, [];
        /// Gives the size of the largest constant buffer in bytes.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE max_constant_buffer_size: u64, [];
        /// Gives the most `constant` parameters that a kernel may have.
        CL_DEVICE_MAX_CONSTANT_ARGS max_constant_args: u32, [];
        /// Gives the most bytes that a kernel's arguments may take together.
        CL_DEVICE_MAX_PARAMETER_SIZE max_parameter_size: usize, [];
        /// Gives the size of the largest program-scope variable in bytes.
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE max_global_variable_size: usize, [(2, 0)];
        /// Gives the bytes of program-scope variables that stay fast.
        CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE global_variable_preferred_total_size: usize, [(2, 0)];
        /// Gives the most bytes that a launch can print.
        CL_DEVICE_PRINTF_BUFFER_SIZE printf_buffer_size: usize, [(1, 2)];
        /// Tells whether memory errors are corrected.
        CL_DEVICE_ERROR_CORRECTION_SUPPORT error_correction_support: bool, [];
        /// Tells whether the device shares the host's memory.
        CL_DEVICE_HOST_UNIFIED_MEMORY host_unified_memory: bool, [(1, 1)];
        /// Tells whether kernels have the generic address space.
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT generic_address_space_support: bool, [(3, 0)];
        /// Gives the kinds of shared virtual memory.
        CL_DEVICE_SVM_CAPABILITIES svm_capabilities: $crate::types::SvmCapabilities, [(2, 0)];
        /// Gives the memory orders and scopes of atomics.
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES atomic_memory_capabilities: $crate::types::AtomicCapabilities, [(3, 0)];
        /// Gives the memory orders and scopes of fences.
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES atomic_fence_capabilities: $crate::types::AtomicCapabilities, [(3, 0)];
        /// Gives the best alignment in bytes of atomics in fine-grained shared memory, or 0 for their own size.
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT preferred_platform_atomic_alignment: u32, [(2, 0)];
        /// Gives the best alignment in bytes of atomics in global memory, or 0 for their own size.
        CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT preferred_global_atomic_alignment: u32, [(2, 0)];
        /// Gives the best alignment in bytes of atomics in local memory, or 0 for their own size.
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT preferred_local_atomic_alignment: u32, [(2, 0)];
        /// Tells whether the device has images.
        CL_DEVICE_IMAGE_SUPPORT image_support: bool, [];
        /// Gives the most read-only images that a kernel may take.
        CL_DEVICE_MAX_READ_IMAGE_ARGS max_read_image_args: u32, [];
        /// Gives the most write-only images that a kernel may take.
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS max_write_image_args: u32, [];
        /// Gives the most write-only and read-write images that a kernel may take.
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS max_read_write_image_args: u32, [(2, 0)];
        /// Gives the most samplers that a kernel may use.
        CL_DEVICE_MAX_SAMPLERS max_samplers: u32, [];
        /// Gives the greatest width of a 1D or 2D image in pixels.
        CL_DEVICE_IMAGE2D_MAX_WIDTH image2d_max_width: usize, [];
        /// Gives the greatest height of a 2D image in pixels.
        CL_DEVICE_IMAGE2D_MAX_HEIGHT image2d_max_height: usize, [];
        /// Gives the greatest width of a 3D image in pixels.
        CL_DEVICE_IMAGE3D_MAX_WIDTH image3d_max_width: usize, [];
        /// Gives the greatest height of a 3D image in pixels.
        CL_DEVICE_IMAGE3D_MAX_HEIGHT image3d_max_height: usize, [];
        /// Gives the greatest depth of a 3D image in pixels.
        CL_DEVICE_IMAGE3D_MAX_DEPTH image3d_max_depth: usize, [];
        /// Gives the most pixels in a 1D image over a buffer.
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE image_max_buffer_size: usize, [(1, 2)];
        /// Gives the most layers in an image array.
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE image_max_array_size: usize, [(1, 2)];
        /// Gives the row alignment in pixels of a 2D image over a buffer, or 0 without such images.
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT image_pitch_alignment: u32, [(2, 0) "cl_khr_image2d_from_buffer"];
        /// Gives the alignment in pixels of host memory under such an image, or 0 without them.
        CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT image_base_address_alignment: u32, [(2, 0) "cl_khr_image2d_from_buffer"];
        /// Tells whether the device has pipes.
        CL_DEVICE_PIPE_SUPPORT pipe_support: bool, [(3, 0)];
        /// Gives the most pipes that a kernel may take.
        CL_DEVICE_MAX_PIPE_ARGS max_pipe_args: u32, [(2, 0)];
        /// Gives the most reservations that a work-item may hold on one pipe.
        CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS pipe_max_active_reservations: u32, [(2, 0)];
        /// Gives the size of the largest packet in bytes.
        CL_DEVICE_PIPE_MAX_PACKET_SIZE pipe_max_packet_size: u32, [(2, 0)];
        /// Gives the kinds of kernel that the device runs.
        CL_DEVICE_EXECUTION_CAPABILITIES execution_capabilities: $crate::types::ExecCapabilities, [];
        /// Gives the resolution of the device's clock in nanoseconds.
        CL_DEVICE_PROFILING_TIMER_RESOLUTION profiling_timer_resolution: usize, [];
        /// Gives the properties that a queue on the host may have.
        CL_DEVICE_QUEUE_PROPERTIES queue_properties: $crate::types::QueueProperties, [];
        /// Gives the same as `queue_properties`, under its name since OpenCL 2.0.
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES queue_on_host_properties: $crate::types::QueueProperties, [];
        /// Gives the properties that an on-device queue may have.
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES queue_on_device_properties: $crate::types::QueueProperties, [(2, 0)];
        /// Gives the best size of an on-device queue in bytes.
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE queue_on_device_preferred_size: u32, [(2, 0)];
        /// Gives the size of the largest on-device queue in bytes.
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE queue_on_device_max_size: u32, [(2, 0)];
        /// Gives the most on-device queues in a context.
        CL_DEVICE_MAX_ON_DEVICE_QUEUES max_on_device_queues: u32, [(2, 0)];
        /// Gives the most events that an on-device queue may have in use.
        CL_DEVICE_MAX_ON_DEVICE_EVENTS max_on_device_events: u32, [(2, 0)];
        /// Tells what the device offers to kernels that enqueue kernels.
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES device_enqueue_capabilities: $crate::types::DeviceEnqueueCapabilities, [(3, 0)];
        /// Tells whether the user had better synchronise memory that is shared with another API.
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC preferred_interop_user_sync: bool, [(1, 2)];
        /// Gives the most sub-devices that the device can be split into.
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES partition_max_sub_devices: u32, [(1, 2)];
        /// Gives the ways to split the device, as `CL_DEVICE_PARTITION_…` constants.
        CL_DEVICE_PARTITION_PROPERTIES partition_properties: Vec<isize>, [(1, 2)];
        /// Gives the levels of the memory hierarchy along which the device can be split.
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN partition_affinity_domain: $crate::types::AffinityDomain, [(1, 2)];
        /// Gives the property list that a sub-device was created with.
        CL_DEVICE_PARTITION_TYPE partition_type: Vec<isize>, [(1, 2)];
        /// Gives the driver's reference count, which is 1 for a root device.
        CL_DEVICE_REFERENCE_COUNT reference_count: u32, [(1, 2)];
        /// Gives the device's place on the PCI bus.
        CL_DEVICE_PCI_BUS_INFO_KHR pci_bus_info_khr: $crate::types::PciAddress, ["cl_khr_pci_bus_info"];
        /// Gives the first number of the compute capability.
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV compute_capability_major_nv: u32, ["cl_nv_device_attribute_query"];
        /// Gives the second number of the compute capability.
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV compute_capability_minor_nv: u32, ["cl_nv_device_attribute_query"];
        /// Gives the number of 32-bit registers that a work-group can use.
        CL_DEVICE_REGISTERS_PER_BLOCK_NV registers_per_block_nv: u32, ["cl_nv_device_attribute_query"];
        /// Gives the number of work-items in a warp.
        CL_DEVICE_WARP_SIZE_NV warp_size_nv: u32, ["cl_nv_device_attribute_query"];
        /// Tells whether transfers can overlap kernels.
        CL_DEVICE_GPU_OVERLAP_NV gpu_overlap_nv: bool, ["cl_nv_device_attribute_query"];
        /// Tells whether kernels have a time limit.
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV kernel_exec_timeout_nv: bool, ["cl_nv_device_attribute_query"];
        /// Tells whether the GPU shares the host's memory.
        CL_DEVICE_INTEGRATED_MEMORY_NV integrated_memory_nv: bool, ["cl_nv_device_attribute_query"];
        /// Gives the offset of event times from the epoch, in nanoseconds.
        CL_DEVICE_PROFILING_TIMER_OFFSET_AMD profiling_timer_offset_amd: u64, ["cl_amd_device_attribute_query"];
        /// Gives the bytes of a `cl_device_topology_amd`.
        CL_DEVICE_TOPOLOGY_AMD topology_amd: [u8; 24], ["cl_amd_device_attribute_query"];
        /// Gives the name of the board.
        CL_DEVICE_BOARD_NAME_AMD board_name_amd: String, ["cl_amd_device_attribute_query"];
        /// Gives the free global memory in KiB, then the largest free block if the driver reports it.
        CL_DEVICE_GLOBAL_FREE_MEMORY_AMD global_free_memory_amd: Vec<usize>, ["cl_amd_device_attribute_query"];
        /// Gives the number of SIMD units in a compute unit.
        CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD simd_per_compute_unit_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of lanes in a SIMD unit.
        CL_DEVICE_SIMD_WIDTH_AMD simd_width_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of operations in a SIMD instruction.
        CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD simd_instruction_width_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of work-items in a wavefront.
        CL_DEVICE_WAVEFRONT_WIDTH_AMD wavefront_width_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of channels to global memory.
        CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD global_mem_channels_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of banks in a channel.
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANKS_AMD global_mem_channel_banks_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the width of such a bank in bytes.
        CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD global_mem_channel_bank_width_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the local memory of a compute unit in bytes.
        CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD local_mem_size_per_compute_unit_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of banks in local memory.
        CL_DEVICE_LOCAL_MEM_BANKS_AMD local_mem_banks_amd: u32, ["cl_amd_device_attribute_query"];
        /// Tells whether threads can be traced.
        CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD thread_trace_supported_amd: bool, ["cl_amd_device_attribute_query"];
        /// Gives the first number of the graphics core's version.
        CL_DEVICE_GFXIP_MAJOR_AMD gfxip_major_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the second number of the graphics core's version.
        CL_DEVICE_GFXIP_MINOR_AMD gfxip_minor_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the number of hardware queues.
        CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD available_async_queues_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the best size of a work-group.
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD preferred_work_group_size_amd: usize, ["cl_amd_device_attribute_query"];
        /// Gives the largest work-group that a kernel may demand.
        CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD max_work_group_size_amd: usize, ["cl_amd_device_attribute_query"];
        /// Gives the size in bytes up to which constant buffers are fast.
        CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD preferred_constant_buffer_size_amd: usize, ["cl_amd_device_attribute_query"];
        /// Gives the PCI device number.
        CL_DEVICE_PCIE_ID_AMD pcie_id_amd: u32, ["cl_amd_device_attribute_query"];
        /// Gives the version of the device's design, packed in a way that depends on the device.
        CL_DEVICE_IP_VERSION_INTEL ip_version_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the PCI device number, or another that identifies the model.
        CL_DEVICE_ID_INTEL id_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the number of slices.
        CL_DEVICE_NUM_SLICES_INTEL num_slices_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the most sub-slices in a slice.
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL num_sub_slices_per_slice_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the most execution units in a sub-slice.
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL num_eus_per_sub_slice_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the number of hardware threads in an execution unit.
        CL_DEVICE_NUM_THREADS_PER_EU_INTEL num_threads_per_eu_intel: u32, ["cl_intel_device_attribute_query"];
        /// Gives the `CL_DEVICE_FEATURE_FLAG_…_INTEL` bits.
        CL_DEVICE_FEATURE_CAPABILITIES_INTEL feature_capabilities_intel: u64, ["cl_intel_device_attribute_query"];
        /// Gives the sub-group sizes that a kernel may demand.
        CL_DEVICE_SUB_GROUP_SIZES_INTEL sub_group_sizes_intel: Vec<usize>, ["cl_intel_required_subgroup_size"];
    } handles {
        /// Gives the platform.
        CL_DEVICE_PLATFORM platform: $crate::cl_sys::cl_platform_id, [];
        /// Gives the device that this one was split from, or null for a root device.
        CL_DEVICE_PARENT_DEVICE parent_device: $crate::cl_sys::cl_device_id, [(1, 2)];
        /// Gives the SPIR-V extended instruction sets, as C strings that the driver owns.
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS spirv_extended_instruction_sets: Vec<*mut ::core::ffi::c_char>, [(3, 1) "cl_khr_spirv_queries"];
        /// Gives the SPIR-V extensions, as C strings that the driver owns.
        CL_DEVICE_SPIRV_EXTENSIONS spirv_extensions: Vec<*mut ::core::ffi::c_char>, [(3, 1) "cl_khr_spirv_queries"];
    } } };
}
