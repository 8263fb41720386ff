//! Programs and the types of their kernels' parameters, on a real runtime.

mod cache;
mod includes;
mod objects;
mod source;
mod structs;
mod types;

use cl_tests::{Runtime, runtime};

/// Adds a comment, since NVIDIA's driver gives no warnings for source that is in its own cache.
fn never_built(source: &str) -> String {
    format!("{source}\n// {:?}", std::time::SystemTime::now())
}

/// Gives `-Werror` or `-w`, except on NVIDIA's driver, which would keep it for every later test.
fn for_this_build(option: &str) -> &str {
    if runtime() == Runtime::Nvidia {
        ""
    } else {
        option
    }
}
