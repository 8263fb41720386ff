//! What a program says about itself.

use cl_hl::cl_core::cl_sys::*;

use super::program::{Origin, Program};
use crate::scripted::ffi::*;

pub(super) extern "system" fn clGetProgramInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Program>(
        "clGetProgramInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let program = state.held::<Program>(id);
            let devices = program.devices.clone();
            Ok(match param {
                CL_PROGRAM_SOURCE if program.origin == Origin::Source => {
                    [&program.code[..], &[0]].concat()
                }
                CL_PROGRAM_SOURCE => text(""),
                CL_PROGRAM_IL => program.il(),
                CL_PROGRAM_BINARY_SIZES => list(&vec![program.binary().len(); devices.len()]),
                CL_PROGRAM_BINARIES => {
                    // The caller's pointers are both the input and the reply.
                    let length = devices.len() * size_of::<Ptr>();
                    require(value.is_null() || space >= length, CL_INVALID_VALUE)?;
                    let binary = program.binary();
                    value
                        .as_input::<Out<u8>>()
                        .iter(devices.len())
                        .for_each(|place| place.fill(&binary, binary.len()));
                    value
                        .as_input()
                        .iter(length)
                        .chain(std::iter::repeat(0))
                        .take(length)
                        .collect()
                }
                CL_PROGRAM_NUM_KERNELS => bytes(program.kernels()?.len()),
                CL_PROGRAM_KERNEL_NAMES => text(
                    &program
                        .kernels()?
                        .iter()
                        .map(|kernel| kernel.name.as_str())
                        .collect::<Vec<_>>()
                        .join(";"),
                ),
                CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                    flag(false)
                }
                CL_PROGRAM_NUM_DEVICES => bytes(devices.len() as u32),
                CL_PROGRAM_DEVICES => state.lend_all(devices),
                CL_PROGRAM_REFERENCE_COUNT => state.count_of(id),
                CL_PROGRAM_CONTEXT => state.lend_context(id),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clGetProgramBuildInfo(
    id: Id,
    device: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Program>(
        "clGetProgramBuildInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let program = state.held::<Program>(id);
            require(program.devices.contains(&device), CL_INVALID_DEVICE)?;
            Ok(match param {
                CL_PROGRAM_BUILD_STATUS => bytes(program.status),
                CL_PROGRAM_BUILD_OPTIONS => text(&program.options),
                CL_PROGRAM_BUILD_LOG => text(&program.log),
                CL_PROGRAM_BINARY_TYPE => bytes(program.binary_type),
                CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => bytes(0_usize),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}
