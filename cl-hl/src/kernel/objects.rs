//! Shared memory, images, samplers, pipes and on-device queues as kernel arguments.

use std::sync::Arc;

use super::{Bind, Binder, KernelArg};
use crate::{
    AsShared, AsView, ClMem, DeviceQueue, Error, ErrorKind, HostBuffer, Image, MemFlags, Pipe,
    Pixel, Result, Sampler, Shared, SharedView, SharedViewMut,
    queue::{Access, Use},
    signature::Kind,
};

macro_rules! arguments {
    ($($type:ty: $access:ident;)*) => {$(
        impl<T: 'static> KernelArg for $type {}

        impl<T: 'static> Bind for $type {
            #[inline(always)]
            fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
                let view = self.as_shared();
                binder.set_shared::<T>(view.memory, view.bytes().start, Access::$access)
            }
        }
    )*};
}

arguments! {
    &Shared<T>: Read;
    &mut Shared<T>: Write;
    SharedView<'_, T>: Read;
    &SharedView<'_, T>: Read;
    &SharedViewMut<'_, T>: Read;
    SharedViewMut<'_, T>: Write;
    &mut SharedViewMut<'_, T>: Write;
}

impl<P: Pixel> Image<P> {
    #[inline]
    fn bind_as<'a>(&'a self, binder: &mut Binder<'a>, access: Access) -> Result<()> {
        binder.expect::<P>(Kind::Image {
            image_type: self.shape.mem_type(),
            mutable: access == Access::Write,
        })?;
        let (forbidding, borrow) = match access {
            Access::Read => (MemFlags::WRITE_ONLY, "`&`, but is WRITE_ONLY"),
            Access::Write => (MemFlags::READ_ONLY, "`&mut`, but is READ_ONLY"),
        };
        if self.memory.flags.contains(forbidding) {
            let index = binder.index;
            return Err(Error::invalid(format!(
                "the image in argument {index} is passed as {borrow}"
            )));
        }
        binder.uses(self.usage(access))?;
        // SAFETY: the image is live and of the kernel's context, and the parameter is an image.
        unsafe { binder.set(&self.as_raw()) }
    }
}

impl<P: Pixel> KernelArg for &Image<P> {}

impl<P: Pixel> Bind for &Image<P> {
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_as(binder, Access::Read)
    }
}

impl<P: Pixel> KernelArg for &mut Image<P> {}

impl<P: Pixel> Bind for &mut Image<P> {
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_as(binder, Access::Write)
    }
}

impl KernelArg for &Sampler {}

impl Bind for &Sampler {
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<Sampler>(Kind::Sampler)?;
        if !Arc::ptr_eq(self.0.context(), binder.queue.context()) {
            return Err(ErrorKind::ForeignContext { what: "sampler" }.into());
        }
        if let Some(usage) = self.0.usage() {
            binder.uses(usage)?;
        }
        // SAFETY: the sampler is live and of the kernel's context, and the parameter is a sampler.
        unsafe { binder.set(&self.as_raw()) }
    }
}

impl<T: 'static> KernelArg for &mut Pipe<T> {}

impl<T: 'static> Bind for &mut Pipe<T> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<T>(Kind::Pipe {
            packet_size: self.packet_size,
        })?;
        // Reading a pipe removes packets, so it is a write too.
        binder.uses(Use::new(&self.memory.tracker, Access::Write))?;
        // SAFETY: the pipe is live and of the kernel's context, and the parameter is a pipe.
        unsafe { binder.set(&self.as_raw()) }
    }
}

impl KernelArg for &DeviceQueue {}

impl Bind for &DeviceQueue {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<DeviceQueue>(Kind::DeviceQueue)?;
        binder.uses(self.usage())?;
        if *self.device() != binder.queue.device {
            let (own, other) = (self.device(), &binder.queue.device);
            return Err(Error::invalid(format!(
                "the on-device queue is on {own:?}, but the launch on {other:?}"
            )));
        }
        // SAFETY: the queue is live and of the kernel's context, and the parameter is a `queue_t`.
        unsafe { binder.set(&self.as_raw()) }
    }
}

impl<T: 'static, S> KernelArg for &HostBuffer<T, S> {}

impl<T: 'static, S> Bind for &HostBuffer<T, S> {
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_for(binder, Access::Read)
    }
}

impl<T: 'static, S> KernelArg for &mut HostBuffer<T, S> {}

impl<T: 'static, S> Bind for &mut HostBuffer<T, S> {
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_for(binder, Access::Write)
    }
}

impl<T, S> HostBuffer<T, S> {
    fn bind_for<'a>(&'a self, binder: &mut Binder<'a>, access: Access) -> Result<()>
    where
        T: 'static,
    {
        binder.expect::<T>(Kind::Pointer)?;
        binder.uses(self.as_view().usage(access))?;
        // SAFETY: the parameter is a pointer, and the buffer is live and of the kernel's context.
        unsafe { binder.set(&self.get()) }
    }
}
