//! How drivers differ in building programs.

use std::{
    fs::File,
    hash::{BuildHasher, RandomState},
    path::{self, Path},
};

use crate::{Device, Error, Result, context::ContextCore, util::at_most};

/// Before version 7, PoCL names files after a kernel, and aborts if such a name is too long.
pub(crate) fn check_kernel_name(context: &ContextCore, name: &str) -> Result<()> {
    if context.quirks.long_kernel_names_crash {
        let what = "the length of a kernel's name on this driver";
        at_most(what, name.len() as u128, 250)?;
    }
    Ok(())
}

/// NVIDIA's own cache is not known to notice a change to an included file. This returns source to
/// append, which keeps it from finding an earlier build.
pub(crate) fn cache_breaker(device: &Device) -> Result<String> {
    if !device.quirks().cache_ignores_includes {
        return Ok(String::new());
    }
    let unique = RandomState::new().hash_one(std::process::id());
    Ok(format!("\n\n#define CL_HL_BUILD_{unique:X}\n"))
}

/// Oclgrind's log ignores `#line`, and NVIDIA's may. This is what they call the whole source.
pub(crate) fn unmarked_source_name(device: &Device) -> &'static str {
    if device.quirks().log_names_input_cl {
        "input.cl"
    } else {
        "<kernel>"
    }
}

/// Returns the `-I` option for a folder, with a file to keep open during the build.
///
/// Drivers have no common way to escape anything, and PoCL 3 does not even take quotes around
/// spaces. On Linux an open folder has a plain name, whatever its own is.
pub(crate) fn include_option(folder: &Path) -> Result<(String, Option<File>)> {
    let absolute = path::absolute(folder).unwrap_or(folder.to_owned());
    let is_quotable = |letter: char| {
        !(letter.is_control() || matches!(letter, '"' | '\'') || (letter == '\\' && cfg!(unix)))
    };
    let text = absolute.to_str().filter(|it| it.chars().all(is_quotable));
    if let Some(plain) = text.filter(|it| !it.contains(' ')) {
        return Ok((format!("-I {plain}"), None));
    }
    #[cfg(target_os = "linux")]
    if let Ok(open) = File::open(folder) {
        let alias = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open));
        if Path::new(&alias).is_dir() {
            return Ok((format!("-I {alias}"), Some(open)));
        }
    }
    let text = text.ok_or_else(|| {
        Error::invalid(format!(
            "an include is computed by a macro or was not found, so the driver must search \
             {absolute:?}, whose name it cannot be given"
        ))
    })?;
    Ok((format!("-I \"{text}\""), None))
}

/// Asked for argument information, NVIDIA's compiler emits code that its own assembler refuses for
/// a kernel with no parameters. Such a program builds without it, and its launches go unchecked.
pub(crate) fn chokes_on_argument_info(error: &crate::Error) -> bool {
    let is_symptom = |log: &str| log.contains("ptxas") && log.contains("Parsing error near '}'");
    matches!(error.kind(), crate::ErrorKind::Build { log, .. } if is_symptom(log))
}
