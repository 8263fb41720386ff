//! Versions of OpenCL, of OpenCL C and of extensions.

use std::fmt;
use std::str::FromStr;

use cl_sys::{CL_VERSION_MAJOR, CL_VERSION_MINOR, CL_VERSION_PATCH, cl_version};

use crate::error::Kind;
use crate::{Error, Result};

/// A version that can be compared, parsed from a driver's string or unpacked from a `cl_version`.
///
/// ```
/// use cl_core::Version;
///
/// let version: Version = "OpenCL 3.0 PoCL 3.1".parse()?;
/// assert!(version >= Version::V2_0);
/// assert_eq!(version.to_string(), "3.0");
/// # Ok::<(), cl_core::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: u32,
    /// The third number, which is shown only when it is not zero.
    pub patch: u32,
}

impl Version {
    /// OpenCL 1.1.
    pub const V1_1: Self = Self::new(1, 1);
    /// OpenCL 1.2.
    pub const V1_2: Self = Self::new(1, 2);
    /// OpenCL 2.0.
    pub const V2_0: Self = Self::new(2, 0);
    /// OpenCL 2.1.
    pub const V2_1: Self = Self::new(2, 1);
    /// OpenCL 2.2.
    pub const V2_2: Self = Self::new(2, 2);
    /// OpenCL 3.0.
    pub const V3_0: Self = Self::new(3, 0);
    /// OpenCL 3.1.
    pub const V3_1: Self = Self::new(3, 1);

    /// Makes the version `major.minor.0`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self {
            major,
            minor,
            patch: 0,
        }
    }

    /// Gives this version with another patch number.
    #[must_use]
    pub const fn with_patch(self, patch: u32) -> Self {
        Self { patch, ..self }
    }

    /// Unpacks a `cl_version`.
    pub const fn from_packed(packed: cl_version) -> Self {
        Self::new(CL_VERSION_MAJOR(packed), CL_VERSION_MINOR(packed))
            .with_patch(CL_VERSION_PATCH(packed))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&match self.patch {
            0 => format!("{}.{}", self.major, self.minor),
            patch => format!("{}.{}.{patch}", self.major, self.minor),
        })
    }
}

/// Reads `1.2` or `0.9.5`, alone or as in `OpenCL 1.2 vendor's text` and `OpenCL C 1.2 …`.
impl FromStr for Version {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let rest = text.strip_prefix("OpenCL C ");
        let rest = rest.or(text.strip_prefix("OpenCL ")).unwrap_or(text);
        let numbers = rest.split_whitespace().next().unwrap_or_default();
        let numbers: Result<Vec<u32>, _> = numbers.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major, minor]) => Ok(Self::new(major, minor)),
            Ok(&[major, minor, patch]) => Ok(Self::new(major, minor).with_patch(patch)),
            _ => Err(Error::new(Kind::NotAVersion(text.into()))),
        }
    }
}
