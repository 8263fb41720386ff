//! Moving pixels between the host and an image.

use std::ffi::c_void;

use cl_core::{call, cl_sys::cl_mem, types::MemObjectType};

use crate::image::{AsRegion, AsRegionMut, Pixel, Region, region::raw_origin};
use crate::{
    Mode, Queue, Rect, Refused, Result, Scope, Transfer,
    queue::{Access, Slot},
    transfer::{
        Command, Job, Part,
        rect::{self, same_size, source_first},
    },
    util::same_length,
};

impl<'a, P> Region<'a, P> {
    /// Checks a transfer with a rectangle of `host`, or with all of it.
    fn job(
        self,
        access: Access,
        host: *const [P],
        rect: Option<Rect>,
    ) -> Result<Job<'a, impl Command + use<P>>> {
        if rect.is_none() {
            let (from, to) = source_first(access, self.len(), host.len());
            same_length(from, to)?;
        }
        let rect = rect.unwrap_or(self.size.into());
        let (from, to) = source_first(access, self.size, rect.size());
        same_size(from, to)?;
        let placed = rect.locate::<P>(host.len())?;
        let label = match access {
            Access::Read => "read image",
            Access::Write => "write image",
        };
        let (first, command) = (placed.first(host), self.command(access));
        Job::new(
            label,
            self.target(),
            self.usage(access),
            first,
            placed.layout,
            command,
        )
    }

    /// Moves parts of the region between the host and its [`target`](Self::target).
    pub(crate) fn command(self, access: Access) -> impl Command + use<P> {
        let line = self
            .line()
            .and_then(|view| view.locate(self.size.into()).ok());
        let of_buffer = line.map(|placed| rect::command(placed, access));
        let of_image = command(self.image.shape.mem_type(), self.origin, access);
        move |slot: Slot<'_>, object: cl_mem, part: Part, host: *mut c_void| match &of_buffer {
            Some(of_buffer) => of_buffer(slot, object, part, host),
            None => of_image(slot, object, part, host),
        }
    }
}

fn command(kind: MemObjectType, corner: [usize; 3], access: Access) -> impl Command {
    move |slot: Slot<'_>, image: cl_mem, part: Part, host: *mut c_void| {
        let Slot {
            queue,
            blocking,
            events,
        } = slot;
        let (origin, layout) = (raw_origin(corner, part.origin), part.layout);
        let (at, region, row) = (origin.as_ptr(), layout.region.as_ptr(), layout.row_pitch);
        let slice = match kind {
            MemObjectType::Image2dArray | MemObjectType::Image3d => layout.slice_pitch,
            // Its layers are our rows. Drivers differ in which pitch they step by.
            MemObjectType::Image1dArray => row,
            _ => 0,
        };
        // SAFETY: the part is inside the live image and the job's host memory.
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
        let job = to.as_region_mut().0.job(Access::Write, data, None)?;
        // SAFETY: `data` is borrowed until the command has ended.
        unsafe { job.run(self) }
    }

    /// Copies an image or region into `out`, row after row, and waits for that.
    ///
    /// # Errors
    /// As [`write_image`](Self::write_image).
    #[doc(alias = "clEnqueueReadImage")]
    pub fn read_image<P: Pixel>(&self, from: &impl AsRegion<P>, out: &mut [P]) -> Result<M::Done> {
        let job = from.as_region().job(Access::Read, &raw mut *out, None)?;
        // SAFETY: `out` is borrowed mutably until the command has ended.
        unsafe { job.run(self) }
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
        let job = to
            .as_region_mut()
            .0
            .job(Access::Write, data, Some(data_rect.into()))?;
        // SAFETY: `data` is borrowed until the command has ended.
        unsafe { job.run(self) }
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
        let job = from
            .as_region()
            .job(Access::Read, &raw mut *out, Some(out_rect.into()))?;
        // SAFETY: `out` is borrowed mutably until the command has ended.
        unsafe { job.run(self) }
    }

    /// Copies an image or region into a new `Vec`, row after row, and waits for that.
    ///
    /// # Errors
    /// Fails if the host lacks the memory, or the command is [refused](crate#why-commands-fail).
    pub fn read_image_to_vec<P: Pixel>(&self, from: &impl AsRegion<P>) -> Result<Vec<P>> {
        let from = from.as_region();
        // SAFETY: the job is a download of all the pixels, with no padding.
        unsafe { self.download_new(from.len(), |room| from.job(Access::Read, room, None)) }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, data, |data| {
                to.as_region_mut()
                    .0
                    .job(Access::Write, S::as_ref(data), None)
            })
        }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, out, |out| {
                from.as_region()
                    .job(Access::Read, &raw mut *out.as_mut(), None)
            })
        }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, data, |data| {
                to.as_region_mut()
                    .0
                    .job(Access::Write, S::as_ref(data), Some(data_rect.into()))
            })
        }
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
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, out, |out| {
                from.as_region()
                    .job(Access::Read, &raw mut *out.as_mut(), Some(out_rect.into()))
            })
        }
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
        let job = to.as_region_mut().0.job(Access::Write, data, None)?;
        // SAFETY: `data` is borrowed until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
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
        let job = from.as_region().job(Access::Read, &raw mut *out, None)?;
        // SAFETY: `out` is borrowed mutably until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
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
        let job = to
            .as_region_mut()
            .0
            .job(Access::Write, data, Some(data_rect.into()))?;
        // SAFETY: `data` is borrowed until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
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
        let job = from
            .as_region()
            .job(Access::Read, &raw mut *out, Some(out_rect.into()))?;
        // SAFETY: `out` is borrowed mutably until the scope has settled the event.
        self.track::<M>(unsafe { job.start(queue) }?)
    }
}
