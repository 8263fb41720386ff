//! Random operations over three queues, compared with plain vectors.
//!
//! `CL_TEST_SEED` chooses another run. `CL_TEST_OPERATIONS` sets the length of the single-threaded one.

mod world;

use std::env;

use cl_hl::Result;
use cl_tests::{Feature, Runtime, offers, runtime, setup, within};
use world::{Routes, World};

fn setting(name: &str, default: usize) -> usize {
    env::var(name).map_or(default, |text| text.parse().expect(name))
}

fn seed() -> u64 {
    setting("CL_TEST_SEED", 1) as u64
}

#[test]
fn one_thread_agrees_with_the_model() -> Result<()> {
    cl_tests::child::without_race_detection(play_on_one_thread)
}

fn play_on_one_thread() -> Result<()> {
    let f = setup();
    let operations = setting("CL_TEST_OPERATIONS", 6_000);
    let mut world = World::new(&f)?;
    world.blocks_behind_user_events = runtime() != Runtime::Oclgrind;
    let mut resident = Vec::new();
    for (part, routes) in (0..12).zip(Routes::ALL.into_iter().cycle()) {
        within(300 + operations as u64 / 100, || {
            world.play(routes, seed() * 12 + part, 1, operations / 12)
        })?;
        let memory = memory_stats::memory_stats().expect("memory use");
        resident.push(memory.physical_mem >> 20);
    }
    println!("{operations} operations; resident MiB after each twelfth: {resident:?}");
    // A short run is over before the caches have filled. Large transfers make the figure swing.
    if operations >= 200_000 {
        let (early, late) = (resident[..6].iter().max(), resident[9..].iter().min());
        assert!(late <= early, "memory grows");
    }
    Ok(())
}

#[test]
fn eight_threads_agree_with_the_model() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let world = World::new(&f)?;
    for (part, routes) in (0..).zip(Routes::ALL) {
        within(300, || world.play(routes, seed() * 3 + part, 8, 600))?;
    }
    Ok(())
}
