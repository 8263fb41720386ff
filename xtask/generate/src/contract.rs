//! Composes the `# Safety` section of a checked function from its parameters.

use crate::api::{Function, Param};
use crate::calls::Arg;

/// What a pointer parameter must point to, by its name. The first row that has the name wins.
#[rustfmt::skip]
const POINTERS: &[(&[&str], &str)] = &[
    (&["properties", "sampler_properties", "sema_props", "reimport_props"], "is null or points to a property list that ends in zero, and any handle or pointer in it is valid"),
    (&["param_value"], "is null or points to `param_value_size` bytes, of the type that `param_name` calls for"),
    (&["input_value"], "is null or points to `input_value_size` readable bytes"),
    (&["origin", "src_origin", "dst_origin", "buffer_origin", "host_origin", "region"], "points to three values"),
    (&["array_region", "mip_region"], "is null or points to two values"),
    (&["global_work_offset", "global_work_size", "local_work_size"], "is null or points to `work_dim` values"),
    (&["suggested_local_work_size"], "has room for `work_dim` values"),
    (&["platforms", "devices", "image_formats", "gl_formats", "dx9_formats", "d3d10_formats", "d3d11_formats", "out_devices", "kernels"], "is null or has room for as many values as the count before it says"),
    (&["lengths"], "has an entry for each string or binary, and none is longer than the data it measures; for strings that end in NUL it may be null"),
    (&["binaries"], "points to an intact binary for each device, made by the same driver"),
    (&["binary_status"], "is null or has room for a value for each device"),
    (&["header_include_names"], "points to a NUL-terminated name for each of `input_headers`"),
    (&["il"], "points to `length` bytes of a well-formed module"),
    (&["host_ptr"], "is null or covers the whole object; with `CL_MEM_USE_HOST_PTR` that memory belongs to the object until it is destroyed"),
    (&["memory"], "is of the kind that `properties` names, covers `size` bytes and outlives the object"),
    (&["buffer_create_info"], "points to the structure that `buffer_create_type` calls for"),
    (&["pattern"], "points to `pattern_size` readable bytes"),
    (&["fill_color"], "points to four 32-bit values, or to one for a depth image"),
    (&["spec_value"], "points to `spec_size` readable bytes, and `program` was made from an intermediate language"),
    (&["arg_value"], "is what the kernel's parameter calls for, in kind and size, and whatever it refers to lives until every launch that uses it has ended"),
    (&["mapped_ptr"], "came from mapping `memobj`, and that mapping is not used again"),
    (&["svm_pointer", "svm_pointers"], "came from this context's allocator, and no command or host code uses that memory once it is freed"),
    (&["args"], "points to `cb_args` readable bytes"),
    (&["args_mem_loc"], "holds a position within `args` for each of `mem_list`"),
    (&["sizes", "sema_payload_list", "configs", "handles_ret"], "is null or has an entry for each element of the slice before it"),
    (&["queues"], "is null or points to `num_queues` live queues"),
    (&["handle_ptr"], "is null or has room for `handle_size` bytes"),
    (&["descriptor"], "points to `descriptor_size` readable bytes"),
    (&["private_info"], "points to `cb` readable bytes"),
    (&["user_data", "dispatch_data"], "stays valid, on any thread, for as long as the driver may hand it back"),
    (&["resource"], "is a live Direct3D resource of the kind in the function's name, from the device that the context shares with"),
    (&["shared_handle"], "is null or the resource's shared handle"),
    (&["d3d_object", "dx9_object", "media_adapter"], "is a live object of the kind that the parameter before it names"),
    (&["media_adapter_type", "media_adapters"], "has `num_media_adapters` entries, and each adapter is live and of its stated type"),
    (&["surface_info"], "points to the structure that `adapter_type` calls for, which names a live surface"),
    (&["surface"], "points to the `VASurfaceID` of a live surface of the context's display"),
    (&["va_api_formats"], "is null or has room for `num_entries` of libva's `VAImageFormat`"),
    (&["target_dispatch"], "points to a table of `num_entries` functions that outlives the layer"),
];

