//! Typed expressions, and what can become one.

mod functions;
mod operators;

use std::{any::type_name, fmt, marker::PhantomData};

use super::{
    Element, Integer, Value,
    element::Sealed,
    kernels::{Input, Op, Readable, Tree},
};
use crate::{AsView, Buffer, View, ViewMut};

/// A computation that gives a `T` for each index. Nothing runs until an algorithm takes it.
///
/// Start one with `expr` on a buffer, a view or a [`Scalar`](super::Scalar), or with [`index`],
/// [`constant`], [`lookup`] or [`random`](super::random). Operators and methods combine it with
/// any [`Operand`] of its type. To use one twice, borrow or clone it: it is still computed once.
///
/// Every operation is defined for every input. Integers wrap, a shift's distance is taken modulo
/// the width, and `x / 0` and `x % 0` are 0. A fault such as a wrong length is returned by the
/// algorithm that takes the expression.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let x = Buffer::from_slice(&queue, &[1.0f32, 2.0, 6.0])?;
/// let gap = x.expr() - 3.0;
/// let loss = gap.abs().lt(2.0).select(&gap * &gap, gap.abs() * 2.0);
/// assert_eq!(sum(&queue, loss)?, 4.0 + 1.0 + 6.0);
/// # Ok::<(), Error>(())
/// ```
///
/// Types do not mix without a [`cast`](Self::cast):
///
/// ```compile_fail,E0277
/// fn mixed(x: &cl_hl::Buffer<f32>, n: &cl_hl::Buffer<u32>) {
///     let _ = x.expr() + n.expr();
/// }
/// ```
#[derive(Clone)]
#[must_use = "an expression does nothing until an algorithm takes it"]
pub struct Expr<'a, T> {
    /// Its root has the type `T`.
    pub(super) tree: Tree<'a>,
    value: PhantomData<fn() -> T>,
}

impl<'a, T: Value> Expr<'a, T> {
    pub(super) fn new(tree: Tree<'a>) -> Self {
        let value = PhantomData;
        Self { tree, value }
    }

    fn apply(op: Op, operands: &[&Tree<'a>]) -> Self {
        Self::new(Tree::apply(op, T::TYPE, operands))
    }

    /// Gives a length to an expression that has no buffer to take one from. If it has a length
    /// already, the two must be the same.
    pub fn with_len(&self, len: usize) -> Self {
        Self::new(self.tree.clone().with_len(len))
    }
}

impl<T> fmt::Debug for Expr<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("Expr<{}>", type_name::<T>()))
            .field("len", &self.tree.len())
            .field("error", &self.tree.ty().err())
            .finish_non_exhaustive()
    }
}

/// Returns each element's own index, counted from the start of the views in the expression.
pub fn index<'a>() -> Expr<'a, u64> {
    Expr::apply(Op::Index, &[])
}

/// Returns `value` at every index. It is a kernel's argument, so another one compiles nothing.
pub fn constant<'a, T: Value>(value: T) -> Expr<'a, T> {
    Expr::new(Tree::number(T::TYPE, value.to_word()))
}

/// Returns `table[i]` for each `i` of `indices`, or `fallback` where that is out of range.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let x = Buffer::from_slice(&queue, &[5, 7, 12])?;
/// let mut steps = Buffer::zeroed(&queue, 3)?;
/// assign(&queue, &mut steps, x.expr() - lookup(&x, index() - 1, 0))?;
/// assert_eq!(queue.read_to_vec(&steps)?, [5, 2, 5]);
/// # Ok::<(), Error>(())
/// ```
pub fn lookup<'a, T: Element, I: Integer>(
    table: &'a impl AsView<T>,
    indices: impl Source<'a, I>,
    fallback: impl Operand<'a, T>,
) -> Expr<'a, T> {
    let table = Readable::new(table.as_view()).map(Input::Borrowed);
    // A negative index becomes one that no buffer reaches.
    let indices = indices.into_source().tree.cast(u64::TYPE);
    let operands = [&indices, &fallback.into_operand().tree];
    Expr::new(Tree::new(Op::Lookup, T::TYPE, table, &operands))
}

