//! Kernels, their arguments and their launch.

use cl_hl::cl_core::cl_sys::*;

use super::{Mem, Program, Queue, Sampler};
use crate::scripted::ffi::*;
use crate::scripted::launch::{Argument, Dispatch};
use crate::scripted::schedule::Enqueue;
use crate::scripted::signature::Signature;
use crate::scripted::work::{Action, Work};
use crate::scripted::world::{State, call};
use std::ffi::c_char;
use std::sync::Arc;

#[derive(Clone)]
pub(in crate::scripted) struct Kernel {
    pub(in crate::scripted) signature: Arc<Signature>,
    pub(super) program: Id,
    /// Shared with unfinished launches. As in OpenCL, they keep no object alive.
    pub(super) arguments: Arc<Vec<Argument>>,
    pub(super) indirect: Vec<Id>,
}

impl Kernel {
    /// Marks an argument as set, to nothing yet.
    pub(super) fn reset_argument(&mut self, index: u32) -> Outcome<&mut Argument> {
        let argument = Arc::make_mut(&mut self.arguments)
            .get_mut(index as usize)
            .ok_or(CL_INVALID_ARG_INDEX)?;
        argument.bytes.clear();
        *argument = Argument {
            is_set: true,
            bytes: std::mem::take(&mut argument.bytes),
            ..Argument::UNSET
        };
        Ok(argument)
    }
}

impl State {
    fn create_kernel(&mut self, program: Id, signature: Arc<Signature>) -> Id {
        let context = self.object(program).context;
        let arguments = Arc::new(vec![Argument::UNSET; signature.parameters.len()]);
        self.create(
            context,
            &[program],
            Kernel {
                signature,
                program,
                arguments,
                indirect: Vec::new(),
            },
        )
    }
}

pub(super) extern "system" fn clCreateKernel(
    program: Id,
    name: In<c_char>,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreateKernel", program, |state| {
        let name = name.text();
        let signature = state
            .get::<Program>(program)?
            .kernels()?
            .iter()
            .find(|kernel| kernel.name == name)
            .cloned();
        Ok(state.create_kernel(program, signature.ok_or(CL_INVALID_KERNEL_NAME)?))
    }))
}

pub(super) extern "system" fn clCreateKernelsInProgram(
    program: Id,
    space: u32,
    kernels: Out<Id>,
    count: Out<u32>,
) -> cl_int {
    status(call("clCreateKernelsInProgram", program, |state| {
        let signatures = state.get::<Program>(program)?.kernels()?.to_vec();
        count.set(signatures.len() as u32);
        if !kernels.is_null() {
            require(space as usize >= signatures.len(), CL_INVALID_VALUE)?;
            let made: Vec<_> = signatures
                .into_iter()
                .map(|signature| state.create_kernel(program, signature))
                .collect();
            kernels.fill(&made, made.len());
        }
        Ok(())
    }))
}

pub(super) extern "system" fn clCloneKernel(kernel: Id, error: Out<cl_int>) -> Id {
    error.made(call("clCloneKernel", kernel, |state| {
        let context = state.context_of::<Kernel>(kernel)?;
        let copy = state.held::<Kernel>(kernel).clone();
        Ok(state.create(context, &[copy.program], copy))
    }))
}

pub(super) extern "system" fn clRetainKernel(kernel: Id) -> cl_int {
    super::retain::<Kernel>("clRetainKernel", kernel)
}

pub(super) extern "system" fn clReleaseKernel(kernel: Id) -> cl_int {
    super::release::<Kernel>("clReleaseKernel", kernel)
}

