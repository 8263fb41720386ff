//! SVM and USM on real runtimes.

use std::{mem, thread};

use bytemuck::{Pod, Zeroable};
use cl_hl::*;
use cl_tests::{Feature, Fixture, offers, proptest_config, refused, setup, within};
use proptest::{prelude::*, test_runner::TestRunner};

const KINDS: [(SharedKind, Feature); 5] = [
    (SharedKind::CoarseSvm, Feature::CoarseSvm),
    (SharedKind::FineSvm, Feature::FineSvm),
    (SharedKind::HostUsm, Feature::Usm),
    (SharedKind::DeviceUsm, Feature::Usm),
    (SharedKind::SharedUsm, Feature::Usm),
];

const SOURCE: &str = "
    typedef struct Node { global struct Node* next; long value; } Node;
    kernel void add(global int* to, global const int* from) {
        to[get_global_id(0)] += from[get_global_id(0)];
    }
    kernel void walk(global Node* node, global long* sum) {
        for (*sum = 0; node; node = node->next) *sum += node->value++;
    }
    kernel void slow(global const int* from, global uint* out, uint rounds) {
        uint sum = 0;
        for (uint i = 0; i < rounds; i++) sum = sum * 3 + from[(sum + i) % 262144];
        *out = sum;
    }";

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Node {
    next: SharedPtr<Node>,
    value: i64,
}

fn kinds(f: &Fixture) -> Vec<SharedKind> {
    let offered = |&(kind, feature): &(SharedKind, _)| {
        offers(feature, kind.check(&f.device).is_ok()).then_some(kind)
    };
    KINDS.iter().filter_map(offered).collect()
}

fn guarded(f: &Fixture) -> impl Iterator<Item = SharedKind> {
    kinds(f)
        .into_iter()
        .filter(|&kind| kind != SharedKind::DeviceUsm)
}

#[test]
fn a_missing_kind_is_an_error_that_names_the_device_and_the_cause() {
    let f = setup();
    for (kind, _) in KINDS {
        let outcome = Shared::<u8>::zeroed(&f.queue, kind, 1);
        let is_svm = matches!(kind, SharedKind::CoarseSvm | SharedKind::FineSvm);
        let name = f.device.name().unwrap();
        match kind.check(&f.device) {
            Ok(()) => assert_eq!(outcome.unwrap().kind(), kind),
            Err(_) if !is_svm => _ = refused(outcome, &[&name, "cl_intel_unified_shared_memory"]),
            Err(_) if f.device.api_version() < Version::V2_0 => {
                _ = refused(outcome, &[&name, "2.0", "1.2"])
            }
            Err(_) => _ = refused(outcome, &[&name, "SVM"]),
        }
    }
}

#[test]
fn fresh_memory_is_zero_even_where_other_data_was() -> Result<()> {
    let f = setup();
    for kind in kinds(&f) {
        for _ in 0..20 {
            let mut shared = Shared::<u8>::zeroed(&f.queue, kind, 4099)?;
            assert_eq!(f.queue.read_shared_to_vec(&shared)?, [0; 4099]);
            f.queue.after(&[]).fill_shared(&mut shared, 0xAB)?.wait()?;
        }
    }
    Ok(())
}

#[test]
fn transfers_fills_and_copies_match_a_vec() {
    let f = setup();
    let kinds = kinds(&f);
    let cases = (0..300usize, 0..300usize, 0..300usize, any::<[u8; 6]>());
    let check = |kind, (len, a, b, value): (usize, usize, usize, [u8; 6])| -> Result<()> {
        let range = a.min(b).min(len)..a.max(b).min(len);
        let mut model: Vec<[u8; 6]> = (0..len).map(|i| [i as u8; 6]).collect();
        let mut shared = Shared::from_slice(&f.queue, kind, &model)?;
        let mut part = Shared::zeroed(&f.queue, kind, range.len())?;
        f.queue
            .copy_shared(&mut part, &shared.slice(range.clone())?)?;
        assert_eq!(f.queue.read_shared_to_vec(&part)?, model[range.clone()]);
        f.queue
            .fill_shared(&mut shared.slice_mut(range.clone())?, value)?;
        model[range.clone()].fill(value);
        f.queue.write_shared(
            &mut shared.slice_mut(range.end..)?,
            &vec![[9; 6]; len - range.end],
        )?;
        model[range.end..].fill([9; 6]);
        let mut out = vec![[0; 6]; len];
        f.queue.read_shared(&shared, &mut out)?;
        assert_eq!(out, model, "{kind:?}");
        Ok(())
    };
    let run = |case| kinds.iter().try_for_each(|&kind| Ok(check(kind, case)?));
    TestRunner::new(proptest_config(24))
        .run(&cases, run)
        .unwrap();
}

