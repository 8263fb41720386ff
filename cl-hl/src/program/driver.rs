//! The driver's build steps, with its log in their errors.

use std::{ffi::c_char, ptr, sync::Arc};

use cl_core::{Status, call, cl_sys::cl_program, info};

use super::{
    options::{ARGUMENT_INFO, CREATE_LIBRARY},
    source::renumber,
    work_arounds,
};
use crate::{
    Device, Error, ErrorKind, Result,
    context::{ContextCore, Held},
    util::c_string,
};

pub(super) type Handle = Held<cl_program>;

/// Each device that has something to say, with its log.
pub(super) type Logs = Vec<(Device, String)>;

pub(super) fn from_source(context: &Arc<ContextCore>, text: &[u8]) -> Result<Handle> {
    // Some drivers refuse empty source, which is a valid program with no kernels.
    let text = c_string("the source", if text.is_empty() { b"\n" } else { text })?;
    // SAFETY: the context is live, and the one string is terminated.
    let handle =
        unsafe { call::create_program_with_source(context.raw(), &[text.as_ptr()], ptr::null()) }?;
    Ok(Held::new(handle, context))
}

/// Builds a program for all of its devices.
pub(super) fn build(program: Handle, options: &str) -> Result<Handle> {
    let terminated = c_string("the options", options)?;
    // SAFETY: the program is live and not shared yet, and the options are terminated.
    unsafe {
        call::build_program(
            program.raw(),
            &[],
            terminated.as_ptr(),
            None,
            ptr::null_mut(),
        )
    }
    .map_err(|cause| failure(cause, Some(&program), options))?;
    Ok(program)
}

/// Compiles a program for all of its devices, with pairs of a header's name and text.
pub(super) fn compile(
    program: Handle,
    options: &str,
    headers: &[(String, Vec<u8>)],
) -> Result<Handle> {
    let terminated = c_string("the options", options)?;
    let mut made = Vec::new();
    for (name, text) in headers {
        let header = from_source(&program.context, text)?;
        made.push((c_string("a header's name", &**name)?, header));
    }
    let (mut names, headers): (Vec<*const c_char>, Vec<_>) = (made
        .iter()
        .map(|(name, header)| (name.as_ptr(), header.raw())))
    .unzip();
    let names = if names.is_empty() {
        ptr::null_mut()
    } else {
        names.as_mut_ptr()
    };
    let (raw, text) = (program.raw(), terminated.as_ptr());
    // SAFETY: the program is live and not shared yet. `made` keeps a terminated name for each
    // header, and the headers, alive.
    unsafe { call::compile_program(raw, &[], text, &headers, names, None, ptr::null_mut()) }
        .map_err(|cause| failure(cause, Some(&program), options))?;
    Ok(program)
}

/// Links objects and libraries of one context into a program, or with that option a library.
pub(super) fn link(
    context: &Arc<ContextCore>,
    inputs: &[&Handle],
    options: &str,
) -> Result<Handle> {
    let inputs: Vec<_> = inputs.iter().map(|input| input.raw()).collect();
    let is_program = !options.contains(CREATE_LIBRARY);
    let wants_flag = is_program && context.quirks.links_with_argument_flag;
    let options = format!("{options} {}", if wants_flag { ARGUMENT_INFO } else { "" });
    let (raw, text) = (context.raw(), c_string("the options", options.trim_end())?);
    // SAFETY: the context and its inputs are live, and the options are terminated.
    match unsafe { call::link_program(raw, &[], text.as_ptr(), &inputs, None, ptr::null_mut()) } {
        Ok(handle) => Ok(Held::new(handle, context)),
        Err(failed) => {
            let program = failed.program.map(|handle| Held::new(handle, context));
            Err(failure(failed.error, program.as_ref(), options.trim()))
        }
    }
}

/// Describes a failed step, with each device's log.
fn failure(cause: cl_core::Error, program: Option<&Handle>, options: &str) -> Error {
    let mut log = String::new();
    if let Some(program) = program {
        for device in &program.context.devices {
            match self::log(program, device).unwrap_or_default() {
                text if text.is_empty() => {}
                text if program.context.devices.len() == 1 => log = text,
                text => log += &format!("on \"{}\":\n{text}\n", device.label()),
            }
        }
    }
    let names_options = matches!(
        cause.status(),
        Some(
            Status::CL_INVALID_BUILD_OPTIONS
                | Status::CL_INVALID_COMPILER_OPTIONS
                | Status::CL_INVALID_LINKER_OPTIONS
        )
    );
    // Rusticl has no other word for an unknown option.
    if names_options || log.contains("Couldn't create Clang invocation") {
        log = format!("the options were `{options}`\n{log}");
    }
    ErrorKind::Build { cause, log }.into()
}

/// Returns the logs that are not empty.
pub(super) fn logs(program: &Handle) -> Result<Logs> {
    let mut logs = Vec::new();
    for device in &program.context.devices {
        logs.push((device.clone(), log(program, device)?));
    }
    logs.retain(|(_, log)| !log.is_empty());
    Ok(logs)
}

/// Returns a device's log, with a line break wherever the driver joined two parts by a NUL.
fn log(program: &Handle, device: &Device) -> Result<String> {
    // SAFETY: the program and the device are live.
    let log = unsafe { info::build::log(program.raw(), device.as_raw()) }?;
    let log = log.replace('\0', "\n").trim_end().to_owned();
    let whole = work_arounds::unmarked_source_name(device);
    if !log.contains(whole) {
        return Ok(log);
    }
    // SAFETY: the program is live.
    let source = unsafe { info::program::source(program.raw()) }?;
    Ok(renumber(&log, whole, &source))
}

/// Returns a failed build's error with another log, and any other error as it is.
pub(super) fn edit_log(error: Error, edit: impl FnOnce(&str) -> String) -> Error {
    match error.kind() {
        ErrorKind::Build { cause, log } => {
            let (cause, log) = (cause.clone(), edit(log));
            ErrorKind::Build { cause, log }.into()
        }
        _ => error,
    }
}

/// Returns the log of a failed build, and nothing for any other error.
pub(super) fn log_of(error: &Error) -> &str {
    match error.kind() {
        ErrorKind::Build { log, .. } => log,
        _ => "",
    }
}
