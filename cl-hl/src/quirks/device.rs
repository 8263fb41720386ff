//! Work-arounds for drivers' faults in listing and splitting devices.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Device, Result};

/// Lets one thread at a time list platforms or devices.
///
/// PoCL sets its devices up during the first listing, and meanwhile tells other threads that it has
/// none, or hands them one that is half made.
pub(crate) fn listing_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Tells whether `clCreateSubDevices` may be called with `scheme`.
///
/// Rusticl leaves that entry point null, so the call kills the process instead of failing.
pub(crate) fn can_partition(device: &Device, scheme: isize) -> Result<bool> {
    Ok(device.partition_max_sub_devices()? > 0 && device.partition_properties()?.contains(&scheme))
}
