//! Drivers that fail, lie or run out of memory.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Mutex, mpsc},
    time::Duration,
};

use cl_hl::{
    Buffer, Context, ErrorKind, Program, Queue, Result, Status, UserEvent,
    cl_core::cl_sys::{
        CL_COMMAND_FILL_BUFFER, CL_COMMAND_READ_BUFFER, CL_OUT_OF_RESOURCES, CL_PLATFORM_VERSION,
    },
    hook,
};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, Driver, Which},
    within,
};

const PATIENCE: Duration = Duration::from_secs(30);

/// Held by a test that sets the process's hook.
static HOOK: Mutex<()> = Mutex::new(());

#[test]
fn any_status_of_a_call_or_a_command_keeps_its_number() -> Result<()> {
    for code in [-72, -9999, -1234, i32::MIN] {
        let driver = Driver::new(Config::deferred());
        let f = Fixture::scripted(&driver)?;
        let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
        driver.fail_call("clFinish", code);
        let error = refused(f.queue.finish(), &["clFinish", &code.to_string()]);
        assert_eq!(
            (error.code(), error.status()),
            (Some(code), Status::try_from(code).ok())
        );
        assert_eq!(format!("{error:?}"), error.to_string());
        f.queue.finish()?;

        driver.fail_command(CL_COMMAND_FILL_BUFFER, code);
        let failed = f.queue.after(&[]).fill(&mut buffer, 1)?;
        assert_eq!(
            refused(failed.wait(), &[&code.to_string()]).code(),
            Some(code)
        );
        assert!(matches!(
            refused(f.queue.read_to_vec(&buffer), &[]).kind(),
            ErrorKind::Poisoned(_)
        ));
    }
    Ok(())
}

#[test]
fn awaiting_a_failed_command_is_an_error_however_the_driver_calls_back() -> Result<()> {
    for (silent_failures, callbacks_claim_success) in [(false, false), (true, false), (false, true)]
    {
        let driver = Driver::new(Config {
            silent_failures,
            callbacks_claim_success,
            ..Config::deferred()
        });
        let f = Fixture::scripted(&driver)?;
        let buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
        driver.fail_command(CL_COMMAND_READ_BUFFER, -9999);
        let read = f.queue.read_owned(&buffer, vec![1; 4])?;
        let failure = within(60, || pollster::block_on(read)).unwrap_err();
        assert_eq!(
            (failure.error.code(), failure.value),
            (Some(-9999), Some(vec![1; 4]))
        );
        drop((buffer, f));
        driver.assert_clean();
    }
    Ok(())
}

#[test]
fn a_skipped_read_that_the_driver_calls_complete_is_an_error() -> Result<()> {
    let driver = Driver::new(Config {
        dependants_claim_success: true,
        ..Config::deferred()
    });
    let f = Fixture::scripted(&driver)?;
    let (buffer, start) = (
        Buffer::<u8>::zeroed(&f.queue, 4)?,
        UserEvent::new(&f.context)?,
    );
    let read = f
        .queue
        .after(&[start.event()])
        .read_owned(&buffer, vec![1; 4])?;
    drop(start);
    refused(read.event().status(), &["user event"]);
    refused(read.wait(), &["user event"]);
    drop((buffer, f));
    driver.assert_clean();
    Ok(())
}

#[test]
fn releases_are_held_back_exactly_while_commands_wait_on_a_user_event() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let (early, late) = (
        Buffer::<u8>::uninit(&f.context, 4)?,
        Buffer::<u8>::uninit(&f.context, 4)?,
    );
    let start = UserEvent::new(&f.context)?;
    drop(early);
    assert_eq!(driver.memory_used(), 4);
    f.queue.wait_for(&[start.event()])?;
    drop((late, f));
    assert_eq!(driver.memory_used(), 4);
    start.complete()?;
    drop(start);
    driver.assert_clean();
    Ok(())
}

#[test]
fn storage_is_leaked_when_its_transfer_cannot_be_shown_to_have_ended() -> Result<()> {
    static mut STORAGE: [u8; 4] = [1; 4];
    struct Storage;
    impl AsMut<[u8]> for Storage {
        fn as_mut(&mut self) -> &mut [u8] {
            // SAFETY: only this test's one transfer touches it.
            unsafe { std::slice::from_raw_parts_mut((&raw mut STORAGE).cast(), 4) }
        }
    }
    impl Drop for Storage {
        fn drop(&mut self) {
            panic!("dropped while the driver may write it");
        }
    }
    let driver = Driver::new(Config::deferred());
    let f = Fixture::scripted(&driver)?;
    let buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    driver.pause();
    let read = f.queue.read_owned(&buffer, Storage)?;
    driver.fail_call(Which::Every("clWaitForEvents"), CL_OUT_OF_RESOURCES);
    assert!(read.wait().is_err_and(|failure| failure.value.is_none()));
    driver.resume();
    Ok(())
}

