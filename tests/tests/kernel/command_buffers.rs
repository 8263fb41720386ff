//! Recording and replaying on real runtimes.

use cl_hl::{cl_core::cl_sys, *};
use cl_tests::{Feature, Fixture, offers, refused, setup, within};

const SOURCE: &str = "
    kernel void axpy(global int* y, global const int* x, int a) {
        y[get_global_id(0)] += a * x[get_global_id(0)];
    }
    kernel void reverse(global int* x, local int* tile) {
        size_t i = get_local_id(0);
        tile[i] = x[i];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[i] = tile[get_local_size(0) - 1 - i];
    }
    typedef struct { global int* to; } Link;
    kernel void bump(global const Link* link) { *link->to += 1; }";

fn recording() -> Option<Fixture> {
    let f = setup();
    offers(
        Feature::CommandBuffers,
        CommandBuffer::revision(&f.device).is_ok(),
    )
    .then_some(f)
}

fn mutable() -> Option<Fixture> {
    let f = setup();
    offers(
        Feature::MutableDispatch,
        CommandBuffer::record_mutable(&f.queue).is_ok(),
    )
    .then_some(f)
}

#[test]
fn a_missing_or_old_revision_is_an_error_that_names_it() {
    let f = setup();
    let outcome = CommandBuffer::record(&f.queue);
    match f.device.extension_version("cl_khr_command_buffer") {
        None => {
            _ = refused(
                outcome,
                &[&f.device.name().unwrap(), "cl_khr_command_buffer"],
            )
        }
        Some(found) if found < Version::new(0, 9).with_patch(5) => {
            _ = refused(outcome, &["0.9.5", &found.to_string()])
        }
        Some(_) => {
            let mut empty = outcome.unwrap().finish().unwrap();
            f.queue
                .after(&[])
                .replay(&mut empty, ())
                .unwrap()
                .wait()
                .unwrap();
            assert_eq!(
                empty
                    .get_data(cl_sys::CL_COMMAND_BUFFER_NUM_QUEUES_KHR)
                    .unwrap(),
                1u32.to_ne_bytes()
            );
        }
    }
}

#[test]
fn commands_replay_in_order_on_data_that_changes_between_replays() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let program = Program::build(&f.context, SOURCE)?;
    let (mut axpy, reverse) = (program.kernel("axpy")?, program.kernel("reverse")?);
    let [mut x, mut y, mut z] = [(); 3].map(|()| Buffer::<i32>::zeroed(&f.queue, 4).unwrap());
    let mut recorder = CommandBuffer::record(&f.queue)?;
    recorder.fill(&mut y, 100)?;
    // SAFETY: four work-items touch four elements of each argument.
    unsafe {
        recorder.launch(&axpy, 4, (&mut y, &x, 2))?;
        recorder.launch(&axpy, 0, (&mut y, &x, 5))?;
        recorder.barrier()?;
        recorder.launch(&axpy, NdRange::new(2).offset(2), (&mut y, &x, 10))?;
        recorder.launch(
            &reverse,
            NdRange::new(4).local(4),
            (&mut y, Local::<i32>::new(4)),
        )?;
        // This sets other arguments on the same kernel.
        axpy.launch(&f.queue, 4, (&mut z, &x, 77))?;
    }
    recorder.copy(&mut z.slice_mut(1..)?, &y.slice(..3)?)?;
    recorder.copy(&mut z.slice_mut(4..)?, &y.slice(..0)?)?;
    let mut commands = recorder.finish()?;
    drop((axpy, reverse, program));
    assert_eq!(f.queue.read_to_vec(&y)?, [0; 4], "recording runs nothing");
    let other = Queue::new(&f.context)?;
    for n in 1..100 {
        other.write(&mut x, &[n, 2 * n, 3 * n, 4 * n])?;
        f.queue.replay(&mut commands, (&mut z, &x, &mut y))?;
        assert_eq!(
            other.read_to_vec(&z)?,
            [0, 100 + 48 * n, 100 + 36 * n, 100 + 4 * n]
        );
    }
    Ok(())
}

#[test]
fn replays_queue_up_behind_pending_ones_on_any_queue() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let axpy = Program::build(&f.context, SOURCE)?.kernel("axpy")?;
    let (x, mut y) = (
        Buffer::from_slice(&f.queue, &[1; 1024])?,
        Buffer::<i32>::zeroed(&f.queue, 1024)?,
    );
    let mut recorder = CommandBuffer::record(&f.queue)?;
    // SAFETY: the work-items touch the second half of `y`, and as many elements of `x`.
    unsafe { recorder.launch(&axpy, 512, (y.slice_mut(512..)?, &x, 1))? };
    let mut commands = recorder.finish()?;
    let queues = [f.queue.clone(), Queue::new(&f.context)?];
    within(60, || {
        let start = UserEvent::new(&f.context)?;
        f.queue
            .after(&[start.event()])
            .replay(&mut commands, (&mut y, &x))?;
        f.queue.replay(&mut commands, (&mut y, &x))?;
        start.complete()?;
        (0..198).try_for_each(|round| queues[round / 3 % 2].replay(&mut commands, (&mut y, &x)))?;
        drop((commands, x));
        assert_eq!(f.queue.read_to_vec(&y)?, [[0; 512], [200; 512]].concat());
        Ok(())
    })
}

