//! Kernels, and launching them.

mod args;
mod binder;
mod capture;
mod group;
mod launch;
mod linked;
mod list;
mod objects;
mod pointers;
mod queries;
mod range;
mod refusals;
mod typed;

use std::{fmt, sync::Arc};

use args::Bind;
pub use args::{KernelArg, SameAs, Unchecked};
use binder::Binder;
pub(crate) use capture::Capture;
use cl_core::{Owned, Version, cl_sys::cl_kernel, info};
pub(crate) use group::Limits;
use linked::Targets;
pub use linked::{Linked, Links};
use list::BindAll;
pub use list::{Args, KernelArgs};
pub use pointers::{Local, Null, Parent};
pub use queries::{SubGroupInfo, WorkGroupInfo};
pub use range::{DynRange, Extent, NdRange};
use typed::Declared;
pub use typed::{__kernels, AsKernelSlice, AsKernelSliceMut, KernelSlice, KernelSliceMut};

use crate::{
    Context, Parameter, Program, Result, context::Held, raw::raw_handle, signature::Signature,
};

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
    linked: Option<Box<(Kernel, Targets)>>,
    spare: binder::Spare,
}

impl Program {
    /// Creates the kernel of that name.
    ///
    /// # Errors
    /// Fails if the program has none, or the name is longer than the driver can bear.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let (handle, signature) = self.create_kernel(name)?;
        Ok(Kernel::new(handle, self, signature))
    }

    /// Creates every kernel of the program, in the order of their names.
    ///
    /// # Errors
    /// Fails if the driver does.
    #[doc(alias = "clCreateKernelsInProgram")]
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        self.names()?.iter().map(|name| self.kernel(name)).collect()
    }
}

impl Kernel {
    fn new(handle: Held<cl_kernel>, program: &Program, signature: Arc<Signature>) -> Self {
        let accepted = vec![binder::Accepted::NOTHING; signature.count].into();
        Self {
            handle,
            signature,
            accepted,
            program: program.clone(),
            linked: None,
            spare: binder::Spare::default(),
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

impl fmt::Debug for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Kernel")
            .field("raw", &self.raw())
            .field("name", &self.name())
            .finish()
    }
}
