//! The algorithms under driver faults, and on devices that no runtime here resembles.

use std::{
    ops::{Neg, Not},
    sync::{Arc, Barrier, Mutex},
    thread,
};

use cl_hl::{
    Buffer, Context, Device, Queue, Result,
    algorithms::*,
    bytemuck::bytes_of,
    cl_core::cl_sys::{
        CL_DEVICE_COMPILER_AVAILABLE, CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_MAX_WORK_GROUP_SIZE,
        CL_DEVICE_PROFILE, CL_KERNEL_WORK_GROUP_SIZE, cl_device_info,
    },
};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, DeviceConfig, Driver, sweep},
};

fn answering(query: cl_device_info, answer: &[u8]) -> Driver {
    let answers = vec![(query, Ok(answer.to_vec()))];
    Driver::new(Config {
        answers,
        ..Config::default()
    })
}

/// Returns a queue of a driver that has a cache of its own, so that every build reaches it.
fn uncached(driver: &Driver) -> Result<Queue> {
    // SAFETY: a root device lives as long as its driver, and the flag only spares a cache.
    let device = unsafe {
        let mut device = Device::from_raw_retained(driver.device(0))?;
        device.quirks_mut().unwrap().caches_builds = true;
        device
    };
    Queue::new(&Context::new(&device)?)
}

#[test]
fn each_driver_call_may_fail() {
    type Scenario = fn(&Queue, &mut Buffer<u8>) -> Result<()>;
    let scenarios: [Scenario; 4] = [
        |queue, x| sum(&queue.after(&[]), x).map(|total| assert_eq!(total, 7)),
        |queue, x| {
            let (mut keys, mut values) = x.split_at_mut(x.len() / 2)?;
            sort_pairs(&queue.after(&[]), &mut keys, &mut values).map(drop)
        },
        |queue, x| filter(queue, x, x.expr().gt(0)).map(|kept| assert_eq!(kept.len(), 7)),
        |queue, x| histogram(queue, x, 3).map(|counts| assert_eq!(counts.len(), 3)),
    ];
    for scenario in scenarios {
        sweep("algorithms", Config::deferred(), |driver| -> Result<()> {
            driver.kernel("reduce", |launch| launch.memory(0)[0] = 7u32);
            driver.kernel("mark", |launch| launch.memory(1)[0] = 7u64);
            let queue = uncached(driver)?;
            scenario(&queue, &mut Buffer::zeroed(&queue, 3000)?)?;
            queue.finish()
        });
    }
}

#[test]
fn a_second_call_builds_and_allocates_nothing() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let x = Buffer::<u32>::zeroed(&f.queue, 100_000)?;
    sum(&f.queue, &x)?;
    driver.take_calls();
    sum(&f.queue, &x)?;
    let mut calls = driver.take_calls();
    let is_dear = |call: &&str| call.starts_with("clEnqueue") || call.starts_with("clCreate");
    calls.retain(is_dear);
    assert_eq!(calls, ["clEnqueueNDRangeKernel", "clEnqueueReadBuffer"]);
    Ok(())
}

fn programs_made(driver: &Driver) -> usize {
    let calls = driver.take_calls().into_iter();
    calls.filter(|it| it.starts_with("clCreateProgram")).count()
}

#[test]
fn a_shape_is_built_once_for_any_numbers_buffers_and_threads() -> Result<()> {
    let driver = Driver::new(Config::default());
    let (queue, start) = (&uncached(&driver)?, &Barrier::new(8));
    thread::scope(|scope| {
        for n in 1..=8 {
            scope.spawn(move || {
                let x = Buffer::<u32>::zeroed(queue, 100 * n).unwrap();
                start.wait();
                sum(queue, x.slice(n..).unwrap().expr() * n as u32).unwrap();
            });
        }
    });
    assert_eq!(programs_made(&driver), 1);
    Ok(())
}

