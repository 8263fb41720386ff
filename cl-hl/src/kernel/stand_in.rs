//! Launches on drivers whose sub-buffers are not safe to use.
//!
//! NVIDIA's driver, and PoCL from version 6, keep lists that join a buffer to its sub-buffers, and
//! change them without a lock. They crash when several threads use a buffer that has any, and PoCL
//! also when its own thread frees one during an enqueue. So there a kernel gets a copy of the view.

use std::mem::MaybeUninit;

use crate::{
    AsView, Buffer, Mode, Queue, Result, View,
    queue::{Access, Use},
};

/// A pooled buffer that takes a view's place in one launch.
pub(crate) struct StandIn<'a> {
    view: View<'a, MaybeUninit<u8>>,
    access: Access,
    pub(crate) copy: Buffer<MaybeUninit<u8>>,
}

impl<'a> StandIn<'a> {
    pub(crate) fn new<T>(view: View<'a, T>, access: Access) -> Result<Self> {
        let view = view.as_raw_bytes();
        let copy = view.memory.context().public().pool().uninit(view.len())?;
        Ok(Self { view, access, copy })
    }
}

/// Fills the stand-ins, has `launch` enqueue the kernel with their uses, and copies back those
/// that it may have written.
pub(crate) fn launch_with<M: Mode>(
    stand_ins: &[StandIn<'_>],
    queue: &Queue<M>,
    launch: impl FnOnce(&Queue, Vec<Use<'_>>) -> Result<()>,
) -> Result<M::Done> {
    queue.sequence(|queue| {
        for it in stand_ins {
            queue.copy_view(it.copy.as_view(), it.view)?;
        }
        queue.core.fence()?;
        launch(
            queue,
            stand_ins
                .iter()
                .map(|it| it.copy.as_view().usage(it.access))
                .collect(),
        )?;
        queue.core.fence()?;
        let mut written = stand_ins.iter().filter(|it| it.access == Access::Write);
        written.try_for_each(|it| queue.copy_view(it.view, it.copy.as_view()))
    })
}
