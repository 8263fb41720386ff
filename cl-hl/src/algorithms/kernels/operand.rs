//! Memory as the kernels take it: bytes with the size of an element, checked for its use.

use bytemuck::Pod;

use crate::{
    Args, AsView, AsViewMut, Buffer, Error, ErrorKind, MemFlags, Parent, Queue, Result, Unchecked,
    View, ViewMut,
};

pub(crate) fn invalid(reason: String) -> Error {
    ErrorKind::InvalidInput(reason).into()
}

pub(crate) fn same_length(from: usize, to: usize) -> Result<()> {
    if from != to {
        return Err(ErrorKind::LengthMismatch { from, to }.into());
    }
    Ok(())
}

/// Elements that kernels may read. Their size is not 0.
#[derive(Clone, Copy)]
pub(crate) struct Readable<'a> {
    pub(crate) bytes: View<'a, u8>,
    pub(crate) size: usize,
}

/// Elements that kernels may write. Their size is not 0.
pub(crate) struct Writable<'a> {
    pub(crate) bytes: ViewMut<'a, u8>,
    pub(crate) size: usize,
}

fn check(bytes: View<'_, u8>, size: usize, forbidden: MemFlags, name: &str) -> Result<()> {
    if size == 0 {
        return Err(invalid("the algorithms take no elements of size 0".into()));
    }
    if bytes.flags().contains(forbidden) {
        let len = bytes.len() / size;
        return Err(invalid(format!(
            "a kernel must use {len} elements in a way that their buffer forbids: it is {name}"
        )));
    }
    Ok(())
}

impl<'a> Readable<'a> {
    pub(crate) fn new<T: Pod>(view: View<'a, T>) -> Result<Self> {
        Self::of_bytes(view.cast()?, size_of::<T>())
    }

    pub(crate) fn of_bytes(bytes: View<'a, u8>, size: usize) -> Result<Self> {
        check(bytes, size, MemFlags::WRITE_ONLY, "WRITE_ONLY")?;
        Ok(Self { bytes, size })
    }

    pub(crate) fn len(self) -> usize {
        self.bytes.len() / self.size
    }

    /// Passes the whole buffer, and the index of the first element.
    pub(crate) fn pass(self, args: &mut Args<'a>) {
        args.push(Unchecked(Parent(self.bytes)));
        args.push((self.bytes.start() / self.size) as u64);
    }
}

impl<'a> Writable<'a> {
    pub(crate) fn new<T: Pod>(view: ViewMut<'a, T>) -> Result<Self> {
        let (bytes, size) = (view.cast()?, size_of::<T>());
        check(bytes.as_view(), size, MemFlags::READ_ONLY, "READ_ONLY")?;
        Ok(Self { bytes, size })
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len() / self.size
    }

    pub(crate) fn start(&self) -> u64 {
        (self.bytes.start() / self.size) as u64
    }

    pub(crate) fn reborrow(&mut self) -> Writable<'_> {
        let (bytes, size) = (self.bytes.as_view_mut(), self.size);
        Writable { bytes, size }
    }

    pub(crate) fn readable(&self) -> Result<Readable<'_>> {
        Readable::of_bytes(self.bytes.as_view(), self.size)
    }

    /// Passes the whole buffer, and the index of the first element.
    pub(crate) fn pass(self, args: &mut Args<'a>) {
        let start = self.start();
        args.push(Unchecked(Parent(self.bytes)));
        args.push(start);
    }
}

/// Elements from the context's pool.
pub(crate) struct Scratch {
    pub(crate) bytes: Buffer<u8>,
    size: usize,
}

impl Scratch {
    /// Takes `len` elements of `size` bytes, which is not 0, without clearing them.
    ///
    /// # Safety
    /// A kernel writes each element before anything reads it.
    pub(crate) unsafe fn uninit(queue: &Queue, len: usize, size: usize) -> Result<Self> {
        let bytes = (queue.context().pool()).uninit::<u8>(len.saturating_mul(size))?;
        // SAFETY: the caller vouches for it.
        let bytes = unsafe { bytes.assume_init() };
        Ok(Self { bytes, size })
    }

    /// Takes `len` zeros of 8 bytes.
    pub(crate) fn zeroed(queue: &Queue, len: usize) -> Result<Self> {
        let bytes = queue.context().pool().zeroed::<u64>(queue, len)?.cast()?;
        Ok(Self { bytes, size: 8 })
    }

    pub(crate) fn len(&self) -> usize {
        self.bytes.len() / self.size
    }

    pub(crate) fn readable(&self) -> Readable<'_> {
        let (bytes, size) = (self.bytes.as_view(), self.size);
        Readable { bytes, size }
    }

    pub(crate) fn writable(&mut self) -> Writable<'_> {
        let (bytes, size) = (self.bytes.as_view_mut(), self.size);
        Writable { bytes, size }
    }

    /// Returns the argument for a pointer to any type, which the kernel reads.
    pub(crate) fn arg(&self) -> Unchecked<&Buffer<u8>> {
        Unchecked(&self.bytes)
    }

    /// Returns the argument for a pointer to any type, which the kernel writes.
    pub(crate) fn arg_mut(&mut self) -> Unchecked<&mut Buffer<u8>> {
        Unchecked(&mut self.bytes)
    }

    pub(crate) fn into_buffer<T: Pod>(self) -> Result<Buffer<T>> {
        Ok(self.bytes.cast()?)
    }
}
