//! Creating a queue.

use std::sync::Arc;

use cl_core::{
    Version, call,
    cl_sys::{self, cl_queue_properties, ext::KhrCreateCommandQueue},
    types::QueueProperties,
};

use super::{Observer, Queue, QueueCore};
use crate::{Context, Device, Result, context::Held};

/// How urgent a queue's work is beside that of the device's other queues.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Priority {
    /// Runs last.
    Low = cl_sys::CL_QUEUE_PRIORITY_LOW_KHR,
    /// The default.
    Medium = cl_sys::CL_QUEUE_PRIORITY_MED_KHR,
    /// Runs first.
    High = cl_sys::CL_QUEUE_PRIORITY_HIGH_KHR,
}

/// How much power a queue's work may draw.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Throttle {
    /// Saves energy.
    Low = cl_sys::CL_QUEUE_THROTTLE_LOW_KHR,
    /// The default.
    Medium = cl_sys::CL_QUEUE_THROTTLE_MED_KHR,
    /// Runs at full speed.
    High = cl_sys::CL_QUEUE_THROTTLE_HIGH_KHR,
}

/// Collects the device and options of a [`Queue`].
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let queue = Queue::builder(&context).device(&context.devices()[0]).profiling().build()?;
/// assert!(queue.properties()?.contains(QueueProperties::PROFILING_ENABLE));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct QueueBuilder {
    context: Context,
    device: Device,
    properties: QueueProperties,
    priority: Option<Priority>,
    throttle: Option<Throttle>,
    pub(crate) observer: Option<Arc<dyn Observer>>,
}

impl QueueBuilder {
    pub(super) fn new(context: &Context) -> Self {
        Self {
            context: context.clone(),
            device: context.devices()[0].clone(),
            properties: QueueProperties::empty(),
            priority: None,
            throttle: None,
            observer: None,
        }
    }

    /// Chooses one of the context's devices, in place of the first.
    pub fn device(mut self, device: &Device) -> Self {
        self.device = device.clone();
        self
    }

    /// Makes [`Event::profile`](crate::Event::profile) available.
    pub fn profiling(mut self) -> Self {
        self.properties |= QueueProperties::PROFILING_ENABLE;
        self
    }

    /// Hints at the queue's priority, through `cl_khr_priority_hints`.
    pub fn priority(mut self, priority: Priority) -> Self {
        self.priority = Some(priority);
        self
    }

    /// Hints at the queue's power use, through `cl_khr_throttle_hints`.
    pub fn throttle(mut self, throttle: Throttle) -> Self {
        self.throttle = Some(throttle);
        self
    }

    /// Lets the device run the queue's commands in any order.
    ///
    /// Memory that comes from or goes to another queue is still ordered automatically, and a
    /// new object is ready before any later command.
    ///
    /// # Safety
    /// Any two commands on this queue that use the same memory, one of them writing, are ordered
    /// by a [wait list](Queue::after) or a [barrier](Queue::barrier). Blocking transfers and
    /// mapping count as commands.
    pub unsafe fn out_of_order(mut self) -> Self {
        self.properties |= QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE;
        self
    }

    /// Creates the queue.
    ///
    /// # Errors
    /// Fails if the device is not in the context or lacks an option, or the driver refuses.
    #[doc(
        alias = "clCreateCommandQueue",
        alias = "clCreateCommandQueueWithProperties"
    )]
    pub fn build(self) -> Result<Queue> {
        let Self {
            context,
            device,
            properties,
            ..
        } = &self;
        context.core.require_member(device)?;
        if properties.contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE)
            && !device.queue_on_host_properties()?.contains(*properties)
        {
            return Err(device.unsupported("out-of-order queues"));
        }
        let hints = self.hints()?;
        let list = [
            &[cl_sys::CL_QUEUE_PROPERTIES.into(), properties.bits()],
            &hints[..],
            &[0],
        ]
        .concat();
        let (raw_context, raw_device) = (context.as_raw(), device.as_raw());
        // SAFETY: the device is in the live context and has the call; the list is terminated.
        let handle = unsafe {
            if hints.is_empty() {
                // Deprecated, but the only form that every version and library has.
                call::create_command_queue(raw_context, raw_device, properties.bits())
            } else if device.api_version() >= Version::V2_0 {
                call::create_command_queue_with_properties(raw_context, raw_device, list.as_ptr())
            } else {
                let table = device.platform().extension::<KhrCreateCommandQueue>()?;
                call::create_command_queue_with_properties_khr(
                    &table,
                    raw_context,
                    raw_device,
                    list.as_ptr(),
                )
            }
        }?;
        let core = QueueCore::new(
            Held::new(handle, &context.core),
            self.device,
            self.properties,
            self.observer,
            false,
        )?;
        Ok(core.public())
    }

    fn hints(&self) -> Result<Vec<cl_queue_properties>> {
        let mut list = Vec::new();
        if let Some(priority) = self.priority {
            self.device.require_extension("cl_khr_priority_hints")?;
            list.extend([cl_sys::CL_QUEUE_PRIORITY_KHR, priority as _]);
        }
        if let Some(throttle) = self.throttle {
            self.device.require_extension("cl_khr_throttle_hints")?;
            list.extend([cl_sys::CL_QUEUE_THROTTLE_KHR, throttle as _]);
        }
        Ok(list)
    }
}
