//! The headers' function-like macros, which pack and unpack a `cl_version`.

#![allow(non_snake_case)]

use crate::{
    CL_VERSION_MAJOR_MASK, CL_VERSION_MINOR_BITS, CL_VERSION_MINOR_MASK, CL_VERSION_PATCH_BITS,
    CL_VERSION_PATCH_MASK, cl_uint, cl_version,
};

pub use self::{
    CL_MAKE_VERSION as CL_MAKE_VERSION_KHR, CL_VERSION_MAJOR as CL_VERSION_MAJOR_KHR,
    CL_VERSION_MINOR as CL_VERSION_MINOR_KHR, CL_VERSION_PATCH as CL_VERSION_PATCH_KHR,
};

/// Packs a version, keeping the bits of each part that fit.
pub const fn CL_MAKE_VERSION(major: cl_uint, minor: cl_uint, patch: cl_uint) -> cl_version {
    (major & CL_VERSION_MAJOR_MASK) << (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS)
        | (minor & CL_VERSION_MINOR_MASK) << CL_VERSION_PATCH_BITS
        | patch & CL_VERSION_PATCH_MASK
}

/// Gives the major part of a packed version.
pub const fn CL_VERSION_MAJOR(version: cl_version) -> cl_uint {
    version >> (CL_VERSION_MINOR_BITS + CL_VERSION_PATCH_BITS)
}

/// Gives the minor part of a packed version.
pub const fn CL_VERSION_MINOR(version: cl_version) -> cl_uint {
    version >> CL_VERSION_PATCH_BITS & CL_VERSION_MINOR_MASK
}

/// Gives the patch part of a packed version.
pub const fn CL_VERSION_PATCH(version: cl_version) -> cl_uint {
    version & CL_VERSION_PATCH_MASK
}
