//! Non-blocking transfers that own their host memory.

use std::{
    fmt,
    pin::Pin,
    task::{Context, Poll, ready},
};

use super::{
    host::Host,
    job::{Job, Target},
    pending::Pending,
    raw_box::RawBox,
};
use crate::{
    Error, Event, Mode, Queue, Refused, Result,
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
    /// `None` once the storage has been given back.
    running: Option<Running<S>>,
}

/// Dropping this leaks the storage.
struct Running<S>(Pending, RawBox<S>);

impl<S> Running<S> {
    /// Waits for the command. The storage is leaked if that cannot be shown to have ended.
    fn finish(self) -> Result<S, Refused<S>> {
        let outcome = (self.0.finish()).map_err(|Unknown(error)| Refused::new(error, None))?;
        // SAFETY: the command has ended.
        let storage = unsafe { self.1.take_back() };
        match outcome {
            Ok(_) => Ok(storage),
            Err(error) => Err(Refused::new(error, Some(storage))),
        }
    }
}

impl<S: Send + 'static> Transfer<S> {
    /// Starts the job that `describe` makes for the elements of `data`.
    pub(super) fn upload<'a, M: Mode, T: 'static, D: Target + 'a>(
        queue: &Queue<M>,
        data: S,
        describe: impl for<'h> FnOnce(Host<'h, T>) -> Result<Job<'a, 'h, D>>,
    ) -> Result<Self, Refused<S>>
    where
        S: AsRef<[T]>,
    {
        Self::start(queue, data, |data| describe(Host::source(S::as_ref(data))))
    }

    /// Starts the job that `describe` makes for the elements of `out`.
    pub(super) fn download<'a, M: Mode, T: 'static, D: Target + 'a>(
        queue: &Queue<M>,
        out: S,
        describe: impl for<'h> FnOnce(Host<'h, T>) -> Result<Job<'a, 'h, D>>,
    ) -> Result<Self, Refused<S>>
    where
        S: AsMut<[T]>,
    {
        Self::start(queue, out, |out| describe(Host::destination(out.as_mut())))
    }

    fn start<'a, M: Mode, D: Target + 'a>(
        queue: &Queue<M>,
        storage: S,
        describe: impl for<'h> FnOnce(&'h mut S) -> Result<Job<'a, 'h, D>>,
    ) -> Result<Self, Refused<S>> {
        // SAFETY: the job is not used after the storage has been taken back.
        let (storage, job) = unsafe { RawBox::new(storage, describe) };
        // SAFETY: the storage is left alone until the transfer has been finished.
        match job.and_then(|job| unsafe { Job::start(&job, queue) }) {
            Ok(pending) => Ok(Self {
                event: pending.event.clone(),
                running: Some(Running(pending, storage)),
            }),
            // SAFETY: no command uses the storage.
            Err(error) => Err(Refused::new(error, Some(unsafe { storage.take_back() }))),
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
        self.running.take().ok_or_else(spent)?.finish()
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
        let Some(running) = self.running.take() else {
            return;
        };
        if matches!(self.event.is_complete(), Ok(true)) {
            return drop(running.finish());
        }
        let watched = notifier::watch(&self.event, Box::new(|_| drop(running.finish())));
        report("freeing a dropped transfer's storage", watched);
    }
}

impl<S: Send + 'static> fmt::Debug for Transfer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Transfer")
            .field("event", &self.event)
            .finish_non_exhaustive()
    }
}
