//! What a kernel needs and prefers on one device.

use std::{ffi::c_void, ptr};

use cl_core::{
    Version, call,
    cl_sys::{self, cl_device_id, cl_kernel, ext::KhrSubgroups},
    info,
};

use super::{Binder, Extent, Kernel, KernelArgs, NdRange};
use crate::{Device, Error, Mode, Queue, Result};

impl Kernel {
    /// Gives access to the kernel's work-group limits and memory use on one device.
    ///
    /// # Errors
    /// Fails if the device is not one of the context's.
    pub fn work_group<'a>(&'a self, device: &'a Device) -> Result<WorkGroupInfo<'a>> {
        self.handle.context.require_member(device)?;
        Ok(WorkGroupInfo {
            kernel: self,
            device,
        })
    }

    /// Gives access to how one device divides the kernel's work-groups into sub-groups.
    ///
    /// # Errors
    /// Fails if the device is not one of the context's, or has no sub-groups.
    pub fn sub_groups<'a>(&'a self, device: &'a Device) -> Result<SubGroupInfo<'a>> {
        self.handle.context.require_member(device)?;
        let is_core = device.api_version() >= Version::V2_1 && device.max_num_sub_groups()? > 0;
        if !is_core && !device.has_extension("cl_khr_subgroups") {
            return Err(device.unsupported("sub-groups"));
        }
        Ok(SubGroupInfo {
            kernel: self,
            device,
        })
    }

    /// Returns the work-group size that the driver would choose for this launch, without running it.
    ///
    /// # Errors
    /// Fails if the device has neither OpenCL 3.1 nor `cl_khr_suggested_local_work_size`, if the
    /// range is empty, or if [`launch`](Self::launch) would refuse the arguments.
    #[doc(
        alias = "clGetKernelSuggestedLocalWorkSize",
        alias = "clGetKernelSuggestedLocalWorkSizeKHR"
    )]
    pub fn suggested_local_size<M: Mode, const D: usize>(
        &mut self,
        queue: &Queue<M>,
        range: impl Into<NdRange<D>>,
        args: impl KernelArgs,
    ) -> Result<[usize; D]> {
        const EXTENSION: &str = "cl_khr_suggested_local_work_size";
        const {
            assert!(
                D > 0,
                "the result needs a range of a fixed number of dimensions"
            )
        };
        let (device, range, raw) = (queue.device(), range.into().0, self.raw());
        // Intel's runtime crashes in the core call, so the extension comes first.
        let table = if device.has_extension(EXTENSION) {
            Some(device.platform().extension()?)
        } else {
            let feature = "a suggested local size without cl_khr_suggested_local_work_size";
            device.require_version(feature, Version::V3_1)?;
            None
        };
        if !range.has_work()? {
            return Err(Error::invalid(format!(
                "{range:?} is empty, so it has no work-groups"
            )));
        }
        // The driver reads the arguments, and those of the last launch may be gone.
        let args = KernelArgs::bindings(args);
        let _binder = Binder::bind_all(self, &queue.core, &args, None)?;
        let ((offset, global, _), mut local) = (range.pointers(), [0; 3]);
        let (queue, out) = (queue.core.raw(), local.as_mut_ptr());
        // SAFETY: the device has the call, every argument is set and borrowed, and each array has
        // at least `D` entries.
        unsafe {
            match &table {
                Some(table) => call::get_kernel_suggested_local_work_size_khr(
                    table, queue, raw, D as u32, offset, global, out,
                ),
                None => call::get_kernel_suggested_local_work_size(
                    queue, raw, D as u32, offset, global, out,
                ),
            }
        }?;
        Ok(std::array::from_fn(|dimension| local[dimension]))
    }
}

/// Asks the driver about a kernel's work-groups on one device.
///
/// ```
/// # use cl_hl::*;
/// # let device = Device::best()?;
/// # let context = Context::new(&device)?;
/// let source = "kernel __attribute__((reqd_work_group_size(4, 2, 1))) void tile() {}";
/// let tile = Program::build(&context, source)?.kernel("tile")?;
/// assert_eq!(tile.work_group(&device)?.compile_work_group_size()?, [4, 2, 1]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias = "clGetKernelWorkGroupInfo")]
pub struct WorkGroupInfo<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
}

impl WorkGroupInfo<'_> {
    crate::info::methods!(work_group);

    fn info_target(&self) -> info::WorkGroup {
        info::WorkGroup(self.kernel.raw(), self.device.as_raw())
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.device.require_version(feature, needed)
    }
}

