//! A safe OpenCL API.

pub use cl_core;