#[test]
fn the_program_that_was_used_longest_ago_makes_way() -> Result<()> {
    let driver = Driver::new(Config::default());
    let queue = uncached(&driver)?;
    let x = Buffer::<u32>::zeroed(&queue, 1)?;
    let run = |shape: usize| {
        let step = |it, bit: u32| [Expr::neg, Expr::not][shape >> bit & 1](it);
        sum(&queue, (0..9).fold(x.expr(), step)).map(drop)
    };
    (0..MAX_PROGRAMS).try_for_each(run)?;
    queue.finish()?;
    let objects = driver.live_objects().len();
    assert_eq!(programs_made(&driver), MAX_PROGRAMS);
    for (shape, made) in [(0, 0), (MAX_PROGRAMS, 1), (0, 0), (2, 0), (1, 1)] {
        run(shape)?;
        assert_eq!(programs_made(&driver), made, "shape {shape}");
    }
    queue.finish()?;
    assert_eq!(driver.live_objects().len(), objects);
    Ok(())
}

#[test]
fn f64_is_refused_only_on_the_device_that_lacks_it() -> Result<()> {
    let lacking = DeviceConfig {
        name: "Single".into(),
        extensions: String::new(),
        ..DeviceConfig::default()
    };
    let devices = vec![lacking, DeviceConfig::default()];
    let driver = Driver::new(Config {
        devices,
        ..Config::default()
    });
    // SAFETY: root devices live as long as their driver.
    let devices = unsafe {
        [
            Device::from_raw_retained(driver.device(0))?,
            Device::from_raw_retained(driver.device(1))?,
        ]
    };
    let context = Context::builder(&devices).build()?;
    let (single, double) = (
        Queue::new(&context)?,
        Queue::builder(&context).device(&devices[1]).build()?,
    );
    let mut x = Buffer::from_slice(&single, &[2.0f64, 1.0])?;

    driver.kernel("reduce", |launch| launch.memory(0)[0] = 3.0f64);
    assert_eq!(sum(&double, &x)?, 3.0);
    let words = ["\"Single\"", "double precision"];
    refused(sum(&single, &x), &words);
    refused(min(&single, &x), &words);
    refused(exclusive_scan_in_place(&single, &mut x), &words);
    refused(scale_in_place(&single, &mut x, 2.0), &words);
    sort(&single, &mut x)
}

#[test]
fn a_device_that_cannot_run_them_is_named() -> Result<()> {
    for (driver, words) in [
        (
            answering(CL_DEVICE_PROFILE, b"EMBEDDED_PROFILE\0"),
            "64-bit integers",
        ),
        (
            answering(CL_DEVICE_COMPILER_AVAILABLE, &[0; 4]),
            "compiling",
        ),
    ] {
        let f = Fixture::scripted(&driver)?;
        let x = Buffer::<u32>::zeroed(&f.queue, 4)?;
        refused(sum(&f.queue, &x), &["Scripted device", words]);
    }
    Ok(())
}

#[test]
fn work_groups_keep_to_the_limits_of_the_device_and_the_kernel() -> Result<()> {
    for (driver, expected) in [
        (
            answering(CL_DEVICE_MAX_WORK_GROUP_SIZE, bytes_of(&192usize)),
            128,
        ),
        (answering(CL_KERNEL_WORK_GROUP_SIZE, bytes_of(&64usize)), 64),
        (answering(CL_KERNEL_WORK_GROUP_SIZE, bytes_of(&16usize)), 1),
        (answering(CL_DEVICE_LOCAL_MEM_SIZE, bytes_of(&1024u64)), 1),
    ] {
        let groups = Arc::new(Mutex::new(Vec::new()));
        let seen = groups.clone();
        driver.kernel("scatter", move |launch| {
            seen.lock().unwrap().push(launch.local)
        });
        let f = Fixture::scripted(&driver)?;
        sort(&f.queue, &mut Buffer::<u32>::zeroed(&f.queue, 10)?)?;
        f.queue.finish()?;
        assert_eq!(*groups.lock().unwrap(), [Some([expected, 1, 1]); 4]);
    }
    Ok(())
}
