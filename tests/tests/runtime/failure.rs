//! Failing a user event with work ahead of it and behind it.

use std::{
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use cl_hl::{
    Buffer, ClMem, Context, HostBuffer, Image, Program, Queue, Result, Shared, SharedKind,
    UserEvent,
    cl_core::{Owned, cl_sys::cl_context, info},
};
use cl_tests::{Feature, Fixture, Runtime, offers, refused, rounds, runtime, setup, within};

const WHY: [&str; 2] = ["user event", "dropped"];

/// How many rounds to make where each needs a context, which takes NVIDIA a third of a second.
fn contexts(usual: usize) -> usize {
    rounds(if runtime() == Runtime::Nvidia {
        6
    } else {
        usual
    })
}

#[test]
fn dropping_it_while_earlier_commands_end_is_an_error() -> Result<()> {
    let f = setup();
    for round in 0..contexts(150) {
        let context = Context::new(&f.device)?;
        let (queue, other) = (Queue::new(&context)?, Queue::new(&context)?);
        let mut buffer = Buffer::<u32>::zeroed(&queue, 1 << (round % 13))?;
        let mut second = Buffer::<u32>::zeroed(&other, 1 << (round % 11))?;
        (0..round % 8).try_for_each(|_| queue.fill(&mut buffer, 1))?;
        let start = UserEvent::new(&context)?;
        queue.after(&[start.event()]).fill(&mut buffer, 2)?;
        queue.fill(&mut buffer, 3)?;
        let elsewhere = other.after(&[]).fill(&mut second, 4)?;
        queue.wait_for(&[elsewhere])?;
        let mut out = vec![0; buffer.len()];
        within(60, || match round % 3 {
            0 => drop(start),
            1 => thread::spawn(|| drop(start)).join().unwrap(),
            _ => {
                let read = cl_hl::scope(|scope| {
                    let _start = start;
                    scope.read(&queue, &buffer, &mut out)
                });
                refused(read, &WHY);
            }
        });
        refused(queue.finish(), &WHY);
    }
    Ok(())
}

#[test]
fn failing_it_while_other_threads_enqueue_is_an_error_for_each() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    for round in 0..contexts(40) {
        let queue = Queue::new(&Context::new(&f.device)?)?;
        let work = || -> Result<()> {
            let mut buffer = Buffer::<u8>::zeroed(&queue, 64)?;
            loop {
                (0..20).try_for_each(|_| queue.fill(&mut buffer, 1))?;
                queue.read(&buffer, &mut [0; 64])?;
            }
        };
        within(60, || {
            thread::scope(|scope| -> Result<()> {
                let threads = [(); 3].map(|()| scope.spawn(work));
                thread::sleep(Duration::from_micros(round as u64 % 20 * 50));
                let start = UserEvent::new(queue.context())?;
                queue.wait_for(&[start.event()])?;
                drop(start);
                for thread in threads {
                    refused(thread.join().unwrap(), &WHY);
                }
                Ok(())
            })
        })?;
    }
    Ok(())
}

#[test]
fn a_thread_with_little_stack_can_drop_it_ahead_of_many_commands() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    let start = UserEvent::new(&f.context)?;
    // Behind a barrier, PoCL's commands would fail side by side, and not by recursion.
    f.queue.after(&[start.event()]).fill(&mut buffer, 1)?;
    (0..30_000).try_for_each(|_| f.queue.fill(&mut buffer, 1))?;
    let last = f.queue.read_owned(&buffer, vec![0; 4])?;
    within(120, || {
        let small = thread::Builder::new().stack_size(256 << 10);
        small.spawn(|| drop(start)).unwrap().join().unwrap();
        refused(f.queue.finish(), &WHY);
        refused(last.wait(), &WHY);
        drop((buffer, f));
    });
    Ok(())
}

