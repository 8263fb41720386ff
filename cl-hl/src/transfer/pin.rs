//! Host memory that the driver has locked in place, which a device reaches at the link's speed.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use cl_core::{Events, call, types::MapFlags, types::MemFlags};

use super::copy::Address;
use crate::{
    BufferBuilder, Error, Result,
    context::ContextCore,
    memory::Memory,
    queue::QueueCore,
    util::{lock, report},
};

/// Every live pin: from its context and first address, to its end.
static PINNED: Mutex<BTreeMap<(usize, usize), usize>> = Mutex::new(BTreeMap::new());

/// A buffer in host memory that stays mapped, and that no command names. It is not initialised.
pub(super) struct Pin {
    pub(super) first: Address,
    pub(super) bytes: usize,
    memory: Memory,
    queue: Arc<QueueCore>,
}

impl Pin {
    /// Allocates `len` elements, or one byte, through a queue that never waits on users' work.
    pub(super) fn new<T>(queue: Arc<QueueCore>, len: usize) -> Result<Self> {
        let (context, null) = (queue.context(), std::ptr::null_mut());
        // SAFETY: no host memory is given.
        let memory = unsafe {
            BufferBuilder::new().allocate::<T>(context, len, MemFlags::ALLOC_HOST_PTR, null)
        }?;
        let bytes = (len * size_of::<T>()).max(1);
        let flags = MapFlags::WRITE_INVALIDATE_REGION.bits();
        // SAFETY: the range is inside the buffer, which is of the queue's context.
        let first = unsafe {
            let events = Events::default();
            call::enqueue_map_buffer(queue.raw(), memory.raw(), true, flags, 0, bytes, events)
        }?;
        if first.is_null() {
            return Err(Error::invalid("the driver mapped pinned memory at null"));
        }
        lock(&PINNED).insert(key(context, first.addr()), first.addr() + bytes);
        Ok(Self {
            first: Address(first.cast()),
            bytes,
            memory,
            queue,
        })
    }

    /// Whether `address` lies in a pin of the context.
    pub(super) fn covers(context: &ContextCore, address: usize) -> bool {
        lock(&PINNED)
            .range(key(context, 0)..=key(context, address))
            .next_back()
            .is_some_and(|(_, &end)| address < end)
    }
}

fn key(context: &ContextCore, address: usize) -> (usize, usize) {
    (context.raw().addr(), address)
}

impl Drop for Pin {
    fn drop(&mut self) {
        lock(&PINNED).remove(&key(self.queue.context(), self.first.0.addr()));
        let (queue, first) = (self.queue.raw(), self.first.0.cast());
        // These calls are direct, because a poisoned context must give its memory back too.
        // SAFETY: the address is the buffer's mapping, which its owner has finished with.
        let unmapped = unsafe {
            call::enqueue_unmap_mem_object(queue, self.memory.raw(), first, Events::default())
                .and_then(|()| call::finish(queue))
        };
        report("unmapping pinned memory", unmapped.map_err(Error::from));
    }
}
