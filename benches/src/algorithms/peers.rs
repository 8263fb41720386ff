//! PyOpenCL and CUB, each in a process that serves all its cases and ends with ours.
//!
//! A peer prints `ready` at its start, and again when it has prepared for a line `CASE LENGTH`. It
//! answers `time` with the seconds that one call took, and `check` likewise, if the result is right.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdout, Command, Stdio},
    sync::{Mutex, MutexGuard, OnceLock},
    time::Duration,
};

use anyhow::{Context, Result, ensure};

use crate::{Bench, race::Entrant};

/// It holds `None` if the peer could not be started.
type Started = OnceLock<Option<Mutex<Process>>>;

/// A peer that has been told to prepare a case.
pub struct Peer {
    name: &'static str,
    process: MutexGuard<'static, Process>,
}

impl Peer {
    pub fn none(_: &Bench, _: &str, _: usize) -> Option<Self> {
        None
    }

    pub fn pyopencl(bench: &Bench, case: &str, len: usize) -> Option<Self> {
        static PYOPENCL: Started = Started::new();
        Self::prepare("PyOpenCL", &PYOPENCL, case, len, || {
            let (device, mut python) = (bench.queue.device(), Command::new("python3"));
            python.args(["-c", include_str!("peer.py")]);
            python.args([device.platform().name()?.trim(), device.name()?.trim()]);
            Process::start(python).context("it needs `pip install pyopencl mako`")
        })
    }

    pub fn cub_or_pyopencl(bench: &Bench, case: &str, len: usize) -> Option<Self> {
        static CUB: Started = Started::new();
        let start = || Process::start(build_cub().context("it needs `nvcc`")?);
        let is_nvidia = bench.queue.device().compute_capability_major_nv().is_ok();
        let cub = is_nvidia.then(|| Self::prepare("CUB", &CUB, case, len, start));
        cub.flatten().or_else(|| Self::pyopencl(bench, case, len))
    }

    fn prepare(
        name: &'static str,
        started: &'static Started,
        case: &str,
        len: usize,
        start: impl FnOnce() -> Result<Process>,
    ) -> Option<Self> {
        let warn = |error: &anyhow::Error| eprintln!("{name} is left out: {error:#}");
        let process = started.get_or_init(|| start().inspect_err(warn).ok().map(Mutex::new));
        let mut process = process.as_ref()?.lock().ok()?;
        let sent = process.send(&format!("{case} {len}"));
        sent.inspect_err(warn).ok()?;
        Some(Self { name, process })
    }

    /// Waits until it has prepared.
    pub fn into_entrant(mut self) -> Result<Entrant<'static>> {
        self.process.answer().context(self.name)?;
        Ok(Entrant::new(self.name, move |check| {
            self.process.send(if check { "check" } else { "time" })?;
            let seconds = self.process.answer()?.parse()?;
            Ok(Duration::try_from_secs_f64(seconds)?)
        }))
    }
}

/// Compiles `peer.cu` to a program beside this one, unless an earlier run has.
fn build_cub() -> Result<Command> {
    let (text, mut hasher) = (include_str!("peer.cu"), DefaultHasher::new());
    text.hash(&mut hasher);
    let program = env::current_exe()?.with_file_name(format!("cub-{:x}", hasher.finish()));
    if !program.exists() {
        let source = program.with_extension("cu");
        fs::write(&source, text)?;
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-arch=native", "--split-compile=0", "-o"]);
        let status = nvcc.args([&program, &source]).status()?;
        ensure!(status.success(), "nvcc has failed");
    }
    Ok(Command::new(program))
}

struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Process {
    fn start(mut command: Command) -> Result<Self> {
        let mut child = (command.stdin(Stdio::piped()).stdout(Stdio::piped())).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("no pipe from the peer")?);
        let mut process = Self { child, answers };
        process.answer()?;
        Ok(process)
    }

    fn send(&mut self, line: &str) -> Result<()> {
        let input = self.child.stdin.as_mut().context("no pipe to the peer")?;
        Ok(input.write_all(format!("{line}\n").as_bytes())?)
    }

    fn answer(&mut self) -> Result<String> {
        let line = (&mut self.answers).lines().next();
        Ok(line.context("the peer has stopped")??)
    }
}
