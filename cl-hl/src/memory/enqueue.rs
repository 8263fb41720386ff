//! Enqueues the steps of a [`Command`].

use std::ptr;

use cl_core::{Events, Owned, call};

use super::{Command, Step};
use crate::{
    Error, Mode, Queue, Result,
    queue::{Ending, Slot, UNRECORDED, Use, mark},
};

/// Adds to the error of a command of several steps that some of them may have run.
pub(crate) fn partly_written(error: Error) -> Error {
    error.with_advice("the destination may be partly written")
}

impl<M: Mode> Queue<M> {
    #[inline]
    pub(crate) fn run(&self, command: &Command<'_>) -> Result<M::Done> {
        match command.steps() {
            [] => self.enqueue_nothing(command.uses()),
            [only] => self.run_step(command, only),
            steps => self.run_several(command, steps),
        }
    }

    /// Makes the checks of a command with these uses, and orders the queue as for one.
    ///
    /// A command of several steps does this first, so that a refused one leaves nothing behind its
    /// wait list.
    pub(crate) fn order(&self, uses: &[Use<'_>]) -> Result<()> {
        // Behind an open user event, every command must have an event of its own.
        let nothing = |slot: Slot<'_>| match slot.events.done {
            Some(_) => mark(slot),
            None => Ok(()),
        };
        (self
            .core
            .submit(UNRECORDED, &[], Ending::Unseen, uses, nothing))
        .map(drop)
    }

    fn run_several(&self, command: &Command<'_>, steps: &[Step<'_>]) -> Result<M::Done> {
        self.order(command.uses())?;
        let done = self.sequence(|queue| {
            steps.iter().try_for_each(|step| match step {
                Step::Barrier => queue.core.fence(),
                step => queue.run_step(command, step),
            })
        });
        done.map_err(partly_written)
    }

    #[inline]
    fn run_step(&self, command: &Command<'_>, step: &Step<'_>) -> Result<M::Done> {
        let needs_event = matches!(step, Step::Fill(..) | Step::FillImage(..))
            && self.core.context().quirks.fill_needs_event;
        self.enqueue(command.label, command.uses(), |slot| {
            // SAFETY: a command's steps are valid, and name memory that outlives them.
            unsafe {
                if needs_event && slot.events.done.is_none() {
                    step.enqueue_with_unused_event(slot)
                } else {
                    step.enqueue(slot)
                }
            }
        })
    }
}

impl Step<'_> {
    /// # Safety
    /// The step is as its type describes, and shared memory lives until the command has ended.
    #[inline]
    pub(crate) unsafe fn enqueue(&self, slot: Slot<'_>) -> cl_core::Result<()> {
        let (queue, blocking, events) = (slot.queue, slot.blocking, slot.events);
        // SAFETY: the caller vouches for the step. The driver copies patterns during the call.
        unsafe {
            match *self {
                Self::Copy((to, at), (from, start), len) => {
                    call::enqueue_copy_buffer(queue, from, to, start, at, len, events)
                }
                Self::Fill((to, at), len, pattern) => {
                    let (data, size) = (pattern.as_ptr().cast(), pattern.len());
                    call::enqueue_fill_buffer(queue, to, data, size, at, len, events)
                }
                Self::CopyShared(None, to, from, len) => {
                    call::enqueue_svm_memcpy(queue, blocking, to, from, len, events)
                }
                Self::CopyShared(Some(usm), to, from, len) => {
                    call::enqueue_memcpy_intel(usm, queue, blocking, to, from, len, events)
                }
                Self::FillShared(usm, to, len, pattern) => {
                    let (data, size) = (pattern.as_ptr().cast(), pattern.len());
                    match usm {
                        None => call::enqueue_svm_mem_fill(queue, to, data, size, len, events),
                        Some(it) => {
                            call::enqueue_mem_fill_intel(it, queue, to, data, size, len, events)
                        }
                    }
                }
                Self::CopyImage((to, ref at), (from, ref start), ref size) => {
                    let (at, start, size) = (at.as_ptr(), start.as_ptr(), size.as_ptr());
                    call::enqueue_copy_image(queue, from, to, start, at, size, events)
                }
                Self::CopyToImage((to, ref at), (from, start), ref size) => {
                    let (at, size) = (at.as_ptr(), size.as_ptr());
                    call::enqueue_copy_buffer_to_image(queue, from, to, start, at, size, events)
                }
                Self::CopyFromImage((to, at), (from, ref start), ref size) => {
                    let (start, size) = (start.as_ptr(), size.as_ptr());
                    call::enqueue_copy_image_to_buffer(queue, from, to, start, size, at, events)
                }
                Self::FillImage((to, ref at), ref size, ref colour) => {
                    let (colour, at, size) = (colour.as_ptr().cast(), at.as_ptr(), size.as_ptr());
                    call::enqueue_fill_image(queue, to, colour, at, size, events)
                }
                Self::Barrier => call::enqueue_barrier_with_wait_list(queue, events),
            }
        }
    }

    /// # Safety
    /// As [`enqueue`](Self::enqueue).
    #[cold]
    unsafe fn enqueue_with_unused_event(&self, slot: Slot<'_>) -> cl_core::Result<()> {
        let mut done = ptr::null_mut();
        let events = Events {
            wait: slot.events.wait,
            done: Some(&mut done),
        };
        // SAFETY: the caller vouches for the step, and a successful call gives one reference.
        unsafe {
            self.enqueue(Slot { events, ..slot })?;
            drop((!done.is_null()).then(|| Owned::from_raw(done)));
        }
        Ok(())
    }
}
