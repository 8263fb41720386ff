//! Pointers between allocations.

use std::{fmt, marker::PhantomData};

use bytemuck::{Pod, Zeroable};

use super::Shared;
use crate::Result;

/// The address of an element of [`Shared`] memory, to store where a kernel has a `global T*`.
///
/// It is plain data, so a struct can hold one. The host follows it with [`Shared::index_of`].
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let numbers = Shared::<f32>::zeroed(&queue, SharedKind::CoarseSvm, 8)?;
/// assert_eq!(numbers.index_of(numbers.pointer(5)?), Some(5));
/// assert_eq!(numbers.index_of(SharedPtr::NULL), None);
/// # Ok::<(), Error>(())
/// ```
#[repr(transparent)]
pub struct SharedPtr<T>(usize, PhantomData<fn() -> T>);

impl<T> SharedPtr<T> {
    /// Points nowhere. Zeroed memory holds this.
    pub const NULL: Self = Self(0, PhantomData);
}

// SAFETY: it is a `usize`, and nothing on the host dereferences it.
unsafe impl<T> Zeroable for SharedPtr<T> {}
// SAFETY: as above.
unsafe impl<T: 'static> Pod for SharedPtr<T> {}

impl<T> Clone for SharedPtr<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for SharedPtr<T> {}

impl<T> PartialEq for SharedPtr<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for SharedPtr<T> {}

impl<T> fmt::Debug for SharedPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedPtr({:#x})", self.0)
    }
}

impl<T> Shared<T> {
    /// Returns the address of an element, to link it into a structure.
    ///
    /// # Errors
    /// Fails if there is no such element.
    pub fn pointer(&self, index: usize) -> Result<SharedPtr<T>> {
        let address = self.slice(index..=index)?.address();
        Ok(SharedPtr(address.expose_provenance(), PhantomData))
    }

    /// Returns the index of the element at `pointer`, if it is one of this allocation's.
    pub fn index_of(&self, pointer: SharedPtr<T>) -> Option<usize> {
        let offset = pointer.0.checked_sub(self.as_raw().addr())?;
        let index = offset.checked_div(size_of::<T>())?;
        (offset % size_of::<T>() == 0 && index < self.len()).then_some(index)
    }
}
