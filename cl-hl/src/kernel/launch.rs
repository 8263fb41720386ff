//! Enqueueing a kernel.

use cl_core::{call, cl_sys::cl_kernel};

use super::{
    BindAll, Binder, DynRange, Kernel, KernelArgs, Limits, NdRange, Targets,
    binder::Accepted,
    binder::{Extras, Spare},
    refusals,
};
use crate::{Error, Mode, Queue, Result, Status, queue::Use, signature::Signature};

impl Kernel {
    /// Enqueues the kernel over a range of work-items, with a tuple of [arguments](super::KernelArg)
    /// or with [`Args`](super::Args).
    ///
    /// The range is a `usize`, an array of 1 to 3 of them, an [`NdRange`] or a [`DynRange`]. An
    /// empty one does nothing. [`kernels!`](crate::kernels) declares a kernel once, so that its
    /// calls need no `unsafe`.
    ///
    /// # Errors
    /// Fails if the arguments differ from the kernel's parameters in number, kind or type; if a
    /// buffer's flags forbid its use; if local memory is over the device's limit; if a view is
    /// misaligned; or if the range or the command is [refused](crate#why-commands-fail). The
    /// kernel has then not been enqueued.
    ///
    /// # Safety
    /// The kernel's code is not checked, and on many devices it can reach the host's memory. With
    /// this range and these arguments it must:
    /// - stay within each argument's elements, and have no data race or other undefined behaviour;
    /// - write only through arguments passed as `&mut`, and read nothing uninitialised;
    /// - follow a pointer that it loads only into memory declared with [`Linked`](crate::Linked),
    ///   or passed as an argument;
    /// - agree with Rust on the layout of each struct, of each [`Unchecked`](super::Unchecked)
    ///   argument, and of every parameter if [`parameters`](Self::parameters) is `None`.
    #[inline]
    #[doc(alias = "clEnqueueNDRangeKernel", alias = "clSetKernelArg")]
    pub unsafe fn launch<M: Mode, const D: usize>(
        &mut self,
        queue: &Queue<M>,
        range: impl Into<NdRange<D>>,
        args: impl KernelArgs,
    ) -> Result<M::Done> {
        let (mut range, args) = (range.into().0, KernelArgs::bindings(args));
        // SAFETY: the contract is the same.
        unsafe {
            self.try_launch(queue, &mut range, &args)
                .or_else(|error| self.recover(error, queue, &mut range, &args))
        }
    }

    #[inline(always)]
    unsafe fn try_launch<M: Mode>(
        &mut self,
        queue: &Queue<M>,
        range: &mut DynRange,
        args: &impl BindAll,
    ) -> Result<M::Done> {
        if args.has_linked() {
            // SAFETY: the contract is that of `launch`.
            return unsafe { self.launch_linked(queue, range, args) };
        }
        let has_work = range.prepare(&self.signature)?;
        let binder = Binder::bind_all(self, &queue.core, args, None)?;
        // SAFETY: the contract is that of `launch`.
        unsafe { binder.enqueue(queue, has_work.then_some(range)) }
    }

    /// Tries a refused launch again if the driver is at fault, and else explains the error.
    #[cold]
    #[inline(never)]
    unsafe fn recover<M: Mode>(
        &mut self,
        mut error: Error,
        queue: &Queue<M>,
        range: &mut DynRange,
        args: &impl BindAll,
    ) -> Result<M::Done> {
        let device = queue.device();
        // An adopted kernel may have had SVM from other code, which only the driver knows.
        let is_refused = error.status() == Some(Status::CL_INVALID_KERNEL_ARGS);
        if (is_refused && device.quirks().svm_argument_sticks)
            || self.accepted.iter().any(Accepted::needs_new_kernel)
        {
            *self = self.duplicate()?;
            // SAFETY: the contract is that of `launch`, whose command was not enqueued.
            match unsafe { self.try_launch(queue, range, args) } {
                Err(second) => error = second,
                done => return done,
            }
        }
        let fault = match error.status() {
            Some(Status::CL_INVALID_WORK_GROUP_SIZE | Status::CL_INVALID_WORK_ITEM_SIZE) => {
                Limits::of(self, device).ok().and_then(|it| it.fault(range))
            }
            Some(Status::CL_OUT_OF_RESOURCES) => (self.capture(&queue.core, args).ok())
                .and_then(|(_, arguments)| refusals::constant_buffer(self, &arguments, device)),
            _ => None,
        };
        Err(self.explain(error, range, fault))
    }

