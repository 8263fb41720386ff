//! Borrowed boxes of an image's pixels.

use std::fmt;

use super::{Image, ImageShape};
use crate::{
    Result, View,
    geometry::{check_inside, padded, volume},
    memory::{Corner, Memory},
    queue::{Access, Use},
};

/// Lends pixels to commands that read them. Images and both kinds of region do.
pub trait AsRegion<P> {
    /// Borrows all the pixels.
    fn as_region(&self) -> Region<'_, P>;
}

/// Lends pixels to commands that write them. Images and mutable regions do.
pub trait AsRegionMut<P>: AsRegion<P> {
    /// Borrows all the pixels.
    fn as_region_mut(&mut self) -> RegionMut<'_, P>;
}

/// A box of an [`Image`] that commands may read.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let image = Image::from_slice(&queue, [2, 2], &[[1u8; 4], [2; 4], [3; 4], [4; 4]])?;
/// assert_eq!(queue.read_image_to_vec(&image.region([1, 0], [1, 2])?)?, [[2; 4], [4; 4]]);
/// # Ok::<(), Error>(())
/// ```
pub struct Region<'a, P> {
    pub(crate) image: &'a Image<P>,
    pub(crate) origin: [usize; 3],
    pub(crate) size: [usize; 3],
}

/// A box of an [`Image`] that commands may write.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut image = Image::<[u8; 4]>::zeroed(&queue, [3])?;
/// queue.write_image(&mut image.region_mut([2], [1])?, &[[9; 4]])?;
/// assert_eq!(queue.read_image_to_vec(&image)?, [[0; 4], [0; 4], [9; 4]]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct RegionMut<'a, P>(pub(crate) Region<'a, P>);

impl<'a, P> Region<'a, P> {
    pub(crate) fn new<const D: usize>(
        image: &'a Image<P>,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<Self> {
        let (origin, size) = (padded(origin, 0), padded(size, 1));
        check_inside(origin, size, image.shape.extent())?;
        Ok(Self {
            image,
            origin,
            size,
        })
    }

    /// Returns the width, height and depth.
    pub fn extent(&self) -> [usize; 3] {
        self.size
    }

    /// The bytes of a pixel.
    pub(crate) fn pixel_size(&self) -> usize {
        self.image.pixel_size
    }

    /// How many `P` make a pixel: 1, unless they are the bytes of an untyped image.
    pub(crate) fn lanes(&self) -> usize {
        self.image.lanes()
    }

    /// The number of `P`.
    pub(crate) fn len(&self) -> usize {
        volume(self.size) * self.lanes()
    }

    /// Its pixels as elements, if it is of a 1D image over a buffer. Commands then go to the
    /// buffer: given the image, PoCL 3 crashes and Rusticl counts bytes for pixels.
    pub(crate) fn line(&self) -> Option<View<'a, P>> {
        let is_line = matches!(self.image.shape, ImageShape::D1Buffer(_));
        let (buffer, first) = (
            self.image.buffer().filter(|_| is_line)?,
            self.origin[0] * self.lanes(),
        );
        buffer.slice(first..first + self.len()).ok()
    }

    /// The object that transfers and maps go to.
    pub(crate) fn target(&self) -> &'a Memory {
        self.line().map_or(&self.image.memory, |view| view.memory)
    }

    pub(crate) fn corner(&self) -> Corner {
        (self.image.memory.raw(), raw_origin(self.origin, [0; 3]))
    }

    /// Only a region that came from a [`RegionMut`] may ask for `Access::Write`.
    pub(crate) fn usage(&self, access: Access) -> Use<'a> {
        self.image.usage(access)
    }
}

impl<P> RegionMut<'_, P> {
    /// Returns the width, height and depth.
    pub fn extent(&self) -> [usize; 3] {
        self.0.size
    }
}

impl<P> Clone for Region<'_, P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Region<'_, P> {}

impl<P> AsRegion<P> for Image<P> {
    fn as_region(&self) -> Region<'_, P> {
        Region {
            image: self,
            origin: [0; 3],
            size: self.shape.extent(),
        }
    }
}

impl<P> AsRegionMut<P> for Image<P> {
    fn as_region_mut(&mut self) -> RegionMut<'_, P> {
        RegionMut(self.as_region())
    }
}

impl<P> AsRegion<P> for Region<'_, P> {
    fn as_region(&self) -> Region<'_, P> {
        *self
    }
}

impl<P> AsRegion<P> for RegionMut<'_, P> {
    fn as_region(&self) -> Region<'_, P> {
        self.0
    }
}

impl<P> AsRegionMut<P> for RegionMut<'_, P> {
    fn as_region_mut(&mut self) -> RegionMut<'_, P> {
        RegionMut(self.0)
    }
}

impl<P> fmt::Debug for Region<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:?} at {:?} of {:?}",
            self.size, self.origin, self.image
        )
    }
}

/// Adds an offset to a corner. A driver reads a fourth entry if an adopted image has mipmaps.
pub(crate) fn raw_origin(corner: [usize; 3], [x, y, z]: [usize; 3]) -> [usize; 4] {
    [corner[0] + x, corner[1] + y, corner[2] + z, 0]
}