/// Returns, for each needle, how many elements of `sorted` come before it.
///
/// It is a binary search in the ascending order of [`sort`](super::sort), so -0.0 comes before
/// 0.0. If the elements are not in that order, the result is some number up to their count.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let cells = Buffer::from_slice(&queue, &[0u32, 0, 2, 2, 2])?;
/// let mut starts = Buffer::<u64>::zeroed(&queue, 4)?;
/// assign(&queue, &mut starts, lower_bound(&cells, index().cast::<u32>()))?;
/// assert_eq!(queue.read_to_vec(&starts)?, [0, 2, 2, 5]);
/// # Ok::<(), Error>(())
/// ```
#[doc(alias = "binary_search", alias = "searchsorted")]
pub fn lower_bound<'a, T: Element>(
    sorted: &'a impl AsView<T>,
    needles: impl Source<'a, T>,
) -> Expr<'a, u64> {
    search(Op::LowerBound, sorted.as_view(), needles.into_source())
}

/// As [`lower_bound`], but also counts the elements that equal the needle.
pub fn upper_bound<'a, T: Element>(
    sorted: &'a impl AsView<T>,
    needles: impl Source<'a, T>,
) -> Expr<'a, u64> {
    search(Op::UpperBound, sorted.as_view(), needles.into_source())
}

fn search<'a, T: Element>(op: Op, sorted: View<'a, T>, needles: Expr<'a, T>) -> Expr<'a, u64> {
    let table = Readable::new(sorted).map(Input::Borrowed);
    Expr::new(Tree::new(op, u64::TYPE, table, &[&needles.tree]))
}

impl<'a, T: Element> View<'a, T> {
    /// Starts an [expression](Expr) of the elements.
    pub fn expr(&self) -> Expr<'a, T> {
        Expr::new(Tree::elements(T::TYPE, Readable::new(*self)))
    }
}

impl<T: Element> ViewMut<'_, T> {
    /// Starts an [expression](Expr) of the elements.
    pub fn expr(&self) -> Expr<'_, T> {
        self.as_view().expr()
    }
}

impl<T: Element> Buffer<T> {
    /// Starts an [expression](Expr) of the elements.
    pub fn expr(&self) -> Expr<'_, T> {
        self.as_view().expr()
    }
}

/// What an algorithm reads: an [`Expr`], or a reference to a buffer or a view.
///
/// It is taken by value, so pass a `&mut` reference that you need afterwards as `&*x`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a source of `{T}`",
    note = "pass `&buffer`, `&view` or an expression; `cast` changes an expression's type",
    note = "in generic code, clone an expression in place of borrowing it"
)]
pub trait Source<'a, T> {
    /// Returns the expression of its elements.
    fn into_source(self) -> Expr<'a, T>;
}

impl<'a, T: Value> Source<'a, T> for Expr<'a, T> {
    fn into_source(self) -> Self {
        self
    }
}

impl<'a, T: Element, V: AsView<T>> Source<'a, T> for &'a V {
    fn into_source(self) -> Expr<'a, T> {
        self.as_view().expr()
    }
}

impl<'a, T: Element, V: AsView<T>> Source<'a, T> for &'a mut V {
    fn into_source(self) -> Expr<'a, T> {
        V::as_view(self).expr()
    }
}

// One for each type, since another crate could make an `Expr` of its own type an `AsView`.
macro_rules! borrowed_sources {
    ($($type:ty)*) => {$(
        impl<'a> Source<'a, $type> for &Expr<'a, $type> {
            fn into_source(self) -> Expr<'a, $type> {
                self.clone()
            }
        }
    )*};
}

borrowed_sources!(bool u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

/// What an [`Expr`] combines with: a number, an expression, a [`Scalar`](super::Scalar), a
/// reference to one of those two or to a buffer, or a view.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be combined with an expression of `{T}`",
    note = "both sides must have one type; `cast` changes an expression's"
)]
pub trait Operand<'a, T> {
    /// Returns the expression that it stands for.
    fn into_operand(self) -> Expr<'a, T>;
}

impl<'a, T: Value> Operand<'a, T> for T {
    fn into_operand(self) -> Expr<'a, T> {
        constant(self)
    }
}

impl<'a, T: Value> Operand<'a, T> for Expr<'a, T> {
    fn into_operand(self) -> Self {
        self
    }
}

impl<'a, T: Value> Operand<'a, T> for &Expr<'a, T> {
    fn into_operand(self) -> Expr<'a, T> {
        self.clone()
    }
}

impl<'a, T: Element> Operand<'a, T> for &'a Buffer<T> {
    fn into_operand(self) -> Expr<'a, T> {
        self.expr()
    }
}

impl<'a, T: Element> Operand<'a, T> for View<'a, T> {
    fn into_operand(self) -> Expr<'a, T> {
        self.expr()
    }
}
