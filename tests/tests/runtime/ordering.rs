//! Memory that moves between queues, threads and devices; and queues with options.

use std::{thread, time::Duration};

use cl_hl::{
    Buffer, Context, Partition, Priority, Program, Queue, QueueProperties, Result, Throttle,
    UserEvent,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup, within};

const SOURCE: &str = "kernel void bump(global uint* x) { x[get_global_id(0)] += 1; }";

#[test]
fn a_read_on_another_queue_sees_the_write_every_time() -> Result<()> {
    let f = setup();
    let reader = Queue::new(&f.context)?;
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 4096)?;
    for round in 1..=1000 {
        drop(f.queue.write_owned(&mut buffer, vec![round; 4096])?);
        assert_eq!(reader.read_to_vec(&buffer.slice(4090..)?)?, [round; 6]);
    }
    Ok(())
}

#[test]
fn a_write_waits_for_the_readers_of_other_queues() -> Result<()> {
    let f = setup();
    let reader = Queue::new(&f.context)?;
    let mut buffer = Buffer::from_slice(&f.queue, &[1u8; 4])?;
    let start = UserEvent::new(&f.context)?;
    let read = reader
        .after(&[start.event()])
        .read_owned(&buffer, vec![0; 4])?;
    let overwritten = f.queue.after(&[]).fill(&mut buffer, 2)?;
    assert!(!overwritten.wait_timeout(Duration::from_millis(30))?);
    start.complete()?;
    assert_eq!(
        (read.wait()?, reader.read_to_vec(&buffer)?),
        (vec![1; 4], vec![2; 4])
    );
    Ok(())
}

#[test]
fn a_hand_off_spares_the_next_queue_unrelated_work() -> Result<()> {
    let f = setup();
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let (next, start) = (Queue::new(&f.context)?, UserEvent::new(&f.context)?);
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    f.queue.fill(&mut buffer, 3)?;
    f.queue.hand_off(&mut buffer)?;
    f.queue.wait_for(&[start.event()])?;
    assert_eq!(within(60, || next.read_to_vec(&buffer))?, [3; 4]);
    // A use after the hand-off takes it back.
    f.queue.fill(&mut buffer, 4)?;
    let read = next.read_owned(&buffer, vec![0; 4])?;
    start.complete()?;
    assert_eq!(read.wait()?, [4; 4]);
    Ok(())
}

#[test]
fn threads_write_the_halves_of_a_split_on_their_own_queues() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let (bump, n) = (Program::build(&f.context, SOURCE)?.kernel("bump")?, 1024);
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 2 * n)?;
    let halves: [_; 2] = buffer.split_at_mut(n)?.into();
    thread::scope(|scope| {
        let threads = halves.map(|mut half| {
            let (context, bump) = (&f.context, &bump);
            scope.spawn(move || {
                let (queue, mut bump) = (Queue::new(context)?, bump.duplicate()?);
                // SAFETY: each work-item touches its own element of the half.
                (0..200).try_for_each(|_| unsafe { bump.launch(&queue, n, (&mut half,)) })
            })
        });
        threads
            .into_iter()
            .try_for_each(|thread| thread.join().unwrap())
    })?;
    assert_eq!(f.queue.read_to_vec(&buffer)?, vec![200; 2 * n]);
    Ok(())
}

#[test]
fn a_buffer_moves_between_the_devices_of_a_context() -> Result<()> {
    let f = setup();
    let parts = f.device.partition(Partition::ByCounts(&[1, 1]));
    if !offers(Feature::SubDevices, parts.is_ok()) {
        return Ok(());
    }
    let parts = parts?;
    let context = Context::builder(&parts).build()?;
    assert_eq!(context.devices(), parts);
    refused(
        Queue::builder(&context).device(&f.device).build(),
        &["not in the context"],
    );
    let queues = [
        Queue::new(&context)?,
        Queue::builder(&context).device(&parts[1]).build()?,
    ];
    let mut bump = Program::build(&context, SOURCE)?.kernel("bump")?;
    let mut buffer = Buffer::<u32>::zeroed(&queues[0], 512)?;
    for queue in queues.iter().cycle().take(100) {
        // SAFETY: each work-item touches its own element.
        unsafe { bump.launch(queue, 512, (&mut buffer,))? };
    }
    assert_eq!(queues[0].read_to_vec(&buffer)?, [100; 512]);
    Ok(())
}

