//! Each known fault of those drivers, met by the smallest program that shows it.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use cl_hl::{cl_core::cl_sys::*, *};
use cl_tests::{
    Fixture, refused,
    scripted::{Driver, Profile},
    within,
};

/// Runs `test` under `profile`. It must leave no leak and no violation.
#[track_caller]
fn under(profile: Profile, test: impl FnOnce(&Driver, &Fixture) -> Result<()>) {
    let driver = Driver::new(profile.into());
    within(60, || test(&driver, &Fixture::scripted(&driver)?)).unwrap();
    driver.assert_clean();
}

#[test]
fn apple_runs_every_fill() {
    under(Profile::Apple, |_, f| {
        let mut buffer = Buffer::<u32>::zeroed(&f.queue, 3)?;
        assert_eq!(f.queue.read_to_vec(&buffer)?, [0; 3]);
        f.queue.fill(&mut buffer.slice_mut(1..)?, 7)?;
        assert_eq!(f.queue.read_to_vec(&buffer)?, [0, 7, 7]);
        let pooled = f.context.pool().zeroed::<[u8; 3]>(&f.queue, 2)?;
        assert_eq!(f.queue.read_to_vec(&pooled)?, [[0; 3]; 2]);
        Ok(())
    });
}

/// Runs `work` while `queue` is held back by a user event, which is completed once `work`
/// blocks or returns. A second queue lies between the two.
fn behind_a_user_event<T>(
    driver: &Driver,
    queue: &Queue,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let user_event = UserEvent::new(queue.context())?;
    let other = Queue::new(queue.context())?;
    queue.wait_for(&[other.after(&[user_event.event()]).marker()?])?;
    let (working, returned) = mpsc::channel::<()>();
    thread::scope(|scope| {
        scope.spawn(move || {
            let pause = Duration::from_millis(1);
            while returned.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
                && !driver.is_blocking()
            {}
            user_event.complete().unwrap();
        });
        let _working = working;
        work()
    })
}

#[test]
fn intel_transfers_buffers_behind_a_user_event() {
    under(Profile::IntelGpu, |driver, Fixture { queue, .. }| {
        let mut buffer = Buffer::<u8>::zeroed(queue, 2)?;
        behind_a_user_event(driver, queue, || queue.write(&mut buffer, &[1, 2]))?;
        assert_eq!(
            behind_a_user_event(driver, queue, || queue.read_to_vec(&buffer))?,
            [1, 2]
        );
        let read = behind_a_user_event(driver, queue, || {
            drop(queue.write_owned(&mut buffer, vec![3, 4])?);
            Ok(queue.read_owned(&buffer, vec![0; 2])?)
        })?;
        assert_eq!(read.wait()?, [3, 4]);
        Ok(())
    });
}

#[test]
fn intel_transfers_images_and_shared_memory_behind_a_user_event() {
    under(Profile::IntelGpu, |driver, Fixture { queue, .. }| {
        let mut shared = Shared::<u8>::zeroed(queue, SharedKind::CoarseSvm, 2)?;
        behind_a_user_event(driver, queue, || queue.write_shared(&mut shared, &[1, 2]))?;
        assert_eq!(
            behind_a_user_event(driver, queue, || queue.read_shared_to_vec(&shared))?,
            [1, 2]
        );
        let mut image = Image::<[u8; 4]>::zeroed(queue, [2, 2])?;
        behind_a_user_event(driver, queue, || {
            queue.write_image(&mut image, &[[5; 4]; 4])
        })?;
        assert_eq!(
            behind_a_user_event(driver, queue, || queue.read_image_to_vec(&image))?,
            [[5; 4]; 4]
        );
        Ok(())
    });
}

#[test]
fn intel_fills_a_second_and_longer_guard_of_shared_memory() {
    under(Profile::IntelGpu, |_, f| {
        let shared = Shared::from_slice(&f.queue, SharedKind::CoarseSvm, &[1u32, 2, 3, 4])?;
        let front = shared.slice(..2)?;
        let (short, long) = (f.queue.map_shared(&front)?, f.queue.map_shared(&shared)?);
        assert_eq!((&*short, &*long), (&[1, 2][..], &[1, 2, 3, 4][..]));
        Ok(())
    });
}

