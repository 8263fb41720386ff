//! Commands on buffers.

use cl_hl::cl_core::cl_sys::*;

use super::{Mem, Shape};
use crate::scripted::ffi::*;
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::{Action, Area, Region, Transfer, Work};
use crate::scripted::world::State;

impl State {
    /// A range of a buffer.
    pub(super) fn buffer(
        &mut self,
        context: Id,
        id: Id,
        offset: usize,
        size: usize,
    ) -> Outcome<Area> {
        self.rectangle(context, id, [offset, 0, 0], [size, 1, 1], [0, 0])
    }

    fn rectangle(
        &mut self,
        context: Id,
        id: Id,
        origin: Region,
        region: Region,
        [row, slice]: [usize; 2],
    ) -> Outcome<Area> {
        let mem = self.get_in::<Mem>(context, id)?;
        require(matches!(mem.shape, Shape::Buffer), CL_INVALID_MEM_OBJECT)?;
        Area::pitched(mem.start, region, row, slice)?.part(origin, region, mem.size)
    }

    /// The work of `read`, from the object `id` to the host, or with `write` of its reverse.
    pub(super) fn exchange(&mut self, id: Id, read: Transfer, write: bool) -> Outcome<Work> {
        self.held::<Mem>(id).allow_host(write)?;
        Ok(Work::on_host(
            Action::Copy(if write { read.reversed() } else { read }),
            &[id],
        ))
    }

    fn exchange_range(
        &mut self,
        context: Id,
        id: Id,
        [offset, size]: [usize; 2],
        host: Ptr,
        write: bool,
    ) -> Outcome<Work> {
        let region = [size, 1, 1];
        let (from, to) = (
            self.buffer(context, id, offset, size)?,
            Area::pitched(host, region, 0, 0)?,
        );
        self.exchange(id, Transfer { from, to, region }, write)
    }

    /// `places` are the two origins and the region; `pitches` are the buffer's, then the host's.
    fn exchange_rectangle(
        &mut self,
        context: Id,
        id: Id,
        places: [In<Region>; 3],
        pitches: [usize; 4],
        host: Ptr,
        write: bool,
    ) -> Outcome<Work> {
        let region = places[2].get()?;
        let from = self.rectangle(
            context,
            id,
            places[0].get()?,
            region,
            [pitches[0], pitches[1]],
        )?;
        let to = Area::pitched(host, region, pitches[2], pitches[3])?.part(
            places[1].get()?,
            region,
            usize::MAX,
        )?;
        self.exchange(id, Transfer { from, to, region }, write)
    }
}

/// The action of filling `size` bytes with a pattern that OpenCL allows there.
pub(super) fn fill(area: Area, size: usize, pattern: In<u8>, length: usize) -> Outcome<Action> {
    require(
        !pattern.is_null()
            && length.is_power_of_two()
            && length <= 128
            && size.is_multiple_of(length),
        CL_INVALID_VALUE,
    )?;
    Ok(Action::Fill(
        area,
        [size, 1, 1],
        pattern.iter(length).collect(),
    ))
}

pub(super) extern "system" fn clEnqueueReadBuffer(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueReadBuffer",
        CL_COMMAND_READ_BUFFER,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .stageable([host; 2])
    .submit(|state, context| state.exchange_range(context, mem, [offset, size], host, false))
}

pub(super) extern "system" fn clEnqueueWriteBuffer(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueWriteBuffer",
        CL_COMMAND_WRITE_BUFFER,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .stageable([host; 2])
    .submit(|state, context| state.exchange_range(context, mem, [offset, size], host, true))
}

pub(super) extern "system" fn clEnqueueCopyBuffer(
    queue: Id,
    source: Id,
    target: Id,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueCopyBuffer",
        CL_COMMAND_COPY_BUFFER,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let from = state.buffer(context, source, source_offset, size)?;
        let to = state.buffer(context, target, target_offset, size)?;
        Work::copy(
            Transfer {
                from,
                to,
                region: [size, 1, 1],
            },
            &[source, target],
        )
    })
}

pub(super) extern "system" fn clEnqueueFillBuffer(
    queue: Id,
    mem: Id,
    pattern: In<u8>,
    length: usize,
    offset: usize,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueFillBuffer",
        CL_COMMAND_FILL_BUFFER,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let action = fill(
            state.buffer(context, mem, offset, size)?,
            size,
            pattern,
            length,
        )?;
        require(offset.is_multiple_of(length), CL_INVALID_VALUE)?;
        let skipped = state.config.fills_need_an_event && event.is_null();
        Ok(Work::on_device(
            if skipped { Action::Nothing } else { action },
            &[mem],
        ))
    })
}

pub(super) extern "system" fn clEnqueueReadBufferRect(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    origin: In<Region>,
    host_origin: In<Region>,
    region: In<Region>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    let (places, pitches) = (
        [origin, host_origin, region],
        [row, slice, host_row, host_slice],
    );
    Enqueue::new(
        "clEnqueueReadBufferRect",
        CL_COMMAND_READ_BUFFER_RECT,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .submit(|state, context| state.exchange_rectangle(context, mem, places, pitches, host, false))
}

pub(super) extern "system" fn clEnqueueWriteBufferRect(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    origin: In<Region>,
    host_origin: In<Region>,
    region: In<Region>,
    row: usize,
    slice: usize,
    host_row: usize,
    host_slice: usize,
    host: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    let (places, pitches) = (
        [origin, host_origin, region],
        [row, slice, host_row, host_slice],
    );
    Enqueue::new(
        "clEnqueueWriteBufferRect",
        CL_COMMAND_WRITE_BUFFER_RECT,
        queue,
        (count, waits, event),
    )
    .blocking(blocking)
    .submit(|state, context| state.exchange_rectangle(context, mem, places, pitches, host, true))
}

pub(super) extern "system" fn clEnqueueCopyBufferRect(
    queue: Id,
    source: Id,
    target: Id,
    source_origin: In<Region>,
    target_origin: In<Region>,
    region: In<Region>,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueCopyBufferRect",
        CL_COMMAND_COPY_BUFFER_RECT,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let region = region.get()?;
        let from = state.rectangle(
            context,
            source,
            source_origin.get()?,
            region,
            [source_row, source_slice],
        )?;
        let to = state.rectangle(
            context,
            target,
            target_origin.get()?,
            region,
            [target_row, target_slice],
        )?;
        Work::copy(Transfer { from, to, region }, &[source, target])
    })
}
