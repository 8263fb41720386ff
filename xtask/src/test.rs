//! Builds the tests once, and runs each binary where it belongs.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell};

use crate::cargo::{self, Executable};
use crate::runtime::Environment;
use crate::table::{Feature, RECORD_VARIABLE, Runtime};
use crate::{cross, features, limit, wine};

/// What `--runtime all` stands for.
const ALL: [Runtime; 5] = [
    Runtime::Pocl,
    Runtime::Intel,
    Runtime::Pocl7,
    Runtime::Oclgrind,
    Runtime::Rusticl,
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// pocl, intel, pocl7, oclgrind, rusticl, `all` of those five, windows, remote, nvidia, or the system's own device
    #[arg(long, default_value = "system", value_parser = runtimes)]
    runtime: std::vec::Vec<Runtime>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(clap::Args)]
pub(crate) struct Selection {
    /// Run only this test binary; may be repeated
    #[arg(long = "test", value_name = "BINARY")]
    binaries: Vec<String>,
    /// Seconds that one binary may take
    #[arg(long, default_value_t = 400, value_name = "SECONDS")]
    limit: u64,
    /// A filter and other arguments for the test binaries
    #[arg(last = true)]
    args: Vec<String>,
}

fn runtimes(name: &str) -> Result<Vec<Runtime>, String> {
    Ok(if name == "all" {
        ALL.into()
    } else {
        vec![name.parse()?]
    })
}

/// What a test binary needs.
#[derive(PartialEq)]
enum Needs {
    Nothing,
    Device,
    Servers,
}

fn needs(name: &str) -> Needs {
    match name {
        "remote" => Needs::Servers,
        "scripted" | "source" => Needs::Nothing,
        // Unit tests are named after their crate.
        _ if name.starts_with("cl_") => Needs::Nothing,
        _ => Needs::Device,
    }
}

impl Selection {
    /// Builds the chosen binaries, or when none was chosen those that match `default`, or all.
    fn build(&self, command: Cmd<'_>, default: &[&str]) -> Result<Vec<Executable>> {
        let mut names: Vec<_> = self.binaries.iter().map(String::as_str).collect();
        if names.is_empty() {
            names.extend(default);
        }
        let mut built = cargo::build(
            command
                .arg("--no-run")
                .args(names.into_iter().flat_map(|name| ["--test", name])),
        )?;
        built.retain(|binary| matches!(binary.kind.as_str(), "lib" | "test"));
        Ok(built)
    }

    fn limit(&self) -> Option<Duration> {
        Some(Duration::from_secs(self.limit))
    }

    /// Runs binaries that need no runtime, and returns their failures.
    fn run_plain<'a>(
        &self,
        binaries: impl Iterator<Item = &'a Executable>,
        variables: &[(&str, &str)],
    ) -> Vec<anyhow::Error> {
        let run = |binary: &Executable| {
            let mut command = Command::new(&binary.path);
            command.env("XDG_CACHE_HOME", crate::root().join("target/tmp/cache"));
            in_package(
                command.args(&self.args).envs(variables.iter().copied()),
                binary,
            );
            step(&binary.name, || limit::run(&mut command, self.limit())).err()
        };
        binaries.filter_map(run).collect()
    }

    /// Runs binaries on a runtime, and returns their failures.
    fn run_on(
        &self,
        environment: &Environment,
        binaries: &[&Executable],
        record: &Path,
    ) -> Vec<anyhow::Error> {
        let run = |binary: &&Executable| {
            let adjust =
                |command: &mut Command| in_package(command.env(RECORD_VARIABLE, record), binary);
            let title = format!("{} on {}", binary.name, environment.runtime.name());
            step(&title, || {
                environment.run(&binary.path, &self.args, adjust, self.limit())
            })
            .err()
        };
        binaries.iter().filter_map(run).collect()
    }
}

/// Gives a test binary the surroundings that Cargo would.
fn in_package(command: &mut Command, binary: &Executable) {
    command
        .current_dir(&binary.package_dir)
        .env("CARGO_MANIFEST_DIR", &binary.package_dir);
}

/// Runs `work` between a heading and its time.
pub(crate) fn step(title: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    eprintln!("--- {title}");
    let start = Instant::now();
    let outcome = work();
    let word = if outcome.is_ok() { "passed" } else { "FAILED" };
    eprintln!(
        "--- {title}: {word} in {:.1} s",
        start.elapsed().as_secs_f64()
    );
    outcome.with_context(|| title.to_owned())
}

