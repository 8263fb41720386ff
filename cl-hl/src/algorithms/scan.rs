//! Running sums.

use super::{
    Element, Source,
    element::Type,
    kernels::{Family, Formula, Plan, Scratch, Tree, Writable},
};
use crate::{Args, AsView, AsViewMut, Mode, Queue, Result};

/// What a launch writes, as in `scan.cl`.
#[derive(Clone, Copy)]
pub(super) enum Writes {
    Inclusive = 0,
    Exclusive = 1,
    Totals = 2,
}

macro_rules! scans {
    ($($writes:ident $sum:literal $name:ident $in_place:ident $segmented:ident;)*) => {$(
        #[doc = concat!("Sets `to[i]` to the sum of ", $sum, ".")]
        ///
        /// # Errors
        /// See the [module](super#errors).
        pub fn $name<'a, T: Element, M: Mode>(
            queue: &Queue<M>,
            to: &mut impl AsViewMut<T>,
            from: impl Source<'a, T>,
        ) -> Result<M::Done> {
            let (to, from) = (Writable::new(to.as_view_mut())?, from.into_source().tree);
            queue.sequence(|queue| scan(queue, to, &from, None, Writes::$writes))
        }

        #[doc = concat!("As [`", stringify!($name), "`], replacing the elements with their sums.")]
        ///
        /// # Errors
        /// See the [module](super#errors).
        pub fn $in_place<T: Element, M: Mode>(
            queue: &Queue<M>,
            elements: &mut impl AsViewMut<T>,
        ) -> Result<M::Done> {
            let to = Writable::new(elements.as_view_mut())?;
            queue.sequence(|queue| scan_in_place(queue, to, T::TYPE, None, Writes::$writes))
        }

        #[doc = concat!("As [`", stringify!($name), "`], starting again wherever `heads` holds.")]
        ///
        /// # Errors
        /// See the [module](super#errors).
        pub fn $segmented<'a, T: Element, M: Mode>(
            queue: &Queue<M>,
            to: &mut impl AsViewMut<T>,
            from: impl Source<'a, T>,
            heads: impl Source<'a, bool>,
        ) -> Result<M::Done> {
            let (to, from) = (Writable::new(to.as_view_mut())?, from.into_source().tree);
            let heads = heads.into_source().tree;
            queue.sequence(|queue| scan(queue, to, &from, Some(&heads), Writes::$writes))
        }
    )*};
}

scans! {
    Inclusive "`from[..=i]`"
        inclusive_scan inclusive_scan_in_place segmented_inclusive_scan;
    Exclusive "`from[..i]`, so that the first is 0"
        exclusive_scan exclusive_scan_in_place segmented_exclusive_scan;
}

/// `heads` is a tree of `bool`.
pub(super) fn scan(
    queue: &Queue,
    to: Writable<'_>,
    from: &Tree<'_>,
    heads: Option<&Tree<'_>>,
    writes: Writes,
) -> Result<()> {
    enqueue(queue, to, None, from, heads, writes)
}

/// The elements of `to` have the size of `ty`.
pub(super) fn scan_in_place(
    queue: &Queue,
    to: Writable<'_>,
    ty: Type,
    heads: Option<&Tree<'_>>,
    writes: Writes,
) -> Result<()> {
    let target = Tree::target(ty, to.len());
    enqueue(queue, to, Some(&target), &target, heads, writes)
}

fn enqueue(
    queue: &Queue,
    mut to: Writable<'_>,
    target: Option<&Tree<'_>>,
    from: &Tree<'_>,
    heads: Option<&Tree<'_>>,
    writes: Writes,
) -> Result<()> {
    let ty = from.ty()?.wrapping();
    let from = from.cast(ty);
    let formula = Formula::for_target(&to, target, &from, heads)?;
    let plan = Plan::get(queue, Family::Scan, to.size, &formula)?;
    let rounds = plan.shape.least_rounds();
    let tiles = plan.shape.tiles(formula.len, rounds);
    let mut launch = |carries: &mut Scratch, writes: Writes| {
        let mut args = Args::new();
        to.reborrow().pass(&mut args);
        args.push(carries.arg_mut());
        args.push(writes as u64);
        formula.pass(rounds, &mut args);
        // SAFETY: `to` has the formula's length, and a work-item reads its own elements of it
        // before it writes them. Below, `carries` is always what `scan.cl` asks for.
        unsafe { plan.launch(queue, 0, tiles, args) }
    };
    if tiles > 1 && plan.shape.nvidia {
        // A ticket counter, and levels of posts that each have a 32nd as many as the last.
        let words = (ty.size() / 4) << u8::from(heads.is_some());
        let mut board = Scratch::zeroed(queue, 1 + (tiles + tiles / 31) * words)?;
        return launch(&mut board, writes);
    }
    // SAFETY: the launch for totals writes each sum, and each head if they are read. One tile
    // needs no carry.
    let mut carries = unsafe { Scratch::uninit(queue, tiles, ty.size() + 1) }?;
    if tiles > 1 {
        launch(&mut carries, Writes::Totals)?;
        let (bytes, has_head) = carries.bytes.split_at_mut(tiles * ty.size())?;
        let heads = heads.map(|_| has_head.as_view().expr().ne(0).tree);
        let size = ty.size();
        let sums = Writable { bytes, size };
        scan_in_place(queue, sums, ty, heads.as_ref(), Writes::Inclusive)?;
    }
    launch(&mut carries, writes)
}