#[test]
fn a_replay_must_borrow_all_that_was_recorded() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let mut buffers = [1u8, 2, 3].map(|n| Buffer::from_slice(&f.queue, &[n]).unwrap());
    let [from, to, spare] = &mut buffers;
    let foreign = Queue::new(&Context::new(&f.device)?)?;
    let mut recorder = CommandBuffer::record(&f.queue)?;
    refused(
        recorder.fill(&mut Buffer::zeroed(&foreign, 1)?, 1u8),
        &["another context"],
    );
    refused(recorder.copy(to, &from.slice(..0)?), &["0", "1"]);
    recorder.copy(to, from)?;
    let mut commands = recorder.finish()?;
    refused(
        f.queue.replay(&mut commands, (&mut *to, &*spare)),
        &["source of a copy", "`&`"],
    );
    refused(
        f.queue.replay(&mut commands, (&*to, &*from)),
        &["destination", "`&mut`"],
    );
    refused(
        foreign.replay(&mut commands, &mut buffers[..]),
        &["another context"],
    );
    let profiling = Queue::builder(&f.context).profiling().build()?;
    refused(
        profiling.replay(&mut commands, &mut buffers[..]),
        &["PROFILING"],
    );
    assert_eq!(f.queue.read_to_vec(&buffers[1])?, [2]);
    f.queue.replay(&mut commands, &mut buffers[..])?;
    assert_eq!(f.queue.read_to_vec(&buffers[1])?, [1]);
    std::mem::forget(f.queue.map_mut(&mut buffers[0])?);
    refused(f.queue.replay(&mut commands, &mut buffers[..]), &["mapped"]);
    Ok(())
}

#[test]
fn fills_of_odd_elements_and_barriers_work_in_and_out_of_order() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    // SAFETY: a barrier separates the recorded commands, and each replay is waited for.
    let unordered = unsafe { Queue::builder(&f.context).out_of_order() }.build()?;
    for queue in [&f.queue, &unordered] {
        let [mut a, mut b] = [(); 2].map(|()| Buffer::<[u8; 3]>::zeroed(queue, 10_000).unwrap());
        let mut recorder = CommandBuffer::record(queue)?;
        recorder.fill(&mut a.slice_mut(1..)?, [1, 2, 3])?;
        recorder.barrier()?;
        recorder.copy(&mut b, &a)?;
        queue
            .after(&[])
            .replay(&mut recorder.finish()?, (&mut a, &mut b))?
            .wait()?;
        let out = queue.read_to_vec(&b)?;
        assert!(out[0] == [0; 3] && out[1..].iter().all(|&element| element == [1, 2, 3]));
    }
    Ok(())
}

#[test]
fn shared_memory_is_recorded_with_what_it_links_to() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let bump = Program::build(&f.context, SOURCE)?.kernel("bump")?;
    for kind in [SharedKind::CoarseSvm, SharedKind::DeviceUsm] {
        let mut target = Shared::<i32>::zeroed(&f.queue, kind, 3)?;
        let mut copy = Shared::<i32>::zeroed(&f.queue, kind, 3)?;
        let link = Shared::from_slice(&f.queue, kind, &[target.pointer(2)?])?;
        let mut recorder = CommandBuffer::record(&f.queue)?;
        // SAFETY: the pointer leads to an element of `target`.
        unsafe { recorder.launch(&bump, 1, (Linked(&link, &mut target),))? };
        if kind == SharedKind::CoarseSvm {
            recorder.fill_shared(&mut target.slice_mut(..2)?, 9)?;
            recorder.copy_shared(&mut copy, &target)?;
        } else {
            refused(recorder.copy_shared(&mut copy, &target), &["DeviceUsm"]);
        }
        let mut commands = recorder.finish()?;
        refused(
            f.queue.replay(&mut commands, (&link, &mut copy)),
            &["`&mut`"],
        );
        (0..5).try_for_each(|_| {
            f.queue
                .replay(&mut commands, (&link, &mut target, &mut copy))
        })?;
        drop((link, commands));
        assert_eq!(f.queue.read_shared_to_vec(&target)?[2], 5);
        let copied = if kind == SharedKind::CoarseSvm {
            [9, 9, 5]
        } else {
            [0; 3]
        };
        assert_eq!(f.queue.read_shared_to_vec(&copy)?, copied);
    }
    Ok(())
}

