//! A host vector in pinned memory.

use std::{
    fmt,
    ops::{Deref, DerefMut},
    ptr::{self, NonNull},
};

use bytemuck::Pod;

use super::{pin::Pin, staging::Staging};
use crate::{Context, Error, Result};

/// A vector of fixed length on the host, which a context's devices read and write at the speed
/// of their link, with no staging and no worker threads.
///
/// Use it, or any slice of it, wherever a transfer takes host memory. Allocating it is slow, and
/// the system cannot swap it out, so keep a few and reuse them.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let mut samples = PinnedVec::<f32>::zeroed(&context, 1024)?;
/// samples.fill(0.5);
/// let buffer = Buffer::from_slice(&queue, &samples)?;
/// let back = queue.read_owned(&buffer, PinnedVec::zeroed(&context, 1024)?)?.wait()?;
/// assert_eq!(back[..], samples[..]);
/// # Ok::<(), Error>(())
/// ```
pub struct PinnedVec<T> {
    elements: NonNull<[T]>,
    _pin: Pin,
}

// SAFETY: it owns its elements, as a `Vec` does.
unsafe impl<T: Send> Send for PinnedVec<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for PinnedVec<T> {}

impl<T: Pod> PinnedVec<T> {
    /// Allocates `len` zeros.
    ///
    /// # Errors
    /// Fails if the size is over the devices' limit for a buffer, or the driver refuses.
    pub fn zeroed(context: &Context, len: usize) -> Result<Self> {
        let vec = Self::allocate(context, len)?;
        // SAFETY: there is space for `len` elements, and zeros are a valid `Pod`.
        unsafe { vec.elements.cast::<T>().write_bytes(0, len) };
        Ok(vec)
    }

    /// Allocates a copy of `data`.
    ///
    /// # Errors
    /// As [`zeroed`](Self::zeroed).
    pub fn from_slice(context: &Context, data: &[T]) -> Result<Self> {
        let vec = Self::allocate(context, data.len())?;
        // SAFETY: the new allocation has space for the elements.
        unsafe {
            ptr::copy_nonoverlapping(data.as_ptr(), vec.elements.as_ptr().cast(), data.len())
        };
        Ok(vec)
    }

    /// The caller initialises the elements.
    fn allocate(context: &Context, len: usize) -> Result<Self> {
        let queue = Staging::of(context).side_queue(context, &context.devices()[0])?;
        let pin = Pin::new::<T>(queue, len)?;
        let Some(first) = NonNull::new(pin.first().cast::<T>()).filter(|first| first.is_aligned())
        else {
            return Err(Error::invalid(format!(
                "the driver pinned memory at {:?}, not at a multiple of {} bytes",
                pin.first(),
                align_of::<T>()
            )));
        };
        Ok(Self {
            elements: NonNull::slice_from_raw_parts(first, len),
            _pin: pin,
        })
    }
}

impl<T> Deref for PinnedVec<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are aligned, initialised, and mapped for as long as `self` lives.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> DerefMut for PinnedVec<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as above, and `self` is their only owner.
        unsafe { self.elements.as_mut() }
    }
}

impl<T> AsRef<[T]> for PinnedVec<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> AsMut<[T]> for PinnedVec<T> {
    fn as_mut(&mut self) -> &mut [T] {
        self
    }
}

impl<T: fmt::Debug> fmt::Debug for PinnedVec<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.deref().fmt(f)
    }
}