#[test]
fn no_command_behind_it_runs() -> Result<()> {
    let f = setup();
    let other = Queue::new(&f.context)?;
    let mut buffer = Buffer::from_slice(&f.queue, &[7u8; 4])?;
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    f.queue.fill(&mut buffer, 8)?;
    let reads = [&f.queue, &f.queue, &other].map(|it| it.read_owned(&buffer, vec![0; 4]));
    drop(start);
    for read in reads {
        assert_eq!(
            within(60, || read?.wait()).unwrap_err().value,
            Some(vec![0; 4])
        );
    }
    Ok(())
}

/// Intel's runtime can be told of only one, and the memory brings an older one along.
#[test]
fn a_command_that_takes_memory_from_another_queue_fails_with_its_own_wait_list() -> Result<()> {
    let f = setup();
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let (second, third) = (Queue::new(&f.context)?, Queue::new(&f.context)?);
    let mut buffer = HostBuffer::new(&f.queue, vec![7u8; 4096])?;
    let (older, newer) = (UserEvent::new(&f.context)?, UserEvent::new(&f.context)?);
    f.queue.after(&[older.event()]).fill(&mut buffer, 8)?;
    let gate = second.after(&[newer.event()]).marker()?;
    let fill = third.after(&[gate]).fill(&mut buffer, 9)?;
    older.complete()?;
    f.queue.finish()?;
    drop(newer);
    refused(within(60, || fill.wait()), &WHY);
    // A poisoned context reads nothing back, so only a device that works in place shows more.
    if f.device.host_unified_memory()? {
        thread::sleep(Duration::from_millis(300));
        // SAFETY: the buffer keeps its storage, and every command has ended.
        assert_ne!(unsafe { *buffer.host_ptr()?.cast::<u8>() }, 9);
    }
    Ok(())
}

#[test]
fn any_web_of_commands_behind_several_of_them_fails_and_none_runs() -> Result<()> {
    let f = setup();
    for seed in 0..contexts(100) {
        let mut random = fastrand::Rng::with_seed(seed as u64);
        let context = Context::new(&f.device)?;
        let queues = [
            Queue::new(&context)?,
            Queue::new(&context)?,
            Queue::new(&context)?,
        ];
        let buffer = Buffer::from_slice(&queues[0], &[7u8; 4])?;
        let mut starts = vec![UserEvent::new(&context)?, UserEvent::new(&context)?];
        let mut events: Vec<_> = starts.iter().map(UserEvent::event).collect();
        let mut reads = Vec::new();
        for _ in 0..random.usize(1..12) {
            let wait = random.choose_multiple(events.iter().cloned(), 1 + seed % 3);
            let queue = &queues[random.usize(..3)];
            match random.u8(..3) {
                0 => queue.wait_for(&wait)?,
                1 => events.push(queue.after(&wait).marker()?),
                _ => reads.push(queue.after(&wait).read_owned(&buffer, vec![0; 4])?),
            }
        }
        random.shuffle(&mut starts);
        within(60, || {
            drop(starts);
            for read in reads {
                assert_eq!(read.wait().unwrap_err().value, Some(vec![0; 4]), "{seed}");
            }
            refused(queues[0].finish(), &WHY);
        });
    }
    Ok(())
}

#[test]
fn nothing_is_left_of_a_context_whose_launches_were_behind_it() -> Result<()> {
    let f = setup();
    let context = Context::new(&f.device)?;
    // SAFETY: the context is live.
    let witness = unsafe { Owned::from_raw_retained(context.as_raw()) }?;
    let (sender, freed) = mpsc::channel();
    {
        let (queue, context) = (Queue::new(&context)?, context);
        let source = "kernel void bump(global uint* x) { x[0]++; }";
        let mut bump = Program::build(&context, source)?.kernel("bump")?;
        let mut buffer = Buffer::<u32>::zeroed(&queue, 1)?;
        buffer.on_release(move || sender.send(()).unwrap())?;
        let start = UserEvent::new(&context)?;
        queue.wait_for(&[start.event()])?;
        for _ in 0..3 {
            // SAFETY: one work-item touches one element.
            unsafe { bump.launch(&queue, 1, (&mut buffer,))? };
        }
    }
    freed.recv_timeout(Duration::from_secs(30)).unwrap();
    becomes_the_last_reference(&witness)
}