/// Runs the tests that `options` select.
pub(crate) fn run(
    sh: &Shell,
    Options {
        runtime: runtimes,
        selection,
    }: &Options,
) -> Result<()> {
    let (remote, windows) = (
        runtimes == &[Runtime::Remote],
        runtimes == &[Runtime::Windows],
    );
    let everything = selection.binaries.is_empty() && !remote;
    let built = if windows {
        build_for_windows(sh, selection)?
    } else {
        selection.build(cargo::test(sh), if remote { &["remote"] } else { &[] })?
    };
    let wanted = if remote {
        Needs::Servers
    } else {
        Needs::Device
    };
    // A Windows program needs Wine, even where it needs no device.
    let (on_device, mut plain): (Vec<_>, Vec<_>) = built
        .iter()
        .partition(|binary| windows || needs(&binary.name) == wanted);
    plain.retain(|binary| needs(&binary.name) == Needs::Nothing);
    ensure!(
        !(plain.is_empty() && on_device.is_empty()),
        "nothing to run: the binary `remote`, and no other, goes with `--runtime remote`"
    );

    let runtimes = if everything || !on_device.is_empty() {
        runtimes.as_slice()
    } else {
        &[]
    };
    let environments = Environment::prepare_all(sh, runtimes)?;
    let mut failures = selection.run_plain(plain.into_iter(), &[]);
    let records = sh.create_temp_dir()?;
    for environment in &environments {
        let record = records.path().join(environment.runtime.name());
        sh.write_file(&record, "")?;
        let failed = selection.run_on(environment, &on_device, &record);
        if everything && selection.args.is_empty() {
            let record = failed.is_empty().then_some(record.as_path());
            failures.extend(features::keep(sh, environment.runtime, record).err());
        }
        failures.extend(failed);
    }

    if everything && !windows {
        for environment in for_doctests(&environments) {
            failures.extend(doctests(sh, environment, selection).err());
        }
    }
    crate::conclude(&failures)
}

/// Builds the device tests, and those on the scripted driver.
fn build_for_windows(sh: &Shell, selection: &Selection) -> Result<Vec<Executable>> {
    // It brings the linker.
    Environment::prepare(sh, Runtime::Windows)?;
    let packages = cargo::packages(sh, &["--no-deps"])?;
    let tests = packages.iter().filter(|it| it["name"] == "cl-tests");
    let names: Vec<_> = tests
        .flat_map(|package| cargo::list(&package["targets"]))
        .filter(|target| target["kind"][0] == "test")
        .map(|target| cargo::text(&target["name"]))
        .filter(|&name| needs(name) == Needs::Device || name == "scripted")
        .collect();
    selection.build(
        cross::for_targets(sh, cargo::test(sh), &[wine::TARGET])?,
        &names,
    )
}

/// Picks the runtime on which most examples run to their end, and the one that offers least.
fn for_doctests(environments: &[Environment]) -> Vec<&Environment> {
    let rank = |one: &&Environment| {
        let offers = |feature: &&Feature| feature.expected_on(one.runtime);
        (
            Feature::Pipes.expected_on(one.runtime),
            Feature::ALL.iter().filter(offers).count(),
        )
    };
    let richest = environments.iter().max_by_key(rank);
    let minimal = environments
        .iter()
        .find(|it| it.runtime == Runtime::Rusticl);
    let mut picked: Vec<_> = richest.into_iter().chain(minimal).collect();
    picked.dedup_by_key(|one| one.runtime);
    picked
}

fn doctests(sh: &Shell, environment: &Environment, selection: &Selection) -> Result<()> {
    // Rustdoc hides what a doctest that passes has printed, unless it has a runner. With one
    // thread, a line that says "skipped" then follows its doctest's name.
    let cargo = Command::from(
        cargo::test(sh)
            .args(["--config", "target.'cfg(unix)'.runner='env'"])
            .args(["--doc", "--no-fail-fast", "--"])
            .args(["--nocapture", "--test-threads=1"])
            .args(&selection.args),
    );
    let adjust = |command: &mut Command| {
        command.args(cargo.get_args()).current_dir(crate::root());
    };
    step(
        &format!("doctests on {}", environment.runtime.name()),
        || environment.run(cargo.get_program().as_ref(), &[], adjust, selection.limit()),
    )
}

/// Runs the scripted-driver tests under AddressSanitizer.
pub(crate) fn sanitized(sh: &Shell, mut selection: Selection) -> Result<()> {
    // Naming the target keeps the sanitizer out of build scripts and procedural macros.
    let command = cargo::test(sh)
        .args([
            "--target-dir",
            "target/asan",
            "--target",
            &cargo::compiler(sh, "host")?,
        ])
        .env("RUSTC_BOOTSTRAP", "1")
        .env("CARGO_ENCODED_RUSTFLAGS", "-Zsanitizer=address");
    let built = selection.build(command, &["scripted"])?;
    // The sanitizer itself dies when its address space is capped.
    selection
        .args
        .extend(["--skip", "without_host_memory"].map(String::from));
    // Tests of `mem::forget` and of failed releases leak on purpose; the driver counts the rest.
    let variables = [
        ("ASAN_OPTIONS", "detect_leaks=0"),
        ("CL_TEST_SLOWDOWN", "4"),
    ];
    crate::conclude(&selection.run_plain(built.iter(), &variables))
}
