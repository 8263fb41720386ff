//! The types in which entry points receive C pointers.
//!
//! Each has a pointer's ABI. [`In`] and [`Out`] come only from a caller who has promised to keep
//! OpenCL's rules, which is what makes their methods safe.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null_mut, without_provenance_mut};

use bytemuck::NoUninit;
use cl_hl::cl_core::cl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_int};

/// A value, or the status to return.
pub(super) type Outcome<T = ()> = Result<T, cl_int>;

/// Fails with `status` unless `condition` holds.
pub(super) fn require(condition: bool, status: cl_int) -> Outcome {
    if condition { Ok(()) } else { Err(status) }
}

/// The status that an entry point returns for `outcome`.
pub(super) fn status(outcome: Outcome) -> cl_int {
    outcome.err().unwrap_or(CL_SUCCESS)
}

/// A handle: the number of a platform and a serial number within it. None is ever used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(super) struct Id(*mut c_void);

// SAFETY: the pointer is only a number; nothing is behind it.
unsafe impl Send for Id {}
// SAFETY: as for `Send`.
unsafe impl Sync for Id {}

impl Id {
    pub(super) const NULL: Self = Self(null_mut());

    pub(super) fn new(world: usize, serial: usize) -> Self {
        Self(without_provenance_mut((world + 1) << 32 | serial << 4))
    }

    pub(super) fn of<T>(handle: *mut T) -> Self {
        Self(handle.cast())
    }

    pub(super) fn raw<T>(self) -> *mut T {
        self.0.cast()
    }

    pub(super) fn world(self) -> Option<usize> {
        (self.0.addr() >> 32).checked_sub(1)
    }

    pub(super) fn bytes(self) -> Vec<u8> {
        bytes(self.0.addr())
    }
}

/// An address in the caller's memory or the driver's, or the caller's `user_data`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(transparent)]
pub(super) struct Ptr(pub(super) *mut u8);

// SAFETY: OpenCL lets a driver use these addresses from any thread.
unsafe impl Send for Ptr {}
// SAFETY: as for `Send`.
unsafe impl Sync for Ptr {}

impl Ptr {
    pub(super) const NULL: Self = Self(null_mut());

    pub(super) fn plus(self, offset: usize) -> Self {
        Self(self.0.wrapping_add(offset))
    }
}

/// Null, or values that the caller passes in.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct In<T>(*const T);

impl<T: Copy> In<T> {
    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    /// The first `count` values; none when null.
    pub(super) fn iter(self, count: usize) -> impl Iterator<Item = T> + Clone {
        // SAFETY: the caller passed as many values as OpenCL says, which is what `count` is.
        (0..if self.is_null() { 0 } else { count })
            .map(move |index| unsafe { self.0.add(index).read_unaligned() })
    }

    pub(super) fn list(self, count: u32) -> Vec<T> {
        self.iter(count as usize).collect()
    }

    pub(super) fn get(self) -> Outcome<T> {
        self.iter(1).next().ok_or(CL_INVALID_VALUE)
    }

    pub(super) fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    /// A list of keys and values, with its closing zero; nothing when null.
    pub(super) fn properties(self) -> Vec<T>
    where
        T: Default + PartialEq,
    {
        let end = self
            .iter(usize::MAX)
            .step_by(2)
            .position(|key| key == T::default());
        self.iter(end.map_or(0, |pairs| 2 * pairs + 1)).collect()
    }
}

impl In<c_char> {
    /// The text up to a NUL; empty when null.
    pub(super) fn text(self) -> String {
        let text = if self.is_null() {
            c""
        } else {
            // SAFETY: the caller passed a C string.
            unsafe { CStr::from_ptr(self.0) }
        };
        text.to_string_lossy().into()
    }
}

/// The value under `key` in a list of properties.
pub(super) fn property(properties: &[u64], key: u32) -> Option<u64> {
    properties
        .as_chunks::<2>()
        .0
        .iter()
        .find(|pair| pair[0] == key.into())
        .map(|pair| pair[1])
}

/// Null, or space for values that the caller gets back.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub(super) struct Out<T>(*mut T);

impl<T: Copy> Out<T> {
    pub(super) fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub(super) fn set(self, value: T) {
        self.fill(&[value], 1);
    }

    /// Writes as many of `values` as `space` allows.
    pub(super) fn fill(self, values: &[T], space: usize) {
        if !self.is_null() {
            // SAFETY: the caller stated this space, in memory that is not the driver's.
            unsafe {
                self.0.cast::<u8>().copy_from(
                    values.as_ptr().cast(),
                    size_of::<T>() * values.len().min(space),
                )
            };
        }
    }

    /// The same place, for the one query whose reply is written through pointers found there.
    pub(super) fn as_input<U>(self) -> In<U> {
        In(self.0.cast())
    }
}

impl Out<cl_int> {
    /// Reports the status of a call that makes an object, and returns the object or null.
    pub(super) fn made(self, outcome: Outcome<Id>) -> Id {
        self.set(status(outcome.map(drop)));
        outcome.unwrap_or(Id::NULL)
    }
}

/// A query's reply of one value.
pub(super) fn bytes<T: NoUninit>(value: T) -> Vec<u8> {
    list(&[value])
}

/// A query's reply of several values.
pub(super) fn list<T: NoUninit>(values: &[T]) -> Vec<u8> {
    bytemuck::cast_slice(values).to_vec()
}

/// A query's reply of text.
pub(super) fn text(text: &str) -> Vec<u8> {
    [text.as_bytes(), &[0]].concat()
}

/// A query's reply of a `cl_bool`.
pub(super) fn flag(value: bool) -> Vec<u8> {
    bytes(u32::from(value))
}