#[test]
fn intel_commands_see_what_a_guard_of_other_shared_memory_holds() {
    under(Profile::IntelGpu, |_, f| {
        let new = |data: &[u32]| Shared::from_slice(&f.queue, SharedKind::CoarseSvm, data);
        let (mut mapped, mut other) = (new(&[1, 2])?, new(&[0, 0])?);
        let mut guard = f.queue.map_shared_mut(&mut mapped)?;
        guard[0] = 9;
        f.queue.write_shared(&mut other, &guard)?;
        assert_eq!(f.queue.read_shared_to_vec(&other)?, [9, 2]);
        f.queue.fill_shared(&mut other, 5)?;
        f.queue.read_shared(&other, &mut guard)?;
        assert_eq!(*guard, [5, 5]);
        Ok(())
    });
}

#[test]
fn intel_maps_both_halves_of_a_split_in_either_order() {
    under(Profile::IntelGpu, |_, f| {
        for back_first in [false, true] {
            let mut buffer = Buffer::from_slice(&f.queue, &[1u32, 2, 3, 4])?;
            let (front, back) = buffer.split_at_mut(2)?;
            let (mut first, mut second) = if back_first {
                (back, front)
            } else {
                (front, back)
            };
            (f.queue.map_mut(&mut first)?).swap_with_slice(&mut f.queue.map_mut(&mut second)?);
            assert_eq!(f.queue.read_to_vec(&buffer)?, [3, 4, 1, 2]);
        }
        Ok(())
    });
}

#[test]
fn intel_launches_a_binary_whose_argument_information_is_invented() {
    under(Profile::IntelGpu, |driver, f| {
        driver.kernel("store", |launch| {
            launch.memory(0)[0] = launch.value::<i32>(1)
        });
        let source = "kernel void store(global int* to, int value, local int* tile) {}";
        let built = Program::build(&f.context, source)?;
        let mut buffer = Buffer::<i32>::zeroed(&f.queue, 1)?;
        // SAFETY: both come from this device, and the kernel writes one element.
        unsafe {
            let mut bare =
                Program::from_binaries(&f.context, &built.binaries()?)?.kernel("store")?;
            bare.launch(&f.queue, 1, (&mut buffer, 7, Local::<i32>::new(1)))?;
            assert_eq!(f.queue.read_to_vec(&buffer)?, [7]);

            let mut saved = Program::load(&f.context, &built.save()?)?.kernel("store")?;
            saved.launch(&f.queue, 1, (&mut buffer, 8, Local::<i32>::new(1)))?;
            let wrong = saved.launch(&f.queue, 1, (&mut buffer, 8f32, Local::<i32>::new(1)));
            refused(wrong, &["`value`", "`int`"]);
        }
        assert_eq!(f.queue.read_to_vec(&buffer)?, [8]);
        Ok(())
    });
}

#[test]
fn rocm_reports_a_blocking_command_that_failed() {
    type Call = fn(&Queue) -> Result<()>;
    fn buffer(queue: &Queue) -> Result<Buffer<u8>> {
        Buffer::zeroed(queue, 4)
    }
    fn shared(queue: &Queue) -> Result<Shared<u8>> {
        Shared::zeroed(queue, SharedKind::CoarseSvm, 4)
    }
    let calls: [(cl_command_type, Call); 8] = [
        (CL_COMMAND_READ_BUFFER, |queue| {
            queue.read_to_vec(&buffer(queue)?).map(drop)
        }),
        (CL_COMMAND_READ_BUFFER, |queue| {
            queue.read(&buffer(queue)?, &mut [0; 4])
        }),
        (CL_COMMAND_WRITE_BUFFER, |queue| {
            queue.write(&mut buffer(queue)?, &[0; 4])
        }),
        (CL_COMMAND_MAP_BUFFER, |queue| {
            queue.map(&buffer(queue)?).map(drop)
        }),
        (CL_COMMAND_MAP_BUFFER, |queue| {
            queue.map_mut(&mut buffer(queue)?).map(drop)
        }),
        (CL_COMMAND_READ_IMAGE, |queue| {
            queue
                .read_image_to_vec(&Image::<[u8; 4]>::zeroed(queue, [2, 2])?)
                .map(drop)
        }),
        (CL_COMMAND_SVM_MEMCPY, |queue| {
            queue.read_shared_to_vec(&shared(queue)?).map(drop)
        }),
        (CL_COMMAND_SVM_MAP, |queue| {
            queue.map_shared_mut(&mut shared(queue)?).map(drop)
        }),
    ];
    for (index, (kind, call)) in calls.into_iter().enumerate() {
        let driver = Driver::new(Profile::Rocm.into());
        let f = Fixture::scripted(&driver).unwrap();
        driver.fail_command(kind, CL_OUT_OF_RESOURCES);
        assert!(
            within(60, || call(&f.queue)).is_err(),
            "call {index} succeeded"
        );
    }
}

