//! Commands on images.

use cl_hl::cl_core::cl_sys::*;

use super::Mem;
use crate::scripted::ffi::*;
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::{Action, Area, Region, Transfer, Work};
use crate::scripted::world::State;

impl State {
    /// A part of an image, and its region with the width in bytes.
    pub(super) fn pixels(
        &mut self,
        context: Id,
        id: Id,
        origin: In<Region>,
        region: In<Region>,
    ) -> Outcome<(Area, Region)> {
        let image = self.image(context, id)?;
        let (origin, region) = (origin.get()?, region.get()?);
        require(
            (0..3).all(|axis| origin[axis].saturating_add(region[axis]) <= image.extent[axis]),
            CL_INVALID_VALUE,
        )?;
        let in_bytes = |[x, y, z]: Region| [x * image.pixel_size, y, z];
        let mem = self.held::<Mem>(id);
        let whole = Area {
            start: mem.start,
            row: image.row,
            slice: image.slice,
        };
        Ok((
            whole.part(in_bytes(origin), in_bytes(region), mem.size)?,
            in_bytes(region),
        ))
    }

    fn exchange_pixels(
        &mut self,
        context: Id,
        id: Id,
        [origin, region]: [In<Region>; 2],
        [row, slice]: [usize; 2],
        host: Ptr,
        write: bool,
    ) -> Outcome<Work> {
        let (from, region) = self.pixels(context, id, origin, region)?;
        let to = self
            .image(context, id)?
            .host_area(host, region, row, slice)?;
        self.exchange(id, Transfer { from, to, region }, write)
    }

    /// The transfer from a part of an image to unpadded rows in a buffer.
    fn unpack(
        &mut self,
        context: Id,
        image: Id,
        [origin, region]: [In<Region>; 2],
        buffer: Id,
        offset: usize,
    ) -> Outcome<Transfer> {
        let (from, region) = self.pixels(context, image, origin, region)?;
        let start = self
            .buffer(context, buffer, offset, region.iter().product())?
            .start;
        Ok(Transfer {
            from,
            to: Area::pitched(start, region, 0, 0)?,
            region,
        })
    }
}

pub(super) extern "system" fn clEnqueueReadImage(
    queue: Id,
    image: Id,
    blocking: cl_bool,
    origin: In<Region>,
    region: In<Region>,
    row: usize,
    slice: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueReadImage",
        CL_COMMAND_READ_IMAGE,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .stageable([host; 2])
    .submit(|state, context| {
        state.exchange_pixels(context, image, [origin, region], [row, slice], host, false)
    })
}

pub(super) extern "system" fn clEnqueueWriteImage(
    queue: Id,
    image: Id,
    blocking: cl_bool,
    origin: In<Region>,
    region: In<Region>,
    row: usize,
    slice: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueWriteImage",
        CL_COMMAND_WRITE_IMAGE,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .stageable([host; 2])
    .submit(|state, context| {
        state.exchange_pixels(context, image, [origin, region], [row, slice], host, true)
    })
}

pub(super) extern "system" fn clEnqueueFillImage(
    queue: Id,
    image: Id,
    colour: In<[u32; 4]>,
    origin: In<Region>,
    region: In<Region>,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueFillImage",
        CL_COMMAND_FILL_IMAGE,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let (area, region) = state.pixels(context, image, origin, region)?;
        let pixel = super::image::pixel(state.image(context, image)?.format, colour.get()?)?;
        Ok(Work::on_device(Action::Fill(area, region, pixel), &[image]))
    })
}

pub(super) extern "system" fn clEnqueueCopyImage(
    queue: Id,
    source: Id,
    target: Id,
    source_origin: In<Region>,
    target_origin: In<Region>,
    region: In<Region>,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueCopyImage",
        CL_COMMAND_COPY_IMAGE,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        require(
            state.image(context, source)?.format == state.image(context, target)?.format,
            CL_IMAGE_FORMAT_MISMATCH,
        )?;
        let (from, _) = state.pixels(context, source, source_origin, region)?;
        let (to, region) = state.pixels(context, target, target_origin, region)?;
        Work::copy(Transfer { from, to, region }, &[source, target])
    })
}

pub(super) extern "system" fn clEnqueueCopyImageToBuffer(
    queue: Id,
    image: Id,
    buffer: Id,
    origin: In<Region>,
    region: In<Region>,
    offset: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueCopyImageToBuffer",
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        Work::copy(
            state.unpack(context, image, [origin, region], buffer, offset)?,
            &[image, buffer],
        )
    })
}

pub(super) extern "system" fn clEnqueueCopyBufferToImage(
    queue: Id,
    buffer: Id,
    image: Id,
    offset: usize,
    origin: In<Region>,
    region: In<Region>,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueCopyBufferToImage",
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        Work::copy(
            state
                .unpack(context, image, [origin, region], buffer, offset)?
                .reversed(),
            &[image, buffer],
        )
    })
}
