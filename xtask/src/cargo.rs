//! Asks Cargo what the workspace holds and what it built.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use serde_json::Value;
use xshell::{Cmd, Shell, cmd};

/// A program that Cargo built.
pub(crate) struct Executable {
    pub(crate) name: String,
    /// `lib` (unit tests), `test`, `example` or `bin`.
    pub(crate) kind: String,
    pub(crate) path: PathBuf,
    pub(crate) package_dir: PathBuf,
}

/// Runs a Cargo command that builds, and lists the programs among its results by name.
pub(crate) fn build(command: Cmd<'_>) -> Result<Vec<Executable>> {
    let mut command = Command::from(command.arg("--message-format=json-render-diagnostics"));
    let output = command.stderr(Stdio::inherit()).output()?;
    ensure!(output.status.success(), "the build failed");
    let mut built = Vec::new();
    for message in serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>() {
        let message = message?;
        if let Some(path) = message["executable"].as_str() {
            built.push(Executable {
                name: text(&message["target"]["name"]).into(),
                kind: text(&message["target"]["kind"][0]).into(),
                path: path.into(),
                package_dir: Path::new(text(&message["manifest_path"])).with_file_name(""),
            });
        }
    }
    built.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(built)
}

/// Cargo's `verb` on the three layers and the tests package.
///
/// Every task that builds tests or examples starts from this, so that they share one build.
pub(crate) fn with_tests<'a>(sh: &'a Shell, verb: &str) -> Cmd<'a> {
    cmd!(sh, "cargo {verb} --all-features --package cl-tests").args(layer_flags())
}

/// `cargo test` on those packages.
pub(crate) fn test(sh: &Shell) -> Cmd<'_> {
    with_tests(sh, "test")
}

/// The flags that select the three layers.
pub(crate) fn layer_flags() -> impl Iterator<Item = &'static str> {
    crate::LAYERS
        .into_iter()
        .flat_map(|layer| ["--package", layer])
}

/// The packages that `cargo metadata` lists in the shell's folder.
pub(crate) fn packages(sh: &Shell, flags: &[&str]) -> Result<Vec<Value>> {
    let json = cmd!(sh, "cargo metadata --format-version=1 {flags...}").read()?;
    Ok(list(&serde_json::from_str::<Value>(&json)?["packages"]).to_vec())
}

/// A JSON string, or nothing.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A JSON array, or nothing.
pub(crate) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A field of `rustc -vV`, such as `host` or `release`.
pub(crate) fn compiler(sh: &Shell, field: &str) -> Result<String> {
    let about = cmd!(sh, "rustc -vV").read()?;
    let value = about
        .lines()
        .find_map(|line| line.strip_prefix(field)?.strip_prefix(": "));
    value
        .map(String::from)
        .ok_or_else(|| anyhow::anyhow!("rustc does not tell its {field}"))
}
