//! The algorithms under driver faults, and on devices that no runtime here resembles.

use std::sync::{Arc, Mutex};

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

#[test]
fn each_driver_call_may_fail() {
    sweep("algorithms", Config::deferred(), |driver| -> Result<()> {
        driver.kernel("reduce", |launch| {
            launch.memory::<u32>(0)[..2].copy_from_slice(&[3, 4])
        });
        let f = Fixture::scripted(driver)?;
        // Two tiles, so that a scan takes several steps.
        let mut x = Buffer::<u32>::zeroed(&f.queue, 3000)?;
        scale_in_place(&f.queue, &mut x, 2)?;
        let scanned = inclusive_scan_in_place(&f.queue.after(&[]), &mut x)?;
        assert_eq!(sum(&f.queue.after(&[scanned]), &x)?, 7);
        let (mut keys, mut values) = x.split_at_mut(1500)?;
        sort_pairs(&f.queue, &mut keys, &mut values)?;
        f.queue.finish()
    });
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
    calls.retain(|call| !["clSetKernelArg", "clGetCommandQueueInfo"].contains(call));
    assert_eq!(calls, ["clEnqueueNDRangeKernel", "clEnqueueReadBuffer"]);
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
