//! What makes a type a kernel argument, and the arguments that need no memory of their own.

use bytemuck::Pod;

use super::{Binder, Declared};
use crate::{Result, signature::Kind};

/// One argument of [`Kernel::launch`](super::Kernel::launch).
///
/// | Parameter | Argument |
/// |---|---|
/// | `int`, `float4`, a struct | any [`Pod`] value: `i32`, [`Float4`](crate::vector::Float4), yours |
/// | `global T*` that is only read, `constant T*` | `&Buffer<T>`, a [`View`](crate::View), [`Parent`](crate::Parent), [`Null`](crate::Null) |
/// | `global T*` that is written | `&mut Buffer<T>`, a [`ViewMut`](crate::ViewMut), [`Parent`](crate::Parent) |
/// | `global T*` in shared memory | `&` or `&mut` [`Shared<T>`](crate::Shared), its views, [`Linked`](crate::Linked) |
/// | `queue_t` | `&`[`DeviceQueue`](crate::DeviceQueue) |
/// | `local T*` | [`Local<T>`](crate::Local) |
/// | `image2d_t` and the like | `&`[`Image<P>`](crate::Image) if `read_only`, else `&mut Image<P>`; also an [`UntypedImage`](crate::UntypedImage) |
/// | `sampler_t` | `&`[`Sampler`](crate::Sampler) |
/// | `pipe T` | `&mut` [`Pipe<T>`](crate::Pipe) |
/// | the memory of an earlier argument | [`SameAs`] |
///
/// Its type must be the parameter's, unless it is wrapped in [`Unchecked`].
///
/// A type of your own becomes an argument by naming the one that stands for it, whose checks and
/// ordering it then has:
///
/// ```
/// use cl_hl::{Buffer, KernelArg};
///
/// struct Matrix {
///     cells: Buffer<f32>,
/// }
///
/// impl KernelArg for &Matrix {
///     fn into_arg(self) -> impl KernelArg {
///         &self.cells
///     }
/// }
///
/// impl KernelArg for &mut Matrix {
///     fn into_arg(self) -> impl KernelArg {
///         &mut self.cells
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be a kernel argument",
    note = "pass numbers, vectors and `bytemuck::Pod` structs by value, and a `bool` as an `i32`",
    note = "pass device memory as `&buffer`, `&mut buffer` or a view; in generic code, call `as_view()`",
    note = "host slices and vectors must first go into a `Buffer`",
    note = "for a type of your own, implement `KernelArg`"
)]
pub trait KernelArg: Sized {
    /// Returns the argument that stands for this one. A launch calls it once.
    fn into_arg(self) -> impl KernelArg;

    /// Follows [`into_arg`](Self::into_arg) to a type of this crate.
    #[doc(hidden)]
    #[inline(always)]
    fn binding(this: Self) -> impl Bind {
        KernelArg::binding(this.into_arg())
    }
}

/// How a type becomes the next argument of a kernel. Only this crate can name it, and no type
/// that implements it has a destructor.
pub trait Bind {
    /// Calls [`Binder::expect`], then [`Binder::uses`] for each allocation, then a setter.
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;

    /// Whether it may call [`Binder::link`].
    #[inline(always)]
    fn is_linked(&self) -> bool {
        false
    }

    /// Describes the type as the parameter of a declared kernel.
    fn declared() -> Declared
    where
        Self: Sized,
    {
        Declared::open()
    }
}

/// Implements [`KernelArg`] for types that implement [`Bind`] themselves.
macro_rules! bound_directly {
    ($($(#[$attribute:meta])* [$($generics:tt)*] $type:ty;)*) => {$(
        $(#[$attribute])*
        impl<$($generics)*> $crate::KernelArg for $type {
            #[inline(always)]
            fn into_arg(self) -> impl $crate::KernelArg {
                self
            }

            #[inline(always)]
            fn binding(this: Self) -> impl $crate::kernel::Bind {
                this
            }
        }
    )*};
}
pub(super) use bound_directly;

bound_directly! {
    #[diagnostic::do_not_recommend]
    [T: Pod] T;
    [] SameAs;
}

impl<T: Pod> Bind for T {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.expect::<T>(Kind::Value)?;
        // SAFETY: the parameter is a value: checked, or else part of the launch's contract.
        unsafe { binder.set(self) }
    }

    fn declared() -> Declared {
        Declared::new::<T>(Kind::Value, false)
    }
}

/// Passes the memory of an earlier argument again. Arguments count from 0.
///
/// The kernel may write through either parameter if the earlier argument is `&mut`. Its type is
/// checked against both. Neither parameter may be `restrict` if an element that is written through
/// one is reached through the other.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void add(global int* out, global const int* a, global const int* b) {
///     size_t i = get_global_id(0);
///     out[i] = a[i] + b[i];
/// }";
/// let mut add = Program::build(&context, source)?.kernel("add")?;
/// let mut x = Buffer::from_slice(&queue, &[1, 2])?;
/// let y = Buffer::from_slice(&queue, &[10, 20])?;
/// // SAFETY: work-item i touches element i of each buffer.
/// unsafe { add.launch(&queue, 2, (&mut x, SameAs(0), &y))? };
/// assert_eq!(queue.read_to_vec(&x)?, [11, 22]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct SameAs(pub usize);

impl Bind for SameAs {
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.repeat(self.0)
    }
}

/// Passes memory for a pointer to any type, as if the parameter were a `void*`, or a value for any
/// type of its size.
///
/// The kind of argument is still checked, and the memory is ordered as usual.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void one(global float* x) { x[0] = 1; }";
/// let mut one = Program::build(&context, source)?.kernel("one")?;
/// let mut bits = Buffer::<u32>::zeroed(&queue, 1)?;
/// // SAFETY: a `u32` has room for a `float`.
/// unsafe { one.launch(&queue, 1, (Unchecked(&mut bits),))? };
/// assert_eq!(queue.read_to_vec(&bits)?, [1f32.to_bits()]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Unchecked<A>(pub A);

impl<A: KernelArg> KernelArg for Unchecked<A> {
    #[inline(always)]
    fn into_arg(self) -> impl KernelArg {
        self
    }

    #[inline(always)]
    fn binding(this: Self) -> impl Bind {
        Unchecked(A::binding(this.0))
    }
}

impl<A: Bind> Bind for Unchecked<A> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.bind_unchecked(&self.0)
    }

    #[inline(always)]
    fn is_linked(&self) -> bool {
        self.0.is_linked()
    }
}
