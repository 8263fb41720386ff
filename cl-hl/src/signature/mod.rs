//! A kernel's parameters, and which arguments fit them.

use std::{
    any::{TypeId, type_name},
    fmt,
};

use cl_core::{
    Status,
    cl_sys::cl_kernel,
    info,
    types::{AccessQualifier, AddressQualifier, MemObjectType, TypeQualifier},
};

use crate::{Result, context::Held, vector::BuiltIn};

/// What the checks of a launch need, read once for each kernel of a program.
#[derive(Clone, Debug)]
pub(crate) struct Signature {
    pub(crate) name: String,
    pub(crate) count: usize,
    /// `count` entries, if the driver has them.
    pub(crate) parameters: Option<Vec<Parameter>>,
    /// The bytes of local memory that the kernel declares, on the device where they are most.
    pub(crate) local_memory: u64,
    /// Its `reqd_work_group_size`.
    pub(crate) required_group: Option<[usize; 3]>,
}

impl Signature {
    /// Reads it from a kernel whose arguments are not set, since those count as local memory.
    pub(crate) fn read(kernel: &Held<cl_kernel>) -> Result<Self> {
        Self::read_with(kernel, None)
    }

    /// Like [`read`](Self::read), with the parameters that a saved program has kept.
    pub(crate) fn read_with(kernel: &Held<cl_kernel>, saved: Option<&[Parameter]>) -> Result<Self> {
        let raw = kernel.raw();
        // SAFETY: the kernel is live.
        let (name, count) = unsafe {
            (
                info::kernel::function_name(raw)?,
                info::kernel::num_args(raw)?,
            )
        };
        let parameters = match saved {
            Some(saved) if saved.len() == count as usize => Ok(saved.to_vec()),
            _ => (0..count)
                .map(|index| Parameter::read(kernel, index))
                .collect(),
        };
        let parameters = match parameters {
            Ok(parameters) => Some(parameters),
            Err(error)
                if cl_core::Error::status(&error)
                    == Some(Status::CL_KERNEL_ARG_INFO_NOT_AVAILABLE) =>
            {
                None
            }
            Err(error) => return Err(error.into()),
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
        })
    }
}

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

/// The Rust type of an argument's value, elements or packets.
pub(crate) struct Element {
    id: TypeId,
    name: &'static str,
    size: usize,
}

impl Element {
    pub(crate) fn of<T: 'static>() -> Self {
        Self {
            id: TypeId::of::<T>(),
            name: type_name::<T>(),
            size: size_of::<T>(),
        }
    }
}

impl Parameter {
    fn read(kernel: &Held<cl_kernel>, index: u32) -> cl_core::Result<Self> {
        let raw = kernel.raw();
        // SAFETY: the kernel is live.
        unsafe {
            Ok(Self {
                name: info::kernel_arg::name(raw, index)?,
                type_name: info::kernel_arg::type_name(raw, index)?,
                address: info::kernel_arg::address_qualifier(raw, index)?,
                access: info::kernel_arg::access_qualifier(raw, index)?,
                qualifiers: info::kernel_arg::type_qualifier(raw, index)?,
            })
        }
    }

    /// Whether an argument fits, as far as names can tell.
    pub(crate) fn accepts(&self, kind: Kind, element: &Element) -> bool {
        let is_pipe = self.qualifiers.contains(TypeQualifier::PIPE);
        // Only images and pipes have an access qualifier.
        let is_data = !is_pipe && self.access == AccessQualifier::None;
        let is_value = is_data && self.address == AddressQualifier::Private;
        let target = self
            .type_name
            .strip_suffix('*')
            .unwrap_or(&self.type_name)
            .trim_end();
        let declared = || BuiltIn::all().filter(|built_in| built_in.name == target);
        let is_element = |built_in: &BuiltIn| (built_in.is)(element.id);
        let size = declared().next().map(|built_in| built_in.size);
        if size.is_some() && BuiltIn::all().any(is_element) && !declared().any(is_element) {
            return false;
        }
        let fits = |bytes| size.is_none_or(|size| size == bytes);
        // An array or a struct may stand for several elements, but `[f32; 3]` is no `float3`.
        let tiles = size.is_none_or(|size| element.size.is_multiple_of(size));
        let is_handle = [SAMPLER, DEVICE_QUEUE].contains(&target);
        // A name that is not the language's own may be a typedef of anything.
        let may_be = |name| {
            target == name || !(is_handle || size.is_some() || target.starts_with("struct "))
        };
        match kind {
            Kind::Value => is_value && !is_handle && fits(element.size),
            Kind::Pointer => {
                is_data
                    && tiles
                    && matches!(
                        self.address,
                        AddressQualifier::Global | AddressQualifier::Constant
                    )
            }
            Kind::Local => is_data && tiles && self.address == AddressQualifier::Local,
            Kind::Pipe { packet_size } => is_pipe && fits(packet_size as usize),
            Kind::Image {
                image_type,
                mutable,
            } => {
                let declared = IMAGE_TYPES.iter().find(|(name, _)| *name == target);
                let same_type = declared.is_none_or(|(_, declared)| *declared == image_type);
                !is_data
                    && !is_pipe
                    && same_type
                    && (mutable || self.access == AccessQualifier::ReadOnly)
            }
            Kind::Sampler => is_value && may_be(SAMPLER),
            Kind::DeviceQueue => is_value && may_be(DEVICE_QUEUE),
        }
    }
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
        write!(f, "{prefix}{}", self.type_name)
    }
}

/// Describes an argument for an error, in the terms of both languages.
pub(crate) fn describe(kind: Kind, element: &Element) -> String {
    let name = match BuiltIn::all().find(|built_in| (built_in.is)(element.id)) {
        Some(built_in) => format!("`{}` (`{}`)", element.name, built_in.name),
        None => format!("`{}` ({} bytes)", element.name, element.size),
    };
    match kind {
        Kind::Value => format!("a value of {name}"),
        Kind::Pointer => format!("a buffer of {name}"),
        Kind::Local => format!("local memory of {name}"),
        Kind::Pipe { packet_size } if element.size == 0 => {
            format!("a pipe of {packet_size}-byte packets")
        }
        Kind::Pipe { .. } => format!("a pipe of {name}"),
        Kind::Image {
            image_type,
            mutable,
        } => {
            format!(
                "an {image_type:?} by `{}`",
                if mutable { "&mut" } else { "&" }
            )
        }
        Kind::Sampler => "a sampler".to_owned(),
        Kind::DeviceQueue => "an on-device queue".to_owned(),
    }
}
