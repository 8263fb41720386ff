//! Finds, builds and runs the examples of the three crates.

use std::{process::Command, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use libloading::{Library, library_filename};
use xshell::{Shell, cmd};

use crate::cargo::{self, list, text};
use crate::install;
use crate::runtime::Environment;
use crate::table::Runtime;

/// Runs one example, built with only the features that it requires.
pub(crate) fn run(
    sh: &Shell,
    name: &str,
    runtime: Runtime,
    release: bool,
    args: &[String],
) -> Result<()> {
    let (package, features) = find(sh, name)?;
    install_for(sh, name)?;
    let environment = Environment::prepare(sh, runtime)?;
    let release = release.then_some("--release");
    let built = cargo::build(cmd!(
        sh,
        "cargo build {release...} --package {package} --example {name} --features {features}"
    ))?;
    let example = built
        .iter()
        .find(|built| built.kind == "example")
        .context("Cargo built no example")?;
    environment
        .run(&example.path, args, |_| {}, None)
        .with_context(|| name.to_owned())
}

/// Installs the library that an example opens at run time, if it has one.
fn install_for(sh: &Shell, example: &str) -> Result<()> {
    if example != "clblast" {
        return Ok(());
    }
    // SAFETY: CLBlast's initialisers require nothing of the process.
    let opens = || unsafe { Library::new(library_filename("clblast")) }.is_ok();
    install::system(sh, "libclblast-dev", opens)
}

/// Returns the package that has the example, and the features that it requires.
fn find(sh: &Shell, name: &str) -> Result<(String, String)> {
    let packages = cargo::packages(sh, &["--no-deps"])?;
    let mut known = Vec::new();
    for package in &packages {
        for example in list(&package["targets"])
            .iter()
            .filter(|target| target["kind"][0] == "example" && target["crate_types"][0] == "bin")
        {
            if example["name"] == name {
                let features: Vec<_> = list(&example["required-features"])
                    .iter()
                    .map(text)
                    .collect();
                return Ok((text(&package["name"]).into(), features.join(",")));
            }
            known.push(text(&example["name"]));
        }
    }
    bail!(
        "no example is named {name:?}; there are: {}",
        known.join(", ")
    )
}

/// Runs every example without arguments, in a scratch folder.
pub(crate) fn run_all(sh: &Shell) -> Result<()> {
    let mut examples = cargo::build(cargo::with_tests(sh, "build").arg("--examples"))?;
    examples.retain(|built| built.kind == "example");
    ensure!(!examples.is_empty(), "there are no examples");
    let scratch = sh.create_temp_dir()?;
    let mut failures = Vec::new();
    for example in examples {
        let about_pipes = example
            .name
            .split(['_', '-'])
            .any(|word| matches!(word, "pipe" | "pipes"));
        let environment = Environment::prepare(
            sh,
            if about_pipes {
                Runtime::Intel
            } else {
                Runtime::Pocl
            },
        )?;
        install_for(sh, &example.name)?;
        let adjust = |command: &mut Command| {
            command.current_dir(scratch.path());
        };
        let run = || environment.run(&example.path, &[], adjust, Some(Duration::from_secs(120)));
        failures.extend(crate::test::step(&example.name, run).err());
    }
    crate::conclude(&failures)
}
