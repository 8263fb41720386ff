//! How drivers differ in building programs.

use std::{fs::File, path::Path};

use super::{driver::log_of, options::Options};
use crate::{Device, Error, Result, context::ContextCore, util::at_most};

/// Before version 7, PoCL names files after a kernel, and aborts if such a name is too long.
pub(super) fn check_kernel_name(context: &ContextCore, name: &str) -> Result<()> {
    if context.quirks.long_kernel_names_crash {
        let what = "the length of a kernel's name on this driver";
        at_most(what, name.len() as u128, 250)?;
    }
    Ok(())
}

/// Oclgrind and Rusticl take a word that is no option for a second file to compile, and crash.
pub(super) fn check_options(context: &ContextCore, options: &Options) -> Result<()> {
    let mut is_operand = false;
    for word in &options.words {
        let is_stray = !is_operand && (word == "-" || !word.starts_with('-'));
        let value = ["-D ", "-U "].iter().find_map(|it| word.strip_prefix(it));
        let has_space = value
            .unwrap_or(word)
            .contains(|it: char| it.is_ascii_whitespace());
        if (is_stray && context.quirks.stray_option_crashes)
            || (has_space && context.quirks.splits_quoted_options)
        {
            return Err(Error::invalid(format!(
                "this driver cannot take `{word}` as an option; use `define` for a macro whose value \
                 has a space"
            )));
        }
        // As `-include` and `-isystem` have.
        is_operand = !is_operand && (word.starts_with("-i") || word == "-x");
    }
    Ok(())
}

/// Oclgrind's log ignores `#line`, and NVIDIA's may. This is what they call the whole source.
pub(super) fn unmarked_source_name(device: &Device) -> &'static str {
    if device.quirks().log_names_input_cl {
        "input.cl"
    } else {
        "<kernel>"
    }
}

/// A folder's name as it can follow `-I`.
pub(super) struct IncludeFolder {
    pub(super) operand: String,
    /// The open folder, if `operand` names it by its descriptor.
    pub(super) open: Option<File>,
}

impl IncludeFolder {
    /// Drivers have no common way to escape anything, and PoCL 3 does not even take quotes around
    /// spaces. On Linux an open folder has a plain name, whatever its own is.
    pub(super) fn new(folder: &Path) -> Result<Self> {
        let is_quotable = |it: char| !(it.is_control() || it == '"' || (it == '\\' && cfg!(unix)));
        let text = folder.to_str().filter(|it| it.chars().all(is_quotable));
        // On Windows a last backslash would escape the quote.
        let text = text.map(|it| {
            if it.ends_with('\\') {
                format!("{it}.")
            } else {
                it.to_owned()
            }
        });
        let named = |operand| {
            Ok(Self {
                operand,
                open: None,
            })
        };
        if let Some(plain) = text.as_ref().filter(|it| !it.contains([' ', '\''])) {
            return named(plain.clone());
        }
        #[cfg(any(target_os = "linux", target_os = "android"))]
        if let Ok(open) = File::open(folder) {
            let operand = format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(&open));
            if Path::new(&operand).is_dir() {
                return Ok(Self {
                    operand,
                    open: Some(open),
                });
            }
        }
        match text {
            // Apple's driver takes backslashes, and no quotes.
            Some(text) if cfg!(target_vendor = "apple") => {
                named(text.replace(' ', "\\ ").replace('\'', "\\'"))
            }
            Some(text) => named(format!("\"{text}\"")),
            None => Err(Error::invalid(format!(
                "the driver cannot be given the include folder {folder:?}, whose name has a quote, \
                 a backslash or a control character, or is not Unicode"
            ))),
        }
    }
}

/// Asked for argument information, NVIDIA's compiler emits code that its own assembler refuses for
/// a kernel with no parameters.
pub(super) fn chokes_on_argument_info(error: &Error) -> bool {
    let log = log_of(error);
    log.contains("ptxas") && log.contains("Parsing error near '}'")
}
