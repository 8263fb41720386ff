//! Raw OpenCL bindings.
