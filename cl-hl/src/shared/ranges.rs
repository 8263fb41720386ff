//! The addresses of all the SVM in the process.
//!
//! A guard of SVM is a host slice like any other to its user. A driver that is given that address
//! takes it for the device's memory, which does not hold what the host has written.

use std::{
    collections::BTreeMap,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use crate::util::lock;

/// The length of each allocation, by its address.
static RANGES: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());
/// Spares programs with no SVM the lock.
static ANY: AtomicBool = AtomicBool::new(false);

/// Says whether a host slice at this address is SVM, of any context. Such a slice must be copied
/// before a driver is given it.
#[inline]
pub(crate) fn is_in_mapping(address: usize) -> bool {
    ANY.load(Ordering::Relaxed)
        && (lock(&RANGES).range(..=address).next_back())
            .is_some_and(|(start, len)| address - start < *len)
}

pub(super) fn add(start: usize, len: usize) {
    let mut ranges = lock(&RANGES);
    ranges.insert(start, len);
    ANY.store(true, Ordering::Relaxed);
}

pub(super) fn remove(start: usize) {
    let mut ranges = lock(&RANGES);
    ranges.remove(&start);
    ANY.store(!ranges.is_empty(), Ordering::Relaxed);
}
