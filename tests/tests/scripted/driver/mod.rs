//! The scripted driver does what other tests rely on, and notices what it should.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "handles are only numbers to this driver, and host memory outlives each test's commands"
)]

mod profiles;
mod rig;

use std::ffi::c_void;
use std::panic::catch_unwind;
use std::ptr::{null, null_mut};
use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use cl_hl::cl_core::{self, Owned, Result, call, cl_sys::*, info};
use cl_tests::scripted::{Config, DeviceConfig, Driver, extension_call, sweep};
use cl_tests::{allocations, within};
use rig::*;

#[test]
fn listing_shows_this_threads_platforms_with_their_scripted_answers() -> Result<()> {
    let answers = vec![
        (CL_DEVICE_NAME, Err(-1234)),
        (CL_DEVICE_VENDOR, Ok(b"Odd\0".into())),
    ];
    let old = Driver::new(Config::with_device(DeviceConfig {
        version: (1, 2),
        answers,
        ..Default::default()
    }));
    let new = Driver::new(Config::default());
    let _elsewhere = std::thread::spawn(|| Driver::new(Config::default()))
        .join()
        .unwrap();
    let mut listed = [null_mut(); 3];
    unsafe {
        call::get_platform_ids(3, listed.as_mut_ptr(), null_mut())?;
        assert_eq!(listed, [old.platform(), new.platform(), null_mut()]);
        assert_eq!(
            info::device::name(old.device(0)).unwrap_err().code(),
            Some(-1234)
        );
        assert_eq!(info::device::vendor(old.device(0))?, "Odd");
        assert!(info::device::pipe_support(new.device(0))?);
        assert!(info::device::pipe_support(old.device(0)).is_err());
        assert!(call::create_pipe(Rig::new(&old)?.context.as_raw(), 0, 4, 4, null()).is_err());
    }
    assert_violations(&old, &["clCreatePipe: the platform's version lacks"]);
    Ok(())
}

#[test]
fn an_extension_function_belongs_to_one_platform_and_can_be_failed() -> Result<()> {
    extern "system" fn terminate(context: cl_context) -> cl_int {
        extension_call("clTerminateContextKHR", context)
            .err()
            .unwrap_or(CL_SUCCESS)
    }
    let ((with, rig), without) = (start(Config::default()), Driver::new(Config::default()));
    with.fail_call("clTerminateContextKHR", -9999);
    unsafe {
        with.extension("clTerminateContextKHR", terminate as *const c_void);
        let load = |driver: &Driver| {
            cl_core::load_extension::<ext::KhrTerminateContext>(driver.platform())
        };
        let terminate = |table| call::terminate_context_khr(&table, rig.context.as_raw());
        assert_eq!(terminate(load(&with)?).unwrap_err().code(), Some(-9999));
        assert!(terminate(load(&without)?).is_err());
        terminate(load(&with)?)
    }
}

#[test]
fn misuse_of_handles_and_wait_lists_is_flagged() -> Result<()> {
    let (driver, rig) = start(Config::default());
    let (queue, buffer) = (rig.queue(0), rig.buffer.as_raw());
    let user_event = unsafe { call::create_user_event(rig.context.as_raw())? };
    rig.fill(0, 1, &[user_event.as_raw()])?;
    drop(rig.buffer);
    assert_eq!(
        driver
            .live_objects()
            .iter()
            .filter(|object| object.kind == "mem")
            .count(),
        1
    );
    unsafe {
        assert!(call::retain_mem_object(buffer).is_err());
        assert!(call::release_mem_object(buffer).is_err());
        let marker = cl_core::table()?.clEnqueueMarkerWithWaitList.unwrap();
        assert_eq!(
            marker(queue, 0, [].as_ptr(), null_mut()),
            CL_INVALID_EVENT_WAIT_LIST
        );
    }
    drop(user_event);
    let expected = [
        "released while a command that needs it waits",
        "use after release",
        "over-release",
        "empty but not null",
        "user event was released",
    ];
    assert_violations(&driver, &expected);
    drop((rig.queues, rig.context));
    assert_eq!(driver.live_objects(), []);
    Ok(())
}

#[test]
fn a_last_release_inside_a_callback_fails_the_test_even_unasked() {
    extern "system" fn release(event: cl_event, _: cl_int, _: *mut c_void) {
        drop(unsafe { Owned::from_raw(event) });
    }
    let panic = catch_unwind(|| {
        let (_driver, rig) = start(Config::default());
        let event = rig.fill(0, 1, &[]).unwrap().into_raw();
        unsafe { call::set_event_callback(event, CL_COMPLETE, Some(release), null_mut()) }.unwrap();
    });
    assert!(
        panic
            .unwrap_err()
            .downcast::<String>()
            .unwrap()
            .contains("inside a callback")
    );
}

