//! Non-blocking transfers on borrowed slices.

use std::{
    fmt,
    marker::PhantomData,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
};

use bytemuck::Pod;

use super::{job::conclude, linear};
use crate::{AsView, AsViewMut, Event, Mode, Queue, Result, util::lock};

/// Runs `body`, in which transfers on borrowed slices do not block, then waits for them all.
///
/// Like [`std::thread::scope`], it also waits if `body` fails or panics. So a
/// [`UserEvent`](crate::UserEvent) that holds a transfer back must be settled by then: create it
/// inside `body`, or move it there. If the driver cannot say whether a transfer has ended, the
/// process aborts, since the slice could be overwritten after it is freed.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::<u32>::zeroed(&queue, 3)?;
/// let (input, mut output) = ([1, 2, 3], [0; 3]);
/// cl_hl::scope(|scope| {
///     scope.write(&queue, &mut buffer, &input)?;
///     scope.read(&queue, &buffer, &mut output)
/// })?;
/// assert_eq!(output, input);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Returns the error of `body`, or else that of the first transfer that failed.
pub fn scope<'env, R>(body: impl FnOnce(&Scope<'env>) -> Result<R>) -> Result<R> {
    let scope = Scope {
        transfers: Mutex::default(),
        borrows: PhantomData,
    };
    let result = panic::catch_unwind(AssertUnwindSafe(|| body(&scope)));
    let mut outcome = Ok(());
    for transfer in mem::take(&mut *lock(&scope.transfers)) {
        let ended = transfer.settle_or_abort();
        // SAFETY: the command has ended, and its slice is borrowed until this function returns.
        unsafe { conclude(&transfer, &ended) };
        outcome = outcome.and(ended);
    }
    let value = result.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    outcome.map(|()| value)
}

/// Starts transfers on slices that stay borrowed until its [`scope`] returns.
pub struct Scope<'env> {
    transfers: Mutex<Vec<Event>>,
    /// Invariant, so that the lifetime cannot shrink to that of a local of the body.
    borrows: PhantomData<fn(&'env ()) -> &'env ()>,
}

impl<'env> Scope<'env> {
    /// Starts to copy `data` into a buffer or view of the same length.
    ///
    /// # Errors
    /// As [`Queue::write`].
    pub fn write<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        to: &mut impl AsViewMut<T>,
        data: &'env [T],
    ) -> Result<M::Done> {
        // SAFETY: `data` is borrowed until the scope has settled the event.
        self.track::<M>(unsafe { linear::upload(to.as_view_mut(), data)?.start(queue) }?)
    }

    /// Starts to copy a buffer or view into `out`, of the same length.
    ///
    /// # Errors
    /// As [`Queue::read`].
    pub fn read<M: Mode, T: Pod>(
        &self,
        queue: &Queue<M>,
        from: &impl AsView<T>,
        out: &'env mut [T],
    ) -> Result<M::Done> {
        // SAFETY: `out` is borrowed mutably until the scope has settled the event.
        self.track::<M>(unsafe { linear::download(from.as_view(), out)?.start(queue) }?)
    }

    /// Makes the scope wait for a transfer, and lets it begin.
    pub(crate) fn track<M: Mode>(&self, transfer: Event) -> Result<M::Done> {
        lock(&self.transfers).push(transfer.clone());
        transfer.flush()?;
        M::done(Some(transfer))
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("transfers", &lock(&self.transfers).len())
            .finish()
    }
}
