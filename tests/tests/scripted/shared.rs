//! Shared memory on a driver that defers, fails and notices misuse.

use cl_hl::{cl_core::cl_sys::*, *};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, DeviceConfig, Driver, Which, sweep},
    within,
};

const SOURCE: &str = "kernel void peek(global const int* x) {}";
const SVM: [SharedKind; 2] = [SharedKind::CoarseSvm, SharedKind::FineSvm];

fn allocations(driver: &Driver) -> usize {
    driver
        .live_objects()
        .iter()
        .filter(|object| object.kind == "svm")
        .count()
}

#[test]
fn a_1_2_device_is_refused_without_a_call() -> Result<()> {
    let driver = Driver::new(Config::with_device(DeviceConfig {
        version: (1, 2),
        ..DeviceConfig::default()
    }));
    let f = Fixture::scripted(&driver)?;
    driver.take_calls();
    for kind in SVM {
        refused(
            Shared::<u8>::zeroed(&f.queue, kind, 1),
            &["OpenCL 2.0", "OpenCL 1.2"],
        );
    }
    refused(DeviceQueue::new(&f.context), &["OpenCL 2.0", "OpenCL 1.2"]);
    refused(f.queue.device_default(), &["OpenCL 2.1", "OpenCL 1.2"]);
    refused(
        Shared::<u8>::zeroed(&f.queue, SharedKind::HostUsm, 1),
        &["cl_intel_unified_shared_memory"],
    );
    refused(CommandBuffer::record(&f.queue), &["cl_khr_command_buffer"]);
    assert_eq!(driver.calls(), [""; 0]);
    Ok(())
}

#[test]
fn a_2_0_device_skips_the_migration_that_it_lacks() -> Result<()> {
    let driver = Driver::new(Config::with_device(DeviceConfig {
        version: (2, 0),
        ..DeviceConfig::default()
    }));
    let f = Fixture::scripted(&driver)?;
    let mut shared = Shared::from_slice(&f.queue, SharedKind::CoarseSvm, &[1u8])?;
    f.queue.after(&[]).migrate_shared(&mut shared)?.wait()?;
    assert!(!driver.calls().contains(&"clEnqueueSVMMigrateMem"));
    Ok(())
}

#[test]
fn memory_is_freed_after_both_of_its_queues_finish_and_drop_does_not_wait() -> Result<()> {
    let driver = Driver::new(Config::deferred());
    {
        let f = Fixture::scripted(&driver)?;
        let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
        let queues = [f.queue.clone(), Queue::new(&f.context)?];
        for held_up in &queues {
            let shared = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 4)?;
            f.queue.finish()?;
            let start = UserEvent::new(&f.context)?;
            for queue in &queues {
                // SAFETY: the kernel does nothing.
                unsafe { peek.launch(queue, 1, (&shared,)) }?;
            }
            // SAFETY: as above.
            unsafe { peek.launch(&held_up.after(&[start.event()]), 1, (&shared,))? };
            within(30, || drop(shared));
            driver.run();
            assert!(allocations(&driver) > 0);
            start.complete()?;
        }
        let shared = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 4)?;
        driver.pause();
        for queue in &queues {
            // SAFETY: the kernel does nothing.
            unsafe { peek.launch(queue, 1, (&shared,)) }?;
        }
        within(30, || drop(shared));
        assert!(allocations(&driver) > 0);
        driver.resume();
    }
    // The driver counts a free ahead of a command as a violation.
    driver.assert_clean();
    Ok(())
}

#[test]
fn memory_leaks_when_its_commands_cannot_be_shown_to_have_ended() -> Result<()> {
    let driver = Driver::new(Config::deferred());
    let f = Fixture::scripted(&driver)?;
    let shared = Shared::<u8>::zeroed(&f.queue, SharedKind::CoarseSvm, 4)?;
    driver.fail_call(
        Which::Every("clEnqueueMarkerWithWaitList"),
        CL_OUT_OF_RESOURCES,
    );
    drop(shared);
    driver.run();
    assert_eq!(allocations(&driver), 1);
    Ok(())
}

