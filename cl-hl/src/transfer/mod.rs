//! Moving elements between the host and a buffer.
//!
//! The host's memory must outlive the command, and there are three ways to see to that: block
//! (here), borrow it for a [`scope`], or give it to a [`Transfer`]. Each makes a `Job`,
//! which picks its [`TransferRoute`].

mod copy;
mod create;
mod crew;
mod host_buffer;
mod image;
mod job;
mod lent;
mod linear;
mod mapped;
mod owned;
mod parked;
mod pin;
mod pinned;
mod pipeline;
pub(crate) mod rect;
mod route;
mod scope;
mod shared;
mod staging;

use std::ptr;

use bytemuck::Pod;

use crate::geometry::{Layout, Part};
pub use host_buffer::HostBuffer;
pub(crate) use job::{Command, Job};
pub use owned::Transfer;
pub use pinned::PinnedVec;
pub use route::TransferRoute;
pub use scope::{Scope, scope};

use crate::{
    AsView, AsViewMut, Error, Mode, Queue, Result,
    queue::{UNRECORDED, Use},
};

impl<M: Mode> Queue<M> {
    /// Copies `data` into a buffer or view of the same length, and returns once `data` is free.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueWriteBuffer")]
    pub fn write<T: Pod>(&self, to: &mut impl AsViewMut<T>, data: &[T]) -> Result<M::Done> {
        // SAFETY: `data` is borrowed until the command has ended.
        unsafe { linear::upload(to.as_view_mut(), data)?.run(self) }
    }

    /// Copies a buffer or view into `out`, of the same length, and waits for that.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueReadBuffer")]
    pub fn read<T: Pod>(&self, from: &impl AsView<T>, out: &mut [T]) -> Result<M::Done> {
        // SAFETY: `out` is borrowed mutably until the command has ended.
        unsafe { linear::download(from.as_view(), out)?.run(self) }
    }

    /// Copies a buffer or view into a new `Vec`, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_to_vec<T: Pod>(&self, from: &impl AsView<T>) -> Result<Vec<T>> {
        let from = from.as_view();
        // SAFETY: the job is a download of all the elements.
        unsafe { self.download_new(from.len(), |room| linear::download(from, room)) }
    }

    /// Runs the job that `download` makes for the room of a new `Vec`.
    ///
    /// # Safety
    /// The job uses no other host memory, and writes all `len` elements if it succeeds.
    #[inline]
    pub(crate) unsafe fn download_new<'a, T: Pod, C: Command>(
        &self,
        len: usize,
        download: impl FnOnce(*mut [T]) -> Result<Job<'a, C>>,
    ) -> Result<Vec<T>> {
        let (mut out, bytes) = (Vec::<T>::new(), len.saturating_mul(size_of::<T>()));
        out.try_reserve_exact(len).map_err(|error| {
            Error::invalid(format!("no host memory for {bytes} bytes: {error}"))
        })?;
        let room = ptr::slice_from_raw_parts_mut(out.as_mut_ptr(), len);
        let job = download(room)?;
        // SAFETY: the vector has room for the elements, and the caller vouches for the job.
        unsafe {
            copy::populate(self.context(), room.cast(), bytes);
            job.run(self)?;
            out.set_len(len);
        }
        Ok(out)
    }

    /// Makes the checks of a command on the memory, and orders the queue behind its other users.
    fn claim(&self, usage: Use<'_>) -> Result<()> {
        self.plain().enqueue(UNRECORDED, &[usage], |_| Ok(()))
    }
}
