//! Mapping, into a block that is freed by the unmap, so that a late use of it shows.

use cl_hl::cl_core::cl_sys::*;

use super::{Mem, Shape};
use crate::scripted::ffi::*;
use crate::scripted::objects::Body;
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::{Action, Area, Block, Region, Transfer, Work};
use crate::scripted::world::State;
use crate::scripted::world::World;
use std::sync::Arc;

pub(super) struct Mapping {
    /// From the object to what the caller sees.
    transfer: Transfer,
    writable: bool,
    /// None for an object that is mapped in place, as one over the caller's memory is.
    block: Option<Arc<Block>>,
}

/// Maps the area that `locate` finds, and returns where the caller sees it.
fn map(
    enqueue: Enqueue,
    id: Id,
    flags: cl_map_flags,
    error: Out<cl_int>,
    locate: impl FnOnce(&mut State, Id) -> Outcome<(Area, Region)>,
) -> Area {
    let nowhere = Area::line(Ptr::NULL);
    let mut seen = nowhere;
    let status = enqueue.submit(|state, context| {
        let (from, region) = locate(state, context)?;
        let (strict, forgetful) = (
            state.config.touching_maps_overlap,
            state.forgets_maps_of(id),
        );
        let mem = state.held::<Mem>(id);
        let writable = flags & !CL_MAP_READ != 0;
        let discards = flags & CL_MAP_WRITE_INVALIDATE_REGION != 0;
        require(
            !discards || flags == CL_MAP_WRITE_INVALIDATE_REGION,
            CL_INVALID_VALUE,
        )?;
        mem.allow_host(writable)?;
        let new = from.span(region);
        let touches = |live: &Mapping| {
            let live = live.transfer.from.span(live.transfer.region);
            new.start < live.end && new.end >= live.start
        };
        require(
            !(strict && writable && mem.mappings.iter().any(touches)),
            CL_INVALID_OPERATION,
        )?;
        let (to, block) = if mem.flags & CL_MEM_USE_HOST_PTR == 0 && !forgetful {
            // Rows are padded, as they may be on a real driver.
            let row = if region[1] * region[2] > 1 {
                (region[0] + 1).next_multiple_of(16)
            } else {
                region[0]
            };
            let block = Block::new(row * region[1] * region[2], 0)?;
            (
                Area::pitched(block.start, region, row, 0)?,
                Some(Arc::new(block)),
            )
        } else {
            (from, None)
        };
        seen = to;
        let transfer = Transfer { from, to, region };
        mem.mappings.push(Mapping {
            transfer,
            writable,
            block: block.clone(),
        });
        let action = if forgetful {
            Action::Other(Box::new(move |state| {
                _ = state.held::<Mem>(id).recorded.insert(to.start)
            }))
        } else if discards {
            Action::Nothing
        } else {
            Action::Copy(transfer)
        };
        Ok(Work {
            block,
            ..Work::on_host(action, &[id])
        })
    });
    error.set(status);
    if status == CL_SUCCESS {
        return seen;
    }
    // A blocking map whose command failed leaves no mapping.
    if seen.start != Ptr::NULL
        && let Ok(world) = World::of("clEnqueueMap", id)
    {
        world.lock().held::<Mem>(id).take_mapping(seen.start);
    }
    nowhere
}

impl State {
    fn forgets_maps_of(&mut self, id: Id) -> bool {
        self.config.forgets_second_maps && matches!(self.held::<Mem>(id).shape, Shape::Buffer)
    }

    /// Tells whether `address` lies in a mapping of any object.
    pub(in crate::scripted) fn is_mapped(&self, address: Ptr) -> bool {
        let holds = |Mapping { transfer, .. }: &Mapping| {
            transfer.to.span(transfer.region).contains(&address)
        };
        (self.objects.values())
            .any(|object| matches!(&object.body, Body::Mem(mem) if mem.mappings.iter().any(holds)))
    }
}

impl Mem {
    fn take_mapping(&mut self, address: Ptr) -> Option<Mapping> {
        let index = self
            .mappings
            .iter()
            .position(|mapping| mapping.transfer.to.start == address)?;
        Some(self.mappings.remove(index))
    }
}

pub(super) extern "system" fn clEnqueueMapBuffer(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    flags: u64,
    offset: usize,
    size: usize,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
    error: Out<cl_int>,
) -> Ptr {
    let enqueue = Enqueue::new(
        "clEnqueueMapBuffer",
        CL_COMMAND_MAP_BUFFER,
        queue,
        (count, waits, event),
    )
    .blocking(blocking);
    map(enqueue, mem, flags, error, |state, context| {
        Ok((state.buffer(context, mem, offset, size)?, [size, 1, 1]))
    })
    .start
}

pub(super) extern "system" fn clEnqueueMapImage(
    queue: Id,
    mem: Id,
    blocking: cl_bool,
    flags: u64,
    origin: In<Region>,
    region: In<Region>,
    row: Out<usize>,
    slice: Out<usize>,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
    error: Out<cl_int>,
) -> Ptr {
    let enqueue = Enqueue::new(
        "clEnqueueMapImage",
        CL_COMMAND_MAP_IMAGE,
        queue,
        (count, waits, event),
    )
    .blocking(blocking);
    let mut kind = 0;
    let seen = map(enqueue, mem, flags, error, |state, context| {
        kind = state.image(context, mem)?.kind;
        state.pixels(context, mem, origin, region)
    });
    row.set(seen.row);
    slice.set(super::image::slice_pitch(kind, seen));
    seen.start
}

pub(super) extern "system" fn clEnqueueUnmapMemObject(
    queue: Id,
    mem: Id,
    address: Ptr,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueUnmapMemObject",
        CL_COMMAND_UNMAP_MEM_OBJECT,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let Some(Mapping {
            transfer,
            writable,
            block,
        }) = state.get_in::<Mem>(context, mem)?.take_mapping(address)
        else {
            state.violation("unmapping what is not mapped");
            return Err(CL_INVALID_VALUE);
        };
        let action = if state.forgets_maps_of(mem) {
            Action::Other(Box::new(move |state| {
                if !state.held::<Mem>(mem).recorded.remove(&address) {
                    state.violation(
                        "the second unmap of an address that was mapped twice, which aborts clvk",
                    );
                }
            }))
        } else if writable {
            Action::Copy(transfer.reversed())
        } else {
            Action::Nothing
        };
        Ok(Work {
            block,
            ..Work::on_host(action, &[mem])
        })
    })
}
