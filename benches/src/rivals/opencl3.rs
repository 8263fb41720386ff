//! The opencl3 crate.

use std::ptr::{null_mut, slice_from_raw_parts_mut};

use anyhow::{Error, Result};
use opencl3::{
    command_queue::CommandQueue,
    context::Context,
    device::Device,
    kernel::{ExecuteKernel, Kernel},
    memory::{Buffer, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_ALLOC_HOST_PTR, CL_MEM_READ_WRITE, ClMem},
    program::Program,
    types::CL_BLOCKING,
};

use super::{Mapping, Pinned, Rival};

pub struct Opencl3 {
    pub queue: CommandQueue,
    pub context: Context,
}

impl Rival for Opencl3 {
    const NAME: &'static str = "opencl3";
    type Buffer = Buffer<u32>;
    type Kernel = Kernel;

    fn open(ours: &cl_hl::Queue) -> Result<Self> {
        let context = Context::from_device(&Device::new(ours.device().as_raw().cast()))?;
        let queue = CommandQueue::create_default(&context, 0)?;
        Ok(Self { queue, context })
    }

    fn allocate(&self, len: usize) -> Result<Buffer<u32>> {
        // SAFETY: no host memory is given.
        Ok(unsafe { Buffer::create(&self.context, CL_MEM_READ_WRITE, len, null_mut()) }?)
    }

    fn pin(&self, len: usize) -> Result<Pinned<'_>> {
        let (queue, mut first) = (&self.queue, null_mut());
        // SAFETY: the map covers the new buffer, which the closure keeps until it has unmapped.
        unsafe {
            let buffer =
                Buffer::<u32>::create(&self.context, CL_MEM_ALLOC_HOST_PTR, len, null_mut())?;
            let flags = CL_MAP_READ | CL_MAP_WRITE;
            queue.enqueue_map_buffer(&buffer, CL_BLOCKING, flags, 0, 4 * len, &mut first, &[])?;
            let unmap = move || {
                let unmapped = queue.enqueue_unmap_mem_object(buffer.get(), first, &[]);
                unmapped.and_then(|event| event.wait()).expect("unmapping");
            };
            Ok(Box::new(Mapping(
                slice_from_raw_parts_mut(first.cast(), len),
                unmap,
            )))
        }
    }

    fn write(&self, to: &mut Buffer<u32>, data: &[u32]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_write_buffer(to, CL_BLOCKING, 0, data, &[])
        }?;
        Ok(())
    }

    fn read(&self, from: &Buffer<u32>, out: &mut [u32]) -> Result<()> {
        // SAFETY: the call blocks.
        unsafe {
            self.queue
                .enqueue_read_buffer(from, CL_BLOCKING, 0, out, &[])
        }?;
        Ok(())
    }

    fn kernel(&self, source: &str, name: &str, _: usize, _: usize) -> Result<Kernel> {
        let program = Program::create_and_build_from_source(&self.context, source, "");
        Ok(Kernel::create(&program.map_err(Error::msg)?, name)?)
    }

    unsafe fn launch(
        &self,
        kernel: &Kernel,
        len: usize,
        buffers: &[&Buffer<u32>],
        numbers: &[u32],
    ) -> Result<()> {
        let mut launch = ExecuteKernel::new(kernel);
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe {
            for buffer in buffers {
                launch.set_arg(*buffer);
            }
            for number in numbers {
                launch.set_arg(number);
            }
            launch
                .set_global_work_size(len)
                .enqueue_nd_range(&self.queue)?;
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}
