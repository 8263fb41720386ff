//! Linking compiled code into programs and libraries.

use std::{fmt, sync::Arc};

use cl_core::{Owned, cl_sys::cl_program};

use super::{
    BuildInfo, Kept, Program, binary,
    compilation::Compilation,
    driver::{self, Handle},
    options::CREATE_LIBRARY,
};
use crate::{Context, Device, Error, Result, raw::raw_handle};

/// Compiled code that is not linked yet: one object, or a library of several.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let twice = Program::builder("int twice(int x) { return 2 * x; }").compile(&context)?;
/// let library = Linkable::library(&context, &[&twice], "")?;
/// let source = "int twice(int); kernel void f(global int* x) { *x = twice(*x) + 1; }";
/// let main = Program::builder(source).compile(&context)?;
/// Program::link(&context, &[&main, &library], "")?.kernel("f")?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Linkable {
    handle: Arc<Handle>,
    /// What it was compiled from. Empty unless all of it is source.
    sources: Vec<Arc<Compilation>>,
}

impl Program {
    /// Links objects and libraries into a program, with linker options, which may be empty.
    ///
    /// # Errors
    /// Fails, with the linker's log, if a function is missing or defined twice. Also fails if
    /// there is no input, or one belongs to another context.
    #[doc(alias = "clLinkProgram")]
    pub fn link(context: &Context, inputs: &[&Linkable], options: &str) -> Result<Self> {
        if options.contains(CREATE_LIBRARY) {
            return Err(Error::invalid(format!(
                "for `{CREATE_LIBRARY}`, call `Linkable::library`"
            )));
        }
        let (handle, sources) = link(context, inputs, options)?;
        Ok(Self::keeping(
            handle,
            Kept {
                sources,
                ..Kept::default()
            },
        ))
    }
}

impl Linkable {
    /// Links objects and libraries into a library, with linker options, which may be empty.
    ///
    /// # Errors
    /// As [`Program::link`], except that a function may be missing.
    pub fn library(context: &Context, inputs: &[&Self], options: &str) -> Result<Self> {
        let (handle, sources) = link(context, inputs, &format!("{options} {CREATE_LIBRARY}"))?;
        Ok(Self::of_sources(handle, sources))
    }

    /// Loads what [`binaries`](Self::binaries) gave.
    ///
    /// # Errors
    /// As [`Program::from_binaries`].
    ///
    /// # Safety
    /// As for [`Program::from_binaries`], with binaries of an object or a library.
    pub unsafe fn from_binaries(
        context: &Context,
        binaries: &[(Device, impl AsRef<[u8]>)],
    ) -> Result<Self> {
        // SAFETY: the caller's contract is the same.
        unsafe { binary::create(&context.core, &binary::borrowed(binaries)) }.map(Self::new)
    }

    /// Returns each device of the context with the driver's binary for it.
    ///
    /// # Errors
    /// Fails if the driver does, or has no binary for a device.
    pub fn binaries(&self) -> Result<Vec<(Device, Vec<u8>)>> {
        binary::read(&self.handle)
    }

    /// Returns each device whose compiler or linker had something to say, with its log.
    ///
    /// # Errors
    /// Fails if the driver does.
    pub fn logs(&self) -> Result<Vec<(Device, String)>> {
        driver::logs(&self.handle)
    }

    /// Gives access to the queries of the last step on one device.
    ///
    /// # Errors
    /// Fails if the device is not one of the context's.
    pub fn build_info<'a>(&'a self, device: &'a Device) -> Result<BuildInfo<'a>> {
        BuildInfo::new(&self.handle, device)
    }

    raw_handle!(
        cl_program,
        "It is compiled or a library, and nothing builds it again while the result is alive."
    );

    pub(super) fn new(handle: Handle) -> Self {
        Self::of_sources(handle, Vec::new())
    }

    pub(super) fn of_sources(handle: Handle, sources: Vec<Arc<Compilation>>) -> Self {
        let handle = Arc::new(handle);
        Self { handle, sources }
    }

    fn raw(&self) -> cl_program {
        self.handle.raw()
    }

    fn adopt(handle: Owned<cl_program>) -> Result<Self> {
        super::hold(handle).map(Self::new)
    }
}

impl fmt::Debug for Linkable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Linkable")
            .field("raw", &self.raw())
            .finish()
    }
}

fn link(
    context: &Context,
    inputs: &[&Linkable],
    options: &str,
) -> Result<(Handle, Vec<Arc<Compilation>>)> {
    let core = &context.core;
    if inputs.is_empty() {
        return Err(Error::invalid("there is nothing to link"));
    }
    if let Some(index) = inputs
        .iter()
        .position(|input| !Arc::ptr_eq(&input.handle.context, core))
    {
        return Err(Error::invalid(format!(
            "input {index} of the link belongs to another context"
        )));
    }
    let handles: Vec<_> = inputs.iter().map(|input| &*input.handle).collect();
    // In code that is not source, the name of a type could stand for anything.
    let is_source = inputs.iter().all(|input| !input.sources.is_empty());
    let sources = inputs
        .iter()
        .filter(|_| is_source)
        .flat_map(|it| it.sources.clone());
    Ok((driver::link(core, &handles, options)?, sources.collect()))
}