#[test]
fn a_launch_takes_a_new_range_even_while_a_replay_is_pending() -> Result<()> {
    let Some(f) = mutable() else { return Ok(()) };
    let axpy = Program::build(&f.context, SOURCE)?.kernel("axpy")?;
    let (x, mut y) = (
        Buffer::from_slice(&f.queue, &[1; 64])?,
        Buffer::<i32>::zeroed(&f.queue, 64)?,
    );
    let mut recorder = CommandBuffer::record_mutable(&f.queue)?;
    // SAFETY: every range lies within the 64 elements.
    let dispatch = unsafe { recorder.launch(&axpy, 64, (&mut y, &x, 1))? };
    let mut commands = recorder.finish()?;
    let mut model = [0; 64];
    let plain = NdRange::new;
    let ranges = [
        (plain(7), 0..7),
        (plain(8).offset(50).local(4), 50..58),
        (plain(13), 0..13),
        (plain(64), 0..64),
    ];
    for (range, touched) in ranges.iter().cycle().take(200) {
        // SAFETY: as above.
        unsafe { commands.set_range(dispatch, *range)? };
        f.queue.replay(&mut commands, (&mut y, &x))?;
        model[touched.clone()]
            .iter_mut()
            .for_each(|count| *count += 1);
    }
    assert_eq!(f.queue.read_to_vec(&y)?, model);

    let mut fixed = CommandBuffer::record(&f.queue)?;
    // SAFETY: as above.
    unsafe {
        let other = fixed.launch(&axpy, 1, (&mut y, &x, 1))?;
        refused(commands.set_range(dispatch, 0), &["empty"]);
        refused(commands.set_range(other, 1), &["another command buffer"]);
        refused(
            fixed.finish()?.set_range(other, 2),
            &["axpy", "record_mutable"],
        );
    }
    Ok(())
}

#[test]
fn a_launch_takes_new_arguments_where_the_device_allows() -> Result<()> {
    let Some(f) = mutable() else { return Ok(()) };
    let program = Program::build(&f.context, SOURCE)?;
    let (x, mut y) = (
        Buffer::from_slice(&f.queue, &[1, 2])?,
        Buffer::<i32>::zeroed(&f.queue, 2)?,
    );
    let mut z = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 2)?;
    let mut recorder = CommandBuffer::record_mutable(&f.queue)?;
    // SAFETY: two work-items touch two elements of each argument.
    let dispatch = unsafe { recorder.launch(&program.kernel("axpy")?, 2, (&mut y, &x, 1))? };
    let mut commands = recorder.finish()?;
    f.queue.replay(&mut commands, (&mut y, &x))?;
    // SAFETY: as above.
    let outcome = unsafe {
        refused(
            commands.set_args(dispatch, (&mut y, &x, 1.0f32)),
            &["`a`", "f32"],
        );
        commands.set_args(dispatch, (&mut z, &y, 10))
    };
    let fields = f
        .device
        .get_data(cl_sys::CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR)?;
    if bytemuck::pod_read_unaligned::<u64>(&fields) & cl_sys::CL_MUTABLE_DISPATCH_ARGUMENTS_KHR == 0
    {
        refused(outcome, &["does not support", "arguments"]);
        f.queue.replay(&mut commands, (&mut y, &x))?;
        assert_eq!(f.queue.read_to_vec(&y)?, [2, 4]);
        return Ok(());
    }
    outcome?;
    refused(
        f.queue.replay(&mut commands, (&mut y, &x)),
        &["argument 0", "axpy"],
    );
    drop(x);
    f.queue.replay(&mut commands, (&mut z, &y))?;
    assert_eq!(
        (f.queue.read_shared_to_vec(&z)?, f.queue.read_to_vec(&y)?),
        (vec![10, 20], vec![1, 2])
    );

    let mut w = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 1)?;
    let [to_z, to_w] = [&z, &w]
        .map(|to| Shared::from_slice(&f.queue, to.kind(), &[to.pointer(0).unwrap()]).unwrap());
    let mut recorder = CommandBuffer::record_mutable(&f.queue)?;
    // SAFETY: each pointer leads into the memory that is declared with it; the rest is refused.
    unsafe {
        let dispatch = recorder.launch(&program.kernel("bump")?, 1, (Linked(&to_z, &mut z),))?;
        commands = recorder.finish()?;
        refused(commands.set_args(dispatch, (&to_w,)), &["link"]);
        commands.set_args(dispatch, (Linked(&to_w, &mut w),))?;
    }
    drop((z, to_z));
    f.queue.replay(&mut commands, (&to_w, &mut w))?;
    assert_eq!(f.queue.read_shared_to_vec(&w)?, [1]);
    Ok(())
}

