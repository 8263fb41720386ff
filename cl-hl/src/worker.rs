//! Starting this crate's threads, and waiting by polling.

use std::{
    process,
    sync::{Once, OnceLock},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use crate::{Error, Result};

/// Describes a thread that is about to start.
pub(crate) fn builder(name: &str) -> thread::Builder {
    static KEPT: Once = Once::new();
    KEPT.call_once(keep_code_loaded);
    thread::Builder::new().name(format!("cl-hl {name}"))
}

/// Starts a thread with a stack of `stack` bytes.
pub(crate) fn spawn(
    name: &str,
    stack: usize,
    work: Box<dyn FnOnce() + Send>,
) -> Result<JoinHandle<()>> {
    let builder = builder(name).stack_size(stack);
    (builder.spawn(work))
        .map_err(|error| Error::host_resources(format!("cannot start the {name} thread: {error}")))
}

/// Keeps a plug-in's code mapped after its host has closed it. Joining the thread would not do:
/// a driver may call back at any later time, and the standard library does as a thread ends.
fn keep_code_loaded() {
    let inside = keep_code_loaded as *const std::ffi::c_void;
    #[cfg(unix)]
    // SAFETY: `dladdr` fills the plain structure, and its file name is terminated. With
    // `RTLD_NOLOAD`, `dlopen` only counts a reference to a library that is loaded.
    unsafe {
        let mut library: libc::Dl_info = std::mem::zeroed();
        if libc::dladdr(inside, &mut library) != 0 && !library.dli_fname.is_null() {
            libc::dlopen(library.dli_fname, libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        }
    }
    #[cfg(windows)]
    {
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn GetModuleHandleExW(flags: u32, name: *const u16, module: *mut usize) -> i32;
        }
        const PIN_FROM_ADDRESS: u32 = 0x1 | 0x4;
        // SAFETY: with these flags the name is any address inside the module.
        unsafe { GetModuleHandleExW(PIN_FROM_ADDRESS, inside.cast(), &mut 0) };
    }
}

/// Tells the calling thread from the other live ones. Unlike `thread::current`, this leaves no
/// destructor behind on a plug-in host's thread.
#[inline(always)]
pub(crate) fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

/// Returns the process that first asked, which is done for each context.
pub(crate) fn first_process() -> u32 {
    static FIRST: OnceLock<u32> = OnceLock::new();
    *FIRST.get_or_init(process::id)
}

/// Whether this process is a fork of that one, and so has neither this crate's threads nor the
/// driver's.
pub(crate) fn is_forked() -> bool {
    first_process() != process::id()
}

/// How long to leave alone something that has been waited for so long.
pub(crate) fn poll_pause(waited: Duration) -> Duration {
    (waited / 16).clamp(Duration::from_micros(20), Duration::from_millis(2))
}

/// Asks `is_done` until it agrees or `limit` has passed, and returns its last answer.
pub(crate) fn poll_until(limit: Duration, mut is_done: impl FnMut() -> bool) -> bool {
    let begun = Instant::now();
    while !is_done() {
        let waited = begun.elapsed();
        if waited >= limit {
            return false;
        }
        thread::sleep(poll_pause(waited).min(limit - waited));
    }
    true
}
