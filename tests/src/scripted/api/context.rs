//! Contexts.

use cl_hl::cl_core::cl_sys::*;

use super::Device;
use crate::scripted::ffi::*;
use crate::scripted::objects::Notify;
use crate::scripted::world::LISTED;
use crate::scripted::world::{State, call};
use std::ffi::c_char;

type OnError = extern "system" fn(*const c_char, Ptr, usize, Ptr);

pub(in crate::scripted) struct Context {
    pub(super) devices: Vec<Id>,
    properties: Vec<isize>,
    pub(in crate::scripted) on_error: Option<(OnError, Ptr)>,
}

impl State {
    fn create_context(
        &mut self,
        devices: Vec<Id>,
        properties: In<isize>,
        notify: Option<OnError>,
        data: Ptr,
    ) -> Outcome<Id> {
        require(!devices.is_empty(), CL_DEVICE_NOT_FOUND)?;
        require(notify.is_some() || data == Ptr::NULL, CL_INVALID_VALUE)?;
        devices
            .iter()
            .try_for_each(|&device| self.get::<Device>(device).map(drop))?;
        let context = Context {
            devices: devices.clone(),
            properties: properties.properties(),
            on_error: notify.map(|notify| (notify, data)),
        };
        Ok(self.create(Id::NULL, &devices, context))
    }

    /// A query's reply of several devices.
    pub(super) fn lend_all(&mut self, devices: Vec<Id>) -> Vec<u8> {
        devices
            .into_iter()
            .flat_map(|device| self.lend(device))
            .collect()
    }
}

pub(super) extern "system" fn clCreateContext(
    properties: In<isize>,
    count: u32,
    devices: In<Id>,
    notify: Option<OnError>,
    data: Ptr,
    error: Out<cl_int>,
) -> Id {
    let devices = devices.list(count);
    let first = devices.first().copied().unwrap_or(Id::NULL);
    error.made(call("clCreateContext", first, |state| {
        state.create_context(devices, properties, notify, data)
    }))
}

pub(super) extern "system" fn clCreateContextFromType(
    properties: In<isize>,
    kind: cl_device_type,
    notify: Option<OnError>,
    data: Ptr,
    error: Out<cl_int>,
) -> Id {
    let named = property(&properties.cast().properties(), CL_CONTEXT_PLATFORM as u32)
        .map(|address| Id::of(address as *mut u8));
    let platform =
        named.or_else(|| LISTED.with_borrow(|listed| Some(listed.first()?.lock().platform)));
    error.made(call(
        "clCreateContextFromType",
        platform.unwrap_or(Id::NULL),
        |state| {
            let devices = state.devices_of_type(kind);
            state.create_context(devices, properties, notify, data)
        },
    ))
}

pub(super) extern "system" fn clRetainContext(context: Id) -> cl_int {
    super::retain::<Context>("clRetainContext", context)
}

pub(super) extern "system" fn clReleaseContext(context: Id) -> cl_int {
    super::release::<Context>("clReleaseContext", context)
}

pub(super) extern "system" fn clGetContextInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Context>(
        "clGetContextInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let context = state.held::<Context>(id);
            let devices = context.devices.clone();
            Ok(match param {
                CL_CONTEXT_PROPERTIES => list(&context.properties),
                CL_CONTEXT_NUM_DEVICES => bytes(devices.len() as u32),
                CL_CONTEXT_DEVICES => state.lend_all(devices),
                CL_CONTEXT_REFERENCE_COUNT => state.count_of(id),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clSetContextDestructorCallback(
    context: Id,
    notify: Option<Notify>,
    data: Ptr,
) -> cl_int {
    super::add_destructor::<Context>("clSetContextDestructorCallback", context, notify, data)
}
