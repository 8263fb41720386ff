//! Borrowed ranges of shared memory, and passing them to kernels.

use std::{
    any::type_name,
    ffi::c_void,
    fmt,
    marker::PhantomData,
    ops::{Range, RangeBounds},
    sync::Arc,
};

use super::Allocation;
use crate::{Result, util::resolve};

/// Lends shared memory to commands that read it. [`Shared`] and both kinds of its view do.
pub trait AsShared<T> {
    /// Borrows all the elements.
    fn as_shared(&self) -> SharedView<'_, T>;
}

/// Lends shared memory to commands that write it. [`Shared`] and its mutable views do.
pub trait AsSharedMut<T>: AsShared<T> {
    /// Borrows all the elements.
    fn as_shared_mut(&mut self) -> SharedViewMut<'_, T>;
}

/// A range of a [`Shared`] allocation that commands may read. Kernels take one that starts anywhere.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if SharedKind::CoarseSvm.check(queue.device()).is_err() { return Ok(()); }
/// let shared = Shared::from_slice(&queue, SharedKind::CoarseSvm, &[1u8, 2, 3, 4])?;
/// assert_eq!(queue.read_shared_to_vec(&shared.slice(1..3)?)?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub struct SharedView<'a, T> {
    pub(crate) memory: &'a Arc<Allocation>,
    start: usize,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T> Clone for SharedView<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for SharedView<'_, T> {}

impl<'a, T> SharedView<'a, T> {
    #[inline]
    pub(super) fn whole(memory: &'a Arc<Allocation>, len: usize) -> Self {
        Self {
            memory,
            start: 0,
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

    /// Narrows the view.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Self> {
        let range = resolve(range, self.len)?;
        // An empty view moves to the front, since drivers may refuse an address at the very end.
        let start = if range.is_empty() {
            0
        } else {
            self.start + range.start
        };
        Ok(Self {
            start,
            len: range.len(),
            ..*self
        })
    }

    /// Its bytes within the allocation. They fit it, so nothing overflows.
    #[inline]
    pub(crate) fn bytes(&self) -> Range<usize> {
        self.start * size_of::<T>()..(self.start + self.len) * size_of::<T>()
    }

    pub(crate) fn address(&self) -> *mut c_void {
        self.memory.at(self.bytes().start)
    }
}

/// A range of a [`Shared`] allocation that commands may write.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if SharedKind::CoarseSvm.check(queue.device()).is_err() { return Ok(()); }
/// let mut shared = Shared::<u8>::zeroed(&queue, SharedKind::CoarseSvm, 4)?;
/// queue.fill_shared(&mut shared.slice_mut(2..)?, 7)?;
/// assert_eq!(queue.read_shared_to_vec(&shared)?, [0, 0, 7, 7]);
/// # Ok::<(), Error>(())
/// ```
pub struct SharedViewMut<'a, T>(pub(crate) SharedView<'a, T>);

impl<T> SharedViewMut<'_, T> {
    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.0.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Borrows a range of the view for reading.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<SharedView<'_, T>> {
        self.0.slice(range)
    }

    /// Borrows a range of the view for writing.
    ///
    /// # Errors
    /// Fails if the range does not lie within the view.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SharedViewMut<'_, T>> {
        self.0.slice(range).map(SharedViewMut)
    }
}

impl<T> AsShared<T> for SharedView<'_, T> {
    #[inline]
    fn as_shared(&self) -> SharedView<'_, T> {
        *self
    }
}

impl<T> AsShared<T> for SharedViewMut<'_, T> {
    #[inline]
    fn as_shared(&self) -> SharedView<'_, T> {
        self.0
    }
}

impl<T> AsSharedMut<T> for SharedViewMut<'_, T> {
    #[inline]
    fn as_shared_mut(&mut self) -> SharedViewMut<'_, T> {
        SharedViewMut(self.0)
    }
}

impl<T> fmt::Debug for SharedView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "SharedView<{}>({:?}, {})",
            type_name::<T>(),
            self.address(),
            self.len
        )
    }
}

impl<T> fmt::Debug for SharedViewMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("SharedViewMut").field(&self.0).finish()
    }
}
