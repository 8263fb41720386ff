//! Borrowed ranges of a buffer.

use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    ops::{Range, RangeBounds},
    sync::Arc,
};

use bytemuck::Pod;
use cl_core::{
    call,
    cl_sys::{CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region, cl_mem},
    info,
    types::MemFlags,
};

use super::Memory;
use crate::{
    Error, Result,
    context::Held,
    queue::{Access, Use},
    util::resolve,
};

/// Lends elements to commands that read them. Buffers and both kinds of view do.
pub trait AsView<T> {
    /// Borrows all the elements.
    fn as_view(&self) -> View<'_, T>;

    /// Returns the number of elements.
    fn len(&self) -> usize {
        self.as_view().len
    }

    /// Says whether there are no elements.
    fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// Lends elements to commands that write them. Buffers and mutable views do.
pub trait AsViewMut<T>: AsView<T> {
    /// Borrows all the elements.
    fn as_view_mut(&mut self) -> ViewMut<'_, T>;
}

/// A range of a [`Buffer`](super::Buffer) that commands may read.
///
/// Making one costs nothing, and transfers take any. As a kernel argument it becomes a
/// sub-buffer, whose start the device wants aligned, or a copy where the driver's sub-buffers can
/// crash (NVIDIA, PoCL from version 6). [`Parent`](crate::Parent) passes any view, with no copy.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let buffer = Buffer::from_slice(&queue, &[1u8, 2, 3, 4])?;
/// assert_eq!(queue.read_to_vec(&buffer.slice(1..3)?)?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct View<'a, T> {
    pub(crate) memory: &'a Arc<Memory>,
    start: usize,
    len: usize,
    /// It covers its whole buffer, so the buffer's own handle can stand for it.
    pub(crate) whole: bool,
    /// It is part of a mutable split, so others may write the rest of the buffer meanwhile.
    split: bool,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for View<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for View<'_, T> {}

impl<'a, T> View<'a, T> {
    #[inline]
    pub(super) fn whole(memory: &'a Arc<Memory>, len: usize) -> Self {
        Self {
            memory,
            start: 0,
            len,
            whole: true,
            split: false,
            element: PhantomData,
        }
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the index of its first element in the buffer.
    pub fn start(&self) -> usize {
        self.start
    }

    /// Returns the buffer's flags, which say what kernels and the host may do with it.
    pub fn flags(&self) -> MemFlags {
        self.memory.flags
    }

    /// Narrows the view.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve(range, self.len)?;
        let whole = self.whole && range.len() == self.len;
        Ok(Self {
            start: self.start + range.start,
            len: range.len(),
            whole,
            ..*self
        })
    }

    /// Reads the same bytes as another type.
    ///
    /// # Errors
    /// Fails unless the view's start and length in bytes are whole numbers of `U`.
    pub fn cast<U: Pod>(&self) -> Result<View<'a, U>>
    where
        T: Pod,
    {
        let (start, len) = (
            cast_length::<T, U>(self.start)?,
            cast_length::<T, U>(self.len)?,
        );
        Ok(View {
            memory: self.memory,
            start,
            len,
            whole: self.whole,
            split: self.split,
            element: PhantomData,
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_mem {
        self.memory.raw()
    }

    /// Its bytes within the buffer. They fit the allocation, so nothing overflows.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start * size_of::<T>()..(self.start + self.len) * size_of::<T>()
    }

    /// Only a view that came from a [`ViewMut`] may ask for `Access::Write`.
    #[inline]
    pub(crate) fn usage(&self, access: Access) -> Use<'a> {
        Use::new(&self.memory.tracker, access).split(self.split)
    }

    /// Returns the same memory as bytes that may be uninitialised.
    pub(crate) fn as_raw_bytes(&self) -> View<'a, std::mem::MaybeUninit<u8>> {
        let bytes = self.bytes();
        View {
            memory: self.memory,
            start: bytes.start,
            len: bytes.len(),
            whole: self.whole,
            split: self.split,
            element: PhantomData,
        }
    }

    /// Checks that the view starts where a sub-buffer can.
    pub(crate) fn check_alignment(&self) -> Result<()> {
        let (bytes, context) = (self.bytes(), self.memory.context());
        let alignment = context.sub_buffer_alignment;
        if bytes.start % alignment != 0 {
            return Err(Error::invalid(format!(
                "a view that starts at element {} (byte {}) cannot be a kernel argument: the device \
                 needs a multiple of {alignment} bytes; pass `Parent(view)` and `view.start()` instead",
                self.start, bytes.start
            )));
        }
        Ok(())
    }

