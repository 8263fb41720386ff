//! The state that all objects of one driver context share.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use cl_core::{
    Owned, Status, Version, call,
    cl_sys::{CL_COMPLETE, cl_command_queue, cl_context, cl_event},
    info,
};

use super::{
    Attachments, Context, admit::Enqueues, builder::ErrorCallback, deferred::Deferred,
    health::Health, user_events::UserEvents,
};
use crate::{
    Device, Error, Quirks, Result,
    queue::QueueCore,
    util::{Map, empty_map, lock},
    worker,
};

/// Live objects by their handle's address, so that one that is adopted joins its known state.
pub(crate) struct Registry<T>(Mutex<Map<usize, Weak<T>>>);

impl<T> Registry<T> {
    const fn new() -> Self {
        Self(Mutex::new(empty_map()))
    }

    pub(crate) fn get(&self, address: usize) -> Option<Arc<T>> {
        lock(&self.0).get(&address)?.upgrade()
    }

    /// Returns `fresh`, unless another thread has just added the same object.
    pub(crate) fn add(&self, address: usize, fresh: Arc<T>) -> Arc<T> {
        let mut live = lock(&self.0);
        let entry = live.entry(address).or_default();
        let known = entry.upgrade();
        if known.is_none() {
            *entry = Arc::downgrade(&fresh);
        }
        drop(live);
        known.unwrap_or(fresh)
    }

    /// Removes the entry at `address` if it is that of `object`.
    pub(crate) fn remove(&self, address: usize, object: &T) {
        let mut live = lock(&self.0);
        if (live.get(&address)).is_some_and(|it| std::ptr::eq(it.as_ptr(), object)) {
            live.remove(&address);
        }
    }

    fn all(&self) -> Vec<Arc<T>> {
        lock(&self.0).values().filter_map(Weak::upgrade).collect()
    }
}

static CONTEXTS: Registry<ContextCore> = Registry::new();

/// What children keep alive.
pub(crate) struct ContextCore {
    /// Every on-device queue that has been a default, since any running kernel may be using one.
    pub(crate) default_device_queues: Mutex<Vec<Owned<cl_command_queue>>>,
    pub(crate) health: Health,
    complete_event: OnceLock<Owned<cl_event>>,
    /// Released after the objects above.
    handle: Owned<cl_context>,
    /// Never empty.
    pub(crate) devices: Vec<Device>,
    /// Those of every device, since they are of one platform.
    pub(crate) quirks: Quirks,
    pub(crate) queues: Registry<QueueCore>,
    pub(crate) user_events: UserEvents,
    pub(super) deferred: Deferred,
    pub(crate) enqueues: Enqueues,
    /// The largest allocation that every device accepts, in bytes.
    pub(crate) max_allocation: u64,
    /// What a sub-buffer's origin must be a multiple of on every device, in bytes.
    pub(crate) sub_buffer_alignment: usize,
    attachments: Mutex<Weak<Attachments>>,
    _on_error: Option<ErrorCallback>,
}

crate::util::send_and_sync! {
    ContextCore: default_device_queues health complete_event handle devices quirks queues
    user_events deferred enqueues max_allocation sub_buffer_alignment attachments _on_error
}

