//! Linking compiled code into programs and libraries.

use std::{fmt, ptr, sync::Arc};

use cl_core::{Owned, call, cl_sys::cl_program};

use super::{
    BuildInfo, Program, binary,
    driver::{self, Handle},
    options::ARGUMENT_INFO,
};
use crate::{Context, Device, Error, Result, context::Held, raw::raw_handle, util::c_string};

/// Compiled code that is not linked yet: one object, or a library of several.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let twice = Program::builder("int twice(int x) { return 2 * x; }").compile(&context)?;
/// let library = Linkable::library(&context, &[&twice], "")?;
/// let source = "int twice(int); kernel void f(global int* x) { *x = twice(*x); }";
/// let main = Program::builder(source).compile(&context)?;
/// Program::link(&context, &[&main, &library], "")?.kernel("f")?;
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
pub struct Linkable(Arc<Handle>);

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
        let wanted = context.core.quirks.links_with_argument_flag;
        link(
            context,
            inputs,
            options,
            if wanted { ARGUMENT_INFO } else { "" },
        )
        .map(Self::new)
    }
}

const CREATE_LIBRARY: &str = "-create-library";

impl Linkable {
    /// Links objects and libraries into a library, with linker options, which may be empty.
    ///
    /// # Errors
    /// As [`Program::link`], except that a function may be missing.
    pub fn library(context: &Context, inputs: &[&Self], options: &str) -> Result<Self> {
        link(context, inputs, options, CREATE_LIBRARY).map(Self::new)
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
        binary::read(&self.0)
    }

    /// Returns each device whose compiler or linker had something to say, with its log.
    ///
    /// # Errors
    /// Fails if the driver does.
    pub fn logs(&self) -> Result<Vec<(Device, String)>> {
        driver::logs(&self.0)
    }

    /// Gives access to the queries of the last step on one device.
    ///
    /// # Errors
    /// Fails if the device is not one of the context's.
    pub fn build_info<'a>(&'a self, device: &'a Device) -> Result<BuildInfo<'a>> {
        BuildInfo::new(&self.0, device)
    }

    raw_handle!(
        cl_program,
        "It is compiled or a library, and nothing builds it again while the result is alive."
    );

    pub(super) fn new(handle: Handle) -> Self {
        Self(Arc::new(handle))
    }

    fn raw(&self) -> cl_program {
        self.0.raw()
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

fn link(context: &Context, inputs: &[&Linkable], options: &str, flag: &str) -> Result<Handle> {
    let core = &context.core;
    if inputs.is_empty() {
        return Err(Error::invalid("there is nothing to link"));
    }
    if let Some(index) = inputs
        .iter()
        .position(|input| !Arc::ptr_eq(&input.0.context, core))
    {
        return Err(Error::invalid(format!(
            "input {index} of the link belongs to another context"
        )));
    }
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
    let options = format!("{options} {flag}");
    let text = c_string("the options", options.trim_end())?;
    // SAFETY: the context and its inputs are live, and the options are terminated.
    match unsafe {
        call::link_program(
            core.raw(),
            &[],
            text.as_ptr(),
            &inputs,
            None,
            ptr::null_mut(),
        )
    } {
        Ok(handle) => Ok(Held::new(handle, core)),
        Err(failed) => {
            let program = failed.program.map(|handle| Held::new(handle, core));
            Err(driver::failure(
                failed.error,
                program.as_ref(),
                options.trim(),
            ))
        }
    }
}