fn becomes_the_last_reference(witness: &Owned<cl_context>) -> Result<()> {
    // SAFETY: `witness` keeps the context alive.
    let references = || unsafe { info::context::reference_count(witness.as_raw()) };
    let begun = Instant::now();
    while references()? > 1 && begun.elapsed().as_secs() < 30 {
        thread::sleep(Duration::from_millis(5));
    }
    assert_eq!(references()?, 1);
    Ok(())
}

/// Calls `map` with a queue and a closure that fails a user event on it, and requires that nothing
/// is left of the context afterwards.
fn leaves_nothing(f: &Fixture, map: impl FnOnce(&Queue, &dyn Fn()) -> Result<()>) -> Result<()> {
    let queue = Queue::new(&Context::new(&f.device)?)?;
    // SAFETY: the context is live.
    let witness = unsafe { Owned::from_raw_retained(queue.context().as_raw()) }?;
    map(&queue, &|| {
        let start = UserEvent::new(queue.context()).unwrap();
        queue.wait_for(&[start.event()]).unwrap();
    })?;
    drop(queue);
    becomes_the_last_reference(&witness)
}

#[test]
fn guards_that_outlive_the_failure_leak_nothing() -> Result<()> {
    let f = setup();
    leaves_nothing(&f, |queue, fail| {
        let (buffer, image) = (
            Buffer::<u32>::zeroed(queue, 64)?,
            Image::<[u8; 4]>::zeroed(queue, [8, 8])?,
        );
        let _guards = (
            queue.map(&buffer)?,
            queue.map(&buffer)?,
            queue.map_image(&image)?,
        );
        fail();
        Ok(())
    })?;
    leaves_nothing(&f, |queue, fail| {
        let mut buffer = HostBuffer::new(queue, vec![0u32; 64])?;
        let guard = queue.map_mut(&mut buffer)?;
        fail();
        refused(guard.unmap(), &WHY);
        Ok(())
    })
}

#[test]
fn a_guard_of_svm_that_outlives_the_failure_leaks_nothing() -> Result<()> {
    let (f, kind) = (setup(), SharedKind::CoarseSvm);
    if !offers(Feature::CoarseSvm, kind.check(&f.device).is_ok()) {
        return Ok(());
    }
    leaves_nothing(&f, |queue, fail| {
        let mut shared = Shared::<u32>::zeroed(queue, kind, 64)?;
        let _guard = queue.map_shared_mut(&mut shared)?;
        fail();
        Ok(())
    })
}

#[test]
fn a_map_that_waits_behind_it_leaks_nothing() -> Result<()> {
    let f = setup();
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    leaves_nothing(&f, |queue, _| {
        let buffer = Buffer::<u32>::zeroed(queue, 64)?;
        let start = UserEvent::new(queue.context())?;
        queue.wait_for(&[start.event()])?;
        let failing = thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            drop(start);
        });
        refused(within(60, || queue.map(&buffer)), &WHY);
        failing.join().unwrap();
        Ok(())
    })
}

#[test]
fn a_plug_in_carries_on_in_its_hosts_context_by_adopting_it_again() -> Result<()> {
    let f = setup();
    let queue = Queue::new(&Context::new(&f.device)?)?;
    // SAFETY: the queue is live. This reference is the host's.
    let hosts = unsafe { Owned::from_raw_retained(queue.as_raw()) }?;
    let mut left_over = Buffer::<u8>::zeroed(&queue, 4)?;
    let start = UserEvent::new(queue.context())?;
    queue.after(&[start.event()]).fill(&mut left_over, 1)?;
    drop(start);
    // SAFETY: the host keeps its in-order queue alive.
    let adopt = || unsafe { Queue::from_raw_retained(hosts.as_raw()) };
    refused(adopt()?.finish(), &WHY);
    drop(queue);

    let queue = adopt()?;
    refused(queue.read_to_vec(&left_over), &["another context"]);
    let fresh = Buffer::from_slice(&queue, &[1, 2])?;
    assert_eq!(within(60, || queue.read_to_vec(&fresh))?, [1, 2]);
    Ok(())
}
