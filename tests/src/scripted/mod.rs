//! An OpenCL driver inside the test process, which does as a test says and notices misuse.
//!
//! It stands in for faults; features are tested on real runtimes. The first [`Driver`] installs its
//! function table for the whole process, so these tests live in the binary `scripted`. Each
//! driver is a platform of its own, so they run in parallel.
//!
//! Nothing is compiled. Kernel signatures are read from the source, an `#error` line fails a build,
//! a `#warning` line goes to its log, and a kernel does nothing until [`Driver::kernel`] gives it a body.
//!
//! ```standalone_crate
//! use cl_tests::scripted::{Config, Driver};
//! use cl_hl::cl_core::{call, cl_sys::CL_OUT_OF_RESOURCES};
//!
//! let driver = Driver::new(Config::deferred());
//! driver.fail_call("clRetainDevice", CL_OUT_OF_RESOURCES);
//! // SAFETY: the device is live.
//! assert!(unsafe { call::retain_device(driver.device(0)) }.is_err());
//! assert_eq!(driver.calls(), ["clRetainDevice"]);
//! ```

mod api;
mod config;
mod driver;
mod ffi;
mod launch;
mod objects;
mod profile;
mod schedule;
mod signature;
mod sweep;
mod work;
mod world;

pub use api::install_1_2;
pub use config::{Answer, Config, DeviceConfig};
pub use driver::{Driver, Which, extension_call};
pub use launch::Launch;
pub use objects::LiveObject;
pub use profile::Profile;
pub use sweep::{sweep, sweep_profiles};
