//! Bad arguments, events, queues, threads and devices.

use std::{env, process::Command, thread};

use cl_hl::{
    Buffer, BufferBuilder, Context, MemFlags, Partition, Queue, QueueProperties, UserEvent,
    algorithms::*,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup, within};

use crate::{
    cases::Case,
    results::{running_sums, total},
};

/// Sorts, scans and sums several tiles, with no wait in between, and checks the outcome.
fn check_pipeline(first: &Queue, second: &Queue, seed: u64) {
    let len = if runtime() == Runtime::Oclgrind {
        100
    } else {
        70_000
    };
    let mut values = Case {
        len,
        offset: 0,
        seed,
    }
    .any::<u32>(0);
    let mut x = Buffer::from_slice(first, &values).unwrap();
    sort(first, &mut x).unwrap();
    inclusive_scan_in_place(second, &mut x).unwrap();
    let found = sum(first, &x).unwrap();
    values.sort_unstable();
    assert_eq!(found, total(running_sums(&values)));
}

#[test]
fn a_sort_whose_values_are_mapped_leaves_its_keys_alone() -> cl_hl::Result<()> {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut keys = Buffer::from_slice(queue, &[3u32, 1, 2])?;
    let mut values = Buffer::from_slice(queue, &[[0u8; 3]; 4])?;
    let (mut front, back) = values.split_at_mut(3)?;
    let _guard = queue.map(&back)?;
    refused(sort_pairs(queue, &mut keys, &mut front), &["mapped"]);
    assert_eq!(queue.read_to_vec(&keys)?, [3, 1, 2]);
    Ok(())
}

#[test]
fn bad_arguments_are_refused_and_change_nothing() {
    let fixture = setup();
    let queue = &fixture.queue;
    let with = |flags| {
        BufferBuilder::new()
            .flags(flags)
            .from_slice(queue, &[3u32, 1, 2])
            .unwrap()
    };
    let (mut x, mut y) = (
        with(MemFlags::READ_WRITE),
        with(MemFlags::HOST_READ_ONLY | MemFlags::READ_WRITE),
    );
    let (mut read_only, mut write_only) = (with(MemFlags::READ_ONLY), with(MemFlags::WRITE_ONLY));
    let mut short = Buffer::from_slice(queue, &[2u32, 1]).unwrap();

    let lengths = ["lengths differ", "2", "3"];
    refused(dot(queue, &x, &short), &lengths);
    refused(add(queue, &mut x, &y, &short), &lengths);
    refused(add(queue, &mut x, &short, &y), &lengths);
    refused(scale(queue, &mut short, &x, 2), &lengths);
    refused(inclusive_scan(queue, &mut short, &x), &lengths);
    refused(sort_pairs(queue, &mut x, &mut short), &lengths);

    refused(sum(queue, &write_only), &["WRITE_ONLY"]);
    refused(add(queue, &mut x, &y, &write_only), &["WRITE_ONLY"]);
    refused(scale_in_place(queue, &mut write_only, 2), &["WRITE_ONLY"]);
    refused(
        exclusive_scan_in_place(queue, &mut write_only),
        &["WRITE_ONLY"],
    );
    refused(sort_pairs(queue, &mut x, &mut write_only), &["WRITE_ONLY"]);
    refused(add_in_place(queue, &mut read_only, &x), &["READ_ONLY"]);
    refused(inclusive_scan(queue, &mut read_only, &x), &["READ_ONLY"]);
    refused(sort_pairs(queue, &mut x, &mut read_only), &["READ_ONLY"]);

    let other = Queue::new(&Context::new(&fixture.device).unwrap()).unwrap();
    let mut foreign = Buffer::from_slice(&other, &[3u32, 1, 2]).unwrap();
    refused(sum(queue, &foreign), &["another context"]);
    refused(
        sort_pairs(queue, &mut x, &mut foreign),
        &["another context"],
    );

    for buffer in [&x, &y, &read_only, &write_only] {
        assert_eq!(queue.read_to_vec(buffer).unwrap(), [3, 1, 2]);
    }
    add(queue, &mut write_only, &read_only, &read_only).unwrap();
    inclusive_scan(queue, &mut y, &read_only).unwrap();
    assert_eq!(queue.read_to_vec(&write_only).unwrap(), [6, 2, 4]);
    assert_eq!(queue.read_to_vec(&y).unwrap(), [3, 4, 6]);

    // The halves of one buffer may meet in one call.
    let mut both = Buffer::from_slice(queue, &[3u32, 1, 2, 10, 20, 30]).unwrap();
    let (mut keys, mut values) = both.split_at_mut(3).unwrap();
    sort_pairs(queue, &mut keys, &mut values).unwrap();
    add_in_place(queue, &mut values, &keys).unwrap();
    assert_eq!(queue.read_to_vec(&both).unwrap(), [1, 2, 3, 21, 32, 13]);
}

#[test]
fn a_wait_list_holds_the_work_back_and_an_event_ends_it() {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut x = Buffer::from_slice(queue, &[3u32, 1, 2]).unwrap();
    let gate = UserEvent::new(&fixture.context).unwrap();
    let done = inclusive_scan_in_place(&queue.after(&[gate.event()]), &mut x).unwrap();
    assert_ne!(done.status().unwrap(), cl_hl::ExecutionStatus::Complete);
    gate.complete().unwrap();
    assert_eq!(within(120, || sum(&queue.after(&[done]), &x)).unwrap(), 13);
    let empty = inclusive_scan_in_place(&queue.after(&[]), &mut x.slice_mut(..0).unwrap());
    empty.unwrap().wait().unwrap();
}

