//! Brings the commands that other code enqueues on images into the ordering.

use cl_core::cl_sys::cl_mem;

use super::{AsRegion, AsRegionMut, Image, Pixel, Region, UntypedImage};
use crate::{Queue, RawRead, RawWrite, Result, memory::WrittenOn, queue::Access};

/// A box of an image, as a C library takes one. It holds no reference.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut image = Image::<Rgba8>::zeroed(&queue, [4, 4])?;
/// let raw = queue.raw_write(&mut image)?;
/// assert_eq!((raw.mem, raw.origin, raw.size), (image.as_raw(), [0; 3], [4, 4, 1]));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawRegion {
    /// The whole image.
    pub mem: cl_mem,
    /// The box's first pixel.
    pub origin: [usize; 3],
    /// Its width, height and depth.
    pub size: [usize; 3],
}

impl<P> Region<'_, P> {
    fn raw_on(self, queue: &Queue, access: Access) -> Result<RawRegion> {
        queue.order(&[self.usage(access)]).map(|()| RawRegion {
            mem: self.image.memory.raw(),
            origin: self.origin,
            size: self.size,
        })
    }
}

impl<P, R: AsRegion<P>> RawRead<Image<P>> for R {
    type Raw = RawRegion;

    fn read_on(&self, queue: &Queue) -> Result<RawRegion> {
        self.as_region().raw_on(queue, Access::Read)
    }
}

impl<P, R: AsRegionMut<P>> RawWrite<Image<P>> for R {
    fn write_on(&mut self, queue: &Queue) -> Result<RawRegion> {
        self.as_region_mut().0.raw_on(queue, Access::Write)
    }
}

impl<P: Pixel> Image<P> {
    /// Takes a new reference to an image that has work pending on `queue`.
    ///
    /// # Errors
    /// As [`from_raw_retained`](Self::from_raw_retained) and [`Queue::raw_write`].
    ///
    /// # Safety
    /// As [`Buffer::from_raw_on`](crate::Buffer::from_raw_on).
    pub unsafe fn from_raw_on(queue: &Queue, mem: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and says where its pending commands are.
        unsafe { Self::from_raw_retained(mem) }?.written_on(queue)
    }
}

impl UntypedImage {
    /// Takes a new reference to an image of any format that has work pending on `queue`.
    ///
    /// # Errors
    /// As [`from_raw_retained`](Self::from_raw_retained) and [`Queue::raw_write`].
    ///
    /// # Safety
    /// As [`Buffer::from_raw_on`](crate::Buffer::from_raw_on).
    pub unsafe fn from_raw_on(queue: &Queue, mem: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and says where its pending commands are.
        unsafe { Self::from_raw_retained(mem) }?.written_on(queue)
    }
}