#[test]
fn staged_and_scoped_transfers_move_the_same_bytes() -> Result<()> {
    let f = setup();
    let data: Vec<u32> = (0..5001).collect();
    for kind in kinds(&f) {
        for route in [
            TransferRoute::Direct,
            TransferRoute::Staged { chunk: 4096 },
            TransferRoute::Mapped,
        ] {
            f.context.set_transfer_route(route);
            let mut shared = Shared::from_slice(&f.queue, kind, &data)?;
            assert_eq!(f.queue.read_shared_to_vec(&shared.slice(3..)?)?, data[3..]);
            let mut out = vec![0; 5001];
            scope(|scope| {
                scope.write_shared(&f.queue, &mut shared.slice_mut(1..)?, &data[..5000])?;
                scope.read_shared(&f.queue, &shared, &mut out)
            })?;
            assert_eq!(out[1..], data[..5000], "{kind:?} by {route:?}");
        }
    }
    Ok(())
}

#[test]
fn large_transfers_round_trip() -> Result<()> {
    let f = setup();
    let data: Vec<u8> = (0..251).collect::<Vec<_>>().repeat(80_001);
    for kind in kinds(&f) {
        let shared = Shared::from_slice(&f.queue, kind, &data)?;
        assert!(f.queue.read_shared_to_vec(&shared)? == data, "{kind:?}");
    }
    Ok(())
}

#[test]
fn copies_go_between_kinds_that_one_call_reaches() -> Result<()> {
    let f = setup();
    let kinds = kinds(&f);
    for &source in &kinds {
        for &target in &kinds {
            let from = Shared::from_slice(&f.queue, source, &[1u16, 2, 3])?;
            let mut to = Shared::zeroed(&f.queue, target, 3)?;
            let outcome = f.queue.copy_shared(&mut to, &from);
            if [SharedKind::CoarseSvm, SharedKind::DeviceUsm]
                .iter()
                .all(|kind| [source, target].contains(kind))
            {
                refused(outcome, &["CoarseSvm", "DeviceUsm"]);
            } else {
                outcome?;
                assert_eq!(f.queue.read_shared_to_vec(&to)?, [1, 2, 3]);
            }
        }
    }
    Ok(())
}

#[test]
fn kernels_take_allocations_views_and_buffers_in_turn() -> Result<()> {
    let f = setup();
    let mut add = Program::build(&f.context, SOURCE)?.kernel("add")?;
    for kind in kinds(&f) {
        let mut shared = Shared::from_slice(&f.queue, kind, &[1, 2, 3, 4])?;
        let mut buffer = Buffer::from_slice(&f.queue, &[10, 20, 30])?;
        let floats = Shared::<f32>::zeroed(&f.queue, kind, 3)?;
        // SAFETY: three work-items touch three elements of each argument.
        unsafe {
            add.launch(&f.queue, 3, (shared.slice_mut(1..)?, &buffer))?;
            add.launch(&f.queue, 3, (&mut buffer, &shared))?;
            add.launch(&f.queue, 0, (&mut buffer, shared.slice(4..)?))?;
            refused(
                add.launch(&f.queue, 3, (&mut buffer, &floats)),
                &["from", "int*", "f32"],
            );
            refused(
                add.launch(&f.queue, 3, (&mut buffer, shared.pointer(0)?)),
                &["from", "a value"],
            );
        }
        assert_eq!(f.queue.read_shared_to_vec(&shared)?, [1, 12, 23, 34]);
        assert_eq!(f.queue.read_to_vec(&buffer)?, [11, 32, 53]);
    }
    Ok(())
}

