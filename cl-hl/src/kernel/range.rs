//! The work-items of a launch.

use std::{array, fmt, ptr};

use crate::{Error, Result, signature::Signature};

/// A size in `D` dimensions: a `usize`, or an array of 1 to 3 of them.
pub trait Extent<const D: usize> {
    /// Returns the size along each dimension.
    fn into_array(self) -> [usize; D];
}

impl Extent<1> for usize {
    #[inline]
    fn into_array(self) -> [usize; 1] {
        [self]
    }
}

impl<const D: usize> Extent<D> for [usize; D] {
    #[inline]
    fn into_array(self) -> [usize; D] {
        self
    }
}

/// A range of work-items in 1 to 3 dimensions, with an optional offset and work-group size.
///
/// `NdRange<0>` is what a [`DynRange`] converts into, for the calls that take either.
///
/// ```
/// use cl_hl::NdRange;
///
/// let tiles = NdRange::new([1000, 600]).local([16, 16]).rounded_up();
/// assert_eq!(tiles.global(), [1008, 608]);
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct NdRange<const D: usize>(pub(crate) DynRange);

impl<const D: usize> NdRange<D> {
    /// Covers `global` work-items from 0, in groups that the kernel requires or the driver chooses.
    #[inline]
    pub fn new(global: impl Extent<D>) -> Self {
        Self(DynRange::covering(D, Self::padded(global, 1)))
    }

    /// Sets the first work-item's global ID.
    #[inline]
    pub fn offset(mut self, offset: impl Extent<D>) -> Self {
        self.0.offset = Some(Self::padded(offset, 0));
        self
    }

    /// Sets the size of a work-group. On most devices it must divide the global size.
    #[inline]
    pub fn local(self, local: impl Extent<D>) -> Self {
        Self(self.0.in_groups(Self::padded(local, 1)))
    }

    /// Grows the range to whole work-groups: those of [`local`](Self::local), or else those that
    /// the kernel requires. The kernel must skip the extra work-items.
    #[inline]
    pub fn rounded_up(self) -> Self {
        Self(self.0.rounded_up())
    }

    /// Returns the number of work-items along each dimension.
    pub fn global(&self) -> [usize; D] {
        array::from_fn(|axis| self.0.global[axis])
    }

    #[inline]
    fn padded(size: impl Extent<D>, unused: usize) -> [usize; 3] {
        const { assert!(1 <= D && D <= 3, "a range has 1 to 3 dimensions") };
        padded(&size.into_array(), unused)
    }
}

impl<E: Extent<D>, const D: usize> From<E> for NdRange<D> {
    #[inline]
    fn from(global: E) -> Self {
        Self::new(global)
    }
}

impl<const D: usize> fmt::Debug for NdRange<D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// An [`NdRange`] whose number of dimensions is known only at run time. Launches and recordings
/// take either.
///
/// ```
/// use cl_hl::DynRange;
///
/// let (shape, tile) = (vec![1000, 600], vec![16, 16]);
/// let tiles = DynRange::new(&shape)?.local(&tile)?.rounded_up();
/// assert_eq!(tiles.global(), [1008, 608]);
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq)]
#[must_use]
pub struct DynRange {
    /// Past these, sizes are 1 and offsets 0.
    pub(crate) dimensions: u32,
    pub(crate) global: [usize; 3],
    pub(crate) offset: Option<[usize; 3]>,
    pub(crate) local: Option<[usize; 3]>,
    /// It is to be rounded up once it has a work-group size.
    rounds_up: bool,
}

impl DynRange {
    /// Covers `global` work-items from 0, in groups that the kernel requires or the driver chooses.
    ///
    /// # Errors
    /// Fails unless there are 1 to 3 dimensions.
    pub fn new(global: &[usize]) -> Result<Self> {
        match global.len() {
            dimensions @ 1..=3 => Ok(Self::covering(dimensions, padded(global, 1))),
            other => Err(Error::invalid(format!(
                "a range has 1 to 3 dimensions, not {other}"
            ))),
        }
    }

    /// Sets the first work-item's global ID.
    ///
    /// # Errors
    /// Fails if it has another number of dimensions than the range.
    pub fn offset(mut self, offset: &[usize]) -> Result<Self> {
        self.check_dimensions("an offset", offset.len())?;
        self.offset = Some(padded(offset, 0));
        Ok(self)
    }

    /// Sets the size of a work-group. On most devices it must divide the global size.
    ///
    /// # Errors
    /// Fails if it has another number of dimensions than the range.
    pub fn local(self, local: &[usize]) -> Result<Self> {
        self.check_dimensions("a work-group size", local.len())?;
        Ok(self.in_groups(padded(local, 1)))
    }

