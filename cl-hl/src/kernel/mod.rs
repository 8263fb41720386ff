//! Kernels, and launching them.

mod args;
mod binder;
mod capture;
mod group;
mod linked;
mod objects;
mod queries;
mod range;
mod stand_in;

use std::{fmt, sync::Arc};

use crate::signature::{Kind, Parameter, Signature};
pub use args::{KernelArg, KernelArgs, Local, Null, Parent};
pub(crate) use binder::{Bind, Binder};
pub(crate) use capture::Capture;
use cl_core::{Owned, Version, cl_sys::cl_kernel, info};
pub(crate) use group::Limits;
pub(crate) use linked::Declared;
pub use linked::{Linked, Links};
pub use queries::{SubGroupInfo, WorkGroupInfo};
pub use range::{Extent, NdRange};

use crate::{Context, Error, Mode, Program, Queue, Result, context::Held, raw::raw_handle};

/// One function of a [`Program`], ready to launch.
///
/// Launching needs `&mut`, so give each thread its own through [`duplicate`](Self::duplicate).
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void count(global uint* out, uint from) {
///     out[get_global_id(0)] = from + get_global_id(0);
/// }";
/// let mut count = Program::build(&context, source)?.kernel("count")?;
/// let mut out = Buffer::<u32>::zeroed(&queue, 3)?;
/// // SAFETY: three work-items write three elements.
/// unsafe { count.launch(&queue, 3, (&mut out, 10u32))? };
/// assert_eq!(queue.read_to_vec(&out)?, [10, 11, 12]);
/// # Ok::<(), Error>(())
/// ```
#[doc(alias = "cl_kernel")]
pub struct Kernel {
    handle: Held<cl_kernel>,
    signature: Arc<Signature>,
    /// For each parameter, the last kind of argument that passed its check.
    accepted: Box<[binder::Accepted]>,
    program: Program,
    /// The duplicate that takes launches with linked memory, and what it was last told of.
    twin: Option<Box<(Kernel, Declared)>>,
}

impl Kernel {
    pub(crate) fn new(
        handle: Held<cl_kernel>,
        program: &Program,
        signature: Arc<Signature>,
    ) -> Self {
        let accepted = vec![binder::Accepted::NOTHING; signature.count].into();
        Self {
            handle,
            signature,
            accepted,
            program: program.clone(),
            twin: None,
        }
    }

    /// Enqueues the kernel over a range of work-items, with a tuple of [arguments](KernelArg).
    ///
    /// The range is a `usize`, an array of 1 to 3 of them, or an [`NdRange`]. An empty one does
    /// nothing.
    ///
    /// # Errors
    /// Fails if the arguments differ from the kernel's parameters in number, kind or built-in
    /// type; if local memory is over the device's limit; if a view is misaligned; or if the range
    /// or the command is [refused](crate#why-commands-fail).
    ///
    /// # Safety
    /// The kernel's code is not checked, and on many devices it can reach the host's memory. With
    /// this range and these arguments it must:
    /// - stay within each argument's elements, and have no data race or other undefined behaviour;
    /// - write only through arguments passed as `&mut`, and read nothing uninitialised;
    /// - follow a pointer that it loads only into memory declared with [`Linked`](crate::Linked),
    ///   or passed as an argument;
    /// - agree with Rust on the layout of each struct and typedef, which a name cannot show, and
    ///   of every parameter if [`parameters`](Self::parameters) is `None`.
    #[inline]
    #[doc(alias = "clEnqueueNDRangeKernel", alias = "clSetKernelArg")]
    pub unsafe fn launch<M: Mode, const D: usize>(
        &mut self,
        queue: &Queue<M>,
        range: impl Into<NdRange<D>>,
        args: impl KernelArgs,
    ) -> Result<M::Done> {
        let range = range.into();
        // SAFETY: the contract is the same.
        unsafe {
            self.try_launch(queue, range, &args)
                .or_else(|error| self.recover(error, queue, range, &args))
        }
    }

    #[inline(always)]
    unsafe fn try_launch<M: Mode, const D: usize>(
        &mut self,
        queue: &Queue<M>,
        range: NdRange<D>,
        args: &impl KernelArgs,
    ) -> Result<M::Done> {
        if is_linked(args) {
            // SAFETY: the contract is the same.
            return unsafe { self.launch_linked(queue, range, args) };
        }
        let signature = &*self.signature;
        let mut binder = Binder::new(&self.handle, signature, &mut self.accepted, &queue.core)?;
        binder.bind_all(args)?;
        // SAFETY: every argument is set, and the caller vouches for the kernel's code.
        unsafe { binder.enqueue(queue, range) }
    }

    /// Tries a refused launch again if the driver is at fault, and else explains the error.
    #[cold]
    #[inline(never)]
    unsafe fn recover<M: Mode, const D: usize>(
        &mut self,
        error: Error,
        queue: &Queue<M>,
        range: NdRange<D>,
        args: &impl KernelArgs,
    ) -> Result<M::Done> {
        let mut outcome = Err(error);
        if outcome.as_ref().is_err_and(|error| {
            error.status() == Some(crate::Status::CL_INVALID_KERNEL_ARGS)
                && queue.device().quirks().svm_argument_sticks
        }) {
            *self = self.duplicate()?;
            // SAFETY: the contract is that of `launch`, whose command was not enqueued.
            outcome = unsafe { self.try_launch(queue, range, args) };
        }
        outcome.map_err(|error| self.explain(error, queue.device(), range))
    }

    /// Launches a twin of this kernel, with the memory that the arguments declare.
    ///
    /// A declaration stays with a kernel until another replaces it, and not every driver takes an
    /// empty one. So this kernel never gets any, and a twin whose old one would remain is dropped.
    unsafe fn launch_linked<M: Mode, const D: usize>(
        &mut self,
        queue: &Queue<M>,
        range: NdRange<D>,
        args: &impl KernelArgs,
    ) -> Result<M::Done> {
        loop {
            let (mut twin, earlier) = match self.twin.take() {
                Some(twin) => *twin,
                None => (self.duplicate()?, Declared::default()),
            };
            let signature = &*twin.signature;
            let mut binder = Binder::new(&twin.handle, signature, &mut twin.accepted, &queue.core)?;
            binder.bind_all(args)?;
            let declared = binder.take_declared();
            if !declared.replaces(&earlier) {
                continue;
            }
            // SAFETY: nothing else has the twin; the arguments keep the declared memory alive; and
            // the caller vouches for the kernel's code.
            let done = unsafe {
                declared.give_to(binder.kernel)?;
                binder.enqueue(queue, range)
            };

            self.twin = Some(Box::new((twin, declared)));
            return done;
        }
    }

    /// Returns the kernel's name.
    pub fn name(&self) -> &str {
        &self.signature.name
    }

    /// Returns the parameters, unless the driver has lost them, as some do in a binary.
    #[doc(alias = "clGetKernelArgInfo")]
    pub fn parameters(&self) -> Option<&[Parameter]> {
        self.signature.parameters.as_deref()
    }

    /// Creates another kernel for the same function, on any OpenCL version.
    ///
    /// # Errors
    /// Fails if the driver does.
    #[doc(alias = "clCloneKernel")]
    pub fn duplicate(&self) -> Result<Self> {
        // Each launch sets every argument, so a kernel has no state worth copying.
        self.program.kernel(self.name())
    }

    /// Returns the program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Returns the context.
    #[doc(alias = "CL_KERNEL_CONTEXT")]
    pub fn context(&self) -> Context {
        self.handle.context.public()
    }

    crate::info::methods!(kernel);

    raw_handle!(
        cl_kernel,
        "Its program has not been released, and nothing else sets its arguments or launches it \
         while the result does."
    );

    fn raw(&self) -> cl_kernel {
        self.handle.raw()
    }

    fn adopt(handle: Owned<cl_kernel>) -> Result<Self> {
        // SAFETY: `handle` keeps the kernel alive, and the kernel its program.
        let program =
            unsafe { Program::from_raw_retained(info::kernel::program(handle.as_raw())?) }?;
        let handle = Held::new(handle, program.context_core());
        let signature = Signature::read(&handle)?;
        Ok(Self::new(handle, &program, signature.into()))
    }

    fn info_target(&self) -> cl_kernel {
        self.raw()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.handle.context.require_version(feature, needed)
    }
}

#[inline(always)]
fn is_linked<A: KernelArgs>(_: &A) -> bool {
    A::LINKED
}

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("raw", &self.raw())
            .field("name", &self.name())
            .finish()
    }
}
