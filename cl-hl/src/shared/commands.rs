//! Commands that work on shared memory without the host's.

use bytemuck::Pod;
use cl_core::{call, types::MigrationFlags};

use super::{AsShared, AsSharedMut, Shared, SharedKind, SharedView};
use crate::{
    Error, Mode, Queue, Result,
    memory::{Command, Linear, Step},
    queue::{Access, QueueCore},
    util::same_length,
};

impl<'a> Command<'a> {
    /// `to` is borrowed mutably, so the views do not overlap.
    pub(crate) fn copy_shared<T>(
        queue: &QueueCore,
        to: SharedView<'a, T>,
        from: SharedView<'a, T>,
    ) -> Result<Self> {
        same_length(from.len(), to.len())?;
        let read = from.memory.usage(queue, Access::Read)?;
        let mut this = Self::new("copy", to.memory.usage(queue, Access::Write)?, Some(read));
        // To one family's call, the other family's memory must pass for the host's.
        let (source, target) = (from.memory.kind(), to.memory.kind());
        let family = if source.is_direct() || source.is_svm() == target.is_svm() {
            to.memory.usm()
        } else if target.is_direct() {
            from.memory.usm()
        } else {
            return Err(Error::invalid(format!(
                "no command copies from {source:?} to {target:?}: go through the host"
            )));
        };
        let len = to.bytes().len();
        if len > 0 {
            this.push(Step::CopyShared(family, to.address(), from.address(), len));
        }
        Ok(this)
    }

    /// `to` is borrowed mutably.
    pub(crate) fn fill_shared<T: Pod>(
        queue: &QueueCore,
        to: SharedView<'a, T>,
        value: &'a T,
    ) -> Result<Self> {
        let mut this = Self::new("fill", to.memory.usage(queue, Access::Write)?, None);
        let memory = Linear::Shared(to.memory.usm(), to.memory.at(0));
        this.repeat(queue.context(), memory, to.bytes(), value)?;
        Ok(this)
    }
}

impl<M: Mode> Queue<M> {
    /// Copies `from` into `to`, which may be of another kind.
    ///
    /// # Errors
    /// Fails if the lengths differ; if one is coarse-grained SVM and the other device USM, which
    /// no call reaches together; or if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueSVMMemcpy", alias = "clEnqueueMemcpyINTEL")]
    pub fn copy_shared<T>(
        &self,
        to: &mut impl AsSharedMut<T>,
        from: &impl AsShared<T>,
    ) -> Result<M::Done> {
        let (to, from) = (to.as_shared_mut().0, from.as_shared());
        self.run(&Command::copy_shared(&self.core, to, from)?)
    }

    /// Sets every element to `value`, which may be of any size.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueSVMMemFill", alias = "clEnqueueMemFillINTEL")]
    pub fn fill_shared<T: Pod>(&self, to: &mut impl AsSharedMut<T>, value: T) -> Result<M::Done> {
        let to = to.as_shared_mut().0;
        self.run(&Command::fill_shared(&self.core, to, &value)?)
    }

    /// Moves the elements to this queue's device ahead of their use.
    ///
    /// This is a hint. It does nothing for host and device USM, which stay where they are; for SVM
    /// before OpenCL 2.1; or for shared USM before revision 1.2 of its extension.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(
        alias = "clEnqueueSVMMigrateMem",
        alias = "clEnqueueMigrateMemINTEL",
        alias = "prefetch"
    )]
    pub fn migrate_shared<T>(&self, shared: &mut impl AsSharedMut<T>) -> Result<M::Done> {
        self.migrate_range(shared.as_shared_mut().0, MigrationFlags::empty())
    }

    /// Moves the elements to the host, as [`migrate_shared`](Self::migrate_shared) does to the
    /// device.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn migrate_shared_to_host<T>(&self, shared: &mut impl AsSharedMut<T>) -> Result<M::Done> {
        self.migrate_range(shared.as_shared_mut().0, MigrationFlags::HOST)
    }

    /// Tells the driver how shared USM will be used. Each vendor defines its own `advice`.
    ///
    /// # Errors
    /// Fails for another kind of memory, for advice that the driver does not know, or if the
    /// command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueMemAdviseINTEL")]
    pub fn advise_shared<T>(&self, shared: &Shared<T>, advice: u32) -> Result<M::Done> {
        let view = shared.as_shared();
        let uses = [view.memory.usage(&self.core, Access::Read)?];
        let (Some(usm), SharedKind::SharedUsm) = (view.memory.usm(), view.memory.kind()) else {
            return Err(Error::invalid(format!(
                "advice is for SharedUsm memory, not {:?}",
                view.memory.kind()
            )));
        };
        let size = view.bytes().len();
        if size == 0 {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: the range is inside the allocation, and advice is only a hint.
        let outcome = self.enqueue("advise", &uses, |slot| unsafe {
            call::enqueue_mem_advise_intel(
                usm,
                slot.queue,
                view.address(),
                size,
                advice,
                slot.events,
            )
        });
        outcome.map_err(|error| error.with_detail(format_args!("advice {advice:#x}")))
    }

    /// Marks the point where this queue is done with shared memory, as
    /// [`hand_off`](Self::hand_off) does for a buffer.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    pub fn hand_off_shared<T>(&self, shared: &mut impl AsSharedMut<T>) -> Result<()> {
        let memory = shared.as_shared_mut().0.memory;
        memory
            .usage(&self.core, Access::Write)?
            .hand_off(&self.core)
    }

    fn migrate_range<T>(&self, view: SharedView<'_, T>, flags: MigrationFlags) -> Result<M::Done> {
        let (uses, bytes) = (
            [view.memory.usage(&self.core, Access::Write)?],
            view.bytes(),
        );
        if bytes.is_empty() || !view.memory.migrates_on(self.device(), flags) {
            return self.enqueue_nothing(&uses);
        }
        // SAFETY: the range is inside the allocation, and the device has the call.
        self.enqueue("migrate", &uses, |slot| unsafe {
            view.memory.migrate(slot, bytes.start, bytes.len(), flags)
        })
    }
}
