//! Views, maps and other code's commands on a driver that counts objects and calls.

use cl_hl::{
    cl_core::cl_sys::{CL_INVALID_VALUE, CL_PLATFORM_VERSION},
    *,
};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, Driver, sweep},
};

const SOURCE: &str = "kernel void peek(global const uchar* x) {}";

/// Launches on views of these lengths, none of which starts at the front.
fn launch_on(
    queue: &Queue,
    peek: &mut Kernel,
    buffer: &Buffer<u8>,
    lengths: impl IntoIterator<Item = usize>,
) -> Result<()> {
    let start = queue.device().mem_base_addr_align()? as usize / 8;
    // SAFETY: the kernel does nothing.
    let mut launch = |len| unsafe { peek.launch(queue, 1, (buffer.slice(start..start + len)?,)) };
    lengths.into_iter().try_for_each(&mut launch)
}

fn count(driver: &Driver, name: &str) -> usize {
    driver.calls().iter().filter(|&&it| it == name).count()
}

#[test]
fn a_buffer_keeps_the_sub_buffers_of_its_recent_views_only() -> Result<()> {
    // NVIDIA's are all freed together, each time that 64 have been evicted.
    for (name, most, made) in [("Scripted platform", 64, 1000), ("NVIDIA CUDA", 128, 1007)] {
        let driver = Driver::new(Config {
            name: name.into(),
            ..Config::default()
        });
        {
            let f = Fixture::scripted(&driver)?;
            let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
            let buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 14)?;
            let others = driver.live_objects().len();
            for len in 2..=1000 {
                launch_on(&f.queue, &mut peek, &buffer, [1, len])?;
                assert!(
                    driver.live_objects().len() - others <= most,
                    "{name}, {len}"
                );
            }
            // The view that was used throughout was never evicted for being old.
            assert_eq!(count(&driver, "clCreateSubBuffer"), made);
            launch_on(&f.queue, &mut peek, &buffer, 950..=1000)?;
            assert_eq!(count(&driver, "clCreateSubBuffer"), made);
            assert_eq!(count(&driver, "clEnqueueCopyBuffer"), 0);
        }
        driver.assert_clean();
    }
    Ok(())
}

#[test]
fn on_nvidia_overlapping_sub_buffers_go_newest_first_and_after_their_commands() -> Result<()> {
    for views in [2, 300] {
        let driver = Driver::new(Config {
            name: "NVIDIA CUDA".into(),
            sub_buffers_nest: true,
            ..Config::deferred()
        });
        {
            let f = Fixture::scripted(&driver)?;
            let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
            let buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 14)?;
            launch_on(&f.queue, &mut peek, &buffer, 1..=views)?;
            drop(buffer);
            f.queue.finish()?;
        }
        driver.assert_clean();
    }
    Ok(())
}

#[test]
fn on_nvidia_a_launch_that_holds_the_newest_sub_buffer_does_not_keep_the_rest() -> Result<()> {
    let driver = Driver::new(Config {
        name: "NVIDIA CUDA".into(),
        sub_buffers_nest: true,
        ..Config::default()
    });
    let f = Fixture::scripted(&driver)?;
    let source = "kernel void pair(global const uchar* a, global const uchar* b) {}";
    let mut pair = Program::build(&f.context, source)?.kernel("pair")?;
    let step = f.device.mem_base_addr_align()? as usize / 8;
    let buffer = Buffer::<u8>::zeroed(&f.queue, 1003 * step)?;
    let row = |index: usize| buffer.slice(index * step..(index + 2) * step);
    let others = driver.live_objects().len();
    for (stride, index) in (1..=2).flat_map(|stride| (1..500).map(move |it| (stride, it))) {
        let rows = (row(stride * index)?, row(stride * index + 1)?);
        // SAFETY: the kernel does nothing.
        unsafe { pair.launch(&f.queue, 1, rows) }?;
        assert!(driver.live_objects().len() - others <= 129, "{index}");
    }
    Ok(())
}

fn pocl_7() -> Driver {
    let driver = Driver::new(Config {
        name: "Portable Computing Language".into(),
        ..Config::deferred()
    });
    driver.answer(CL_PLATFORM_VERSION, Ok(b"OpenCL 3.0 PoCL 7.1\0".into()));
    driver
}

