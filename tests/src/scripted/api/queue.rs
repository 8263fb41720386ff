//! Queues, markers and barriers.

use cl_hl::cl_core::cl_sys::*;

use super::Context;
use super::device_info::DEVICE_QUEUE_SIZE;
use crate::scripted::ffi::*;
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::Work;
use crate::scripted::world::World;
use crate::scripted::world::{State, call};

pub(in crate::scripted) struct Queue {
    device: Id,
    pub(in crate::scripted) flags: cl_command_queue_properties,
    properties: Vec<u64>,
}

fn create(state: &mut State, context: Id, queue: Queue) -> Outcome<Id> {
    require(
        state
            .get::<Context>(context)?
            .devices
            .contains(&queue.device),
        CL_INVALID_DEVICE,
    )?;
    let offered = |state: &mut State, param| state.limit(context, param).unwrap_or(0) as u64;
    let known = if queue.flags & CL_QUEUE_ON_DEVICE == 0 {
        offered(state, CL_DEVICE_QUEUE_ON_HOST_PROPERTIES)
    } else if state.device_config(queue.device).device_queues {
        offered(state, CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES) | CL_QUEUE_ON_DEVICE
    } else {
        0
    };
    require(queue.flags & !known == 0, CL_INVALID_QUEUE_PROPERTIES)?;
    Ok(state.create(context, &[], queue))
}

pub(super) extern "system" fn clCreateCommandQueue(
    context: Id,
    device: Id,
    flags: u64,
    error: Out<cl_int>,
) -> Id {
    let queue = Queue {
        device,
        flags,
        properties: Vec::new(),
    };
    error.made(call("clCreateCommandQueue", context, |state| {
        create(state, context, queue)
    }))
}

pub(super) extern "system" fn clCreateCommandQueueWithProperties(
    context: Id,
    device: Id,
    properties: In<u64>,
    error: Out<cl_int>,
) -> Id {
    let properties = properties.properties();
    let queue = Queue {
        device,
        flags: property(&properties, CL_QUEUE_PROPERTIES).unwrap_or(0),
        properties,
    };
    error.made(call(
        "clCreateCommandQueueWithProperties",
        context,
        |state| create(state, context, queue),
    ))
}

pub(super) extern "system" fn clRetainCommandQueue(queue: Id) -> cl_int {
    super::retain::<Queue>("clRetainCommandQueue", queue)
}

pub(super) extern "system" fn clReleaseCommandQueue(queue: Id) -> cl_int {
    status(call("clReleaseCommandQueue", queue, |state| {
        state.flush(queue);
        state.release::<Queue>(queue)
    }))
}

pub(super) extern "system" fn clGetCommandQueueInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Queue>(
        "clGetCommandQueueInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let &mut Queue {
                device,
                flags,
                ref properties,
            } = state.held(id);
            Ok(match param {
                CL_QUEUE_PROPERTIES_ARRAY => list(properties),
                CL_QUEUE_PROPERTIES => bytes(flags),
                CL_QUEUE_DEVICE => state.lend(device),
                CL_QUEUE_CONTEXT => state.lend_context(id),
                CL_QUEUE_REFERENCE_COUNT => state.count_of(id),
                CL_QUEUE_DEVICE_DEFAULT => Id::NULL.bytes(),
                CL_QUEUE_SIZE if flags & CL_QUEUE_ON_DEVICE != 0 => bytes(DEVICE_QUEUE_SIZE),
                CL_QUEUE_SIZE => return Err(CL_INVALID_COMMAND_QUEUE),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clFlush(queue: Id) -> cl_int {
    status(call("clFlush", queue, |state| {
        state.get::<Queue>(queue)?;
        state.flush(queue);
        Ok(())
    }))
}

pub(super) extern "system" fn clFinish(queue: Id) -> cl_int {
    let unfinished = call("clFinish", queue, |state| {
        state.get::<Queue>(queue)?;
        state.flush(queue);
        let unfinished = state.pending_where(|command| command.queue == queue);
        unfinished.iter().for_each(|&event| state.hold(event));
        Ok(unfinished)
    });
    status(unfinished.and_then(|events| {
        // As on real drivers, a failed command does not show here.
        World::of("clFinish", queue)?.wait(&events).or(Ok(()))
    }))
}

pub(super) extern "system" fn clEnqueueMarkerWithWaitList(
    queue: Id,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueMarkerWithWaitList",
        CL_COMMAND_MARKER,
        queue,
        (count, waits, event),
    )
    .submit(|_, _| Ok(Work::default()))
}

pub(super) extern "system" fn clEnqueueBarrierWithWaitList(
    queue: Id,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueBarrierWithWaitList",
        CL_COMMAND_BARRIER,
        queue,
        (count, waits, event),
    )
    .submit(|_, _| Ok(Work::default()))
}
