//! Loads the plug-in of `tests/plugin` into its C host.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::runtime::Environment;
use crate::table::Runtime;
use crate::test::step;
use crate::{cargo, install, root};

/// Oclgrind cannot flush behind the host's user event.
const RUNTIMES: [Runtime; 4] = [
    Runtime::Pocl,
    Runtime::Intel,
    Runtime::Pocl7,
    Runtime::Rusticl,
];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Use only this runtime
    #[arg(long)]
    runtime: Option<Runtime>,
    /// How many times each way of unloading is tried
    #[arg(long, default_value_t = 2)]
    runs: usize,
}

/// Runs each of the host's scenarios on each runtime.
pub(crate) fn check(sh: &Shell, options: &Options) -> Result<()> {
    install::system(sh, "opencl-c-headers", || {
        Path::new("/usr/include/CL/cl.h").exists()
    })?;
    let runtimes = options.runtime.map_or(RUNTIMES.into(), |one| vec![one]);
    let environments = Environment::prepare_all(sh, &runtimes)?;
    cargo::build(cargo::with_tests(sh, "build").args(["--example", "frame_filter"]))?;
    let folder = root().join("target/debug/examples");
    let (plugin, host) = (
        folder.join("libframe_filter.so"),
        folder.join("frame_filter_host"),
    );
    ensure!(plugin.exists(), "Cargo did not build {}", plugin.display());
    cmd!(
        sh,
        "cc -Wall -Werror tests/plugin/host.c -o {host} -pthread -ldl -l:libOpenCL.so.1"
    )
    .run()?;

    let mut failures = Vec::new();
    for environment in &environments {
        for scenario in ["frames", "unload", "pending", "worker"] {
            let runs = if scenario == "frames" {
                1
            } else {
                options.runs
            };
            let args = [plugin.display().to_string(), scenario.into()];
            let run = |_| environment.run(&host, &args, |_| {}, Some(Duration::from_secs(60)));
            let title = format!("{scenario} on {}, {runs} runs", environment.runtime.name());
            failures.extend(step(&title, || (0..runs).try_for_each(run)).err());
        }
    }
    crate::conclude(&failures)
}
