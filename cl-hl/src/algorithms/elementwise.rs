//! Arithmetic on each element.

use super::{
    Element,
    operand::{ABSENT, Source, check_readable, source},
    plan::Plan,
    recipe::Family,
};
use crate::{AsView, AsViewMut, KernelArg, Mode, Parent, Queue, Result, View, ViewMut};

/// Sets `to[i]` to `a[i] + b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn add<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(
        queue,
        b'+',
        to.as_view_mut(),
        Some(a.as_view()),
        b.as_view(),
    )
}

/// Sets `to[i]` to `to[i] + b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn add_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(queue, b'+', to.as_view_mut(), None, b.as_view())
}

/// Sets `to[i]` to `a[i] - b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn subtract<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(
        queue,
        b'-',
        to.as_view_mut(),
        Some(a.as_view()),
        b.as_view(),
    )
}

/// Sets `to[i]` to `to[i] - b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn subtract_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(queue, b'-', to.as_view_mut(), None, b.as_view())
}

/// Sets `to[i]` to `a[i] * b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn multiply<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(
        queue,
        b'*',
        to.as_view_mut(),
        Some(a.as_view()),
        b.as_view(),
    )
}

/// Sets `to[i]` to `to[i] * b[i]`.
///
/// # Errors
/// See the [module](super#errors).
pub fn multiply_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T::Wrapping, M>(queue, b'*', to.as_view_mut(), None, b.as_view())
}

/// Sets `to[i]` to `a[i] / b[i]`.
///
/// An integer quotient rounds towards zero. Dividing one by zero gives 0, and `MIN / -1` gives
/// `MIN`; neither traps. Floats are correctly rounded if the context's devices can do that, and otherwise
/// within 2.5 ulp.
///
/// # Errors
/// See the [module](super#errors).
pub fn divide<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T, M>(
        queue,
        b'/',
        to.as_view_mut(),
        Some(a.as_view()),
        b.as_view(),
    )
}

/// Sets `to[i]` to `to[i] / b[i]`, by the rules of [`divide`].
///
/// # Errors
/// See the [module](super#errors).
pub fn divide_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    b: &impl AsView<T>,
) -> Result<M::Done> {
    binary::<T, T, M>(queue, b'/', to.as_view_mut(), None, b.as_view())
}

/// Sets `to[i]` to `from[i] * factor`.
///
/// # Errors
/// See the [module](super#errors).
pub fn scale<T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    from: &impl AsView<T>,
    factor: T,
) -> Result<M::Done> {
    let (to, from) = (to.as_view_mut().cast()?, from.as_view().cast()?);
    let factor: T::Wrapping = bytemuck::cast(factor);
    // SAFETY: there is no second source.
    unsafe { apply(queue, b'*', to, Some(from), ABSENT, factor) }
}

/// Multiplies each element by `factor`.
///
/// # Errors
/// See the [module](super#errors).
pub fn scale_in_place<T: Element, M: Mode>(
    queue: &Queue<M>,
    elements: &mut impl AsViewMut<T>,
    factor: T,
) -> Result<M::Done> {
    let factor: T::Wrapping = bytemuck::cast(factor);
    let to = elements.as_view_mut().cast()?;
    // SAFETY: there is no second source.
    unsafe { apply(queue, b'*', to, None, ABSENT, factor) }
}

/// Computes in `U`, which has the size of `T`.
fn binary<T: Element, U: Element, M: Mode>(
    queue: &Queue<M>,
    symbol: u8,
    to: ViewMut<'_, T>,
    a: Option<View<'_, T>>,
    b: View<'_, T>,
) -> Result<M::Done> {
    let a = a.map(|a| a.cast()).transpose()?;
    let b = source(b.cast::<U>()?, to.len())?;
    // SAFETY: `b` has just been checked.
    unsafe { apply(queue, symbol, to.cast()?, a, b, U::zeroed()) }
}

/// With no `a`, works in place. With an absent `b`, uses `scalar`.
///
/// # Safety
/// `b` is absent, or is readable, of `T` and as long as `to`.
unsafe fn apply<T: Element, M: Mode>(
    queue: &Queue<M>,
    symbol: u8,
    to: ViewMut<'_, T>,
    a: Option<View<'_, T>>,
    (b, b_start): Source<impl KernelArg>,
    scalar: T,
) -> Result<M::Done> {
    let (start, len) = (to.start() as u64, to.len());
    queue.sequence(|queue| {
        let plan = Plan::get(queue, Family::Elementwise, T::TYPE)?;
        if let Some(a) = a {
            let (a, a_start) = source(a, len)?;
            let args = (
                Parent(to),
                start,
                a,
                a_start,
                b,
                b_start,
                scalar,
                len as u64,
                symbol,
            );
            // SAFETY: each work-item keeps to its own part of three views of `len` elements.
            unsafe { plan.launch(queue, "elementwise", len, args) }
        } else {
            check_readable(to.as_view())?;
            let (a, a_start) = ABSENT;
            let args = (
                Parent(to),
                start,
                a,
                a_start,
                b,
                b_start,
                scalar,
                len as u64,
                symbol,
            );
            // SAFETY: as above, and it reads its part of `to` before it writes it.
            unsafe { plan.launch(queue, "elementwise", len, args) }
        }
    })
}