impl ContextCore {
    pub(super) fn new(
        handle: Owned<cl_context>,
        devices: Vec<Device>,
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Self>> {
        worker::first_process();
        let mut max_allocation = isize::MAX as u64;
        let mut sub_buffer_alignment = 1;
        for device in &devices {
            max_allocation = max_allocation.min(device.max_mem_alloc_size()?);
            sub_buffer_alignment =
                sub_buffer_alignment.max(device.mem_base_addr_align()? as usize / 8);
        }
        let fresh = Arc::new(Self {
            default_device_queues: Mutex::default(),
            health: Health::default(),
            complete_event: OnceLock::new(),
            handle,
            quirks: *devices[0].quirks(),
            enqueues: Enqueues::new(devices[0].quirks()),
            devices,
            queues: Registry::new(),
            user_events: UserEvents::default(),
            deferred: Deferred::default(),
            max_allocation,
            sub_buffer_alignment,
            attachments: Mutex::default(),
            _on_error: on_error,
        });
        Ok(CONTEXTS.add(fresh.raw().addr(), fresh))
    }

    pub(super) fn adopt(handle: Owned<cl_context>) -> Result<Arc<Self>> {
        if let Some(known) = Self::known(handle.as_raw()) {
            return Ok(known);
        }
        // SAFETY: `handle` keeps the context alive.
        let devices = unsafe { info::context::devices(handle.as_raw()) }?;
        if devices.is_empty() {
            return Err(Error::invalid("the driver lists no device for the context"));
        }
        // SAFETY: the context keeps its devices alive.
        let devices = devices
            .into_iter()
            .map(|raw| unsafe { Device::from_raw_retained(raw) });
        Self::new(handle, devices.collect::<Result<_>>()?, None)
    }

    /// Finds or makes the state of the context that a query answered with.
    ///
    /// # Safety
    /// `raw` is a live context.
    pub(crate) unsafe fn of(raw: cl_context) -> Result<Arc<Self>> {
        // SAFETY: the caller keeps the context alive.
        let adopt = || Self::adopt(unsafe { Owned::from_raw_retained(raw) }?);
        Self::known(raw).map_or_else(adopt, Ok)
    }

    /// A poisoned context that users have let go of is forgotten, so that a plug-in can carry on
    /// in its host's. The objects that are left of it stay refused.
    fn known(raw: cl_context) -> Option<Arc<Self>> {
        let known = CONTEXTS.get(raw.addr())?;
        if known.health.is_poisoned() && lock(&known.attachments).strong_count() == 0 {
            CONTEXTS.remove(raw.addr(), &known);
            return None;
        }
        Some(known)
    }

    #[cfg(target_os = "linux")]
    pub(super) fn all() -> Vec<Arc<Self>> {
        CONTEXTS.all()
    }

    pub(super) fn queues(&self) -> Vec<Arc<QueueCore>> {
        self.queues.all()
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_context {
        self.handle.as_raw()
    }

    /// Fails if the context is poisoned.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.health.check()
    }

    /// Fails if the context is poisoned, or a command is known to have failed. It follows a wait.
    pub(crate) fn check_after_wait(&self) -> Result<()> {
        if self.quirks.only_own_event_shows_failure {
            return self.health.check_ended();
        }
        self.check()
    }

    /// Whether any command waits on an unfinished user event.
    #[inline]
    pub(crate) fn waits_on_user_event(&self) -> bool {
        self.user_events.any_open()
    }

    /// Whether no command waits on an unfinished user event, and nothing has failed.
    #[inline]
    pub(crate) fn runs_freely(&self) -> bool {
        !self.waits_on_user_event() && !self.health.is_poisoned()
    }

    /// Returns an event that is complete, for a wait list that must not be empty.
    pub(crate) fn complete_event(&self) -> Result<cl_event> {
        if let Some(event) = self.complete_event.get() {
            return Ok(event.as_raw());
        }
        // SAFETY: the context is live, and the event's status is set once.
        let event = unsafe {
            let event = call::create_user_event(self.raw())?;
            call::set_user_event_status(event.as_raw(), CL_COMPLETE)?;
            event
        };
        Ok(self.complete_event.get_or_init(|| event).as_raw())
    }

    /// Returns the handle that users hold.
    pub(crate) fn public(self: &Arc<Self>) -> Context {
        let mut slot = lock(&self.attachments);
        let attachments = (slot.upgrade()).unwrap_or_else(|| Arc::new(Attachments::new(self)));
        *slot = Arc::downgrade(&attachments);
        Context {
            core: self.clone(),
            attachments,
        }
    }

    /// If `status` means that the driver is out of memory, frees the pool's idle blocks, and says
    /// whether there were any. Some drivers only allocate when a command first uses an object.
    pub(crate) fn trim_after(&self, status: Option<Status>) -> bool {
        use Status::*;
        let is_out_of_memory = matches!(
            status,
            Some(CL_MEM_OBJECT_ALLOCATION_FAILURE | CL_OUT_OF_RESOURCES | CL_OUT_OF_HOST_MEMORY)
        );
        // While a user event is open nothing would be released.
        is_out_of_memory && !self.waits_on_user_event() && self.trim_pool()
    }

    /// Frees the pool's idle blocks, and says whether there were any.
    pub(crate) fn trim_pool(&self) -> bool {
        let attachments = lock(&self.attachments).upgrade();
        attachments.is_some_and(|it| it.pool.get().is_some_and(|pool| pool.free() > 0))
    }

    /// Makes a driver call, and again if [trimming](Self::trim_after) may help.
    pub(crate) fn retry_after_trim<T>(
        &self,
        mut call: impl FnMut() -> cl_core::Result<T>,
    ) -> cl_core::Result<T> {
        match call() {
            Err(error) if self.trim_after(error.status()) => call(),
            outcome => outcome,
        }
    }

    /// Checks that a device is one of these, which not every driver does.
    pub(crate) fn require_member(&self, device: &Device) -> Result<()> {
        if self.devices.contains(device) {
            return Ok(());
        }
        Err(Error::invalid(format!(
            "device \"{}\" is not in the context",
            device.label()
        )))
    }

    /// Checks that every device has the version.
    pub(crate) fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        self.devices
            .iter()
            .try_for_each(|device| device.require_version(feature, needed))
    }
}

impl Drop for ContextCore {
    fn drop(&mut self) {
        CONTEXTS.remove(self.raw().addr(), self);
    }
}
