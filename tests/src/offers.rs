//! The runtime under test, and skipping that cannot go unnoticed.

use std::{env, fs::OpenOptions, io::Write};

use crate::table::{Feature, RECORD_VARIABLE, RUNTIME_VARIABLE, Runtime, SERVERS_VARIABLE};

/// Returns the runtime that `CL_TEST_RUNTIME` names, or [`Runtime::System`] when it is unset.
pub fn runtime() -> Runtime {
    match env::var_os(RUNTIME_VARIABLE) {
        Some(name) => (name.to_string_lossy().parse())
            .unwrap_or_else(|error| panic!("{RUNTIME_VARIABLE}: {error}")),
        None => Runtime::System,
    }
}

/// Returns `present`, having recorded whether the calling test goes on to exercise `feature`.
///
/// A test starts with `if !offers(Feature::Pipes, has_pipes) { return; }`. A skip is printed.
///
/// # Panics
/// When the feature is absent from a runtime that must offer it.
#[must_use]
#[track_caller]
pub fn offers(feature: Feature, present: bool) -> bool {
    let (runtime, title, test) = (runtime(), feature.title(), crate::test_name());
    let name = runtime.name();
    if !present {
        assert!(
            !feature.expected_on(runtime),
            "{name} must offer {feature:?}, and does not"
        );
        crate::announce(&format!("SKIPPED {test}: {name} lacks {feature:?}"));
    }
    if let Some(path) = env::var_os(RECORD_VARIABLE) {
        let outcome = if present { "ran" } else { "absent" };
        // Lines of parallel tests must stay whole. Under Wine one appending write is not enough.
        let line = format!("{name}\t{title}\t{outcome}\t{test}\n");
        let file = OpenOptions::new()
            .create(true)
            .read(true)
            .append(true)
            .open(&path);
        file.and_then(|mut file| file.lock().and_then(|()| file.write_all(line.as_bytes())))
            .unwrap_or_else(|error| panic!("cannot append to {}: {error}", path.display()));
    }
    present
}

/// Returns the process ids of the PoCL-Remote servers, in the order of their devices.
///
/// # Panics
/// Outside `cargo xtask test --runtime remote`.
pub fn server_pids() -> Vec<u32> {
    let pids = env::var(SERVERS_VARIABLE).expect("run `cargo xtask test --runtime remote`");
    pids.split(' ')
        .map(|pid| pid.parse().expect("a process id"))
        .collect()
}