#[test]
fn deferred_queues_run_in_the_worst_order_that_their_events_allow() -> Result<()> {
    let (driver, rig) = start(Config::deferred());
    rig.fill(0, 1, &[])?;
    assert_ne!(rig.read(1, &[])?, [1; 4], "the read did not wait");
    rig.fill(1, 2, &[])?;
    unsafe { call::finish(rig.queue(0)).and(call::finish(rig.queue(1)))? };
    assert_eq!(rig.read(0, &[])?, [1; 4], "the later fill overtook");

    let filled = rig.fill(0, 3, &[])?;
    unsafe { call::flush(rig.queue(0))? };
    assert_eq!(rig.read(1, &[filled.as_raw()])?, [3; 4]);
    assert_violations(&driver, &[]);
    rig.read(1, &[rig.fill(0, 4, &[])?.as_raw()])?;
    assert_violations(&driver, &["never flushed"]);
    Ok(())
}

/// Sends the callback's status through a channel.
fn on_end(event: &Owned<cl_event>) -> Result<std::sync::mpsc::Receiver<cl_int>> {
    extern "system" fn send(_: cl_event, status: cl_int, sender: *mut c_void) {
        unsafe { Box::from_raw(sender.cast::<Sender<cl_int>>()) }
            .send(status)
            .unwrap();
    }
    let (sender, receiver) = channel::<cl_int>();
    let sender = Box::into_raw(Box::new(sender)).cast();
    unsafe { call::set_event_callback(event.as_raw(), CL_COMPLETE, Some(send), sender)? };
    Ok(receiver)
}

#[test]
fn a_deferred_command_needs_a_flush_and_then_a_run_a_poll_or_a_callback() -> Result<()> {
    let (driver, rig) = start(Config::deferred());
    let flush = || unsafe { call::flush(rig.queue(0)) };
    let event = rig.fill(0, 1, &[])?;
    driver.run();
    assert_eq!([(); 5].map(|()| status(&event)), [CL_QUEUED; 5]);
    flush()?;
    assert_eq!(
        [(); 4].map(|()| status(&event)),
        [CL_SUBMITTED, CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]
    );

    rig.fill(0, 2, &[])?;
    flush()?;
    assert_eq!(driver.pending_commands(), 1);
    driver.run();
    assert_eq!(driver.pending_commands(), 0);

    driver.pause();
    let ended = on_end(&rig.fill(0, 3, &[])?)?;
    flush()?;
    assert!(ended.recv_timeout(Duration::from_millis(20)).is_err());
    driver.resume();
    assert_eq!(within(30, || ended.recv()), Ok(CL_COMPLETE));
    Ok(())
}

#[test]
fn a_blocking_read_waits_for_a_user_event_set_on_another_thread() -> Result<()> {
    let (driver, rig) = start(Config::deferred());
    let user_event = unsafe { call::create_user_event(rig.context.as_raw())? };
    rig.fill(0, 7, &[user_event.as_raw()])?;
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while driver.pending_commands() < 2 {
                std::thread::yield_now();
            }
            unsafe { call::set_user_event_status(user_event.as_raw(), CL_COMPLETE) }
        });
        assert_eq!(within(30, || rig.read(0, &[]))?, [7; 4]);
        Ok(())
    })
}

#[test]
fn failures_are_reported_as_badly_as_the_script_says() -> Result<()> {
    let told = |config| {
        let (driver, rig) = start(config);
        driver.fail_command(CL_COMMAND_FILL_BUFFER, -9999);
        let failed = rig.fill(0, 1, &[])?;
        let read = rig
            .read(0, &[failed.as_raw()])
            .map_err(|error| error.code());
        Result::<_>::Ok((status(&failed), on_end(&failed)?.try_recv().ok(), read))
    };
    let refused = Err(Some(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST));
    assert_eq!(told(Config::default())?, (-9999, Some(-9999), refused));
    assert_eq!(
        told(Config {
            silent_failures: true,
            ..Config::default()
        })?,
        (-9999, None, refused)
    );
    let lying = Config {
        callbacks_claim_success: true,
        dependants_claim_success: true,
        ..Config::default()
    };
    assert_eq!(told(lying)?, (-9999, Some(0), Ok([0; 4])));

    let (driver, rig) = start(Config {
        failure_spreads: true,
        ..Config::deferred()
    });
    driver.fail_command(CL_COMMAND_FILL_BUFFER, -5);
    rig.fill(0, 1, &[])?;
    assert_eq!(rig.read(0, &[]).map_err(|error| error.code()), refused);
    Ok(())
}

