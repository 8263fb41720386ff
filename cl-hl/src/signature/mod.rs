//! A kernel's parameters, and which arguments fit them.

mod built_in;
mod cl_type;
mod declaration;
mod element;
mod fit;
mod parameter;
mod probe;
mod types;

use std::sync::Arc;

use cl_core::{Status, cl_sys::cl_kernel, info, types::MemObjectType};
pub use cl_hl_macros::ClType;
pub(crate) use cl_type::alias_declaration;
pub use cl_type::{__cl_type, ClType};
pub(crate) use declaration::Declaration;
pub(crate) use element::Element;
pub use parameter::Parameter;
pub(crate) use probe::Probe;
pub(crate) use types::{Answer, Answers, Compiler, Types};

use crate::{Error, ErrorKind, Result, context::Held};

/// What the checks of a launch need, read once for each kernel of a program.
#[derive(Clone)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) count: usize,
    /// `count` entries, if the driver has them.
    pub(crate) parameters: Option<Vec<Parameter>>,
    /// The bytes of local memory that the kernel declares, on the device where they are most.
    pub(crate) local_memory: u64,
    /// Its `reqd_work_group_size`.
    pub(crate) required_group: Option<[usize; 3]>,
    /// What the names of its program's types stand for.
    types: Arc<Types>,
}

/// The sort of argument.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Plain data, by value.
    Value,
    /// Global or constant memory.
    Pointer,
    Local,
    Pipe {
        packet_size: u32,
    },
    /// `mutable` says whether it is borrowed mutably.
    Image {
        image_type: MemObjectType,
        mutable: bool,
    },
    Sampler,
    DeviceQueue,
}

impl Signature {
    /// Reads it from a kernel whose arguments are not set, since those count as local memory.
    pub(crate) fn read(kernel: &Held<cl_kernel>) -> Result<Self> {
        Self::read_with(kernel, None, Arc::default())
    }

    /// Like [`read`](Self::read), with what the kernel's program knows beyond the driver.
    pub(crate) fn read_with(
        kernel: &Held<cl_kernel>,
        kept: Option<&[Parameter]>,
        types: Arc<Types>,
    ) -> Result<Self> {
        let raw = kernel.raw();
        // SAFETY: the kernel is live.
        let (name, count) = unsafe {
            (
                info::kernel::function_name(raw)?,
                info::kernel::num_args(raw)?,
            )
        };
        let parameters = match kept {
            Some(kept) if kept.len() == count as usize => Some(kept.to_vec()),
            _ => Parameter::read_all(kernel, count)?,
        };
        let (mut local_memory, mut required_group) = (0, None);
        for device in &kernel.context.devices {
            // SAFETY: the kernel and the device are live.
            match unsafe { info::work_group::local_mem_size(raw, device.as_raw()) } {
                Ok(bytes) => {
                    local_memory = local_memory.max(bytes);
                    // SAFETY: as above.
                    let size =
                        unsafe { info::work_group::compile_work_group_size(raw, device.as_raw()) }?;
                    required_group = Some(size).filter(|size| !size.contains(&0));
                }
                // The program need not be built for every device of its context.
                Err(error) if error.status() == Some(Status::CL_INVALID_DEVICE) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(Self {
            name,
            count: count as usize,
            parameters,
            local_memory,
            required_group,
            types,
        })
    }

    pub(crate) fn parameter(&self, index: usize) -> Option<&Parameter> {
        self.parameters.as_ref()?.get(index)
    }

    /// Returns the names of the parameters' types that only the compiler can explain.
    pub(crate) fn aliases(&self) -> impl Iterator<Item = &str> {
        self.parameters
            .iter()
            .flatten()
            .filter_map(Parameter::alias)
    }

    /// Returns what the address of the memory for the parameter at `index` must be a multiple of, if
    /// that is known.
    pub(crate) fn alignment(&self, index: usize) -> Option<usize> {
        Some(fit::Target::of(&self.types, self.parameter(index)?)?.align)
    }

    /// Checks that an argument fits the parameter at `index`, as far as that is known.
    ///
    /// For a struct that derives [`ClType`], this may run the compiler's front end once.
    #[cold]
    pub(crate) fn check(&self, index: usize, kind: Kind, element: Element) -> Result<()> {
        let Some(parameter) = self.parameter(index) else {
            return Ok(());
        };
        fit::judge(&self.types, parameter, kind, element).map_err(|advice| {
            let kind = ErrorKind::ArgumentType {
                kernel: self.name.clone(),
                index,
                name: parameter.name.clone(),
                expected: parameter.to_string(),
                given: element.describe(kind),
            };
            Error::from(kind).with_advice(advice)
        })
    }
}
