//! What the driver knows about an allocation of USM.

use std::ffi::c_void;

use cl_core::{
    call,
    cl_sys::{self, cl_context, cl_device_id, ext::IntelUnifiedSharedMemory},
    info::{self, Queryable},
};

use super::{Shared, SharedKind};
use crate::{Device, Error, Result};

/// The driver's description of an allocation of USM.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if let Err(lack) = SharedKind::DeviceUsm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let info = Shared::<f32>::zeroed(&queue, SharedKind::DeviceUsm, 256)?.allocation_info()?;
/// assert_eq!((info.kind, info.size), (Some(SharedKind::DeviceUsm), 1024));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AllocationInfo {
    /// Its kind, unless the driver names one that this crate does not know.
    pub kind: Option<SharedKind>,
    /// The address of its first byte.
    pub base: usize,
    /// Its size in bytes, which can exceed that of the elements.
    pub size: usize,
    /// The device that it belongs to, which host memory lacks.
    pub device: Option<Device>,
}

#[derive(Clone, Copy)]
struct Address<'a>(&'a IntelUnifiedSharedMemory, cl_context, *const c_void);

impl Queryable for Address<'_> {
    const CALL: &'static str = "clGetMemAllocInfoINTEL";

    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> cl_core::Result<()> {
        // SAFETY: the caller vouches for the context and for the `size` bytes behind `value`.
        unsafe {
            call::get_mem_alloc_info_intel(self.0, self.1, self.2, param, size, value, size_ret)
        }
    }
}

impl<T> Shared<T> {
    /// Asks the driver about an allocation of USM.
    ///
    /// # Errors
    /// Fails for SVM, which has no such queries, or if the driver does.
    #[doc(alias = "clGetMemAllocInfoINTEL")]
    pub fn allocation_info(&self) -> Result<AllocationInfo> {
        let Some(usm) = self.memory.usm() else {
            return Err(Error::invalid(format!(
                "only USM has allocation queries, not {:?}",
                self.kind()
            )));
        };
        let context = self.memory.context();
        let address = Address(usm, context.raw(), self.memory.at(0));
        // SAFETY: `self` keeps the context and the memory alive, and no query takes pointers.
        let (kind, base, size, owner) = unsafe {
            (
                info::query::<u32>(address, cl_sys::CL_MEM_ALLOC_TYPE_INTEL)?,
                info::query(address, cl_sys::CL_MEM_ALLOC_BASE_PTR_INTEL)?,
                info::query(address, cl_sys::CL_MEM_ALLOC_SIZE_INTEL)?,
                info::query::<cl_device_id>(address, cl_sys::CL_MEM_ALLOC_DEVICE_INTEL)?,
            )
        };
        let kind = match kind {
            cl_sys::CL_MEM_TYPE_HOST_INTEL => Some(SharedKind::HostUsm),
            cl_sys::CL_MEM_TYPE_DEVICE_INTEL => Some(SharedKind::DeviceUsm),
            cl_sys::CL_MEM_TYPE_SHARED_INTEL => Some(SharedKind::SharedUsm),
            _ => None,
        };
        let device = context
            .devices
            .iter()
            .find(|device| device.as_raw() == owner);
        let device = device
            .filter(|_| kind != Some(SharedKind::HostUsm))
            .cloned();
        Ok(AllocationInfo {
            kind,
            base,
            size,
            device,
        })
    }
}
