//! Compiles for other systems.

use std::path::Path;

use anyhow::Result;
use xshell::{Cmd, Shell, cmd};

use crate::{cargo, install};

/// The targets that are only compiled for. cl-sys asserts its types' layouts on each.
const CHECKED: [&str; 3] = [
    "aarch64-apple-darwin",
    "armv7-linux-androideabi",
    "i686-pc-windows-msvc",
];

/// Lints the three crates for macOS, 32-bit Android and 32-bit Windows.
pub(crate) fn check(sh: &Shell) -> Result<()> {
    let clippy = cmd!(sh, "cargo clippy --all-features").args(cargo::layer_flags());
    let clippy = for_targets(sh, clippy, &CHECKED)?;
    Ok(clippy.args(["--", "-D", "warnings"]).run()?)
}

/// Makes a Cargo command work for `targets`, in a folder of its own.
pub(crate) fn for_targets<'a>(sh: &Shell, cargo: Cmd<'a>, targets: &[&str]) -> Result<Cmd<'a>> {
    // Two rustups at once spoil each other's downloads.
    let _lock = install::lock(&install::home("rustup")?)?;
    for target in targets {
        if !Path::new(&cmd!(sh, "rustc --print target-libdir --target {target}").read()?).is_dir() {
            install::show(cmd!(sh, "rustup target add {target}"))?;
        }
    }
    Ok(cargo
        .args(["--target-dir", "target/cross"])
        .args(targets.iter().flat_map(|target| ["--target", target]))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0"))
}
