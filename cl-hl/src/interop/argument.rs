//! An acquired object as a kernel argument, and as the memory of a replay.

use super::Acquired;
use crate::{
    AsKernelSlice, AsKernelSliceMut, ClMem, KernelArg, KernelSlice, KernelSliceMut,
    command_buffer::Lend,
    queue::{Access, Use},
};

impl<'a, T: ClMem> KernelArg for &'a mut Acquired<'_, T>
where
    &'a mut T: KernelArg,
{
    #[inline]
    fn into_arg(self) -> impl KernelArg {
        // An `impl KernelArg` cannot be used to move the object out of its guard.
        &mut *self.object
    }
}

impl<E, T: ClMem + AsKernelSlice<E>> AsKernelSlice<E> for Acquired<'_, T> {
    fn as_kernel_slice(&self) -> KernelSlice<'_, E> {
        self.object.as_kernel_slice()
    }
}

impl<E, T: ClMem + AsKernelSliceMut<E>> AsKernelSliceMut<E> for Acquired<'_, T> {
    fn as_kernel_slice_mut(&mut self) -> KernelSliceMut<'_, E> {
        self.object.as_kernel_slice_mut()
    }
}

impl<T: ClMem + Lend> Lend for Acquired<'_, T> {
    fn lend<'a>(&'a self, access: Access, uses: &mut Vec<Use<'a>>) {
        T::lend(self, access, uses);
    }
}
