//! A library that has only the symbols of OpenCL 1.2, as on macOS.

use cl_hl::{Buffer, ClMem, Context, Device, Pipe, Program, Queue, Result, cl_core};
use cl_tests::{
    Fixture, child, refused,
    scripted::{Config, DeviceConfig, Driver, install_1_2},
};

/// A process has one function table, so `check` gets a process of its own.
fn with_old_library(check: impl FnOnce() -> Result<()>) {
    child::run(&[], || {
        install_1_2();
        check().unwrap();
    });
}

fn driver(version: (u32, u32)) -> Driver {
    Driver::new(Config::with_device(DeviceConfig {
        version,
        ..DeviceConfig::default()
    }))
}

#[test]
fn queues_and_kernels_work_whatever_the_device_claims() {
    with_old_library(|| {
        for version in [(1, 2), (3, 0)] {
            let driver = driver(version);
            driver.kernel("one", |launch| launch.memory::<i32>(0).fill(1));
            let f = Fixture::scripted(&driver)?;
            let one =
                Program::build(&f.context, "kernel void one(global int* x) {}")?.kernel("one")?;
            let (queue, mut buffer) = (
                Queue::builder(&f.context).profiling().build()?,
                Buffer::<i32>::zeroed(&f.queue, 2)?,
            );
            // SAFETY: the body stays inside the buffer.
            let event = unsafe {
                one.duplicate()?
                    .launch(&queue.after(&[]), 2, (&mut buffer,))?
            };
            assert_eq!(f.queue.read_to_vec(&buffer)?, [1; 2]);
            event.profile()?;
        }
        Ok(())
    });
}

#[test]
fn a_newer_feature_names_both_versions_and_calls_nothing() {
    with_old_library(|| {
        let driver = driver((1, 2));
        let f = Fixture::scripted(&driver)?;
        let buffer = Buffer::<u8>::uninit(&f.context, 1)?;
        driver.take_calls();
        refused(
            Pipe::<u32>::with_capacity(&f.context, 4),
            &["OpenCL 2.0", "OpenCL 1.2"],
        );
        refused(f.device.max_pipe_args(), &["OpenCL 2.0", "OpenCL 1.2"]);
        refused(f.context.on_release(|| ()), &["OpenCL 3.0", "OpenCL 1.2"]);
        assert!(!buffer.uses_svm_pointer()? && buffer.properties()?.is_empty());
        assert_eq!(driver.calls(), [""; 0]);
        Ok(())
    });
}

#[test]
fn a_missing_symbol_is_an_error_that_names_it() {
    with_old_library(|| {
        let driver = driver((3, 0));
        refused(
            Pipe::<u32>::with_capacity(&Fixture::scripted(&driver)?.context, 4),
            &["clCreatePipe"],
        );
        Ok(())
    });
}

#[test]
fn a_device_older_than_1_2_is_listed_but_gets_no_context() {
    with_old_library(|| {
        let devices = [(1, 1), (1, 2)].map(|version| DeviceConfig {
            version,
            ..DeviceConfig::default()
        });
        let driver = Driver::new(Config {
            devices: devices.into(),
            ..Config::default()
        });
        assert_eq!(Device::all()?.len(), 2);
        refused(
            Fixture::scripted(&driver).map(drop),
            &["OpenCL 1.2", "OpenCL 1.1"],
        );
        Ok(())
    });
}

#[test]
fn a_listed_device_works_and_leaves_nothing_behind() {
    with_old_library(|| {
        let driver = driver((1, 2));
        assert!(
            cl_core::table()?
                .clCreateCommandQueueWithProperties
                .is_none()
        );
        let queue = Queue::new(&Context::new(&Device::all()?[0])?)?;
        assert_eq!(
            queue.read_to_vec(&Buffer::from_slice(&queue, &[1, 2, 3])?)?,
            [1, 2, 3]
        );
        drop(queue);
        driver.assert_clean();
        Ok(())
    });
}
