//! Commands that work on buffers without host memory.

use bytemuck::Pod;
use cl_core::{call, types::MigrationFlags};

use super::{AsView, AsViewMut, BufferBuilder, View};
use crate::{Mode, Queue, Result, queue::Access, util::same_length};

/// The longest pattern that a driver repeats by itself.
const MAX_PATTERN: usize = 128;
/// How much of any other pattern is repeated on the host before the device doubles it.
const SEED_BYTES: usize = 64 << 10;

impl<M: Mode> Queue<M> {
    /// Copies `from` into `to`, on the device.
    ///
    /// # Errors
    /// Fails if the lengths differ, or the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueCopyBuffer")]
    pub fn copy<T>(&self, to: &mut impl AsViewMut<T>, from: &impl AsView<T>) -> Result<M::Done> {
        let (to, from) = (to.as_view_mut().0, from.as_view());
        same_length(from.len(), to.len())?;
        self.copy_view(to, from)
    }

    /// Sets every element to `value`, which may be of any size.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueFillBuffer")]
    pub fn fill<T: Pod>(&self, to: &mut impl AsViewMut<T>, value: T) -> Result<M::Done> {
        let to = to.as_view_mut().0;
        let bytes = to.bytes();
        if bytes.is_empty() {
            return self.enqueue_nothing(&[to.usage(Access::Write)]);
        }
        let pattern = native_pattern(bytemuck::bytes_of(&value)).filter(|_| {
            i32::try_from(bytes.end).is_ok() || !self.device().quirks().fill_counts_in_32_bits
        });
        let Some(pattern) = pattern else {
            return self.sequence(|queue| queue.fill_by_doubling(to, value));
        };
        // SAFETY: the range is inside the buffer, and is a multiple of the pattern, which the
        // driver copies during the call.
        self.enqueue("fill", &[to.usage(Access::Write)], |slot| unsafe {
            let (data, size) = (pattern.as_ptr().cast(), pattern.len());
            call::enqueue_fill_buffer(
                slot.queue,
                to.raw(),
                data,
                size,
                bytes.start,
                bytes.len(),
                slot.events,
            )
        })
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

    /// The views are of one length and do not overlap, and `to` is borrowed mutably.
    pub(crate) fn copy_view<T>(&self, to: View<'_, T>, from: View<'_, T>) -> Result<M::Done> {
        let uses = [from.usage(Access::Read), to.usage(Access::Write)];
        let (source, target) = (from.bytes(), to.bytes());
        if source.is_empty() {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: both ranges are inside their buffers.
        self.enqueue("copy", &uses, |slot| unsafe {
            let size = source.len();
            call::enqueue_copy_buffer(
                slot.queue,
                from.raw(),
                to.raw(),
                source.start,
                target.start,
                size,
                slot.events,
            )
        })
    }
}

impl Queue {
    fn fill_by_doubling<T: Pod>(&self, to: View<'_, T>, value: T) -> Result<()> {
        // A buffer made from the seed, unlike a write, never blocks behind earlier commands.
        let mut done = to.len().min(SEED_BYTES.div_ceil(size_of::<T>()));
        let seed = BufferBuilder::new().copy_of(self.core.context(), &vec![value; done])?;
        self.copy_view(to.slice(..done)?, seed.as_view())?;
        while done < to.len() {
            let step = done.min(to.len() - done);
            self.core.fence()?;
            self.copy_view(to.slice(done..done + step)?, to.slice(..step)?)?;
            done += step;
        }
        Ok(())
    }
}

/// Finds the longest pattern that drivers accept and that repeats to give `element`.
pub(crate) fn native_pattern(element: &[u8]) -> Option<&[u8]> {
    let size = 1 << element.len().trailing_zeros().min(MAX_PATTERN.ilog2());
    let pattern = element.get(..size)?;
    element
        .chunks(size)
        .all(|chunk| chunk == pattern)
        .then_some(pattern)
}
