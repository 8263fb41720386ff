//! Freeing sub-buffers at a moment, and in an order, that cannot crash the driver.

use std::{mem, ops::Range, sync::Arc, time::Duration};

use cl_core::{Owned, cl_sys::cl_mem, info};

use super::{Memory, sub_buffers::SLOTS};
use crate::{context::ContextCore, util::sort_by, worker::poll_until};

/// How many are freed together, where that needs a pause of all enqueues.
const BATCH: usize = 16;
/// How long a pause may last for each of them. So the more pile up, the surer they are to go.
const PATIENCE: Duration = Duration::from_micros(50);
/// How long other references may remain before they count as not those of an ended command.
const LETTING_GO: Duration = Duration::from_millis(50);

pub(super) struct SubBuffer {
    pub(super) handle: Owned<cl_mem>,
    pub(super) bytes: Range<usize>,
    /// Counts its parent's from 1, in the order of their creation.
    pub(super) number: usize,
}

impl SubBuffer {
    fn is_in_use(&self) -> bool {
        // SAFETY: the handle keeps its object alive.
        let references = unsafe { info::mem::reference_count(self.handle.as_raw()) };
        !matches!(references, Ok(1))
    }
}

/// A dropped buffer and its sub-buffers, to be freed once their commands have ended.
struct Family {
    sub_buffers: Vec<SubBuffer>,
    _parent: Option<Owned<cl_mem>>,
}

impl Drop for Family {
    fn drop(&mut self) {
        // PoCL calls a command complete a moment before it drops that command's references.
        poll_until(LETTING_GO, || {
            !self.sub_buffers.iter().any(SubBuffer::is_in_use)
        });
    }
}

/// A buffer's sub-buffers that no launch can find any more.
#[derive(Default)]
pub(super) struct Evicted {
    pub(super) waiting: Vec<SubBuffer>,
    /// How many the last attempt left.
    left: usize,
    /// Shared with the context while an unwinding waits for the user events that were open.
    asked: Option<Arc<()>>,
}

impl Evicted {
    /// Frees a sub-buffer, now or with later ones. Other threads may be using its parent.
    pub(super) fn free(&mut self, old: SubBuffer, context: &ContextCore) {
        if context.quirks.sub_buffers_go_newest_first {
            return self.waiting.push(old);
        }
        if !context.quirks.sub_buffer_release_races {
            return context.release(old);
        }
        if context.waits_on_user_event() {
            // A second reference keeps it for as long as releases are held back.
            // SAFETY: `old` keeps the object alive.
            context.release(unsafe { Owned::from_raw_retained(old.handle.as_raw()) }.ok());
        }
        self.waiting.push(old);
        if !self.has_batch(BATCH) {
            return;
        }
        // The reference must be the last, or else PoCL would free the sub-buffer on a thread of
        // its own, when a command ends.
        self.in_a_pause(context, |this, patience| {
            let count = this.waiting.len();
            // On PoCL every command on the parent holds them all, so the latest must end first.
            poll_until(patience, || {
                this.waiting.retain(SubBuffer::is_in_use);
                this.waiting.len() <= count / 2
            });
        });
    }

    pub(super) fn must_unwind(&self, context: &ContextCore) -> bool {
        context.quirks.sub_buffers_go_newest_first && self.has_batch(SLOTS)
    }

    /// Frees them newest first, once enough have piled up. The kept ones are newer, so they go too:
    /// `evict_all` adds them, and returns the highest number that must stay.
    ///
    /// No command may be using any, since the driver would then free it later, out of turn.
    pub(super) fn unwind(&mut self, parent: &Memory, evict_all: impl FnOnce(&mut Self) -> usize) {
        let context = parent.context();
        if !self.must_unwind(context) || context.check().is_err() {
            return;
        }
        let asked = self.asked.get_or_insert_with(|| {
            let asked = Arc::new(());
            context.release(asked.clone());
            asked
        });
        if Arc::strong_count(asked) > 1 {
            return;
        }
        self.asked = None;
        let mut was_idle = false;
        self.in_a_pause(context, |this, patience| {
            was_idle = parent.tracker.idles_within(patience);
            if was_idle {
                let stays = evict_all(this);
                sort_by(&mut this.waiting, |a, b| a.number.cmp(&b.number));
                while this.waiting.pop_if(|it| it.number > stays).is_some() {}
            }
        });
        if was_idle {
            // Only a pin has kept any, so the next launch can try again.
            self.left = 0;
        }
    }

    /// Frees them all, as their parent is dropped.
    pub(super) fn free_with(&mut self, parent: &Memory) {
        let (context, mut all) = (parent.context(), mem::take(&mut self.waiting));
        sort_by(&mut all, |a, b| a.bytes.start.cmp(&b.bytes.start));
        let overlap = all
            .array_windows()
            .any(|[a, b]| a.bytes.end > b.bytes.start);
        sort_by(&mut all, |a, b| b.number.cmp(&a.number));
        let quirks = &context.quirks;
        if quirks.commands_outlive_sub_buffers || overlap && quirks.sub_buffers_go_newest_first {
            return parent.tracker.drop_when_idle(Family {
                sub_buffers: all,
                // SAFETY: `parent` keeps the object alive.
                _parent: unsafe { Owned::from_raw_retained(parent.raw()) }.ok(),
            });
        }
        context.release(all);
    }

    fn has_batch(&self, least: usize) -> bool {
        self.waiting.len() >= least.max(2 * self.left)
    }

    /// Has `free` try while no thread enqueues.
    fn in_a_pause(&mut self, context: &ContextCore, free: impl FnOnce(&mut Self, Duration)) {
        let patience = PATIENCE.saturating_mul(self.waiting.len() as u32);
        context.enqueues.pause(patience, || free(self, patience));
        self.left = self.waiting.len();
    }
}
