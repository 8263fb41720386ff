//! Copies between a buffer and an image that the driver refuses to make in one command.
//!
//! NVIDIA's driver refuses valid ones for a part of a 1D array. They go through pinned memory
//! instead, as a chain of commands that does not block.

use std::ptr;

use cl_core::{
    Status, call,
    types::{MapFlags, MemFlags},
};

use super::{ImageBuilder, Region, RegionMut, pixel::Pixel};
use crate::{
    AsView, BufferBuilder, Mode, Queue, Result, View, ViewMut,
    geometry::{Layout, Part, source_first},
    queue::Access,
};

impl<M: Mode> Queue<M> {
    /// Makes up for a refused `direct` copy. `access` is that of the image, and the side that is
    /// written is borrowed mutably.
    pub(super) fn or_detour<P: Pixel>(
        &self,
        direct: Result<M::Done>,
        region: Region<'_, P>,
        access: Access,
        view: View<'_, P>,
    ) -> Result<M::Done> {
        match direct {
            Err(error) if error.status() == Some(Status::CL_INVALID_VALUE) => {
                self.sequence(|queue| queue.detour(region, access, view))
            }
            direct => direct,
        }
    }
}

impl Queue {
    fn detour<P: Pixel>(
        &self,
        region: Region<'_, P>,
        access: Access,
        view: View<'_, P>,
    ) -> Result<()> {
        let memory = &region.image.memory;
        if memory.check_host(access).is_err() {
            let flags = memory.flags & (MemFlags::READ_ONLY | MemFlags::WRITE_ONLY);
            let image = ImageBuilder::new()
                .flags(flags)
                .uninit(self, region.image.shape)?;
            let open = Region {
                image: &image,
                ..region
            };
            return self.in_order(
                access,
                || self.detour(open, access, view),
                || match access {
                    Access::Read => self.copy_image(&mut RegionMut(open), &region),
                    Access::Write => self.copy_image(&mut RegionMut(region), &open),
                },
            );
        }
        let builder = BufferBuilder::new().flags(MemFlags::ALLOC_HOST_PTR);
        // SAFETY: the first step below writes all that the second reads.
        let pinned = unsafe { builder.uninit(self.context(), view.len())?.assume_init() };
        let between = pinned.as_view();
        let outcome = self.in_order(
            access,
            || match access {
                Access::Read => self.copy(&mut ViewMut(view), &between),
                Access::Write => self.copy(&mut ViewMut(between), &view),
            },
            || self.through_mapping(region, access, between),
        );
        if outcome.is_err() {
            // A command may point into it, with no unmap to keep it alive.
            region.image.storage().tracker.drop_when_idle(pinned);
        }
        outcome
    }

    /// Runs the step on the buffer's side and that on the image's, in the direction of the copy.
    fn in_order(
        &self,
        access: Access,
        buffer: impl Fn() -> Result<()>,
        image: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let (first, second) = source_first::<&dyn Fn() -> Result<()>>(access, &image, &buffer);
        first()?;
        self.core.fence()?;
        second()
    }

    fn through_mapping<P: Pixel>(
        &self,
        region: Region<'_, P>,
        access: Access,
        pinned: View<'_, P>,
    ) -> Result<()> {
        let (uses, mut host) = ([pinned.usage(Access::Write)], ptr::null_mut());
        let (flags, len) = (
            (MapFlags::READ | MapFlags::WRITE).bits(),
            pinned.bytes().len(),
        );
        self.enqueue("map", &uses, |slot| {
            // SAFETY: the range is the whole buffer.
            unsafe {
                call::enqueue_map_buffer(
                    slot.queue,
                    pinned.raw(),
                    false,
                    flags,
                    0,
                    len,
                    slot.events,
                )
            }
            .map(|address| host = address)
        })?;
        self.core.fence()?;
        let (command, origin) = (region.command(access), [0; 3]);
        let layout = Layout::packed(size_of::<P>(), region.size);
        self.enqueue(
            "copy image through the host",
            &[region.usage(access)],
            |slot| command(slot, region.target().raw(), Part { origin, layout }, host),
        )?;
        self.core.fence()?;
        // SAFETY: the address is a mapping of this buffer, whose one user is ahead in the queue.
        self.enqueue("unmap", &uses, |slot| unsafe {
            call::enqueue_unmap_mem_object(slot.queue, pinned.raw(), host, slot.events)
        })
    }
}
