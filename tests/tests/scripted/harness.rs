//! The guards that other tests rely on.

use std::hint::black_box;

use cl_tests::{allocations, within};

#[test]
fn allocations_are_counted_for_the_calling_thread_only() {
    let barrier = std::sync::Barrier::new(2);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            barrier.wait();
            drop(black_box(vec![1_u8]));
            barrier.wait();
        });
        let count = allocations(|| {
            barrier.wait();
            let mut bytes = black_box(vec![0_u8; 1]);
            bytes.reserve(1000);
            black_box(bytes);
            barrier.wait();
        });
        assert_eq!(count, 2);
    });
}

#[test]
fn work_that_ends_in_time_gives_its_result() {
    let text = String::from("borrowed");
    assert_eq!(within(30, || text.len()), 8);
}
