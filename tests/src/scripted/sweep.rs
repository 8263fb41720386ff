//! Fails each driver call of a scenario in turn.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use cl_hl::cl_core::cl_sys::CL_OUT_OF_RESOURCES;

use super::{Config, Driver, Profile};
use crate::deadline::within_as;

/// Runs `scenario` once undisturbed, then once for each of its driver calls with that call failing.
///
/// Each run has a fresh driver. A disturbed run may return `Err`, or `Ok` if the scenario's own
/// assertions on its results hold. Prints and returns how many calls were failed.
///
/// # Panics
/// When the undisturbed run returns `Err`, or any run panics, hangs, commits a violation, or
/// leaves an object alive other than one whose own release failed and what that keeps alive.
#[track_caller]
pub fn sweep<E: Debug>(
    name: &str,
    config: Config,
    scenario: impl Fn(&Driver) -> Result<(), E>,
) -> usize {
    let run = |failing: Option<usize>| {
        let driver = Driver::new(Config {
            log: true,
            ..config.clone()
        });
        if let Some(nth) = failing {
            driver.fail_call(nth, CL_OUT_OF_RESOURCES);
        }
        let title = format!("sweep {name}, failing call {failing:?}");
        let outcome = within_as(title.clone(), 60, || {
            catch_unwind(AssertUnwindSafe(|| scenario(&driver)))
        });
        // After a panic, the memory that commands point to may be gone.
        let leaks = if outcome.is_ok() {
            driver.leaks()
        } else {
            Vec::new()
        };
        let violations = driver.violations();
        let state = driver.world.lock();
        let (count, hit, failed, calls) = (
            state.count,
            failing < Some(state.count),
            state.failed.clone(),
            state.log.clone(),
        );
        drop(state);
        let problem = match outcome {
            Err(_) => "the scenario panicked".into(),
            Ok(Err(error)) if failing.is_none() => format!("{error:?}"),
            _ if !violations.is_empty() => format!("violations: {violations:#?}"),
            _ if !leaks.is_empty() => format!("leaks: {leaks:#?}"),
            _ => return (count, hit),
        };
        panic!("{title} {failed:?}: {problem}\ncalls: {calls:?}");
    };
    let (count, _) = run(None);
    assert!(
        count > 0,
        "sweep {name}: the scenario does not call the driver"
    );
    // A background thread may poll less often in a later run, which then has fewer calls.
    let covered = (0..count).filter(|&nth| run(Some(nth)).1).count();
    crate::announce(&format!(
        "sweep {name}: failed {covered} of {count} driver calls in turn"
    ));
    covered
}

/// [Sweeps](sweep) `scenario` under each [`Profile`].
#[track_caller]
pub fn sweep_profiles<E: Debug>(name: &str, scenario: impl Fn(&Driver) -> Result<(), E>) {
    for profile in Profile::ALL {
        sweep(&format!("{name}, {profile:?}"), profile.into(), &scenario);
    }
}
