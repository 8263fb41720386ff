//! Devices, contexts, queues and events on a real runtime.

mod core;
mod device_queues;
mod devices;
mod ecosystem;
mod events;
mod exit;
mod failure;
mod load;
mod ordering;
mod ownership;

/// The count for a fault that shows only now and then: `usual`, or `CL_TEST_ROUNDS`.
fn rounds(usual: usize) -> usize {
    std::env::var("CL_TEST_ROUNDS").map_or(usual, |rounds| rounds.parse().unwrap())
}
