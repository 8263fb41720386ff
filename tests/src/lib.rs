//! Support for the test binaries: which runtime they run on, what it must offer, and guards.

mod allocator;
pub mod child;
mod deadline;
mod fixture;
mod offers;
pub mod scripted;
mod seeded;
mod table;

pub use allocator::{CountingAllocator, allocations};
pub use deadline::within;
pub use fixture::{Fixture, refused, setup};
pub use offers::{offers, runtime, server_pids};
pub use seeded::proptest_config;
pub use table::{Feature, Runtime};

/// Prints a line that shows even though the test runner captures `eprintln!`.
pub fn announce(line: &str) {
    use std::io::Write;
    // With stderr closed there is nobody to tell.
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// The count for a fault that shows only now and then: `usual`, or `CL_TEST_ROUNDS`.
pub fn rounds(usual: usize) -> usize {
    let rounds = std::env::var("CL_TEST_ROUNDS");
    rounds.map_or(usual, |it| it.parse().expect("a number in CL_TEST_ROUNDS"))
}

/// The running test's name, which the test runner gives to its thread.
fn test_name() -> String {
    std::thread::current().name().unwrap_or("a test").to_owned()
}

#[cfg(doctest)]
mod manual {
    include!(concat!(env!("OUT_DIR"), "/manual.rs"));
}
