//! Compiles for other systems, with or without a standard library from rustup.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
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
///
/// Where rustup cannot supply a target, Cargo builds the standard library from conda-forge's source.
pub(crate) fn for_targets<'a>(sh: &Shell, cargo: Cmd<'a>, targets: &[&str]) -> Result<Cmd<'a>> {
    let mut cargo = cargo
        .args(["--target-dir", "target/cross"])
        .args(targets.iter().flat_map(|target| ["--target", target]))
        .env("CARGO_PROFILE_DEV_DEBUG", "false")
        .env("CARGO_INCREMENTAL", "0");
    if targets.iter().all(|target| from_rustup(sh, target)) {
        return Ok(cargo);
    }
    let package = format!("rust-src={}", cargo::compiler(sh, "release")?);
    let library = install::conda(sh, &install::home("rust-src")?, &[&package])?
        .join("lib/rustlib/src/rust/library");
    for target in targets.iter().filter(|it| it.ends_with("windows-gnu")) {
        let flags = json!(["-L", start_up_objects(sh, &library, target)?]);
        cargo = cargo.args(["--config", &format!("target.{target}.rustflags={flags}")]);
    }
    Ok(cargo
        .arg("-Zbuild-std")
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", library))
}

fn from_rustup(sh: &Shell, target: &str) -> bool {
    let library = cmd!(sh, "rustc --print target-libdir --target {target}").read();
    library.is_ok_and(|folder| Path::new(&folder).is_dir())
        || install::works(cmd!(sh, "rustup target add {target}"))
}

/// Compiles the two objects that MinGW programs are linked with, which Cargo leaves out of its
/// standard library. Returns their folder.
fn start_up_objects(sh: &Shell, library: &Path, target: &str) -> Result<PathBuf> {
    let folder = sh.create_dir(library.join("rtstartup").join(target))?;
    for name in ["rsbegin", "rsend"] {
        let object = folder.join(format!("{name}.o"));
        if !object.exists() {
            let source = library.join(format!("rtstartup/{name}.rs"));
            cmd!(
                sh,
                "rustc --target {target} --emit=obj -Awarnings -o {object} {source}"
            )
            .env("RUSTC_BOOTSTRAP", "1")
            .quiet()
            .run()?;
        }
    }
    Ok(folder)
}
