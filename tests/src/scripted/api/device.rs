//! Devices, sub-devices and timers.

use cl_hl::cl_core::cl_sys::*;

use crate::scripted::config::DeviceConfig;
use crate::scripted::ffi::*;
use crate::scripted::world::{State, call};

pub(in crate::scripted) struct Device {
    /// Its root device's place in the configuration.
    index: usize,
    pub(super) parent: Id,
    pub(super) units: u32,
    pub(super) partition: Vec<isize>,
}

impl Device {
    pub(in crate::scripted) fn root(index: usize) -> Self {
        Self {
            index,
            parent: Id::NULL,
            units: 4,
            partition: Vec::new(),
        }
    }
}

impl State {
    pub(super) fn device_config(&mut self, device: Id) -> &DeviceConfig {
        let index = self.held::<Device>(device).index;
        &self.config.devices[index]
    }

    pub(super) fn devices_of_type(&mut self, kind: cl_device_type) -> Vec<Id> {
        let mut devices = self.devices.clone();
        match kind {
            CL_DEVICE_TYPE_DEFAULT => devices.truncate(1),
            CL_DEVICE_TYPE_ALL => {}
            _ => devices.retain(|&device| self.device_config(device).kind & kind != 0),
        }
        devices
    }
}

pub(super) extern "system" fn clGetDeviceIDs(
    platform: Id,
    kind: cl_device_type,
    space: u32,
    devices: Out<Id>,
    count: Out<u32>,
) -> cl_int {
    status(call("clGetDeviceIDs", platform, |state| {
        let found = state.devices_of_type(kind);
        require(!found.is_empty(), CL_DEVICE_NOT_FOUND)?;
        super::enumerate(&found, space, devices, count)
    }))
}

pub(super) extern "system" fn clCreateSubDevices(
    parent: Id,
    properties: In<isize>,
    space: u32,
    devices: Out<Id>,
    count: Out<u32>,
) -> cl_int {
    status(call("clCreateSubDevices", parent, |state| {
        let &mut Device { index, units, .. } = state.get(parent)?;
        let mut partition: Vec<_> = properties
            .iter(usize::MAX)
            .take_while(|&word| word != 0)
            .collect();
        let shares = match partition[..] {
            [CL_DEVICE_PARTITION_EQUALLY, each] => vec![each; units as usize / each as usize],
            [CL_DEVICE_PARTITION_BY_COUNTS, ref counts @ ..] => counts.to_vec(),
            _ => return Err(CL_INVALID_VALUE),
        };
        partition.push(0);
        require(
            (1..=units as isize).contains(&shares.iter().sum()),
            CL_DEVICE_PARTITION_FAILED,
        )?;
        count.set(shares.len() as u32);
        if !devices.is_null() {
            require(space as usize >= shares.len(), CL_INVALID_VALUE)?;
            let part = |&units: &isize| Device {
                index,
                parent,
                units: units as u32,
                partition: partition.clone(),
            };
            let made: Vec<_> = shares
                .iter()
                .map(|units| state.create(Id::NULL, &[parent], part(units)))
                .collect();
            devices.fill(&made, made.len());
        }
        Ok(())
    }))
}

pub(super) extern "system" fn clRetainDevice(device: Id) -> cl_int {
    super::retain::<Device>("clRetainDevice", device)
}

pub(super) extern "system" fn clReleaseDevice(device: Id) -> cl_int {
    super::release::<Device>("clReleaseDevice", device)
}

pub(super) extern "system" fn clGetDeviceAndHostTimer(
    device: Id,
    on_device: Out<u64>,
    on_host: Out<u64>,
) -> cl_int {
    read_clock("clGetDeviceAndHostTimer", device, &[on_device, on_host])
}

pub(super) extern "system" fn clGetHostTimer(device: Id, on_host: Out<u64>) -> cl_int {
    read_clock("clGetHostTimer", device, &[on_host])
}

fn read_clock(name: &'static str, device: Id, times: &[Out<u64>]) -> cl_int {
    status(call(name, device, |state| {
        state.get::<Device>(device)?;
        let now = state.tick();
        times.iter().for_each(|time| time.set(now));
        Ok(())
    }))
}
