//! Pipes: queues of packets between kernels.

use std::{fmt, marker::PhantomData, ptr};

use bytemuck::Pod;
use cl_core::{
    Owned, Version, call,
    cl_sys::{cl_mem, cl_pipe_info, cl_pipe_properties},
    info,
    types::{MemFlags, MemObjectType},
};

use super::{ClMem, Memory, Sealed};
use crate::{Context, Error, Result, raw::raw_handle, util::at_most};

/// The packet type of a [`Pipe`] whose packet size is chosen at run time.
#[derive(Debug)]
pub enum Untyped {}

/// Carries packets from kernels that write it to kernels that read it. The host can do neither.
///
/// Pass `&mut pipe` to both kinds of kernel, built with `-cl-std=CL2.0` or later. A launch is
/// refused if the kernel's packet is a built-in type of another size; for a struct, the size is
/// part of the launch's contract.
///
/// On Intel's CPU runtime one failed `read_pipe` or `write_pipe` jams the pipe, so never write
/// to a full one or read from an empty one.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// match Pipe::<u32>::with_capacity(&context, 1000) {
///     Ok(pipe) => assert_eq!(pipe.pipe_packet_size()?, 4),
///     Err(lack) if !context.devices()[0].supports_pipes() => println!("skipped: {lack}"),
///     Err(error) => return Err(error),
/// }
/// # Ok::<(), Error>(())
/// ```
pub struct Pipe<T = Untyped> {
    pub(crate) memory: Memory,
    /// What the user asked for, which the driver may have been told more than.
    pub(crate) packet_size: u32,
    packet: PhantomData<fn() -> T>,
}

impl Pipe {
    /// Creates a pipe for `max_packets` packets of `packet_size` bytes.
    ///
    /// `flags` may hold `READ_WRITE` and `HOST_NO_ACCESS`; empty means both.
    ///
    /// # Errors
    /// Fails if a device of the context has no pipes, a size is zero or over the device's limit,
    /// the whole is 4 GiB or more, or the driver refuses.
    #[doc(alias = "clCreatePipe")]
    pub fn create(
        context: &Context,
        flags: MemFlags,
        packet_size: u32,
        max_packets: u32,
    ) -> Result<Self> {
        Self::allocate(context, flags, packet_size as usize, max_packets)
    }
}

impl<T: Pod> Pipe<T> {
    /// Creates a pipe that holds `packets` values of `T`.
    ///
    /// # Errors
    /// As [`Pipe::create`].
    pub fn with_capacity(context: &Context, packets: u32) -> Result<Self> {
        Self::allocate(context, MemFlags::empty(), size_of::<T>(), packets)
    }
}

impl<T> Pipe<T> {
    fn allocate(
        context: &Context,
        flags: MemFlags,
        packet_size: usize,
        packets: u32,
    ) -> Result<Self> {
        let mut size_limit = u32::MAX;
        for device in context.devices() {
            device.require_version("creating pipes", Version::V2_0)?;
            if !device.supports_pipes() {
                return Err(device.unsupported("pipes"));
            }
            size_limit = size_limit.min(device.pipe_max_packet_size()?);
        }
        if !(MemFlags::READ_WRITE | MemFlags::HOST_NO_ACCESS).contains(flags) {
            return Err(Error::invalid(format!(
                "a pipe takes READ_WRITE and HOST_NO_ACCESS, not {flags:?}"
            )));
        }
        if packet_size == 0 || packets == 0 {
            return Err(Error::invalid(format!(
                "a pipe of {packets} packets of {packet_size} bytes is empty"
            )));
        }
        let asked = at_most("the packet size", packet_size as u128, size_limit.into())? as u32;
        let padded = super::pipe_padding::padded_size(&context.core, asked, packets);
        let what = "the packet size, with the padding that this driver needs,";
        let padded = at_most(what, padded.into(), size_limit.into())? as u32;
        let byte_limit = context
            .core
            .max_allocation
            .min(super::pipe_padding::MAX_BYTES);
        at_most(
            "the pipe's size in bytes",
            u128::from(padded) * u128::from(packets),
            byte_limit,
        )?;

        // SAFETY: every device of the live context has pipes, and no properties are defined.
        let handle = context.core.retry_after_trim(|| unsafe {
            call::create_pipe(context.as_raw(), flags.bits(), padded, packets, ptr::null())
        })?;
        let memory = Memory::new(handle, &context.core, flags);
        if padded != asked {
            super::pipe_padding::remember_size(&memory, asked)?;
        }
        Ok(Self {
            memory,
            packet_size: asked,
            packet: PhantomData,
        })
    }

