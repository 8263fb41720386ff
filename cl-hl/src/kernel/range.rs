//! The work-items of a launch.

use std::ptr;

use crate::{Error, Result};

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
/// ```
/// use cl_hl::NdRange;
///
/// let tiles = NdRange::new([1000, 600]).local([16, 16]).rounded_up();
/// assert_eq!(tiles.global(), [1008, 608]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct NdRange<const D: usize> {
    pub(crate) global: [usize; D],
    pub(crate) offset: Option<[usize; D]>,
    pub(crate) local: Option<[usize; D]>,
}

impl<const D: usize> NdRange<D> {
    /// Covers `global` work-items from 0, in groups that the kernel requires or the driver chooses.
    #[inline]
    pub fn new(global: impl Extent<D>) -> Self {
        const { assert!(1 <= D && D <= 3, "a range has 1 to 3 dimensions") };
        Self {
            global: global.into_array(),
            offset: None,
            local: None,
        }
    }

    /// Sets the first work-item's global ID.
    #[inline]
    pub fn offset(self, offset: impl Extent<D>) -> Self {
        Self {
            offset: Some(offset.into_array()),
            ..self
        }
    }

    /// Sets the size of a work-group. On most devices it must divide the global size.
    #[inline]
    pub fn local(self, local: impl Extent<D>) -> Self {
        Self {
            local: Some(local.into_array()),
            ..self
        }
    }

    /// Grows the range to whole work-groups. The kernel must skip the extra work-items.
    pub fn rounded_up(mut self) -> Self {
        for (global, local) in self.global.iter_mut().zip(self.local.into_iter().flatten()) {
            *global = global.checked_next_multiple_of(local).unwrap_or(*global);
        }
        self
    }

    /// Returns the number of work-items along each dimension.
    pub fn global(&self) -> [usize; D] {
        self.global
    }

    /// Checks what drivers do not, and says whether there is any work-item.
    #[inline(always)]
    pub(crate) fn has_work(&self) -> Result<bool> {
        if self.global.contains(&0) {
            return Ok(false);
        }
        let ends =
            |offset: [usize; D]| (0..D).all(|d| offset[d].checked_add(self.global[d]).is_some());
        let count = |size: [usize; D]| size.into_iter().try_fold(1, usize::checked_mul);
        let groups = |local| count(local).is_some_and(|items| items > 0);
        if self.offset.is_none_or(ends)
            && count(self.global).is_some()
            && self.local.is_none_or(groups)
        {
            return Ok(true);
        }
        Err(self.invalid())
    }

    #[cold]
    fn invalid(self) -> Error {
        Error::invalid(format!(
            "{self:?} has an empty work-group, or more work-items than `usize` counts"
        ))
    }

    /// Returns the offset, global size and local size as the driver takes them.
    #[inline(always)]
    pub(crate) fn pointers(&self) -> (*const usize, *const usize, *const usize) {
        let optional =
            |size: &Option<[usize; D]>| size.as_ref().map_or(ptr::null(), |size| size.as_ptr());
        (
            optional(&self.offset),
            self.global.as_ptr(),
            optional(&self.local),
        )
    }
}

impl<E: Extent<D>, const D: usize> From<E> for NdRange<D> {
    #[inline]
    fn from(global: E) -> Self {
        Self::new(global)
    }
}
