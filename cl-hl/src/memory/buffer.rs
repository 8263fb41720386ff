//! Typed buffers.

use std::{
    any::type_name, fmt, marker::PhantomData, mem::MaybeUninit, ops::RangeBounds, sync::Arc,
};

use bytemuck::Pod;
use cl_core::{Owned, cl_sys::cl_mem, info, types::MemObjectType};

use super::{
    AsView, AsViewMut, BufferBuilder, ClMem, Memory, Sealed, View, ViewMut, pool::Lease,
    view::cast_length,
};
use crate::{Context, Queue, Refused, Result, raw::raw_handle};

/// An array of `T` in a context's memory.
///
/// It has one owner, like a `Vec`: commands that read it take `&`, and those that write it take
/// `&mut`. It may be dropped while commands use it. Lengths and ranges count elements.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::from_slice(&queue, &[1u32, 2, 3, 4])?;
/// queue.write(&mut buffer.slice_mut(2..)?, &[30, 40])?;
/// assert_eq!(queue.read_to_vec(&buffer)?, [1, 2, 30, 40]);
/// # Ok::<(), Error>(())
/// ```
pub struct Buffer<T> {
    pub(crate) memory: Arc<Memory>,
    /// Declared after `memory`, so that it is dropped later.
    pub(super) lease: Option<Lease>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Buffer<T> {
    /// Creates a buffer of `len` zeros.
    ///
    /// # Errors
    /// Fails if the size is over the devices' limit, or the driver refuses.
    pub fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        BufferBuilder::new().zeroed(queue, len)
    }

    /// Creates a buffer that a kernel is about to fill, which saves zeroing it.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn uninit(context: &Context, len: usize) -> Result<Buffer<MaybeUninit<T>>> {
        BufferBuilder::new().uninit(context, len)
    }

    /// Reads the same bytes as another type.
    ///
    /// # Errors
    /// Returns the buffer with an error if its bytes are not a whole number of `U`.
    pub fn cast<U: Pod>(self) -> Result<Buffer<U>, Refused<Self>> {
        self.try_retype()
    }

    raw_handle!(
        cl_mem,
        "Its contents are initialised, no command that uses it is pending, and nothing else \
         reads or writes its memory while the result is used."
    );

    fn raw(&self) -> cl_mem {
        self.escape()
    }

    fn adopt(handle: Owned<cl_mem>) -> Result<Self> {
        let memory = Memory::adopt(handle, MemObjectType::Buffer)?;
        // SAFETY: `memory` keeps the object alive.
        let len = cast_length::<u8, T>(unsafe { info::mem::size(memory.raw()) }?)?;
        Ok(Self::new(memory, len))
    }
}

impl<T: Pod> Buffer<MaybeUninit<T>> {
    /// Declares the contents initialised.
    ///
    /// # Safety
    /// Commands that have been enqueued write every element before anything reads it.
    pub unsafe fn assume_init(self) -> Buffer<T> {
        let len = self.len;
        self.retype(len)
    }

    /// Makes the same uninitialised bytes elements of another type.
    ///
    /// # Errors
    /// As [`cast`](Buffer::cast).
    pub fn cast_uninit<U: Pod>(self) -> Result<Buffer<MaybeUninit<U>>, Refused<Self>> {
        self.try_retype()
    }

    /// Initialises every element with `value`.
    ///
    /// # Errors
    /// As [`Queue::fill`].
    pub fn init_with_value(self, queue: &Queue, value: T) -> Result<Buffer<T>> {
        // SAFETY: the buffer is only returned once a fill is ahead of any reader.
        let mut buffer = unsafe { self.assume_init() };
        queue.fill(&mut buffer, value)?;
        queue.core.fence()?;
        Ok(buffer)
    }
}

impl<T> Buffer<T> {
    /// `memory` holds at least `len` elements, which are initialised unless `T` says otherwise.
    pub(crate) fn new(memory: impl Into<Arc<Memory>>, len: usize) -> Self {
        Self {
            memory: memory.into(),
            lease: None,
            len,
            element: PhantomData,
        }
    }

    fn try_retype<U>(self) -> Result<Buffer<U>, Refused<Self>> {
        match cast_length::<T, U>(self.len) {
            Ok(len) => Ok(self.retype(len)),
            Err(error) => Err(Refused::new(error, Some(self))),
        }
    }

    pub(crate) fn retype<U>(self, len: usize) -> Buffer<U> {
        Buffer {
            memory: self.memory,
            lease: self.lease,
            len,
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

    /// Borrows a range of elements for reading.
    ///
    /// # Errors
    /// Fails if the range does not lie within the buffer.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<View<'_, T>> {
        self.as_view().slice(range)
    }

    /// Borrows a range of elements for writing.
    ///
    /// # Errors
    /// Fails if the range does not lie within the buffer.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<ViewMut<'_, T>> {
        self.slice(range).map(ViewMut)
    }

    /// Borrows `..mid` and `mid..` for writing at the same time.
    ///
    /// # Errors
    /// Fails if `mid` is past the end.
    pub fn split_at_mut(&mut self, mid: usize) -> Result<(ViewMut<'_, T>, ViewMut<'_, T>)> {
        self.as_view_mut().into_split(mid)
    }
}

impl<T> AsView<T> for Buffer<T> {
    #[inline]
    fn as_view(&self) -> View<'_, T> {
        View::whole(&self.memory, self.len)
    }
}

impl<T> AsViewMut<T> for Buffer<T> {
    #[inline]
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        ViewMut(self.as_view())
    }
}

impl<T> Sealed for Buffer<T> {
    fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl<T> ClMem for Buffer<T> {}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = format!("Buffer<{}>", type_name::<T>());
        f.debug_struct(&name)
            .field("raw", &self.memory.raw())
            .field("len", &self.len)
            .finish()
    }
}
