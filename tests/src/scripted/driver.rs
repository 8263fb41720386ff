//! A test's handle on its platform.

use std::ffi::{CString, c_void};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{mem, ptr, thread};

use cl_hl::cl_core::cl_sys::*;

use super::config::{Answer, Config};
use super::ffi::{Id, Ptr};
use super::launch::Launch;
use super::objects::{Body, LiveObject};
use super::world::{Fault, LISTED, World, call};

/// The calls that a fault applies to. A number converts to `Nth`, and a name to `Next`.
#[derive(Clone, Copy, Debug)]
pub enum Which {
    /// The call after this many more; zero is the next one.
    Nth(usize),
    /// The next call of this entry point.
    Next(&'static str),
    /// Every call of this entry point, until [`Driver::clear_faults`].
    Every(&'static str),
}

impl From<usize> for Which {
    fn from(nth: usize) -> Self {
        Self::Nth(nth)
    }
}

impl From<&'static str> for Which {
    fn from(name: &'static str) -> Self {
        Self::Next(name)
    }
}

/// A scripted platform. Listing platforms shows those that the calling thread made and still has.
///
/// Dropping it runs the flushed commands, and panics on a violation that the test has not seen.
pub struct Driver {
    pub(super) world: &'static World,
    violations_seen: AtomicUsize,
}

impl Driver {
    /// Makes a platform, after installing the scripted function table if it is the first.
    pub fn new(config: Config) -> Self {
        super::api::install();
        let world = World::new(config);
        LISTED.with_borrow_mut(|listed| listed.push(world));
        Self {
            world,
            violations_seen: AtomicUsize::new(0),
        }
    }

    /// Returns the platform's handle.
    pub fn platform(&self) -> cl_platform_id {
        self.world.lock().platform.raw()
    }

    /// Returns the handle of the device at `index` in the configuration.
    pub fn device(&self, index: usize) -> cl_device_id {
        self.world.lock().devices[index].raw()
    }

    /// Makes `body` the code of every kernel called `name`. It runs once a launch, and may not call the driver.
    pub fn kernel(&self, name: &str, body: impl Fn(&mut Launch<'_>) + Send + Sync + 'static) {
        self.world.lock().bodies.insert(name.into(), Arc::new(body));
    }

    /// Makes this platform resolve `name` to `function`, which can begin with [`extension_call`].
    ///
    /// # Safety
    /// `function` has the C signature of `name`.
    pub unsafe fn extension(&self, name: &str, function: *const c_void) {
        self.world
            .lock()
            .extensions
            .insert(name.into(), Ptr(function.cast_mut().cast()));
    }

    /// Replaces the reply to the query `param` on every object, such as `CL_PROGRAM_BUILD_LOG`.
    pub fn answer(&self, param: cl_uint, answer: Answer) {
        self.world.lock().config.answers.push((param, answer));
    }

    /// Makes a call do nothing and return `status`.
    pub fn fail_call(&self, which: impl Into<Which>, status: cl_int) {
        let mut state = self.world.lock();
        let which = match which.into() {
            Which::Nth(nth) => Which::Nth(state.count + nth),
            named => named,
        };
        state.faults.push(Fault { which, status });
    }

    /// Lets the next command of type `kind` be enqueued, but end with `status` instead of running.
    pub fn fail_command(&self, kind: cl_command_type, status: cl_int) {
        self.world.lock().command_faults.push((kind, status));
    }

    /// Withdraws the faults that are still to come.
    pub fn clear_faults(&self) {
        let mut state = self.world.lock();
        state.faults.clear();
        state.command_faults.clear();
    }

    /// Sends `message` to the error callback of every context.
    pub fn notify(&self, message: &[u8]) {
        let message = CString::new(message).expect("a message without NUL");
        self.world.update(|state| {
            let listeners = state
                .objects
                .iter()
                .filter_map(|(&id, object)| match &object.body {
                    Body::Context(context) => Some((id, context.on_error?)),
                    _ => None,
                });
            for (context, (notify, data)) in listeners.collect::<Vec<_>>() {
                let message = message.clone();
                state.call_back(context, move || {
                    notify(message.as_ptr(), Ptr::NULL, 0, data)
                });
            }
        });
    }

    /// Runs every flushed command that can run.
    pub fn run(&self) {
        self.world
            .update(|state| state.run_where(|command| command.flushed));
    }

    /// Stops all commands from running, as a long kernel would: waits block until [`resume`](Self::resume).
    pub fn pause(&self) {
        self.world.lock().paused = true;
    }

    /// Ends a [`pause`](Self::pause).
    pub fn resume(&self) {
        self.world.update(|state| state.paused = false);
    }

    /// Tells whether a thread sleeps in a blocking call, behind a user event or a pause.
    pub fn is_blocking(&self) -> bool {
        self.world.lock().blocked > 0
    }

    /// Returns how many commands have not ended.
    pub fn pending_commands(&self) -> usize {
        self.world.lock().pending.len()
    }

    /// Returns the names of the calls since the start or the last [`take_calls`](Self::take_calls).
    pub fn calls(&self) -> Vec<&'static str> {
        self.world.lock().log.clone()
    }

    /// Like [`calls`](Self::calls), and empties the log.
    pub fn take_calls(&self) -> Vec<&'static str> {
        mem::take(&mut self.world.lock().log)
    }

    /// Returns each misuse so far, after the name of the call that showed it.
    pub fn violations(&self) -> Vec<String> {
        let violations = self.world.lock().violations.clone();
        self.violations_seen.store(violations.len(), Relaxed);
        violations
    }

    /// Returns how many references the caller owns to an object; zero once it is destroyed.
    pub fn references<T>(&self, handle: *mut T) -> u32 {
        self.world
            .lock()
            .objects
            .get(&Id::of(handle))
            .map_or(0, |object| object.references)
    }

    /// Returns the bytes that count towards the memory limit.
    pub fn memory_used(&self) -> usize {
        self.world.lock().memory_used()
    }

    /// Returns the objects that exist now, newest first, without the root devices.
    pub fn live_objects(&self) -> Vec<LiveObject> {
        self.world.lock().live_objects()
    }

    /// Returns the objects that are left without an excuse, after running flushed commands and
    /// giving the binding's threads a few seconds to release theirs.
    pub fn leaks(&self) -> Vec<LiveObject> {
        let start = Instant::now();
        loop {
            self.run();
            let mut leaks = self.live_objects();
            leaks.retain(|object| !object.excused);
            if leaks.is_empty() || start.elapsed() > Duration::from_secs(3) {
                return leaks;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Panics on any [leak](Self::leaks) or violation.
    #[track_caller]
    pub fn assert_clean(&self) {
        let (leaks, violations) = (self.leaks(), self.violations());
        assert!(
            leaks.is_empty() && violations.is_empty(),
            "leaks: {leaks:#?}\nviolations: {violations:#?}"
        );
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        LISTED.with_borrow_mut(|listed| listed.retain(|&world| !ptr::eq(world, self.world)));
        // After a panic, the memory that commands point to may be gone.
        if !thread::panicking() {
            self.resume();
            self.run();
            self.world.retire();
            let seen = *self.violations_seen.get_mut();
            let unseen = self.violations().split_off(seen);
            assert!(unseen.is_empty(), "violations: {unseen:#?}");
        }
    }
}

/// Logs a call of a test's own extension function on the platform of `handle`, as for a core call.
///
/// # Errors
/// The status that [`Driver::fail_call`] or a sweep chose for this call.
pub fn extension_call<T>(name: &'static str, handle: *mut T) -> Result<(), cl_int> {
    call(name, Id::of(handle), |_| Ok(()))
}
