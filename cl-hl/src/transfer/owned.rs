//! Non-blocking transfers that own their host memory.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytemuck::Pod;

use super::{Command, Job, job::conclude, lent::Lent, linear};
use crate::{
    AsView, AsViewMut, Error, Event, Mode, Queue, Refused, Result,
    event::{Unknown, notifier},
    util::report,
};

/// A running transfer, which gives its host storage back through [`wait`](Self::wait) or `.await`.
///
/// Dropping it does not block: the storage is dropped once the command has ended.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 3)?;
/// let upload = queue.write_owned(&mut buffer, vec![1, 2, 3])?;
/// let download = queue.read_owned(&buffer, vec![0; 3])?;
/// assert_eq!(upload.wait()?, download.wait()?);
/// # Ok::<(), Error>(())
/// ```
#[must_use = "only waiting or awaiting shows whether the transfer succeeded"]
pub struct Transfer<S: Send + 'static> {
    event: Event,
    /// `None` once it has been given back.
    storage: Option<Lent<S>>,
}

impl<S> Lent<S> {
    /// Waits for the command. The storage is leaked if that cannot be shown to have ended.
    fn reclaim(self, event: &Event) -> Result<S, Refused<S>> {
        let outcome = event
            .settle()
            .map_err(|Unknown(error)| Refused::new(error, None))?;
        // SAFETY: the command has ended.
        let storage = unsafe {
            conclude(event, &outcome);
            self.take_back()
        };
        match outcome {
            Ok(()) => Ok(storage),
            Err(error) => Err(Refused::new(error, Some(storage))),
        }
    }
}

impl<M: Mode> Queue<M> {
    /// Starts to copy `data`, such as a `Vec` or an `Arc<[T]>`, into a buffer or view.
    ///
    /// # Errors
    /// As [`write`](Self::write), with `data` inside the error.
    pub fn write_owned<T: Pod, S: AsRef<[T]> + Send + 'static>(
        &self,
        to: &mut impl AsViewMut<T>,
        data: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, data, |data| {
                linear::upload(to.as_view_mut(), S::as_ref(data))
            })
        }
    }

    /// Starts to copy a buffer or view into `out`, such as a `Vec` of the same length.
    ///
    /// # Errors
    /// As [`read`](Self::read), with `out` inside the error.
    pub fn read_owned<T: Pod, S: AsMut<[T]> + Send + 'static>(
        &self,
        from: &impl AsView<T>,
        out: S,
    ) -> Result<Transfer<S>, Refused<S>> {
        // SAFETY: the job's host memory is the storage's.
        unsafe {
            Transfer::start(self, out, |out| {
                linear::download(from.as_view(), out.as_mut())
            })
        }
    }
}

impl<S: Send + 'static> Transfer<S> {
    /// Pins `storage` on the heap, and starts the job that `describe` makes for it.
    ///
    /// # Safety
    /// The job's host memory is borrowed from the storage: mutably, for a download.
    pub(crate) unsafe fn start<'a, M: Mode, C: Command>(
        queue: &Queue<M>,
        storage: S,
        describe: impl FnOnce(&mut S) -> Result<Job<'a, C>>,
    ) -> Result<Self, Refused<S>> {
        let (lent, job) = Lent::new(storage, describe);
        // SAFETY: the transfer leaves the storage untouched until the command has ended.
        let started = job.and_then(|job| unsafe { job.start(queue) });
        match started {
            Ok(event) => {
                // Waiting and awaiting flush too, and report a lasting failure.
                let _ = event.flush();
                Ok(Self {
                    event,
                    storage: Some(lent),
                })
            }
            // SAFETY: no command was enqueued.
            Err(error) => Err(Refused::new(error, Some(unsafe { lent.take_back() }))),
        }
    }

    /// Returns the command's event, for wait lists and profiling.
    pub fn event(&self) -> Event {
        self.event.clone()
    }

    /// Says, without blocking, whether [`wait`](Self::wait) would return at once.
    ///
    /// # Errors
    /// As [`Event::is_complete`].
    pub fn is_complete(&self) -> Result<bool> {
        self.event.is_complete()
    }

    /// Blocks until the transfer has ended, and returns the storage.
    ///
    /// # Errors
    /// As [`Event::wait`]. The error holds the storage, unless the driver may still be using it.
    pub fn wait(mut self) -> Result<S, Refused<S>> {
        self.finish()
    }

    fn finish(&mut self) -> Result<S, Refused<S>> {
        let spent = || {
            Refused::new(
                Error::invalid("the transfer has given its storage back"),
                None,
            )
        };
        self.storage.take().ok_or_else(spent)?.reclaim(&self.event)
    }
}

/// Resolves as [`Transfer::wait`] returns, on any executor.
impl<S: Send + 'static> Future for Transfer<S> {
    type Output = Result<S, Refused<S>>;

    fn poll(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<Self::Output> {
        // An error need not mean that the command has ended, so `finish` decides.
        let _ = ready!(Pin::new(&mut self.event).poll(task));
        Poll::Ready(self.finish())
    }
}

impl<S: Send + 'static> Unpin for Transfer<S> {}

impl<S: Send + 'static> Drop for Transfer<S> {
    fn drop(&mut self) {
        if let Some(storage) = self.storage.take() {
            let event = self.event.clone();
            let reclaim = Box::new(move |_| drop(storage.reclaim(&event)));
            report(
                "freeing a dropped transfer's storage",
                notifier::watch(&self.event, reclaim),
            );
        }
    }
}

impl<S: Send + 'static> fmt::Debug for Transfer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer")
            .field("event", &self.event)
            .finish_non_exhaustive()
    }
}
