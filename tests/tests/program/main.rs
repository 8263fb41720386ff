//! Programs and the types of their kernels' parameters, on a real runtime.

mod cache;
mod includes;
mod objects;
mod source;
mod structs;
mod types;

/// Adds a comment, since NVIDIA's driver gives no warnings for source that is in its own cache.
fn never_built(source: &str) -> String {
    format!("{source}\n// {:?}", std::time::SystemTime::now())
}
