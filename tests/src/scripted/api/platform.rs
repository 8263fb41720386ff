//! Listing and describing platforms.

use cl_hl::cl_core::cl_sys::*;

use super::device_info::{numeric, versioned};
use crate::scripted::ffi::*;
use crate::scripted::world::LISTED;
use crate::scripted::world::{State, call};
use std::ffi::c_char;

pub(super) extern "system" fn clGetPlatformIDs(
    space: u32,
    platforms: Out<Id>,
    count: Out<u32>,
) -> cl_int {
    let begin = |state: &mut State| {
        state
            .begin("clGetPlatformIDs", Id::NULL)
            .map(|()| state.platform)
    };
    let listed: Outcome<Vec<_>> = LISTED
        .with_borrow(Vec::clone)
        .iter()
        .map(|world| world.update(begin))
        .collect();
    status(listed.and_then(|listed| {
        super::enumerate(&listed, space, platforms, count)?;
        require(!listed.is_empty(), CL_PLATFORM_NOT_FOUND_KHR)
    }))
}

pub(super) extern "system" fn clGetPlatformInfo(
    platform: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    let answer = |state: &mut State| {
        let config = &state.config;
        let version @ (major, minor) = config.version();
        let mut extensions: Vec<_> = config
            .devices
            .iter()
            .flat_map(|device| device.extensions.split_whitespace())
            .collect();
        extensions.sort_unstable();
        extensions.dedup();
        Ok(match param {
            CL_PLATFORM_PROFILE => text("FULL_PROFILE"),
            CL_PLATFORM_VERSION => text(&format!("OpenCL {major}.{minor} scripted")),
            CL_PLATFORM_NAME => text(&config.name),
            CL_PLATFORM_VENDOR => text("Scripted"),
            CL_PLATFORM_EXTENSIONS => text(&extensions.join(" ")),
            CL_PLATFORM_HOST_TIMER_RESOLUTION if version >= (2, 1) => bytes(1_u64),
            CL_PLATFORM_NUMERIC_VERSION if major >= 3 => bytes(numeric(version)),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION if major >= 3 => versioned(extensions, (1, 0)),
            _ => return Err(CL_INVALID_VALUE),
        })
    };
    status(call("clGetPlatformInfo", platform, |state| {
        require(platform == state.platform, CL_INVALID_PLATFORM)?;
        super::reply(state, param, (space, value, size), answer)
    }))
}

pub(super) extern "system" fn clUnloadPlatformCompiler(platform: Id) -> cl_int {
    status(call("clUnloadPlatformCompiler", platform, |_| Ok(())))
}

pub(super) extern "system" fn clGetExtensionFunctionAddressForPlatform(
    platform: Id,
    name: In<c_char>,
) -> Ptr {
    let find = |state: &mut State| {
        state
            .extensions
            .get(&name.text())
            .copied()
            .ok_or(CL_INVALID_VALUE)
    };
    call("clGetExtensionFunctionAddressForPlatform", platform, find).unwrap_or(Ptr::NULL)
}
