//! Property tests that do the same on every run.

use proptest::test_runner::{Config, RngSeed};

/// Returns a configuration of `cases` cases from a fixed seed, which writes no regression files.
///
/// `PROPTEST_CASES` and `PROPTEST_RNG_SEED` override both, for a longer or a different run.
pub fn proptest_config(cases: u32) -> Config {
    proptest::test_runner::contextualize_config(Config {
        cases,
        rng_seed: RngSeed::Fixed(0x0c1),
        failure_persistence: None,
        ..Config::default()
    })
}
