//! Mapping images into the host's address space.

use std::{ffi::c_void, fmt, marker::PhantomData, mem, ops::Deref, ptr::NonNull};

use cl_core::{
    call,
    cl_sys::cl_mem,
    types::{MapFlags, MemObjectType},
};

use super::{AsRegion, AsRegionMut, Region, pixel::Pixel};
use crate::{
    Error, Mode, Queue, Result,
    geometry::Layout,
    memory::{Mappable, Mapping, Placement, Sealed, map_flags},
    queue::{Access, Slot},
};

/// An image's pixels, readable row by row until this is dropped.
///
/// Rows lie where the driver puts them, often with gaps. While this lives, commands may read the
/// image but not write it. Forgetting it leaves the image that way.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let image = Image::from_slice(&queue, [1, 2], &[[1u8; 4], [2; 4]])?;
/// assert_eq!(queue.map_image(&image)?.row(1, 0), Some(&[[2; 4]][..]));
/// # Ok::<(), Error>(())
/// ```
pub struct MappedImage<'a, P> {
    /// `None` for no pixels, which drivers refuse to map.
    mapping: Option<Mapping<'a>>,
    first: NonNull<P>,
    /// Its rows are aligned, and do not overlap.
    layout: Layout,
    borrow: PhantomData<&'a [P]>,
}

// SAFETY: the guard acts as a slice reference, and its pixels are plain data.
unsafe impl<P: Send + Sync> Send for MappedImage<'_, P> {}
// SAFETY: as above.
unsafe impl<P: Sync> Sync for MappedImage<'_, P> {}

/// An image's pixels, readable and writable row by row until this is dropped.
///
/// While it lives, commands on the image are refused. Forgetting it leaves the image that way.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut image = Image::<[u8; 4]>::zeroed(&queue, [1, 2])?;
/// queue.map_image_mut(&mut image)?.rows_mut().for_each(|row| row.fill([7; 4]));
/// assert_eq!(queue.read_image_to_vec(&image)?, [[7; 4]; 2]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct MappedImageMut<'a, P>(MappedImage<'a, P>, PhantomData<&'a mut [P]>);

impl<M: Mode> Queue<M> {
    /// Waits for earlier commands, then gives the host read access to an image or region.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueMapImage")]
    pub fn map_image<'a, P: Pixel>(
        &self,
        image: &'a impl AsRegion<P>,
    ) -> Result<MappedImage<'a, P>> {
        self.map_region(image.as_region(), Access::Read)
    }

    /// Waits for earlier commands, then lets the host read and write an image or region.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn map_image_mut<'a, P: Pixel>(
        &self,
        image: &'a mut impl AsRegionMut<P>,
    ) -> Result<MappedImageMut<'a, P>> {
        let mapped = self.map_region(image.as_region_mut().0, Access::Write)?;
        Ok(MappedImageMut(mapped, PhantomData))
    }

    fn map_region<'a, P>(
        &self,
        region: Region<'a, P>,
        access: Access,
    ) -> Result<MappedImage<'a, P>> {
        let mapping = match region.len() {
            0 => self.enqueue_nothing(&[region.usage(access)]).map(|_| None),
            _ => region.mapping(self, access, map_flags(access)).map(Some),
        }?;
        let placement = (mapping.as_ref()).map_or(Placement::nowhere(), |it| it.placement);
        Ok(MappedImage {
            first: (mapping.as_ref()).map_or(Ok(NonNull::dangling()), Mapping::address)?,
            mapping,
            layout: Layout {
                region: region.size,
                ..placement.layout
            },
            borrow: PhantomData,
        })
    }
}

impl<'a, P> Region<'a, P> {
    /// Maps the pixels, of which there are some. The placement is that of this region, with rows
    /// that are aligned and apart.
    pub(crate) fn mapping<M: Mode>(
        self,
        queue: &Queue<M>,
        access: Access,
        flags: MapFlags,
    ) -> Result<Mapping<'a>> {
        let (usage, packed) = (
            self.usage(access),
            Layout::packed(self.pixel_size(), self.size),
        );
        if let Some(line) = self.line() {
            let mut mapping = Mapping::of_buffer(queue, line.memory, usage, flags, line.bytes())?;
            mapping.placement.layout = packed;
            return Ok(mapping);
        }
        // The layers of a 1D array are our rows. Rusticl maps from the first, whatever is asked.
        let (mut target, mut skipped) = (self, 0);
        if self.is_layered() {
            skipped = mem::take(&mut target.origin[1]);
            target.size[1] += skipped;
        }
        let (storage, memory) = (self.image.storage(), &self.image.memory);
        storage.check_map(flags)?;
        let mut mapping = Mapping::reserve(queue, &storage.tracker, usage, 0..usize::MAX)?;
        mapping.map(queue, &memory.read_maps, &target, flags)?;
        let Placement { address, layout } = &mut mapping.placement;
        check_pitches::<P>(*layout)?;
        *address = address.wrapping_byte_add(skipped * layout.row_pitch);
        layout.region = self.size;
        Ok(mapping)
    }

    fn is_layered(&self) -> bool {
        self.image.shape.mem_type() == MemObjectType::Image1dArray
    }
}

