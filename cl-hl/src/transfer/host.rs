//! The host's side of a transfer.

use std::{marker::PhantomData, mem::MaybeUninit};

use crate::{
    Rect, Result,
    geometry::{Layout, same_size},
    memory::Placement,
    queue::Access,
    util::same_length,
};

/// A slice that a transfer borrows for `'h`.
pub(super) struct Host<'h, T> {
    elements: *mut [T],
    /// What happens to the device's memory: a write is an upload.
    pub(super) access: Access,
    borrow: PhantomData<&'h [T]>,
}

impl<'h, T> Host<'h, T> {
    #[inline]
    pub(super) fn source(data: &'h [T]) -> Self {
        Self::new((&raw const *data).cast_mut(), Access::Write)
    }

    #[inline]
    pub(super) fn destination(out: &'h mut [T]) -> Self {
        Self::new(out, Access::Read)
    }

    #[inline]
    pub(super) fn uninit(out: &'h mut [MaybeUninit<T>]) -> Self {
        Self::new(&raw mut *out as *mut [T], Access::Read)
    }

    #[inline]
    fn new(elements: *mut [T], access: Access) -> Self {
        Self {
            elements,
            access,
            borrow: PhantomData,
        }
    }

    /// Checks that it has `len` elements, like the device's side.
    #[inline]
    pub(super) fn check_length(&self, len: usize) -> Result<()> {
        self.compare(len, self.elements.len(), same_length)
    }

    /// Returns all of it as a row of bytes, if it has `len` elements.
    #[inline]
    pub(super) fn row(self, len: usize) -> Result<HostBox<'h>> {
        self.check_length(len)?;
        Ok(self.at(0, Layout::packed(1, [len * size_of::<T>(), 1, 1])))
    }

    /// Returns a rectangle of it, if that has the `size` of the device's side.
    pub(super) fn rect(self, rect: Rect, size: [usize; 3]) -> Result<HostBox<'h>> {
        self.compare(size, rect.size(), same_size)?;
        let placed = rect.locate::<T>(self.elements.len())?;
        Ok(self.at(placed.start, placed.layout))
    }

    #[inline]
    fn compare<S>(&self, device: S, host: S, same: fn(S, S) -> Result<()>) -> Result<()> {
        match self.access {
            Access::Read => same(device, host),
            Access::Write => same(host, device),
        }
    }

    #[inline]
    fn at(self, start: usize, layout: Layout) -> HostBox<'h> {
        let address = self.elements.wrapping_byte_add(start).cast();
        HostBox {
            memory: Placement { address, layout },
            access: self.access,
            borrow: PhantomData,
        }
    }
}

/// A box inside a slice that is borrowed for `'h`: mutably, for a download.
#[derive(Clone, Copy)]
pub(super) struct HostBox<'h> {
    pub(super) memory: Placement,
    pub(super) access: Access,
    borrow: PhantomData<&'h [u8]>,
}

impl HostBox<'_> {
    #[inline]
    pub(super) fn bytes(&self) -> usize {
        self.memory.layout.bytes()
    }
}
