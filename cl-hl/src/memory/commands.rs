//! Commands that work on buffers without host memory.

use bytemuck::Pod;
use cl_core::{call, types::MigrationFlags};

use super::{AsView, AsViewMut, Command, View};
use crate::{Mode, Queue, Result, queue::Access};

impl<M: Mode> Queue<M> {
    /// Copies `from` into `to`, on the device.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueCopyBuffer")]
    pub fn copy<T>(&self, to: &mut impl AsViewMut<T>, from: &impl AsView<T>) -> Result<M::Done> {
        self.run(&Command::copy(to.as_view_mut().0, from.as_view())?)
    }

    /// Sets every element to `value`, which may be of any size.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueFillBuffer")]
    pub fn fill<T: Pod>(&self, to: &mut impl AsViewMut<T>, value: T) -> Result<M::Done> {
        self.run(&Command::fill(to.as_view_mut().0, &value)?)
    }

    /// Moves a buffer's contents to this queue's device ahead of their use.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueMigrateMemObjects")]
    pub fn migrate<T>(&self, buffer: &mut impl AsViewMut<T>) -> Result<M::Done> {
        self.migrate_view(buffer.as_view_mut().0, MigrationFlags::empty())
    }

    /// Moves a buffer's contents to the host, which can free the device's memory.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn migrate_to_host<T>(&self, buffer: &mut impl AsViewMut<T>) -> Result<M::Done> {
        self.migrate_view(buffer.as_view_mut().0, MigrationFlags::HOST)
    }

    /// Marks the point where this queue is done with a buffer, for now.
    ///
    /// The next queue to use the buffer waits for the commands enqueued so far. Without this
    /// it waits for all that this queue has been given by then, which defeats double buffering.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn hand_off<T>(&self, buffer: &mut impl AsViewMut<T>) -> Result<()> {
        buffer
            .as_view_mut()
            .0
            .usage(Access::Write)
            .hand_off(&self.core)
    }

    fn migrate_view<T>(&self, view: View<'_, T>, flags: MigrationFlags) -> Result<M::Done> {
        // SAFETY: the buffer is live and of the queue's context.
        self.enqueue("migrate", &[view.usage(Access::Write)], |slot| unsafe {
            call::enqueue_migrate_mem_objects(slot.queue, &[view.raw()], flags.bits(), slot.events)
        })
    }
}
