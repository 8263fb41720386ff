//! A safe OpenCL API.

mod error;

pub use cl_core;
pub use error::{Error, ErrorKind, Result};
