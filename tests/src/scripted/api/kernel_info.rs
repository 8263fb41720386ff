//! What a kernel says about itself.

use cl_hl::cl_core::cl_sys::*;

use super::program::Origin;
use super::{Kernel, Program, Queue};
use crate::scripted::ffi::*;
use crate::scripted::world::call;

pub(super) extern "system" fn clGetKernelInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Kernel>(
        "clGetKernelInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let Kernel {
                signature, program, ..
            } = state.held::<Kernel>(id).clone();
            Ok(match param {
                CL_KERNEL_FUNCTION_NAME => text(&signature.name),
                CL_KERNEL_NUM_ARGS => bytes(signature.parameters.len() as u32),
                CL_KERNEL_ATTRIBUTES => text(""),
                CL_KERNEL_REFERENCE_COUNT => state.count_of(id),
                CL_KERNEL_CONTEXT => state.lend_context(id),
                CL_KERNEL_PROGRAM => state.lend(program),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clGetKernelArgInfo(
    id: Id,
    index: u32,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Kernel>(
        "clGetKernelArgInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let Kernel {
                signature, program, ..
            } = state.held::<Kernel>(id).clone();
            let mut parameter = signature
                .parameters
                .get(index as usize)
                .ok_or(CL_INVALID_ARG_INDEX)?
                .clone();
            if state.config.global_queue_parameters && parameter.type_name == "queue_t" {
                parameter.address = CL_KERNEL_ARG_ADDRESS_GLOBAL;
            }
            if state.config.opaque_binaries
                && state.held::<Program>(program).origin == Origin::Binary
            {
                parameter.make_opaque(index);
            }
            Ok(match param {
                CL_KERNEL_ARG_ADDRESS_QUALIFIER => bytes(parameter.address),
                CL_KERNEL_ARG_ACCESS_QUALIFIER => bytes(parameter.access),
                CL_KERNEL_ARG_TYPE_NAME => text(&parameter.type_name),
                CL_KERNEL_ARG_TYPE_QUALIFIER => bytes(parameter.qualifiers),
                CL_KERNEL_ARG_NAME => text(&parameter.name),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clGetKernelWorkGroupInfo(
    id: Id,
    _device: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Kernel>(
        "clGetKernelWorkGroupInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let context = state.object(id).context;
            let most = state.max_work_group(context);
            let local = state
                .held::<Kernel>(id)
                .arguments
                .iter()
                .map(|argument| argument.local_size as u64);
            Ok(match param {
                CL_KERNEL_WORK_GROUP_SIZE => bytes(most),
                CL_KERNEL_COMPILE_WORK_GROUP_SIZE => bytes([0_usize; 3]),
                CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => bytes(32_usize),
                CL_KERNEL_LOCAL_MEM_SIZE => bytes(local.fold(0, u64::saturating_add)),
                CL_KERNEL_PRIVATE_MEM_SIZE => bytes(0_u64),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clGetKernelSuggestedLocalWorkSize(
    queue: Id,
    kernel: Id,
    dimensions: u32,
    _offset: In<usize>,
    _global: In<usize>,
    local: Out<usize>,
) -> cl_int {
    status(call("clGetKernelSuggestedLocalWorkSize", queue, |state| {
        let context = state.context_of::<Queue>(queue)?;
        state.get_in::<Kernel>(context, kernel)?;
        local.fill(&[1; 3], dimensions as usize);
        Ok(())
    }))
}