#[test]
fn an_out_of_order_queue_follows_wait_lists_and_barriers() -> Result<()> {
    let f = setup();
    let supported = f
        .device
        .queue_on_host_properties()?
        .contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE);
    // SAFETY: the commands below are chained by events and barriers.
    let queue = unsafe { Queue::builder(&f.context).out_of_order() }.build();
    if !offers(Feature::OutOfOrder, supported) {
        refused(queue, &["out-of-order"]);
        return Ok(());
    }
    let (queue, mut bump) = (queue?, Program::build(&f.context, SOURCE)?.kernel("bump")?);
    let mut buffer = Buffer::<u32>::zeroed(&queue, 256)?;
    let mut last = Vec::new();
    for _ in 0..50 {
        // SAFETY: each work-item touches its own element.
        last = vec![unsafe { bump.launch(&queue.after(&last), 256, (&mut buffer,))? }];
    }
    queue.barrier()?;
    assert_eq!(queue.read_to_vec(&buffer)?, [50; 256]);
    // A fill of several steps orders them itself, and another queue needs no event.
    let mut triples = Buffer::<[u8; 3]>::zeroed(&queue, 100_000)?;
    queue.fill(&mut triples, [1, 2, 3])?;
    assert!(f.queue.read_to_vec(&triples)? == vec![[1, 2, 3]; 100_000]);
    Ok(())
}

#[test]
fn hints_work_where_the_device_lists_them() -> Result<()> {
    let f = setup();
    let builder = Queue::builder(&f.context);
    for (queue, extension) in [
        (
            builder.clone().priority(Priority::High).build(),
            "cl_khr_priority_hints",
        ),
        (
            builder.throttle(Throttle::Low).build(),
            "cl_khr_throttle_hints",
        ),
    ] {
        if f.device.has_extension(extension) {
            let queue = queue?;
            assert_eq!(queue.read_to_vec(&Buffer::from_slice(&queue, &[1])?)?, [1]);
        } else {
            refused(queue, &[extension]);
        }
    }
    Ok(())
}

#[test]
fn a_buffer_lets_go_of_dropped_queues_and_still_waits_for_their_reads() -> Result<()> {
    let f = setup();
    let mut table = Buffer::from_slice(&f.queue, &[1u32; 1 << 14])?;
    let mut copies = Vec::new();
    for _ in 0..40 {
        let mut copy = Buffer::zeroed(&f.queue, table.len())?;
        Queue::new(&f.context)?.copy(&mut copy, &table)?;
        copies.push(copy);
    }
    f.queue.fill(&mut table, 2)?;
    for copy in copies {
        assert!(f.queue.read_to_vec(&copy)?.iter().all(|&it| it == 1));
    }
    // A queue holds a reference to its context, on the runtimes that show it.
    let before = f.context.reference_count()?;
    for _ in 0..200 {
        assert_eq!(
            Queue::new(&f.context)?.read_to_vec(&table.slice(..1)?)?,
            [2]
        );
    }
    assert!(f.context.reference_count()? < before + 100);
    Ok(())
}

#[test]
fn a_user_events_holder_drops_a_guard_while_other_threads_map_behind_the_user_event() -> Result<()>
{
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let table = Buffer::from_slice(&f.queue, &[5u32; 64])?;
    let (queue, context, table) = (&f.queue, &f.context, &table);
    let rounds = || {
        (0..500).try_for_each(|_| {
            let (guard, start) = (queue.map(table)?, UserEvent::new(context)?);
            queue.wait_for(&[start.event()])?;
            thread::yield_now();
            drop(guard);
            start.complete()
        })
    };
    within(60, || {
        thread::scope(|scope| {
            let maps = || (0..1000).for_each(|_| assert_eq!(queue.map(table).unwrap()[3], 5));
            for _ in 0..3 {
                scope.spawn(maps);
            }
            rounds()
        })
    })
}
