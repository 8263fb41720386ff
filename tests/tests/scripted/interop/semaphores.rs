//! Semaphores: their order, their revisions and their handles.

use cl_hl::{cl_core::cl_sys::*, *};
use cl_tests::{
    refused,
    scripted::{Config, Driver, sweep},
};

use super::{config, device, device_config, queues};

#[test]
fn signals_and_waits_alternate_on_the_host_and_on_the_device() -> Result<()> {
    let driver = Driver::new(config());
    let [first, second] = queues(Context::new(&device(&driver, 0)?)?)?;
    let (mut semaphore, third) = (Semaphore::new(&first)?, Queue::new(first.context())?);
    refused(second.wait_signal(&mut semaphore), &["no signal"]);
    first.signal(&mut semaphore)?;
    refused(second.signal(&mut semaphore), &["already"]);
    assert_eq!((semaphore.has_signal(), semaphore.payload()?), (true, 1));

    let held = UserEvent::new(first.context())?;
    second.after(&[held.event()]).wait_signal(&mut semaphore)?;
    let signal = first.after(&[]).signal(&mut semaphore)?;
    let wait = third.after(&[]).wait_signal(&mut semaphore)?;
    drop(semaphore);
    driver.run();
    assert_ne!(
        signal.status()?,
        ExecutionStatus::Complete,
        "it overtook the last wait"
    );
    assert!(!driver.calls().contains(&"clReleaseSemaphoreKHR"));
    held.complete()?;
    wait.wait()?;
    assert!(driver.calls().contains(&"clReleaseSemaphoreKHR"));
    Ok(())
}

#[test]
fn a_refused_command_leaves_the_turn_where_it_was() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = queues(Context::new(&device(&driver, 0)?)?)?;
    let mut semaphore = Semaphore::new(&queue)?;
    driver.fail_call("clEnqueueSignalSemaphoresKHR", CL_INVALID_VALUE);
    refused(
        queue.signal(&mut semaphore),
        &["clEnqueueSignalSemaphoresKHR"],
    );
    assert!(!semaphore.has_signal());
    driver.fail_call("clFlush", CL_INVALID_VALUE);
    refused(queue.signal(&mut semaphore), &["clFlush"]);
    assert!(semaphore.has_signal());
    queue.finish()
}

#[test]
fn the_device_is_named_as_the_drivers_revision_expects() -> Result<()> {
    let patch = |patch: u32| 9 << 12 | patch;
    for (revision, property) in [
        (patch(0), Some(0x2051)),
        (patch(1), Some(0x2053)),
        (1 << 22, Some(0x2053)),
        (2 << 22, None),
    ] {
        let mut entry = [&revision.to_ne_bytes()[..], b"cl_khr_semaphore"].concat();
        entry.resize(size_of::<cl_name_version>(), 0);
        let mut one = device_config();
        one.answers
            .push((CL_DEVICE_EXTENSIONS_WITH_VERSION, Ok(entry)));
        let driver = Driver::new(Config {
            devices: vec![one; 2],
            ..Config::default()
        });
        let devices = [device(&driver, 0)?, device(&driver, 1)?];
        let context = Context::builder(&devices).build()?;
        let made = Semaphore::new(&Queue::builder(&context).device(&devices[1]).build()?);
        let Some(property) = property else {
            refused(made, &["revision", "2.0"]);
            continue;
        };
        let mut semaphore = made?;
        assert_eq!(
            semaphore.properties()?[2..],
            [property, driver.device(1).addr() as u64, 0, 0]
        );
        refused(
            Queue::new(&context)?.signal(&mut semaphore),
            &["is for device"],
        );
    }
    Ok(())
}

#[test]
fn raw_semaphores_balance_their_references() -> Result<()> {
    let driver = Driver::new(config());
    let [queue, _] = queues(Context::new(&device(&driver, 0)?)?)?;
    let raw = Semaphore::new(&queue)?.into_raw();
    // SAFETY: `raw` came with a reference, and nothing signals the semaphore.
    unsafe {
        let semaphore = Semaphore::from_raw(&queue, raw)?;
        let second = Semaphore::from_raw_retained(&queue, semaphore.as_raw())?;
        let third = ExternalSemaphore::from_raw_retained(&queue, raw)?.into_raw();
        assert_eq!(semaphore.reference_count()?, 3);
        drop((second, ExternalSemaphore::from_raw(&queue, third)?));
        assert_eq!(semaphore.reference_count()?, 1);
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn handles_are_exported_and_imported_with_their_ownership() -> Result<()> {
    use super::extensions::GIVEN;

    use std::os::fd::IntoRawFd;
    let driver = Driver::new(config());
    let [queue, _] = queues(Context::new(&device(&driver, 0)?)?)?;
    let export = |kind, value: i64| {
        GIVEN.set(vec![value]);
        // SAFETY: the scripted driver hands `value` out, and does nothing else.
        unsafe { ExternalSemaphore::exportable(&queue, kind)?.export() }
    };
    let (fd, is_open) = super::descriptor();
    let handle = export(SemaphoreHandleType::OpaqueFd, fd.into_raw_fd().into())?;
    assert!(matches!(handle, ExternalHandle::OpaqueFd(_)) && is_open());
    drop(handle);
    assert!(!is_open());
    refused(
        export(SemaphoreHandleType::OpaqueFd, -1),
        &["no descriptor"],
    );
    refused(
        export(SemaphoreHandleType::Other(0x7777), 0),
        &["exporting", "7777"],
    );
    let fence = export(
        SemaphoreHandleType::Other(CL_SEMAPHORE_HANDLE_D3D12_FENCE_KHR),
        1 << 40,
    )?;
    assert!(matches!(fence, ExternalHandle::Other { value, .. } if value == 1 << 40));
    // SAFETY: the scripted driver only keeps the handles, and the signal comes before the wait.
    unsafe {
        let mut fence = ExternalSemaphore::import(&queue, fence)?;
        refused(fence.export(), &["exportable"]);
        queue.signal_external(&mut fence, Some(41))?;
        assert_eq!(GIVEN.take(), [41]);
        queue
            .after(&[])
            .wait_external(&mut fence, Some(41))?
            .wait()?;
        assert_eq!(GIVEN.take(), [41]);
        let mut file = ExternalSemaphore::import(&queue, export(SemaphoreHandleType::SyncFd, -1)?)?;
        GIVEN.take();
        file.reimport_sync_fd(None)?;
        assert_eq!(GIVEN.take(), [-1]);
    }
    Ok(())
}

#[test]
fn every_call_of_a_semaphore_scenario_may_fail() {
    sweep("semaphores", config(), |driver| {
        let [first, second] = queues(Context::new(&device(driver, 0)?)?)?;
        let mut semaphore = Semaphore::new(&first)?;
        for _ in 0..2 {
            let before = first.marker()?;
            first.signal(&mut semaphore)?;
            second.wait_signal(&mut semaphore)?;
            second.finish()?;
            assert_eq!(before.status()?, ExecutionStatus::Complete);
        }
        Ok::<_, Error>(())
    });
}
