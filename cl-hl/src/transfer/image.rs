//! Transfers between the host and an image.

use std::ffi::c_void;

use cl_core::{
    call,
    types::{MapFlags, MemFlags, MemObjectType},
};

use super::{
    buffer::BufferBox,
    host::Host,
    job::{Job, Target},
};
use crate::{
    Mode, Pixel, Queue, Rect, Refused, Result, Scope, Transfer,
    geometry::{Layout, Part, Placed},
    image::{AsRegion, AsRegionMut, Region, region::raw_origin},
    memory::{Mapping, map_flags},
    queue::{Access, Slot, Use},
};

/// A region, and its pixels as a box of a buffer if it is of a 1D image over one.
struct ImageBox<'a, P>(Region<'a, P>, Option<BufferBox<'a>>);

impl<'a, P> Region<'a, P> {
    /// Describes a transfer with all of `host`.
    fn job<'h>(self, host: Host<'h, P>) -> Result<Job<'a, 'h, ImageBox<'a, P>>> {
        host.check_length(self.len())?;
        self.rect_job(host, self.elements())
    }

    /// Its size in elements of `P`, of which an untyped image has several to a pixel.
    fn elements(self) -> [usize; 3] {
        [self.size[0] * self.lanes(), self.size[1], self.size[2]]
    }

    /// Only a region that came from a mutable one may be given a source.
    fn rect_job<'h>(
        self,
        host: Host<'h, P>,
        rect: impl Into<Rect>,
    ) -> Result<Job<'a, 'h, ImageBox<'a, P>>> {
        let mut host = host.rect(rect.into(), self.elements())?;
        let layout = Layout::packed(self.pixel_size(), self.size);
        (host.memory.layout.element, host.memory.layout.region) = (layout.element, layout.region);
        self.target().check_host(host.access)?;
        let line = self.line().map(|view| {
            let (memory, start) = (view.memory, view.bytes().start);
            BufferBox {
                memory,
                placed: Placed { start, layout },
            }
        });
        let (labels, target) = (["read image", "write image"], ImageBox(self, line));
        Ok(Job::new(labels, self.usage(host.access), host, target))
    }
}

impl<P> Target for ImageBox<'_, P> {
    unsafe fn enqueue(
        &self,
        slot: Slot<'_>,
        access: Access,
        part: Part,
        host: *mut c_void,
    ) -> cl_core::Result<()> {
        if let Some(line) = &self.1 {
            // SAFETY: the caller vouches for the part and for `host`.
            return unsafe { line.enqueue(slot, access, part, host) };
        }
        let Slot {
            queue,
            blocking,
            events,
        } = slot;
        let (image, layout) = (self.0.target().raw(), part.layout);
        let origin = raw_origin(self.0.origin, part.origin);
        let (at, region, row) = (origin.as_ptr(), layout.region.as_ptr(), layout.row_pitch);
        let slice = match self.0.image.shape.mem_type() {
            MemObjectType::Image2dArray | MemObjectType::Image3d => layout.slice_pitch,
            // Its layers are our rows. Drivers differ in which pitch they step by.
            MemObjectType::Image1dArray => row,
            _ => 0,
        };
        // SAFETY: the image is live, and the caller vouches for the part and for `host`.
        unsafe {
            match access {
                Access::Read => call::enqueue_read_image(
                    queue, image, blocking, at, region, row, slice, host, events,
                ),
                Access::Write => call::enqueue_write_image(
                    queue, image, blocking, at, region, row, slice, host, events,
                ),
            }
        }
    }

    fn is_on_host(&self) -> bool {
        (self.0.target().flags).intersects(MemFlags::ALLOC_HOST_PTR | MemFlags::USE_HOST_PTR)
    }

    fn can_map(&self, access: Access) -> bool {
        let buffer = self.0.image.buffer().map(|view| &**view.memory);
        (buffer.into_iter().chain([self.0.target()]))
            .all(|it| it.check_map(map_flags(access)).is_ok())
    }

    fn map<'a>(&'a self, queue: &Queue, usage: Use<'a>, _: MapFlags) -> Result<Mapping<'a>> {
        // Nothing is invalidated, since the mapping may hold more than the region.
        self.0
            .mapping(queue, usage.access(), map_flags(usage.access()))
    }
}

impl<M: Mode> Queue<M> {
    /// Copies `data`, row after row, into an image or region, and returns once `data` is free.
    ///
    /// # Errors
    /// Fails if the numbers of pixels differ, or the command is
    /// [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueWriteImage")]
    pub fn write_image<P: Pixel>(
        &self,
        to: &mut impl AsRegionMut<P>,
        data: &[P],
    ) -> Result<M::Done> {
        self.transfer(to.as_region_mut().0.job(Host::source(data))?)
    }

    /// Copies an image or region into `out`, row after row, and waits for that.
    ///
    /// # Errors
    /// As [`write_image`](Self::write_image).
    #[doc(alias = "clEnqueueReadImage")]
    pub fn read_image<P: Pixel>(&self, from: &impl AsRegion<P>, out: &mut [P]) -> Result<M::Done> {
        self.transfer(from.as_region().job(Host::destination(out))?)
    }