    /// Creates the sub-buffer that stands for this view, which is aligned and has some bytes.
    pub(crate) fn sub_buffer(&self) -> Result<Held<cl_mem>> {
        let bytes = self.bytes();
        // An adopted buffer may itself be a sub-buffer, and those cannot be nested.
        // SAFETY: the view keeps the buffer alive.
        let (parent, base) = unsafe {
            (
                info::mem::associated_memobject(self.raw())?,
                info::mem::offset(self.raw())?,
            )
        };
        let parent = if parent.is_null() { self.raw() } else { parent };
        let region = cl_buffer_region {
            origin: base + bytes.start,
            size: bytes.len(),
        };
        // SAFETY: the parent is live, and the region is the structure that the type names.
        let handle = unsafe {
            call::create_sub_buffer(
                parent,
                0,
                CL_BUFFER_CREATE_TYPE_REGION,
                (&raw const region).cast(),
            )
        }?;
        Ok(Held::new(handle, self.memory.context()))
    }
}

/// A range of a [`Buffer`](super::Buffer) that commands may write. See [`View`].
///
/// The halves of a split can go to one kernel, or to different threads. OpenCL allows one queue
/// at a time to write a buffer, so their commands on different queues still take turns.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::from_slice(&queue, &[1u8, 2, 0, 0])?;
/// let (front, mut back) = buffer.split_at_mut(2)?;
/// queue.copy(&mut back, &front)?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [1, 2, 1, 2]);
/// # Ok::<(), Error>(())
/// ```
pub struct ViewMut<'a, T>(pub(crate) View<'a, T>);

impl<'a, T> ViewMut<'a, T> {
    /// The caller has the only borrow of the view's elements.
    #[inline]
    pub(super) fn new(view: View<'a, T>) -> Self {
        Self(view)
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the index of its first element in the buffer.
    pub fn start(&self) -> usize {
        self.0.start
    }

    /// Borrows a range of the view for reading.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.0.slice(range)
    }

    /// Borrows a range of the view for writing.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.as_view_mut().into_slice(range)
    }

    /// Borrows `..mid` and `mid..` for writing at the same time.
    ///
    /// # Errors
    /// Fails if `mid` is past the end.
    pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        self.as_view_mut().into_split(mid)
    }

    /// Writes the same bytes as another type.
    ///
    /// # Errors
    /// As [`View::cast`].
    pub fn cast<U: Pod>(self) -> Result<ViewMut<'a, U>>
    where
        T: Pod,
    {
        self.0.cast().map(ViewMut)
    }

    pub(super) fn into_slice(self, range: impl RangeBounds<usize>) -> Result<Self> {
        self.0.slice(range).map(Self)
    }

    pub(super) fn into_split(self, mid: usize) -> Result<(Self, Self)> {
        let view = View {
            split: true,
            ..self.0
        };
        Ok((Self(view.slice(..mid)?), Self(view.slice(mid..)?)))
    }
}

impl<T> AsView<T> for View<'_, T> {
    #[inline]
    fn as_view(&self) -> View<'_, T> {
        *self
    }
}

impl<T> AsView<T> for ViewMut<'_, T> {
    #[inline]
    fn as_view(&self) -> View<'_, T> {
        self.0
    }
}

impl<T> AsViewMut<T> for ViewMut<'_, T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.0)
    }
}

impl<T> fmt::Debug for View<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "View<{}>({:?}, {}..{})",
            type_name::<T>(),
            self.raw(),
            self.start,
            self.start + self.len
        )
    }
}

impl<T> fmt::Debug for ViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("ViewMut").field(&self.0).finish()
    }
}

/// Converts a count of `T`, whose bytes fit an allocation, into a count of `U`.
pub(super) fn cast_length<T, U>(count: usize) -> Result<usize> {
    let (bytes, size) = (count * size_of::<T>(), size_of::<U>());
    if bytes.checked_rem(size) != Some(0) {
        let name = type_name::<U>();
        return Err(Error::invalid(format!(
            "{bytes} bytes are not a whole number of `{name}`, of {size} bytes"
        )));
    }
    Ok(bytes / size)
}
