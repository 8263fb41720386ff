//! An acquired object as a kernel's argument.

use super::Acquired;
use crate::{
    ClMem, KernelArg, Result,
    kernel::{Bind, Binder},
};

impl<'g, T: ClMem> KernelArg for &mut Acquired<'g, T> where &'g mut T: KernelArg {}

impl<'g, T: ClMem> Bind for &mut Acquired<'g, T>
where
    &'g mut T: KernelArg,
{
    #[inline]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        <&'g mut T>::bind(&self.object, binder)
    }
}
