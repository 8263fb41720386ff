//! What a device can be asked, and its timers.

use std::ffi::{CStr, c_char};

use cl_core::cl_sys::cl_device_id;
use cl_core::types::PciAddress;
use cl_core::{Version, call, info};

use crate::{Device, Error, Result};

impl Device {
    crate::info::methods!(device);

    /// Gives the OpenCL version that [`version`](Self::version) begins with.
    ///
    /// # Errors
    ///
    /// The driver refuses the query, or its text is malformed.
    pub fn opencl_version(&self) -> Result<Version> {
        Ok(self.version()?.parse()?)
    }

    /// Gives the newest version of OpenCL C that the compiler supports.
    ///
    /// # Errors
    ///
    /// The driver refuses the query, or its answer is malformed.
    pub fn newest_c_version(&self) -> Result<Version> {
        if self.api_version() >= Version::V3_0
            && let all = self.opencl_c_all_versions()?
            && let Some(newest) = all.iter().map(|language| language.version).max()
        {
            return Ok(newest);
        }
        Ok(self.opencl_c_version()?.parse()?)
    }

    /// Gives the device's place on the PCI bus.
    ///
    /// # Errors
    ///
    /// The device reports it through none of `cl_khr_pci_bus_info`, AMD's topology query and
    /// NVIDIA's attribute query.
    pub fn pci_address(&self) -> Result<PciAddress> {
        const TOPOLOGY_IS_PCIE: [u8; 4] = 1_u32.to_ne_bytes();
        /// The bus, the slot and the domain, which no Khronos header names.
        const NVIDIA_QUERIES: [u32; 3] = [0x4008, 0x4009, 0x400A];
        if self.has_extension("cl_khr_pci_bus_info") {
            return self.pci_bus_info_khr();
        }
        if self.has_extension("cl_nv_device_attribute_query") {
            // SAFETY: the device is live, and these queries only write a number.
            let [bus, slot, domain] =
                NVIDIA_QUERIES.map(|it| unsafe { info::query::<u32>(self.as_raw(), it) });
            let slot = slot?;
            return Ok(PciAddress {
                // Older drivers lack this one.
                domain: crate::info::optional(domain)?.unwrap_or(0),
                bus: bus?,
                device: slot >> 3,
                function: slot & 7,
            });
        }
        if self.has_extension("cl_amd_device_attribute_query")
            && let topology @ [.., bus, device, function] = self.topology_amd()?
            && topology.starts_with(&TOPOLOGY_IS_PCIE)
        {
            let [bus, device, function] = [bus, device, function].map(u32::from);
            return Ok(PciAddress {
                domain: 0,
                bus,
                device,
                function,
            });
        }
        self.pci_bus_info_khr()
    }

    /// Gives the SPIR-V extensions that the device supports.
    ///
    /// # Errors
    ///
    /// The device has neither OpenCL 3.1 nor `cl_khr_spirv_queries`, or refuses the query.
    #[doc(alias = "CL_DEVICE_SPIRV_EXTENSIONS")]
    pub fn spirv_extensions(&self) -> Result<Vec<String>> {
        self.spirv_names(info::device::spirv_extensions)
    }

    /// Gives the SPIR-V extended instruction sets that the device supports.
    ///
    /// # Errors
    ///
    /// The device has neither OpenCL 3.1 nor `cl_khr_spirv_queries`, or refuses the query.
    #[doc(alias = "CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS")]
    pub fn spirv_extended_instruction_sets(&self) -> Result<Vec<String>> {
        self.spirv_names(info::device::spirv_extended_instruction_sets)
    }

    fn spirv_names(
        &self,
        query: unsafe fn(cl_device_id) -> cl_core::Result<Vec<*mut c_char>>,
    ) -> Result<Vec<String>> {
        crate::info::require!(self, "a SPIR-V query", [(3, 1) "cl_khr_spirv_queries"]);
        // SAFETY: the device is live, and has the query.
        let names = unsafe { query(self.as_raw())? };
        let names = names.into_iter().filter(|name| !name.is_null());
        // SAFETY: each is a C string that the driver keeps for as long as the device.
        let names = names.map(|name| unsafe { CStr::from_ptr(name) });
        Ok(names.map(|name| name.to_string_lossy().into()).collect())
    }

    /// Gives the bytes of the driver's answer to any `cl_device_info` query.
    ///
    /// [`Decode`](cl_core::info::Decode) turns them into a value.
    ///
    /// # Errors
    ///
    /// The driver refuses the query.
    pub fn get_data(&self, param: u32) -> Result<Vec<u8>> {
        // SAFETY: the device is live, and none of its queries takes pointers as input.
        unsafe { info::query(self.as_raw(), param) }
            .map_err(|error| Error::from(error).with_detail(format_args!("{param:#06X}")))
    }

    /// Reads the host's clock as the driver sees it, in nanoseconds.
    ///
    /// # Errors
    ///
    /// The device predates OpenCL 2.1, or its platform has no such timer.
    #[doc(alias = "clGetHostTimer")]
    pub fn host_timer(&self) -> Result<u64> {
        self.require_timers()?;
        let mut host = 0;
        // SAFETY: the device is live and has timers.
        unsafe { call::get_host_timer(self.as_raw(), &mut host)? };
        Ok(host)
    }

    /// Reads the device's clock and the host's together, as `(device, host)` in nanoseconds.
    ///
    /// The first is the clock of events' profiling times.
    ///
    /// # Errors
    ///
    /// The device predates OpenCL 2.1, or its platform has no such timers.
    #[doc(alias = "clGetDeviceAndHostTimer")]
    pub fn device_and_host_timer(&self) -> Result<(u64, u64)> {
        self.require_timers()?;
        let (mut device, mut host) = (0, 0);
        // SAFETY: the device is live and has timers.
        unsafe { call::get_device_and_host_timer(self.as_raw(), &mut device, &mut host)? };
        Ok((device, host))
    }

    fn require_timers(&self) -> Result<()> {
        const FEATURE: &str = "reading the device and host timers";
        self.require_version(FEATURE, Version::V2_1)?;
        match self.platform().host_timer_resolution()? {
            0 => Err(self.unsupported(FEATURE)),
            _ => Ok(()),
        }
    }

    fn info_target(&self) -> cl_device_id {
        self.as_raw()
    }
}
