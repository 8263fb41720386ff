//! Building a program from source.

use std::ptr;

use cl_core::{call, info};

use super::Program;
use crate::{Context, ErrorKind, Result, util::c_string};

/// Collects the source and options of a [`Program`].
#[derive(Clone, Debug)]
#[must_use]
pub struct ProgramBuilder {
    source: String,
    options: String,
}

impl ProgramBuilder {
    pub(super) fn new(source: &str) -> Self {
        Self {
            source: source.to_owned(),
            options: String::new(),
        }
    }

    /// Adds compiler options, as they are.
    pub fn options(mut self, options: &str) -> Self {
        self.options.extend([options, " "]);
        self
    }

    /// Compiles the source for every device of the context.
    ///
    /// # Errors
    /// Fails, with the compiler's log, if the source does not compile.
    #[doc(alias = "clBuildProgram")]
    pub fn build(&self, context: &Context) -> Result<Program> {
        let source = c_string("the source", &*self.source)?;
        let options = c_string(
            "the options",
            format!("{}-cl-kernel-arg-info", self.options),
        )?;
        // SAFETY: the context is live, and the one string is terminated.
        let handle = unsafe {
            call::create_program_with_source(context.as_raw(), &[source.as_ptr()], ptr::null())
        }?;
        let program = Program::new(handle, &context.core);
        // SAFETY: the program is live and not shared yet, and the options are terminated.
        let built = unsafe {
            call::build_program(program.raw(), &[], options.as_ptr(), None, ptr::null_mut())
        };
        if let Err(cause) = built {
            // SAFETY: the program and its devices are live.
            let log = |device: &crate::Device| {
                unsafe { info::build::log(program.raw(), device.as_raw()) }.ok()
            };
            return Err(ErrorKind::Build {
                cause,
                log: context.devices().iter().filter_map(log).collect(),
            }
            .into());
        }
        Ok(program)
    }
}
