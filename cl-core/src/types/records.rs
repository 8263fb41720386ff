//! The structures that queries answer with.

use std::fmt;

use cl_sys::{CL_NAME_VERSION_MAX_NAME_SIZE, cl_image_format, cl_version};

use super::{ChannelOrder, ChannelType};
use crate::Version;
use crate::info::Decode;

/// The layout of a pixel.
///
/// ```
/// use cl_core::types::{ChannelOrder, ChannelType, ImageFormat};
///
/// let format = ImageFormat { order: ChannelOrder::Rgba, data_type: ChannelType::UnormInt8 };
/// let raw = cl_core::cl_sys::cl_image_format::from(format);
/// assert_eq!(ImageFormat::from(raw), format);
/// ```
#[doc(alias = "cl_image_format")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    /// The channels, in their order in memory.
    pub order: ChannelOrder,
    /// How each channel is stored.
    pub data_type: ChannelType,
}

impl From<cl_image_format> for ImageFormat {
    fn from(format: cl_image_format) -> Self {
        Self {
            order: format.image_channel_order.into(),
            data_type: format.image_channel_data_type.into(),
        }
    }
}

impl From<ImageFormat> for cl_image_format {
    fn from(format: ImageFormat) -> Self {
        Self {
            image_channel_order: format.order.into(),
            image_channel_data_type: format.data_type.into(),
        }
    }
}

impl Decode for ImageFormat {
    const SIZE: Option<usize> = <[u32; 2]>::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        let [order, data_type] = <[u32; 2]>::decode(bytes)?;
        Some(Self {
            order: order.into(),
            data_type: data_type.into(),
        })
    }
}

/// An extension, a language, a feature or a built-in kernel, with its version.
///
/// ```
/// use cl_core::{Version, types::NameVersion};
///
/// let language = NameVersion { name: "OpenCL C".into(), version: Version::V3_0 };
/// assert_eq!(language.to_string(), "OpenCL C 3.0");
/// ```
#[doc(alias = "cl_name_version")]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct NameVersion {
    /// What has the version.
    pub name: String,
    /// The version.
    pub version: Version,
}

impl fmt::Display for NameVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

impl Decode for NameVersion {
    const SIZE: Option<usize> = Some(size_of::<cl_sys::cl_name_version>());

    fn decode(bytes: &[u8]) -> Option<Self> {
        let (version, name) = bytes.split_at_checked(size_of::<cl_version>())?;
        let name = <&[u8; CL_NAME_VERSION_MAX_NAME_SIZE]>::try_from(name).ok()?;
        // What follows the first NUL is padding, which drivers need not clear.
        let name = name.split(|&byte| byte == 0).next()?;
        Some(Self {
            name: String::decode(name)?,
            version: Version::decode(version)?,
        })
    }
}

/// Where a device sits on the PCI bus.
///
/// ```
/// let address = cl_core::types::PciAddress { domain: 0, bus: 0x3b, device: 0, function: 1 };
/// assert_eq!(address.to_string(), "0000:3b:00.1");
/// ```
#[doc(alias = "cl_device_pci_bus_info_khr")]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PciAddress {
    /// The segment.
    pub domain: u32,
    /// The bus within the segment.
    pub bus: u32,
    /// The slot on the bus.
    pub device: u32,
    /// The function of the card.
    pub function: u32,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (domain, bus) = (self.domain, self.bus);
        write!(
            f,
            "{domain:04x}:{bus:02x}:{:02x}.{:x}",
            self.device, self.function
        )
    }
}

impl Decode for PciAddress {
    const SIZE: Option<usize> = <[u32; 4]>::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        let [domain, bus, device, function] = Decode::decode(bytes)?;
        Some(Self {
            domain,
            bus,
            device,
            function,
        })
    }
}

/// Which integer dot products a device computes faster than plain code would.
///
/// ```
/// assert!(!cl_core::types::DotProductAcceleration::default().signed);
/// ```
#[doc(alias = "cl_device_integer_dot_product_acceleration_properties")]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct DotProductAcceleration {
    /// Of two signed vectors.
    pub signed: bool,
    /// Of two unsigned vectors.
    pub unsigned: bool,
    /// Of a signed and an unsigned vector.
    pub mixed: bool,
    /// Of two signed vectors, added to a saturating sum.
    pub saturating_signed: bool,
    /// Of two unsigned vectors, added to a saturating sum.
    pub saturating_unsigned: bool,
    /// Of a signed and an unsigned vector, added to a saturating sum.
    pub saturating_mixed: bool,
}

impl Decode for DotProductAcceleration {
    const SIZE: Option<usize> = <[bool; 6]>::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        let fields = <[bool; 6]>::decode(bytes)?;
        Some(Self {
            signed: fields[0],
            unsigned: fields[1],
            mixed: fields[2],
            saturating_signed: fields[3],
            saturating_unsigned: fields[4],
            saturating_mixed: fields[5],
        })
    }
}
