//! The arguments of pointer parameters: buffers, shared memory, local memory and null.

use std::{fmt, marker::PhantomData};

use bytemuck::Pod;

use super::{Bind, Binder, Declared, args::bound_directly};
use crate::{
    AsShared, AsView, Buffer, HostBuffer, Result, Shared, SharedView, SharedViewMut, View, ViewMut,
    queue::Access, signature::Kind,
};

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

macro_rules! pointers {
    (|$this:ident, $binder:ident, $access:ident| $bind:expr;) => {};
    (|$this:ident, $binder:ident, $access:ident| $bind:expr;
     $type:ty $(where $extra:ident)?: $how:ident; $($rest:tt)*) => {
        bound_directly!([T: 'static $(, $extra)?] $type;);

        impl<T: 'static $(, $extra)?> Bind for $type {
            #[inline(always)]
            fn bind<'a>(&'a self, $binder: &mut Binder<'a>) -> Result<()> {
                let ($this, $access) = (self, Access::$how);
                $bind
            }

            fn declared() -> Declared {
                Declared::new::<T>(Kind::Pointer, Access::$how == Access::Write)
            }
        }

        pointers!(|$this, $binder, $access| $bind; $($rest)*);
    };
}

pointers! {
    |it, binder, access| binder.set_view(it.as_view(), access, false);
    &Buffer<T>: Read;
    &mut Buffer<T>: Write;
    &HostBuffer<T, S> where S: Read;
    &mut HostBuffer<T, S> where S: Write;
    View<'_, T>: Read;
    &View<'_, T>: Read;
    &ViewMut<'_, T>: Read;
    ViewMut<'_, T>: Write;
    &mut ViewMut<'_, T>: Write;
}

pointers! {
    |it, binder, access| binder.set_view(it.0.as_view(), access, true);
    Parent<View<'_, T>>: Read;
    Parent<ViewMut<'_, T>>: Write;
}

pointers! {
    |it, binder, access| binder.set_shared(it.as_shared(), access);
    &Shared<T>: Read;
    &mut Shared<T>: Write;
    SharedView<'_, T>: Read;
    &SharedView<'_, T>: Read;
    &SharedViewMut<'_, T>: Read;
    SharedViewMut<'_, T>: Write;
    &mut SharedViewMut<'_, T>: Write;
}

bound_directly! {
    [T: Pod] Local<T>;
    [] Null;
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

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }
}

impl<T> fmt::Debug for Local<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Local<{}>({})", std::any::type_name::<T>(), self.len)
    }
}

impl<T: Pod> Bind for Local<T> {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.set_local::<T>(self.len)
    }

    fn declared() -> Declared {
        Declared::new::<T>(Kind::Local, false)
    }
}

/// Passes a null pointer for a `global` or `constant` parameter of any type.
///
/// clvk refuses one. Code that must run there passes any buffer, and a flag that says to ignore it.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl Bind for Null {
    #[inline(always)]
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.set_null()
    }
}