/// Some drivers skip one step and run the next, on whatever the scratch memory holds.
#[test]
fn work_behind_a_failed_event_ends_in_an_error() {
    let fixture = setup();
    let queue = &fixture.queue;
    let len = if runtime() == Runtime::Oclgrind {
        100
    } else {
        200_000
    };
    let mut x = Buffer::from_slice(queue, &vec![u32::MAX; len]).unwrap();
    let mut y = Buffer::<u32>::zeroed(queue, len).unwrap();
    // Blocks of the sizes that a scan's carries and a sort's table take.
    let dirty = (1..20).chain([256, 7 * 256, 25 * 256]).map(|len| {
        fixture
            .context
            .pool()
            .from_slice(queue, &vec![1u64 << 62 | 2; len])
    });
    drop(dirty.collect::<Vec<_>>());

    let gate = UserEvent::new(&fixture.context).unwrap();
    let events = [gate.event()];
    inclusive_scan_in_place(&queue.after(&events), &mut y).unwrap();
    let done = sort(&queue.after(&events), &mut x).unwrap();
    drop(gate);
    within(120, || {
        done.wait().unwrap_err();
        refused(sum(queue, &x), &["unusable"]);
    });
}

#[test]
fn steps_keep_their_order_on_an_out_of_order_queue() {
    let fixture = setup();
    let properties = fixture.device.queue_on_host_properties().unwrap();
    if !offers(
        Feature::OutOfOrder,
        properties.contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE),
    ) {
        return;
    }
    // SAFETY: an upload is ready before later commands, and each algorithm ends with a barrier.
    let queue = unsafe { Queue::builder(&fixture.context).out_of_order() }
        .build()
        .unwrap();
    (0..5).for_each(|seed| check_pipeline(&queue, &queue, seed));
}

#[test]
fn threads_share_a_context_and_its_scratch_memory() {
    let fixture = setup();
    let (context, shared) = (&fixture.context, &fixture.queue);
    check_pipeline(shared, shared, 0);
    let misses = context.pool().stats().misses;
    check_pipeline(shared, shared, 1);
    assert_eq!(
        context.pool().stats().misses,
        misses,
        "scratch memory is reused"
    );
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return;
    }
    thread::scope(|scope| {
        for thread in 0..4 {
            scope.spawn(move || {
                let own = Queue::new(context).unwrap();
                (0..4).for_each(|round| check_pipeline(&own, shared, thread * 4 + round));
            });
        }
    });
}

#[test]
fn the_devices_of_a_context_take_turns() {
    let fixture = setup();
    let parts = fixture.device.partition(Partition::ByCounts(&[1, 1]));
    if !offers(Feature::SubDevices, parts.is_ok()) {
        return;
    }
    let parts = parts.unwrap();
    let context = Context::builder(&parts).build().unwrap();
    let [first, second] =
        [0, 1].map(|i| Queue::builder(&context).device(&parts[i]).build().unwrap());
    check_pipeline(&first, &second, 0);
    check_pipeline(&second, &first, 1);
}

#[test]
fn the_event_of_several_steps_times_them_all() {
    let fixture = setup();
    if !offers(Feature::Timing, runtime() != Runtime::Rusticl) {
        return;
    }
    let queue = Queue::builder(&fixture.context)
        .profiling()
        .build()
        .unwrap();
    let len = if runtime() == Runtime::Oclgrind {
        300
    } else {
        1 << 21
    };
    let mut x = Buffer::<u32>::zeroed(&queue, len).unwrap();
    let mut step = || {
        let before = queue.marker().unwrap();
        let sorted = sort(&queue.after(&[]), &mut x).unwrap();
        sorted.wait().unwrap();
        (before.profile().unwrap(), sorted.profile().unwrap())
    };
    // The first builds the kernels. Of the others, the host may hold up any one.
    let shares = Vec::from_iter((0..4).map(|_| step()).skip(1).map(|(before, sorted)| {
        sorted.duration().as_nanos() as f64 / (sorted.ended - before.ended).as_nanos() as f64
    }));
    assert!(shares.iter().any(|&share| share > 0.5), "{shares:?}");
}

#[test]
fn programs_go_to_the_disk_only_if_the_driver_keeps_none() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let variables = ["XDG_CACHE_HOME", "LOCALAPPDATA", "HOME"].map(|name| (name, path));
    cl_tests::child::run(&variables, || {
        let fixture = setup();
        assert_eq!(sum(&fixture.queue, index().with_len(4)).unwrap(), 6);
        let caches = std::path::PathBuf::from(env::var_os("HOME").unwrap());
        let caches = caches.join(if cfg!(target_vendor = "apple") {
            "Library/Caches"
        } else {
            ""
        });
        let entries = std::fs::read_dir(caches.join("cl-hl")).map_or(0, Iterator::count);
        assert_eq!(entries == 0, fixture.device.quirks().caches_builds);
    });
}

/// A limit of 1 also brings the kernels for CPUs under Oclgrind's checks.
#[test]
fn results_are_right_in_narrower_work_groups() {
    let _turn = setup();
    if !offers(Feature::Simulation, runtime() == Runtime::Oclgrind) {
        return;
    }
    for limit in ["1", "64"] {
        let output = Command::new(env::current_exe().unwrap())
            .args([
                "expressions::each_math",
                "results::sums_and",
                "results::scans",
                "results::pairs",
                "long::totals",
                "primitives::a_filter",
                "primitives::a_histogram",
                "primitives::a_segmented",
                "trees::random",
            ])
            .env("OCLGRIND_MAX_WGSIZE", limit)
            .output()
            .unwrap();
        let text = String::from_utf8_lossy(&output.stdout);
        assert!(
            text.contains("ok. 9 passed"),
            "with a limit of {limit}: {text}"
        );
        assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    }
}
