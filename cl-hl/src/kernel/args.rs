//! The types that a kernel takes as arguments.

use std::{fmt, marker::PhantomData, ptr};

use bytemuck::Pod;
use cl_core::cl_sys::cl_mem;

use super::{
    Kind,
    binder::{Bind, BindAll, Binder},
};
use crate::{AsView, Buffer, Result, View, ViewMut, queue::Access};

/// One argument of [`Kernel::launch`](super::Kernel::launch).
///
/// | Parameter | Argument |
/// |---|---|
/// | `int`, `float4`, a struct | any [`Pod`] value: `i32`, [`Float4`](crate::vector::Float4), yours |
/// | `global T*` that is only read, `constant T*` | `&Buffer<T>`, a [`View`], [`Parent`], [`Null`] |
/// | `global T*` that is written | `&mut Buffer<T>`, a [`ViewMut`], [`Parent`] |
/// | `global T*` in shared memory | `&` or `&mut` [`Shared<T>`](crate::Shared), its views, [`Linked`](crate::Linked) |
/// | `queue_t` | `&`[`DeviceQueue`](crate::DeviceQueue) |
/// | `local T*` | [`Local<T>`] |
/// | `image2d_t` and the like | `&`[`Image<P>`](crate::Image) if `read_only`, else `&mut Image<P>` |
/// | `sampler_t` | `&`[`Sampler`](crate::Sampler) |
/// | `pipe T` | `&mut` [`Pipe<T>`](crate::Pipe) |
///
/// Where both sides name a built-in type, they must be the same.
#[expect(private_bounds, reason = "seals the trait")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument",
    note = "pass numbers, vectors and `bytemuck::Pod` structs by value, and a `bool` as an `i32`",
    note = "pass device memory as `&buffer`, `&mut buffer` or a view; in generic code, call `as_view()`",
    note = "host slices and vectors must first go into a `Buffer`"
)]
pub trait KernelArg: Bind {}

/// All the arguments of a launch: a tuple of up to 32 [`KernelArg`]s. One is written `(x,)`.
#[expect(private_bounds, reason = "seals the trait")]
#[diagnostic::on_unimplemented(
    message = "kernel arguments must be a tuple, not `{Self}`",
    note = "a single argument needs a comma: `(&mut buffer,)`"
)]
pub trait KernelArgs: BindAll {}

macro_rules! tuples {
    () => { tuples!(@one); };
    ($first:ident $($rest:ident)*) => {
        tuples!(@one $first $($rest)*);
        tuples!($($rest)*);
    };
    (@one $($member:ident)*) => {
        impl<$($member: KernelArg),*> KernelArgs for ($($member,)*) {}

        impl<$($member: KernelArg),*> BindAll for ($($member,)*) {
            const COUNT: usize = <[&str]>::len(&[$(stringify!($member)),*]);
            const LINKED: bool = false $(|| $member::LINKED)*;

            #[inline(always)]
            #[allow(non_snake_case, unused_variables)]
            fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
                let ($($member,)*) = self;
                $(binder.bind($member)?;)*
                Ok(())
            }
        }
    };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF);

#[diagnostic::do_not_recommend]
impl<T: Pod> KernelArg for T {}

impl<T: Pod> Bind for T {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<T>(Kind::Value)?;
        // SAFETY: the parameter is a value: checked, or else part of the launch's contract.
        unsafe { binder.set(self) }
    }
}

/// Passes the whole buffer behind a view, so that the view may start anywhere.
///
/// Give the kernel [`View::start`] as another argument. It may touch only the view's elements.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void one(global int* x, ulong start) { x[start + get_global_id(0)] = 1; }";
/// let mut one = Program::build(&context, source)?.kernel("one")?;
/// let mut buffer = Buffer::<i32>::zeroed(&queue, 4)?;
/// let view = buffer.slice_mut(1..3)?;
/// let (start, len) = (view.start() as u64, view.len());
/// // SAFETY: each work-item writes one element of the view.
/// unsafe { one.launch(&queue, len, (Parent(view), start))? };
/// assert_eq!(queue.read_to_vec(&buffer)?, [0, 1, 1, 0]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Parent<V>(pub V);

macro_rules! buffers {
    ($($type:ty: $access:ident $(, $field:tt $parent:literal)?;)*) => {$(
        impl<T: 'static> KernelArg for $type {}

        impl<T: 'static> Bind for $type {
            #[inline(always)]
            fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
                binder.set_view(self$(.$field)?.as_view(), Access::$access, false $(|| $parent)?)
            }
        }
    )*};
}

buffers! {
    &Buffer<T>: Read;
    &mut Buffer<T>: Write;
    View<'_, T>: Read;
    &View<'_, T>: Read;
    &ViewMut<'_, T>: Read;
    ViewMut<'_, T>: Write;
    &mut ViewMut<'_, T>: Write;
    Parent<View<'_, T>>: Read, 0 true;
    Parent<ViewMut<'_, T>>: Write, 0 true;
}

/// Gives each work-group its own uninitialised array, for a `local T*` parameter.
///
/// ```
/// let tile = cl_hl::Local::<f32>::new(16 * 16);
/// ```
#[derive(Clone, Copy)]
pub struct Local<T> {
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Local<T> {
    /// Asks for `len` elements.
    pub fn new(len: usize) -> Self {
        Self {
            len,
            element: PhantomData,
        }
    }
}

impl<T> fmt::Debug for Local<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local<{}>({})", std::any::type_name::<T>(), self.len)
    }
}

impl<T: Pod> KernelArg for Local<T> {}

impl<T: Pod> Bind for Local<T> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.set_local::<T>(self.len)
    }
}

/// Passes a null pointer for a `global` or `constant` parameter of any type.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl KernelArg for Null {}

impl Bind for Null {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<Self>(Kind::Pointer)?;
        // SAFETY: a pointer parameter takes a null handle.
        unsafe { binder.set::<cl_mem>(&ptr::null_mut()) }
    }
}
