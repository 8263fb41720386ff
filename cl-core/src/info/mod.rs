//! Typed queries: a module for each kind of object, with a function for each constant.
//!
//! A function has its constant's name, in lower case and without the prefix. [`query`] asks for any
//! other constant.
//!
//! ```
//! # use cl_core::{call, cl_sys, info};
//! # use std::ptr::null_mut;
//! # let (mut platform, mut device) = (null_mut(), null_mut());
//! // SAFETY: the device is a root device, which lives for ever.
//! unsafe {
//! #   call::get_platform_ids(1, &mut platform, null_mut())?;
//! #   call::get_device_ids(platform, cl_sys::CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut())?;
//!     let units = info::device::max_compute_units(device)?;
//!     assert_eq!(units, info::query::<u32>(device, cl_sys::CL_DEVICE_MAX_COMPUTE_UNITS)?);
//! }
//! # Ok::<(), cl_core::Error>(())
//! ```

mod binaries;
mod decode;
mod query;
#[doc(hidden)]
pub mod rows;

pub use decode::Decode;
pub use query::{Build, Image, KernelArg, Pipe, Profiling, Queryable, SubGroup, WorkGroup, query};

/// Makes a module of functions from each table of rows.
macro_rules! modules {
    ($(#[$doc:meta] $name:ident $params:tt => $object:expr $(, and $extra:path)?;)*) => {$(
        #[$doc]
        pub mod $name {
            $(pub use $extra;)?
            super::rows::$name!(functions, $params, $object;);
        }
    )*};
}

macro_rules! functions {
    ($params:tt, $object:expr; $(
        $section:ident { $(#[$doc:meta] $constant:ident $method:ident: $ty:ty, $needs:tt;)* }
    )*) => {$($(
        #[$doc]
        ///
        #[doc = $crate::describe_query!($constant $needs)]
        ///
        /// # Errors
        ///
        /// The driver refuses the query, or its answer has the wrong size.
        ///
        /// # Safety
        ///
        /// Each handle is live and of the kind that this module is for, and the driver's version
        /// has the module's `clGet…Info` function.
        #[inline]
        pub unsafe fn $method $params -> $crate::Result<$ty> {
            // SAFETY: the caller vouches for the handles, and this query takes no pointers.
            unsafe { super::query($object, cl_sys::$constant) }
        }
    )*)*};
}

modules! {
    /// Queries of a platform.
    platform(platform: cl_sys::cl_platform_id) => platform;
    /// Queries of a device.
    device(device: cl_sys::cl_device_id) => device;
    /// Queries of a context.
    context(context: cl_sys::cl_context) => context;
    /// Queries of a command queue.
    queue(queue: cl_sys::cl_command_queue) => queue;
    /// Queries of any memory object.
    mem(mem: cl_sys::cl_mem) => mem;
    /// Queries of an image.
    image(image: cl_sys::cl_mem) => super::Image(image);
    /// Queries of a pipe. They need OpenCL 2.0.
    pipe(pipe: cl_sys::cl_mem) => super::Pipe(pipe);
    /// Queries of a sampler.
    sampler(sampler: cl_sys::cl_sampler) => sampler;
    /// Queries of a program.
    program(program: cl_sys::cl_program) => program, and super::binaries::binaries;
    /// Queries of a program's build for one device.
    build(program: cl_sys::cl_program, device: cl_sys::cl_device_id)
        => super::Build(program, device);
    /// Queries of a kernel.
    kernel(kernel: cl_sys::cl_kernel) => kernel;
    /// Queries of a kernel's parameter. They need OpenCL 1.2.
    kernel_arg(kernel: cl_sys::cl_kernel, index: u32) => super::KernelArg(kernel, index);
    /// Queries of a kernel's work-groups on one device.
    work_group(kernel: cl_sys::cl_kernel, device: cl_sys::cl_device_id)
        => super::WorkGroup(kernel, device);
    /// Queries of a kernel's sub-groups on one device. They need OpenCL 2.1.
    sub_group(kernel: cl_sys::cl_kernel, device: cl_sys::cl_device_id, input: &[usize])
        => super::SubGroup(kernel, device, input);
    /// Queries of an event.
    event(event: cl_sys::cl_event) => event;
    /// The device's clock, in nanoseconds, at each stage of an event's command.
    profiling(event: cl_sys::cl_event) => super::Profiling(event);
}
