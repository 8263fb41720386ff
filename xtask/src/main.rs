//! Tasks for the workspace: `cargo xtask --help` lists them.

mod cargo;
mod consumers;
mod cross;
mod examples;
mod features;
mod install;
mod limit;
mod oclgrind;
mod plugin;
mod probe;
mod remote;
mod runtime;
#[allow(unreachable_pub, reason = "the tests package exports these items")]
#[path = "../../tests/src/table.rs"]
mod table;
mod test;
mod wine;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, ensure};
use clap::Parser;
use xshell::{Shell, cmd};

use runtime::Environment;
use table::Runtime;

/// The crates that users name, lowest layer first.
const LAYERS: [&str; 3] = ["cl-sys", "cl-core", "cl-hl"];

/// Runs, tests and checks the workspace, installing what that needs.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run an example
    Run {
        #[arg(default_value = "saxpy")]
        name: String,
        #[command(flatten)]
        on: On,
        /// Build with optimisation
        #[arg(long)]
        release: bool,
        /// Arguments for the example
        #[arg(last = true)]
        args: Vec<String>,
    },
    /// Run the tests
    Test(test::Options),
    /// Run every example on PoCL, and those about pipes on Intel's runtime
    Examples,
    /// Load a plug-in into a C host that owns the context, and unload it
    Plugin(plugin::Options),
    /// Run any program, such as clinfo, on a runtime
    Exec {
        #[command(flatten)]
        on: On,
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// Run the scripted-driver tests under AddressSanitizer
    Asan(test::Selection),
    /// Compare speed with other bindings
    #[command(disable_help_flag = true)]
    Bench {
        #[command(flatten)]
        on: On,
        #[command(flatten)]
        rest: Forwarded,
    },
    /// Write the table in docs/features.md from the last full test run on each runtime
    Features {
        /// Fail if the table differs, and write nothing
        #[arg(long)]
        check: bool,
        /// Further record files, written on other machines through CL_TEST_RECORD
        records: Vec<PathBuf>,
    },
    /// Check that the three crates compile for macOS, 32-bit Android and 32-bit Windows
    Targets,
    /// Run saxpy at each layer from outside the checkout, by git URL and from package archives
    Consumers,
    /// Generate cl-sys from the Khronos headers
    #[command(disable_help_flag = true)]
    Bindgen(Forwarded),
    /// List the items that serve each entry point and query
    #[command(disable_help_flag = true)]
    Coverage(Forwarded),
    /// Succeed if the loader finds a device
    #[command(hide = true)]
    Probe,
    /// Inside a new network namespace, run a program beside two PoCL-Remote servers
    #[command(hide = true)]
    WithServers {
        pocld: PathBuf,
        program: PathBuf,
        #[arg(last = true)]
        args: Vec<String>,
    },
}

#[derive(clap::Args)]
struct On {
    /// pocl, intel, pocl7, oclgrind, rusticl, windows, remote, nvidia, or the system's own device
    #[arg(long, default_value = "system")]
    runtime: Runtime,
}

#[derive(clap::Args)]
struct Forwarded {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<String>,
}

fn main() -> ExitCode {
    match perform(Task::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn perform(task: Task) -> Result<()> {
    let sh = &Shell::new()?;
    sh.change_dir(root());
    match task {
        Task::Run {
            name,
            on,
            release,
            args,
        } => examples::run(sh, &name, on.runtime, release, &args),
        Task::Test(options) => test::run(sh, &options),
        Task::Examples => examples::run_all(sh),
        Task::Plugin(options) => plugin::check(sh, &options),
        Task::Exec { on, command } => Environment::prepare(sh, on.runtime)?.run(
            command[0].as_ref(),
            &command[1..],
            |_| {},
            None,
        ),
        Task::Asan(selection) => test::sanitized(sh, selection),
        Task::Bench { on, rest } => {
            let environment = Environment::prepare(sh, on.runtime)?;
            let built = cargo::build(cmd!(
                sh,
                "cargo build --release --manifest-path benches/Cargo.toml"
            ))?;
            let bench = built.first().context("benches/ has no program")?;
            environment.run(&bench.path, &rest.args, |_| {}, None)
        }
        Task::Features { check, records } => features::publish(check, &records),
        Task::Targets => cross::check(sh),
        Task::Consumers => consumers::check(sh),
        Task::Bindgen(rest) => generate("bindgen", &rest.args),
        Task::Coverage(rest) => generate("coverage", &rest.args),
        Task::Probe => probe::find_device(),
        Task::WithServers {
            pocld,
            program,
            args,
        } => remote::serve(sh, &pocld, &program, &args),
    }
}

/// Hands a task to the generator, a package of its own so that only it needs libclang.
fn generate(task: &str, args: &[String]) -> Result<()> {
    let mut cargo = Command::new("cargo");
    cargo
        .args(["run", "--quiet", "--package", "xtask-generate", "--", task])
        .args(args);
    ensure!(cargo.status()?.success(), "{task} failed");
    Ok(())
}

/// The top of the checkout.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .parent()
        .expect("xtask is inside the workspace")
}

/// Fails with the list of `failures`, if there are any.
fn conclude(failures: &[anyhow::Error]) -> Result<()> {
    let list: String = failures
        .iter()
        .map(|failure| format!("\n  {failure:#}"))
        .collect();
    ensure!(failures.is_empty(), "{} failed:{list}", failures.len());
    Ok(())
}
