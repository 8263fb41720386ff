//! Programs: kernel source, compiled for a context's devices.

mod binary;
mod build_info;
mod builder;
mod cache;
mod driver;
mod link;
mod options;
mod saved;
mod source;
mod spirv;
mod work_arounds;

use std::{
    collections::HashMap,
    fmt,
    path::Path,
    sync::{Arc, Mutex},
};

pub use build_info::BuildInfo;
pub use builder::ProgramBuilder;
pub use cache::CacheUse;
use cl_core::{Owned, Version, call, cl_sys::cl_program, info};
pub use link::Linkable;
pub use source::MacroValue;
pub use spirv::SpirvBuilder;

use crate::{
    Context, Device, Error, ErrorKind, Kernel, Parameter, Platform, Result,
    context::{ContextCore, Held},
    raw::raw_handle,
    signature::Signature,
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
    recalled: Option<Recalled>,
    cache_use: CacheUse,
}

/// What a saved program knows, and the driver loses in a binary.
struct Recalled {
    logs: driver::Logs,
    kernels: Vec<(String, Vec<Parameter>)>,
}

impl Program {
    /// Compiles OpenCL C for every device of the context.
    ///
    /// # Errors
    /// As [`ProgramBuilder::build`].
    pub fn build(context: &Context, source: &str) -> Result<Self> {
        let is_path = source.ends_with(".cl") && !source.contains(['\n', '(', '#']);
        Self::builder(source)
            .build(context)
            .map_err(|error| match error.kind() {
                ErrorKind::Build { cause, log } if is_path => {
                    let log = format!(
                        "{log}\nThe source looks like a path; `Program::file` reads a file."
                    );
                    ErrorKind::Build {
                        cause: cause.clone(),
                        log,
                    }
                    .into()
                }
                _ => error,
            })
    }

    /// Starts a program with options.
    pub fn builder(source: &str) -> ProgramBuilder {
        ProgramBuilder::default().source(source)
    }

    /// Starts a program from a source file, as [`ProgramBuilder::file`] reads it.
    pub fn file(path: impl AsRef<Path>) -> ProgramBuilder {
        ProgramBuilder::default().file(path)
    }

    /// Creates the kernel of that name.
    ///
    /// # Errors
    /// Fails if the program has none, or the name is longer than the driver can bear.
    #[doc(alias = "clCreateKernel")]
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let c_name = c_string("the kernel name", name)?;
        crate::program::work_arounds::check_kernel_name(self.context_core(), name)?;
        // SAFETY: the program is live, and the name is terminated.
        let handle =
            unsafe { call::create_kernel(self.raw(), c_name.as_ptr()) }.map_err(|error| {
                let known = match self.num_kernels() {
                    Ok(0) => "no function marked `kernel`".to_owned(),
                    _ => self
                        .kernel_names()
                        .map_or("others".to_owned(), |names| names.replace(';', ", ")),
                };
                Error::from(error).with_detail(format!(
                    "`{name}` was asked for, and the program has {known}"
                ))
            })?;
        let handle = Held::new(handle, self.context_core());
        let mut signatures = lock(&self.0.signatures);
        let signature = match signatures.get(name) {
            Some(signature) => signature.clone(),
            None => Arc::new(Signature::read_with(&handle, self.recall(name))?),
        };
        signatures.insert(name.to_owned(), signature.clone());
        Ok(Kernel::new(handle, self, signature))
    }

    /// Creates every kernel of the program, in the order of their names.
    ///
    /// # Errors
    /// Fails if the driver does.
    #[doc(alias = "clCreateKernelsInProgram")]
    pub fn kernels(&self) -> Result<Vec<Kernel>> {
        if self.num_kernels()? == 0 {
            return Ok(Vec::new());
        }
        let names = self.kernel_names()?;
        let mut names: Vec<_> = names.split_terminator(';').collect();
        names.sort_unstable();
        names.into_iter().map(|name| self.kernel(name)).collect()
    }

    /// Returns each device whose compiler had something to say, such as warnings, with its log.
    ///
    /// A program from the cache or from [`load`](Self::load) has the logs of its first build.
    ///
    /// # Errors
    /// Fails if the driver does.
    pub fn logs(&self) -> Result<Vec<(Device, String)>> {
        match &self.0.recalled {
            Some(recalled) => Ok(recalled.logs.clone()),
            None => driver::logs(&self.0.handle),
        }
    }

    /// Gives access to the queries of the build for one device.
    ///
    /// # Errors
    /// Fails if the device is not one of the context's.
    pub fn build_info<'a>(&'a self, device: &'a Device) -> Result<BuildInfo<'a>> {
        BuildInfo::new(&self.0.handle, device)
    }

    /// Tells what the [cache](ProgramBuilder::cached) did for this program.
    pub fn cache_use(&self) -> &CacheUse {
        &self.0.cache_use
    }

    /// Returns the devices, which are the context's.
    #[doc(alias = "CL_PROGRAM_DEVICES")]
    pub fn devices(&self) -> &[Device] {
        &self.context_core().devices
    }

    /// Returns the context.
    #[doc(alias = "CL_PROGRAM_CONTEXT")]
    pub fn context(&self) -> Context {
        self.context_core().public()
    }

    crate::info::methods!(program);

    raw_handle!(
        cl_program,
        "Nothing builds it again while the result is alive."
    );

    fn new(handle: Held<cl_program>) -> Self {
        Self::recalling(handle, None)
    }

    fn recalling(handle: Held<cl_program>, recalled: Option<Recalled>) -> Self {
        Self(Arc::new(ProgramCore {
            handle,
            signatures: Mutex::default(),
            recalled,
            cache_use: CacheUse::Off,
        }))
    }

    /// Labels a program that has no clone or kernel yet.
    fn with_cache_use(mut self, cache_use: CacheUse) -> Self {
        if let Some(core) = Arc::get_mut(&mut self.0) {
            core.cache_use = cache_use;
        }
        self
    }

    fn recall(&self, kernel: &str) -> Option<&[Parameter]> {
        let mut kernels = self.0.recalled.as_ref()?.kernels.iter();
        Some(&kernels.find(|(name, _)| name == kernel)?.1)
    }

    pub(crate) fn context_core(&self) -> &Arc<ContextCore> {
        &self.0.handle.context
    }

    fn raw(&self) -> cl_program {
        self.0.handle.raw()
    }

    fn adopt(handle: Owned<cl_program>) -> Result<Self> {
        hold(handle).map(Self::new)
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

impl Platform {
    /// Lets the driver free its compiler's memory. A later build loads the compiler again.
    ///
    /// # Errors
    /// Fails before OpenCL 1.2, or if the driver does.
    #[doc(alias = "clUnloadPlatformCompiler")]
    pub fn unload_compiler(&self) -> Result<()> {
        self.require_version("unloading the compiler", Version::V1_2)?;
        // SAFETY: a platform lives for ever, and this one has the call.
        Ok(unsafe { call::unload_platform_compiler(self.as_raw()) }?)
    }
}

/// Joins an adopted program to the state of its context.
fn hold(handle: Owned<cl_program>) -> Result<Held<cl_program>> {
    // SAFETY: `handle` keeps the program alive, and the program its context.
    let context = unsafe { ContextCore::of(info::program::context(handle.as_raw())?) }?;
    Ok(Held::new(handle, &context))
}