/// Duties that no one parameter implies, by a part of the function's name.
#[rustfmt::skip]
const DUTIES: &[(&[&str], &str)] = &[
    (&["clRelease"], "The caller owns the reference that this gives up, and does not use it again. Unless the object is an event, no command is waiting on an unfinished user event."),
    (&["SetKernel", "CloneKernel", "RangeKernel", "EnqueueTask"], "No other thread sets the kernel's arguments meanwhile."),
    (&["RangeKernel", "EnqueueTask", "EnqueueCommandBuffer"], "Every kernel argument is set and alive, and the kernel's code stays in bounds and is free of data races."),
    (&["Read", "Write", "Copy", "Fill", "Map", "Memcpy", "Memset"], "The range lies within each object, with no overflow, and nothing else writes to it, or reads what this writes, while the command runs."),
    (&["GL"], "The context was created for sharing, and the OpenGL or EGL objects involved are valid."),
    (&["D3D", "DX9", "VA_API"], "Any context involved was created for sharing with that API, whose objects are valid."),
    (&["GetPipeInfo"], "The memory object is a pipe."),
    (&["GetImageInfo"], "The memory object is an image."),
];

pub(crate) fn contract(function: &Function, args: &[Arg<'_>]) -> Vec<String> {
    let mut clauses = vec![match &function.extension {
        Some(extension) => format!(
            "`table` was loaded for the platform in use, which supports `{extension}` with the signatures of these headers."
        ),
        None => {
            "The driver implements this call: check the device's version and capabilities first."
                .to_owned()
        }
    }];
    let mut handles = Vec::new();
    for arg in args {
        match arg {
            Arg::Plain(param) if is_handle(&param.ty) => handles.push(format!("`{}`", param.name)),
            Arg::Plain(param) => clauses.extend(pointer(function, param)),
            Arg::Slice { name, element, .. } if is_handle(element) => {
                handles.push(format!("each of `{name}`"));
            }
            Arg::Slice { name, element, .. } if element.starts_with('*') => {
                clauses.push(format!(
                    "Each of `{name}` points to live memory of the length given for it."
                ));
            }
            Arg::Events => handles.push("each of `events.wait`".to_owned()),
            Arg::Slice { .. } | Arg::Bool(_) | Arg::ErrorCode => {}
        }
    }
    if !handles.is_empty() {
        let handles = handles.join(", ");
        let clause =
            format!("These are live handles, or null where the specification allows: {handles}.");
        clauses.insert(1, clause);
    }
    for (parts, duty) in DUTIES {
        if parts.iter().any(|part| function.name.contains(part)) {
            clauses.push((*duty).to_owned());
        }
    }
    clauses
}

fn is_handle(ty: &str) -> bool {
    const HANDLES: &str = "platform_id device_id context command_queue mem program kernel event \
        sampler command_buffer_khr mutable_command_khr semaphore_khr accelerator_intel";
    let name = ty.strip_prefix("cl_");
    HANDLES.split(' ').any(|handle| Some(handle) == name)
}

fn pointer(function: &Function, Param { name, ty }: &Param) -> Option<String> {
    let listed = POINTERS.iter().find(|(names, _)| names.contains(&&**name));
    let is_command =
        function.name.starts_with("clEnqueue") || function.name.starts_with("clCommand");
    let duty = if ty.starts_with("Option") {
        "may be called on any thread, and neither unwinds nor makes a blocking OpenCL call"
    } else if !ty.starts_with('*') {
        return None;
    } else if let Some((_, duty)) = listed {
        duty
    } else if ty == "*const c_char" {
        "is a NUL-terminated string, or null where the specification allows"
    } else if ty.ends_with("c_void") && is_command {
        "covers every byte that the sizes and pitches describe, and stays valid until the command has ended, which for a non-blocking one is after this returns"
    } else if function.name.contains("Free") {
        "came from this context's allocator, and is not used again by a command or the host"
    } else if ty.ends_with("c_void") {
        "is an address that the driver may look up"
    } else if ty.starts_with("*mut") {
        "is null or valid for writing one value"
    } else {
        "points to an initialised value, in which any handle is live"
    };
    Some(format!("`{name}` {duty}."))
}
