//! Images, samplers, pipes and on-device queues as kernel arguments.

use std::sync::Arc;

use super::{Bind, Binder, Declared, args::bound_directly, refusals};
use crate::{
    DeviceQueue, Error, ErrorKind, Image, KernelArg, MemFlags, MemObjectType, Pipe, Result,
    Sampler, UntypedImage,
    queue::{Access, Use},
    signature::Kind,
};

bound_directly! {
    [P: 'static] &Image<P>;
    [P: 'static] &mut Image<P>;
    [] &Sampler;
    [T: 'static] &mut Pipe<T>;
    [] &DeviceQueue;
}

impl<P: 'static> Image<P> {
    #[inline]
    fn bind_as<'a>(&'a self, binder: &mut Binder<'a>, access: Access) -> Result<()> {
        binder.expect::<P>(Kind::Image {
            image_type: self.shape.mem_type(),
            mutable: access == Access::Write,
        })?;
        let (forbidding, fault) = match access {
            Access::Read => (
                MemFlags::WRITE_ONLY,
                "is passed as `&`, but is WRITE_ONLY; create the image without that flag",
            ),
            Access::Write => (
                MemFlags::READ_ONLY,
                "is passed as `&mut`, but is READ_ONLY; create the image without that flag",
            ),
        };
        if self.memory.flags.contains(forbidding) {
            return Err(refusals::invalid(binder.signature, binder.index, fault));
        }
        if self.memory.flags.contains(MemFlags::WRITE_ONLY) {
            refusals::check_flags(binder.signature, binder.index, self.memory.flags)?;
        }
        binder.uses(self.usage(access))?;
        // SAFETY: the image is live and of the kernel's context, and the parameter is an image.
        unsafe { binder.set(&self.memory.raw()) }
    }
}

impl<P: 'static> Bind for &Image<P> {
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_as(binder, Access::Read)
    }

    fn declared() -> Declared {
        declared_image::<P>(false)
    }
}

impl<P: 'static> Bind for &mut Image<P> {
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_as(binder, Access::Write)
    }

    fn declared() -> Declared {
        declared_image::<P>(true)
    }
}

/// Only a launch knows the image's type, so the comparison with the source ignores this one.
fn declared_image<P: 'static>(mutable: bool) -> Declared {
    let image_type = MemObjectType::Image2d;
    Declared::new::<P>(
        Kind::Image {
            image_type,
            mutable,
        },
        mutable,
    )
}

impl KernelArg for &UntypedImage {
    #[inline]
    fn into_arg(self) -> impl KernelArg {
        &self.0
    }
}

impl KernelArg for &mut UntypedImage {
    #[inline]
    fn into_arg(self) -> impl KernelArg {
        &mut self.0
    }
}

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

    fn declared() -> Declared {
        Declared::new::<Sampler>(Kind::Sampler, false)
    }
}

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

    fn declared() -> Declared {
        match size_of::<T>() as u32 {
            // Only a launch knows the size of an untyped pipe's packets.
            0 => Declared::open(),
            packet_size => Declared::new::<T>(Kind::Pipe { packet_size }, true),
        }
    }
}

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

    fn declared() -> Declared {
        Declared::new::<DeviceQueue>(Kind::DeviceQueue, false)
    }
}
