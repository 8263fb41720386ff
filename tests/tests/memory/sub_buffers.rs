//! Views as kernel arguments, which a buffer keeps sub-buffers for.

use std::thread;

use cl_hl::*;
use cl_tests::{Feature, Fixture, Runtime, offers, rounds, runtime, setup, within};

const SOURCE: &str = "
    kernel void take(global uint* to, global const uint* from) {
        to[get_global_id(0)] = from[get_global_id(0)];
    }
    kernel void bump(global uint* x) { x[get_global_id(0)] += 1; }";

/// The elements from one place where a sub-buffer can start to the next.
fn step(f: &Fixture) -> Result<usize> {
    Ok(f.device.mem_base_addr_align()? as usize / 32)
}

/// Eight threads, each with a queue, launch on and copy from `parts` views of one buffer.
fn threads_share(parts: usize) -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let (program, step) = (Program::build(&f.context, SOURCE)?, step(&f)?);
    let data = Vec::from_iter(0..(parts * step) as u32);
    let buffer = Buffer::from_slice(&f.queue, &data)?;
    let player = |seed| -> Result<()> {
        let (queue, mut take) = (Queue::new(&f.context)?, program.kernel("take")?);
        let mut out = Buffer::<u32>::zeroed(&queue, step)?;
        let mut random = fastrand::Rng::with_seed(seed);
        for _ in 0..rounds(150) {
            let start = random.usize(..parts) * step;
            let part = buffer.slice(start..start + step)?;
            match random.u8(..3) {
                0 => queue.copy(&mut out, &part)?,
                // SAFETY: work-item i touches element i of each.
                _ => unsafe { take.launch(&queue, step, (&mut out, part)) }?,
            }
            if random.u8(..4) == 0 {
                assert!(queue.read_to_vec(&out)? == data[start..start + step]);
            }
        }
        queue.finish()
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..8).map(|seed| scope.spawn(move || player(seed))));
        within(240, || {
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })
    })
}

#[test]
fn threads_launch_on_and_copy_from_a_few_parts_of_one_buffer() -> Result<()> {
    threads_share(16)
}

#[test]
fn threads_launch_on_more_parts_than_a_buffer_keeps() -> Result<()> {
    threads_share(500)
}

#[test]
fn a_buffer_with_overlapping_views_can_be_dropped_while_they_are_in_use() -> Result<()> {
    let f = setup();
    let (program, step) = (Program::build(&f.context, SOURCE)?, step(&f)?);
    let (mut take, mut random) = (program.kernel("take")?, fastrand::Rng::with_seed(1));
    let data = Vec::from_iter(0..16 * step as u32);
    let mut out = Buffer::<u32>::zeroed(&f.queue, 2)?;
    for round in 0..rounds(60) {
        let (buffer, mut start) = (Buffer::from_slice(&f.queue, &data)?, 0);
        for _ in 0..[2, 3, 10, 200][round % 4] {
            start = random.usize(..8) * step;
            let view = buffer.slice(start..start + random.usize(1..8 * step))?;
            // SAFETY: one work-item touches one element of each.
            unsafe { take.launch(&f.queue, 1, (&mut out, view)) }?;
        }
        f.queue
            .copy(&mut out.slice_mut(1..)?, &buffer.slice(..1)?)?;
        drop(buffer);
        assert_eq!(f.queue.read_to_vec(&out)?, [data[start], data[0]]);
    }
    Ok(())
}

#[test]
fn overlapping_views_and_their_buffer_see_each_others_writes() -> Result<()> {
    let f = setup();
    let (mut bump, step) = (
        Program::build(&f.context, SOURCE)?.kernel("bump")?,
        step(&f)?,
    );
    let queues = [f.queue.clone(), Queue::new(&f.context)?];
    let (mut model, mut random) = (vec![0u32; 20 * step], fastrand::Rng::with_seed(1));
    let mut buffer = Buffer::from_slice(&f.queue, &model)?;
    for _ in 0..rounds(400) {
        let (queue, start) = (&queues[random.usize(..2)], random.usize(..18) * step);
        let range = start..start + random.usize(1..=2 * step);
        let mut view = buffer.slice_mut(range.clone())?;
        match random.u32(..8) {
            0 => assert!(queue.read_to_vec(&buffer)? == model),
            1 => {
                queue.fill(&mut view, 5)?;
                model[range].fill(5);
            }
            2 => {
                queue.map_mut(&mut view)?[0] += 3;
                model[start] += 3;
            }
            _ => {
                let groups = NdRange::new(range.len()).local(1);
                // SAFETY: work-item i touches element i of the view.
                unsafe { bump.launch(queue, groups, (&mut view,)) }?;
                model[range].iter_mut().for_each(|it| *it += 1);
            }
        }
    }
    assert!(f.queue.read_to_vec(&buffer)? == model);
    Ok(())
}
