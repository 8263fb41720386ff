//! What commands cost in allocations and driver calls.

use std::{thread, time::Duration};

use cl_hl::{
    Args, Buffer, Local, Program, Queue, Result, SameAs, Timeline, UserEvent,
    cl_core::{Events, call},
};
use cl_tests::{
    Fixture, allocations,
    scripted::{Config, Driver},
};

const SOURCE: &str =
    "kernel void f(global float* y, global const float* x, float a, local int* tile) {}";

cl_hl::kernels! {
    // SAFETY: the kernel does nothing.
    unsafe struct Kernels = SOURCE {
        safe fn f(y: &mut [f32], x: &[f32], a: f32, tile: Local<i32>) over 4 where x.len() <= y.len();
    }
}

/// A driver whose blocking calls are known to report a failed command, so that they need no event.
fn trusted() -> Config {
    Config {
        name: "NVIDIA CUDA".into(),
        ..Config::default()
    }
}

/// Runs `observe` on each of the commands of one queue, once it has been through a rough history.
fn steady_state(
    driver: &Driver,
    mut observe: impl FnMut(&mut dyn FnMut() -> Result<()>, &[&'static str]),
) -> Result<()> {
    let f = Fixture::scripted(driver)?;
    let mut kernel = Program::build(&f.context, SOURCE)?.kernel("f")?;
    let recording = Queue::builder(&f.context)
        .record(&Timeline::new(), "other")
        .build()?;
    let (mut y, x) = (
        Buffer::<f32>::zeroed(&recording, 4)?,
        f.context.pool().zeroed::<f32>(&recording, 4)?,
    );
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    start.complete()?;
    drop(f.queue.map_mut(&mut y)?);

    // SAFETY: the kernel does nothing.
    let mut launch =
        || unsafe { kernel.launch(&f.queue, 4, (&mut y, &x, 2.0f32, Local::<i32>::new(1))) };
    launch()?;
    observe(
        &mut launch,
        &[&["clSetKernelArg"; 4][..], &["clEnqueueNDRangeKernel"]].concat(),
    );
    observe(
        &mut || f.queue.write(&mut y, &[0.0; 4]),
        &["clEnqueueWriteBuffer"],
    );
    observe(
        &mut || f.queue.read(&y.slice(1..)?, &mut [0.0; 3]),
        &["clEnqueueReadBuffer"],
    );
    observe(&mut || f.queue.copy(&mut y, &x), &["clEnqueueCopyBuffer"]);
    observe(&mut || f.queue.fill(&mut y, 1.0), &["clEnqueueFillBuffer"]);
    observe(&mut || f.queue.finish(), &["clFinish"]);
    Ok(())
}

#[test]
fn one_queue_makes_no_extra_driver_call() -> Result<()> {
    let driver = Driver::new(trusted());
    steady_state(&driver, |command, expected| {
        driver.take_calls();
        command().unwrap();
        assert_eq!(driver.calls(), expected);
    })
}

#[test]
fn one_queue_makes_no_allocation() -> Result<()> {
    let driver = Driver::new(Config {
        log: false,
        ..trusted()
    });
    // The scripted driver allocates for any command but a launch, so raw calls are the measure.
    let f = Fixture::scripted(&driver)?;
    let (buffer, mut host) = (Buffer::<u8>::zeroed(&f.queue, 32)?, [0u8; 16]);
    let (queue, raw, host) = (f.queue.as_raw(), buffer.as_raw(), host.as_mut_ptr().cast());
    // SAFETY: the handles are live, transfers block, and all ranges fit.
    let raw_call = |name, events| unsafe {
        match name {
            "clEnqueueWriteBuffer" => {
                call::enqueue_write_buffer(queue, raw, true, 0, 16, host, events)
            }
            "clEnqueueReadBuffer" => {
                call::enqueue_read_buffer(queue, raw, true, 0, 12, host, events)
            }
            "clEnqueueCopyBuffer" => call::enqueue_copy_buffer(queue, raw, raw, 0, 16, 16, events),
            "clEnqueueFillBuffer" => call::enqueue_fill_buffer(queue, raw, host, 4, 0, 16, events),
            _ => Ok(()),
        }
    };
    steady_state(&driver, |command, calls| {
        let drivers_own = allocations(|| raw_call(calls[0], Events::default()).unwrap());
        assert_eq!(allocations(|| command().unwrap()), drivers_own, "{calls:?}");
    })
}

#[test]
fn no_kind_of_launch_makes_an_allocation_or_an_extra_driver_call() -> Result<()> {
    for (config, log) in [Config::default(), trusted()]
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let driver = Driver::new(Config { log, ..config });
        let f = Fixture::scripted(&driver)?;
        let observe = |kind: &str, launch: &mut dyn FnMut() -> Result<()>| {
            launch().unwrap();
            driver.take_calls();
            let count = allocations(|| launch().unwrap());
            let expected = [&["clSetKernelArg"; 4][..], &["clEnqueueNDRangeKernel"]].concat();
            match log {
                true => assert_eq!(driver.calls(), expected, "{kind}"),
                false => assert_eq!(count, 0, "{kind}"),
            }
        };
        let mut kernel = Program::build(&f.context, SOURCE)?.kernel("f")?;
        let (queue, tile) = (&f.queue, Local::<i32>::new(1));
        let (mut y, x) = (
            Buffer::<f32>::zeroed(queue, 1024)?,
            Buffer::<f32>::zeroed(queue, 1024)?,
        );
        // SAFETY: the kernel does nothing.
        unsafe {
            observe("whole buffers", &mut || {
                kernel.launch(queue, 4, (&mut y, &x, 2f32, tile))
            });
            observe("offset views", &mut || {
                kernel.launch(queue, 4, (y.slice_mut(512..)?, x.slice(256..)?, 2f32, tile))
            });
            observe("the halves of a split", &mut || {
                let (front, back) = y.split_at_mut(512)?;
                kernel.launch(queue, 4, (back, &front, 2f32, tile))
            });
            let mut args = Args::new();
            args.push(&mut y);
            args.push(SameAs(0));
            args.push(2f32);
            args.push(tile);
            observe("a list", &mut || kernel.launch(queue, 4, &args));
        }
        let kernels = Kernels::new(&f.context)?;
        observe("a typed call", &mut || {
            kernels.f(queue, &mut y, &x, 2.0, tile)
        });
        observe("a typed call on a view", &mut || {
            kernels.f(queue, &mut y, &x.slice(256..)?, 2.0, tile)
        });
    }
    Ok(())
}

#[test]
fn a_change_of_queue_costs_a_marker_a_flush_and_a_barrier_once() -> Result<()> {
    let driver = Driver::new(trusted());
    let f = Fixture::scripted(&driver)?;
    let (second, buffer) = (Queue::new(&f.context)?, Buffer::<u8>::zeroed(&f.queue, 4)?);
    driver.take_calls();
    for queue in [&second, &f.queue, &second] {
        queue.read_to_vec(&buffer)?;
    }
    let moved = [
        "clEnqueueMarkerWithWaitList",
        "clFlush",
        "clEnqueueBarrierWithWaitList",
        "clReleaseEvent",
    ];
    assert_eq!(
        driver.calls(),
        [&moved[..], &["clEnqueueReadBuffer"; 3]].concat()
    );
    Ok(())
}

#[test]
fn queues_that_take_turns_to_write_need_one_marker_in_all() -> Result<()> {
    let driver = Driver::new(trusted());
    let f = Fixture::scripted(&driver)?;
    let (second, mut buffer) = (Queue::new(&f.context)?, Buffer::<u8>::zeroed(&f.queue, 4)?);
    driver.take_calls();
    for queue in [&second, &f.queue].repeat(3) {
        queue.fill(&mut buffer, 1)?;
    }
    let calls = driver.take_calls();
    let markers = calls.iter().filter(|it| it.ends_with("WithWaitList"));
    assert_eq!(markers.count(), 1);
    // Once the memory stays, a command is one call again.
    f.queue.fill(&mut buffer, 2)?;
    driver.take_calls();
    f.queue.fill(&mut buffer, 3)?;
    assert_eq!(driver.calls(), ["clEnqueueFillBuffer"]);
    Ok(())
}

#[test]
fn a_wait_asks_for_the_status_unless_the_driver_is_known_to_report_failure() -> Result<()> {
    let asked = ["clWaitForEvents", "clGetEventInfo"];
    for (config, expected) in [(Config::default(), &asked[..]), (trusted(), &asked[..1])] {
        let driver = Driver::new(config);
        let f = Fixture::scripted(&driver)?;
        let marker = f.queue.marker()?;
        driver.take_calls();
        marker.wait()?;
        assert_eq!(driver.calls(), expected);
    }
    Ok(())
}

#[test]
fn where_callbacks_spin_a_future_is_polled_instead() -> Result<()> {
    let driver = Driver::new(Config {
        name: "NVIDIA CUDA".into(),
        ..Config::deferred()
    });
    let f = Fixture::scripted(&driver)?;
    cl_tests::within(60, || pollster::block_on(f.queue.marker()?))?;
    assert!(!driver.calls().contains(&"clSetEventCallback"));
    Ok(())
}

#[test]
fn awaiting_never_blocks_in_the_driver_and_polls_it_slowly() -> Result<()> {
    let driver = Driver::new(Config::deferred());
    let f = Fixture::scripted(&driver)?;
    driver.pause();
    let marker = f.queue.marker()?;
    // The first poll alone watches the command for a moment.
    let mut task = std::task::Context::from_waker(std::task::Waker::noop());
    assert!(std::pin::pin!(marker.clone()).poll(&mut task).is_pending());
    driver.take_calls();
    let begun = std::time::Instant::now();
    let waiter = thread::spawn(|| pollster::block_on(marker));
    thread::sleep(Duration::from_millis(300));
    let (calls, waited) = (driver.calls(), begun.elapsed());
    driver.resume();
    assert!(
        !calls.contains(&"clWaitForEvents") && !calls.contains(&"clFinish"),
        "{calls:?}"
    );
    assert!(
        calls.len() as u128 <= 12 + waited.as_millis() / 50,
        "{calls:?}"
    );
    waiter.join().unwrap()
}
