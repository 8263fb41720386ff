//! Devices: their identity, and the facts that are checked before a call.

mod partition;
mod platform;
mod queries;
mod quirks;
mod report;
mod select;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, Mutex};

use cl_core::cl_sys::cl_device_id;
use cl_core::types::{DeviceType, SvmCapabilities};
use cl_core::{Owned, Version, info};

pub use partition::Partition;
pub use platform::Platform;
#[doc(hidden)]
pub use quirks::Quirks;
pub use report::DeviceReport;

use crate::{
    Error, ErrorKind, Result,
    info::optional,
    util::{at_least, lock},
};
use platform::version_or_default;

/// A GPU, CPU or accelerator, or a part of one. Cloning it makes no driver call.
///
/// ```
/// let device = cl_hl::Device::best()?;
/// println!("{} has OpenCL {}", device.name()?, device.api_version());
/// assert!(device.max_compute_units()? > 0);
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[doc(alias = "cl_device_id", alias = "clGetDeviceInfo")]
#[derive(Clone)]
pub struct Device(Arc<Inner>);

struct Inner {
    raw: cl_device_id,
    /// For a sub-device, its reference and its parent, which is released after it.
    split: Option<(Owned<cl_device_id>, Device)>,
    platform: Platform,
    name: String,
    version: Version,
    extensions: BTreeMap<String, Option<Version>>,
    pipes: bool,
    svm: SvmCapabilities,
    quirks: Quirks,
}

// SAFETY: `raw` is a root device, which lives for ever, or is kept alive by `split`. A device's
// calls may be made on any thread.
unsafe impl Send for Inner {}
// SAFETY: as for `Send`; nothing here changes after it is made.
unsafe impl Sync for Inner {}

impl Device {
    /// # Safety
    ///
    /// `raw` is a root device of `platform`.
    pub(crate) unsafe fn root(raw: cl_device_id, platform: &Platform) -> Result<Self> {
        // Describing one takes twenty times as long as listing it.
        static KNOWN: Mutex<Vec<Device>> = Mutex::new(Vec::new());
        if let Some(known) = lock(&KNOWN).iter().find(|it| it.as_raw() == raw) {
            return Ok(known.clone());
        }
        // SAFETY: a root device lives for ever.
        let device = unsafe { Self::describe(raw, platform.clone(), None) }?;
        lock(&KNOWN).push(device.clone());
        Ok(device)
    }

    /// Wraps a sub-device of this one.
    fn child(&self, reference: Owned<cl_device_id>) -> Result<Self> {
        let (raw, platform) = (reference.as_raw(), self.platform().clone());
        // SAFETY: the reference goes along, and keeps `raw` alive.
        unsafe { Self::describe(raw, platform, Some((reference, self.clone()))) }
    }

    /// # Safety
    ///
    /// `raw` is a root device, or `split` holds a reference to it.
    unsafe fn describe(
        raw: cl_device_id,
        platform: Platform,
        split: Option<(Owned<cl_device_id>, Device)>,
    ) -> Result<Self> {
        // SAFETY: the device is live, and is asked only what its version has.
        unsafe {
            let version = version_or_default(info::device::version(raw))?;
            let version = version.min(platform.api_version()?);
            let names = optional(info::device::extensions(raw))?.unwrap_or_default();
            let names = names.split_whitespace();
            let driver = optional(info::platform::name(platform.as_raw()))?.unwrap_or_default();
            let release = optional(info::platform::version(platform.as_raw()))?;
            let kind = optional(info::device::device_type(raw))?.unwrap_or_default();
            let is_host = kind.contains(DeviceType::CPU)
                && optional(info::device::host_unified_memory(raw))? == Some(true);
            let mut inner = Inner {
                quirks: Quirks::of_platform(&driver, &release.unwrap_or_default(), is_host),
                raw,
                split,
                platform,
                name: optional(info::device::name(raw))?.unwrap_or_default(),
                version,
                extensions: BTreeMap::new(),
                pipes: version >= Version::V2_0,
                svm: SvmCapabilities::empty(),
            };
            inner
                .extensions
                .extend(names.map(|name| (name.to_owned(), None)));
            if version >= Version::V2_0 {
                inner.svm = optional(info::device::svm_capabilities(raw))?.unwrap_or_default();
            }
            if version >= Version::V3_0 {
                inner.pipes = optional(info::device::pipe_support(raw))?.unwrap_or_default();
                let listed = optional(info::device::extensions_with_version(raw))?;
                for extension in listed.unwrap_or_default() {
                    inner
                        .extensions
                        .insert(extension.name, Some(extension.version));
                }
            }
            Ok(Self(Arc::new(inner)))
        }
    }

    /// Gives the platform that the device belongs to.
    #[doc(alias = "CL_DEVICE_PLATFORM")]
    pub fn platform(&self) -> &Platform {
        &self.0.platform
    }

    /// Gives the device that this one was split from, or `None` for a root device.
    #[doc(alias = "CL_DEVICE_PARENT_DEVICE")]
    pub fn parent_device(&self) -> Option<&Self> {
        self.0.split.as_ref().map(|(_, parent)| parent)
    }