#[test]
fn memory_is_freed_in_a_context_that_a_user_event_poisoned() -> Result<()> {
    let driver = Driver::new(Config::deferred());
    let f = Fixture::scripted(&driver)?;
    let shared = Shared::<u8>::zeroed(&f.queue, SharedKind::CoarseSvm, 4)?;
    let start = UserEvent::new(&f.context)?;
    Queue::new(&f.context)?.wait_for(&[start.event()])?;
    drop((start, shared, f));
    driver.assert_clean();
    Ok(())
}

#[test]
fn a_declaration_never_reaches_a_later_launch() -> Result<()> {
    let driver = Driver::new(Config::default());
    {
        let f = Fixture::scripted(&driver)?;
        let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
        let root = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 1)?;
        let nothing: &[Shared<u8>] = &[];
        for _ in 0..2 {
            let target = Shared::<u8>::zeroed(&f.queue, SharedKind::CoarseSvm, 1)?;
            // SAFETY: the kernel does nothing.
            unsafe { peek.launch(&f.queue, 1, (Linked(&root, &target),))? };
            drop(target);
            within(30, || {
                while allocations(&driver) > 1 {
                    std::thread::yield_now();
                }
            });
            // The driver counts a launch that names freed memory as a violation.
            driver.take_calls();
            // SAFETY: as above.
            unsafe { peek.launch(&f.queue, 1, (&root,))? };
            let calls = driver.take_calls();
            let own = |call: &&str| !call.starts_with("clRelease");
            assert_eq!(
                calls.into_iter().filter(own).collect::<Vec<_>>(),
                ["clSetKernelArgSVMPointer", "clEnqueueNDRangeKernel"]
            );
            // SAFETY: as above.
            unsafe { peek.launch(&f.queue, 1, (Linked(&root, nothing),))? };
        }
    }
    driver.assert_clean();
    Ok(())
}

#[test]
fn nvidia_gets_a_new_kernel_when_a_parameter_changes_between_svm_and_a_buffer() -> Result<()> {
    for (name, renewals) in [("Scripted platform", 0), ("NVIDIA CUDA", 2)] {
        let driver = Driver::new(Config {
            name: name.into(),
            ..Config::default()
        });
        let f = Fixture::scripted(&driver)?;
        let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
        let shared = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 1)?;
        let buffer = Buffer::<i32>::zeroed(&f.queue, 1)?;
        driver.take_calls();
        for is_shared in [true, true, false, false, true] {
            // SAFETY: the kernel does nothing.
            unsafe {
                match is_shared {
                    true => peek.launch(&f.queue, 1, (&shared,)),
                    false => peek.launch(&f.queue, 1, (&buffer,)),
                }
            }?;
        }
        let count = |call| driver.calls().iter().filter(|&&it| it == call).count();
        assert_eq!(
            (count("clCreateKernel"), count("clEnqueueNDRangeKernel")),
            (renewals, 5)
        );
    }
    Ok(())
}

#[test]
fn every_call_may_fail() {
    for kind in SVM {
        sweep(
            &format!("{kind:?}"),
            Config::deferred(),
            |driver| -> Result<()> {
                driver.kernel("peek", |launch| launch.memory::<i32>(0)[0] += 1);
                let f = Fixture::scripted(driver)?;
                let other = Queue::new(&f.context)?;
                let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
                let mut a = Shared::from_slice(&f.queue, kind, &[1, 2, 3])?;
                let mut b = Shared::<i32>::zeroed(&other, kind, 3)?;
                // SAFETY: the kernel writes one element.
                unsafe { peek.launch(&f.queue, 1, (Linked(&mut a, &b),))? };
                other.copy_shared(&mut b, &a)?;
                f.queue.migrate_shared(&mut b)?;
                let mut guard = f.queue.map_shared_mut(&mut b)?;
                guard[2] = 9;
                guard.unmap()?;
                assert_eq!(*other.map_shared(&b)?, [2, 2, 9]);
                assert_eq!(other.read_shared_to_vec(&a)?, [2, 2, 3]);
                Ok(())
            },
        );
    }
}