    /// Returns the packet size in bytes that the pipe was created with.
    ///
    /// # Errors
    /// Fails if the driver's query does.
    pub fn pipe_packet_size(&self) -> Result<u32> {
        // SAFETY: `self` keeps the pipe alive.
        Ok(self
            .packet_size
            .min(unsafe { info::pipe::packet_size(self.raw()) }?))
    }

    /// Returns how many packets the pipe holds.
    ///
    /// # Errors
    /// Fails if the driver's query does.
    pub fn pipe_max_packets(&self) -> Result<u32> {
        // SAFETY: `self` keeps the pipe alive.
        Ok(unsafe { info::pipe::max_packets(self.raw()) }?)
    }

    /// Returns the property list it was created with; empty before OpenCL 3.0.
    ///
    /// # Errors
    /// Fails if the driver's query does.
    pub fn pipe_properties(&self) -> Result<Vec<cl_pipe_properties>> {
        if !self.memory.has(Version::V3_0) {
            return Ok(Vec::new());
        }
        // SAFETY: `self` keeps the pipe alive, and the platform has the query.
        Ok(unsafe { info::pipe::properties(self.raw()) }?)
    }

    /// Returns the bytes that answer any `CL_PIPE_*` query, where a packet size includes padding.
    ///
    /// # Errors
    /// Fails if the driver's query does.
    #[doc(alias = "clGetPipeInfo")]
    pub fn get_data(&self, param: cl_pipe_info) -> Result<Vec<u8>> {
        // SAFETY: `self` keeps the pipe alive, and no pipe query reads its output.
        Ok(unsafe { info::query(info::Pipe(self.raw()), param) }?)
    }

    raw_handle!(
        cl_mem,
        "No command that uses it is pending, and nothing else uses it while the result is used. \
         On Intel's CPU runtime this crate created it: other pipes overrun their memory there."
    );

    fn raw(&self) -> cl_mem {
        self.memory.raw()
    }

    fn adopt(handle: Owned<cl_mem>) -> Result<Self> {
        let memory = Memory::adopt(handle, MemObjectType::Pipe)?;
        let packet_size = match super::pipe_padding::recall_size(&memory) {
            Some(asked) => asked,
            // SAFETY: `memory` keeps the object alive, and it is a pipe.
            None => unsafe { info::pipe::packet_size(memory.raw()) }?,
        };
        // Only `Untyped` has no size.
        if ![0, packet_size as usize].contains(&size_of::<T>()) {
            let (name, size) = (std::any::type_name::<T>(), size_of::<T>());
            return Err(Error::invalid(format!(
                "the pipe's packets have {packet_size} bytes, `{name}` has {size}"
            )));
        }
        Ok(Self {
            memory,
            packet_size,
            packet: PhantomData,
        })
    }
}

/// Hands the reference over, as [`Pipe::into_raw`] does.
impl<T> From<Pipe<T>> for cl_mem {
    fn from(pipe: Pipe<T>) -> Self {
        pipe.into_raw()
    }
}

impl<T> Sealed for Pipe<T> {
    fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl<T> ClMem for Pipe<T> {}

impl<T> fmt::Debug for Pipe<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pipe")
            .field("raw", &self.raw())
            .field("packet_size", &self.packet_size)
            .field("max_packets", &self.pipe_max_packets().ok())
            .finish()
    }
}