#[test]
fn a_mapping_is_a_copy_that_goes_back_at_the_unmap() -> Result<()> {
    let (_driver, rig) = start(Config::deferred());
    let (queue, buffer) = (rig.queue(0), rig.buffer.as_raw());
    rig.fill(0, 1, &[])?;
    unsafe {
        let mapped = call::enqueue_map_buffer(queue, buffer, true, CL_MAP_WRITE, 1, 2, none())?;
        assert_eq!(mapped.cast::<[u8; 2]>().replace([8, 9]), [1, 1]);
        assert_eq!(rig.read(0, &[])?, [1; 4]);
        call::enqueue_unmap_mem_object(queue, buffer, mapped, none())?;
    }
    assert_eq!(rig.read(0, &[])?, [1, 8, 9, 1]);
    Ok(())
}

#[test]
fn images_keep_pitches_and_regions() -> Result<()> {
    let (_driver, rig) = start(Config::default());
    let format = cl_image_format {
        image_channel_order: CL_R,
        image_channel_data_type: CL_UNORM_INT8,
    };
    let description = cl_image_desc {
        image_type: CL_MEM_OBJECT_IMAGE2D,
        image_width: 3,
        image_height: 2,
        image_row_pitch: 4,
        ..Default::default()
    };
    let mut rows = [1_u8, 2, 3, 0, 4, 5, 6, 0];
    unsafe {
        let image = call::create_image(
            rig.context.as_raw(),
            CL_MEM_COPY_HOST_PTR,
            &format,
            &description,
            rows.as_mut_ptr().cast(),
        )?;
        let (queue, image, white) = (rig.queue(0), image.as_raw(), [1.0_f32; 4]);
        call::enqueue_fill_image(
            queue,
            image,
            white.as_ptr().cast(),
            [2, 1, 0].as_ptr(),
            [1; 3].as_ptr(),
            none(),
        )?;
        call::enqueue_copy_image_to_buffer(
            queue,
            image,
            rig.buffer.as_raw(),
            [1, 0, 0].as_ptr(),
            [2, 2, 1].as_ptr(),
            0,
            none(),
        )?;
    }
    assert_eq!(rig.read(0, &[])?, [2, 3, 5, 255]);
    Ok(())
}

#[test]
fn shared_memory_counts_towards_the_limit_and_must_outlive_its_commands() -> Result<()> {
    let (driver, rig) = start(Config {
        memory_limit: 100,
        ..Config::deferred()
    });
    let context = rig.context.as_raw();
    unsafe {
        let shared = call::svm_alloc(context, 0, 96, 0)?;
        let refused = call::create_buffer(context, 0, 1, null_mut()).unwrap_err();
        assert_eq!(refused.code(), Some(CL_MEM_OBJECT_ALLOCATION_FAILURE));
        call::enqueue_svm_mem_fill(rig.queue(0), shared, [0_u8].as_ptr().cast(), 1, 96, none())?;
        call::svm_free(context, shared)?;
        call::finish(rig.queue(0))?;
    }
    assert_violations(&driver, &["SVM freed while a command uses it"]);
    assert_eq!(driver.memory_used(), 4);
    Ok(())
}

#[test]
fn an_unlogged_launch_allocates_nothing() -> Result<()> {
    let (driver, rig) = start(Config {
        log: false,
        ..Config::default()
    });
    let kernel = rig.kernel(&driver)?;
    rig.fill(0, 0, &[])?;
    rig.add(&kernel, 1, 4)?;
    assert_eq!(allocations(|| rig.add(&kernel, 2, 3).unwrap()), 0);
    assert_eq!(rig.read(0, &[])?, [3, 3, 3, 1]);
    Ok(())
}

#[test]
fn a_sweep_fails_every_call_and_finds_a_leak_on_an_error_path() {
    let scenario = |driver: &Driver| {
        let rig = Rig::new(driver)?;
        let kernel = rig.kernel(driver)?;
        rig.fill(0, 1, &[])?;
        rig.add(&kernel, 2, 4)?;
        rig.add(&kernel, 4, 1)?;
        rig.read(0, &[])
            .map(|bytes| assert_eq!(bytes, [7, 3, 3, 3]))
    };
    let driver = Driver::new(Config::deferred());
    scenario(&driver).unwrap();
    assert_eq!(
        sweep("launch", Config::deferred(), scenario),
        driver.calls().len()
    );

    let leaky = |driver: &Driver| {
        let rig = Rig::new(driver)?;
        rig.read(0, &[])
            .map(drop)
            .inspect_err(|_| std::mem::forget(rig))
    };
    let panic = catch_unwind(|| sweep("leaky", Config::default(), leaky)).unwrap_err();
    assert!(
        panic
            .downcast::<String>()
            .unwrap()
            .contains(r#"["clEnqueueReadBuffer"]: leaks"#)
    );
}
