//! Runs PoCL's compiler in the background, but never while the process tears it down.
//!
//! `exit` destroys LLVM's statics as it runs the exit handlers, newest first, so a handler cannot
//! count on them. But it first drops the calling thread's locals, and a handler registered by one
//! of those is the newest of all. The main thread and each that starts a job have such a local.
//! For `exit` on any other thread, the handler is renewed while a job runs, and a job that the
//! main thread did not start is also awaited when its context is dropped.

use std::{
    cell::Cell,
    io,
    path::PathBuf,
    sync::{Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use crate::{Context, util::lock};

/// How long work is put off, since it competes with the first launches for PoCL's compiler.
const DELAY: Duration = Duration::from_secs(1);
/// How often the exit handler is renewed. LLVM makes its statics as it first needs them.
const RENEWAL: Duration = Duration::from_millis(5);

struct State {
    /// The name of each job that has not ended.
    jobs: Vec<PathBuf>,
    /// How many threads wait for them.
    waiters: usize,
    exiting: bool,
    /// The process that runs them.
    #[cfg(unix)]
    process: u32,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: Vec::new(),
    waiters: 0,
    exiting: false,
    #[cfg(unix)]
    process: 0,
});
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static LAST_WORD: LastWord = const { LastWord };
    /// Whether this thread has registered an exit handler since it began to end.
    static IS_ENDING: Cell<bool> = const { Cell::new(false) };
}

/// Gives the main thread its local, which no other thread can do.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[used]
// SAFETY: the function only registers a thread-local's destructor, which glibc allows before `main`.
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn arm() {
        LAST_WORD.with(|_| ());
    }
    arm
};

/// Runs `work` on a thread of its own, unless a job of that name is under way.
pub(crate) fn run(
    context: &Context,
    name: PathBuf,
    work: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    let is_armed = LAST_WORD.try_with(|_| ()).is_ok();
    let will_exit = cfg!(all(target_os = "linux", target_env = "gnu"))
        && thread::current().name() == Some("main");
    if !(is_armed && will_exit) {
        context.cached(|| Ok(AwaitAll)).map_err(io::Error::other)?;
    }
    {
        let mut state = lock(&STATE);
        if state.exiting || state.jobs.contains(&name) {
            return Ok(());
        }
        state.jobs.push(name.clone());
        #[cfg(unix)]
        {
            state.process = std::process::id();
        }
    }
    let job = Job(name);
    await_at_exit();
    let spawned = thread::Builder::new().spawn(move || {
        supervise(work);
        drop(job);
    });
    spawned.map(drop)
}

fn supervise(work: impl FnOnce() + Send) {
    let patient = |state: &mut State| state.waiters == 0;
    drop(CHANGED.wait_timeout_while(lock(&STATE), DELAY, patient));
    await_at_exit();
    if lock(&STATE).exiting {
        return;
    }
    thread::scope(|scope| {
        let worker = thread::Builder::new().name("cl-hl cache".to_owned());
        // Compilers recurse deeply, and expect a main thread's stack.
        let worker = worker.stack_size(8 << 20).spawn_scoped(scope, work);
        while worker.as_ref().is_ok_and(|worker| !worker.is_finished()) {
            thread::sleep(RENEWAL);
            await_at_exit();
        }
        // Unlike the scope's end, this waits for the worker's locals, some of which are LLVM's.
        drop(worker.map(|worker| worker.join()));
    });
}

/// Ends a job when dropped.
struct Job(PathBuf);

impl Drop for Job {
    fn drop(&mut self) {
        lock(&STATE).jobs.retain(|name| *name != self.0);
        CHANGED.notify_all();
    }
}

/// When dropped, starts the jobs that are put off and waits for all of them.
struct AwaitAll;

impl Drop for AwaitAll {
    fn drop(&mut self) {
        let mut state = lock(&STATE);
        let awaited = state.jobs.clone();
        state.waiters += 1;
        CHANGED.notify_all();
        let busy = |state: &mut State| awaited.iter().any(|job| state.jobs.contains(job));
        let mut state = CHANGED
            .wait_while(state, busy)
            .unwrap_or_else(PoisonError::into_inner);
        state.waiters -= 1;
    }
}

/// Registers an exit handler as its thread ends, which may be in `exit`.
struct LastWord;

impl Drop for LastWord {
    fn drop(&mut self) {
        IS_ENDING.set(true);
        if !lock(&STATE).jobs.is_empty() {
            await_at_exit();
        }
    }
}

/// Makes `exit` wait for the jobs. Those put off are abandoned unless LLVM is known to be whole.
fn await_at_exit() {
    #[cfg(unix)]
    {
        extern "C" fn handler() {
            let mut state = lock(&STATE);
            // A forked child has the list, but not the threads.
            if state.process == std::process::id() {
                state.exiting |= !IS_ENDING.get();
                drop(state);
                drop(AwaitAll);
            }
        }
        // SAFETY: the handler does not unwind, and uses only statics that are never destroyed.
        unsafe { libc::atexit(handler) };
    }
}
