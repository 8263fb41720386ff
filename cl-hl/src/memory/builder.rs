//! Allocating buffers.

use std::{ffi::c_void, mem::MaybeUninit, ptr, sync::Arc};

use bytemuck::Pod;
use cl_core::{
    Owned, Version, call,
    cl_sys::{cl_mem, cl_mem_properties},
    types::{DeviceType, MemFlags},
};

use super::{Buffer, Memory};
use crate::{Context, Error, Queue, Result, context::ContextCore, util::at_most};

const KERNEL_ACCESS: MemFlags = MemFlags::READ_WRITE
    .union(MemFlags::READ_ONLY)
    .union(MemFlags::WRITE_ONLY);
const HOST_ACCESS: MemFlags = MemFlags::HOST_READ_ONLY
    .union(MemFlags::HOST_WRITE_ONLY)
    .union(MemFlags::HOST_NO_ACCESS);

/// Creates buffers with access flags or properties.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let table = BufferBuilder::new().flags(MemFlags::READ_ONLY).from_slice(&queue, &[1u8, 2, 4])?;
/// assert!(table.flags()?.contains(MemFlags::READ_ONLY));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct BufferBuilder {
    pub(crate) flags: MemFlags,
    /// Pairs of name and value, without the terminator.
    properties: Vec<cl_mem_properties>,
}

impl Default for BufferBuilder {
    fn default() -> Self {
        Self::new()
    }
}

impl BufferBuilder {
    /// Starts with a buffer that kernels and the host may read and write.
    pub fn new() -> Self {
        Self {
            flags: MemFlags::READ_WRITE,
            properties: Vec::new(),
        }
    }

    /// Sets who may access the buffer: at most one flag for kernels and one for the host,
    /// and `ALLOC_HOST_PTR` to place it in host memory.
    pub fn flags(mut self, flags: MemFlags) -> Self {
        self.flags = flags;
        self
    }

    /// Adds a property that an extension defines. Properties need OpenCL 3.0.
    ///
    /// # Safety
    /// The devices support the property, its value meets its specification, and it does not
    /// give anything else access to the buffer's memory.
    pub unsafe fn property(mut self, name: cl_mem_properties, value: cl_mem_properties) -> Self {
        self.properties.extend([name, value]);
        self
    }

    /// Creates a buffer of `len` zeros.
    ///
    /// # Errors
    /// Fails if the flags are not of the kinds above, the size is over the devices' limit, or
    /// the driver refuses.
    pub fn zeroed<T: Pod>(&self, queue: &Queue, len: usize) -> Result<Buffer<T>> {
        self.uninit(queue.context(), len)?
            .init_with_value(queue, T::zeroed())
    }

