//! Small helpers that several modules share.

mod collections;

use std::{
    ffi::CString,
    ops::{Bound, Range, RangeBounds},
    sync::{Mutex, MutexGuard, PoisonError},
};

use cl_core::hook::{self, Incident};

pub(crate) use self::collections::{Addresses, Map, Set, Sweeps, empty_map, sort_by};
use crate::{ErrorKind, Result, Version};

/// Locks a mutex even if a holder panicked: no state in this crate is left half-changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Sends the error of a clean-up step that has no caller to the hook.
pub(crate) fn report<T>(step: &str, result: Result<T>) {
    if let Err(error) = result {
        hook::report(Incident::CleanupFailed(format!("{step}: {error}")));
    }
}

/// Terminates text for the driver; `what` names it in the error.
pub(crate) fn c_string(what: &'static str, text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|nul| {
        ErrorKind::Nul {
            what,
            position: nul.nul_position(),
        }
        .into()
    })
}

/// Turns any kind of range into indices that lie within `len`.
pub(crate) fn resolve(range: impl RangeBounds<usize>, len: usize) -> Result<Range<usize>> {
    let start = match range.start_bound() {
        Bound::Included(&start) => start as u128,
        Bound::Excluded(&start) => start as u128 + 1,
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => end as u128 + 1,
        Bound::Excluded(&end) => end as u128,
        Bound::Unbounded => len as u128,
    };
    if start > end || end > len as u128 {
        return Err(ErrorKind::OutOfRange { start, end, len }.into());
    }
    Ok(start as usize..end as usize)
}

/// Checks that the two sides of a transfer have the same number of elements.
#[inline]
pub(crate) fn same_length(from: usize, to: usize) -> Result<()> {
    if from == to {
        Ok(())
    } else {
        Err(ErrorKind::LengthMismatch { from, to }.into())
    }
}

/// Returns `asked` if it is within `limit`.
pub(crate) fn at_most(what: &'static str, asked: u128, limit: u64) -> Result<u64> {
    if asked > u128::from(limit) {
        return Err(ErrorKind::TooLarge { what, asked, limit }.into());
    }
    Ok(asked as u64)
}

/// Checks that the version `found` has `feature`; `name` says whose version it is.
#[inline]
pub(crate) fn at_least(
    feature: &'static str,
    needed: Version,
    found: Version,
    name: impl FnOnce() -> String,
) -> Result<()> {
    if found >= needed {
        return Ok(());
    }
    Err(ErrorKind::Version {
        device: name(),
        feature,
        needed,
        found,
    }
    .into())
}

/// Implements `Send` and `Sync` for a struct, given the names of all its fields, which must be both.
///
/// That is the compiler's own rule. But contexts, queues and events hold one another, and it walks
/// those cycles anew at each use, which takes about 0.1 s for each thread or future that has a queue.
macro_rules! send_and_sync {
    ($name:ident: $($field:ident)*) => {
        // SAFETY: every field is, or else the function below does not compile.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        const _: fn(&$name) = |$name { $($field),* }| {
            fn check(_: &(impl Send + Sync)) {}
            $(check($field);)*
        };
    };
}
pub(crate) use send_and_sync;
