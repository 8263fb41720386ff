//! Platforms: the installed drivers.

use std::{fmt, ptr, sync::Mutex};

use cl_core::cl_sys::{
    CL_DEVICE_NOT_FOUND, CL_PLATFORM_NOT_FOUND_KHR, Extension, cl_device_id, cl_platform_id,
};
use cl_core::types::DeviceType;
use cl_core::{Version, call, info};

use crate::info::optional;
use crate::{
    Device, ErrorKind, Result,
    util::{at_least, lock},
};

/// One vendor's OpenCL driver, with its devices.
///
/// ```
/// for platform in cl_hl::Platform::all()? {
///     println!("{}: {} devices", platform.name()?, platform.devices()?.len());
/// }
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[doc(alias = "cl_platform_id", alias = "clGetPlatformInfo")]
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Platform(cl_platform_id);

// SAFETY: a platform lives for ever, and its calls may be made on any thread.
unsafe impl Send for Platform {}
// SAFETY: as for `Send`.
unsafe impl Sync for Platform {}

impl Platform {
    /// Lists the installed platforms. With a loader but no driver, the list is empty.
    ///
    /// # Errors
    ///
    /// There is no OpenCL library, in which case the error lists the names tried, or it fails.
    #[doc(alias = "clGetPlatformIDs")]
    pub fn all() -> Result<Vec<Self>> {
        // SAFETY: `list` gives a place for the count, and space for `capacity` handles.
        let raw = list(
            CL_PLATFORM_NOT_FOUND_KHR,
            |capacity, handles, count| unsafe { call::get_platform_ids(capacity, handles, count) },
        )?;
        Ok(raw.into_iter().map(Self).collect())
    }

    /// Lists the platform's devices, except custom ones. There may be none.
    ///
    /// # Errors
    ///
    /// The driver fails to list or to describe them.
    #[doc(alias = "clGetDeviceIDs")]
    pub fn devices(&self) -> Result<Vec<Device>> {
        self.devices_of(DeviceType::ALL)
    }

    /// Lists the platform's devices of any of the given kinds. There may be none.
    ///
    /// # Errors
    ///
    /// The driver does not know a kind, or fails to list or to describe the devices.
    pub fn devices_of(&self, kinds: DeviceType) -> Result<Vec<Device>> {
        self.each_device(kinds)?.collect()
    }

    /// Lists devices, with a separate outcome for each.
    pub(crate) fn each_device(
        &self,
        kinds: DeviceType,
    ) -> Result<impl Iterator<Item = Result<Device>>> {
        // SAFETY: `list` gives a place for the count, and space for `capacity` handles.
        let raw = list(CL_DEVICE_NOT_FOUND, |capacity, handles, count| unsafe {
            call::get_device_ids(self.0, kinds.bits(), capacity, handles, count)
        })?;
        // SAFETY: a platform lists its own root devices.
        let describe = |raw: cl_device_id| unsafe { Device::root(raw, self) };
        Ok(raw.into_iter().map(describe))
    }

    /// Gives the OpenCL version that [`version`](Self::version) begins with.
    ///
    /// # Errors
    ///
    /// The driver refuses the query, or its text is malformed.
    pub fn opencl_version(&self) -> Result<Version> {
        Ok(self.version()?.parse()?)
    }

    /// Gives this platform's table of an extension's entry points, for use with
    /// [`cl_core::call`].
    ///
    /// # Errors
    ///
    /// Neither the platform nor any of its devices lists the extension, or the platform predates
    /// OpenCL 1.2.
    #[doc(alias = "clGetExtensionFunctionAddressForPlatform")]
    pub fn extension<E: Extension>(&self) -> Result<E> {
        self.require_version(E::NAME, Version::V1_2)?;
        let listed = self
            .extensions()?
            .split_whitespace()
            .any(|name| name == E::NAME)
            || self
                .devices()?
                .iter()
                .any(|device| device.has_extension(E::NAME));
        if !listed {
            let (device, feature) = (self.label(), E::NAME.to_owned());
            return Err(ErrorKind::Unsupported { device, feature }.into());
        }
        // SAFETY: the platform has OpenCL 1.2.
        Ok(unsafe { cl_core::load_extension(self.0)? })
    }

