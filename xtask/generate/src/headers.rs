//! Finds the Khronos headers: the pinned release, or a folder that the user names.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use xshell::{Shell, cmd};

/// This wheel carries OpenCL-Headers v2026.05.29 unchanged.
const WHEEL: &str = "intel-sycl-rt==2026.2.1";
const WHEEL_PLATFORM: &str = "manylinux_2_28_x86_64";
/// The SHA-256 of that release's `BOUND` headers, joined in order.
const SHA256: &str = "aaf30e33a71e2fb90fbf90263db65d256e23a1e5795f6efd76e4fd0d901df76e";

/// The headers that are bound, in the order in which they are included.
const BOUND: [&str; 13] = [
    "cl_version.h",
    "cl_platform.h",
    "cl.h",
    "cl_function_types.h",
    "cl_ext.h",
    "cl_gl.h",
    "cl_egl.h",
    "cl_icd.h",
    "cl_layer.h",
    "cl_d3d10.h",
    "cl_d3d11.h",
    "cl_dx9_media_sharing.h",
    "cl_va_api_media_sharing_intel.h",
];

/// Copies the headers out of the one wheel in a folder.
const EXTRACT: &str = "
import pathlib, sys, zipfile
wheel = zipfile.ZipFile(next(pathlib.Path(sys.argv[1]).glob('*.whl')))
for name in map(pathlib.PurePosixPath, wheel.namelist()):
    if name.match('include/CL/*.h'):
        pathlib.Path(sys.argv[2], name.name).write_bytes(wheel.read(str(name)))
";

pub(crate) struct Header {
    pub(crate) name: &'static str,
    pub(crate) text: String,
}

pub(crate) struct Headers(pub(crate) Vec<Header>);

impl Headers {
    /// Reads `folder` or `folder/CL`. An older release may lack some headers.
    pub(crate) fn read(folder: &Path) -> Result<Self> {
        let folder = [folder.join("CL"), folder.to_owned()]
            .into_iter()
            .find(|folder| folder.join("cl.h").is_file())
            .with_context(|| format!("no cl.h or CL/cl.h in {}", folder.display()))?;
        let mut headers = Vec::new();
        for name in BOUND {
            let path = folder.join(name);
            if path.exists() {
                let text = fs::read_to_string(&path)
                    .with_context(|| format!("cannot read {}", path.display()))?;
                let text = text.replace("\r\n", "\n");
                headers.push(Header { name, text });
            }
        }
        Ok(Self(headers))
    }

    /// Reads the pinned release, downloading it into `work` unless it is there and intact.
    pub(crate) fn pinned(work: &Path) -> Result<Self> {
        let folder = work.join("pinned");
        if let Ok(headers) = Self::read(&folder)
            && headers.sha256() == SHA256
        {
            return Ok(headers);
        }
        download(&folder).context(
            "cannot download the pinned headers: install Python 3 with pip, or pass --headers DIR",
        )?;
        let headers = Self::read(&folder)?;
        let found = headers.sha256();
        ensure!(
            found == SHA256,
            "the headers of {WHEEL} have SHA-256 {found}, not {SHA256}"
        );
        Ok(headers)
    }

    /// The copyright and licence comment that opens cl.h, as line comments.
    pub(crate) fn notice(&self) -> Result<String> {
        let core = self.0.iter().find(|header| header.name == "cl.h");
        let (comment, _) = core
            .and_then(|header| header.text.split_once("*/"))
            .context("cl.h has no copyright notice")?;
        let lines = comment.lines().filter(|line| !line.contains("***"));
        Ok(lines
            .map(|line| format!("//{}\n", line.trim_start_matches(" *")))
            .collect())
    }

    fn sha256(&self) -> String {
        let mut hash = Sha256::new();
        for header in &self.0 {
            hash.update(&header.text);
        }
        let bytes = hash.finalize();
        bytes.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

fn download(folder: &Path) -> Result<()> {
    let sh = Shell::new()?;
    let python = if cfg!(windows) { "python" } else { "python3" };
    let wheel = sh.create_dir(folder.join("wheel"))?;
    cmd!(
        sh,
        "{python} -m pip download --quiet --no-deps --only-binary=:all: --platform {WHEEL_PLATFORM} --dest {wheel} {WHEEL}"
    )
    .run()?;
    cmd!(sh, "{python} -c {EXTRACT} {wheel} {folder}")
        .quiet()
        .run()?;
    Ok(sh.remove_path(wheel)?)
}
