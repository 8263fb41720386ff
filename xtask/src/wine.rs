//! Runs Windows programs under Wine, on Intel's driver for Windows.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::install;

/// What programs for this runtime are compiled for.
pub(crate) const TARGET: &str = "x86_64-pc-windows-gnu";

const COMPILER: &str = "x86_64-w64-mingw32-gcc";
/// Where the driver's packages put their libraries.
const LIBRARIES: &str = "prefix/Library/bin";

/// Rust's standard library imports this function from a DLL that Wine 8 lacks.
const PROCESS_PRNG: &str = "
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL WINAPI ProcessPrng(PBYTE data, SIZE_T size) {
    return RtlGenRandom(data, size);
}";

/// Installs Wine, a linker and the driver's `packages`, and registers the driver as its installer
/// would.
pub(crate) fn set_up(sh: &Shell, home: &Path, packages: &[&str]) -> Result<()> {
    install::system(sh, "wine wine64", || {
        install::works(cmd!(sh, "wine --version"))
    })?;
    install::system(sh, "gcc-mingw-w64-x86-64-win32", || {
        install::works(cmd!(sh, "{COMPILER} --version"))
    })?;
    install::once(sh, home, packages, |prefix| {
        let flags = ["--platform=win_amd64", "--only-binary=:all:", "--target"];
        install::show(
            install::pip_install(sh)?
                .args(flags)
                .arg(prefix)
                .args(packages),
        )?;
        let wine = || cmd!(sh, "wine").envs(variables(home));
        install::show(wine().args(["wineboot", "--init"]))?;

        let system = prefix.join("wine/drive_c/windows/system32");
        sh.copy_file(
            home.join(LIBRARIES).join("OpenCL.dll"),
            system.join("opencl.dll"),
        )?;
        let library = system.join("bcryptprimitives.dll");
        if !library.exists() {
            cmd!(sh, "{COMPILER} -shared -x c - -o {library}")
                .stdin(PROCESS_PRNG)
                .quiet()
                .run()?;
        }
        let driver = windows_path(&home.join(LIBRARIES).join("intelocl64.dll"));
        install::show(
            wine()
                .args(["reg", "add", r"HKLM\SOFTWARE\Khronos\OpenCL\Vendors", "/f"])
                .args(["/v", &driver, "/t", "REG_DWORD", "/d", "0"]),
        )
    })?;
    Ok(())
}

/// A command that runs a Windows program.
pub(crate) fn command(home: &Path, program: &Path) -> Command {
    let mut command = Command::new("wine");
    command.arg(program).envs(variables(home));
    command
}

fn variables(home: &Path) -> [(&'static str, String); 4] {
    [
        ("WINEPREFIX", home.join("prefix/wine").display().to_string()),
        ("WINEPATH", windows_path(&home.join(LIBRARIES))),
        // Wine's own opencl.dll passes calls to the host's driver. The others offer downloads, and
        // write to the user's menus.
        (
            "WINEDLLOVERRIDES",
            "opencl=n;mscoree,mshtml,winemenubuilder.exe=d".into(),
        ),
        ("WINEDEBUG", "-all".into()),
    ]
}

/// Wine shows the host's files as drive Z.
fn windows_path(path: &Path) -> String {
    format!("Z:{}", path.display()).replace('/', r"\")
}