#[test]
fn a_failed_release_reaches_the_hook_even_while_unwinding() -> Result<()> {
    let _hook = HOOK.lock();
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let (sender, incidents) = mpsc::channel();
    hook::set(move |incident| drop(sender.send(incident.to_string())));
    let buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    driver.fail_call("clReleaseMemObject", -4321);
    let unwound = catch_unwind(AssertUnwindSafe(move || {
        let _buffer = buffer;
        panic!("on purpose");
    }));
    assert!(unwound.is_err());
    assert!(
        incidents
            .try_iter()
            .any(|text| text.contains("clReleaseMemObject") && text.contains("-4321"))
    );
    Ok(())
}

#[test]
fn the_hook_can_use_a_serial_context_whose_late_unmap_fails() -> Result<()> {
    let _hook = HOOK.lock();
    let driver = Driver::new(Config {
        name: "Portable Computing Language".into(),
        ..Config::default()
    });
    driver.answer(CL_PLATFORM_VERSION, Ok(b"OpenCL 3.0 PoCL 7.1\0".into()));
    let f = Fixture::scripted(&driver)?;
    let source = "kernel void peek(global const uchar* x) {}";
    let mut peek = Program::build(&f.context, source)?.kernel("peek")?;
    let buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 14)?;
    // SAFETY: the kernel does nothing. The view's sub-buffer makes the context serial.
    unsafe { peek.launch(&f.queue, 1, (buffer.slice(1 << 13..)?,)) }?;
    let guard = f.queue.map(&buffer)?;
    let start = UserEvent::new(&f.context)?;
    Queue::new(&f.context)?.wait_for(&[start.event()])?;
    drop(start);

    let (queue, (sender, outcomes)) = (f.queue.clone(), mpsc::channel());
    hook::set(move |incident| {
        if incident.to_string().contains("-4322") {
            drop(sender.send(queue.marker()));
        }
    });
    // The unmap is made by the thread for callbacks, which is kept waiting until the fault is set.
    let (go, gate) = mpsc::channel::<()>();
    let other = Driver::new(Config::default());
    let (entered, has_entered) = mpsc::channel();
    Fixture::scripted(&other)?
        .queue
        .marker()?
        .on_complete(move |_| {
            entered.send(()).unwrap();
            let _ = gate.recv();
        })?;
    has_entered.recv_timeout(PATIENCE).unwrap();
    drop(guard);
    driver.fail_call(Which::Every("clFlush"), -4322);
    drop(go);
    let outcome = within(30, move || outcomes.recv());
    driver.clear_faults();
    hook::set(|_| ());
    refused(outcome.unwrap(), &["user event"]);
    Ok(())
}

#[test]
fn the_last_release_is_not_made_inside_the_drivers_callback() -> Result<()> {
    for config in [Config::default(), Config::deferred()] {
        let driver = Driver::new(config);
        let f = Fixture::scripted(&driver)?;
        let (sender, calls) = mpsc::channel();
        let event = f.queue.marker()?;
        event.clone().on_complete(move |_| {
            drop((event, f.queue, f.context));
            sender.send(()).unwrap();
        })?;
        calls.recv_timeout(PATIENCE).unwrap();
        driver.assert_clean();
    }
    Ok(())
}

#[test]
fn the_error_callback_gets_the_drivers_text() -> Result<()> {
    let driver = Driver::new(Config::default());
    let (sender, messages) = mpsc::channel();
    let device = Fixture::scripted(&driver)?.device;
    let context = Context::builder(&[device])
        .on_error(move |text| sender.send(text.to_owned()).unwrap())
        .build()?;
    driver.notify(b"bad \xff access");
    assert_eq!(
        messages.recv_timeout(PATIENCE).unwrap(),
        "bad \u{fffd} access"
    );
    drop(context);
    assert_eq!(
        messages.recv_timeout(PATIENCE),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    Ok(())
}

#[test]
fn running_out_of_memory_trims_the_pool_and_tries_again() -> Result<()> {
    let driver = Driver::new(Config {
        memory_limit: 1 << 20,
        ..Config::default()
    });
    let f = Fixture::scripted(&driver)?;
    let (pool, second) = (f.context.pool(), Queue::new(&f.context)?);
    pool.set_cap(1 << 20);
    drop([(); 3].map(|()| pool.uninit::<u8>(1 << 18)));
    assert_eq!(pool.stats().idle_bytes, 3 << 18);
    let kept = [(); 4].map(|()| Buffer::<u8>::zeroed(&f.queue, 250_000).unwrap());
    refused(
        pool.uninit::<u8>(1 << 18),
        &["clCreateBuffer", "262144 bytes"],
    );

    // Some drivers allocate at the first command.
    drop(pool.uninit::<u8>(100)?);
    driver.fail_call(
        "clEnqueueReadBuffer",
        Status::CL_MEM_OBJECT_ALLOCATION_FAILURE.into(),
    );
    assert_eq!(
        (
            second.read_to_vec(&kept[0].slice(..1)?)?,
            pool.stats().idle_bytes
        ),
        (vec![0], 0)
    );
    Ok(())
}