#[test]
fn a_parameter_changes_between_svm_and_a_buffer_on_a_queue_that_is_waiting() -> Result<()> {
    let (f, kind) = (setup(), SharedKind::CoarseSvm);
    if !offers(Feature::CoarseSvm, kind.check(&f.device).is_ok()) {
        return Ok(());
    }
    let mut add = Program::build(&f.context, SOURCE)?.kernel("add")?;
    let (mut shared, other) = (
        Shared::from_slice(&f.queue, kind, &[1])?,
        Shared::from_slice(&f.queue, kind, &[10])?,
    );
    let buffer = Buffer::from_slice(&f.queue, &[100])?;
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    for _ in 0..2 {
        // SAFETY: one work-item touches one element of each argument.
        unsafe {
            add.launch(&f.queue, 1, (&mut shared, &other))?;
            add.launch(&f.queue, 1, (&mut shared, &buffer))?;
            add.launch(&f.queue, 1, (Linked(&mut shared, &other), &other))?;
            add.launch(&f.queue, 1, (Linked(&mut shared, &other), &buffer))?;
        }
    }
    start.complete()?;
    assert_eq!(f.queue.read_shared_to_vec(&shared)?, [441]);
    Ok(())
}

#[test]
fn a_kernel_follows_pointers_into_declared_allocations() -> Result<()> {
    let f = setup();
    let mut walk = Program::build(&f.context, SOURCE)?.kernel("walk")?;
    let mut sum = Buffer::<i64>::zeroed(&f.queue, 1)?;
    let other = Queue::new(&f.context)?;
    // One kernel serves every kind, after the memory that it was last told of has been freed.
    for kind in kinds(&f).repeat(2) {
        let mut nodes: Vec<Shared<Node>> = Vec::new();
        for value in 1..=10 {
            let next = nodes
                .last()
                .map_or(Ok(SharedPtr::NULL), |last| last.pointer(1))?;
            nodes.push(Shared::from_slice(
                &other,
                kind,
                &[Node::zeroed(), Node { next, value }],
            )?);
        }
        let (head, rest) = nodes.split_last_mut().unwrap();
        let (last, middle) = rest.split_first_mut().unwrap();
        // SAFETY: the list is in the declared allocations, and ends in a null pointer.
        unsafe {
            walk.launch(
                &f.queue,
                1,
                (Linked(head.slice_mut(1..)?, (middle, &mut *last)), &mut sum),
            )?
        };
        assert_eq!(other.read_shared_to_vec(last)?[1].value, 2, "{kind:?}");
        assert_eq!(f.queue.read_to_vec(&sum)?, [55]);
        let second = other.read_shared_to_vec(&nodes[1])?[1];
        assert_eq!(
            (
                nodes[0].index_of(second.next),
                nodes[2].index_of(second.next)
            ),
            (Some(1), None)
        );
        nodes.truncate(1);
        // SAFETY: the one node points nowhere.
        unsafe { walk.launch(&f.queue, 1, (nodes[0].slice_mut(1..)?, &mut sum))? };
        assert_eq!(f.queue.read_to_vec(&sum)?, [2]);
    }
    Ok(())
}

#[test]
fn guards_see_the_device_s_writes_and_the_device_sees_theirs() -> Result<()> {
    let f = setup();
    let mut add = Program::build(&f.context, SOURCE)?.kernel("add")?;
    let (other, ones) = (
        Queue::new(&f.context)?,
        Buffer::from_slice(&f.queue, &[1; 1000])?,
    );
    for kind in guarded(&f) {
        let mut shared = Shared::<i32>::zeroed(&f.queue, kind, 1000)?;
        for round in 0..50 {
            other
                .map_shared_mut(&mut shared.slice_mut(500..)?)?
                .fill(-round);
            // SAFETY: each work-item touches one of 1,000 elements.
            unsafe { add.launch(&f.queue, 1000, (&mut shared, &ones))? };
            let (first, second) = (other.map_shared(&shared)?, f.queue.map_shared(&shared)?);
            assert_eq!(
                (first[499], second[999]),
                (round + 1, 1 - round),
                "{kind:?}"
            );
            first.unmap()?;
        }
        assert!(
            f.queue
                .map_shared_mut(&mut shared.slice_mut(1000..)?)?
                .is_empty()
        );
    }
    Ok(())
}

