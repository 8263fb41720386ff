//! Borrowed ranges of shared memory.

use std::ffi::c_void;

use super::Allocation;
use crate::{View, ViewMut};

/// Lends shared memory to commands that read it. [`Shared`](super::Shared) and both kinds of its view do.
pub trait AsShared<T> {
    /// Borrows all the elements.
    fn as_shared(&self) -> SharedView<'_, T>;
}

/// Lends shared memory to commands that write it. [`Shared`](super::Shared) and its mutable views do.
pub trait AsSharedMut<T>: AsShared<T> {
    /// Borrows all the elements.
    fn as_shared_mut(&mut self) -> SharedViewMut<'_, T>;
}

/// A range of a [`Shared`](super::Shared) allocation that commands may read. Kernels take one that starts anywhere.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let shared = Shared::from_slice(&queue, SharedKind::CoarseSvm, &[1u8, 2, 3, 4])?;
/// assert_eq!(queue.read_shared_to_vec(&shared.slice(1..3)?)?, [2, 3]);
/// # Ok::<(), Error>(())
/// ```
pub type SharedView<'a, T> = View<'a, T, Allocation>;

impl<T> SharedView<'_, T> {
    pub(crate) fn address(&self) -> *mut c_void {
        self.memory.at(self.bytes().start)
    }
}

/// A range of a [`Shared`](super::Shared) allocation that commands may write.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let mut shared = Shared::<u8>::zeroed(&queue, SharedKind::CoarseSvm, 4)?;
/// queue.fill_shared(&mut shared.slice_mut(2..)?, 7)?;
/// assert_eq!(queue.read_shared_to_vec(&shared)?, [0, 0, 7, 7]);
/// # Ok::<(), Error>(())
/// ```
pub type SharedViewMut<'a, T> = ViewMut<'a, T, Allocation>;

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
        ViewMut(self.0)
    }
}