    /// Gives the bytes of the driver's answer to any `cl_platform_info` query.
    ///
    /// # Errors
    ///
    /// The driver refuses the query.
    pub fn get_data(&self, param: u32) -> Result<Vec<u8>> {
        // SAFETY: a platform lives for ever, and none of its queries takes pointers as input.
        unsafe { info::query(self.0, param) }
            .map_err(|error| crate::Error::from(error).with_detail(format_args!("{param:#06X}")))
    }

    crate::info::methods!(platform);

    /// Gives the raw handle.
    pub fn as_raw(&self) -> cl_platform_id {
        self.0
    }

    /// Gives the raw handle. A platform has no reference to hand over.
    pub fn into_raw(self) -> cl_platform_id {
        self.0
    }

    /// Wraps a raw handle.
    ///
    /// # Safety
    ///
    /// `raw` is a platform of the OpenCL library in use.
    pub unsafe fn from_raw(raw: cl_platform_id) -> Self {
        Self(raw)
    }

    /// Does the same as [`from_raw`](Self::from_raw), since a platform has no reference count.
    ///
    /// # Errors
    ///
    /// None; the signature is that of the other handle types.
    ///
    /// # Safety
    ///
    /// `raw` is a platform of the OpenCL library in use.
    pub unsafe fn from_raw_retained(raw: cl_platform_id) -> Result<Self> {
        Ok(Self(raw))
    }

    /// The version that is checked before a call.
    pub(crate) fn api_version(&self) -> Result<Version> {
        // SAFETY: a platform lives for ever.
        version_or_default(unsafe { info::platform::version(self.0) })
    }

    fn label(&self) -> String {
        self.name().unwrap_or_else(|_| format!("{:p}", self.0))
    }

    fn info_target(&self) -> cl_platform_id {
        self.0
    }

    pub(crate) fn require_version(&self, feature: &'static str, needed: Version) -> Result<()> {
        at_least(feature, needed, self.api_version()?, || self.label())
    }
}

impl fmt::Debug for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Platform").field(&self.label()).finish()
    }
}

/// Reads the answer to a version query, taking a malformed one for OpenCL 1.2.
pub(crate) fn version_or_default(answer: cl_core::Result<String>) -> Result<Version> {
    Ok(optional(answer.and_then(|text| text.parse()))?.unwrap_or(Version::V1_2))
}

/// Asks `fill` for handles until it leaves room over. The status `none` means an empty list.
fn list<T>(
    none: i32,
    fill: impl Fn(u32, *mut *mut T, *mut u32) -> cl_core::Result<()>,
) -> Result<Vec<*mut T>> {
    // PoCL sets its devices up during the first listing, and meanwhile tells other threads that it
    // has none, or hands them one that is half made.
    static LISTING: Mutex<()> = Mutex::new(());
    let _listing = lock(&LISTING);
    let mut room = 8;
    loop {
        let (mut handles, mut count) = (null_handles(room)?, 0);
        match fill(room, handles.as_mut_ptr(), &mut count) {
            Err(error) if error.code() == Some(none) => return Ok(Vec::new()),
            outcome => outcome?,
        }
        if count < room {
            handles.truncate(count as usize);
            handles.retain(|handle| !handle.is_null());
            return Ok(handles);
        }
        room = count.saturating_add(1).max(2 * room);
    }
}

/// Makes room for as many platforms or devices as a driver has announced.
pub(crate) fn null_handles<T>(count: u32) -> Result<Vec<*mut T>> {
    const LIMIT: u32 = 1 << 20;
    if count > LIMIT {
        return Err(ErrorKind::TooLarge {
            what: "the driver's count of platforms or devices",
            asked: count.into(),
            limit: LIMIT.into(),
        }
        .into());
    }
    Ok(vec![ptr::null_mut(); count as usize])
}
