//! The ocl crate.

use anyhow::Result;
use ocl::{
    Buffer, Context, Device, Kernel, MemFlags, Platform, Program, Queue,
    core::{DeviceId, PlatformId},
};

use super::{Pinned, Rival};

pub struct Ocl {
    queue: Queue,
    context: Context,
}

impl Rival for Ocl {
    const NAME: &'static str = "ocl";
    type Buffer = Buffer<u32>;
    type Kernel = Kernel;

    fn open(ours: &cl_hl::Queue) -> Result<Self> {
        let device = ours.device();
        // SAFETY: these are a live platform and its root device.
        let (platform, device) = unsafe {
            (
                Platform::new(PlatformId::from_raw(device.platform().as_raw().cast())),
                Device::from(DeviceId::from_raw(device.as_raw().cast())),
            )
        };
        let context = Context::builder()
            .platform(platform)
            .devices(device)
            .build()?;
        let queue = Queue::new(&context, device, None)?;
        Ok(Self { queue, context })
    }

    fn allocate(&self, len: usize) -> Result<Buffer<u32>> {
        Ok(Buffer::builder()
            .queue(self.queue.clone())
            .len(len)
            .build()?)
    }

    fn pin(&self, len: usize) -> Result<Pinned<'_>> {
        let builder = Buffer::<u32>::builder().queue(self.queue.clone()).len(len);
        let buffer = builder.flags(MemFlags::new().alloc_host_ptr()).build()?;
        // SAFETY: nothing else uses the buffer, which the mapping keeps alive.
        Ok(Box::new(unsafe { buffer.map().read().write().enq() }?))
    }

    fn write(&self, to: &mut Buffer<u32>, data: &[u32]) -> Result<()> {
        Ok(to.write(data).enq()?)
    }

    fn read(&self, from: &Buffer<u32>, out: &mut [u32]) -> Result<()> {
        Ok(from.read(out).enq()?)
    }

    fn kernel(&self, source: &str, name: &str, buffers: usize, numbers: usize) -> Result<Kernel> {
        let program = Program::builder().src(source).build(&self.context)?;
        let mut builder = Kernel::builder();
        builder
            .program(&program)
            .name(name)
            .queue(self.queue.clone());
        for _ in 0..buffers {
            builder.arg(None::<&Buffer<u32>>);
        }
        for _ in 0..numbers {
            builder.arg(0u32);
        }
        Ok(builder.build()?)
    }

    unsafe fn launch(
        &self,
        kernel: &Kernel,
        len: usize,
        buffers: &[&Buffer<u32>],
        numbers: &[u32],
    ) -> Result<()> {
        for (index, buffer) in buffers.iter().enumerate() {
            kernel.set_arg(index, *buffer)?;
        }
        for (index, number) in numbers.iter().enumerate() {
            kernel.set_arg(buffers.len() + index, *number)?;
        }
        // SAFETY: the caller vouches for the kernel and its arguments.
        Ok(unsafe { kernel.cmd().global_work_size(len).enq() }?)
    }

    fn finish(&self) -> Result<()> {
        Ok(self.queue.finish()?)
    }
}
