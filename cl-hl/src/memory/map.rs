//! Mapping buffers into the host's address space.

use std::{
    ffi::c_void,
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut, Range},
    ptr::{self, NonNull},
};

use bytemuck::Pod;
use cl_core::{
    call,
    cl_sys::{cl_map_flags, cl_mem},
    types::MapFlags,
};

use super::{AsView, AsViewMut, Memory, View};
use crate::{
    Error, Mode, Queue, Result,
    queue::{Access, Slot, Use},
    util::report,
};

/// One mapping of a memory object, which ends when dropped.
pub(crate) struct Mapping<'a> {
    queue: Queue,
    memory: &'a Memory,
    object: cl_mem,
    usage: Use<'a>,
    bytes: Range<usize>,
    /// `None` once it has ended.
    address: Option<NonNull<c_void>>,
}

// SAFETY: the address and the handle are only values here, and any thread may enqueue the unmap.
unsafe impl Send for Mapping<'_> {}
// SAFETY: a shared reference can only read the address.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    /// Reserves `bytes`, has `map` make the `clEnqueueMap*` call, and waits for it.
    /// `object` is `memory` itself, or an image over it that lives as long.
    pub(crate) fn new<M: Mode>(
        queue: &Queue<M>,
        memory: &'a Memory,
        object: cl_mem,
        usage: Use<'a>,
        bytes: Range<usize>,
        mut map: impl FnMut(Slot<'_>, cl_map_flags) -> cl_core::Result<*mut c_void>,
    ) -> Result<Self> {
        let flags = match usage.access() {
            Access::Read => MapFlags::READ,
            Access::Write => MapFlags::READ | MapFlags::WRITE,
        };
        memory.check_host(Access::Read)?;
        memory.check_host(usage.access())?;
        let usage = usage.mapping();
        memory.tracker.begin_map(bytes.clone(), usage.access())?;
        let mut address = ptr::null_mut();
        let map = |slot: Slot<'_>| map(slot, flags.bits()).map(|mapped| address = mapped);
        let outcome = match usage.access() {
            Access::Read => memory.read_maps.map(queue, usage, map),
            Access::Write => queue.enqueue_blocking("map", &[usage], map),
        };
        let address = NonNull::new(address);
        if address.is_none() {
            memory.tracker.end_map(bytes.clone(), usage.access());
        }
        // If the wait failed after the map was enqueued, dropping this unmaps.
        let mapping = Self {
            queue: queue.plain(),
            memory,
            object,
            usage,
            bytes,
            address,
        };
        outcome.map(|_| mapping)
    }

    /// Returns the address, if it suits a `T`.
    pub(crate) fn address<T>(&self) -> Result<NonNull<T>> {
        self.address
            .map(NonNull::cast)
            .filter(|address: &NonNull<T>| address.is_aligned())
            .ok_or_else(|| {
                let (address, alignment) = (self.address, align_of::<T>());
                Error::invalid(format!(
                    "the driver mapped at {address:?}, not at a multiple of {alignment} bytes"
                ))
            })
    }

    /// Unmaps. If that fails the memory stays reserved, since its contents are then unknown.
    pub(crate) fn end(&mut self) -> Result<()> {
        let Some(address) = self.address.take() else {
            return Ok(());
        };
        // SAFETY: the address is a mapping of this object that nothing refers to any more.
        let unmap = |slot: Slot<'_>| unsafe {
            call::enqueue_unmap_mem_object(slot.queue, self.object, address.as_ptr(), slot.events)
        };
        match self.usage.access() {
            Access::Read => self.memory.read_maps.unmap(&self.queue, self.usage, unmap),
            Access::Write => self.queue.enqueue("unmap", &[self.usage], unmap),
        }?;
        self.queue.core.fence()?;
        self.memory
            .tracker
            .end_map(self.bytes.clone(), self.usage.access());
        Ok(())
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        // A poisoned context refuses the unmap, and tells its users so itself.
        if self.memory.context().check().is_ok() {
            report("unmapping", self.end());
        }
    }
}

