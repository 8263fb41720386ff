//! The addresses of all the SVM in the process.
//!
//! A guard of SVM is a host slice like any other to its user. A driver that is given that address
//! takes it for the device's memory, which does not hold what the host has written.

use std::sync::{
    Mutex,
    atomic::{AtomicBool, Ordering},
};

use crate::util::{Addresses, lock};

/// They are all of one group.
static RANGES: Mutex<Addresses> = Mutex::new(Addresses::new());
/// Spares programs with no SVM the lock.
static ANY: AtomicBool = AtomicBool::new(false);

/// Says whether a host slice at this address is SVM, of any context. Such a slice must be copied
/// before a driver is given it.
#[inline]
pub(crate) fn is_in_mapping(address: usize) -> bool {
    ANY.load(Ordering::Relaxed) && lock(&RANGES).contains(0, address)
}

pub(super) fn add(start: usize, len: usize) {
    let mut ranges = lock(&RANGES);
    ranges.add(0, start, len);
    ANY.store(true, Ordering::Relaxed);
}

pub(super) fn remove(start: usize) {
    let mut ranges = lock(&RANGES);
    ranges.remove(0, start);
    ANY.store(!ranges.is_empty(), Ordering::Relaxed);
}
