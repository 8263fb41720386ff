//! The state that all objects of one driver context share.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, Weak},
};

use cl_core::{
    Owned, Version,
    cl_sys::{cl_command_queue, cl_context},
    info,
};

use super::{Attachments, Context, builder::ErrorCallback, gates::Gates};
use crate::{Device, Error, Pool, Quirks, Result, util::lock};

/// Every live context by address, so that an adopted object joins the state of its context.
static LIVE: Mutex<BTreeMap<usize, Weak<ContextCore>>> = Mutex::new(BTreeMap::new());

/// What children keep alive. It does not own the attachments, which may hold children.
pub(crate) struct ContextCore {
    /// Every on-device queue that has been a default, since any running kernel may be using one.
    pub(crate) default_device_queues: Mutex<Vec<Owned<cl_command_queue>>>,
    handle: Owned<cl_context>,
    /// Never empty.
    pub(crate) devices: Vec<Device>,
    pub(crate) gates: Gates,
    /// The largest allocation that every device accepts, in bytes.
    pub(crate) max_allocation: u64,
    /// What a sub-buffer's origin must be a multiple of on every device, in bytes.
    pub(crate) sub_buffer_alignment: usize,
    /// Those of every device, since they are of one platform.
    pub(crate) quirks: Quirks,
    attachments: Mutex<Weak<Attachments>>,
    _on_error: Option<ErrorCallback>,
}

impl ContextCore {
    pub(super) fn new(
        handle: Owned<cl_context>,
        devices: Vec<Device>,
        on_error: Option<ErrorCallback>,
    ) -> Result<Arc<Self>> {
        let mut max_allocation = isize::MAX as u64;
        let mut sub_buffer_alignment = 1;
        for device in &devices {
            max_allocation = max_allocation.min(device.max_mem_alloc_size()?);
            sub_buffer_alignment =
                sub_buffer_alignment.max(device.mem_base_addr_align()? as usize / 8);
        }
        let fresh = Arc::new(Self {
            quirks: *devices[0].quirks(),
            handle,
            devices,
            gates: Gates::default(),
            default_device_queues: Mutex::default(),
            max_allocation,
            sub_buffer_alignment,
            attachments: Mutex::default(),
            _on_error: on_error,
        });
        let mut live = lock(&LIVE);
        live.retain(|_, core| core.strong_count() > 0);
        let entry = live.entry(fresh.raw().addr()).or_default();
        let known = entry.upgrade();
        if known.is_none() {
            *entry = Arc::downgrade(&fresh);
        }
        drop(live);
        Ok(known.unwrap_or(fresh))
    }

    pub(super) fn adopt(handle: Owned<cl_context>) -> Result<Arc<Self>> {
        let known = lock(&LIVE)
            .get(&handle.as_raw().addr())
            .and_then(Weak::upgrade);
        if let Some(core) = known {
            return Ok(core);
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
        Self::adopt(unsafe { Owned::from_raw_retained(raw) }?)
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_context {
        self.handle.as_raw()
    }

    /// Fails if the context is poisoned.
    #[inline]
    pub(crate) fn check(&self) -> Result<()> {
        self.gates.check()
    }

    /// Whether any command waits on an unfinished user event.
    #[inline]
    pub(crate) fn waits_on_user_event(&self) -> bool {
        self.gates.is_gated()
    }

    /// Whether no command waits on an unfinished user event, and nothing has failed.
    #[inline]
    pub(crate) fn runs_freely(&self) -> bool {
        self.gates.is_calm()
    }

    /// Drops `value` once the user events that commands wait on now are settled, so usually at once.
    pub(crate) fn release(&self, value: impl Send + 'static) {
        self.gates.drop_when_clear(value);
    }

    /// Returns the handle that users hold.
    pub(crate) fn public(self: &Arc<Self>) -> Context {
        let mut slot = lock(&self.attachments);
        let attachments = slot.upgrade().unwrap_or_else(|| {
            Arc::new(Attachments {
                pool: Pool::new(self),
                values: Mutex::default(),
            })
        });
        *slot = Arc::downgrade(&attachments);
        Context {
            core: self.clone(),
            attachments,
        }
    }

    /// Frees the pool's idle blocks, and says whether there were any.
    pub(crate) fn trim_pool(&self) -> bool {
        let attachments = lock(&self.attachments).upgrade();
        attachments.is_some_and(|attachments| attachments.pool.trim() > 0)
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