/// A buffer's elements, readable as a slice until this is dropped.
///
/// While it lives, commands may read the buffer but not write it. Forgetting it leaves the
/// buffer that way.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let buffer = Buffer::from_slice(&queue, &[1u32, 2, 3])?;
/// assert_eq!(queue.map(&buffer)?.iter().sum::<u32>(), 6);
/// # Ok::<(), Error>(())
/// ```
pub struct Mapped<'a, T> {
    /// `None` for no bytes, which drivers refuse to map.
    mapping: Option<Mapping<'a>>,
    elements: NonNull<[T]>,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: the guard acts as a slice reference, and its elements are plain data.
unsafe impl<T: Send + Sync> Send for Mapped<'_, T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Mapped<'_, T> {}

/// A buffer's elements, readable and writable as a slice until this is dropped.
///
/// While it lives, commands on any part of the buffer are refused. Forgetting it leaves the
/// buffer that way.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::from_slice(&queue, &[3u32, 1, 2])?;
/// queue.map_mut(&mut buffer)?.sort();
/// assert_eq!(queue.read_to_vec(&buffer)?, [1, 2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct MappedMut<'a, T>(Mapped<'a, T>, PhantomData<&'a mut [T]>);

impl<M: Mode> Queue<M> {
    /// Waits for earlier commands, then gives the host read access to the elements.
    ///
    /// On a device that shares the host's memory, this copies nothing.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueMapBuffer")]
    pub fn map<'a, T: Pod>(&self, buffer: &'a impl AsView<T>) -> Result<Mapped<'a, T>> {
        self.map_view(buffer.as_view(), Access::Read)
    }

    /// Waits for earlier commands, then lets the host read and write the elements.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn map_mut<'a, T: Pod>(
        &self,
        buffer: &'a mut impl AsViewMut<T>,
    ) -> Result<MappedMut<'a, T>> {
        Ok(MappedMut(
            self.map_view(buffer.as_view_mut().0, Access::Write)?,
            PhantomData,
        ))
    }

    fn map_view<'a, T: Pod>(&self, view: View<'a, T>, access: Access) -> Result<Mapped<'a, T>> {
        let (bytes, usage) = (view.bytes(), view.usage(access));
        let (mapping, first) = if bytes.is_empty() {
            self.enqueue_nothing(&[usage])?;
            (None, NonNull::dangling())
        } else {
            // SAFETY: the range is inside the buffer.
            let mapping = Mapping::new(
                self,
                view.memory,
                view.raw(),
                usage,
                bytes.clone(),
                |slot, flags| unsafe {
                    let Slot {
                        queue,
                        blocking,
                        events,
                    } = slot;
                    call::enqueue_map_buffer(
                        queue,
                        view.raw(),
                        blocking,
                        flags,
                        bytes.start,
                        bytes.len(),
                        events,
                    )
                },
            )?;
            let first = mapping.address()?;
            (Some(mapping), first)
        };
        Ok(Mapped {
            mapping,
            elements: NonNull::slice_from_raw_parts(first, view.len()),
            borrow: PhantomData,
        })
    }
}

impl<T> Mapped<'_, T> {
    /// Unmaps now. Dropping does the same, but sends an error to the [hook](crate::hook).
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail); the buffer then stays mapped.
    #[doc(alias = "clEnqueueUnmapMemObject")]
    pub fn unmap(mut self) -> Result<()> {
        self.mapping.as_mut().map_or(Ok(()), Mapping::end)
    }
}

impl<T> MappedMut<'_, T> {
    /// Unmaps now. Dropping does the same, but sends an error to the [hook](crate::hook).
    ///
    /// # Errors
    /// As [`Mapped::unmap`].
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<T> Deref for Mapped<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are mapped, aligned and initialised, and no command writes them.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> Deref for MappedMut<'_, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MappedMut<'_, T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the elements are mapped for writing, and the guard has their only borrow.
        unsafe { self.0.elements.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for Mapped<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for MappedMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
