//! Leaving the process, or forking it, with work pending.

use std::{process, sync::mpsc, thread, time::Duration};

use cl_hl::{Buffer, Context, Device, Event, Program, Queue, Result};
use cl_tests::{Runtime, child, runtime, setup, within};

/// In a child process, exits while a callback runs `work`. Returns what the child printed.
fn exit_during(work: fn()) -> String {
    if child::is_child() {
        let (f, (sender, started)) = (setup(), mpsc::channel());
        let callback = move |_| {
            sender.send(()).unwrap();
            work();
        };
        f.queue.marker().unwrap().on_complete(callback).unwrap();
        started.recv().unwrap();
        process::exit(42);
    }
    let output = within(60, || child::command().output().unwrap());
    assert_eq!(output.status.code(), Some(42), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[cfg(unix)]
fn exit_lets_a_running_callback_end_before_the_driver_goes() {
    let printed = exit_during(|| {
        thread::sleep(Duration::from_millis(20));
        println!("the callback ended");
    });
    assert!(printed.contains("the callback ended"), "{printed}");
}

#[test]
fn a_callback_that_never_ends_does_not_keep_the_process_alive() {
    exit_during(|| thread::sleep(Duration::MAX));
}

/// Starts a kernel that the driver has yet to compile, and that takes a while.
fn start_work(queue: &Queue) -> Result<Event> {
    let source =
        "kernel void churn(global uint* x, uint n) { while (n--) x[0] = x[0] * x[0] + n; }";
    let mut churn = Program::build(queue.context(), source)?.kernel("churn")?;
    let mut x = Buffer::<u32>::zeroed(queue, 1)?;
    // SAFETY: one work-item touches one element.
    let done = unsafe { churn.launch(&queue.after(&[]), 1, (&mut x, 10_000u32))? };
    queue.flush().map(|()| done)
}

/// Runs the test in new processes with cold caches.
fn leave_cold(leave: fn() -> Result<()>) -> Result<()> {
    if child::is_child() {
        return leave();
    }
    for round in 0..cl_tests::rounds(1) {
        let (cache, mut command) = (tempfile::tempdir().unwrap(), child::command());
        command.env("POCL_CACHE_DIR", cache.path());
        // Up to 280 ms, but most often a few: that is when a pending sort crashes PoCL.
        command.env("CL_TEST_PAUSE", ((round % 30).pow(2) / 3).to_string());
        let output = within(120, || command.output().unwrap());
        assert!(output.status.success(), "round {round}: {output:?}");
    }
    Ok(())
}

/// Whether the driver crashes if the process exits during a first launch.
fn exit_waits() -> bool {
    matches!(runtime(), Runtime::Pocl | Runtime::Pocl7 | Runtime::Rusticl)
}

/// Lets the driver's compiler come a different way in each round.
fn pause() {
    let pause = std::env::var("CL_TEST_PAUSE").unwrap().parse().unwrap();
    thread::sleep(Duration::from_millis(pause));
}

#[test]
fn main_may_return_while_a_first_launch_is_pending() -> Result<()> {
    leave_cold(|| {
        let context = Context::new(&Device::best()?)?;
        let done = start_work(&Queue::new(&context)?)?;
        pause();
        drop(context);
        if exit_waits() {
            assert!(done.is_complete()?, "the compiler may still be running");
        }
        Ok(())
    })
}

#[test]
fn main_may_return_while_a_sort_is_pending() -> Result<()> {
    leave_cold(|| {
        let queue = Queue::new(&Context::new(&Device::best()?)?)?;
        cl_hl::algorithms::sort(&queue, &mut Buffer::<u32>::zeroed(&queue, 100)?)?;
        pause();
        Ok(())
    })
}

#[test]
#[cfg(target_os = "linux")]
fn main_may_return_while_a_static_queue_has_work() -> Result<()> {
    static QUEUE: std::sync::OnceLock<Queue> = std::sync::OnceLock::new();
    leave_cold(|| {
        // The test runner keeps the main thread to itself, but in a fork this thread is that one.
        let status = status_of_fork(|| {
            let queue = Queue::new(&Context::new(&Device::best().unwrap()).unwrap()).unwrap();
            start_work(QUEUE.get_or_init(|| queue)).unwrap();
            pause();
            process::exit(42)
        });
        assert_eq!(status.code(), Some(42));
        Ok(())
    })
}

#[test]
#[cfg(target_os = "linux")]
fn exit_waits_for_the_work_that_no_user_event_holds_back() -> Result<()> {
    const SPIN: &str = "kernel void spin(global uint* x) {
        for (uint n = 50000000; n; n--) x[0] = x[0] * x[0] + n;
    }";
    static STARTED: std::sync::OnceLock<Event> = std::sync::OnceLock::new();
    extern "C" fn require_ended() {
        if STARTED.get().unwrap().status().unwrap() != cl_hl::ExecutionStatus::Complete {
            process::abort();
        }
    }
    leave_cold(|| {
        for shares_the_queue in [false, true] {
            let leave = || -> Result<i32> {
                let context = Context::new(&Device::best()?)?;
                let queues = [Queue::new(&context)?, Queue::new(&context)?];
                let never = cl_hl::UserEvent::new(&context)?;
                if exit_waits() {
                    let mut spin = Program::build(&context, SPIN)?.kernel("spin")?;
                    let mut x = Buffer::<u32>::zeroed(&queues[0], 1)?;
                    // SAFETY: one work-item touches one element.
                    let done = unsafe { spin.launch(&queues[0].after(&[]), 1, (&mut x,))? };
                    STARTED.get_or_init(|| done);
                    // SAFETY: the handler is a plain function.
                    unsafe { libc::atexit(require_ended) };
                }
                let held = &queues[usize::from(!shares_the_queue)];
                held.wait_for(&[never.event()])?;
                held.marker()?;
                process::exit(42)
            };
            let status = status_of_fork(|| within(25, leave).unwrap());
            assert_eq!(status.code(), Some(42), "{status}");
        }
        Ok(())
    })
}

/// Runs `work` in a fork of this process, whose other threads hold no lock that it needs.
#[cfg(target_os = "linux")]
fn status_of_fork(work: impl FnOnce() -> i32) -> process::ExitStatus {
    let mut status = 0;
    // SAFETY: the fork ends here, and the caller has no thread that it could wait for.
    unsafe {
        let fork = libc::fork();
        if fork == 0 {
            libc::alarm(100);
            libc::_exit(work());
        }
        libc::waitpid(fork, &mut status, 0);
    }
    std::os::unix::process::ExitStatusExt::from_raw(status)
}

#[test]
#[cfg(target_os = "linux")]
fn awaiting_in_a_forked_child_is_an_error() {
    child::run(&[], || {
        let f = setup();
        pollster::block_on(f.queue.marker().unwrap()).unwrap();
        let never = cl_hl::UserEvent::new(&f.context).unwrap();
        let status = status_of_fork(|| {
            let outcome = pollster::block_on(never.event());
            let says_why = outcome.is_err_and(|error| error.to_string().contains("`fork`"));
            if says_why { 42 } else { 1 }
        });
        assert_eq!(status.code(), Some(42));
    });
}
