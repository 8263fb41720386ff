//! Computes `y += a * x` through the raw entry points, and checks the result.

use std::error::Error;
use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};

use cl_sys::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const SOURCE: &CStr = c"
kernel void saxpy(global float *y, global const float *x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

const N: usize = 1024;

/// Calls an entry point that returns a status.
macro_rules! call {
    ($cl:ident.$name:ident($($arg:expr),*)) => {
        check(stringify!($name), $cl.$name.ok_or(concat!("no ", stringify!($name)))?($($arg),*))?
    };
}

/// Calls an entry point that returns an object, and its status through a last parameter.
macro_rules! create {
    ($cl:ident.$name:ident($($arg:expr),*)) => {{
        let mut status = CL_SUCCESS;
        let object = $cl.$name.ok_or(concat!("no ", stringify!($name)))?($($arg,)* &mut status);
        check(stringify!($name), status)?;
        object
    }};
}

fn check(call: &str, status: cl_int) -> Result<()> {
    match status {
        CL_SUCCESS => Ok(()),
        _ => Err(format!("{call} failed with status {status}").into()),
    }
}

fn first_device(cl: &Core) -> Result<cl_device_id> {
    let mut count = 0;
    // SAFETY: each list has room for the number of handles asked for.
    unsafe {
        call!(cl.clGetPlatformIDs(0, null_mut(), &mut count));
        let mut platforms = vec![null_mut(); count as usize];
        call!(cl.clGetPlatformIDs(count, platforms.as_mut_ptr(), null_mut()));
        let get_devices = cl.clGetDeviceIDs.ok_or("no clGetDeviceIDs")?;
        for platform in platforms {
            let mut device = null_mut();
            if get_devices(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) == CL_SUCCESS {
                return Ok(device);
            }
        }
    }
    Err("no OpenCL device was found".into())
}

fn main() -> Result<()> {
    let cl = cl_sys::open()?;
    let device = first_device(&cl)?;
    let mut x: [f32; N] = std::array::from_fn(|i| i as f32);
    let mut y = [1.0_f32; N];
    let a = 2.0_f32;
    let (x_ptr, y_ptr): (*mut c_void, *mut c_void) = (x.as_mut_ptr().cast(), y.as_mut_ptr().cast());
    let (bytes, flags) = (size_of_val(&x), CL_MEM_COPY_HOST_PTR);

    // SAFETY: every object is used between its creation and its release. The arguments match the
    // kernel, whose work-item i touches element i of two N-element buffers, and the read blocks.
    unsafe {
        let context = create!(cl.clCreateContext(null(), 1, &device, None, null_mut()));
        let queue = create!(cl.clCreateCommandQueue(context, device, 0));
        let source = &mut SOURCE.as_ptr();
        let program = create!(cl.clCreateProgramWithSource(context, 1, source, null()));
        call!(cl.clBuildProgram(program, 1, &device, null(), None, null_mut()));
        let kernel = create!(cl.clCreateKernel(program, c"saxpy".as_ptr()));
        let x_mem = create!(cl.clCreateBuffer(context, flags, bytes, x_ptr));
        let y_mem = create!(cl.clCreateBuffer(context, flags, bytes, y_ptr));

        call!(cl.clSetKernelArg(kernel, 0, size_of::<cl_mem>(), (&raw const y_mem).cast()));
        call!(cl.clSetKernelArg(kernel, 1, size_of::<cl_mem>(), (&raw const x_mem).cast()));
        call!(cl.clSetKernelArg(kernel, 2, size_of::<f32>(), (&raw const a).cast()));
        let no_event = null_mut();
        call!(cl.clEnqueueNDRangeKernel(queue, kernel, 1, null(), &N, null(), 0, null(), no_event));
        call!(cl.clEnqueueReadBuffer(queue, y_mem, CL_TRUE, 0, bytes, y_ptr, 0, null(), no_event));

        call!(cl.clReleaseMemObject(y_mem));
        call!(cl.clReleaseMemObject(x_mem));
        call!(cl.clReleaseKernel(kernel));
        call!(cl.clReleaseProgram(program));
        call!(cl.clReleaseCommandQueue(queue));
        call!(cl.clReleaseContext(context));
    }

    assert_eq!(y, x.map(|x| 1.0 + a * x));
    println!("saxpy gave the right result for {N} elements");
    Ok(())
}
