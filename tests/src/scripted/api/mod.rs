//! The entry points, and the table that holds them.
//!
//! They take the pointer types of [`ffi`](super::ffi) where C has raw pointers.

#![allow(non_snake_case, reason = "entry points have their C names")]

mod buffer;
mod context;
mod device;
mod device_info;
mod event;
mod image;
mod image_commands;
mod kernel;
mod kernel_info;
mod map;
mod memory;
mod pipe;
mod platform;
mod program;
mod program_info;
mod queue;
mod sampler;
mod svm;

use std::ffi::c_void;
use std::sync::OnceLock;

use cl_hl::cl_core::cl_sys::*;

use super::config::scripted_answer;
use super::ffi::{Id, Out, Outcome, Ptr, require, status};
use super::objects::{Kind, Notify};
use super::world::{State, call};

pub(super) use self::{
    context::Context,
    device::Device,
    event::Event,
    kernel::Kernel,
    memory::{Mem, Shape},
    pipe::Pipe,
    program::Program,
    queue::Queue,
    sampler::Sampler,
    svm::Svm,
};

macro_rules! entry_points {
    ($($version:expr => $($module:ident [$($name:ident)*])*;)*) => {
        /// An entry point's address, and the version that has it, counting from 1.2.
        fn find(name: &str) -> Option<(*const c_void, (u32, u32))> {
            match name {
                $($($(stringify!($name) => Some(($module::$name as *const c_void, $version)),)*)*)*
                _ => None,
            }
        }
    };
}

entry_points! {
    (1, 2) =>
        platform [clGetPlatformIDs clGetPlatformInfo clUnloadPlatformCompiler clGetExtensionFunctionAddressForPlatform]
        device [clGetDeviceIDs clCreateSubDevices clRetainDevice clReleaseDevice]
        device_info [clGetDeviceInfo]
        context [clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo]
        queue [clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clFlush clFinish
            clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList]
        memory [clCreateBuffer clCreateSubBuffer clRetainMemObject clReleaseMemObject clGetMemObjectInfo
            clSetMemObjectDestructorCallback clEnqueueMigrateMemObjects]
        buffer [clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueFillBuffer
            clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect]
        map [clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject]
        image [clCreateImage clGetSupportedImageFormats clGetImageInfo]
        image_commands [clEnqueueReadImage clEnqueueWriteImage clEnqueueFillImage clEnqueueCopyImage
            clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage]
        sampler [clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo]
        program [clCreateProgramWithSource clCreateProgramWithBinary clCreateProgramWithBuiltInKernels
            clRetainProgram clReleaseProgram clBuildProgram clCompileProgram clLinkProgram]
        program_info [clGetProgramInfo clGetProgramBuildInfo]
        kernel [clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg
            clEnqueueNDRangeKernel]
        kernel_info [clGetKernelInfo clGetKernelArgInfo clGetKernelWorkGroupInfo]
        event [clWaitForEvents clGetEventInfo clCreateUserEvent clRetainEvent clReleaseEvent clSetUserEventStatus
            clSetEventCallback clGetEventProfilingInfo];
    (2, 0) =>
        queue [clCreateCommandQueueWithProperties]
        pipe [clCreatePipe clGetPipeInfo]
        sampler [clCreateSamplerWithProperties]
        svm [clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap clSetKernelArgSVMPointer clSetKernelExecInfo];
    (2, 1) =>
        device [clGetDeviceAndHostTimer clGetHostTimer]
        program [clCreateProgramWithIL]
        kernel [clCloneKernel]
        svm [clEnqueueSVMMigrateMem];
    (2, 2) =>
        program [clSetProgramSpecializationConstant];
    (3, 0) =>
        context [clSetContextDestructorCallback]
        memory [clCreateBufferWithProperties]
        image [clCreateImageWithProperties];
    (3, 1) =>
        kernel_info [clGetKernelSuggestedLocalWorkSize];
}

