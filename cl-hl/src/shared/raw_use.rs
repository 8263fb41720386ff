//! Brings the commands that other code enqueues on shared memory into the ordering.

use super::{AsShared, AsSharedMut, Shared, SharedView};
use crate::{Queue, RawRead, RawWrite, Result, queue::Access};

/// A range of shared memory, as a C library takes one.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let shared = Shared::<f32>::zeroed(&queue, SharedKind::CoarseSvm, 8)?;
/// let raw = queue.raw_read(&shared.slice(3..)?)?;
/// assert_eq!((raw.ptr, raw.len), (shared.as_raw().wrapping_add(3), 5));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawShared<T> {
    /// The range's first element.
    pub ptr: *mut T,
    /// The number of elements.
    pub len: usize,
}

impl<T> SharedView<'_, T> {
    fn pointer_on(self, queue: &Queue, access: Access) -> Result<RawShared<T>> {
        queue.order(&[self.memory.usage(&queue.core, access)?])?;
        Ok(RawShared {
            ptr: self.address().cast(),
            len: self.len(),
        })
    }
}

impl<T, S: AsShared<T>> RawRead<Shared<T>> for S {
    type Raw = RawShared<T>;

    fn read_on(&self, queue: &Queue) -> Result<RawShared<T>> {
        self.as_shared().pointer_on(queue, Access::Read)
    }
}

impl<T, S: AsSharedMut<T>> RawWrite<Shared<T>> for S {
    fn write_on(&mut self, queue: &Queue) -> Result<RawShared<T>> {
        self.as_shared_mut().0.pointer_on(queue, Access::Write)
    }
}
