//! The memory that a declared kernel takes for `&[T]` and `&mut [T]`.

use std::{any::type_name, fmt, ops::Deref};

use super::Declared;
use crate::{
    AsShared, AsSharedMut, AsView, AsViewMut, Buffer, Error, HostBuffer, KernelArg, MemFlags,
    Result, Shared, SharedView, SharedViewMut, View, ViewMut,
    kernel::{Bind, Binder, args::bound_directly},
    queue::Access,
    signature::Kind,
};

/// Memory that a [declared](crate::kernels) kernel takes for `&[T]`: a buffer, shared memory, or a
/// view of either.
///
/// A type of your own can lend what it wraps:
///
/// ```
/// use cl_hl::{AsKernelSlice, Buffer, KernelSlice};
///
/// struct Matrix {
///     cells: Buffer<f32>,
/// }
///
/// impl AsKernelSlice<f32> for Matrix {
///     fn as_kernel_slice(&self) -> KernelSlice<'_, f32> {
///         self.cells.as_kernel_slice()
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not device memory with elements of `{T}`",
    note = "pass a buffer, shared memory or a view; in generic code, call `as_view()`",
    note = "host slices and vectors must first go into a `Buffer`"
)]
pub trait AsKernelSlice<T> {
    /// Borrows all the elements.
    fn as_kernel_slice(&self) -> KernelSlice<'_, T>;
}

/// Memory that a [declared](crate::kernels) kernel takes for `&mut [T]`. See [`AsKernelSlice`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not writable device memory with elements of `{T}`",
    note = "pass a buffer, shared memory or a mutable view; in generic code, call `as_view_mut()`",
    note = "host slices and vectors must first go into a `Buffer`"
)]
pub trait AsKernelSliceMut<T> {
    /// Borrows all the elements.
    fn as_kernel_slice_mut(&mut self) -> KernelSliceMut<'_, T>;
}

/// Elements of a buffer or of shared memory, which a kernel may read. [`AsKernelSlice`] lends one.
pub struct KernelSlice<'a, T>(Elements<'a, T>);

enum Elements<'a, T> {
    Buffer(View<'a, T>),
    Shared(SharedView<'a, T>),
}

/// Elements that a kernel may write. [`AsKernelSliceMut`] lends one.
pub struct KernelSliceMut<'a, T>(KernelSlice<'a, T>);

impl<T> KernelSlice<'_, T> {
    /// Returns the number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        match self.0 {
            Elements::Buffer(view) => view.len(),
            Elements::Shared(view) => view.len(),
        }
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl<'a, T> Deref for KernelSliceMut<'a, T> {
    type Target = KernelSlice<'a, T>;

    #[inline]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> fmt::Debug for KernelSlice<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}; {}]", type_name::<T>(), self.len())
    }
}

impl<T> fmt::Debug for KernelSliceMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

macro_rules! lenders {
    ($($type:ty $(where $extra:ident)?: $family:ident, $read:ident $(, $write:ident)?;)*) => {$(
        impl<T $(, $extra)?> AsKernelSlice<T> for $type {
            #[inline]
            fn as_kernel_slice(&self) -> KernelSlice<'_, T> {
                KernelSlice(Elements::$family(self.$read()))
            }
        }

        lenders!(@mutable [T $(, $extra)?] $type, $family $(, $write)?);
    )*};
    (@mutable $generics:tt $type:ty, $family:ident) => {};
    (@mutable [$($generics:tt)*] $type:ty, $family:ident, $write:ident) => {
        impl<$($generics)*> AsKernelSliceMut<T> for $type {
            #[inline]
            fn as_kernel_slice_mut(&mut self) -> KernelSliceMut<'_, T> {
                KernelSliceMut(KernelSlice(Elements::$family(self.$write().0)))
            }
        }
    };
}

lenders! {
    Buffer<T>: Buffer, as_view, as_view_mut;
    HostBuffer<T, S> where S: Buffer, as_view, as_view_mut;
    View<'_, T>: Buffer, as_view;
    ViewMut<'_, T>: Buffer, as_view, as_view_mut;
    Shared<T>: Shared, as_shared, as_shared_mut;
    SharedView<'_, T>: Shared, as_shared;
    SharedViewMut<'_, T>: Shared, as_shared, as_shared_mut;
}

bound_directly! {
    [T: 'static] KernelSlice<'_, T>;
    [T: 'static] KernelSliceMut<'_, T>;
}

impl<T: 'static> KernelSlice<'_, T> {
    #[inline(always)]
    fn bind_as<'a>(&'a self, binder: &mut Binder<'a>, access: Access) -> Result<()> {
        match self.0 {
            Elements::Buffer(view) => binder.set_view(view, access, false),
            Elements::Shared(view) => binder.set_shared(view, access),
        }
    }
}

impl<T: 'static> Bind for KernelSlice<'_, T> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.bind_as(binder, Access::Read)
    }

    fn declared() -> Declared {
        Declared::new::<T>(Kind::Pointer, false)
    }
}

impl<T: 'static> Bind for KernelSliceMut<'_, T> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.0.bind_as(binder, Access::Write)
    }

    fn declared() -> Declared {
        Declared::new::<T>(Kind::Pointer, true)
    }
}

/// A slice, or a null pointer.
pub struct OrNull<A>(pub Option<A>);

impl<A: KernelArg> KernelArg for OrNull<A> {
    fn into_arg(self) -> impl KernelArg {
        self
    }

    #[inline(always)]
    fn binding(this: Self) -> impl Bind {
        OrNull(this.0.map(A::binding))
    }
}

impl<A: Bind> Bind for OrNull<A> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        match &self.0 {
            Some(slice) => slice.bind(binder),
            None => binder.set_null(),
        }
    }
}

/// Checks memory that a safe kernel may read.
///
/// # Errors
/// Fails if it is `WRITE_ONLY`, since reading that is undefined.
#[inline]
pub fn check_readable<T>(kernel: &str, name: &str, slice: Option<&KernelSlice<T>>) -> Result<()> {
    match slice.map(|it| &it.0) {
        Some(Elements::Buffer(view)) if view.flags().contains(MemFlags::WRITE_ONLY) => {
            Err(unreadable(kernel, name))
        }
        _ => Ok(()),
    }
}

#[cold]
fn unreadable(kernel: &str, name: &str) -> Error {
    Error::invalid(format!(
        "kernel `{kernel}` may read `{name}`, but that is WRITE_ONLY; create it without that flag, \
         or if the kernel only writes it, declare the parameter `#[cl(write_only)]`"
    ))
}
