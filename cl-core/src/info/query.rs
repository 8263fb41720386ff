//! Asks an object for one answer, and checks its size.

use std::any::type_name;
use std::ffi::c_void;
use std::ptr;

use cl_sys::{
    cl_command_queue, cl_context, cl_device_id, cl_event, cl_kernel, cl_mem, cl_platform_id,
    cl_program, cl_sampler,
};

use super::Decode;
use crate::{Error, Result, call};

/// Something with a `clGet…Info` function: a handle, or a wrapper that picks another function.
pub trait Queryable {
    /// The function's C name, for errors.
    const CALL: &'static str;

    /// Calls the function.
    ///
    /// # Errors
    ///
    /// The driver refuses the query.
    ///
    /// # Safety
    ///
    /// As for [`query`]. `value` is null or has room for `size` bytes.
    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> Result<()>;
}

/// Queries a memory object as an image.
#[derive(Clone, Copy, Debug)]
pub struct Image(pub cl_mem);

/// Queries a memory object as a pipe.
#[derive(Clone, Copy, Debug)]
pub struct Pipe(pub cl_mem);

/// Queries the build of a program for one device.
#[derive(Clone, Copy, Debug)]
pub struct Build(pub cl_program, pub cl_device_id);

/// Queries the parameter of a kernel that has this index.
#[derive(Clone, Copy, Debug)]
pub struct KernelArg(pub cl_kernel, pub u32);

/// Queries the work-groups of a kernel on one device.
#[derive(Clone, Copy, Debug)]
pub struct WorkGroup(pub cl_kernel, pub cl_device_id);

/// Queries the sub-groups of a kernel on one device, given the input that the query takes.
#[derive(Clone, Copy, Debug)]
pub struct SubGroup<'a>(pub cl_kernel, pub cl_device_id, pub &'a [usize]);

/// Queries the times of an event's command.
#[derive(Clone, Copy, Debug)]
pub struct Profiling(pub cl_event);

macro_rules! queryable {
    ($(
        $object:ty, $name:literal,
        |$this:ident| $function:ident($($before:expr),* $(; $($after:expr),*)?);
    )*) => {$(
        impl Queryable for $object {
            const CALL: &'static str = $name;

            #[inline]
            unsafe fn get_info(
                &self,
                param: u32,
                size: usize,
                value: *mut c_void,
                size_ret: &mut usize,
            ) -> Result<()> {
                let $this = *self;
                // SAFETY: the caller vouches for the object and for the room behind `value`.
                unsafe { call::$function($($before,)* param, $($($after,)*)? size, value, size_ret) }
            }
        }
    )*};
}

queryable! {
    cl_platform_id, "clGetPlatformInfo", |it| get_platform_info(it);
    cl_device_id, "clGetDeviceInfo", |it| get_device_info(it);
    cl_context, "clGetContextInfo", |it| get_context_info(it);
    cl_command_queue, "clGetCommandQueueInfo", |it| get_command_queue_info(it);
    cl_mem, "clGetMemObjectInfo", |it| get_mem_object_info(it);
    cl_sampler, "clGetSamplerInfo", |it| get_sampler_info(it);
    cl_program, "clGetProgramInfo", |it| get_program_info(it);
    cl_kernel, "clGetKernelInfo", |it| get_kernel_info(it);
    cl_event, "clGetEventInfo", |it| get_event_info(it);
    Image, "clGetImageInfo", |it| get_image_info(it.0);
    Pipe, "clGetPipeInfo", |it| get_pipe_info(it.0);
    Build, "clGetProgramBuildInfo", |it| get_program_build_info(it.0, it.1);
    KernelArg, "clGetKernelArgInfo", |it| get_kernel_arg_info(it.0, it.1);
    WorkGroup, "clGetKernelWorkGroupInfo", |it| get_kernel_work_group_info(it.0, it.1);
    SubGroup<'_>, "clGetKernelSubGroupInfo", |it| get_kernel_sub_group_info(
        it.0, it.1; size_of_val(it.2), crate::marshal::first(it.2).cast()
    );
    Profiling, "clGetEventProfilingInfo", |it| get_event_profiling_info(it.0);
}

/// Asks `object` for `param`, and decodes the answer as `T`. `Vec<u8>` gives the bytes as they are.
///
/// A small answer of fixed size takes one call and no allocation.
///
/// # Errors
///
/// The driver refuses the query, or the size of its answer does not fit `T`.
///
/// # Safety
///
/// Each handle in `object` is live and of the kind that the query is for, and the driver has the
/// entry point. `param` is not one that takes pointers as input, as `CL_PROGRAM_BINARIES` does.
pub unsafe fn query<T: Decode>(object: impl Queryable, param: u32) -> Result<T> {
    let mut room = Room::default();
    // SAFETY: the caller's contract is the same.
    let bytes = unsafe { room.fill(&object, param, T::SIZE, type_name::<T>()) }?;
    match T::decode(bytes) {
        Some(answer) => Ok(answer),
        None => Err(malformed(&object, param, bytes.len(), type_name::<T>())),
    }
}

/// A [`Queryable`] of any kind, so that what follows is compiled once.
trait Object {
    fn call(&self) -> &'static str;

    /// # Safety
    /// As for [`Queryable::get_info`].
    unsafe fn ask(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        said: &mut usize,
    ) -> Result<()>;
}

impl<Q: Queryable> Object for Q {
    fn call(&self) -> &'static str {
        Q::CALL
    }

    unsafe fn ask(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        said: &mut usize,
    ) -> Result<()> {
        // SAFETY: the caller's contract is the same.
        unsafe { self.get_info(param, size, value, said) }
    }
}

#[cold]
fn malformed(object: &dyn Object, param: u32, size: usize, wanted: &str) -> Error {
    let detail = format!("{size} bytes for query {param:#06X}, which are not a {wanted}");
    Error::malformed(object.call(), detail)
}

/// Space for an answer. Drivers store through typed pointers, so it is made of aligned words.
#[derive(Default)]
struct Room {
    small: [u64; 16],
    large: Vec<u64>,
}

impl Room {
    /// # Safety
    /// As for [`query`].
    unsafe fn fill(
        &mut self,
        object: &dyn Object,
        param: u32,
        known_size: Option<usize>,
        wanted: &str,
    ) -> Result<&[u8]> {
        let mut size = known_size.unwrap_or(0);
        if known_size.is_none() {
            // SAFETY: the caller vouches for the object, and nothing is written through null.
            unsafe { object.ask(param, 0, ptr::null_mut(), &mut size)? };
        }
        let words = size.div_ceil(size_of::<u64>());
        let room = if words <= self.small.len() {
            &mut self.small[..]
        } else {
            (self.large.try_reserve_exact(words))
                .map_err(|_| malformed(object, param, size, wanted))?;
            self.large.resize(words, 0);
            &mut self.large[..]
        };
        let room = &mut bytemuck::cast_slice_mut::<u64, u8>(room)[..size];

        let mut written = 0;
        if size > 0 {
            // SAFETY: the caller vouches for the object, and `room` has `size` bytes.
            unsafe { object.ask(param, size, room.as_mut_ptr().cast(), &mut written)? };
        }
        (room.get(..written)).ok_or_else(|| malformed(object, param, written, wanted))
    }
}