impl<P> Mappable for Region<'_, P> {
    fn object(&self) -> cl_mem {
        self.image.memory.raw()
    }

    fn extent(&self) -> ([usize; 3], Layout) {
        (self.origin, Layout::packed(self.pixel_size(), self.size))
    }

    fn map(&self, slot: Slot<'_>, flags: MapFlags) -> cl_core::Result<Placement> {
        let ((image, origin), (_, mut layout)) = (self.corner(), Mappable::extent(self));
        let (at, size, flags) = (origin.as_ptr(), self.size.as_ptr(), flags.bits());
        let (row, slice) = (&raw mut layout.row_pitch, &raw mut layout.slice_pitch);
        let (queue, blocking, events) = (slot.queue, slot.blocking, slot.events);
        // SAFETY: the box is inside the image, and the pitches go to a local.
        let address = unsafe {
            slice.write(0);
            call::enqueue_map_image(queue, image, blocking, flags, at, size, row, slice, events)
        }?;
        if self.is_layered() && layout.slice_pitch != 0 {
            layout.row_pitch = layout.slice_pitch;
        }
        Ok(Placement { address, layout })
    }

    unsafe fn read(&self, slot: Slot<'_>, host: *mut c_void) -> cl_core::Result<()> {
        let (image, origin) = self.corner();
        let (at, size) = (origin.as_ptr(), self.size.as_ptr());
        let (queue, blocking, events) = (slot.queue, slot.blocking, slot.events);
        // SAFETY: the box is inside the image, and the caller vouches for `host`.
        unsafe { call::enqueue_read_image(queue, image, blocking, at, size, 0, 0, host, events) }
    }
}

/// Checks that the driver's pitches keep the rows of a box apart, aligned and addressable.
fn check_pitches<P>(layout: Layout) -> Result<()> {
    let (size, row_pitch, slice_pitch) = (layout.region, layout.row_pitch, layout.slice_pitch);
    let mut extent = size[0] as u128 * layout.element as u128;
    for (count, pitch) in [(size[1], row_pitch), (size[2], slice_pitch)] {
        let apart = count == 1 || (pitch as u128 >= extent && pitch % align_of::<P>() == 0);
        extent = extent.saturating_add((count - 1) as u128 * pitch as u128);
        if !apart || extent > isize::MAX as u128 {
            return Err(Error::invalid(format!(
                "the driver mapped {size:?} pixels of {} bytes with pitches of {row_pitch} and \
                 {slice_pitch} bytes",
                layout.element
            )));
        }
    }
    Ok(())
}

impl<P> MappedImage<'_, P> {
    /// Returns the width, height and depth.
    pub fn extent(&self) -> [usize; 3] {
        self.layout.region
    }

    /// Returns row `y` of slice `z`, counted from the region's corner, if there is one.
    pub fn row(&self, y: usize, z: usize) -> Option<&[P]> {
        // SAFETY: the row is mapped, aligned and initialised, and no command writes it.
        self.locate(y, z).map(|row| unsafe { row.as_ref() })
    }

    /// Iterates over the rows, slice after slice.
    pub fn rows(&self) -> impl Iterator<Item = &[P]> {
        // SAFETY: as in `row`.
        self.locate_all().map(|row| unsafe { row.as_ref() })
    }

    /// Unmaps now. Dropping does the same, but sends an error to the [hook](crate::hook).
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail); the image then stays mapped.
    pub fn unmap(mut self) -> Result<()> {
        self.mapping.as_mut().map_or(Ok(()), Mapping::end)
    }

    fn locate(&self, y: usize, z: usize) -> Option<NonNull<[P]>> {
        let [width, height, depth] = self.layout.region;
        (y < height && z < depth).then(|| {
            // SAFETY: the row is inside the mapping. With no mapping, the pitches are zero.
            let first = unsafe { self.first.byte_add(self.layout.offset([0, y, z])) };
            NonNull::slice_from_raw_parts(first, width * self.layout.element / size_of::<P>())
        })
    }

    fn locate_all(&self) -> impl Iterator<Item = NonNull<[P]>> {
        let [_, height, depth] = self.layout.region;
        (0..depth).flat_map(move |z| (0..height).filter_map(move |y| self.locate(y, z)))
    }
}

impl<P> MappedImageMut<'_, P> {
    /// Returns row `y` of slice `z` for writing, if there is one.
    pub fn row_mut(&mut self, y: usize, z: usize) -> Option<&mut [P]> {
        // SAFETY: the row is mapped for writing, and the guard has its only borrow.
        self.0.locate(y, z).map(|mut row| unsafe { row.as_mut() })
    }

    /// Iterates over the rows for writing, slice after slice.
    pub fn rows_mut(&mut self) -> impl Iterator<Item = &mut [P]> {
        // SAFETY: as in `row_mut`; each row is given out once, and none overlaps another.
        self.0.locate_all().map(|mut row| unsafe { row.as_mut() })
    }

    /// Unmaps now. Dropping does the same, but sends an error to the [hook](crate::hook).
    ///
    /// # Errors
    /// As [`MappedImage::unmap`].
    pub fn unmap(self) -> Result<()> {
        self.0.unmap()
    }
}

impl<'a, P> Deref for MappedImageMut<'a, P> {
    type Target = MappedImage<'a, P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<P: fmt::Debug> fmt::Debug for MappedImage<'_, P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.rows()).finish()
    }
}
