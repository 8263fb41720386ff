//! Queries of a program's build for one device.

use std::fmt;

use cl_core::{Version, info};

use super::driver::Handle;
use crate::{Device, Result};

/// Asks the driver how a program was built for one device.
///
/// ```
/// # use cl_hl::*;
/// # let device = Device::best()?;
/// # let context = Context::new(&device)?;
/// let program = Program::build(&context, "kernel void nothing() {}")?;
/// assert_eq!(program.build_info(&device)?.binary_type()?, BinaryType::Executable);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy)]
#[doc(alias = "clGetProgramBuildInfo")]
pub struct BuildInfo<'a> {
    program: &'a Handle,
    device: &'a Device,
}

impl<'a> BuildInfo<'a> {
    pub(super) fn new(program: &'a Handle, device: &'a Device) -> Result<Self> {
        program.context.require_member(device)?;
        Ok(Self { program, device })
    }

    crate::info::methods!(build);

    fn info_target(&self) -> info::Build {
        info::Build(self.program.raw(), self.device.as_raw())
    }

    fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.device.require_version(feature, needed)
    }
}

impl fmt::Debug for BuildInfo<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (f.debug_struct("BuildInfo").field("device", self.device)).finish_non_exhaustive()
    }
}
