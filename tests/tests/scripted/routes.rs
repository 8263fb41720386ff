//! Which route a transfer takes, and how much memory is pinned for it.

use std::{thread, time::Duration};

use cl_hl::{Buffer, PinnedVec, Queue, TransferRoute, UserEvent, scope};
use cl_tests::{
    scripted::{Config, Driver},
    within,
};

use crate::transfer::{MIB, count, cpu, data, open};

fn has_workers() -> bool {
    thread::available_parallelism().unwrap().get() > 1
}

#[test]
fn a_large_non_blocking_transfer_is_one_command_with_no_user_event() {
    let driver = Driver::new(Config::deferred());
    let queue = open(TransferRoute::Staged { chunk: 8 * MIB }).unwrap();
    let mut buffer = Buffer::<u8>::zeroed(&queue, 9 * MIB).unwrap();
    driver.take_calls();
    let upload = queue.write_owned(&mut buffer, vec![1; 9 * MIB]).unwrap();
    let download = queue.read_owned(&buffer, vec![0; 9 * MIB]).unwrap();
    assert!(download.wait().unwrap() == upload.wait().unwrap());
    let mut calls = driver.take_calls();
    calls.retain(|name| name.starts_with("clEnqueue") || name.starts_with("clCreate"));
    assert_eq!(calls, ["clEnqueueWriteBuffer", "clEnqueueReadBuffer"]);
}

#[test]
fn memory_is_pinned_only_once_transfers_have_paid_for_it() {
    let pinned = |len: usize, times| {
        let driver = Driver::new(Config::default());
        let (queue, data) = (open(TransferRoute::Auto).unwrap(), vec![1u8; len]);
        let mut buffer = Buffer::zeroed(&queue, len).unwrap();
        (0..times).for_each(|_| queue.write(&mut buffer, &data).unwrap());
        (driver.memory_used() - len) / MIB
    };
    let found = [
        pinned(2 * MIB, 100),
        pinned(2 * MIB, 121),
        pinned(64 * MIB, 1),
    ];
    assert_eq!(found, if has_workers() { [0, 2, 4] } else { [0; 3] });
}

#[test]
fn the_default_route_depends_on_device_size_and_pinning() {
    let calls = |config, len, pinned| {
        let driver = Driver::new(config);
        let queue = open(TransferRoute::Auto).unwrap();
        let mut buffer = Buffer::<u8>::zeroed(&queue, len).unwrap();
        let (plain, pin) = (
            vec![1; len],
            PinnedVec::zeroed(queue.context(), len + 1).unwrap(),
        );
        driver.take_calls();
        queue
            .write(&mut buffer, if pinned { &pin[1..] } else { &plain })
            .unwrap();
        driver.take_calls()
    };
    let direct = ["clEnqueueWriteBuffer"];
    let enqueued = |calls: Vec<&'static str>| {
        Vec::from_iter(
            calls
                .into_iter()
                .filter(|name| name.starts_with("clEnqueue")),
        )
    };
    assert_eq!(enqueued(calls(Config::default(), 4096, false)), direct);
    assert_eq!(enqueued(calls(cpu(), 4096, false)), direct);
    assert_eq!(enqueued(calls(Config::default(), 32 * MIB, true)), direct);
    let (staged, mapped) = (
        calls(Config::default(), 32 * MIB, false),
        calls(cpu(), 32 * MIB, false),
    );
    if has_workers() {
        assert!(staged.iter().filter(|name| **name == direct[0]).count() > 4);
        assert_eq!(
            enqueued(mapped),
            ["clEnqueueMapBuffer", "clEnqueueUnmapMemObject"]
        );
    } else {
        assert!(enqueued(staged) == direct && enqueued(mapped) == direct);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn transfers_go_direct_once_the_workers_get_no_core_of_their_own() {
    if !has_workers() {
        return cl_tests::announce("SKIPPED a test of busy workers: one core has none");
    }
    cl_tests::child::run(&[], || {
        // Returns whether a write of 8 MiB goes direct before so many have been made.
        let goes_direct_within = |config, writes| {
            let (driver, data) = (Driver::new(config), vec![1u8; 8 * MIB]);
            let queue = open(TransferRoute::Auto).unwrap();
            let mut buffer = Buffer::zeroed(&queue, data.len()).unwrap();
            let is_direct = || {
                driver.take_calls();
                queue.write(&mut buffer, &data).unwrap();
                count(&driver, "clEnqueueWriteBuffer") == 1
            };
            let routes = std::iter::repeat_with(is_direct).take(writes);
            // The first ones go direct to pay for the set-up.
            let mut later = routes.skip_while(|&is_direct| is_direct).peekable();
            assert!(later.peek().is_some(), "no write took a fast route");
            later.any(|is_direct| is_direct)
        };
        // The cores are counted here, while the process has them all.
        assert!(!goes_direct_within(cpu(), 1));
        // SAFETY: the set is plain data, of the size that is passed. New threads inherit it.
        unsafe {
            let mut one = std::mem::zeroed();
            libc::CPU_SET(libc::sched_getcpu() as usize, &mut one);
            assert_eq!(libc::sched_setaffinity(0, size_of_val(&one), &one), 0);
        }
        assert!(goes_direct_within(cpu(), 200));
        assert!(goes_direct_within(Config::default(), 200));
    });
}

#[test]
fn staging_memory_is_lazy_bounded_and_returned_with_the_context() {
    let driver = Driver::new(Config::default());
    let queue = open(TransferRoute::Staged { chunk: 8 * MIB }).unwrap();
    assert_eq!(driver.memory_used(), 0);
    let user = UserEvent::new(queue.context()).unwrap();
    thread::scope(|threads| {
        for _ in 0..12 {
            let (context, wait) = (queue.context(), [user.event()]);
            threads.spawn(move || {
                let queue = Queue::new(context).unwrap();
                let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
                queue.after(&wait).write(&mut buffer, &data()).unwrap();
                assert_eq!(queue.read_to_vec(&buffer).unwrap(), data());
            });
        }
        within(60, || {
            while count(&driver, "clEnqueueWriteBuffer") < 12 {
                thread::sleep(Duration::from_millis(5));
            }
        });
        let used = driver.memory_used();
        user.complete().unwrap();
        assert_eq!(used, 256 * MIB + 12 * 1204);
    });
    drop((user, queue));
    driver.assert_clean();
}

#[test]
fn an_element_that_is_larger_than_a_staging_block_arrives_whole() {
    type Large = [[[u8; 4096]; 1024]; 3];
    let driver = Driver::new(Config::deferred());
    let queue = open(TransferRoute::Auto).unwrap();
    let bytes = Vec::from_iter(0..251u8).repeat(size_of::<Large>() / 250);
    let input: &[Large] = bytemuck::cast_slice(&bytes[..size_of::<Large>()]);
    let mut output = vec![0u8; size_of::<Large>()];
    let mut buffer = Buffer::<u8>::zeroed(&queue, output.len()).unwrap();
    let mut view = buffer.slice_mut(..).unwrap().cast::<Large>().unwrap();
    queue.write_rect(&mut view, [1], input, [1]).unwrap();
    let part = bytemuck::cast_slice_mut(&mut output);
    scope(|scope| scope.read_rect(&queue, &view, [1], part, [1])).unwrap();
    assert!(output == bytes[..output.len()]);
    drop((buffer, queue));
    driver.assert_clean();
}