    /// Grows the range to whole work-groups, as [`NdRange::rounded_up`] does.
    #[inline]
    pub fn rounded_up(mut self) -> Self {
        self.rounds_up = self.local.is_none();
        for (global, local) in self.global.iter_mut().zip(self.local.into_iter().flatten()) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        self
    }

    /// Returns the number of work-items along each dimension.
    pub fn global(&self) -> &[usize] {
        self.used(&self.global)
    }

    #[inline]
    fn covering(dimensions: usize, global: [usize; 3]) -> Self {
        Self {
            dimensions: dimensions as u32,
            global,
            offset: None,
            local: None,
            rounds_up: false,
        }
    }

    #[inline]
    fn in_groups(mut self, local: [usize; 3]) -> Self {
        self.local = Some(local);
        if self.rounds_up {
            return self.rounded_up();
        }
        self
    }

    /// Leaves out the dimensions that the range lacks.
    pub(crate) fn used<'a>(&self, size: &'a [usize; 3]) -> &'a [usize] {
        &size[..self.dimensions as usize]
    }

    pub(crate) fn check_dimensions(&self, what: &str, given: usize) -> Result<()> {
        if given == self.dimensions as usize {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "{self:?} has {} dimensions, so it cannot be given {what} that has {given}",
            self.dimensions
        )))
    }

    /// Checks what drivers do not, and supplies the work-group size that the kernel requires, which
    /// not every driver does. Says whether there is any work-item.
    #[inline(always)]
    pub(crate) fn prepare(&mut self, signature: &Signature) -> Result<bool> {
        let has_work = self.has_work()?;
        if has_work && let Some(required) = &signature.required_group {
            self.require(required, &signature.name)?;
        }
        Ok(has_work)
    }

    #[inline(always)]
    pub(super) fn has_work(&self) -> Result<bool> {
        let [x, y, z] = self.global;
        if x == 0 || y == 0 || z == 0 {
            return Ok(false);
        }
        let ends = |[i, j, k]: [usize; 3]| {
            (i.checked_add(x).and(j.checked_add(y)).and(k.checked_add(z))).is_some()
        };
        let count = |[x, y, z]: [usize; 3]| x.checked_mul(y)?.checked_mul(z);
        let groups = |local| count(local).is_some_and(|items| items > 0);
        if self.offset.is_none_or(ends)
            && count(self.global).is_some()
            && self.local.is_none_or(groups)
        {
            return Ok(true);
        }
        Err(self.refused("has an empty work-group, or more work-items than `usize` counts"))
    }

    #[inline(never)]
    fn require(&mut self, required: &[usize; 3], kernel: &str) -> Result<()> {
        let needed = 1 + required.iter().rposition(|&side| side > 1).unwrap_or(0);
        let advice = if needed > self.dimensions as usize {
            format!("give the range {needed} dimensions")
        } else if self.local.is_some_and(|local| local != *required) {
            "leave `local` out".to_owned()
        } else {
            *self = self.in_groups(*required);
            return self.has_work().map(drop);
        };
        Err(self.refused(&format!(
            "does not suit kernel `{kernel}`, which requires work-groups of {required:?}; {advice}"
        )))
    }

    #[cold]
    fn refused(&self, reason: &str) -> Error {
        Error::invalid(format!("{self:?} {reason}"))
    }

    /// Returns the offset, global size and local size as the driver takes them.
    #[inline(always)]
    pub(crate) fn pointers(&self) -> (*const usize, *const usize, *const usize) {
        let optional =
            |size: &Option<[usize; 3]>| size.as_ref().map_or(ptr::null(), |size| size.as_ptr());
        (
            optional(&self.offset),
            self.global.as_ptr(),
            optional(&self.local),
        )
    }
}

impl From<DynRange> for NdRange<0> {
    #[inline]
    fn from(range: DynRange) -> Self {
        Self(range)
    }
}

impl<const D: usize> From<NdRange<D>> for DynRange {
    #[inline]
    fn from(range: NdRange<D>) -> Self {
        range.0
    }
}

impl fmt::Debug for DynRange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NdRange")
            .field("global", &self.global())
            .field("offset", &self.offset.as_ref().map(|it| self.used(it)))
            .field("local", &self.local.as_ref().map(|it| self.used(it)))
            .finish()
    }
}

#[inline]
fn padded(size: &[usize], unused: usize) -> [usize; 3] {
    let along = |axis: usize| size.get(axis).copied().unwrap_or(unused);
    [along(0), along(1), along(2)]
}