/// The version that a platform needs for the call `name`.
pub(super) fn introduced(name: &str) -> (u32, u32) {
    find(name).map_or((1, 0), |(_, version)| version)
}

/// Installs the entry points up to `newest` unless a table is there, and returns that table's version.
fn install_up_to(newest: (u32, u32)) -> (u32, u32) {
    static INSTALLED: OnceLock<(u32, u32)> = OnceLock::new();
    *INSTALLED.get_or_init(|| {
        let resolve = |name: &std::ffi::CStr| {
            let found = find(&name.to_string_lossy()).filter(|&(_, version)| version <= newest);
            found.map_or(std::ptr::null(), |(address, _)| address)
        };
        // SAFETY: each function has its namesake's C signature, through types with the same ABI,
        // and behaves as an OpenCL driver may.
        let installed = unsafe { cl_hl::cl_core::install(Core::load(resolve)) };
        installed.expect("the scripted driver needs a test binary that uses no real one");
        newest
    })
}

pub(super) fn install() {
    install_up_to((3, 1));
}

/// Gives this process a function table with only the symbols of OpenCL 1.2, as on macOS.
///
/// A test calls it in a [process of its own](crate::child), before making a [`Driver`](super::Driver).
pub fn install_1_2() {
    assert_eq!(
        install_up_to((1, 2)),
        (1, 2),
        "the whole table is already installed"
    );
}

/// The last three parameters of an info query: the space, the place, and the size wanted.
type Reply = (usize, Out<u8>, Out<usize>);

/// Serves an info query on an object of kind `K`, with the script's reply or else that of `answer`.
fn query<K: Kind>(
    name: &'static str,
    id: Id,
    param: cl_uint,
    to: Reply,
    answer: impl FnOnce(&mut State) -> Outcome<Vec<u8>>,
) -> cl_int {
    status(call(name, id, |state| {
        state.get::<K>(id)?;
        reply(state, param, to, answer)
    }))
}

fn reply(
    state: &mut State,
    param: cl_uint,
    (space, value, size): Reply,
    answer: impl FnOnce(&mut State) -> Outcome<Vec<u8>>,
) -> Outcome {
    let bytes = scripted_answer(&state.config.answers, param).unwrap_or_else(|| answer(state))?;
    require(value.is_null() || space >= bytes.len(), CL_INVALID_VALUE)?;
    value.fill(&bytes, space);
    size.set(bytes.len());
    Ok(())
}

/// Returns a list in the manner of `clGetDeviceIDs`.
fn enumerate<T: Copy>(found: &[T], space: u32, list: Out<T>, count: Out<u32>) -> Outcome {
    require(
        if list.is_null() {
            !count.is_null()
        } else {
            space > 0
        },
        CL_INVALID_VALUE,
    )?;
    list.fill(found, space as usize);
    count.set(found.len() as u32);
    Ok(())
}

fn retain<K: Kind>(name: &'static str, id: Id) -> cl_int {
    status(call(name, id, |state| state.retain::<K>(id)))
}

fn release<K: Kind>(name: &'static str, id: Id) -> cl_int {
    status(call(name, id, |state| state.release::<K>(id)))
}

fn add_destructor<K: Kind>(
    name: &'static str,
    id: Id,
    notify: Option<Notify>,
    data: Ptr,
) -> cl_int {
    status(call(name, id, |state| {
        state.get::<K>(id)?;
        state
            .object(id)
            .destructors
            .push((notify.ok_or(CL_INVALID_VALUE)?, data));
        Ok(())
    }))
}

impl State {
    /// A query's reply of an object's reference count.
    fn count_of(&mut self, id: Id) -> Vec<u8> {
        super::ffi::bytes(self.object(id).references)
    }

    /// A query's reply of an object's context.
    fn lend_context(&mut self, id: Id) -> Vec<u8> {
        let context = self.object(id).context;
        self.lend(context)
    }
}