    /// Copies a [rectangle](Rect) of `data`, such as one with padded rows, into an image or region.
    ///
    /// # Errors
    /// Fails if the sizes differ, the rectangle does not lie within `data`, or the command is
    /// [refused](crate#why-commands-fail).
    pub fn write_image_rect<P: Pixel>(
        &self,
        to: &mut impl AsRegionMut<P>,
        data: &[P],
        data_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let to = to.as_region_mut().0;
        self.transfer(to.rect_job(Host::source(data), data_rect)?)
    }

    /// Copies an image or region into a [rectangle](Rect) of `out`, and leaves the rest as it is.
    ///
    /// # Errors
    /// As [`write_image_rect`](Self::write_image_rect).
    pub fn read_image_rect<P: Pixel>(
        &self,
        from: &impl AsRegion<P>,
        out: &mut [P],
        out_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let from = from.as_region();
        self.transfer(from.rect_job(Host::destination(out), out_rect)?)
    }

    /// Copies an image or region into a new `Vec`, row after row, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_image_to_vec<P: Pixel>(&self, from: &impl AsRegion<P>) -> Result<Vec<P>> {
        let from = from.as_region();
        // SAFETY: the job's box is all of the slice.
        unsafe { self.transfer_to_vec(from.len(), |out| from.job(out)) }
    }

    /// Starts a [`write_image`](Self::write_image) that owns `data`.
    ///
    /// # Errors
    /// As `write_image`, with `data` inside the error.
    pub fn write_image_owned<P: Pixel, S: AsRef<[P]> + Send + 'static>(
        &self,
        to: &mut impl AsRegionMut<P>,
        data: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::upload(self, data, |data| to.as_region_mut().0.job(data))
    }

    /// Starts a [`read_image`](Self::read_image) that owns `out`.
    ///
    /// # Errors
    /// As `read_image`, with `out` inside the error.
    pub fn read_image_owned<P: Pixel, S: AsMut<[P]> + Send + 'static>(
        &self,
        from: &impl AsRegion<P>,
        out: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::download(self, out, |out| from.as_region().job(out))
    }

    /// Starts a [`write_image_rect`](Self::write_image_rect) that owns `data`.
    ///
    /// # Errors
    /// As `write_image_rect`, with `data` inside the error.
    pub fn write_image_rect_owned<P: Pixel, S: AsRef<[P]> + Send + 'static>(
        &self,
        to: &mut impl AsRegionMut<P>,
        data: S,
        data_rect: impl Into<Rect>,
    ) -> Result<Transfer<S>, Refused<S>> {
        let to = to.as_region_mut().0;
        Transfer::upload(self, data, |data| to.rect_job(data, data_rect))
    }

    /// Starts a [`read_image_rect`](Self::read_image_rect) that owns `out`.
    ///
    /// # Errors
    /// As `read_image_rect`, with `out` inside the error.
    pub fn read_image_rect_owned<P: Pixel, S: AsMut<[P]> + Send + 'static>(
        &self,
        from: &impl AsRegion<P>,
        out: S,
        out_rect: impl Into<Rect>,
    ) -> Result<Transfer<S>, Refused<S>> {
        Transfer::download(self, out, |out| from.as_region().rect_job(out, out_rect))
    }
}

impl<'env> Scope<'env> {
    /// Starts a [`Queue::write_image`].
    ///
    /// # Errors
    /// As that method.
    pub fn write_image<M: Mode, P: Pixel>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsRegionMut<P>,
        data: &'env [P],
    ) -> Result<M::Done> {
        self.start(queue, to.as_region_mut().0.job(Host::source(data))?)
    }

    /// Starts a [`Queue::read_image`].
    ///
    /// # Errors
    /// As that method.
    pub fn read_image<M: Mode, P: Pixel>(
        &self,
        queue: &Queue<M>,
        from: &impl AsRegion<P>,
        out: &'env mut [P],
    ) -> Result<M::Done> {
        self.start(queue, from.as_region().job(Host::destination(out))?)
    }

    /// Starts a [`Queue::write_image_rect`].
    ///
    /// # Errors
    /// As that method.
    pub fn write_image_rect<M: Mode, P: Pixel>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsRegionMut<P>,
        data: &'env [P],
        data_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let to = to.as_region_mut().0;
        self.start(queue, to.rect_job(Host::source(data), data_rect)?)
    }

    /// Starts a [`Queue::read_image_rect`].
    ///
    /// # Errors
    /// As that method.
    pub fn read_image_rect<M: Mode, P: Pixel>(
        &self,
        queue: &Queue<M>,
        from: &impl AsRegion<P>,
        out: &'env mut [P],
        out_rect: impl Into<Rect>,
    ) -> Result<M::Done> {
        let from = from.as_region();
        self.start(queue, from.rect_job(Host::destination(out), out_rect)?)
    }
}
