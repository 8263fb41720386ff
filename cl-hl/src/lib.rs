//! A safe OpenCL API.

mod device;
mod error;
mod info;
mod platform;
mod quirks {
    pub(crate) mod device;
}

pub use cl_core;
pub use device::{Device, Partition};
pub use error::{Error, ErrorKind, Result};
pub use platform::Platform;
