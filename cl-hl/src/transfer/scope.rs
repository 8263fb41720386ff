//! Non-blocking transfers on borrowed slices.

use std::{
    fmt,
    marker::PhantomData,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::Mutex,
};

use super::{
    job::{Job, Target},
    pending::Pending,
};
use crate::{Mode, Queue, Result, util::lock};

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
        outcome = outcome.and(transfer.finish_or_abort().map(drop));
    }
    let value = result.unwrap_or_else(|payload| panic::resume_unwind(payload))?;
    outcome.map(|()| value)
}

/// Starts transfers on slices that stay borrowed until its [`scope`] returns.
pub struct Scope<'env> {
    transfers: Mutex<Vec<Pending>>,
    /// Invariant, so that the lifetime cannot shrink to that of a local of the body.
    borrows: PhantomData<fn(&'env ()) -> &'env ()>,
}

impl<'env> Scope<'env> {
    /// Starts a transfer, and makes the scope wait for it.
    pub(super) fn start<'a, M: Mode>(
        &self,
        queue: &Queue<M>,
        job: Job<'a, 'env, impl Target + 'a>,
    ) -> Result<M::Done> {
        // SAFETY: the slice is borrowed until `scope` returns, which first finishes the transfer.
        let pending = unsafe { Job::start(&job, queue) }?;
        let event = pending.event.clone();
        lock(&self.transfers).push(pending);
        M::done(Some(event))
    }
}

impl fmt::Debug for Scope<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Scope")
            .field("transfers", &lock(&self.transfers).len())
            .finish()
    }
}
