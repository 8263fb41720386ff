//! Every route of a transfer moves the same bytes, in the same order among other commands.

use std::{thread, time::Duration};

use cl_hl::{Buffer, ErrorKind, Queue, TransferRoute, UserEvent, scope};
use cl_tests::{
    Feature, Fixture, Runtime, offers, proptest_config, refused, runtime, setup, within,
};
use proptest::prelude::*;

pub(crate) const STAGED: TransferRoute = TransferRoute::Staged { chunk: 4099 };
const ONE_CHUNK: TransferRoute = TransferRoute::Staged { chunk: 1 << 20 };
pub(crate) const ROUTES: [TransferRoute; 4] = [
    STAGED,
    ONE_CHUNK,
    TransferRoute::Mapped,
    TransferRoute::Direct,
];

fn on(route: TransferRoute) -> Fixture {
    let fixture = setup();
    fixture.context.set_transfer_route(route);
    fixture
}

/// Bytes that do not repeat at any chunk size.
pub(crate) fn pattern(len: usize, seed: u32) -> Vec<u8> {
    let byte = |index: usize| ((index as u32 ^ seed).wrapping_mul(0x9E37_79B1) >> 24) as u8;
    (0..len).map(byte).collect()
}

fn has_user_events() -> bool {
    offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind)
}

#[test]
fn any_range_on_any_route_and_in_any_form_touches_only_its_own_bytes() {
    const LEN: usize = 90_001;
    let fixture = setup();
    let (context, queue) = (&fixture.context, &fixture.queue);
    let route = prop_oneof![
        (500..40_000usize).prop_map(|chunk| TransferRoute::Staged { chunk }),
        Just(TransferRoute::Staged { chunk: LEN }),
        Just(TransferRoute::Mapped),
        Just(TransferRoute::Auto),
    ];
    proptest!(proptest_config(64), |(route in route, a in 0..=LEN, b in 0..=LEN, skew in 0..64usize, form in 0..3)| {
        let (range, mut model) = (a.min(b)..a.max(b), pattern(LEN, 1));
        context.set_transfer_route(TransferRoute::Direct);
        let mut buffer = Buffer::from_slice(queue, &model)?;
        let source = pattern(skew + range.len(), 0xABCD);
        let (data, mut out) = (&source[skew..], vec![9; skew + range.len() + 64]);
        let part = &mut out[skew..][..range.len()];

        context.set_transfer_route(route);
        let mut view = buffer.slice_mut(range.clone())?;
        match form {
            0 => queue.write(&mut view, data).and_then(|()| queue.read(&view, part))?,
            1 => scope(|scope| {
                scope.write(queue, &mut view, data)?;
                scope.read(queue, &view, part)
            })?,
            _ => {
                drop(queue.write_owned(&mut view, data.to_vec())?);
                part.copy_from_slice(&queue.read_owned(&view, vec![0; data.len()])?.wait()?);
            }
        }
        prop_assert!(out == [&vec![9; skew][..], data, &[9; 64]].concat());

        context.set_transfer_route(TransferRoute::Direct);
        model[range].copy_from_slice(data);
        prop_assert!(queue.read_to_vec(&buffer)? == model);
    });
}

#[test]
fn chunks_of_no_bytes_and_of_too_many_are_kept_in_range() {
    let fixture = setup();
    for chunk in [0, 1, usize::MAX] {
        fixture
            .context
            .set_transfer_route(TransferRoute::Staged { chunk });
        let buffer = Buffer::from_slice(&fixture.queue, &[1u32, 2, 3]).unwrap();
        assert_eq!(fixture.queue.read_to_vec(&buffer).unwrap(), [1, 2, 3]);
    }
}

#[test]
fn a_large_odd_transfer_arrives_on_the_default_route_and_when_staged() {
    let fixture = setup();
    // Longer than the ring, except on the simulator, which would take seconds.
    let copies = if runtime() == Runtime::Oclgrind {
        1
    } else {
        67
    };
    let (queue, data) = (&fixture.queue, pattern(1_000_003, 5).repeat(copies));
    for route in [
        TransferRoute::Auto,
        TransferRoute::Staged { chunk: 8 << 20 },
    ] {
        fixture.context.set_transfer_route(route);
        let mut buffer = Buffer::from_slice(queue, &data).unwrap();
        assert!(queue.read_to_vec(&buffer.slice(3..).unwrap()).unwrap() == data[3..]);
        let mut out = vec![0; data.len() - 1];
        scope(|scope| {
            scope.write(queue, &mut buffer.slice_mut(1..)?, &data[..data.len() - 1])?;
            scope.read(queue, &buffer.slice(1..)?, &mut out)
        })
        .unwrap();
        assert!(out == data[..data.len() - 1]);
    }
}

