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
    // On Android, where the standard library emulates thread-locals, this lint fires on constant ones.
    let mistaken = "-Aclippy::missing_const_for_thread_local";
    Ok(clippy.args(["--", "-Dwarnings", mistaken]).run()?)
}

/// Makes a Cargo command work for `targets`, in a folder of its own.
///
/// Where rustup cannot supply a target, Cargo builds the standard library from its source.
pub(crate) fn for_targets<'a>(sh: &Shell, cargo: Cmd<'a>, targets: &[&str]) -> Result<Cmd<'a>> {
    let cargo = cargo
        .args(["--target-dir", "target/cross"])
        .args(targets.iter().flat_map(|target| ["--target", target]))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    // Two rustups at once spoil each other's downloads.
    let _lock = install::lock(&install::home("rustup")?)?;
    if targets.iter().all(|target| from_rustup(sh, target)) {
        return Ok(cargo);
    }
    install::show(cmd!(sh, "rustup component add rust-src"))?;
    Ok(cargo.arg("-Zbuild-std").env("RUSTC_BOOTSTRAP", "1"))
}

fn from_rustup(sh: &Shell, target: &str) -> bool {
    let library = cmd!(sh, "rustc --print target-libdir --target {target}").read();
    library.is_ok_and(|folder| Path::new(&folder).is_dir())
        || install::works(cmd!(sh, "rustup target add {target}"))
}
