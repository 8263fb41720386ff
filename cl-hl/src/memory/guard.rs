//! The guards that show mapped elements as a slice.

use std::{
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use bytemuck::Pod;

use super::{AsView, AsViewMut, Mapping, View, map_flags};
use crate::{
    Mode, Queue, Result,
    queue::{Access, Use},
};

/// The elements of a buffer or of shared memory, readable as a slice until this is dropped.
///
/// While it lives, commands may read the memory but not write it. Forgetting it leaves the
/// memory that way.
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

/// The elements of a buffer or of shared memory, readable and writable as a slice until this is
/// dropped.
///
/// While it lives, commands on any part of the memory are refused. Forgetting it leaves the
/// memory that way.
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
    /// On a device that shares the host's memory, this copies nothing. Guards that start at one
    /// element share a mapping, and one that is longer than the first holds a copy.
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
        (self.map_view(buffer.as_view_mut().0, Access::Write)).map(MappedMut::new)
    }

    fn map_view<'a, T: Pod>(&self, view: View<'a, T>, access: Access) -> Result<Mapped<'a, T>> {
        let usage = view.usage(access);
        Mapped::new(self, usage, view.len(), || {
            Mapping::of_buffer(self, view.memory, usage, map_flags(access), view.bytes())
        })
    }
}

impl<'a, T> Mapped<'a, T> {
    /// Calls `map` for a mapping of `len` elements, unless they have no bytes.
    pub(crate) fn new<M: Mode>(
        queue: &Queue<M>,
        usage: Use<'a>,
        len: usize,
        map: impl FnOnce() -> Result<Mapping<'a>>,
    ) -> Result<Self> {
        let mapping = match len * size_of::<T>() {
            0 => queue.enqueue_nothing(&[usage]).map(|_| None),
            _ => map().map(Some),
        }?;
        let first = (mapping.as_ref()).map_or(Ok(NonNull::dangling()), Mapping::address)?;
        Ok(Self {
            mapping,
            elements: NonNull::slice_from_raw_parts(first, len),
            borrow: PhantomData,
        })
    }

    /// Unmaps now. Dropping does the same, but sends an error to the [hook](crate::hook).
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail); the memory then stays mapped.
    #[doc(alias = "clEnqueueUnmapMemObject", alias = "clEnqueueSVMUnmap")]
    pub fn unmap(mut self) -> Result<()> {
        self.mapping.as_mut().map_or(Ok(()), Mapping::end)
    }
}

impl<'a, T> MappedMut<'a, T> {
    /// The elements are borrowed mutably, and mapped for writing.
    pub(crate) fn new(mapped: Mapped<'a, T>) -> Self {
        Self(mapped, PhantomData)
    }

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