#[test]
fn a_non_blocking_transfer_returns_behind_a_user_event_and_keeps_its_place() {
    if has_user_events() {
        [STAGED, ONE_CHUNK].into_iter().for_each(keeps_its_place);
    }
}

fn keeps_its_place(route: TransferRoute) {
    let fixture = on(route);
    let (queue, other) = (&fixture.queue, Queue::new(&fixture.context).unwrap());
    let data = pattern(50_001, 2);
    within(30, || {
        let mut buffer = Buffer::<u8>::zeroed(queue, data.len())?;
        let mut copy = Buffer::<u8>::zeroed(&other, data.len())?;
        let user = UserEvent::new(&fixture.context)?;
        queue.after(&[user.event()]).fill(&mut buffer, 1)?;
        let before = other.read_owned(&buffer, vec![0; data.len()])?;
        let upload = queue.write_owned(&mut buffer, data.clone())?;
        other.copy(&mut copy, &buffer)?;
        let after = other.read_owned(&copy, vec![0; data.len()])?;
        queue.fill(&mut copy, 3)?;
        drop(buffer);
        assert!(!upload.event().wait_timeout(Duration::from_millis(20))?);
        user.complete()?;
        assert!(after.wait()? == data);
        assert!(before.wait()? == vec![1; data.len()]);
        assert!(upload.wait()? == data);
        Ok::<(), cl_hl::Error>(())
    })
    .unwrap();
}

#[test]
fn transfers_wait_for_their_wait_list() {
    if !has_user_events() {
        return;
    }
    let fixture = setup();
    let (queue, data) = (&fixture.queue, pattern(20_001, 3));
    for route in ROUTES {
        fixture.context.set_transfer_route(route);
        let mut buffer = Buffer::<u8>::zeroed(queue, data.len()).unwrap();
        let user = UserEvent::new(&fixture.context).unwrap();
        let wait = [user.event()];
        let upload = queue
            .after(&wait)
            .write_owned(&mut buffer, data.clone())
            .unwrap();
        let unrelated = Buffer::<u8>::zeroed(&Queue::new(&fixture.context).unwrap(), 9000).unwrap();
        thread::scope(|threads| {
            let reader = threads.spawn(|| {
                let side = Queue::new(&fixture.context).unwrap();
                side.after(&wait).read(&unrelated, &mut [1; 9000]).unwrap()
            });
            assert!(
                !upload
                    .event()
                    .wait_timeout(Duration::from_millis(30))
                    .unwrap()
            );
            assert!(!reader.is_finished(), "{route:?}");
            user.complete().unwrap();
            reader.join().unwrap().wait().unwrap();
        });
        assert!(queue.read_to_vec(&buffer).unwrap() == upload.wait().unwrap());
    }
}

#[test]
fn a_dropped_user_event_fails_the_staged_transfers_behind_it_and_returns_their_storage() {
    if has_user_events() {
        [STAGED, ONE_CHUNK]
            .into_iter()
            .for_each(fails_behind_a_dropped_user_event);
    }
}

fn fails_behind_a_dropped_user_event(route: TransferRoute) {
    let fixture = on(route);
    let queue = &fixture.queue;
    let mut buffer = Buffer::<u8>::zeroed(queue, 30_000).unwrap();
    queue.finish().unwrap();
    let user = UserEvent::new(&fixture.context).unwrap();
    queue.wait_for(&[user.event()]).unwrap();
    let upload = queue.write_owned(&mut buffer, vec![1; 30_000]).unwrap();
    let download = queue.read_owned(&buffer, vec![2; 30_000]).unwrap();
    within(30, || {
        drop(user);
        assert!(upload.wait().unwrap_err().value == Some(vec![1; 30_000]));
        // A driver may run commands that follow a skipped one, so the contents are unknown.
        assert_eq!(download.wait().unwrap_err().value.unwrap().len(), 30_000);
        refused(queue.read_to_vec(&buffer), &["unusable"]);
    });
}

#[test]
fn more_threads_than_there_is_staging_memory_for_all_get_their_data() {
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return;
    }
    // Each transfer asks for nearly a fifth of the context's limit.
    let fixture = on(TransferRoute::Staged { chunk: 8 << 20 });
    let user = UserEvent::new(&fixture.context).unwrap();
    thread::scope(|threads| {
        for seed in 0..12 {
            let (context, wait) = (&fixture.context, [user.event()]);
            threads.spawn(move || {
                let (queue, data) = (Queue::new(context).unwrap(), pattern(70_001, seed));
                let mut buffer = Buffer::zeroed(&queue, data.len()).unwrap();
                queue.after(&wait).write(&mut buffer, &data).unwrap();
                assert!(queue.read_to_vec(&buffer).unwrap() == data);
            });
        }
        thread::sleep(Duration::from_millis(200));
        user.complete().unwrap();
    });
}

