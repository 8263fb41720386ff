//! Computes `y += a * x` with checked calls and owned handles, and checks the result.

use std::error::Error;
use std::ffi::CStr;
use std::ptr::{null, null_mut};

use cl_core::cl_sys::{CL_DEVICE_TYPE_ALL, CL_MEM_COPY_HOST_PTR, cl_device_id, cl_kernel};
use cl_core::{Events, call, info};

const SOURCE: &CStr = c"
kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

const N: usize = 1024;

fn first_device() -> Result<cl_device_id, Box<dyn Error>> {
    let mut count = 0;
    // SAFETY: each list has room for the number of handles asked for.
    unsafe {
        call::get_platform_ids(0, null_mut(), &mut count)?;
        let mut platforms = vec![null_mut(); count as usize];
        call::get_platform_ids(count, platforms.as_mut_ptr(), null_mut())?;
        for platform in platforms {
            let mut device = null_mut();
            if call::get_device_ids(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())
                .is_ok()
            {
                return Ok(device);
            }
        }
    }
    Err("no OpenCL device was found".into())
}

/// # Safety
///
/// The kernel is live, and its parameter `index` takes a `T`.
unsafe fn set_arg<T>(kernel: cl_kernel, index: u32, value: T) -> cl_core::Result<()> {
    // SAFETY: the pointer and the size are those of `value`; the caller vouches for the rest.
    unsafe { call::set_kernel_arg(kernel, index, size_of::<T>(), (&raw const value).cast()) }
}

fn main() -> Result<(), Box<dyn Error>> {
    let device = first_device()?;
    let mut x: [f32; N] = std::array::from_fn(|i| i as f32);
    let mut y = [1.0_f32; N];
    let (x_ptr, y_ptr) = (x.as_mut_ptr().cast(), y.as_mut_ptr().cast());
    let (a, bytes, none) = (2.0_f32, size_of_val(&x), Events::default);

    // SAFETY: every object is owned until the block ends. The arguments match the kernel, whose
    // work-item i touches element i of two N-element buffers, and the read blocks.
    let name = unsafe {
        let context = call::create_context(null(), &[device], None, null_mut())?;
        let queue = call::create_command_queue(context.as_raw(), device, 0)?;
        let program =
            call::create_program_with_source(context.as_raw(), &[SOURCE.as_ptr()], null())?;
        call::build_program(program.as_raw(), &[device], null(), None, null_mut())?;
        let kernel = call::create_kernel(program.as_raw(), c"saxpy".as_ptr())?;
        let x_mem = call::create_buffer(context.as_raw(), CL_MEM_COPY_HOST_PTR, bytes, x_ptr)?;
        let y_mem = call::create_buffer(context.as_raw(), CL_MEM_COPY_HOST_PTR, bytes, y_ptr)?;

        let (queue, kernel) = (queue.as_raw(), kernel.as_raw());
        set_arg(kernel, 0, y_mem.as_raw())?;
        set_arg(kernel, 1, x_mem.as_raw())?;
        set_arg(kernel, 2, a)?;
        call::enqueue_nd_range_kernel(queue, kernel, 1, null(), &N, null(), none())?;
        call::enqueue_read_buffer(queue, y_mem.as_raw(), true, 0, bytes, y_ptr, none())?;
        info::device::name(device)?
    };

    assert_eq!(y, x.map(|x| 1.0 + a * x));
    println!("saxpy gave the right result for {N} elements on {name}");
    Ok(())
}
