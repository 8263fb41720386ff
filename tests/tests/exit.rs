//! Leaving the process while the callback thread is at work.

use std::{env, process, sync::mpsc, thread, time::Duration};

use cl_tests::{setup, within};

/// In a child process, exits while a callback runs `work`. Returns what the child printed.
fn exit_during(work: fn()) -> String {
    if env::var_os("CL_TEST_CHILD").is_some() {
        let (f, (sender, started)) = (setup(), mpsc::channel());
        let callback = move |_| {
            sender.send(()).unwrap();
            work();
        };
        f.queue.marker().unwrap().on_complete(callback).unwrap();
        started.recv().unwrap();
        process::exit(42);
    }
    let mut child = process::Command::new(env::current_exe().unwrap());
    child
        .args(["--exact", thread::current().name().unwrap(), "--nocapture"])
        .env("CL_TEST_CHILD", "1");
    let output = within(60, || child.output().unwrap());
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
