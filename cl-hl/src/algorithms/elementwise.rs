//! Storing expressions, and the arithmetic that has a name of its own.

use super::{
    Element, Expr, Source,
    kernels::{Family, Formula, Plan, Tree, Writable},
};
use crate::{Args, AsViewMut, Mode, Queue, Result};

/// Sets `to[i]` to the value of `from` at `i`, in one kernel.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let x = Buffer::from_slice(&queue, &[1.0f32, 4.0, 9.0])?;
/// let mut y = Buffer::zeroed(&queue, 3)?;
/// assign(&queue, &mut y, x.expr() * 2.0 + index().cast::<f32>())?;
/// assert_eq!(queue.read_to_vec(&y)?, [2.0, 9.0, 20.0]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors).
pub fn assign<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    from: impl Source<'a, T>,
) -> Result<M::Done> {
    update(queue, to, |_| from.into_source())
}

/// Replaces each element with the value of the expression that `change` makes of it.
///
/// ```
/// # use cl_hl::{algorithms::*, *};
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut x = Buffer::from_slice(&queue, &[1, -2, 3])?;
/// update(&queue, &mut x, |x| x.max(0) * 10 + x)?;
/// assert_eq!(queue.read_to_vec(&x)?, [11, -2, 33]);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// See the [module](super#errors). The expression that `change` is given is refused anywhere but
/// in the one that it returns.
pub fn update<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    elements: &mut impl AsViewMut<T>,
    change: impl FnOnce(Expr<'a, T>) -> Expr<'a, T>,
) -> Result<M::Done> {
    let to = Writable::new(elements.as_view_mut())?;
    let target = Tree::target(T::TYPE, to.len());
    let value = change(Expr::new(target.clone())).tree;
    let formula = Formula::for_target(&to, Some(&target), &value, None)?;
    queue.sequence(|queue| store(queue, to, &formula))
}

/// The formula was made for `to`.
pub(super) fn store(queue: &Queue, to: Writable<'_>, formula: &Formula<'_>) -> Result<()> {
    let plan = Plan::get(queue, Family::Assign, to.size, formula)?;
    let (rounds, mut args) = (plan.shape.least_rounds(), Args::new());
    to.pass(&mut args);
    formula.pass(rounds, &mut args);
    // SAFETY: `to` has the formula's length. A work-item reads its own elements of it before it
    // writes them, and no other source can overlap a mutable borrow.
    unsafe { plan.launch(queue, 0, plan.shape.tiles(formula.len, rounds), args) }
}

macro_rules! arithmetic {
    ($($(#[$doc:meta])* $name:ident $in_place:ident $symbol:tt;)*) => {$(
        #[doc = concat!("Sets `to[i]` to `a[i] ", stringify!($symbol), " b[i]`.")]
        ///
        $(#[$doc])*
        ///
        /// # Errors
        /// See the [module](super#errors).
        pub fn $name<'a, T: Element, M: Mode>(
            queue: &Queue<M>,
            to: &mut impl AsViewMut<T>,
            a: impl Source<'a, T>,
            b: impl Source<'a, T>,
        ) -> Result<M::Done> {
            assign(queue, to, a.into_source() $symbol b.into_source())
        }

        #[doc = concat!("As [`", stringify!($name), "`], with `to` for `a`.")]
        ///
        /// # Errors
        /// See the [module](super#errors).
        pub fn $in_place<'a, T: Element, M: Mode>(
            queue: &Queue<M>,
            to: &mut impl AsViewMut<T>,
            b: impl Source<'a, T>,
        ) -> Result<M::Done> {
            update(queue, to, |to| to $symbol b.into_source())
        }
    )*};
}

arithmetic! {
    add add_in_place +;
    subtract subtract_in_place -;
    multiply multiply_in_place *;
    /// An integer quotient rounds towards zero. Dividing one by zero gives 0, and `MIN / -1` gives
    /// `MIN`; neither traps. Floats are correctly rounded if the context's devices can do that, and
    /// otherwise within 2.5 ulp.
    divide divide_in_place /;
}

/// Sets `to[i]` to `from[i] * factor`.
///
/// # Errors
/// See the [module](super#errors).
pub fn scale<'a, T: Element, M: Mode>(
    queue: &Queue<M>,
    to: &mut impl AsViewMut<T>,
    from: impl Source<'a, T>,
    factor: T,
) -> Result<M::Done> {
    assign(queue, to, from.into_source() * factor)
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
    update(queue, elements, |it| it * factor)
}
