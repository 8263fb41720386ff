//! When a launch's sub-buffer is freed.
//!
//! From version 6, PoCL walks a buffer's sub-buffers without a lock at every enqueue. If a command
//! holds a sub-buffer's last reference, a worker thread frees it in the middle of such a walk. So
//! there the buffer keeps its sub-buffers, and frees idle ones from the thread that enqueues.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use cl_core::{Owned, cl_sys::cl_mem, info};

use crate::{
    Result,
    context::{ContextCore, Held},
    util::lock,
};

/// How many are kept by a thread that has the buffer to itself.
const KEPT: usize = 8;
/// Past this many, idle ones go although another thread could be walking: each slows every command.
const KEPT_WHILE_SHARED: usize = 1024;

/// A buffer's sub-buffers by their bytes, oldest first.
#[derive(Default)]
pub(crate) struct SubBuffers(Mutex<Vec<(Range<usize>, Held<cl_mem>)>>);

impl SubBuffers {
    /// Returns a reference to the sub-buffer of `bytes`, which `create` makes if there is none.
    /// `alone` says that no other thread can use the buffer.
    pub(crate) fn get(
        &self,
        context: &Arc<ContextCore>,
        bytes: Range<usize>,
        alone: bool,
        create: impl FnOnce() -> Result<Held<cl_mem>>,
    ) -> Result<Held<cl_mem>> {
        if context.pocl_major.is_none_or(|major| major < 6) {
            return create();
        }
        let mut kept = lock(&self.0);
        let known = kept
            .iter()
            .find(|(range, _)| *range == bytes)
            .map(|(_, sub_buffer)| sub_buffer.raw());
        let raw = match known {
            Some(raw) => raw,
            None => {
                if kept.len() >= if alone { KEPT } else { KEPT_WHILE_SHARED } {
                    kept.retain(|(_, it)| {
                        // SAFETY: the list keeps the sub-buffer alive.
                        let references = unsafe { info::mem::reference_count(it.raw()) };
                        !matches!(references, Ok(1))
                    });
                }
                let sub_buffer = create()?;
                let raw = sub_buffer.raw();
                kept.push((bytes, sub_buffer));
                raw
            }
        };
        // SAFETY: the list keeps the sub-buffer alive.
        Ok(Held::new(
            unsafe { Owned::from_raw_retained(raw) }?,
            context,
        ))
    }
}
