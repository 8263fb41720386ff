//! Host memory that the driver has locked in place, which a device reaches at the link's speed.

use std::{
    ptr,
    sync::{Arc, Mutex},
};

use cl_core::{Events, Owned, call, types::MapFlags, types::MemFlags};

use crate::{
    BufferBuilder, Error, Result,
    context::ContextCore,
    memory::Memory,
    queue::QueueCore,
    util::{Addresses, lock, report},
};

/// Every live pin, grouped by its context.
static PINNED: Mutex<Addresses> = Mutex::new(Addresses::new());

/// A buffer in host memory that stays mapped, and that no command names. It is not initialised.
pub(super) struct Pin {
    first: *mut u8,
    pub(super) bytes: usize,
    memory: Memory,
    queue: Arc<QueueCore>,
}

// SAFETY: it owns the memory at the address, and any thread may unmap it.
unsafe impl Send for Pin {}
// SAFETY: a shared reference can only read the address.
unsafe impl Sync for Pin {}

impl Pin {
    /// Allocates `len` elements, or one byte, through a queue that never waits on users' work.
    pub(super) fn new<T>(queue: Arc<QueueCore>, len: usize) -> Result<Self> {
        let (context, null) = (queue.context(), ptr::null_mut());
        // SAFETY: no host memory is given.
        let memory = unsafe {
            BufferBuilder::new().allocate::<T>(context, len, MemFlags::ALLOC_HOST_PTR, null)
        }?;
        let bytes = (len * size_of::<T>()).max(1);
        let mut pin = Self {
            first: ptr::null_mut(),
            bytes,
            memory,
            queue,
        };
        let (queue, buffer) = (pin.queue.raw(), pin.memory.raw());
        let flags = MapFlags::WRITE_INVALIDATE_REGION.bits();
        // SAFETY: the range is inside the buffer, which is of the queue's context.
        complete(|events| unsafe {
            call::enqueue_map_buffer(queue, buffer, false, flags, 0, bytes, events)
                .map(|first| pin.first = first.cast())
        })?;
        let first = pin.first.addr();
        if first == 0 {
            return Err(Error::invalid("the driver mapped pinned memory at null"));
        }
        lock(&PINNED).add(pin.queue.context().raw().addr(), first, bytes);
        Ok(pin)
    }

    pub(super) fn first(&self) -> *mut u8 {
        self.first
    }

    /// Whether `address` lies in a pin of the context.
    pub(super) fn covers(context: &ContextCore, address: usize) -> bool {
        lock(&PINNED).contains(context.raw().addr(), address)
    }
}

/// Enqueues a command and waits for it. These calls are direct, because a poisoned context must
/// give its memory back too.
fn complete(enqueue: impl FnOnce(Events<'_>) -> cl_core::Result<()>) -> Result<()> {
    let mut event = ptr::null_mut();
    let done = Some(&mut event);
    enqueue(Events { wait: &[], done })?;
    // SAFETY: a successful call gives the caller one reference to its event.
    unsafe {
        let _event = Owned::from_raw(event);
        Ok(call::wait_for_events(&[event])?)
    }
}

impl Drop for Pin {
    fn drop(&mut self) {
        if self.first.is_null() {
            return;
        }
        lock(&PINNED).remove(self.queue.context().raw().addr(), self.first.addr());
        let (queue, buffer) = (self.queue.raw(), self.memory.raw());
        // SAFETY: the address is the buffer's mapping, which its owner has finished with.
        let unmapped = complete(|events| unsafe {
            call::enqueue_unmap_mem_object(queue, buffer, self.first.cast(), events)
        });
        report("unmapping pinned memory", unmapped);
    }
}
