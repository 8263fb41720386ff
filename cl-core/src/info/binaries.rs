//! The one query whose answer goes to memory that the caller lays out.

use std::ptr;

use cl_sys::{CL_PROGRAM_BINARIES, cl_program};

use super::Queryable;
use crate::{Error, Result, call};

/// Gives the binary for each of the program's [`devices`](super::program::devices), in their order.
///
/// It is empty for a device that has none.
///
/// # Errors
///
/// The driver refuses the query, or reports a size that cannot be allocated.
///
/// # Safety
///
/// The program is live, and is not being built meanwhile.
#[doc(alias = "CL_PROGRAM_BINARIES")]
pub unsafe fn binaries(program: cl_program) -> Result<Vec<Vec<u8>>> {
    let mut binaries = Vec::new();
    // SAFETY: the caller vouches for the program.
    for size in unsafe { super::program::binary_sizes(program)? } {
        let mut binary = Vec::new();
        binary
            .try_reserve_exact(size)
            .map_err(|_| Error::malformed(cl_program::CALL, format!("a binary of {size} bytes")))?;
        binary.resize(size, 0);
        binaries.push(binary);
    }
    if binaries.iter().all(Vec::is_empty) {
        return Ok(binaries);
    }
    let mut places: Vec<*mut u8> = binaries
        .iter_mut()
        .map(|binary| {
            if binary.is_empty() {
                ptr::null_mut()
            } else {
                binary.as_mut_ptr()
            }
        })
        .collect();
    let (size, value) = (size_of_val(&*places), places.as_mut_ptr().cast());
    // SAFETY: each place has the room that the driver asked for, and it skips a null one.
    unsafe { call::get_program_info(program, CL_PROGRAM_BINARIES, size, value, ptr::null_mut())? };
    Ok(binaries)
}
