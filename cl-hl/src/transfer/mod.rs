//! Moving elements between the host and a buffer, an image or shared memory.
//!
//! Every transfer is a `Job`: a slice of the host, and a `Target` on the device. The slice must
//! outlive the command, and there are three ways to see to that: block, borrow it for a [`scope`],
//! or give it to a [`Transfer`]. The job picks its [`TransferRoute`].

mod buffer;
mod copy;
mod create;
mod host;
mod host_buffer;
mod image;
mod job;
mod mapped;
mod owned;
mod pending;
mod pieces;
mod pin;
mod pinned;
mod pipeline;
mod raw_box;
mod rect;
mod route;
mod scope;
mod shared;
mod staging;
mod workers;

pub use host_buffer::HostBuffer;
#[cfg(feature = "ndarray")]
pub(crate) use job::reserve;
pub use owned::Transfer;
pub use pinned::PinnedVec;
pub(crate) use rect::RectCopy;
pub(crate) use route::Place;
pub use route::TransferRoute;
pub use scope::{Scope, scope};