    /// Gives the OpenCL version whose calls the device takes: the lower of its own and its
    /// platform's. A malformed version counts as 1.2.
    #[inline]
    pub fn api_version(&self) -> Version {
        self.0.version
    }

    /// Gives each extension's name, with its revision on a device of OpenCL 3.0 or later.
    pub fn extension_set(&self) -> &BTreeMap<String, Option<Version>> {
        &self.0.extensions
    }

    /// Tells whether the device lists the extension of exactly this name.
    pub fn has_extension(&self, name: &str) -> bool {
        self.0.extensions.contains_key(name)
    }

    /// Gives an extension's revision, if the device has the extension and reports one.
    pub fn extension_version(&self, name: &str) -> Option<Version> {
        *self.0.extensions.get(name)?
    }

    /// Tells whether the device has pipes, on any version of OpenCL.
    pub fn supports_pipes(&self) -> bool {
        self.0.pipes
    }

    /// Gives the kinds of shared virtual memory that the device has: none before OpenCL 2.0.
    pub fn svm(&self) -> SvmCapabilities {
        self.0.svm
    }

    /// Gives the raw handle, which is live for as long as `self` is.
    #[inline]
    pub fn as_raw(&self) -> cl_device_id {
        self.0.raw
    }

    /// Gives the raw handle. For a sub-device it comes with a reference that the caller must
    /// release.
    ///
    /// If the driver refuses the reference, the result is null and the [hook](crate::hook) is told.
    #[must_use = "the reference leaks unless it is released"]
    pub fn into_raw(self) -> cl_device_id {
        match self.0.split {
            // SAFETY: `self` holds a reference until the function returns.
            Some(_) => unsafe { crate::raw::hand_over(self.0.raw) },
            None => self.0.raw,
        }
    }

    /// Adopts a reference to a device.
    ///
    /// # Errors
    ///
    /// The driver fails to describe the device. The reference is then released.
    ///
    /// # Safety
    ///
    /// `raw` is a root device, or a sub-device whose reference the caller owns and gives up.
    #[doc(alias = "clReleaseDevice")]
    pub unsafe fn from_raw(raw: cl_device_id) -> Result<Self> {
        // SAFETY: the caller gives the reference up. It keeps the device alive, and so its parent.
        unsafe {
            let reference = Owned::from_raw(raw);
            match optional(info::device::parent_device(raw))? {
                Some(parent) if !parent.is_null() => {
                    Self::from_raw_retained(parent)?.child(reference)
                }
                _ => {
                    let platform = Platform::from_raw(info::device::platform(raw)?);
                    Self::root(reference.into_raw(), &platform)
                }
            }
        }
    }

    /// Wraps a device that someone else owns, adding a reference.
    ///
    /// # Errors
    ///
    /// The driver fails to retain or to describe the device.
    ///
    /// # Safety
    ///
    /// `raw` is a live device.
    #[doc(alias = "clRetainDevice")]
    pub unsafe fn from_raw_retained(raw: cl_device_id) -> Result<Self> {
        // SAFETY: the device is live, and the reference handed over is the one just added.
        unsafe { Self::from_raw(Owned::from_raw_retained(raw)?.into_raw()) }
    }

    /// Gives the flags of the device's driver.
    #[doc(hidden)]
    #[inline]
    pub fn quirks(&self) -> &Quirks {
        &self.0.quirks
    }

    /// Changes the flags of this handle to a root device, for a test.
    ///
    /// # Safety
    /// The driver does not have the fault of any flag that is cleared, and can do what any flag
    /// that is set asks of it.
    #[doc(hidden)]
    pub unsafe fn quirks_mut(&mut self) -> Option<&mut Quirks> {
        if self.0.split.is_none() && Arc::strong_count(&self.0) > 1 {
            self.0 = Arc::new(Inner {
                split: None,
                platform: self.0.platform.clone(),
                name: self.0.name.clone(),
                extensions: self.0.extensions.clone(),
                ..*self.0
            });
        }
        Arc::get_mut(&mut self.0).map(|inner| &mut inner.quirks)
    }

    /// The device's name, for errors.
    pub(crate) fn label(&self) -> &str {
        &self.0.name
    }

    #[inline]
    pub(crate) fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        at_least(feature, needed, self.api_version(), || {
            self.label().to_owned()
        })
    }

    pub(crate) fn require_extension(&self, name: &'static str) -> Result<()> {
        if self.has_extension(name) {
            Ok(())
        } else {
            Err(self.unsupported(name))
        }
    }

    #[cold]
    pub(crate) fn unsupported(&self, feature: &str) -> Error {
        let (device, feature) = (self.label().to_owned(), feature.to_owned());
        ErrorKind::Unsupported { device, feature }.into()
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        self.as_raw() == other.as_raw()
    }
}

impl Eq for Device {}

impl Hash for Device {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.as_raw().hash(state);
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Device")
            .field("name", &self.label())
            .field("version", &format_args!("{}", self.api_version()))
            .field("raw", &self.as_raw())
            .finish()
    }
}
