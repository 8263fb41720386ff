//! The C API on cl-hl's own queue. What is timed calls function pointers and checks the status.

use std::{
    ffi::CString,
    ptr::{null, null_mut, slice_from_raw_parts_mut},
};

use anyhow::{Context, Result, ensure};
use cl_hl::{
    Queue,
    cl_core::{self, Events, Owned, call, cl_sys::*},
};

use super::{Mapping, Pinned, Rival};

pub struct Raw {
    cl: &'static Core,
    context: cl_context,
    queue: cl_command_queue,
    /// Keeps both alive.
    _ours: Queue,
}

macro_rules! checked {
    ($cl:expr, $name:ident($($argument:expr),*)) => {{
        let status = $cl.$name.context(stringify!($name))?($($argument),*);
        ensure!(status == CL_SUCCESS, "{} failed with {status}", stringify!($name));
    }};
}

impl Raw {
    /// Starts a transfer that does not block, and waits for its event.
    ///
    /// # Safety
    /// `host` may be read, or for a download written, and is as long as the buffer.
    pub unsafe fn start_and_wait(
        &self,
        buffer: &Owned<cl_mem>,
        host: *mut [u32],
        is_upload: bool,
    ) -> Result<()> {
        let (queue, buffer, bytes) = (self.queue, buffer.as_raw(), 4 * host.len());
        let mut event = null_mut();
        let events = Events {
            wait: &[],
            done: Some(&mut event),
        };
        // SAFETY: the caller vouches for `host`, and the call gives one reference to its event.
        unsafe {
            match is_upload {
                true => {
                    call::enqueue_write_buffer(queue, buffer, false, 0, bytes, host.cast(), events)
                }
                false => {
                    call::enqueue_read_buffer(queue, buffer, false, 0, bytes, host.cast(), events)
                }
            }?;
            let _event = Owned::from_raw(event);
            Ok(call::wait_for_events(&[event])?)
        }
    }
}

impl Rival for Raw {
    const NAME: &'static str = crate::race::RAW;
    type Buffer = Owned<cl_mem>;
    type Kernel = Owned<cl_kernel>;

    fn open(ours: &Queue) -> Result<Self> {
        Ok(Self {
            cl: cl_core::table()?,
            context: ours.context().as_raw(),
            queue: ours.as_raw(),
            _ours: ours.clone(),
        })
    }

    fn allocate(&self, len: usize) -> Result<Owned<cl_mem>> {
        // SAFETY: no host memory is given.
        Ok(unsafe { call::create_buffer(self.context, CL_MEM_READ_WRITE, 4 * len, null_mut()) }?)
    }

    fn pin(&self, len: usize) -> Result<Pinned<'_>> {
        let (queue, flags) = (self.queue, CL_MAP_READ | CL_MAP_WRITE);
        // SAFETY: the map covers the new buffer, which the closure keeps until it has unmapped.
        unsafe {
            let buffer =
                call::create_buffer(self.context, CL_MEM_ALLOC_HOST_PTR, 4 * len, null_mut())?;
            let first = call::enqueue_map_buffer(
                queue,
                buffer.as_raw(),
                true,
                flags,
                0,
                4 * len,
                Events::default(),
            )?;
            let unmap = move || {
                let unmapped = call::enqueue_unmap_mem_object(
                    queue,
                    buffer.as_raw(),
                    first,
                    Events::default(),
                );
                unmapped
                    .and_then(|()| call::finish(queue))
                    .expect("unmapping");
            };
            Ok(Box::new(Mapping(
                slice_from_raw_parts_mut(first.cast(), len),
                unmap,
            )))
        }
    }

    fn write(&self, to: &mut Owned<cl_mem>, data: &[u32]) -> Result<()> {
        let (to, size, host) = (to.as_raw(), size_of_val(data), data.as_ptr().cast());
        // SAFETY: the call blocks.
        unsafe {
            checked!(
                self.cl,
                clEnqueueWriteBuffer(
                    self.queue,
                    to,
                    CL_TRUE,
                    0,
                    size,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn read(&self, from: &Owned<cl_mem>, out: &mut [u32]) -> Result<()> {
        let (from, size, host) = (from.as_raw(), size_of_val(out), out.as_mut_ptr().cast());
        // SAFETY: the call blocks.
        unsafe {
            checked!(
                self.cl,
                clEnqueueReadBuffer(
                    self.queue,
                    from,
                    CL_TRUE,
                    0,
                    size,
                    host,
                    0,
                    null(),
                    null_mut()
                )
            )
        };
        Ok(())
    }

    fn kernel(&self, source: &str, name: &str, _: usize, _: usize) -> Result<Owned<cl_kernel>> {
        let (source, name) = (CString::new(source)?, CString::new(name)?);
        let create_program = self
            .cl
            .clCreateProgramWithSource
            .context("clCreateProgramWithSource")?;
        // SAFETY: the text is terminated, and the program is checked before it is owned.
        unsafe {
            let program = create_program(self.context, 1, &mut source.as_ptr(), null(), null_mut());
            ensure!(!program.is_null(), "clCreateProgramWithSource failed");
            let program = Owned::from_raw(program);
            checked!(
                self.cl,
                clBuildProgram(program.as_raw(), 0, null(), null(), None, null_mut())
            );
            Ok(call::create_kernel(program.as_raw(), name.as_ptr())?)
        }
    }

    #[inline(always)]
    unsafe fn launch(
        &self,
        kernel: &Owned<cl_kernel>,
        len: usize,
        buffers: &[&Owned<cl_mem>],
        numbers: &[u32],
    ) -> Result<()> {
        let kernel = kernel.as_raw();
        // SAFETY: the caller vouches for the kernel and its arguments.
        unsafe {
            for (index, buffer) in (0..).zip(buffers) {
                let handle = buffer.as_raw();
                checked!(
                    self.cl,
                    clSetKernelArg(
                        kernel,
                        index,
                        size_of::<cl_mem>(),
                        (&raw const handle).cast()
                    )
                );
            }
            for (index, number) in (buffers.len() as u32..).zip(numbers) {
                checked!(
                    self.cl,
                    clSetKernelArg(kernel, index, 4, (&raw const *number).cast())
                );
            }
            checked!(
                self.cl,
                clEnqueueNDRangeKernel(
                    self.queue,
                    kernel,
                    1,
                    null(),
                    &len,
                    null(),
                    0,
                    null(),
                    null_mut()
                )
            );
        }
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { checked!(self.cl, clFinish(self.queue)) };
        Ok(())
    }
}
