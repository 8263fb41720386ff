//! Counts heap allocations per thread, so that parallel tests do not disturb each other.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

thread_local! {
    static COUNT: Cell<u64> = const { Cell::new(0) };
}

/// The system allocator with a counter; a test binary declares it as its `#[global_allocator]`.
#[derive(Debug)]
pub struct CountingAllocator;

// SAFETY: every request goes unchanged to `System`. The counter has no destructor and a constant
// initial value, so using it neither allocates nor fails.
unsafe impl GlobalAlloc for CountingAllocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.set(COUNT.get() + 1);
        // SAFETY: the caller upholds the same contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the block came from `System`, with this layout.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Returns how many times this thread allocates or reallocates during `work`.
///
/// # Panics
/// When [`CountingAllocator`] is not the global allocator, where the answer would always be zero.
pub fn allocations(work: impl FnOnce()) -> u64 {
    let probe = COUNT.get();
    drop(std::hint::black_box(Box::new(0_u8)));
    let before = COUNT.get();
    assert!(
        before > probe,
        "CountingAllocator is not the #[global_allocator]"
    );
    work();
    COUNT.get() - before
}
