//! Sets up a runtime under `target/runtimes`, and runs programs that see only that one.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{env, fs};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::table::{RUNTIME_VARIABLE, Runtime};
use crate::{install, limit, oclgrind, probe, remote, wine};

const INTEL: &[&str] = &["intel-opencl-rt==2026.2.1", "intel-cmplr-lib-rt==2026.2.1"];
const POCL7: &[&str] = &["pocl-cpu=7.1"];
/// The client of 7.1 hangs on connecting.
const REMOTE: &[&str] = &["pocl-cpu=6.0", "pocl-remote=6.0"];

/// The variables that move the drivers' caches, and cl-hl's own.
const CACHES: [&str; 4] = [
    "POCL_CACHE_DIR",
    "MESA_SHADER_CACHE_DIR",
    "CUDA_CACHE_PATH",
    "XDG_CACHE_HOME",
];

/// A runtime that is ready for use.
pub(crate) struct Environment {
    pub(crate) runtime: Runtime,
    home: PathBuf,
}

impl Environment {
    /// Installs what `runtime` needs. For the system's device, that is PoCL if there is none.
    pub(crate) fn prepare(sh: &Shell, runtime: Runtime) -> Result<Self> {
        let name = runtime.name();
        let home = install::home(name)?;
        // No driver's package depends on the loader, and without it no device shows.
        install::system(sh, "ocl-icd-libopencl1", || probe::loader().is_ok())?;
        let driver = driver(sh, runtime, &home)
            .with_context(|| format!("cannot set up the {name} runtime"))?;
        if let Some(driver) = driver {
            let (icd, line) = (
                home.join("vendors/only.icd"),
                format!("{}\n", driver.trim()),
            );
            let _lock = install::lock(&home)?;
            // Another process may be reading the file, so leave it alone when it is right.
            if !fs::read_to_string(&icd).is_ok_and(|found| found == line) {
                sh.write_file(icd, line)?;
            }
        }
        Ok(Self { runtime, home })
    }

    /// Prepares each of `runtimes`.
    pub(crate) fn prepare_all(sh: &Shell, runtimes: &[Runtime]) -> Result<Vec<Self>> {
        runtimes.iter().map(|&one| Self::prepare(sh, one)).collect()
    }

    /// Runs a program on this runtime, after `adjust` has had its say, for at most `limit`.
    pub(crate) fn run(
        &self,
        program: &Path,
        args: &[String],
        adjust: impl FnOnce(&mut Command),
        limit: Option<Duration>,
    ) -> Result<()> {
        let mut command = match self.runtime {
            Runtime::Remote => remote::isolated(&self.home.join("prefix/bin/pocld"), program)?,
            Runtime::Windows => wine::command(&self.home, program),
            _ => Command::new(program),
        };
        command.args(args);
        for cache in CACHES {
            command.env(cache, self.home.join("cache"));
        }
        if self.runtime != Runtime::System {
            // To a test, Windows is a `cfg`, and its driver has the faults of Intel's for Linux.
            let driver = match self.runtime {
                Runtime::Windows => Runtime::Intel,
                runtime => runtime,
            };
            command.env(RUNTIME_VARIABLE, driver.name());
            // Khronos' loader needs the trailing separator.
            command.env("OCL_ICD_VENDORS", self.home.join("vendors/"));
            for other_choice in ["OCL_ICD_FILENAMES", "CL_HL_DEVICE", "POCL_DEVICES"] {
                command.env_remove(other_choice);
            }
        }
        if self.runtime == Runtime::Rusticl {
            command.env("RUSTICL_ENABLE", "llvmpipe").env("LP_CL", "1");
        }
        adjust(&mut command);
        match self.runtime {
            Runtime::Oclgrind => oclgrind::run(&mut command, limit),
            _ => limit::run(&mut command, limit),
        }
    }
}

/// Installs the driver, and returns its library as an ICD file names it.
fn driver(sh: &Shell, runtime: Runtime, home: &Path) -> Result<Option<String>> {
    let registered = |package, icd| {
        let icd = Path::new("/etc/OpenCL/vendors").join(icd);
        install::system(sh, package, || icd.exists())?;
        anyhow::Ok(sh.read_file(icd)?)
    };
    let from_conda = |packages| {
        let prefix = install::conda(sh, home, packages)?;
        anyhow::Ok(sh.read_file(prefix.join("etc/OpenCL/vendors/pocl.icd"))?)
    };
    Ok(Some(match runtime {
        Runtime::System => {
            let xtask = env::current_exe()?;
            install::system(sh, "pocl-opencl-icd", || {
                install::works(cmd!(sh, "{xtask} probe"))
            })
            .context("there is no OpenCL device; PoCL provides one on any CPU")?;
            return Ok(None);
        }
        Runtime::Windows => return wine::set_up(sh, home, INTEL).map(|()| None),
        Runtime::Pocl => registered("pocl-opencl-icd", "pocl.icd")?,
        Runtime::Rusticl => registered("mesa-opencl-icd", "rusticl.icd")?,
        Runtime::Nvidia => "libnvidia-opencl.so.1".into(),
        Runtime::Intel => install::pip(sh, home, INTEL)?
            .join("lib/libintelocl.so")
            .display()
            .to_string(),
        Runtime::Pocl7 => from_conda(POCL7)?,
        Runtime::Oclgrind => {
            install::system(sh, "oclgrind", || Path::new(oclgrind::DRIVER).exists())?;
            oclgrind::DRIVER.into()
        }
        Runtime::Remote => {
            install::system(sh, "iproute2", || install::works(remote::ip(sh).arg("-V")))?;
            from_conda(REMOTE)?
        }
    }))
}
