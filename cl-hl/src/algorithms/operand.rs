//! Checks the views that a function is given, and takes its scratch memory.

use super::Element;
use crate::{Buffer, ErrorKind, MemFlags, Null, Parent, Queue, Result, View};

/// A pointer argument with the index of its first element, as the kernels take them.
pub(super) type Source<P> = (P, u64);

/// The source that is left out.
pub(super) const ABSENT: Source<Null> = (Null, 0);

/// Checks that kernels may read `view`, and that it is as long as the other arguments.
pub(super) fn source<T>(view: View<'_, T>, len: usize) -> Result<Source<Parent<View<'_, T>>>> {
    if view.len() != len {
        let (from, to) = (view.len(), len);
        return Err(ErrorKind::LengthMismatch { from, to }.into());
    }
    check_readable(view)?;
    Ok((Parent(view), view.start() as u64))
}

/// Refuses memory whose reading would be undefined. A launch checks for writing by itself.
pub(super) fn check_readable<T>(view: View<'_, T>) -> Result<()> {
    if view.flags().contains(MemFlags::WRITE_ONLY) {
        let reason = format!("a kernel must read {view:?}, but its buffer is WRITE_ONLY");
        return Err(ErrorKind::InvalidInput(reason).into());
    }
    Ok(())
}

/// Takes a buffer from the pool without clearing it.
///
/// # Safety
/// A kernel writes every element before anything reads it.
pub(super) unsafe fn scratch<T: Element>(queue: &Queue, len: usize) -> Result<Buffer<T>> {
    // SAFETY: the caller vouches for it.
    Ok(unsafe { queue.context().pool().uninit(len)?.assume_init() })
}