#[test]
fn threads_read_one_allocation_through_guards_of_their_own() -> Result<()> {
    let f = setup();
    for kind in guarded(&f) {
        let shared = Shared::from_slice(&f.queue, kind, &[5u8; 4096])?;
        let read = || {
            let queue = Queue::new(&f.context).unwrap();
            for _ in 0..100 {
                let guard = queue.map_shared(&shared).unwrap();
                assert_eq!(guard[4095], 5);
                guard.unmap().unwrap();
            }
        };
        within(60, || {
            thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(read)))
        });
    }
    Ok(())
}

#[test]
fn a_forgotten_guard_leaves_the_memory_refusing_use() -> Result<()> {
    let f = setup();
    for kind in guarded(&f) {
        let mut shared = Shared::<u8>::zeroed(&f.queue, kind, 8)?;
        mem::forget(f.queue.map_shared_mut(&mut shared)?);
        refused(f.queue.fill_shared(&mut shared, 1), &["mapped"]);
        refused(f.queue.map_shared(&shared), &["mapped"]);
    }
    Ok(())
}

#[test]
fn memory_that_is_dropped_while_two_queues_use_it_outlives_both() -> Result<()> {
    const ROUNDS: u32 = 300_000;
    let f = setup();
    let mut slow = Program::build(&f.context, SOURCE)?.kernel("slow")?;
    let queues = [f.queue.clone(), Queue::new(&f.context)?];
    let expected = (0..ROUNDS).fold(0u32, |sum, _| sum.wrapping_mul(3).wrapping_add(7));
    for kind in kinds(&f) {
        let shared = Shared::from_slice(&f.queue, kind, &vec![7; 1 << 18])?;
        let mut sums = [
            Buffer::<u32>::zeroed(&f.queue, 1)?,
            Buffer::zeroed(&f.queue, 1)?,
        ];
        for (queue, sum) in queues.iter().zip(&mut sums) {
            // SAFETY: the kernel reads within the 2^18 elements, and writes one.
            unsafe { slow.launch(queue, 1, (&shared, sum, ROUNDS))? };
        }
        drop(shared);
        let _in_its_place = Shared::<i32>::zeroed(&Queue::new(&f.context)?, kind, 1 << 18)?;
        for sum in &sums {
            assert_eq!(f.queue.read_to_vec(sum)?, [expected], "{kind:?}");
        }
    }
    Ok(())
}

#[test]
fn dropping_does_not_block_behind_a_user_event() -> Result<()> {
    let f = setup();
    for kind in kinds(&f) {
        let from = Shared::from_slice(&f.queue, kind, &vec![3u8; 1 << 20])?;
        let mut to = Shared::zeroed(&f.queue, kind, 1 << 20)?;
        let start = UserEvent::new(&f.context)?;
        f.queue
            .after(&[start.event()])
            .copy_shared(&mut to, &from)?;
        within(30, || drop(from));
        start.complete()?;
        assert!(
            f.queue
                .read_shared_to_vec(&to)?
                .iter()
                .all(|&byte| byte == 3)
        );
    }
    Ok(())
}

