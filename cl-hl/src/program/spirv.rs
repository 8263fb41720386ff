//! Programs from SPIR-V.

use std::fmt;

use bytemuck::NoUninit;
use cl_core::{Version, call};

use super::{
    Linkable, Program,
    driver::{self, Handle},
    options::Options,
};
use crate::{Context, Error, Result, context::Held};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;

/// Collects a SPIR-V module, its specialisation constants and options.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// fn specialise(context: &Context, module: &[u8]) -> Result<Program> {
///     // SAFETY: callers pass a valid module, or bytes that lack the SPIR-V header.
///     unsafe { Program::spirv(module).constant(0, 64u32).constant(1, true).build(context) }
/// }
/// assert!(specialise(&context, b"not SPIR-V").is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone)]
#[must_use]
pub struct SpirvBuilder<'a> {
    module: &'a [u8],
    constants: Vec<(u32, Vec<u8>)>,
    options: Vec<String>,
}

impl Program {
    /// Starts a program from a SPIR-V module, in either byte order.
    pub fn spirv(module: &[u8]) -> SpirvBuilder<'_> {
        SpirvBuilder {
            module,
            constants: Vec::new(),
            options: Vec::new(),
        }
    }
}

impl SpirvBuilder<'_> {
    /// Sets the specialisation constant that has this `SpecId`, to a number or a `bool`.
    #[doc(alias = "clSetProgramSpecializationConstant")]
    pub fn constant(mut self, id: u32, value: impl NoUninit) -> Self {
        self.constants.retain(|it| it.0 != id);
        self.constants.push((id, bytemuck::bytes_of(&value).into()));
        self
    }

    /// Adds compiler options in the driver's own syntax.
    pub fn options(mut self, options: &str) -> Self {
        self.options.push(options.to_owned());
        self
    }

    /// Builds the module for every device of the context.
    ///
    /// # Errors
    /// Fails if a device lacks SPIR-V, or OpenCL 2.2 for a constant; if the bytes lack SPIR-V's
    /// header; if a constant's ID or size is not the module's; or if the build fails.
    ///
    /// # Safety
    /// A module that has the header is valid SPIR-V for OpenCL. Drivers do not validate it.
    #[doc(alias = "clCreateProgramWithIL", alias = "clCreateProgramWithILKHR")]
    pub unsafe fn build(&self, context: &Context) -> Result<Program> {
        let options = self.joined_options()?;
        // SAFETY: the caller's contract is the same.
        driver::build(unsafe { self.create(context) }?, &options).map(Program::new)
    }

    /// Compiles the module without linking it, for [`Program::link`].
    ///
    /// # Errors
    /// As [`build`](Self::build).
    ///
    /// # Safety
    /// As for [`build`](Self::build).
    pub unsafe fn compile(&self, context: &Context) -> Result<Linkable> {
        let options = self.joined_options()?;
        // SAFETY: the caller's contract is the same.
        driver::compile(unsafe { self.create(context) }?, &options, &[]).map(Linkable::new)
    }

    fn joined_options(&self) -> Result<String> {
        Ok(Options::parse(&self.options.join(" "))?.joined())
    }

    /// Returns the module aligned and in the host's byte order, as drivers read it.
    fn words(&self) -> Result<Vec<u32>> {
        let (words, rest) = self.module.as_chunks();
        let read = [u32::from_le_bytes, u32::from_be_bytes]
            .into_iter()
            .find(|read| rest.is_empty() && words.len() > HEADER_WORDS && read(words[0]) == MAGIC)
            .ok_or_else(|| {
                let len = self.module.len();
                Error::invalid(format!(
                    "the {len} bytes are not a SPIR-V module, which is 32-bit words from {MAGIC:#010X} on"
                ))
            })?;
        Ok(words.iter().copied().map(read).collect())
    }

    /// # Safety
    /// As for [`build`](Self::build).
    unsafe fn create(&self, context: &Context) -> Result<Handle> {
        let (core, words) = (&context.core, self.words()?);
        for device in context.devices() {
            let can_ask =
                device.api_version() >= Version::V2_1 || device.has_extension("cl_khr_il_program");
            if !(can_ask && device.il_version()?.contains("SPIR-V")) {
                return Err(device.unsupported("SPIR-V"));
            }
        }
        if !self.constants.is_empty() {
            core.require_version("a specialisation constant", Version::V2_2)?;
        }
        let (module, len) = (words.as_ptr().cast(), size_of_val(&*words));
        // SAFETY: every device takes SPIR-V, by the call chosen, and the caller vouches for it.
        let handle = unsafe {
            if core.require_version("SPIR-V", Version::V2_1).is_ok() {
                call::create_program_with_il(core.raw(), module, len)
            } else {
                let table = core.devices[0].platform().extension()?;
                call::create_program_with_il_khr(&table, core.raw(), module, len)
            }
        }?;
        let program = Held::new(handle, core);
        for &(id, ref value) in &self.constants {
            let size = value.len();
            // Drivers read the value through a pointer of its own type.
            let mut aligned = vec![0u64; size.div_ceil(8).max(1)];
            bytemuck::cast_slice_mut(&mut aligned)[..size].copy_from_slice(value);
            // SAFETY: the program is made from SPIR-V and not shared yet, and the value has `size` bytes.
            unsafe {
                call::set_program_specialization_constant(
                    program.raw(),
                    id,
                    size,
                    aligned.as_ptr().cast(),
                )
            }
            .map_err(|error| {
                Error::from(error).with_detail(format_args!("constant {id}, of {size} bytes"))
            })?;
        }
        Ok(program)
    }
}

impl fmt::Debug for SpirvBuilder<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SpirvBuilder")
            .field("bytes", &self.module.len())
            .field("constants", &self.constants)
            .field("options", &self.options)
            .finish()
    }
}
