//! One platform's state, and what happens around every call to it.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError, RwLock};
use std::{fmt, mem, thread, time::Duration};

use cl_hl::cl_core::cl_sys::*;

use super::api::{self, Device};
use super::config::Config;
use super::driver::Which;
use super::ffi::{Id, Outcome, Ptr};
use super::launch::KernelBody;
use super::objects::Object;
use super::schedule::Command;

/// Every platform ever made. They stay, as a binding's threads may call after a test has ended.
static WORLDS: RwLock<Vec<&'static World>> = RwLock::new(Vec::new());

thread_local! {
    /// The platforms that listing shows to this thread.
    pub(super) static LISTED: RefCell<Vec<&'static World>> = const { RefCell::new(Vec::new()) };
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn in_callback() -> bool {
    IN_CALLBACK.get()
}

pub(super) struct World {
    state: Mutex<State>,
    changed: Condvar,
}

/// A failure to come.
pub(super) struct Fault {
    pub(super) which: Which,
    pub(super) status: cl_int,
}

pub(super) struct State {
    pub(super) config: Config,
    pub(super) platform: Id,
    /// The root devices.
    pub(super) devices: Vec<Id>,
    pub(super) objects: BTreeMap<Id, Object>,
    /// Unfinished commands by their events, and so oldest first.
    pub(super) pending: BTreeMap<Id, Command>,
    pub(super) paused: bool,
    /// How many threads sleep in a blocking call.
    pub(super) blocked: usize,
    pub(super) clock: u64,
    pub(super) bodies: BTreeMap<String, KernelBody>,
    pub(super) extensions: BTreeMap<String, Ptr>,
    pub(super) faults: Vec<Fault>,
    pub(super) command_faults: Vec<(cl_command_type, cl_int)>,
    /// The calls that were made to fail.
    pub(super) failed: Vec<&'static str>,
    /// How many calls that can fail have been made.
    pub(super) count: usize,
    pub(super) log: Vec<&'static str>,
    pub(super) violations: Vec<String>,
    /// Callbacks to make once the lock is free, each with null or an object held for it.
    callbacks: VecDeque<(Id, Box<dyn FnOnce() + Send>)>,
    current: &'static str,
    serial: usize,
    worker_started: bool,
}

impl State {
    pub(super) fn next_id(&mut self) -> Id {
        self.serial += 1;
        Id::new(self.platform.world().unwrap_or_default(), self.serial)
    }

    pub(super) fn violation(&mut self, what: impl fmt::Display) {
        self.violations.push(format!("{}: {what}", self.current));
    }

    /// Queues a callback, during which `subject`, unless null, stays usable.
    pub(super) fn call_back(&mut self, subject: Id, callback: impl FnOnce() + Send + 'static) {
        if subject != Id::NULL {
            self.hold(subject);
        }
        self.callbacks.push_back((subject, Box::new(callback)));
    }

    /// Logs a call, and fails it if the script or the platform's version says so.
    pub(super) fn begin(&mut self, name: &'static str, subject: Id) -> Outcome {
        self.current = name;
        if self.config.log {
            self.log.push(name);
        }
        if api::introduced(name) > self.config.version() {
            self.violation("the platform's version lacks this call");
            return Err(CL_INVALID_OPERATION);
        }
        // It returns nothing, so it has no way to fail.
        if name == "clSVMFree" {
            return Ok(());
        }
        let number = self.count;
        self.count += 1;
        let Some(index) = self.faults.iter().position(|fault| match fault.which {
            Which::Nth(nth) => nth == number,
            Which::Next(wanted) | Which::Every(wanted) => wanted == name,
        }) else {
            return Ok(());
        };
        let status = self.faults[index].status;
        if !matches!(self.faults[index].which, Which::Every(_)) {
            self.faults.remove(index);
        }
        self.failed.push(name);
        if let Some(object) = self.objects.get_mut(&subject) {
            object.failed_releases += u32::from(name.starts_with("clRelease"));
        }
        Err(status)
    }
}

impl World {
    pub(super) fn new(config: Config) -> &'static Self {
        let mut worlds = WORLDS.write().unwrap_or_else(PoisonError::into_inner);
        let mut state = State {
            config,
            platform: Id::new(worlds.len(), 0),
            devices: Vec::new(),
            objects: BTreeMap::new(),
            pending: BTreeMap::new(),
            paused: false,
            blocked: 0,
            clock: 0,
            bodies: BTreeMap::new(),
            extensions: BTreeMap::new(),
            faults: Vec::new(),
            command_faults: Vec::new(),
            failed: Vec::new(),
            count: 0,
            log: Vec::new(),
            violations: Vec::new(),
            callbacks: VecDeque::new(),
            current: "",
            serial: 0,
            worker_started: false,
        };
        for index in 0..state.config.devices.len() {
            let device = state.create(Id::NULL, &[], Device::root(index));
            state.devices.push(device);
        }
        let world = Box::leak(Box::new(Self {
            state: Mutex::new(state),
            changed: Condvar::new(),
        }));
        worlds.push(world);
        world
    }

    /// The platform that a handle belongs to. A wild one is a violation on the thread's platforms.
    pub(super) fn of(name: &str, handle: Id) -> Outcome<&'static Self> {
        let worlds = WORLDS.read().unwrap_or_else(PoisonError::into_inner);
        let world = handle.world().and_then(|index| worlds.get(index).copied());
        drop(worlds);
        world.ok_or_else(|| {
            for world in LISTED.with_borrow(Vec::clone) {
                world
                    .lock()
                    .violations
                    .push(format!("{name}: {handle:?} is no handle of any driver"));
            }
            CL_INVALID_VALUE
        })
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Changes the state, then does what follows from the change.
    pub(super) fn update<T>(&'static self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.lock();
        let result = change(&mut state);
        if !state.config.deferred {
            state.run_where(|_| true);
        } else if !state.worker_started && !state.awaited_by_callbacks().is_empty() {
            state.worker_started = true;
            thread::spawn(move || {
                thread::sleep(Duration::from_millis(2));
                let mut state = self.lock();
                state.worker_started = false;
                let awaited = state.awaited_by_callbacks();
                state.run_towards(&awaited);
                self.publish(state);
            });
        }
        self.publish(state);
        result
    }

    /// Wakes waiting threads, and makes the queued callbacks with the lock free.
    fn publish<'a>(&'a self, mut state: MutexGuard<'a, State>) {
        self.changed.notify_all();
        // A call from inside a callback leaves the rest to the loop that it interrupted.
        while let Some((subject, callback)) = (!in_callback())
            .then(|| state.callbacks.pop_front())
            .flatten()
        {
            state.lend(subject);
            drop(state);
            IN_CALLBACK.set(true);
            callback();
            IN_CALLBACK.set(false);
            state = self.lock();
            if subject != Id::NULL {
                state.let_go(subject);
            }
        }
    }

    /// Runs what `events` need and blocks until they end, giving up one hold on each.
    pub(super) fn wait(&self, events: &[Id]) -> Outcome {
        let mut state = self.lock();
        if in_callback() {
            state.violation("a blocking call inside a callback");
        }
        loop {
            let before = state.pending.len();
            state.run_towards(events);
            if state.pending.len() < before {
                self.publish(state);
                state = self.lock();
            } else if events
                .iter()
                .all(|&event| state.status(event) <= CL_COMPLETE)
            {
                break;
            } else {
                state.blocked += 1;
                state = self
                    .changed
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
                state.blocked -= 1;
            }
        }
        let failed = events
            .iter()
            .any(|&event| state.status(event) < CL_COMPLETE);
        events.iter().for_each(|&event| state.let_go(event));
        self.publish(state);
        if failed {
            Err(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
        } else {
            Ok(())
        }
    }

    /// Frees what only the test could look at.
    pub(super) fn retire(&self) {
        let mut state = self.lock();
        state.config.log = false;
        state.log = Vec::new();
        // A body may own objects, whose release takes the lock.
        let bodies = mem::take(&mut state.bodies);
        drop(state);
        drop(bodies);
    }
}

/// Serves the entry point `name`, on the platform that `subject` belongs to.
pub(super) fn call<T>(
    name: &'static str,
    subject: Id,
    serve: impl FnOnce(&mut State) -> Outcome<T>,
) -> Outcome<T> {
    World::of(name, subject)?.update(|state| {
        state.begin(name, subject)?;
        serve(state)
    })
}
