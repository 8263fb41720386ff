//! Installs from the system's package manager, pip and conda-forge.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

/// Returns `target/runtimes/NAME` with links resolved, as installed files remember their path.
pub(crate) fn home(name: &str) -> Result<PathBuf> {
    let home = crate::root().join("target/runtimes").join(name);
    fs::create_dir_all(&home).with_context(|| format!("cannot create {}", home.display()))?;
    Ok(home.canonicalize()?)
}

/// Keeps other xtask processes out of `home` until the result is dropped.
pub(crate) fn lock(home: &Path) -> Result<File> {
    let file = File::create(home.join("lock"))?;
    if file.try_lock().is_err() {
        eprintln!(
            "Waiting for another process that is setting up {}",
            home.display()
        );
        file.lock()?;
    }
    Ok(file)
}

/// Tells whether a command starts and succeeds, hiding its output.
pub(crate) fn works(command: Cmd<'_>) -> bool {
    command.output().is_ok()
}

/// Installs a Debian package, or several with spaces between them, unless `present` already holds.
pub(crate) fn system(sh: &Shell, package: &str, present: impl Fn() -> bool) -> Result<()> {
    if present() {
        return Ok(());
    }
    let advice = || format!("install `{package}` (its name on Debian and Ubuntu), then try again");
    ensure!(works(cmd!(sh, "apt-get --version")), advice());
    let _lock = lock(&home("apt")?)?;
    let sudo = (cmd!(sh, "id -u").read()? != "0").then_some("sudo");
    let apt = |args: &[&str]| {
        let mut words =
            sudo.into_iter()
                .chain(["env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]);
        show(
            sh.cmd(words.next().unwrap_or_default())
                .args(words)
                .args(args),
        )
    };
    // One unreachable source fails the update, though the package may be in another.
    if let Err(error) = apt(&["update", "-qq"]) {
        eprintln!("warning: {error:#}");
    }
    let mut install = vec!["install", "-qq", "--yes", "--no-install-recommends"];
    install.extend(package.split(' '));
    apt(&install).with_context(advice)?;
    ensure!(
        present(),
        "`{package}` is installed, but what it should provide is still missing"
    );
    Ok(())
}

/// Installs Python packages under `home`, and returns their prefix.
pub(crate) fn pip(sh: &Shell, home: &Path, packages: &[&str]) -> Result<PathBuf> {
    once(sh, home, packages, |prefix| {
        let pip = pip_install(sh)?;
        // Debian's pip otherwise puts `local/` after the prefix.
        show(
            pip.env("DEB_PYTHON_INSTALL_LAYOUT", "deb")
                .arg("--prefix")
                .arg(prefix)
                .args(packages),
        )
    })
}

/// The start of a `pip install` command that ignores what the system has.
pub(crate) fn pip_install(sh: &Shell) -> Result<Cmd<'_>> {
    system(sh, "python3-pip", || {
        works(cmd!(sh, "python3 -m pip --version"))
    })?;
    Ok(cmd!(
        sh,
        "python3 -m pip install --quiet --no-cache-dir --ignore-installed"
    ))
}

/// Installs conda-forge packages under `home`, and returns their prefix.
pub(crate) fn conda(sh: &Shell, home: &Path, packages: &[&str]) -> Result<PathBuf> {
    once(sh, home, packages, |prefix| {
        let find = || {
            ["micromamba", "mamba", "conda"]
                .into_iter()
                .find(|tool| works(cmd!(sh, "{tool} --version")))
        };
        system(sh, "micromamba", || find().is_some()).context(
            "this needs micromamba, mamba or conda on PATH; where the system has no such package, \
             follow the installation page of Mamba's manual",
        )?;
        let tool = find().context("micromamba is not on PATH")?;
        show(cmd!(
            sh,
            "{tool} create --yes --quiet --override-channels --channel conda-forge --prefix {prefix} {packages...}"
        ))
    })
}

/// Runs `install` on an empty prefix, unless the same packages were completely installed there.
pub(crate) fn once(
    sh: &Shell,
    home: &Path,
    packages: &[&str],
    install: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let (prefix, stamp) = (home.join("prefix"), home.join("installed"));
    let wanted = format!("{packages:?} in {}\n", prefix.display());
    let _lock = lock(home)?;
    if !(prefix.is_dir() && fs::read_to_string(&stamp).is_ok_and(|found| found == wanted)) {
        sh.remove_path(&stamp)?;
        sh.remove_path(&prefix)?;
        install(&prefix)?;
        fs::write(stamp, wanted)?;
    }
    Ok(prefix)
}

/// Prints a command, then runs it with its output on stderr, as stdout belongs to the user's program.
pub(crate) fn show(command: Cmd<'_>) -> Result<()> {
    let shown = command.to_string();
    eprintln!("$ {shown}");
    let status = std::process::Command::from(command)
        .stdout(std::io::stderr())
        .status();
    let status = status.with_context(|| format!("cannot start `{shown}`"))?;
    ensure!(status.success(), "`{shown}` ended with {status}");
    Ok(())
}
