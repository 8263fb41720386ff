//! Borrowed ranges of a buffer or of shared memory.

use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    mem::MaybeUninit,
    ops::{Range, RangeBounds},
    sync::Arc,
};

use bytemuck::Pod;
use cl_core::{cl_sys::cl_mem, types::MemFlags};

use super::{KernelHandle, Memory, Offset};
use crate::{
    Error, Result,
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
/// sub-buffer, whose start the device wants aligned, and which the buffer keeps for later launches.
/// [`Parent`](crate::Parent) passes a view that starts anywhere.
///
/// The last parameter tells it from a [`SharedView`](crate::SharedView), and is never written out.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let buffer = Buffer::from_slice(&queue, &[1u8, 2, 3, 4])?;
/// assert_eq!(queue.read_to_vec(&buffer.slice(1..3)?)?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct View<'a, T, M = Memory> {
    pub(crate) memory: &'a Arc<M>,
    start: usize,
    len: usize,
    /// It covers its whole buffer, so the buffer's own handle can stand for it.
    pub(crate) whole: bool,
    /// It is part of a mutable split, so others may write the rest of the buffer meanwhile.
    split: bool,
    element: PhantomData<fn() -> T>,
}

impl<T, M> Clone for View<'_, T, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, M> Copy for View<'_, T, M> {}

impl<'a, T, M> View<'a, T, M> {
    #[inline]
    pub(crate) fn whole(memory: &'a Arc<M>, len: usize) -> Self {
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

    /// Returns the index of its first element in the allocation.
    pub fn start(&self) -> usize {
        self.start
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

    /// Its bytes within the allocation. They fit it, so nothing overflows. No bytes lie at the
    /// front, since drivers may refuse an address at the very end.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        let start = if self.len == 0 { 0 } else { self.start };
        start * size_of::<T>()..(start + self.len) * size_of::<T>()
    }
}

impl<'a, T> View<'a, T> {
    /// Returns the buffer's flags, which say what kernels and the host may do with it.
    pub fn flags(&self) -> MemFlags {
        self.memory.flags
    }

    /// Reads the same bytes as another type.
    ///
    /// # Errors
    /// Fails unless the view's start and length in bytes are whole numbers of `U`.
    pub fn cast<U: Pod>(&self) -> Result<View<'a, U>>
    where
        T: Pod,
    {
        self.retype()
    }

    fn retype<U>(&self) -> Result<View<'a, U>> {
        Ok(View {
            memory: self.memory,
            start: cast_length::<T, U>(self.start)?,
            len: cast_length::<T, U>(self.len)?,
            whole: self.whole,
            split: self.split,
            element: PhantomData,
        })
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_mem {
        self.memory.raw()
    }

    #[inline]
    pub(crate) fn offset(&self) -> Offset {
        (self.raw(), self.bytes().start)
    }

    /// Only a view that came from a [`ViewMut`] may ask for `Access::Write`.
    #[inline]
    pub(crate) fn usage(&self, access: Access) -> Use<'a> {
        Use::new(&self.memory.tracker, access).split(self.split)
    }

    /// Returns what a kernel is given for these elements. `is_global` says that the parameter is
    /// known to be `global`: the whole buffer may be too large for a `constant` one.
    #[inline(always)]
    pub(crate) fn kernel_handle(&self, is_global: bool) -> Result<KernelHandle<'a>> {
        let bytes = self.bytes();
        // OpenCL forbids using a buffer while a sub-buffer of it, such as the other half, is written.
        let is_prefix = bytes.start == 0 && is_global && !self.split;
        // There are no empty sub-buffers, and the kernel may touch nothing of an empty view.
        if self.whole || bytes.is_empty() || is_prefix {
            return Ok(KernelHandle::unpinned(self.raw()));
        }
        self.check_alignment()?;
        self.memory.sub_buffer(bytes)
    }

    /// Checks that the view starts where a sub-buffer can.
    fn check_alignment(&self) -> Result<()> {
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
}

/// A range of a [`Buffer`](super::Buffer) that commands may write. See [`View`].
///
/// The halves of a split can go to one kernel, or to different threads. OpenCL allows one queue
/// at a time to write a buffer, so their commands on different queues still run one after another.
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
pub struct ViewMut<'a, T, M = Memory>(pub(crate) View<'a, T, M>);

impl<T, M> ViewMut<'_, T, M> {
    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns the index of its first element in the allocation.
    pub fn start(&self) -> usize {
        self.0.start
    }

    /// Borrows a range of the view for reading.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T, M>> {
        self.0.slice(range)
    }

    /// Borrows a range of the view for writing.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T, M>> {
        self.0.slice(range).map(ViewMut)
    }
}

impl<'a, T> ViewMut<'a, T> {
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

    pub(super) fn into_split(self, mid: usize) -> Result<(Self, Self)> {
        let view = View {
            split: true,
            ..self.0
        };
        Ok((Self(view.slice(..mid)?), Self(view.slice(mid..)?)))
    }
}

impl<'a, T: Pod> ViewMut<'a, MaybeUninit<T>> {
    /// Writes the same uninitialised bytes as another type.
    ///
    /// # Errors
    /// As [`View::cast`].
    pub fn cast_uninit<U: Pod>(self) -> Result<ViewMut<'a, MaybeUninit<U>>> {
        self.0.retype().map(ViewMut)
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

impl<T, M: fmt::Debug> fmt::Debug for View<'_, T, M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, range) = (type_name::<T>(), self.start..self.start + self.len);
        write!(f, "View<{name}>({:?}, {range:?})", self.memory)
    }
}

impl<T, M: fmt::Debug> fmt::Debug for ViewMut<'_, T, M> {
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
