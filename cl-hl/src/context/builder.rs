//! Creating a context, and its error callback.

use std::{
    ffi::{CStr, c_char, c_void},
    fmt, ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use cl_core::{
    Version, call,
    cl_sys::{CL_CONTEXT_PLATFORM, cl_context_properties},
};

use super::{Context, ContextCore};
use crate::{
    Device, Error, Result,
    event::notifier,
    util::{Map, empty_map, lock},
};

type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// Collects the devices and options of a [`Context`].
///
/// ```
/// use cl_hl::{Context, Device};
///
/// let context = Context::builder(&[Device::best()?])
///     .on_error(|message| eprintln!("driver: {message}"))
///     .build()?;
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[must_use]
pub struct ContextBuilder {
    pub(crate) devices: Vec<Device>,
    /// Pairs of name and value, without the platform and the terminator.
    pub(crate) properties: Vec<cl_context_properties>,
    on_error: Option<Listener>,
}

impl ContextBuilder {
    pub(super) fn new(devices: &[Device]) -> Self {
        Self {
            devices: devices.to_vec(),
            properties: Vec::new(),
            on_error: None,
        }
    }

    /// Runs `listener` on the callback thread with each error message of the driver.
    pub fn on_error(mut self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.on_error = Some(Arc::new(listener));
        self
    }

    /// Adds a property that this builder has no method for.
    ///
    /// # Safety
    /// The devices support the property, and a value that is a pointer or a handle meets the
    /// property's specification for as long as the context lives.
    pub unsafe fn property(
        mut self,
        name: cl_context_properties,
        value: cl_context_properties,
    ) -> Self {
        self.properties.extend([name, value]);
        self
    }

    /// Creates the context.
    ///
    /// # Errors
    /// Fails if there is no device, one is given twice or is older than OpenCL 1.2, they are
    /// of different platforms, or the driver refuses.
    #[doc(alias = "clCreateContext")]
    pub fn build(self) -> Result<Context> {
        let first = self
            .devices
            .first()
            .ok_or_else(|| Error::invalid("a context needs a device"))?;
        for (index, device) in self.devices.iter().enumerate() {
            device.require_version("a context", Version::V1_2)?;
            if device.platform() != first.platform() {
                let (first, other) = (first.label(), device.label());
                return Err(Error::invalid(format!(
                    "\"{first}\" and \"{other}\" are of different platforms, and cannot share a context"
                )));
            }
            if self.devices[..index].contains(device) {
                return Err(Error::invalid(format!(
                    "device \"{}\" is given twice",
                    device.label()
                )));
            }
        }
        let platform = [
            CL_CONTEXT_PLATFORM as _,
            first.platform().as_raw().expose_provenance() as _,
        ];
        let properties = [&platform, &self.properties[..], &[0]].concat();
        let raw_devices: Vec<_> = self.devices.iter().map(Device::as_raw).collect();
        let on_error = self.on_error.map(ErrorCallback::register).transpose()?;
        let (notify, key) = match &on_error {
            Some(callback) => (
                Some(forward_error as _),
                ptr::without_provenance_mut(callback.key),
            ),
            None => (None, ptr::null_mut()),
        };
        // SAFETY: the list is terminated, the devices are live, and `forward_error` accepts any key.
        let handle = first.quirks().insist(|| unsafe {
            call::create_context(properties.as_ptr(), &raw_devices, notify, key)
        })?;
        if first.quirks().exit_races_with_work {
            super::exit::cover_statics();
        }
        Ok(ContextCore::new(handle, self.devices, on_error)?.public())
    }
}

impl fmt::Debug for ContextBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ContextBuilder")
            .field("devices", &self.devices)
            .finish_non_exhaustive()
    }
}

/// The driver gets a key, not a pointer: before 3.0 nothing says when it stops calling back.
static LISTENERS: Mutex<Map<usize, Listener>> = Mutex::new(empty_map());

/// Keeps a listener registered.
pub(super) struct ErrorCallback {
    key: usize,
}

impl ErrorCallback {
    fn register(listener: Listener) -> Result<Self> {
        static NEXT_KEY: AtomicUsize = AtomicUsize::new(1);
        notifier::start()?;
        let key = NEXT_KEY.fetch_add(1, Ordering::Relaxed);
        lock(&LISTENERS).insert(key, listener);
        Ok(Self { key })
    }
}

impl Drop for ErrorCallback {
    fn drop(&mut self) {
        let listener = lock(&LISTENERS).remove(&self.key);
        // Its captures are the user's, and must not be dropped under one of this crate's locks.
        notifier::post(Box::new(move || drop(listener)));
    }
}

unsafe extern "system" fn forward_error(
    message: *const c_char,
    _: *const c_void,
    _: usize,
    key: *mut c_void,
) {
    let listener = lock(&LISTENERS).get(&key.addr()).cloned();
    if let Some(listener) = listener.filter(|_| !message.is_null()) {
        // SAFETY: the driver passes a terminated string that lives until this returns.
        let message = unsafe { CStr::from_ptr(message) }
            .to_string_lossy()
            .into_owned();
        notifier::post(Box::new(move || listener(&message)));
    }
}
