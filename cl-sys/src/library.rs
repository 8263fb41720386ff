//! Opens the system's OpenCL library.

use std::error::Error;
use std::ffi::{OsStr, OsString, c_void};
use std::{env, fmt, mem, ptr};

use libloading::Library;

use crate::Core;

const USUAL_NAMES: &[&str] = if cfg!(windows) {
    &["OpenCL.dll"]
} else if cfg!(target_vendor = "apple") {
    &[
        "/System/Library/Frameworks/OpenCL.framework/OpenCL",
        "libOpenCL.dylib",
    ]
} else if cfg!(all(target_os = "android", target_pointer_width = "64")) {
    &["libOpenCL.so", "/vendor/lib64/libOpenCL.so"]
} else if cfg!(target_os = "android") {
    &["libOpenCL.so", "/vendor/lib/libOpenCL.so"]
} else {
    &["libOpenCL.so.1", "libOpenCL.so"]
};

/// Opens the OpenCL library, which then stays loaded, and gives its entry points.
///
/// It is the file that the variable `CL_LIBRARY_PATH` names or, when that is unset or empty, the
/// first that opens among the library's usual names on this system. Its symbols stay out of the
/// global namespace, where some drivers would call them in place of their own.
///
/// # Errors
///
/// No such file is an OpenCL library. The error lists each name with its reason.
pub fn open() -> Result<Core, LoadError> {
    let names = match env::var_os("CL_LIBRARY_PATH") {
        Some(path) if !path.is_empty() => vec![path],
        _ => USUAL_NAMES.iter().map(OsString::from).collect(),
    };
    let mut tried = Vec::new();
    for name in names {
        match open_named(&name) {
            Ok(core) => return Ok(core),
            Err(reason) => tried.push((name, reason)),
        }
    }
    Err(LoadError { tried })
}

fn open_named(name: &OsStr) -> Result<Core, String> {
    // SAFETY: this is the system's OpenCL library or the one that the user chose, and its
    // initialisers are trusted as those of a linked library would be.
    let library = unsafe { Library::new(name) }
        .map_err(|error| error.source().unwrap_or(&error).to_string())?;
    // SAFETY: each symbol is read as a plain address. An OpenCL library exports these names with
    // the headers' signatures, and it is never unloaded once its table is handed out.
    let core = unsafe {
        Core::load(|symbol| {
            let address = library.get::<*const c_void>(symbol);
            address.map_or(ptr::null(), |address| *address)
        })
    };
    if core.clGetPlatformIDs.is_none() {
        return Err("it does not export clGetPlatformIDs".to_owned());
    }
    mem::forget(library);
    Ok(core)
}

/// No OpenCL library could be opened.
///
/// ```
/// if let Err(error) = cl_sys::open() {
///     assert!(error.tried().count() > 0);
///     eprintln!("{error}");
/// }
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct LoadError {
    tried: Vec<(OsString, String)>,
}

impl LoadError {
    /// Gives the names that were tried, in order.
    pub fn tried(&self) -> impl Iterator<Item = &OsStr> {
        self.tried.iter().map(|(name, _)| name.as_os_str())
    }
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "cannot open an OpenCL library: install a driver and its loader, \
             or set CL_LIBRARY_PATH to the library's file. Tried:",
        )?;
        self.tried
            .iter()
            .try_for_each(|(name, reason)| write!(f, "\n  {} ({reason})", name.display()))
    }
}

impl fmt::Debug for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Error for LoadError {}
