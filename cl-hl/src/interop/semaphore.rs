//! Binary semaphores, through `cl_khr_semaphore`, whose misuse is an error.

use cl_core::cl_sys::{
    CL_SEMAPHORE_PAYLOAD_KHR, CL_SEMAPHORE_PROPERTIES_KHR, CL_SEMAPHORE_REFERENCE_COUNT_KHR,
    cl_properties, cl_semaphore_khr,
};

use super::semaphore_core::{Core, Operation, publish};
use crate::{Error, Event, Mode, Queue, Result};

/// A reusable signal from one queue to another of the same device.
///
/// OpenCL leaves two signals or two waits in a row undefined. Here they are an error, and each
/// signal runs after the wait before it, whichever queues they are on. For a signal to or from
/// another API, see [`ExternalSemaphore`](crate::ExternalSemaphore).
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let (producer, consumer) = (Queue::new(&context)?, Queue::new(&context)?);
/// if producer.device().has_extension("cl_khr_semaphore") {
///     let mut ready = Semaphore::new(&producer)?;
///     producer.signal(&mut ready)?;
///     consumer.wait_signal(&mut ready)?;
///     consumer.finish()?;
/// }
/// # else { println!("skipped: the device lacks cl_khr_semaphore") }
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
#[doc(alias = "cl_semaphore_khr")]
pub struct Semaphore {
    core: Core,
    last_wait: Option<Event>,
}

impl Semaphore {
    /// Creates a semaphore, not signalled, for the queues of this one's context and device.
    ///
    /// # Errors
    /// Fails if the device lacks `cl_khr_semaphore`, or the driver refuses.
    #[doc(alias = "clCreateSemaphoreWithPropertiesKHR")]
    pub fn new(queue: &Queue) -> Result<Self> {
        // SAFETY: there are no extra properties.
        unsafe { Core::create(queue, &[]) }.map(Self::of)
    }

    fn of(core: Core) -> Self {
        let last_wait = None;
        Self { core, last_wait }
    }

    /// Says whether a signal has been enqueued that no wait has been enqueued for.
    pub fn has_signal(&self) -> bool {
        self.core.last == Operation::Signal
    }

    /// Returns the driver's state for it: 1 once a signal has run, and 0 once a wait has.
    ///
    /// # Errors
    /// Fails if the query does.
    #[doc(alias = "clGetSemaphoreInfoKHR", alias = "CL_SEMAPHORE_PAYLOAD_KHR")]
    pub fn payload(&self) -> Result<u64> {
        self.core.query(CL_SEMAPHORE_PAYLOAD_KHR)
    }

    /// Returns the property list that it was created with.
    ///
    /// # Errors
    /// Fails if the query does.
    #[doc(alias = "CL_SEMAPHORE_PROPERTIES_KHR")]
    pub fn properties(&self) -> Result<Vec<cl_properties>> {
        self.core.query(CL_SEMAPHORE_PROPERTIES_KHR)
    }

    /// Returns the driver's reference count, which is only good for finding leaks.
    ///
    /// # Errors
    /// Fails if the query does.
    #[doc(alias = "CL_SEMAPHORE_REFERENCE_COUNT_KHR")]
    pub fn reference_count(&self) -> Result<u32> {
        self.core.query(CL_SEMAPHORE_REFERENCE_COUNT_KHR)
    }

    /// Returns the `cl_semaphore_khr` without taking a reference.
    pub fn as_raw(&self) -> cl_semaphore_khr {
        self.core.raw()
    }

    /// Hands a reference over to the caller; null, and the [hook](crate::hook) is told, if the
    /// driver refuses it.
    #[must_use = "the reference leaks unless it is released"]
    pub fn into_raw(self) -> cl_semaphore_khr {
        self.core.hand_over()
    }

    /// Adopts the caller's reference. The queue says which platform's entry points serve it.
    ///
    /// # Errors
    /// Fails if the queue's device lacks `cl_khr_semaphore`.
    ///
    /// # Safety
    /// `raw` is a live binary semaphore of the queue's context and device, and the caller owns a
    /// reference that it will not release. It is not signalled, no command on it is pending, and
    /// nothing else signals it or waits on it.
    #[doc(alias = "clReleaseSemaphoreKHR")]
    pub unsafe fn from_raw(queue: &Queue, raw: cl_semaphore_khr) -> Result<Self> {
        // SAFETY: the caller's contract includes that of `adopt`.
        unsafe { Core::adopt(queue, raw, false) }.map(Self::of)
    }

    /// Takes a new reference to a `cl_semaphore_khr`.
    ///
    /// # Errors
    /// As [`from_raw`](Self::from_raw), and if the driver cannot retain it.
    ///
    /// # Safety
    /// As `from_raw`, but the caller keeps its reference.
    #[doc(alias = "clRetainSemaphoreKHR")]
    pub unsafe fn from_raw_retained(queue: &Queue, raw: cl_semaphore_khr) -> Result<Self> {
        // SAFETY: the caller's contract includes that of `adopt`.
        unsafe { Core::adopt(queue, raw, true) }.map(Self::of)
    }

    fn alternate<M: Mode>(&mut self, queue: &Queue<M>, operation: Operation) -> Result<M::Done> {
        self.core.check_queue(queue)?;
        if self.core.last == operation {
            return Err(Error::invalid(match operation {
                Operation::Signal => "the semaphore already has a signal that nothing waits for",
                Operation::Wait => "the semaphore has no signal to wait for: enqueue that first",
            }));
        }
        // Otherwise a signal could overtake the last wait, or a wait take that one's signal.
        queue.plain().wait_for(self.last_wait.as_slice())?;
        // SAFETY: operations alternate, and this one runs after the last wait.
        let event = unsafe { self.core.enqueue(queue, operation, None) }?;
        if operation == Operation::Wait {
            self.last_wait = Some(event.clone());
        }
        publish(queue, event)
    }
}

impl<M: Mode> Queue<M> {
    /// Signals a semaphore once the earlier commands have ended.
    ///
    /// # Errors
    /// Fails if it [has a signal](Semaphore::has_signal) already, is of another device, or the
    /// command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueSignalSemaphoresKHR")]
    pub fn signal(&self, semaphore: &mut Semaphore) -> Result<M::Done> {
        semaphore.alternate(self, Operation::Signal)
    }

    /// Holds later commands back until the semaphore's signal has run, and uses that signal up.
    ///
    /// # Errors
    /// Fails unless it [has a signal](Semaphore::has_signal), if it is of another device, or if
    /// the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueWaitSemaphoresKHR")]
    pub fn wait_signal(&self, semaphore: &mut Semaphore) -> Result<M::Done> {
        semaphore.alternate(self, Operation::Wait)
    }
}