#[test]
fn hints_and_hand_offs_keep_the_contents() -> Result<()> {
    let f = setup();
    let other = Queue::new(&f.context)?;
    for kind in kinds(&f) {
        let mut shared = Shared::from_slice(&f.queue, kind, &[1u64, 2, 3])?;
        f.queue.after(&[]).migrate_shared(&mut shared)?.wait()?;
        f.queue.hand_off_shared(&mut shared)?;
        other.migrate_shared_to_host(&mut shared.slice_mut(1..)?)?;
        match f.queue.advise_shared(&shared, 0) {
            Err(error) if kind == SharedKind::SharedUsm => {
                assert_eq!(error.status(), Some(Status::CL_INVALID_VALUE))
            }
            outcome => assert_eq!(outcome.is_ok(), kind == SharedKind::SharedUsm),
        }
        assert_eq!(f.queue.read_shared_to_vec(&shared)?, [1, 2, 3]);
    }
    Ok(())
}

#[test]
fn the_driver_describes_usm_and_raw_pointers_change_hands() -> Result<()> {
    let f = setup();
    for kind in kinds(&f) {
        let raw = Shared::from_slice(&f.queue, kind, &[4u32; 100])?.into_raw();
        // SAFETY: `raw` is that allocation, and its one write has ended.
        let shared = unsafe { Shared::from_raw(&f.queue, kind, raw, 100) }?;
        assert_eq!(f.queue.read_shared_to_vec(&shared)?, [4; 100]);
        if matches!(kind, SharedKind::CoarseSvm | SharedKind::FineSvm) {
            refused(shared.allocation_info(), &["USM"]);
            continue;
        }
        let info = shared.allocation_info()?;
        assert_eq!(
            (info.kind, info.base, info.size),
            (Some(kind), raw.addr(), 400)
        );
        assert_eq!(
            info.device,
            (kind != SharedKind::HostUsm).then(|| f.device.clone())
        );
    }
    Ok(())
}

#[test]
fn bad_input_is_refused_with_its_values() -> Result<()> {
    let f = setup();
    let foreign = Queue::new(&Context::new(&f.device)?)?;
    for kind in kinds(&f) {
        let mut shared = Shared::<u32>::zeroed(&f.queue, kind, 4)?;
        refused(
            Shared::<u32>::zeroed(&f.queue, kind, usize::MAX),
            &["size", "limit"],
        );
        refused(shared.slice(2..5), &["2..5", "4"]);
        refused(shared.pointer(4), &["4..5"]);
        refused(f.queue.write_shared(&mut shared, &[1]), &["1", "4"]);
        refused(foreign.fill_shared(&mut shared, 1), &["another context"]);
        refused(foreign.read_shared_to_vec(&shared), &["another context"]);
        if kind == SharedKind::DeviceUsm {
            refused(f.queue.map_shared(&shared), &["DeviceUsm"]);
        }
        assert_eq!(f.queue.read_shared_to_vec(&shared)?, [0; 4]);
    }
    Ok(())
}

#[test]
fn device_memory_stays_on_its_device_and_the_rest_is_seen_by_all() -> Result<()> {
    let f = setup();
    let halves = f
        .device
        .partition(Partition::Equally(1))
        .unwrap_or_default();
    if !offers(Feature::SubDevices, halves.len() > 1) {
        return Ok(());
    }
    let context = Context::builder(&halves[..2]).build()?;
    let (first, second) = (
        Queue::new(&context)?,
        Queue::builder(&context).device(&halves[1]).build()?,
    );
    for kind in kinds(&f) {
        let mut shared = Shared::<u8>::zeroed(&first, kind, 3)?;
        first.fill_shared(&mut shared, 8)?;
        match second.read_shared_to_vec(&shared) {
            Ok(bytes) => assert!(bytes == [8; 3] && kind != SharedKind::DeviceUsm),
            outcome => {
                assert!(
                    matches!(kind, SharedKind::DeviceUsm | SharedKind::SharedUsm),
                    "{outcome:?}"
                );
                refused(outcome, &["belongs to"]);
            }
        }
    }
    Ok(())
}

#[test]
fn the_types_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(Shared<u8>, SharedView<u8>, SharedViewMut<u8>, SharedKind)>();
    check::<(
        SharedGuard<u8>,
        SharedGuardMut<u8>,
        SharedPtr<u8>,
        AllocationInfo,
    )>();
    check::<Linked<&Shared<u8>, &mut [Shared<u8>]>>();
}