/// Asks the driver about a kernel's sub-groups on one device.
///
/// ```
/// # use cl_hl::*;
/// # let device = Device::best()?;
/// # let context = Context::new(&device)?;
/// let kernel = Program::build(&context, "kernel void f() {}")?.kernel("f")?;
/// if let Ok(sub_groups) = kernel.sub_groups(&device) {
///     assert!(sub_groups.count([8, 8])? * sub_groups.max_size([8, 8])? >= 64);
/// }
/// # else { println!("skipped: the device has no sub-group queries") }
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(
    alias = "clGetKernelSubGroupInfo",
    alias = "clGetKernelSubGroupInfoKHR"
)]
pub struct SubGroupInfo<'a> {
    kernel: &'a Kernel,
    device: &'a Device,
}

impl SubGroupInfo<'_> {
    /// Returns the size of the largest sub-group in a work-group of this size.
    ///
    /// # Errors
    /// Fails if the work-group is empty or too large, or if the driver does.
    #[doc(alias = "CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE")]
    pub fn max_size<const D: usize>(&self, local: impl Extent<D>) -> Result<usize> {
        self.for_work_group(cl_sys::CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, local)
    }

    /// Returns the number of sub-groups in a work-group of this size.
    ///
    /// # Errors
    /// As [`max_size`](Self::max_size).
    #[doc(alias = "CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE")]
    pub fn count<const D: usize>(&self, local: impl Extent<D>) -> Result<usize> {
        self.for_work_group(cl_sys::CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, local)
    }

    /// Returns a work-group size that has `count` sub-groups, if there is one.
    ///
    /// # Errors
    /// Fails before OpenCL 2.1, or if the driver does.
    #[doc(alias = "CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT")]
    pub fn local_size_for(&self, count: usize) -> Result<Option<[usize; 3]>> {
        // Drivers divide by the count.
        if !(1..=self.max_count()?).contains(&count) {
            return Ok(None);
        }
        let size: [usize; 3] =
            self.ask(cl_sys::CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[count])?;
        Ok((!size.contains(&0)).then_some(size))
    }

    /// Returns the most sub-groups that a work-group may have.
    ///
    /// # Errors
    /// Fails before OpenCL 2.1, or if the driver does.
    #[doc(alias = "CL_KERNEL_MAX_NUM_SUB_GROUPS")]
    pub fn max_count(&self) -> Result<usize> {
        self.ask(cl_sys::CL_KERNEL_MAX_NUM_SUB_GROUPS, &[])
    }

    /// Returns the number of sub-groups that the kernel demands, if it does.
    ///
    /// # Errors
    /// Fails before OpenCL 2.1, or if the driver does.
    #[doc(alias = "CL_KERNEL_COMPILE_NUM_SUB_GROUPS")]
    pub fn required_count(&self) -> Result<Option<usize>> {
        let count: usize = self.ask(cl_sys::CL_KERNEL_COMPILE_NUM_SUB_GROUPS, &[])?;
        Ok((count > 0).then_some(count))
    }

    fn for_work_group<const D: usize>(&self, param: u32, local: impl Extent<D>) -> Result<usize> {
        let range = NdRange::new(local);
        let local = range.global();
        if !range.0.has_work()? {
            return Err(Error::invalid(format!(
                "a work-group of {local:?} is empty"
            )));
        }
        if self.device.api_version() >= Version::V2_1 {
            return self.ask(param, &local);
        }
        let table = self.device.platform().extension()?;
        let target = Extension(table, self.kernel.raw(), self.device.as_raw(), &local);
        // SAFETY: the kernel and the device are live, and the extension has both such queries.
        Ok(unsafe { info::query(target, param) }?)
    }

    fn ask<T: info::Decode>(&self, param: u32, input: &[usize]) -> Result<T> {
        self.device
            .require_version("this sub-group query", Version::V2_1)?;
        let target = info::SubGroup(self.kernel.raw(), self.device.as_raw(), input);
        // SAFETY: the kernel and the device are live, and the device has the call.
        unsafe { info::query(target, param) }.map_err(|error| {
            Error::from(error).with_detail(format_args!("query {param:#06X} of {input:?}"))
        })
    }
}

/// Asks through `cl_khr_subgroups`, for a device older than OpenCL 2.1.
struct Extension<'a>(KhrSubgroups, cl_kernel, cl_device_id, &'a [usize]);

impl info::Queryable for Extension<'_> {
    const CALL: &'static str = "clGetKernelSubGroupInfoKHR";

    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> cl_core::Result<()> {
        let Self(table, kernel, device, input) = self;
        let (bytes, input) = (size_of_val(*input), ptr::from_ref(*input).cast());
        // SAFETY: the caller vouches for the handles and for the room behind `value`.
        unsafe {
            call::get_kernel_sub_group_info_khr(
                table, *kernel, *device, param, bytes, input, size, value, size_ret,
            )
        }
    }
}