#[test]
fn rectangles_are_copied_between_buffers_and_within_one() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let from = Buffer::from_slice(&f.queue, &[0u16, 1, 2, 3, 4, 5, 6, 7, 8])?;
    let mut to = Buffer::<u16>::zeroed(&f.queue, 10)?;
    let corner = Rect::new([2, 2]).at([1, 1]).within([3, 3]);
    let mut recorder = CommandBuffer::record(&f.queue)?;
    refused(recorder.copy_rect(&mut to, [2, 1], &from, corner), &["2"]);
    recorder.copy_rect(&mut to, [2, 2], &from, corner)?;
    let (front, mut back) = to.split_at_mut(4)?;
    recorder.copy_rect(&mut back, Rect::new([2, 2]).within([3, 2]), &front, [2, 2])?;
    f.queue.replay(&mut recorder.finish()?, (&mut to, &from))?;
    assert_eq!(f.queue.read_to_vec(&to)?, [4, 5, 7, 8, 4, 5, 0, 7, 8, 0]);
    Ok(())
}

#[test]
fn images_are_filled_and_copied_also_over_buffers() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let [mut a, mut b] = [(); 2].map(|()| Image::<[u8; 4]>::zeroed(&f.queue, [2, 2]).unwrap());
    let mut line = Image::over_buffer(Buffer::<[u8; 4]>::zeroed(&f.queue, 3)?)?;
    let (mut input, mut out) = (Buffer::zeroed(&f.queue, 2)?, Buffer::zeroed(&f.queue, 4)?);
    let mut recorder = CommandBuffer::record(&f.queue)?;
    recorder.fill_image(&mut a, [1, 2, 3, 4])?;
    recorder.copy_buffer_to_image(&mut a.region_mut([1, 0], [1, 2])?, &input)?;
    recorder.copy_image(&mut b, &a)?;
    recorder.copy_image_to_buffer(&mut out, &b)?;
    recorder.fill_image(&mut line.region_mut([1], [2])?, [7; 4])?;
    let mut commands = recorder.finish()?;
    for n in [5, 6] {
        f.queue.write(&mut input, &[[n; 4], [2 * n; 4]])?;
        f.queue
            .replay(&mut commands, (&mut a, &mut b, &mut line, &input, &mut out))?;
        assert_eq!(
            f.queue.read_to_vec(&out)?,
            [[1, 2, 3, 4], [n; 4], [1, 2, 3, 4], [2 * n; 4]]
        );
    }
    assert_eq!(
        f.queue.read_to_vec(&line.into_buffer()?)?,
        [[0; 4], [7; 4], [7; 4]]
    );
    Ok(())
}

#[test]
fn a_recorded_kernel_keeps_its_sampler_or_is_refused() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let source =
        "kernel void peek(read_only image2d_t image, sampler_t sampler, global uint* out) {
        *out = read_imageui(image, sampler, (int2)(9, 0)).x;
    }";
    let peek = Program::build(&f.context, source)?.kernel("peek")?;
    let image = Image::from_slice(&f.queue, [2, 1], &[[1u8; 4], [2; 4]])?;
    let mut out = Buffer::<u32>::zeroed(&f.queue, 1)?;
    let sampler = Sampler::new(&f.context, AddressingMode::ClampToEdge, FilterMode::Nearest)?;
    let mut recorder = CommandBuffer::record(&f.queue)?;
    // SAFETY: the sampler clamps the one read, and one element is written.
    let recorded = unsafe { recorder.launch(&peek, 1, (&image, &sampler, &mut out)) };
    if f.device.platform().name()? == "Portable Computing Language" {
        refused(recorded, &["sampler arguments"]);
        return Ok(());
    }
    recorded?;
    drop(sampler);
    f.queue
        .replay(&mut recorder.finish()?, (&image, &mut out))?;
    assert_eq!(f.queue.read_to_vec(&out)?, [2]);
    Ok(())
}

#[test]
fn the_types_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(CommandBuffer, Recorder, Dispatch<1>)>();
}

#[test]
fn a_replays_span_on_a_timeline_covers_its_commands() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let timeline = Timeline::new();
    let queue = Queue::builder(&f.context)
        .record(&timeline, "main")
        .build()?;
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 1 << 22)?;
    let mut recorder = CommandBuffer::record(&queue)?;
    (0..16).try_for_each(|value| recorder.fill(&mut buffer, value))?;
    queue.replay(&mut recorder.finish()?, (&mut buffer,))?;
    let spans = timeline.spans()?;
    // No processor writes 256 MiB in this time, however idle the machine is.
    assert!(
        &*spans[0].name == "replay" && spans[0].duration.as_micros() > 100,
        "{spans:?}"
    );
    Ok(())
}
