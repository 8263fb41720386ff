//! When a context's worker threads start and end. Each test counts a process of its own.

use std::{fs, thread};

use cl_hl::{Buffer, Context, Device, HostBuffer, Queue, TransferRoute};
use cl_tests::{child, setup, within};

/// Counts cl-hl's threads.
fn threads() -> usize {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let names = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("comm")).ok());
    names.filter(|name| name.starts_with("cl-hl")).count()
}

/// A thread takes its name as it starts, and leaves the list just after it has been joined.
fn expect_threads(count: usize) {
    within(20, || {
        while threads() != count {
            thread::yield_now();
        }
    });
}

fn round_trip(queue: &Queue, bytes: usize) {
    let data = vec![7u8; bytes];
    let buffer = Buffer::from_slice(queue, &data).unwrap();
    assert!(queue.read_to_vec(&buffer).unwrap() == data);
}

#[test]
fn the_direct_route_and_a_first_small_transfer_start_none() {
    child::run(&[], || {
        let fixture = setup();
        round_trip(&fixture.queue, 5 << 20);
        fixture.context.set_transfer_route(TransferRoute::Direct);
        round_trip(&fixture.queue, 33 << 20);
        assert_eq!(threads(), 0);
    });
}

#[test]
fn they_end_with_their_context() {
    child::run(&[], || {
        let workers = (thread::available_parallelism().unwrap().get() - 1).min(11);
        for route in [
            TransferRoute::Mapped,
            TransferRoute::Staged { chunk: 1 << 16 },
        ] {
            let queue = Queue::new(&Context::new(&Device::best().unwrap()).unwrap()).unwrap();
            queue.context().set_transfer_route(route);
            round_trip(&queue, 1 << 20);
            expect_threads(workers);
            drop(queue);
            expect_threads(0);
        }
    });
}

#[test]
fn storage_that_is_free_already_needs_no_thread() {
    child::run(&[], || {
        let fixture = setup();
        let queue = &fixture.queue;
        let mut buffer = HostBuffer::new(queue, vec![0u8; 100]).unwrap();
        let data = std::sync::Arc::<[u8]>::from([1; 100]);
        let upload = queue.write_owned(&mut buffer, data.clone()).unwrap();
        upload.event().wait().unwrap();
        drop(upload);
        assert_eq!(std::sync::Arc::strong_count(&data), 1);
        assert_eq!(buffer.into_inner(queue).unwrap(), [1; 100]);
        assert_eq!(threads(), 0);
    });
}
