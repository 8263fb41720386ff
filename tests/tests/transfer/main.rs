//! Transfers between the host and a device, streams and the timeline.

mod host_memory;
mod rects;
mod routes;
mod stream;
mod targets;
mod timeline;
#[cfg(target_os = "linux")]
mod workers;
