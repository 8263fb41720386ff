//! Converts arguments and results for the functions in [`call`](crate::call).

use std::ptr;

use cl_sys::{CL_INVALID_VALUE, CL_SUCCESS, cl_event, cl_int, cl_program, cl_uint};

pub(crate) use crate::LinkError;
use crate::error::Kind;
use crate::{Error, Owned, Result, RetainRelease};

/// The events that a command waits for, and where to put its own.
///
/// The default waits for nothing and asks for no event, which is the cheapest form.
///
/// ```
/// let mut event = std::ptr::null_mut();
/// let events = cl_core::Events { done: Some(&mut event), ..Default::default() };
/// assert!(events.wait.is_empty());
/// ```
#[derive(Debug, Default)]
pub struct Events<'a> {
    /// The command starts after these have completed.
    pub wait: &'a [cl_event],
    /// Receives the command's event on success, with a reference that the caller must release.
    pub done: Option<&'a mut cl_event>,
}

#[inline]
pub(crate) fn present<F>(call: &'static str, function: Option<F>) -> Result<F> {
    match function {
        Some(function) => Ok(function),
        None => Err(missing(call)),
    }
}

/// Out of line, or each call prepares this error before it tests for it.
#[cold]
#[inline(never)]
fn missing(call: &'static str) -> Error {
    Error::new(Kind::Missing(call))
}

#[inline]
pub(crate) fn length<T>(call: &'static str, slice: &[T]) -> Result<cl_uint> {
    cl_uint::try_from(slice.len()).map_err(|_| Error::from_code(call, CL_INVALID_VALUE))
}

/// Drivers refuse an empty list unless it is null.
#[inline]
pub(crate) fn first<T>(slice: &[T]) -> *const T {
    if slice.is_empty() {
        ptr::null()
    } else {
        slice.as_ptr()
    }
}

#[inline]
pub(crate) fn out<T>(place: Option<&mut T>) -> *mut T {
    place.map_or(ptr::null_mut(), ptr::from_mut)
}

#[inline]
pub(crate) fn check(call: &'static str, code: cl_int) -> Result<()> {
    if code == CL_SUCCESS {
        Ok(())
    } else {
        Err(Error::from_code(call, code))
    }
}

#[inline]
pub(crate) fn non_null<T>(call: &'static str, code: cl_int, result: *mut T) -> Result<*mut T> {
    check(call, code)?;
    if result.is_null() {
        return Err(Error::new(Kind::Null(call)));
    }
    Ok(result)
}

/// # Safety
///
/// `code` and `handle` are what a call that creates an object has just returned.
#[inline]
pub(crate) unsafe fn owned<T>(
    call: &'static str,
    code: cl_int,
    handle: *mut T,
) -> Result<Owned<*mut T>>
where
    *mut T: RetainRelease,
{
    let handle = non_null(call, code, handle)?;
    // SAFETY: a call that succeeds hands its caller one reference.
    Ok(unsafe { Owned::from_raw(handle) })
}

/// # Safety
///
/// `code` and `program` are what `clLinkProgram` has just returned.
pub(crate) unsafe fn linked(
    call: &'static str,
    code: cl_int,
    program: cl_program,
) -> Result<Owned<cl_program>, LinkError> {
    // SAFETY: a program that is not null comes with a reference, even when the link failed.
    let program = unsafe { owned(call, CL_SUCCESS, program) };
    match check(call, code) {
        Ok(()) => Ok(program?),
        Err(error) => Err(LinkError {
            error,
            program: program.ok(),
        }),
    }
}
