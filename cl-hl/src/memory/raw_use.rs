//! Brings the commands that other code enqueues into the ordering.

use bytemuck::Pod;
use cl_core::cl_sys::cl_mem;

use super::{AsView, AsViewMut, Buffer, View};
use crate::{Queue, Result, queue::Access};

/// What [`Queue::raw_read`] takes: a buffer, an image or shared memory, or a part of one.
///
/// `Owner` only tells the three apart, and is inferred.
#[diagnostic::on_unimplemented(note = "pass a buffer, an image, shared memory, or a part of one")]
pub trait RawRead<Owner> {
    /// [`RawView`], [`RawRegion`](crate::RawRegion) or [`RawShared`](crate::RawShared).
    type Raw;

    #[doc(hidden)]
    fn read_on(&self, queue: &Queue) -> Result<Self::Raw>;
}

/// What [`Queue::raw_write`] takes: the kinds of [`RawRead`] that commands may write.
#[diagnostic::on_unimplemented(note = "pass a buffer, an image, shared memory, or a mutable part")]
pub trait RawWrite<Owner>: RawRead<Owner> {
    #[doc(hidden)]
    fn write_on(&mut self, queue: &Queue) -> Result<Self::Raw>;
}

/// A range of a buffer, as a C library takes one. It holds no reference.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let buffer = Buffer::<f32>::zeroed(&queue, 8)?;
/// let raw = queue.raw_read(&buffer.slice(3..)?)?;
/// assert_eq!((raw.mem, raw.offset, raw.len), (buffer.as_raw(), 3, 5));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct RawView {
    /// The whole buffer.
    pub mem: cl_mem,
    /// The index of the range's first element.
    pub offset: usize,
    /// The number of elements.
    pub len: usize,
}

impl Queue {
    /// Orders memory as a command of this queue that reads it would, and returns its handle, for
    /// other code to enqueue such commands on [this queue](Self::as_raw).
    ///
    /// They must be enqueued before anything else uses or drops any part of the allocation, and
    /// then count as this queue's: later commands of any queue, and the pool, wait for them.
    ///
    /// ```
    /// # use cl_hl::{cl_core::{Events, call}, *};
    /// # let context = Context::new(&Device::best()?)?;
    /// let (queue, other) = (Queue::new(&context)?, Queue::new(&context)?);
    /// let from = Buffer::from_slice(&other, &[1u8, 2, 3])?;
    /// let mut to = Buffer::<u8>::zeroed(&other, 2)?;
    /// let (a, b) = (queue.raw_read(&from.slice(1..)?)?, queue.raw_write(&mut to)?);
    /// // SAFETY: the handles are live, and both ranges have two bytes.
    /// unsafe {
    ///     call::enqueue_copy_buffer(queue.as_raw(), a.mem, b.mem, a.offset, b.offset, 2, Events::default())?
    /// };
    /// assert_eq!(other.read_to_vec(&to)?, [2, 3]);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// Fails if such a command would be [refused](crate#why-commands-fail).
    pub fn raw_read<O, R: RawRead<O>>(&self, memory: &R) -> Result<R::Raw> {
        memory.read_on(self)
    }

    /// As [`raw_read`](Self::raw_read), for commands that may also write the memory.
    ///
    /// # Errors
    /// As `raw_read`.
    pub fn raw_write<O, W: RawWrite<O>>(&self, memory: &mut W) -> Result<W::Raw> {
        memory.write_on(self)
    }
}

impl<T> View<'_, T> {
    fn raw_on(self, queue: &Queue, access: Access) -> Result<RawView> {
        queue.order(&[self.usage(access)]).map(|()| RawView {
            mem: self.raw(),
            offset: self.start(),
            len: self.len(),
        })
    }
}

impl<T, V: AsView<T>> RawRead<Buffer<T>> for V {
    type Raw = RawView;

    fn read_on(&self, queue: &Queue) -> Result<RawView> {
        self.as_view().raw_on(queue, Access::Read)
    }
}

impl<T, V: AsViewMut<T>> RawWrite<Buffer<T>> for V {
    fn write_on(&mut self, queue: &Queue) -> Result<RawView> {
        self.as_view_mut().0.raw_on(queue, Access::Write)
    }
}

impl<T: Pod> Buffer<T> {
    /// Takes a new reference to a buffer that has work pending on `queue`, as a host application
    /// hands one over. Commands on it, of any queue, come after that work.
    ///
    /// To hand it back to that queue, call [`raw_write`](Queue::raw_write) there.
    ///
    /// # Errors
    /// As [`from_raw_retained`](Self::from_raw_retained) and [`Queue::raw_write`].
    ///
    /// # Safety
    /// `mem` is a live handle. Every pending command that uses it is on `queue`, its contents are
    /// initialised once those have run, and nothing else uses its memory while the result is used.
    pub unsafe fn from_raw_on(queue: &Queue, mem: cl_mem) -> Result<Self> {
        // SAFETY: the caller vouches for the handle, and says where its pending commands are.
        unsafe { Self::from_raw_retained(mem) }?.written_on(queue)
    }
}

/// Makes a queue the last writer of adopted memory.
pub(crate) trait WrittenOn<Owner>: RawWrite<Owner> + Sized {
    fn written_on(mut self, queue: &Queue) -> Result<Self> {
        self.write_on(queue)?;
        queue.core.fence().map(|()| self)
    }
}

impl<Owner, W: RawWrite<Owner>> WrittenOn<Owner> for W {}
