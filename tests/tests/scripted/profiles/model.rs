//! The model test, on the plain scripted driver and under each profile.

use cl_hl::Result;
use cl_tests::{
    Fixture,
    scripted::{Config, Driver, Profile},
    within,
};

use super::world::{Routes, World};

fn agrees_with_the_model(config: Config) -> Result<()> {
    let driver = Driver::new(Config {
        log: false,
        ..config
    });
    driver.kernel("mix_in", |launch| {
        let [to, from] = [1, 3].map(|index| launch.value::<u64>(index) as usize);
        let len = launch.global[0];
        let source = launch.memory::<u32>(2)[from..][..len].to_vec();
        for (to, from) in launch.memory::<u32>(0)[to..][..len].iter_mut().zip(source) {
            *to = to.wrapping_mul(3).wrapping_add(from);
        }
    });
    let seed = std::env::var("CL_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut world = World::new(&Fixture::scripted(&driver)?)?;
    world.compiles = false;
    for (part, routes) in (0..).zip(Routes::ALL) {
        for (threads, steps) in [(1, 800), (8, 100)] {
            within(300, || world.play(routes, seed * 3 + part, threads, steps))?;
            assert_eq!(
                driver.violations(),
                [""; 0],
                "{threads} threads, {routes:?}"
            );
        }
    }
    drop(world);
    driver.assert_clean();
    Ok(())
}

#[test]
fn a_conforming_driver() -> Result<()> {
    agrees_with_the_model(Config::deferred())
}

#[test]
fn apple() -> Result<()> {
    agrees_with_the_model(Profile::Apple.into())
}

#[test]
fn intel_gpu() -> Result<()> {
    agrees_with_the_model(Profile::IntelGpu.into())
}

#[test]
fn rocm() -> Result<()> {
    agrees_with_the_model(Profile::Rocm.into())
}

#[test]
fn clvk() -> Result<()> {
    agrees_with_the_model(Profile::Clvk.into())
}

/// NVIDIA's driver is seldom at hand, and some routes are taken only under its name.
#[test]
fn nvidias_work_arounds() -> Result<()> {
    agrees_with_the_model(Config {
        name: "NVIDIA CUDA".into(),
        separate_svm: true,
        sub_buffers_nest: true,
        ..Config::deferred()
    })
}