#[test]
fn rocm_reports_a_failed_command_at_finish() -> Result<()> {
    let driver = Driver::new(Profile::Rocm.into());
    let f = Fixture::scripted(&driver)?;
    let mut buffer = Buffer::from_slice(&f.queue, &[0u8; 4])?;
    driver.fail_command(CL_COMMAND_FILL_BUFFER, CL_OUT_OF_RESOURCES);
    f.queue.fill(&mut buffer, 1)?;
    refused(f.queue.finish(), &["CL_OUT_OF_RESOURCES"]);
    Ok(())
}

#[test]
fn amd_takes_an_on_device_queue_for_a_parameter_that_it_calls_global() {
    under(Profile::Rocm, |driver, f| {
        let program = Program::build(&f.context, "kernel void parent(queue_t children) {}")?;
        let (mut parent, children) = (program.kernel("parent")?, DeviceQueue::new(&f.context)?);
        let buffer = Buffer::<u8>::zeroed(&f.queue, 1)?;
        // SAFETY: the kernel does nothing.
        unsafe {
            parent.launch(&f.queue, 1, (&children,))?;
            refused(
                parent.launch(&f.queue, 1, (&buffer,)),
                &["`children`", "queue_t"],
            );
        }
        assert!(driver.calls().contains(&"clEnqueueNDRangeKernel"));
        f.queue.finish()
    });
}

#[test]
fn clvk_gets_no_null_buffer_from_the_algorithms() {
    use algorithms::*;
    under(Profile::Clvk, |driver, _| {
        // SAFETY: a root device lives as long as its driver. The flag keeps these builds off the disk.
        let device = unsafe {
            let mut device = Device::from_raw_retained(driver.device(0))?;
            device.quirks_mut().unwrap().caches_builds = true;
            device
        };
        let queue = &Queue::new(&Context::new(&device)?)?;
        for len in [0, 10, 100_000] {
            let mut keys = Buffer::<u32>::zeroed(queue, len)?;
            let mut values = Buffer::<u32>::zeroed(queue, len)?;
            sort(queue, &mut keys)?;
            sort_pairs(queue, &mut keys, &mut values)?;
            inclusive_scan_in_place(queue, &mut keys)?;
            segmented_inclusive_scan(queue, &mut values, &keys, keys.expr().gt(0))?;
            update(queue, &mut keys, |key| key * 2 + values.expr())?;
            sum(queue, &keys)?;
            // No kernel runs here, so results are whatever new memory holds, and may be refused.
            let outcomes = [
                filter(queue, &values, keys.expr().gt(0)).err(),
                gather(queue, &values, &keys).err(),
                histogram(queue, &keys, 3).err(),
                reduce_by_key(queue, &keys, &values).err(),
            ];
            for error in outcomes.into_iter().flatten() {
                assert_ne!(
                    error.status(),
                    Some(Status::CL_INVALID_MEM_OBJECT),
                    "{error}"
                );
            }
        }
        queue.finish()
    });
}

#[test]
fn clvk_takes_an_empty_buffer_and_its_refusal_of_null_names_the_parameter() {
    under(Profile::Clvk, |_, f| {
        let program = Program::build(&f.context, "kernel void peek(global const int* data) {}")?;
        let mut peek = program.kernel("peek")?;
        let (empty, full) = (
            Buffer::<i32>::zeroed(&f.queue, 0)?,
            Buffer::<i32>::zeroed(&f.queue, 64)?,
        );
        // SAFETY: the kernel does nothing.
        unsafe {
            peek.launch(&f.queue, 1, (&empty,))?;
            peek.launch(&f.queue, 1, (full.slice(32..32)?,))?;
            refused(peek.launch(&f.queue, 1, (Null,)), &["`data`"]);
        }
        f.queue.finish()
    });
}

#[test]
fn clvk_unmaps_two_guards_of_one_address() {
    under(Profile::Clvk, |_, f| {
        let buffer = Buffer::from_slice(&f.queue, &[1u32, 2, 3])?;
        let (other, front) = (Queue::new(&f.context)?, buffer.slice(..1)?);
        let guards = [
            f.queue.map(&front)?,
            other.map(&buffer)?,
            f.queue.map(&buffer)?,
        ];
        assert_eq!(
            guards.each_ref().map(|guard| guard.to_vec()),
            [vec![1], vec![1, 2, 3], vec![1, 2, 3]]
        );
        guards.into_iter().try_for_each(Mapped::unmap)?;
        // The unmaps have yet to run, and this map must not overtake them.
        assert_eq!(*other.map(&buffer)?, [1, 2, 3]);
        f.queue.finish().and(other.finish())
    });
}
