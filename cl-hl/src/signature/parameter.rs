//! One parameter of a kernel, as the driver reports it.

use std::fmt;

use cl_core::{
    Status,
    cl_sys::cl_kernel,
    info,
    types::{AccessQualifier, AddressQualifier, MemObjectType, TypeQualifier},
};

use super::{built_in::BuiltIn, types::Class};
use crate::{Result, context::Held};

/// One parameter of a kernel, as its source declares it.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let kernel = Program::build(&context, "kernel void f(global float* x) {}")?.kernel("f")?;
/// let x = &kernel.parameters().unwrap()[0];
/// assert_eq!((&*x.name, &*x.type_name), ("x", "float*"));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type without qualifiers. A typedef is not resolved, and a pipe has its packet's type.
    pub type_name: String,
    /// The address space that it points to.
    pub address: AddressQualifier,
    /// How an image or a pipe is used.
    pub access: AccessQualifier,
    /// `const`, `restrict`, `volatile` and `pipe`.
    pub qualifiers: TypeQualifier,
}

/// What a parameter takes, as far as its qualifiers tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Takes {
    Value,
    Pointer,
    Local,
    Pipe,
    Image,
}

impl Parameter {
    /// Reads all of a kernel's `count` parameters, unless the driver has lost them.
    pub(super) fn read_all(kernel: &Held<cl_kernel>, count: u32) -> Result<Option<Vec<Self>>> {
        let all: cl_core::Result<Vec<_>> = (0..count).map(|it| Self::read(kernel, it)).collect();
        match all {
            // For a binary that has none, Intel's GPU driver makes up types such as `__opaque_ptr;8`.
            Ok(all) if all.iter().any(|it| it.type_name.starts_with("__opaque")) => Ok(None),
            Ok(all) => Ok(Some(all)),
            Err(error) if error.status() == Some(Status::CL_KERNEL_ARG_INFO_NOT_AVAILABLE) => {
                Ok(None)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn read(kernel: &Held<cl_kernel>, index: u32) -> cl_core::Result<Self> {
        let raw = kernel.raw();
        // SAFETY: the kernel is live.
        unsafe {
            let name = info::kernel_arg::name(raw, index)?;
            Ok(Self {
                // PoCL's macros put this before any name that a built-in function has, such as `step`.
                name: name.strip_prefix("_cl_").unwrap_or(&name).to_owned(),
                type_name: info::kernel_arg::type_name(raw, index)?,
                address: info::kernel_arg::address_qualifier(raw, index)?,
                access: info::kernel_arg::access_qualifier(raw, index)?,
                qualifiers: info::kernel_arg::type_qualifier(raw, index)?,
            })
        }
    }

    /// Whether it points to `const` or `constant` memory.
    pub(crate) fn is_const(&self) -> bool {
        self.qualifiers.contains(TypeQualifier::CONST) || self.address == AddressQualifier::Constant
    }

    pub(super) fn takes(&self) -> Takes {
        match self.address {
            _ if self.qualifiers.contains(TypeQualifier::PIPE) => Takes::Pipe,
            // AMD's HSAIL compiler reports a queue as global.
            _ if [SAMPLER, DEVICE_QUEUE].contains(&&*self.type_name) => Takes::Value,
            _ if self.access != AccessQualifier::None => Takes::Image,
            AddressQualifier::Global | AddressQualifier::Constant => Takes::Pointer,
            AddressQualifier::Local => Takes::Local,
            _ => Takes::Value,
        }
    }

    /// Returns the name of its value's, elements' or packets' type. An array has its element's.
    pub(super) fn target(&self) -> &str {
        let pointee = self.type_name.strip_suffix('*').unwrap_or(&self.type_name);
        without_space(pointee.split('[').next().unwrap_or(pointee)).trim()
    }

    /// Returns how many [targets](Self::target) one step of its pointer passes: more than 1 for an array.
    pub(super) fn stride(&self) -> usize {
        let lengths = self
            .type_name
            .split(['[', ']'])
            .filter_map(|it| it.parse().ok());
        lengths.fold(1, usize::saturating_mul)
    }

    /// Returns what the [target](Self::target) is, if the language itself gives it that name.
    pub(super) fn named_class(&self) -> Option<Class> {
        match self.target() {
            SAMPLER => Some(Class::Sampler),
            DEVICE_QUEUE => Some(Class::Queue),
            name => BuiltIn::named(name).map(Class::BuiltIn),
        }
    }

    /// Returns the [target](Self::target), if only the compiler can tell what it is.
    pub(super) fn alias(&self) -> Option<&str> {
        const PREFIXES: [&str; 5] = ["struct", "union", "enum", "unsigned", "signed"];
        let name = self.target();
        let word = match name.split_once(' ') {
            Some((prefix, word)) if PREFIXES.contains(&prefix) => word,
            _ => name,
        };
        let is_word = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || it == '_');
        let is_known = name == "void" || self.named_class().is_some();
        (is_word && !is_known && self.takes() != Takes::Image).then_some(name)
    }

    /// Returns the type of image that it takes, unless an alias hides that.
    pub(super) fn image_type(&self) -> Option<MemObjectType> {
        let mut all = IMAGE_TYPES.iter();
        Some(all.find(|(name, _)| *name == self.target())?.1)
    }
}

/// A pointer to an array is reported with its address space, as `__global float[4]*`.
fn without_space(type_name: &str) -> &str {
    let spaces = ["__global ", "__constant ", "__local "];
    let plain = spaces.iter().find_map(|it| type_name.strip_prefix(it));
    plain.unwrap_or(type_name)
}

const SAMPLER: &str = "sampler_t";
const DEVICE_QUEUE: &str = "queue_t";
const IMAGE_TYPES: [(&str, MemObjectType); 8] = [
    ("image1d_t", MemObjectType::Image1d),
    ("image1d_array_t", MemObjectType::Image1dArray),
    ("image1d_buffer_t", MemObjectType::Image1dBuffer),
    ("image2d_t", MemObjectType::Image2d),
    ("image2d_depth_t", MemObjectType::Image2d),
    ("image2d_array_t", MemObjectType::Image2dArray),
    ("image2d_array_depth_t", MemObjectType::Image2dArray),
    ("image3d_t", MemObjectType::Image3d),
];

/// Prints the type as the source spells it, such as `global float*`.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let prefix = match (self.access, self.address) {
            _ if self.qualifiers.contains(TypeQualifier::PIPE) => "pipe ",
            (AccessQualifier::ReadOnly, _) => "read_only ",
            (AccessQualifier::WriteOnly, _) => "write_only ",
            (AccessQualifier::ReadWrite, _) => "read_write ",
            (_, AddressQualifier::Global) => "global ",
            (_, AddressQualifier::Constant) => "constant ",
            (_, AddressQualifier::Local) => "local ",
            _ => "",
        };
        write!(f, "{prefix}{}", without_space(&self.type_name))
    }
}
