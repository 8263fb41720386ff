//! Programs: kernel source, compiled for a context's devices.

mod binary;
mod build_info;
mod builder;
mod cache;
mod compilation;
mod driver;
mod kernels;
mod link;
mod options;
mod questions;
mod saved;
mod source;
mod spirv;
mod work_arounds;

use std::{
    fmt,
    path::Path,
    sync::{Arc, Mutex},
};

pub use build_info::BuildInfo;
pub use builder::ProgramBuilder;
pub use cache::CacheUse;
use cl_core::{Owned, Version, call, cl_sys::cl_program, info};
use compilation::Compilation;
pub use link::Linkable;
pub use source::MacroValue;
pub use spirv::SpirvBuilder;

use crate::{
    Context, Device, Parameter, Platform, Result,
    context::{ContextCore, Held},
    raw::raw_handle,
    signature::{Answers, Signature, Types},
    util::Map,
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
    signatures: Mutex<Map<String, Arc<Signature>>>,
    types: Arc<Types>,
    kept: Kept,
}

/// What is known of a program that its handle cannot tell: the driver loses it in a binary or a link.
#[derive(Default)]
struct Kept {
    text: Option<Arc<Compilation>>,
    logs: Option<driver::Logs>,
    parameters: Map<String, Vec<Parameter>>,
    /// What the compiler has said about types, and the sources to ask it about for more.
    answers: Answers,
    sources: Vec<Arc<Compilation>>,
    cache_use: CacheUse,
}

impl Program {
    /// Compiles OpenCL C for every device of the context.
    ///
    /// # Errors
    /// As [`ProgramBuilder::build`].
    pub fn build(context: &Context, source: &str) -> Result<Self> {
        let is_path = source.ends_with(".cl") && !source.contains(['\n', '(', '#']);
        let hint = "The source looks like a path; `Program::file` reads a file.";
        (Self::builder(source).build(context)).map_err(|error| match is_path {
            true => driver::edit_log(error, |log| format!("{log}\n{hint}")),
            false => error,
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

    /// Returns each device whose compiler had something to say, such as warnings, with its log.
    ///
    /// A program from the cache or from [`load`](Self::load) has the logs of its first build.
    ///
    /// # Errors
    /// Fails if the driver does.
    pub fn logs(&self) -> Result<Vec<(Device, String)>> {
        match &self.0.kept.logs {
            Some(logs) => Ok(logs.clone()),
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
        &self.0.kept.cache_use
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
        Self::keeping(handle, Kept::default())
    }

    fn keeping(handle: Held<cl_program>, mut kept: Kept) -> Self {
        let answers = std::mem::take(&mut kept.answers);
        let types = Types::new(answers, questions::compiler(&kept.sources));
        let program = Self(Arc::new(ProgramCore {
            handle,
            signatures: Mutex::default(),
            types: types.into(),
            kept,
        }));
        // Questions can wait for a kernel that needs them, unless files could change meanwhile.
        let kept = &program.0.kept;
        if kept.cache_use != CacheUse::Hit && kept.sources.iter().any(|it| it.reads_files()) {
            program.learn_types(Vec::new());
        }
        program
    }

    /// Labels a program that has no clone or kernel yet.
    fn with_cache_use(mut self, cache_use: CacheUse) -> Self {
        if let Some(core) = Arc::get_mut(&mut self.0) {
            core.kept.cache_use = cache_use;
        }
        self
    }

    /// Returns the text that was compiled, whichever way the driver came by the program.
    fn kept_source(&self) -> Option<String> {
        let text = &self.0.kept.text.as_ref()?.source.text;
        Some(String::from_utf8_lossy(text).into_owned())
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
