//! Checks that the three crates compile for Windows.

use std::path::Path;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::{cargo, install};

const TARGET: &str = "x86_64-pc-windows-msvc";

/// Runs `cargo check` for Windows, with the standard library from rustup or else conda-forge.
pub(crate) fn check(sh: &Shell) -> Result<()> {
    let mut flags = vec!["-Dwarnings".to_owned()];
    let library = cmd!(sh, "rustc --print target-libdir --target {TARGET}").read()?;
    if !Path::new(&library).is_dir() && !install::works(cmd!(sh, "rustup target add {TARGET}")) {
        let package = format!("rust-std-{TARGET}={}", cargo::compiler(sh, "release")?);
        let sysroot = install::conda(sh, &install::home("windows")?, &[&package])?;
        flags.push(format!("--sysroot={}", sysroot.display()));
    }
    let check = cmd!(sh, "cargo check --all-features --target {TARGET}").args(cargo::layer_flags());
    Ok(check
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
        .run()?)
}
