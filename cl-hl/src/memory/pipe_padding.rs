//! Pipes on Intel's CPU runtime.

use std::{ffi::c_void, ptr, sync::Mutex};

use cl_core::{call, cl_sys::cl_mem};

use crate::{
    Result,
    context::ContextCore,
    memory::Memory,
    util::{Map, empty_map, lock},
};

/// The runtime adds a header to the packets' bytes in 32 bits. A size that wraps is accepted,
/// and crashes the first kernel.
pub(crate) const MAX_BYTES: u64 = u32::MAX as u64 - 4096;

/// The sizes that users asked for, by the address of each padded pipe, for adoption.
static ASKED_SIZES: Mutex<Map<usize, u32>> = Mutex::new(empty_map());

/// The runtime allocates `packets` slots of the size given here, but cycles through one more, of
/// the kernel's packet size. Spreading that slot over the others keeps it inside the allocation.
pub(crate) fn padded_size(context: &ContextCore, size: u32, packets: u32) -> u64 {
    let padding = if context.quirks.pipes_overrun {
        size.div_ceil(packets)
    } else {
        0
    };
    u64::from(size) + u64::from(padding)
}

/// Notes the size that a padded pipe was asked for, until the driver frees it.
pub(crate) fn remember_size(pipe: &Memory, asked: u32) -> Result<()> {
    unsafe extern "system" fn forget(pipe: cl_mem, _: *mut c_void) {
        lock(&ASKED_SIZES).remove(&pipe.addr());
    }
    // SAFETY: the pipe is live, and `forget` neither blocks for long nor calls the driver.
    unsafe { call::set_mem_object_destructor_callback(pipe.raw(), Some(forget), ptr::null_mut()) }?;
    lock(&ASKED_SIZES).insert(pipe.raw().addr(), asked);
    Ok(())
}

pub(crate) fn recall_size(pipe: &Memory) -> Option<u32> {
    lock(&ASKED_SIZES).get(&pipe.raw().addr()).copied()
}
