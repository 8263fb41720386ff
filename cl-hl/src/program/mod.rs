//! Programs: kernel source, compiled for a context's devices.

mod builder;

use std::{
    collections::HashMap,
    fmt,
    sync::{Arc, Mutex},
};

pub use builder::ProgramBuilder;
use cl_core::{Owned, Version, call, cl_sys::cl_program, info};

use crate::{
    Context, Error, Kernel, Result,
    context::{ContextCore, Held},
    kernel::Signature,
    raw::raw_handle,
    util::{c_string, lock},
};

/// Compiled kernels. Clones are the same program.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let program = Program::build(&context, "kernel void nothing() {}")?;
/// assert_eq!(program.kernel("nothing")?.name(), "nothing");
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "cl_program")]
pub struct Program(Arc<ProgramCore>);

struct ProgramCore {
    handle: Held<cl_program>,
    /// By kernel name, so that each is read once.
    signatures: Mutex<HashMap<String, Arc<Signature>>>,
}

impl Program {
    /// Compiles OpenCL C for every device of the context.
    ///
    /// # Errors
    /// As [`ProgramBuilder::build`].
    pub fn build(context: &Context, source: &str) -> Result<Self> {
        Self::builder(source).build(context)
    }

    /// Starts a program with options.
    pub fn builder(source: &str) -> ProgramBuilder {
        ProgramBuilder::new(source)
    }

    /// Creates the kernel of that name.
    ///
    /// # Errors
    /// Fails if the program has none.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let c_name = c_string("the kernel name", name)?;
        // SAFETY: the program is live, and the name is terminated.
        let handle =
            unsafe { call::create_kernel(self.raw(), c_name.as_ptr()) }.map_err(|error| {
                let known = self.kernel_names().unwrap_or_default();
                Error::from(error).with_detail(format!(
                    "`{name}` was asked for, and the program has {known:?}"
                ))
            })?;
        let handle = Held::new(handle, self.context_core());
        let mut signatures = lock(&self.0.signatures);
        let signature = match signatures.get(name) {
            Some(signature) => signature.clone(),
            None => Arc::new(Signature::read(&handle)?),
        };
        signatures.insert(name.to_owned(), signature.clone());
        Ok(Kernel::new(handle, self, signature))
    }

    /// Returns the context.
    pub fn context(&self) -> Context {
        self.context_core().public()
    }

    crate::info::methods!(program);

    raw_handle!(
        cl_program,
        "Nothing builds it again while the result is alive."
    );

    fn new(handle: Owned<cl_program>, context: &Arc<ContextCore>) -> Self {
        Self(Arc::new(ProgramCore {
            handle: Held::new(handle, context),
            signatures: Mutex::default(),
        }))
    }

    pub(crate) fn context_core(&self) -> &Arc<ContextCore> {
        &self.0.handle.context
    }

    fn raw(&self) -> cl_program {
        self.0.handle.raw()
    }

    fn adopt(handle: Owned<cl_program>) -> Result<Self> {
        // SAFETY: `handle` keeps the program alive, and the program its context.
        let context = unsafe { ContextCore::of(info::program::context(handle.as_raw())?) }?;
        Ok(Self::new(handle, &context))
    }

    fn info_target(&self) -> cl_program {
        self.raw()
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.context_core().require_version(feature, needed)
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program").field("raw", &self.raw()).finish()
    }
}
