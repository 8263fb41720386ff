//! The handle and the commands that both kinds of semaphore share.

use std::{ffi::c_void, fmt, mem::ManuallyDrop, ptr, slice, sync::Arc};

use cl_core::{
    call,
    cl_sys::{
        CL_SEMAPHORE_TYPE_BINARY_KHR, CL_SEMAPHORE_TYPE_KHR, cl_properties, cl_semaphore_khr,
        ext::KhrSemaphore,
    },
    info::{self, Decode, Queryable},
};

use super::table;
use crate::{
    Device, Error, ErrorKind, Event, Mode, Queue, Result, context::ContextCore, util::report,
};

/// One reference to a semaphore.
struct Reference {
    raw: cl_semaphore_khr,
    table: KhrSemaphore,
}

// SAFETY: the calls on a semaphore may be made on any thread.
unsafe impl Send for Reference {}
// SAFETY: as above; a shared reference only makes queries.
unsafe impl Sync for Reference {}

impl Drop for Reference {
    fn drop(&mut self) {
        // SAFETY: the reference is ours. The driver keeps the semaphore for pending commands.
        let released = unsafe { call::release_semaphore_khr(&self.table, self.raw) };
        report("releasing a semaphore", released.map_err(Into::into));
    }
}

impl Queryable for &Reference {
    const CALL: &'static str = "clGetSemaphoreInfoKHR";

    unsafe fn get_info(
        &self,
        param: u32,
        size: usize,
        value: *mut c_void,
        size_ret: &mut usize,
    ) -> cl_core::Result<()> {
        // SAFETY: the semaphore is live, and the caller vouches for the room behind `value`.
        unsafe { call::get_semaphore_info_khr(&self.table, self.raw, param, size, value, size_ret) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Signal,
    Wait,
}

/// What both kinds of semaphore are made of.
pub(super) struct Core {
    reference: ManuallyDrop<Reference>,
    context: Arc<ContextCore>,
    pub(super) device: Device,
    /// The last operation that the driver accepted.
    pub(super) last: Operation,
}

impl Core {
    /// Creates a binary semaphore for the queue's device.
    ///
    /// # Safety
    /// The device supports the `extra` properties, whose values meet their specification.
    pub(super) unsafe fn create(queue: &Queue, extra: &[cl_properties]) -> Result<Self> {
        let (context, device) = (queue.context(), queue.device());
        let table: KhrSemaphore = table(slice::from_ref(device))?;
        if table.clReleaseSemaphoreKHR.is_none() {
            return Err(device.unsupported("clReleaseSemaphoreKHR"));
        }
        let mut list = vec![
            CL_SEMAPHORE_TYPE_KHR.into(),
            CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
        ];
        if context.devices().len() > 1 {
            let name = super::semaphore_revisions::device_list_property(device);
            list.extend([name, device.as_raw().expose_provenance() as _, 0]);
        }
        list.extend(extra.iter().chain(&[0]));
        // SAFETY: the list is terminated, and the caller vouches for its extra properties.
        let raw = unsafe {
            call::create_semaphore_with_properties_khr(&table, context.as_raw(), list.as_ptr())
        }?;
        Ok(Self::new(queue, Reference { raw, table }))
    }

    /// Adopts a reference, or with `retain` takes a new one.
    ///
    /// # Safety
    /// `raw` is a live semaphore of the queue's context and device.
    pub(super) unsafe fn adopt(queue: &Queue, raw: cl_semaphore_khr, retain: bool) -> Result<Self> {
        let table = table(slice::from_ref(queue.device()))?;
        if retain {
            // SAFETY: the caller keeps the semaphore alive.
            unsafe { call::retain_semaphore_khr(&table, raw) }?;
        }
        Ok(Self::new(queue, Reference { raw, table }))
    }

    fn new(queue: &Queue, reference: Reference) -> Self {
        Self {
            reference: ManuallyDrop::new(reference),
            context: queue.core.context().clone(),
            device: queue.device().clone(),
            last: Operation::Wait,
        }
    }

    pub(super) fn raw(&self) -> cl_semaphore_khr {
        self.reference.raw
    }

    /// Takes a reference for the caller of `into_raw`, or reports the failure and gives null.
    pub(super) fn hand_over(&self) -> cl_semaphore_khr {
        // SAFETY: `self` keeps the semaphore alive.
        let retained = unsafe { call::retain_semaphore_khr(&self.reference.table, self.raw()) };
        let handed = retained.as_ref().map_or(ptr::null_mut(), |()| self.raw());
        report("into_raw", retained.map_err(Into::into));
        handed
    }

    pub(super) fn query<T: Decode>(&self, param: u32) -> Result<T> {
        // SAFETY: `self` keeps the semaphore alive, and none of its queries reads its output.
        Ok(unsafe { info::query(&*self.reference, param) }?)
    }

    pub(super) fn check_queue<M: Mode>(&self, queue: &Queue<M>) -> Result<()> {
        if !Arc::ptr_eq(&self.context, queue.core.context()) {
            return Err(ErrorKind::ForeignContext { what: "semaphore" }.into());
        }
        if *queue.device() != self.device {
            let (own, other) = (self.device.label(), queue.device().label());
            return Err(Error::invalid(format!(
                "the semaphore is for device \"{own}\", but the queue is for \"{other}\""
            )));
        }
        Ok(())
    }

    /// Enqueues an operation behind the queue's earlier commands. Follow it with [`publish`].
    ///
    /// # Safety
    /// The semaphore's signals and waits alternate.
    pub(super) unsafe fn enqueue<M: Mode>(
        &mut self,
        queue: &Queue<M>,
        operation: Operation,
        payload: Option<u64>,
    ) -> Result<Event> {
        self.check_queue(queue)?;
        queue.core.fence()?;
        let (label, enqueue): (_, unsafe fn(_, _, _, _, cl_core::Events<'_>) -> _) = match operation
        {
            Operation::Signal => ("signal semaphore", call::enqueue_signal_semaphores_khr),
            Operation::Wait => ("wait for semaphore", call::enqueue_wait_semaphores_khr),
        };
        let (table, raw) = (&self.reference.table, [self.reference.raw]);
        let payload = payload.as_ref().map_or(ptr::null(), ptr::from_ref);
        queue.enqueue_with_event(label, &[], |slot| {
            // SAFETY: the semaphore is live and of this device, and the caller vouches for its state.
            unsafe { enqueue(table, slot.queue, &raw[..], payload, slot.events) }
                .map(|()| self.last = operation)
        })
    }
}

/// Keeps later commands behind an operation, and sends it off so that other queues see it.
pub(super) fn publish<M: Mode>(queue: &Queue<M>, operation: Event) -> Result<M::Done> {
    queue.core.fence()?;
    operation.flush()?;
    M::done(Some(operation))
}

impl Drop for Core {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let reference = unsafe { ManuallyDrop::take(&mut self.reference) };
        self.context.release(reference);
    }
}

impl fmt::Debug for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} on {:?}", self.raw(), self.device.label())
    }
}
