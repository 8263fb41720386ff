//! Checked OpenCL calls.