    /// Adds a launch's values to a driver's error, with what is wrong with them if that is known.
    pub(crate) fn explain(&self, error: Error, range: &DynRange, fault: Option<String>) -> Error {
        let fault = fault.map(|it| format!(": {it}")).unwrap_or_default();
        let name = self.name();
        error.with_detail(format_args!("kernel `{name}` over {range:?}{fault}"))
    }

    /// Launches a duplicate of this kernel, with the memory that the arguments link to.
    ///
    /// A list of such memory stays with a kernel until another replaces it, and not every driver
    /// takes an empty one. So this kernel never gets any, and a duplicate whose old one would remain
    /// is dropped.
    #[inline(never)]
    unsafe fn launch_linked<M: Mode>(
        &mut self,
        queue: &Queue<M>,
        range: &mut DynRange,
        args: &impl BindAll,
    ) -> Result<M::Done> {
        let has_work = range.prepare(&self.signature)?;
        loop {
            let is_used = self.linked.is_some();
            let (mut duplicate, earlier) = match self.linked.take() {
                Some(linked) => *linked,
                None => (self.duplicate()?, Targets::default()),
            };
            let mut binder = match Binder::bind_all(&mut duplicate, &queue.core, args, None) {
                // A new duplicate may take what this one cannot.
                Err(_) if is_used => continue,
                binder => binder?,
            };
            let targets = binder.take_targets();
            if !targets.replaces(&earlier) {
                continue;
            }
            // SAFETY: nothing else has the duplicate; the arguments keep the targets alive; and the
            // caller vouches for the kernel's code.
            let done = unsafe {
                targets.give_to(binder.kernel)?;
                binder.enqueue(queue, has_work.then_some(range))
            };
            self.linked = Some(Box::new((duplicate, targets)));
            return done;
        }
    }
}

impl Binder<'_> {
    /// Enqueues the kernel over a prepared range, which is `None` if it is empty.
    ///
    /// # Safety
    /// The contract of [`Kernel::launch`] holds.
    #[inline(always)]
    unsafe fn enqueue<M: Mode>(
        self,
        queue: &Queue<M>,
        range: Option<&DynRange>,
    ) -> Result<M::Done> {
        let (kernel, signature) = (self.kernel, self.signature);
        let Some(range) = range else {
            return queue.enqueue_nothing(&[]);
        };
        // SAFETY: a binder has set every argument, and the caller vouches for the rest.
        unsafe {
            match self.extras {
                None => enqueue(kernel, signature, &[], queue, range),
                Some(extras) => enqueue_with(kernel, signature, extras, self.spare, queue, range),
            }
        }
    }
}

#[inline(always)]
unsafe fn enqueue<M: Mode>(
    kernel: cl_kernel,
    signature: &Signature,
    uses: &[Use<'_>],
    queue: &Queue<M>,
    range: &DynRange,
) -> Result<M::Done> {
    let (dimensions, (offset, global, local)) = (range.dimensions, range.pointers());
    queue.enqueue(
        &signature.name,
        uses,
        // SAFETY: the arguments are borrowed until the call returns, each array has an entry for
        // each dimension, and the caller vouches for the kernel's code.
        #[inline(always)]
        move |slot| unsafe {
            call::enqueue_nd_range_kernel(
                slot.queue,
                kernel,
                dimensions,
                offset,
                global,
                local,
                slot.events,
            )
        },
    )
}

#[cold]
#[inline(never)]
unsafe fn enqueue_with<M: Mode>(
    kernel: cl_kernel,
    signature: &Signature,
    extras: Box<Extras<'_>>,
    spare: &mut Spare,
    queue: &Queue<M>,
    range: &DynRange,
) -> Result<M::Done> {
    // SAFETY: the contract is that of `Binder::enqueue`.
    let done = unsafe { enqueue(kernel, signature, &extras.pending, queue, range) };
    spare.keep(extras);
    done
}