#[test]
fn on_pocl_7_a_buffer_with_a_view_is_released_only_after_its_commands() -> Result<()> {
    let driver = pocl_7();
    {
        let f = Fixture::scripted(&driver)?;
        let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
        let buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 14)?;
        driver.pause();
        launch_on(&f.queue, &mut peek, &buffer, [1])?;
        drop(buffer);
        let objects = driver.live_objects();
        let held = (objects.iter()).filter(|it| it.kind == "mem" && it.references > 0);
        driver.resume();
        f.queue.finish()?;
        assert_eq!(held.count(), 2, "the buffer and its sub-buffer");
    }
    driver.assert_clean();
    Ok(())
}

#[test]
fn on_pocl_7_a_queue_that_was_never_used_is_not_waited_for() -> Result<()> {
    let driver = pocl_7();
    drop(Fixture::scripted(&driver)?);
    assert_eq!(count(&driver, "clEnqueueMarkerWithWaitList"), 0);
    driver.assert_clean();
    Ok(())
}

#[test]
fn no_sub_buffer_is_released_while_commands_wait_on_a_user_event() -> Result<()> {
    let drivers = [("Scripted platform", 81), ("NVIDIA CUDA", 129)];
    for ((name, most), on_another_queue) in
        drivers.into_iter().flat_map(|it| [(it, false), (it, true)])
    {
        let driver = Driver::new(Config {
            name: name.into(),
            ..Config::default()
        });
        {
            let f = Fixture::scripted(&driver)?;
            let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
            let buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 14)?;
            let another = Queue::new(&f.context)?;
            let (others, start) = (driver.live_objects().len(), UserEvent::new(&f.context)?);
            let held = if on_another_queue { &another } else { &f.queue };
            held.wait_for(&[start.event()])?;
            launch_on(&f.queue, &mut peek, &buffer, 1..200)?;
            assert_eq!(count(&driver, "clReleaseMemObject"), 0, "{name}");
            start.complete()?;
            f.queue.finish()?;
            launch_on(&f.queue, &mut peek, &buffer, 200..500)?;
            assert!(driver.live_objects().len() - others <= most, "{name}");
        }
        driver.assert_clean();
    }
    Ok(())
}

#[test]
fn memory_that_is_at_home_is_lent_to_other_code_with_no_driver_call() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    driver.take_calls();
    assert_eq!(f.queue.raw_write(&mut buffer)?, f.queue.raw_read(&buffer)?);
    assert_eq!(driver.calls(), [""; 0]);
    Ok(())
}

#[test]
fn a_fill_of_several_steps_changes_nothing_or_says_that_it_may_have() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let mut buffer = Buffer::<[u8; 3]>::zeroed(&f.queue, 100_000)?;
    let (front, mut back) = buffer.split_at_mut(1)?;
    let (guard, never) = (f.queue.map(&front)?, UserEvent::new(&f.context)?);
    let refusal = refused(
        f.queue.after(&[never.event()]).fill(&mut back, [1, 2, 3]),
        &["mapped"],
    );
    assert!(!refusal.to_string().contains("partly"));
    // Nothing waits on the event, so dropping it poisons nothing.
    drop((guard, never));
    assert!(f.queue.read_to_vec(&buffer)? == [[0; 3]; 100_000]);

    driver.fail_call("clEnqueueCopyBuffer", CL_INVALID_VALUE);
    refused(f.queue.fill(&mut buffer, [1, 2, 3]), &["partly written"]);
    Ok(())
}

#[test]
fn every_call_of_views_maps_and_adoption_may_fail() {
    sweep("views", Config::deferred(), |driver| -> Result<()> {
        let f = Fixture::scripted(driver)?;
        let other = Queue::new(&f.context)?;
        let mut peek = Program::build(&f.context, SOURCE)?.kernel("peek")?;
        let mut buffer = f.context.pool().from_slice(&f.queue, &[1u8; 512])?;
        launch_on(&other, &mut peek, &buffer, [1, 2, 1])?;
        let front = buffer.slice(..2)?;
        let guards = [
            f.queue.map(&front)?,
            other.map(&front)?,
            other.map(&buffer)?,
        ];
        assert_eq!(guards.each_ref().map(|it| it.len()), [2, 2, 512]);
        guards.into_iter().try_for_each(Mapped::unmap)?;
        let raw = other.raw_write(&mut buffer)?;
        // SAFETY: the buffer is not used again, and its commands are ahead of that queue's next.
        let adopted = unsafe { Buffer::<u8>::from_raw_on(&other, raw.mem) }?;
        assert_eq!(f.queue.read_to_vec(&adopted)?, [1; 512]);
        Ok(())
    });
}
