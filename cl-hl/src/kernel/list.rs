//! All the arguments of a launch: a tuple, or a list that is made at run time.

use std::{fmt, marker::PhantomData, mem};

use super::{Bind, Binder, KernelArg};
use crate::Result;

/// All the arguments of a launch: a tuple of up to 40 [`KernelArg`]s, or [`Args`] for any number.
///
/// One argument is written `(x,)`.
#[diagnostic::on_unimplemented(
    message = "kernel arguments must be a tuple or `Args`, not `{Self}`",
    note = "for more than 40 arguments, or a list that is made at run time, push them onto `Args`",
    note = "a single argument needs a comma: `(&mut buffer,)`"
)]
pub trait KernelArgs: Sized {
    #[doc(hidden)]
    fn bindings(this: Self) -> impl BindAll;
}

/// How a list becomes all the arguments of a kernel. Only this crate can name it.
pub trait BindAll {
    fn count(&self) -> usize;

    /// Whether any member [is linked](Bind::is_linked).
    fn has_linked(&self) -> bool;

    fn member(&self, index: usize) -> Option<&dyn Bind>;

    /// Calls [`Binder::bind`] for each member.
    fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>
    where
        Self: Sized;
}

/// An argument and those after it, which end with `()`.
pub struct Then<A, Rest>(pub A, pub Rest);

impl<A: KernelArg, Rest: KernelArgs> KernelArgs for Then<A, Rest> {
    #[inline(always)]
    fn bindings(this: Self) -> impl BindAll {
        Then(A::binding(this.0), Rest::bindings(this.1))
    }
}

impl<A: Bind, Rest: BindAll> BindAll for Then<A, Rest> {
    #[inline(always)]
    fn count(&self) -> usize {
        1 + self.1.count()
    }

    #[inline(always)]
    fn has_linked(&self) -> bool {
        self.0.is_linked() || self.1.has_linked()
    }

    fn member(&self, index: usize) -> Option<&dyn Bind> {
        match index {
            0 => Some(&self.0),
            _ => self.1.member(index - 1),
        }
    }

    #[inline(always)]
    fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        binder.bind(&self.0)?;
        self.1.bind_each(binder)
    }
}

impl KernelArgs for () {
    #[inline(always)]
    fn bindings((): Self) -> impl BindAll {}
}

impl BindAll for () {
    #[inline(always)]
    fn count(&self) -> usize {
        0
    }

    #[inline(always)]
    fn has_linked(&self) -> bool {
        false
    }

    fn member(&self, _: usize) -> Option<&dyn Bind> {
        None
    }

    #[inline(always)]
    fn bind_each<'a>(&'a self, _: &mut Binder<'a>) -> Result<()> {
        Ok(())
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        impl<$first: KernelArg, $($rest: KernelArg),*> KernelArgs for ($first, $($rest,)*) {
            #[inline(always)]
            #[allow(non_snake_case)]
            fn bindings(($first, $($rest,)*): Self) -> impl BindAll {
                Then(KernelArg::binding($first), KernelArgs::bindings(($($rest,)*)))
            }
        }

        tuples!($($rest)*);
    };
}

tuples! {
    A B C D E F G H I J K L M N O P Q R S T U V W X Y Z AA AB AC AD AE AF AG AH AI AJ AK AL AM AN
}

/// Any number of [arguments](KernelArg) of any kind, collected at run time.
///
/// It borrows what it is given, and a launch checks and orders it as it would a tuple. Pass it by
/// reference to launch with it again.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void sum(global int* out, int a, int b, int c) { *out = a + b + c; }";
/// let mut sum = Program::build(&context, source)?.kernel("sum")?;
/// let mut out = Buffer::<i32>::zeroed(&queue, 1)?;
/// let mut args = Args::new();
/// args.push(&mut out);
/// for term in [1, 20, 300] {
///     args.push(term);
/// }
/// // SAFETY: one work-item writes one element.
/// unsafe { sum.launch(&queue, 1, args)? };
/// assert_eq!(queue.read_to_vec(&out)?, [321]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Default)]
pub struct Args<'a> {
    /// They borrow for `'a`. Saying so here would keep each borrow alive until the list is dropped,
    /// not just until its last launch.
    members: Vec<Box<dyn Bind>>,
    borrows: PhantomData<&'a ()>,
}

impl<'a> Args<'a> {
    /// Starts an empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Appends the next argument. A value is copied.
    pub fn push(&mut self, arg: impl KernelArg + 'a) {
        self.push_binding(KernelArg::binding(arg));
    }

    /// Returns the number of arguments, which is the next one's index for [`SameAs`](super::SameAs).
    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// Says whether there are no arguments.
    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    fn push_binding<B: Bind + 'a>(&mut self, binding: B) {
        const { assert!(!mem::needs_drop::<B>()) };
        // SAFETY: a member is reached only through `self`, which `'a` outlives, and dropping one
        // only frees its box.
        self.members.push(unsafe {
            mem::transmute::<Box<dyn Bind + 'a>, Box<dyn Bind>>(Box::new(binding))
        });
    }
}

impl<'a, A: KernelArg + 'a> Extend<A> for Args<'a> {
    fn extend<I: IntoIterator<Item = A>>(&mut self, args: I) {
        args.into_iter().for_each(|arg| self.push(arg));
    }
}

impl fmt::Debug for Args<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Args").field("len", &self.len()).finish()
    }
}

impl KernelArgs for Args<'_> {
    #[inline]
    fn bindings(this: Self) -> impl BindAll {
        Members(this.members)
    }
}

impl KernelArgs for &Args<'_> {
    #[inline]
    fn bindings(this: Self) -> impl BindAll {
        Members(&this.members)
    }
}

/// The members of an [`Args`], behind an opaque type that has its lifetime.
struct Members<V>(V);

impl<V: AsRef<[Box<dyn Bind>]>> BindAll for Members<V> {
    fn count(&self) -> usize {
        self.0.as_ref().len()
    }

    fn has_linked(&self) -> bool {
        self.0.as_ref().iter().any(|member| member.is_linked())
    }

    fn member(&self, index: usize) -> Option<&dyn Bind> {
        Some(&**self.0.as_ref().get(index)?)
    }

    fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        (self.0.as_ref().iter()).try_for_each(|member| binder.bind(&**member))
    }
}