pub(super) extern "system" fn clSetKernelArg(
    kernel: Id,
    index: u32,
    size: usize,
    value: In<u8>,
) -> cl_int {
    status(call("clSetKernelArg", kernel, |state| {
        let context = state.context_of::<Kernel>(kernel)?;
        let signature = state.held::<Kernel>(kernel).signature.clone();
        let parameter = signature
            .parameters
            .get(index as usize)
            .ok_or(CL_INVALID_ARG_INDEX)?;
        let is_sampler = parameter.type_name == "sampler_t";
        let is_queue = parameter.type_name == "queue_t";
        require(size > 0, CL_INVALID_ARG_SIZE)?;
        if parameter.address == CL_KERNEL_ARG_ADDRESS_LOCAL {
            require(value.is_null(), CL_INVALID_ARG_VALUE)?;
            state
                .held::<Kernel>(kernel)
                .reset_argument(index)?
                .local_size = size;
        } else if parameter.address == CL_KERNEL_ARG_ADDRESS_PRIVATE && !is_sampler && !is_queue {
            require(!value.is_null(), CL_INVALID_ARG_VALUE)?;
            state
                .held::<Kernel>(kernel)
                .reset_argument(index)?
                .bytes
                .extend(value.iter(size));
        } else {
            require(size == size_of::<Id>(), CL_INVALID_ARG_SIZE)?;
            let object = value.cast().get().unwrap_or(Id::NULL);
            if is_sampler {
                state.get_in::<Sampler>(context, object)?;
            } else if is_queue {
                let flags = state.get_in::<Queue>(context, object)?.flags;
                require(flags & CL_QUEUE_ON_DEVICE != 0, CL_INVALID_DEVICE_QUEUE)?;
            } else if object == Id::NULL {
                let refusal = if value.is_null() {
                    CL_INVALID_ARG_VALUE
                } else {
                    CL_INVALID_MEM_OBJECT
                };
                require(!state.config.refuses_null_buffers, refusal)?;
            } else {
                if object.world() != kernel.world() {
                    state.violation("a value that is no memory object for a pointer, which crashes real drivers");
                }
                state.get_in::<Mem>(context, object)?;
            }
            state.held::<Kernel>(kernel).reset_argument(index)?.object = object;
        }
        Ok(())
    }))
}

pub(super) extern "system" fn clEnqueueNDRangeKernel(
    queue: Id,
    kernel: Id,
    dimensions: u32,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueNDRangeKernel",
        CL_COMMAND_NDRANGE_KERNEL,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let Kernel {
            arguments,
            indirect,
            ..
        } = state.get_in::<Kernel>(context, kernel)?.clone();
        require(
            arguments.iter().all(|argument| argument.is_set),
            CL_INVALID_KERNEL_ARGS,
        )?;
        require((1..=3).contains(&dimensions), CL_INVALID_WORK_DIMENSION)?;
        let axes = |sizes: In<usize>, unused| {
            let mut given = sizes.iter(dimensions as usize);
            [(); 3].map(|()| given.next().unwrap_or(unused))
        };
        require(
            !global.is_null() && !axes(global, 1).contains(&0),
            CL_INVALID_GLOBAL_WORK_SIZE,
        )?;
        let (global, local) = (axes(global, 1), (!local.is_null()).then(|| axes(local, 1)));
        if let Some(local) = local {
            let most = state.max_work_group(context);
            let divides = (0..3)
                .all(|axis| (1..=most).contains(&local[axis]) && global[axis] % local[axis] == 0);
            require(
                divides && local.iter().product::<usize>() <= most,
                CL_INVALID_WORK_GROUP_SIZE,
            )?;
        }
        let dispatch = Dispatch {
            kernel,
            arguments,
            indirect,
            offset: axes(offset, 0),
            global,
            local,
        };
        if let Some(gone) = dispatch.uses().find(|id| {
            state
                .objects
                .get(id)
                .is_none_or(|object| object.references == 0)
        }) {
            state.violation(format_args!("use after release of the argument {gone:?}"));
            return Err(CL_INVALID_KERNEL_ARGS);
        }
        Ok(Work::on_device(Action::Launch(dispatch), &[]))
    })
}
