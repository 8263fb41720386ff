//! Several guards of one buffer.

use std::{mem, thread};

use cl_hl::{Buffer, ClMem, ErrorKind, Mapped, Queue, Result, UserEvent};
use cl_tests::{Feature, Runtime, offers, rounds, runtime, setup, within};

#[test]
fn read_maps_of_one_address_and_many_lengths_all_end() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[0u8; 8])?;
    for round in 1..50 {
        let views: Vec<_> = (1..=5).map(|len| buffer.slice(..len).unwrap()).collect();
        let maps: Vec<_> = views.iter().map(|it| f.queue.map(it).unwrap()).collect();
        for map in maps {
            assert_eq!(map[0], round - 1);
            map.unmap()?;
        }
        f.queue.fill(&mut buffer, round)?;
    }
    Ok(())
}

#[test]
fn a_forgotten_guard_keeps_writers_off_all_of_the_mapping_that_it_shares() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1u8; 1000])?;
    let (all, head) = (f.queue.map(&buffer)?, buffer.slice(..10)?);
    mem::forget(f.queue.map(&head)?);
    all.unmap()?;
    let refusal = f
        .queue
        .map_mut(&mut buffer.slice_mut(500..)?)
        .err()
        .unwrap();
    assert!(matches!(refusal.kind(), ErrorKind::Mapped), "{refusal}");
    Ok(())
}

#[test]
fn three_read_maps_dropped_behind_a_pending_command_leave_the_buffer_usable() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1u8, 2, 3])?;
    let (mut large, other) = (Buffer::zeroed(&f.queue, 1 << 22)?, Queue::new(&f.context)?);
    for (is_behind_the_event, lengths) in [(false, [1, 2, 3]), (true, [1, 2, 3]), (true, [3, 2, 1])]
    {
        let views = lengths.map(|len| buffer.slice(..len).unwrap());
        let guards = views.each_ref().map(|view| f.queue.map(view).unwrap());
        let unrelated = UserEvent::new(&f.context)?;
        let held = if is_behind_the_event {
            &f.queue
        } else {
            &other
        };
        held.wait_for(&[unrelated.event()])?;
        (0..4u8).try_for_each(|value| f.queue.fill(&mut large, value))?;
        within(60, || guards.into_iter().try_for_each(Mapped::unmap))?;
        unrelated.complete()?;
        f.queue.fill(&mut buffer.slice_mut(2..)?, 7)?;
        assert_eq!(f.queue.read_to_vec(&buffer)?, [1, 2, 7]);
        other.finish()?;
    }
    assert_eq!(buffer.map_count()?, 0);
    Ok(())
}

#[test]
fn a_read_map_does_not_wait_for_an_unmap_that_a_user_event_holds_back() -> Result<()> {
    let f = setup();
    let (buffer, other) = (
        Buffer::from_slice(&f.queue, &[1u8, 2])?,
        Queue::new(&f.context)?,
    );
    assert_eq!(other.read_to_vec(&buffer)?, [1, 2]);
    let (guard, start) = (f.queue.map(&buffer)?, UserEvent::new(&f.context)?);
    f.queue.wait_for(&[start.event()])?;
    guard.unmap()?;
    assert_eq!(within(60, || other.map(&buffer))?[..], [1, 2]);
    start.complete()?;
    f.queue.finish()
}

#[test]
fn threads_map_one_buffer_for_reading_at_once() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let data = Vec::from_iter(0..4096u32);
    let mut buffer = Buffer::from_slice(&f.queue, &data)?;
    let reader = |seed| {
        let (queue, mut random) = (Queue::new(&f.context)?, fastrand::Rng::with_seed(seed));
        for _ in 0..rounds(100) {
            let range = 1024 * random.usize(..2)..1024 * random.usize(2..5);
            assert!(queue.map(&buffer.slice(range.clone())?)?[..] == data[range]);
        }
        queue.finish()
    };
    thread::scope(|scope| {
        let threads = Vec::from_iter((0..8).map(|seed| scope.spawn(move || reader(seed))));
        within(240, || {
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })
    })?;
    f.queue.map_mut(&mut buffer)?[0] = 9;
    assert_eq!(f.queue.read_to_vec(&buffer.slice(..2)?)?, [9, 1]);
    Ok(())
}