#[test]
fn the_halves_of_a_split_transfer_from_two_threads() {
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return;
    }
    let (fixture, data) = (setup(), pattern(60_001, 4));
    for route in ROUTES {
        fixture.context.set_transfer_route(route);
        let mut buffer = Buffer::<u8>::zeroed(&fixture.queue, data.len()).unwrap();
        let (front, back) = buffer.split_at_mut(30_001).unwrap();
        thread::scope(|threads| {
            for mut half in [front, back] {
                let (queue, data) = (Queue::new(&fixture.context).unwrap(), &data);
                let part = &data[half.start()..][..half.len()];
                threads.spawn(move || queue.write(&mut half, part).unwrap());
            }
        });
        assert!(
            fixture.queue.read_to_vec(&buffer).unwrap() == data,
            "{route:?}"
        );
    }
}

#[test]
fn every_route_refuses_what_the_direct_one_does() {
    let fixture = setup();
    let queue = &fixture.queue;
    let stranger = Queue::new(&cl_hl::Context::new(&fixture.device).unwrap()).unwrap();
    let mut foreign = Buffer::<u8>::zeroed(&stranger, 9000).unwrap();
    for route in ROUTES {
        fixture.context.set_transfer_route(route);
        refused(queue.write(&mut foreign, &[1; 9000]), &["another context"]);
        refused(
            queue.read_owned(&foreign, vec![1; 9000]),
            &["another context"],
        );
        let mut buffer = Buffer::from_slice(queue, &[5u8; 9000]).unwrap();
        std::mem::forget(queue.map(&buffer).unwrap());
        assert_eq!(queue.read_to_vec(&buffer).unwrap(), [5; 9000]);
        let error = queue.write(&mut buffer, &[1; 9000]).unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::Mapped),
            "{route:?}: {error}"
        );
    }
}

#[test]
fn a_burst_of_single_chunk_transfers_all_arrive() {
    let fixture = on(ONE_CHUNK);
    let (queue, data) = (&fixture.queue, pattern(700_001, 6));
    let mut buffer = Buffer::<u8>::zeroed(queue, data.len()).unwrap();
    let mut out = vec![0; data.len()];
    scope(|scope| {
        scope.write(queue, &mut buffer, &data)?;
        let (large, small) = out.split_at_mut(600_000);
        scope.read(queue, &buffer.slice(..600_000)?, large)?;
        for (start, part) in (600_000..).step_by(4999).zip(small.chunks_mut(4999)) {
            scope.read(queue, &buffer.slice(start..start + part.len())?, part)?;
        }
        Ok(())
    })
    .unwrap();
    assert!(out == data);
}

#[test]
fn a_refused_transfer_leaves_nothing_waiting_on_its_user_event() {
    for route in ROUTES {
        let fixture = on(route);
        let queue = &fixture.queue;
        let mut buffer = Buffer::from_slice(queue, &[5u8; 9000]).unwrap();
        std::mem::forget(queue.map(&buffer).unwrap());
        let user = UserEvent::new(&fixture.context).unwrap();
        let wait = [user.event()];
        let upload = queue.after(&wait).write_owned(&mut buffer, vec![1; 9000]);
        assert!(matches!(
            upload.unwrap_err().error.kind(),
            ErrorKind::Mapped
        ));
        drop(user);
        assert_eq!(queue.read_to_vec(&buffer).unwrap(), [5; 9000], "{route:?}");
    }
}

#[test]
fn a_loop_of_non_blocking_uploads_and_sorts_reuses_the_pool_as_on_the_direct_route() {
    let fixture = setup();
    let rounds = if runtime() == Runtime::Oclgrind {
        3
    } else {
        60
    };
    let keys = Vec::from_iter((0..5000u32).map(|key| key.wrapping_mul(0x9E37_79B1)));
    let mut buffer = Buffer::zeroed(&fixture.queue, keys.len()).unwrap();
    let mut misses = |route, rounds| {
        fixture.context.set_transfer_route(route);
        let before = fixture.context.pool().stats().misses;
        for _ in 0..rounds {
            drop(
                fixture
                    .queue
                    .write_owned(&mut buffer, keys.clone())
                    .unwrap(),
            );
            cl_hl::algorithms::sort(&fixture.queue, &mut buffer).unwrap();
        }
        assert!(fixture.queue.read_to_vec(&buffer).unwrap().is_sorted());
        fixture.context.pool().stats().misses - before
    };
    assert!(misses(TransferRoute::Direct, 2) > 0);
    assert_eq!(
        [STAGED, ONE_CHUNK].map(|route| misses(route, rounds)),
        [0, 0]
    );
}
