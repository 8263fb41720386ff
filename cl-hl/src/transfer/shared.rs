//! Transfers between the host's own memory and shared memory.

use std::ffi::c_void;

use bytemuck::Pod;
use cl_core::types::MapFlags;

use super::{
    host::Host,
    job::{Job, Target},
};
use crate::{
    AsShared, AsSharedMut, Mode, Queue, Refused, Result, Scope, SharedView, Transfer,
    geometry::Part,
    memory::Mapping,
    queue::{Access, Slot, Use},
};

/// Only a view that came from a mutable one may be given a source.
fn job<'a, 'h, M, T>(
    queue: &Queue<M>,
    view: SharedView<'a, T>,
    host: Host<'h, T>,
) -> Result<Job<'a, 'h, SharedView<'a, T>>> {
    let host = host.row(view.len())?;
    let usage = view.memory.usage(&queue.core, host.access)?;
    Ok(Job::new(["read", "write"], usage, host, view))
}

impl<T> Target for SharedView<'_, T> {
    unsafe fn enqueue(
        &self,
        slot: Slot<'_>,
        access: Access,
        part: Part,
        host: *mut c_void,
    ) -> cl_core::Result<()> {
        let shared = self.memory.at(self.bytes().start + part.origin[0]);
        let (to, from) = match access {
            Access::Read => (host, shared),
            Access::Write => (shared, host),
        };
        // SAFETY: the caller vouches for the part and for `host`.
        unsafe { self.memory.copy(slot, to, from, part.layout.bytes()) }
    }

    fn is_on_host(&self) -> bool {
        self.memory.kind().is_direct()
    }

    fn can_map(&self, access: Access) -> bool {
        self.maps_in_place(access)
    }

    fn map<'a>(&'a self, queue: &Queue, usage: Use<'a>, flags: MapFlags) -> Result<Mapping<'a>> {
        self.mapping(queue, usage, flags)
    }
}

impl<M: Mode> Queue<M> {
    /// Copies `data` into shared memory of the same length, and returns once `data` is free.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    pub fn write_shared<T: Pod>(
        &self,
        to: &mut impl AsSharedMut<T>,
        data: &[T],
    ) -> Result<M::Done> {
        self.transfer(job(self, to.as_shared_mut().0, Host::source(data))?)
    }

    /// Copies shared memory into `out`, of the same length, and waits for that.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    pub fn read_shared<T: Pod>(&self, from: &impl AsShared<T>, out: &mut [T]) -> Result<M::Done> {
        self.transfer(job(self, from.as_shared(), Host::destination(out))?)
    }

    /// Copies shared memory into a new `Vec`, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_shared_to_vec<T: Pod>(&self, from: &impl AsShared<T>) -> Result<Vec<T>> {
        let from = from.as_shared();
        // SAFETY: the job's box is all of the slice.
        unsafe { self.transfer_to_vec(from.len(), |out| job(self, from, out)) }
    }

    /// Starts a [`write_shared`](Self::write_shared) that owns `data`.
    ///
    /// # Errors
    /// As `write_shared`, with `data` inside the error.
    pub fn write_shared_owned<T: Pod, S: AsRef<[T]> + Send + 'static>(
        &self,
        to: &mut impl AsSharedMut<T>,
        data: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::upload(self, data, |data| job(self, to.as_shared_mut().0, data))
    }

    /// Starts a [`read_shared`](Self::read_shared) that owns `out`.
    ///
    /// # Errors
    /// As `read_shared`, with `out` inside the error.
    pub fn read_shared_owned<T: Pod, S: AsMut<[T]> + Send + 'static>(
        &self,
        from: &impl AsShared<T>,
        out: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::download(self, out, |out| job(self, from.as_shared(), out))
    }
}

impl<'env> Scope<'env> {
    /// Starts to copy `data` into shared memory of the same length.
    ///
    /// # Errors
    /// As [`Queue::write_shared`].
    pub fn write_shared<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsSharedMut<T>,
        data: &'env [T],
    ) -> Result<M::Done> {
        self.start(queue, job(queue, to.as_shared_mut().0, Host::source(data))?)
    }

    /// Starts to copy shared memory into `out`, of the same length.
    ///
    /// # Errors
    /// As [`Queue::read_shared`].
    pub fn read_shared<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        from: &impl AsShared<T>,
        out: &'env mut [T],
    ) -> Result<M::Done> {
        self.start(queue, job(queue, from.as_shared(), Host::destination(out))?)
    }
}
