//! Splits a device into sub-devices.

use std::ptr;

use cl_core::cl_sys::{
    CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, CL_DEVICE_PARTITION_BY_COUNTS,
    CL_DEVICE_PARTITION_BY_COUNTS_LIST_END, CL_DEVICE_PARTITION_EQUALLY,
};
use cl_core::types::AffinityDomain;
use cl_core::{Owned, Version, call};

use crate::device::platform::null_handles;
use crate::{Device, Error, ErrorKind, Result};

/// A way to split a device's compute units among sub-devices.
///
/// ```
/// use cl_hl::{Device, Partition};
///
/// let device = Device::best()?;
/// // CPU runtimes can do this; most GPUs give an error.
/// if let Ok(parts) = device.partition(Partition::Equally(1)) {
///     assert_eq!(parts[0].max_compute_units()?, 1);
///     assert_eq!(parts[0].parent_device(), Some(&device));
/// }
/// # else { println!("skipped: the device cannot be partitioned") }
/// # Ok::<(), cl_hl::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Partition<'a> {
    /// As many sub-devices as fit, each with this many compute units.
    Equally(u32),
    /// One sub-device for each count, with that many compute units.
    ByCounts(&'a [u32]),
    /// One sub-device for each NUMA node or cache of this one level.
    ByAffinity(AffinityDomain),
}

impl Device {
    /// Splits the device into sub-devices, which can be used wherever a device can.
    ///
    /// # Errors
    ///
    /// The device cannot be split in this way, a count is zero, or the counts add up to more
    /// compute units than it has.
    #[doc(alias = "clCreateSubDevices")]
    pub fn partition(&self, how: Partition<'_>) -> Result<Vec<Self>> {
        self.require_version("splitting a device", Version::V1_2)?;
        let properties = self.properties_for(how)?;
        let create = |capacity, handles, count| {
            // SAFETY: the device has the entry point, the list ends in zero, and each caller below
            // gives null or space for `capacity` handles.
            unsafe {
                call::create_sub_devices(
                    self.as_raw(),
                    properties.as_ptr(),
                    capacity,
                    handles,
                    count,
                )
            }
            .map_err(|error| Error::from(error).with_detail(format_args!("{how:?}")))
        };
        let mut count = 0;
        create(0, ptr::null_mut(), &raw mut count)?;
        let mut handles = null_handles(count)?;
        create(count, handles.as_mut_ptr(), &raw mut count)?;

        // All are owned before any is described, so that a failure releases them all.
        let created = handles.into_iter().filter(|raw| !raw.is_null());
        // SAFETY: each new sub-device comes with one reference.
        let created: Vec<_> = created.map(|raw| unsafe { Owned::from_raw(raw) }).collect();
        created.into_iter().map(|part| self.child(part)).collect()
    }

    fn properties_for(&self, how: Partition<'_>) -> Result<Vec<isize>> {
        let scheme = match how {
            Partition::Equally(_) => CL_DEVICE_PARTITION_EQUALLY,
            Partition::ByCounts(_) => CL_DEVICE_PARTITION_BY_COUNTS,
            Partition::ByAffinity(_) => CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN,
        };
        let unsupported = || self.unsupported(&format!("splitting into sub-devices {how:?}"));
        // Rusticl leaves the entry point null, so the call would kill the process.
        if self.partition_max_sub_devices()? == 0 || !self.partition_properties()?.contains(&scheme)
        {
            return Err(unsupported());
        }
        let mut properties = vec![scheme];
        match how {
            Partition::Equally(units) => properties.extend(self.checked_counts(&[units])?),
            Partition::ByCounts(counts) => {
                properties.extend(self.checked_counts(counts)?);
                properties.push(CL_DEVICE_PARTITION_BY_COUNTS_LIST_END);
            }
            Partition::ByAffinity(level) => {
                if level.bits().count_ones() != 1 {
                    return Err(Error::invalid(format_args!("{level:?} is not one level")));
                }
                if !self.partition_affinity_domain()?.contains(level) {
                    return Err(unsupported());
                }
                properties.push(level.bits() as isize);
            }
        }
        properties.push(0);
        Ok(properties)
    }

    /// A zero would end the property list early, and the rest would be lost.
    fn checked_counts(&self, counts: &[u32]) -> Result<Vec<isize>> {
        if counts.is_empty() || counts.contains(&0) {
            return Err(Error::invalid(format_args!(
                "a split needs sub-devices of at least one compute unit each, not {counts:?}"
            )));
        }
        let asked = counts.iter().map(|&count| u128::from(count)).sum();
        let limit = u64::from(self.max_compute_units()?);
        if asked > limit.into() {
            let what = "the number of compute units in sub-devices";
            return Err(ErrorKind::TooLarge { what, asked, limit }.into());
        }
        Ok(counts.iter().map(|&count| count as isize).collect())
    }
}
