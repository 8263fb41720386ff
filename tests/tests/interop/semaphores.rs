//! Semaphores, on a runtime that has them.

use cl_hl::*;
use cl_tests::{Feature, offers, refused, setup, within};

#[test]
fn a_semaphore_holds_one_queue_until_another_signals() -> Result<()> {
    let fixture = setup();
    let (first, second) = (&fixture.queue, Queue::new(&fixture.context)?);
    if !offers(
        Feature::Semaphores,
        fixture.device.has_extension("cl_khr_semaphore"),
    ) {
        refused(
            Semaphore::new(first),
            &["cl_khr_semaphore", &fixture.device.name()?],
        );
        return Ok(());
    }
    let source = "kernel void spin(global uint* x) { for (int i = 0; i < 500000; i++) *x = *x * 3 + (*x >> 7) + 1; }";
    let mut spin = Program::build(&fixture.context, source)?.kernel("spin")?;
    let (mut semaphore, mut value) = (Semaphore::new(first)?, Buffer::<u32>::zeroed(first, 1)?);
    within(30, || {
        for round in 0..10 {
            let (from, to) = if round % 3 == 0 {
                (&second, first)
            } else {
                (first, &second)
            };
            // SAFETY: one work-item touches the one element.
            let slow = unsafe { spin.launch(&from.after(&[]), 1, (&mut value,)) }?;
            from.signal(&mut semaphore)?;
            // `to` shares no memory with `from`, so only the semaphore orders them.
            to.after(&[]).wait_signal(&mut semaphore)?.wait()?;
            assert_eq!(slow.status()?, ExecutionStatus::Complete, "round {round}");
        }
        Ok(())
    })
}

#[test]
fn a_semaphore_refuses_misuse_and_may_be_dropped_while_in_use() -> Result<()> {
    let fixture = setup();
    if !offers(
        Feature::Semaphores,
        fixture.device.has_extension("cl_khr_semaphore"),
    ) {
        return Ok(());
    }
    let (first, second) = (&fixture.queue, Queue::new(&fixture.context)?);
    let mut semaphore = Semaphore::new(first)?;
    assert_eq!(semaphore.reference_count()?, 1);
    refused(first.wait_signal(&mut semaphore), &["no signal"]);
    let other = Queue::new(&Context::new(&fixture.device)?)?;
    refused(other.signal(&mut semaphore), &["another context"]);
    within(30, || {
        for _ in 0..100 {
            first.signal(&mut semaphore)?;
            refused(second.signal(&mut semaphore), &["already"]);
            second.wait_signal(&mut semaphore)?;
        }
        first.signal(&mut semaphore)?;
        drop(semaphore);
        first.finish().and(second.finish())
    })
}

#[cfg(unix)]
#[test]
fn an_exported_semaphore_is_imported_where_the_device_exports() -> Result<()> {
    use cl_hl::cl_core::cl_sys::*;
    let fixture = setup();
    let listed = fixture
        .device
        .get_data(CL_DEVICE_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR)
        .unwrap_or_default();
    let exports = listed
        .chunks(4)
        .any(|kind| kind == CL_SEMAPHORE_HANDLE_OPAQUE_FD_KHR.to_ne_bytes());
    let made = ExternalSemaphore::exportable(&fixture.queue, SemaphoreHandleType::OpaqueFd);
    if !offers(Feature::SemaphoreExport, exports) {
        refused(made, &["does not support"]);
        return Ok(());
    }
    let (mut exported, other) = (made?, Queue::new(&Context::new(&fixture.device)?)?);
    // SAFETY: the handle is this device's own, and one signal is followed by one wait.
    within(30, || unsafe {
        let mut imported = ExternalSemaphore::import(&other, exported.export()?)?;
        fixture.queue.signal_external(&mut exported, None)?;
        other.after(&[]).wait_external(&mut imported, None)?.wait()
    })
}
