//! The state behind a queue, which events and memory refer to.

use std::sync::{Arc, Mutex, Weak};

use cl_core::{Owned, call, cl_sys::cl_command_queue, info, types::QueueProperties};

use super::{
    Ending, Plain, Queue,
    submit::{UNRECORDED, mark},
};
use crate::{
    Device, Error, Event, Result,
    context::{ContextCore, Held},
    timeline::Track,
    util::{lock, report},
};

/// Its address is the queue's identity for [`Tracker`](super::Tracker).
pub(crate) struct QueueCore {
    handle: Held<cl_command_queue>,
    pub(crate) device: Device,
    pub(crate) out_of_order: bool,
    /// The device's local memory in bytes, kept for the check at each launch.
    pub(crate) local_memory: u64,
    pub(super) recorder: Option<Track>,
    /// Alive while a [`Queue`] is, through which alone memory is used.
    handles: Mutex<Weak<()>>,
}

impl QueueCore {
    pub(super) fn new(
        handle: Held<cl_command_queue>,
        device: Device,
        properties: QueueProperties,
        recorder: Option<Track>,
    ) -> Result<Arc<Self>> {
        let out_of_order = properties.contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let local_memory = device.local_mem_size()?;
        Ok(Arc::new(Self {
            handle,
            device,
            out_of_order,
            local_memory,
            recorder,
            handles: Mutex::default(),
        }))
    }

    pub(crate) fn adopt(handle: Owned<cl_command_queue>) -> Result<Arc<Self>> {
        let raw = handle.as_raw();
        // SAFETY: `handle` keeps the queue alive, and the queue its context and device.
        let (context, device, properties) = unsafe {
            (
                ContextCore::of(info::queue::context(raw)?)?,
                Device::from_raw_retained(info::queue::device(raw)?)?,
                info::queue::properties(raw)?,
            )
        };
        if properties.contains(QueueProperties::ON_DEVICE) {
            return Err(Error::invalid(
                "an on-device queue takes no commands from the host",
            ));
        }
        Self::new(Held::new(handle, &context), device, properties, None)
    }

    /// Returns the handle that users hold.
    pub(crate) fn public(self: &Arc<Self>) -> Queue {
        let context = self.context().public();
        let mut handles = lock(&self.handles);
        let alive = handles.upgrade().unwrap_or_default();
        *handles = Arc::downgrade(&alive);
        Queue {
            core: self.clone(),
            context,
            alive,
            mode: Plain,
        }
    }

    /// Whether no [`Queue`] is left. One made later sees what this thread has written so far.
    pub(super) fn is_abandoned(&self) -> bool {
        lock(&self.handles).strong_count() == 0
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_command_queue {
        self.handle.raw()
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextCore> {
        &self.handle.context
    }

    pub(crate) fn flush(self: &Arc<Self>) -> Result<()> {
        let gates = &self.context().gates;
        if gates.is_gated() && self.device.quirks().flush_runs_the_queue {
            gates.drop_when_clear(LateFlush(self.clone()));
            return Ok(());
        }
        // SAFETY: `self` keeps the queue alive.
        Ok(unsafe { call::flush(self.raw()) }?)
    }

    pub(crate) fn marker(
        self: &Arc<Self>,
        wait: &[Event],
        ending: Ending,
    ) -> Result<Option<Event>> {
        self.submit(UNRECORDED, wait, ending, &[], mark)
    }

    pub(crate) fn barrier(
        self: &Arc<Self>,
        wait: &[Event],
        ending: Ending,
    ) -> Result<Option<Event>> {
        // SAFETY: the slot holds a live queue and live events.
        self.submit(UNRECORDED, wait, ending, &[], |slot| unsafe {
            call::enqueue_barrier_with_wait_list(slot.queue, slot.events)
        })
    }

    /// Makes the next command wait for the earlier ones, as it does anyway on an in-order queue.
    pub(crate) fn fence(self: &Arc<Self>) -> Result<()> {
        if self.out_of_order {
            self.barrier(&[], Ending::Unseen).map(drop)
        } else {
            Ok(())
        }
    }
}

/// Flushes a queue when dropped.
struct LateFlush(Arc<QueueCore>);

impl Drop for LateFlush {
    fn drop(&mut self) {
        report("flushing after a user event", self.0.flush());
    }
}