    /// Creates a buffer that a kernel is about to fill.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn uninit<T: Pod>(&self, context: &Context, len: usize) -> Result<Buffer<MaybeUninit<T>>> {
        Ok(Buffer::new(
            self.allocate_uninit::<T>(&context.core, len)?,
            len,
        ))
    }

    pub(crate) fn allocate_uninit<T>(
        &self,
        context: &Arc<ContextCore>,
        len: usize,
    ) -> Result<Memory> {
        // SAFETY: no host memory is given.
        unsafe { self.allocate::<T>(context, len, MemFlags::empty(), ptr::null_mut()) }
    }

    /// Has the driver copy `data`, which is not empty, with no command.
    pub(crate) fn copy_of<T: Pod>(&self, context: &Arc<ContextCore>, data: &[T]) -> Result<Memory> {
        let host = data.as_ptr().cast_mut().cast();
        // SAFETY: the driver only reads `data`, and only during the call.
        unsafe { self.allocate::<T>(context, data.len(), MemFlags::COPY_HOST_PTR, host) }
    }

    /// Allocates `len` elements.
    ///
    /// # Safety
    /// `host` is null, or is `len` elements of some size that meet the demands of `host_flag`.
    #[doc(alias = "clCreateBuffer", alias = "clCreateBufferWithProperties")]
    pub(crate) unsafe fn allocate<T>(
        &self,
        context: &Arc<ContextCore>,
        len: usize,
        host_flag: MemFlags,
        host: *mut c_void,
    ) -> Result<Memory> {
        self.check_flags("a buffer")?;
        let bytes = allocation_size::<T>(context, len)?;
        let (flags, raw) = (self.flags | host_flag, context.raw());
        let bits = (self.driver_flags(context, flags)?).bits();
        // SAFETY: the context is live, the caller vouches for `host`, and `property` for the list.
        let handle = self.create(context, "a buffer with properties", |list| unsafe {
            match list {
                None => call::create_buffer(raw, bits, bytes, host),
                Some(list) => call::create_buffer_with_properties(raw, list, bits, bytes, host),
            }
        });
        let handle =
            handle.map_err(|error| error.with_detail(format_args!("{bytes} bytes, {flags:?}")))?;
        #[cfg(feature = "tracing")]
        tracing::debug!(bytes, ?flags, "allocate");
        let mut memory = Memory::new(handle, context, flags);
        if host_flag == MemFlags::USE_HOST_PTR {
            memory.host_address = host.addr();
        }
        Ok(memory)
    }

    /// Makes a creating call with the terminated list of properties, if there are any. `feature`
    /// names that case in an error.
    pub(crate) fn create(
        &self,
        context: &ContextCore,
        feature: &'static str,
        call: impl Fn(Option<*const cl_mem_properties>) -> cl_core::Result<Owned<cl_mem>>,
    ) -> Result<Owned<cl_mem>> {
        if self.properties.is_empty() {
            return Ok(context.retry_after_trim(|| call(None))?);
        }
        context.require_version(feature, Version::V3_0)?;
        let list = [&self.properties[..], &[0]].concat();
        Ok(context.retry_after_trim(|| call(Some(list.as_ptr())))?)
    }

    /// Returns the flags to create memory with, given those that it is meant to have.
    ///
    /// PoCL allocates at the first use, and crashes if that fails. `ALLOC_HOST_PTR` makes it
    /// allocate at once, and on a CPU changes nothing else. A property may forbid that flag.
    pub(crate) fn driver_flags(&self, context: &ContextCore, flags: MemFlags) -> Result<MemFlags> {
        let may_add = self.properties.is_empty() && !flags.contains(MemFlags::USE_HOST_PTR);
        if !(context.quirks.crashes_when_allocation_fails && may_add) {
            return Ok(flags);
        }
        for device in &context.devices {
            if !(device.device_type()?.contains(DeviceType::CPU) && device.host_unified_memory()?) {
                return Ok(flags);
            }
        }
        Ok(flags | MemFlags::ALLOC_HOST_PTR)
    }

    /// Checks the flags that a user gave for `what`.
    pub(crate) fn check_flags(&self, what: &str) -> Result<()> {
        let flags = self.flags;
        let several = |group: MemFlags| (flags & group).bits().count_ones() > 1;
        let allowed = KERNEL_ACCESS | HOST_ACCESS | MemFlags::ALLOC_HOST_PTR;
        if !allowed.contains(flags) || several(KERNEL_ACCESS) || several(HOST_ACCESS) {
            return Err(Error::invalid(format!(
                "{what} takes one kernel access flag, one host access flag and ALLOC_HOST_PTR, not {flags:?}"
            )));
        }
        Ok(())
    }
}

/// Returns the bytes to allocate for `len` elements: never none, which drivers refuse.
pub(crate) fn allocation_size<T>(context: &ContextCore, len: usize) -> Result<usize> {
    let asked = len.max(1) as u128 * size_of::<T>().max(1) as u128;
    Ok(at_most(
        "the allocation's size in bytes",
        asked,
        context.max_allocation,
    )? as usize)
}
