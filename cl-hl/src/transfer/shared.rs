//! Moving elements between the host's own memory and shared memory.

use std::ffi::c_void;

use bytemuck::Pod;
use cl_core::{cl_sys::cl_mem, types::MemFlags};

use crate::shared::{AsShared, AsSharedMut, SharedView};
use crate::{
    Mode, Queue, Result, Scope,
    queue::{Access, Slot},
    transfer::{Command, Job, Layout, Part},
    util::same_length,
};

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
        // SAFETY: `data` is borrowed until the command has ended.
        unsafe { upload(self, to.as_shared_mut().0, data)?.run(self) }
    }

    /// Copies shared memory into `out`, of the same length, and waits for that.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    pub fn read_shared<T: Pod>(&self, from: &impl AsShared<T>, out: &mut [T]) -> Result<M::Done> {
        // SAFETY: `out` is borrowed mutably until the command has ended.
        unsafe { download(self, from.as_shared(), out)?.run(self) }
    }

    /// Copies shared memory into a new `Vec`, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_shared_to_vec<T: Pod>(&self, from: &impl AsShared<T>) -> Result<Vec<T>> {
        let from = from.as_shared();
        // SAFETY: the job is a download of all the elements.
        unsafe { self.download_new(from.len(), |room| download(self, from, room)) }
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
        // SAFETY: `data` is borrowed until the scope has settled the event.
        self.track::<M>(unsafe { upload(queue, to.as_shared_mut().0, data)?.start(queue) }?)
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
        // SAFETY: `out` is borrowed mutably until the scope has settled the event.
        self.track::<M>(unsafe { download(queue, from.as_shared(), out)?.start(queue) }?)
    }
}

fn upload<'a, M, T>(
    queue: &Queue<M>,
    to: SharedView<'a, T>,
    data: *const [T],
) -> Result<Job<'a, impl Command + use<M, T>>> {
    same_length(data.len(), to.len())?;
    job(queue, to, Access::Write, data.cast_mut().cast())
}

fn download<'a, M, T>(
    queue: &Queue<M>,
    from: SharedView<'a, T>,
    out: *mut [T],
) -> Result<Job<'a, impl Command + use<M, T>>> {
    same_length(from.len(), out.len())?;
    job(queue, from, Access::Read, out.cast())
}

fn job<'a, M, T>(
    queue: &Queue<M>,
    view: SharedView<'a, T>,
    access: Access,
    host: *mut c_void,
) -> Result<Job<'a, impl Command + use<M, T>>> {
    let (memory, bytes) = (view.memory.clone(), view.bytes());
    let command = move |slot: Slot<'_>, _: cl_mem, part: Part, host: *mut c_void| {
        let (shared, size) = (
            memory.at(bytes.start + part.origin[0]),
            part.layout.region[0],
        );
        // SAFETY: the part is inside the allocation, and the job's host memory is as long.
        unsafe {
            match access {
                Access::Read => memory.copy(slot, host, shared, size),
                Access::Write => memory.copy(slot, shared, host, size),
            }
        }
    };
    let label = match access {
        Access::Read => "read",
        Access::Write => "write",
    };
    let (usage, layout) = (
        view.memory.usage(&queue.core, access)?,
        Layout::packed(1, [view.bytes().len(), 1, 1]),
    );
    let mut flags = MemFlags::empty();
    flags.set(MemFlags::ALLOC_HOST_PTR, view.memory.kind().is_direct());
    Ok(Job::without_object(
        label, flags, usage, host, layout, command,
    ))
}
