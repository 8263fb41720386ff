//! Running one test in a process of its own: for exit, limits, variables and process-wide state.

use std::{env, process::Command};

use crate::{Runtime, runtime, test_name, within};

const VARIABLE: &str = "CL_TEST_CHILD";

/// The variable that [`without_race_detection`] sets.
pub const NO_RACE_DETECTION: (&str, &str) = ("OCLGRIND_DATA_RACES", "0");

/// Says whether this process was started by [`command`].
pub fn is_child() -> bool {
    env::var_os(VARIABLE).is_some()
}

/// Returns a command that runs the calling test, and only it, in a new process.
pub fn command() -> Command {
    let mut command = Command::new(env::current_exe().expect("the test binary's path"));
    command.args(["--exact", &test_name(), "--nocapture"]);
    command.env(VARIABLE, "1");
    command
}

/// Runs `check` in a new process with these variables, and fails unless it passes there.
///
/// The child runs the whole test again, so this is its only call here.
#[track_caller]
pub fn run(variables: &[(&str, &str)], check: impl FnOnce()) {
    if is_child() {
        return check();
    }
    let mut command = command();
    command.envs(variables.iter().copied());
    let output = within(240, || command.output().expect("a child process"));
    let [out, err] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
    // Skips, and Oclgrind's reports, are on stderr.
    if !err.is_empty() {
        crate::announce(err.trim_end());
    }
    let passed = output.status.success() && out.contains("ok. 1 passed");
    assert!(passed, "the child ended with {}:\n{out}", output.status);
}

/// Runs a whole test that has large buffers, on Oclgrind without its race detector.
///
/// The detector keeps a record for each byte of a buffer, and visits them all after each
/// launch. Bad accesses are still reported.
///
/// # Errors
/// Returns the error of `check`, which on Oclgrind is a panic instead.
#[track_caller]
pub fn without_race_detection(check: impl FnOnce() -> cl_hl::Result<()>) -> cl_hl::Result<()> {
    if runtime() != Runtime::Oclgrind {
        return check();
    }
    run(&[NO_RACE_DETECTION], || check().expect("the test's result"));
    Ok(())
}
