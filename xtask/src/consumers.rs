//! Uses each layer as a user would: from a new crate outside the checkout.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::json;
use xshell::{Shell, cmd};

use crate::cargo::{self, text};
use crate::root;
use crate::runtime::Environment;
use crate::table::Runtime;

/// The published packages, each after those that it depends on.
const PACKAGES: [&str; 4] = ["cl-sys", "cl-core", "cl-hl-macros", "cl-hl"];

/// Each layer, with the example that it is tried with and the packages that it names.
const CONSUMED: [(&str, &str, &[&str]); 3] = [
    ("cl-sys", "saxpy_sys", &[]),
    ("cl-core", "saxpy_core", &["cl-sys"]),
    ("cl-hl", "saxpy", &["cl-core", "cl-hl-macros"]),
];

/// Runs saxpy at each layer, from a git URL and from package archives.
pub(crate) fn check(sh: &Shell) -> Result<()> {
    let environment = Environment::prepare(sh, Runtime::Pocl)?;
    let outside = sh.create_temp_dir()?;
    let outside = outside.path();
    sh.set_var("CARGO_TARGET_DIR", root().join("target/consumers"));
    let url = json!(format!(
        "file://{}",
        snapshot(sh, &outside.join("repository"))?.display()
    ));
    let archives = unpack_archives(sh, outside)?;

    for (layer, example, direct) in CONSUMED {
        let by_git = format!("{layer} = {{ git = {url} }}\n");
        let by_archive = |left_out: Option<&str>| {
            let below = PACKAGES.into_iter().take_while(|&name| name != layer);
            let patches = below.filter(|&name| Some(name) != left_out);
            let patches: String = patches.map(|name| archives[name].as_str()).collect();
            format!("{}\n[patch.crates-io]\n{patches}", archives[layer])
        };
        for (route, dependencies) in [("git", by_git), ("archive", by_archive(None))] {
            let _inside = sh.push_dir(outside.join(format!("{route}-{layer}")));
            crate::test::step(&format!("{layer} by {route}"), || {
                new_crate(sh, layer, example, &dependencies)?;
                let built = cargo::build(cmd!(sh, "cargo build"))?;
                only_ours(sh)?;
                let program = built.first().context("Cargo built no program")?;
                environment.run(&program.path, &[], |_| {}, Some(Duration::from_secs(120)))
            })?;
        }
        for &unpatched in direct {
            let _inside = sh.push_dir(outside.join(format!("unpatched-{unpatched}")));
            new_crate(sh, layer, example, &by_archive(Some(unpatched)))?;
            does_not_resolve(sh, unpatched)?;
        }
    }
    Ok(())
}

/// Commits the working tree, uncommitted changes included, to a new repository.
fn snapshot<'a>(sh: &Shell, repository: &'a Path) -> Result<&'a Path> {
    let files = cmd!(sh, "git ls-files -z --cached --others --exclude-standard").read()?;
    for file in files.split('\0').filter(|file| root().join(file).is_file()) {
        sh.write_file(repository.join(file), sh.read_binary_file(file)?)?;
    }
    let _inside = sh.push_dir(repository);
    // Inside a git hook, these would point the commands at the checkout.
    let git = || {
        sh.cmd("git")
            .env_remove("GIT_DIR")
            .env_remove("GIT_INDEX_FILE")
            .quiet()
    };
    git()
        .args(["init", "--quiet", "--initial-branch=main"])
        .run()?;
    git().args(["add", "--all"]).run()?;
    let settings = ["user.name=xtask", "user.email=", "commit.gpgSign=false"];
    git()
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(["commit", "--quiet", "--message=Snapshot"])
        .run()?;
    Ok(repository)
}

/// Archives and unpacks the packages, and returns a manifest line that depends on each.
fn unpack_archives(sh: &Shell, outside: &Path) -> Result<BTreeMap<&'static str, String>> {
    cmd!(
        sh,
        "cargo package --quiet --no-verify --allow-dirty --exclude-lockfile"
    )
    .args(PACKAGES.into_iter().flat_map(|name| ["--package", name]))
    .run()?;
    let packages = cargo::packages(sh, &["--no-deps"])?;
    let unpack = |layer: &'static str| {
        let package = packages
            .iter()
            .find(|package| package["name"] == layer)
            .context("a layer is missing")?;
        let stem = format!("{layer}-{}", text(&package["version"]));
        cmd!(
            sh,
            "tar -xmzf target/consumers/package/{stem}.crate -C {outside}"
        )
        .quiet()
        .run()?;
        let path = json!(outside.join(stem).to_string_lossy());
        Ok((layer, format!("{layer} = {{ path = {path} }}\n")))
    };
    PACKAGES.into_iter().map(unpack).collect()
}

/// Writes a crate whose `main.rs` is the example into the shell's folder.
fn new_crate(sh: &Shell, layer: &str, example: &str, dependencies: &str) -> Result<()> {
    let package =
        "[package]\nname = \"consumer\"\nedition = \"2024\"\n\n[profile.dev]\ndebug = false\n";
    sh.write_file(
        "Cargo.toml",
        format!("{package}\n[workspace]\n\n[dependencies]\n{dependencies}"),
    )?;
    let source = sh.read_file(root().join(format!("{layer}/examples/{example}.rs")))?;
    sh.write_file("src/main.rs", source)?;
    // The same versions of other crates as in the workspace, whatever has been published since.
    Ok(sh.copy_file(root().join("Cargo.lock"), "Cargo.lock")?)
}

/// Fails if a crate with one of our names came from a registry.
fn only_ours(sh: &Shell) -> Result<()> {
    for package in cargo::packages(sh, &["--filter-platform", &cargo::compiler(sh, "host")?])? {
        let (name, source) = (text(&package["name"]), text(&package["source"]));
        let ours = source.is_empty() || source.starts_with("git+file:");
        ensure!(
            ours || !PACKAGES.contains(&name),
            "{name} resolved to somebody else's crate, from {source}"
        );
    }
    Ok(())
}

/// Fails unless the registry has nothing that Cargo would take for the `unpatched` layer.
fn does_not_resolve(sh: &Shell, unpatched: &str) -> Result<()> {
    let output = cmd!(sh, "cargo generate-lockfile")
        .ignore_status()
        .output()?;
    ensure!(
        !output.status.success(),
        "without a patch, {unpatched} resolves to somebody else's crate"
    );
    let said = String::from_utf8_lossy(&output.stderr);
    let refusals = [
        format!("no matching package named `{unpatched}`"),
        format!("select a version for the requirement `{unpatched} "),
        format!("searched package name: `{unpatched}`"),
    ];
    ensure!(
        refusals.iter().any(|refusal| said.contains(refusal)),
        "cannot tell what {unpatched} resolves to:\n{said}"
    );
    Ok(())
}
