//! Pipes.

use cl_hl::cl_core::cl_sys::*;

use super::memory::Storage;
use super::{Mem, Shape};
use crate::scripted::ffi::*;
use crate::scripted::world::call;
use std::collections::VecDeque;

pub(in crate::scripted) struct Pipe {
    pub(in crate::scripted) packet_size: u32,
    pub(in crate::scripted) capacity: u32,
    pub(in crate::scripted) packets: VecDeque<Vec<u8>>,
}

pub(super) extern "system" fn clCreatePipe(
    context: Id,
    flags: u64,
    packet_size: u32,
    capacity: u32,
    properties: In<isize>,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreatePipe", context, |state| {
        state.require_device(context, |device| device.pipes)?;
        let usual = CL_MEM_READ_WRITE | CL_MEM_HOST_NO_ACCESS;
        require(
            properties.is_null() && flags & !usual == 0,
            CL_INVALID_VALUE,
        )?;
        let largest = state
            .limit(context, CL_DEVICE_PIPE_MAX_PACKET_SIZE)
            .unwrap_or(usize::MAX);
        require(
            (1..=largest).contains(&(packet_size as usize)) && capacity > 0,
            CL_INVALID_PIPE_SIZE,
        )?;
        let pipe = Pipe {
            packet_size,
            capacity,
            packets: VecDeque::new(),
        };
        let storage = Storage {
            flags: usual,
            host: Ptr::NULL,
            properties: Vec::new(),
        };
        state.create_mem(
            context,
            Shape::Pipe(pipe),
            packet_size as usize * capacity as usize,
            storage,
        )
    }))
}

pub(super) extern "system" fn clGetPipeInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Mem>("clGetPipeInfo", id, param, (space, value, size), |state| {
        let Shape::Pipe(pipe) = &state.held::<Mem>(id).shape else {
            return Err(CL_INVALID_MEM_OBJECT);
        };
        match param {
            CL_PIPE_PACKET_SIZE => Ok(bytes(pipe.packet_size)),
            CL_PIPE_MAX_PACKETS => Ok(bytes(pipe.capacity)),
            CL_PIPE_PROPERTIES => Ok(Vec::new()),
            _ => Err(CL_INVALID_VALUE),
        }
    })
}
