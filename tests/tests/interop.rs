//! Semaphores on a runtime that has them, and the errors of all sharing on one that has none.

use std::ptr::null_mut;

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

#[test]
fn sharing_is_refused_before_the_driver_is_called() -> Result<()> {
    let fixture = setup();
    let (context, flags) = (&fixture.context, MemFlags::READ_WRITE);
    let lacks = |name| !fixture.device.has_extension(name);
    let gl = if lacks("cl_khr_gl_sharing") {
        "cl_khr_gl_sharing"
    } else {
        "share_gl"
    };
    let handle = || ExternalHandle::Other {
        kind: 0x7777,
        value: 0,
    };
    // SAFETY: each call is refused before it looks at a handle.
    unsafe {
        refused(
            Foreign::<Buffer<u8>>::from_gl_buffer(context, flags, 1),
            &[gl],
        );
        refused(
            Foreign::<Image<Rgba8>>::from_gl_texture(context, flags, 0x0de1, 0, 1),
            &[gl],
        );
        refused(
            Foreign::<Image<Rgba8>>::from_gl_renderbuffer(context, flags, 1),
            &[gl],
        );
        refused(Event::from_gl_sync(context, null_mut()), &["gl"]);
        refused(
            Foreign::<Buffer<u8>>::import_buffer(context, flags, handle(), 1),
            &["does not support"],
        );
        refused(
            ExternalSemaphore::import(&fixture.queue, handle()),
            &["does not support"],
        );
        // No test here shares with a real GL context, so only the absence is recorded.
        if lacks("cl_khr_gl_sharing") && !offers(Feature::GlSharing, false) {
            let gl = GlContext::Cgl {
                share_group: null_mut(),
            };
            refused(
                Context::builder(context.devices()).share_gl(gl),
                &["cl_khr_gl_sharing"],
            );
        }
        if lacks("cl_khr_egl_image") {
            refused(
                Foreign::<Image<Rgba8>>::from_egl_image(context, flags, null_mut(), null_mut()),
                &["cl_khr_egl_image"],
            );
        }
        if lacks("cl_khr_egl_event") {
            refused(
                Event::from_egl_sync(context, null_mut(), null_mut()),
                &["cl_khr_egl_event"],
            );
        }
    }
    Ok(())
}

#[test]
fn interop_types_are_send_and_sync() {
    fn both<T: Send + Sync>() {}
    both::<(
        Semaphore,
        ExternalSemaphore,
        ExternalHandle,
        SemaphoreHandleType,
    )>();
    both::<(
        Foreign<Buffer<u8>>,
        Foreign<Image<Rgba8>>,
        Acquired<Buffer<u8>>,
    )>();
}
