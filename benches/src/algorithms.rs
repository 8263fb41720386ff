//! Sum, scan and sort of 32-bit elements, against PyOpenCL in a process of its own.

use std::{
    io::{BufRead, BufReader, Lines, Write},
    iter,
    process::{Child, ChildStdout, Command, Stdio},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use cl_hl::{Buffer, algorithms};

use crate::{
    Bench, Case, GIB, KIB, MIB,
    race::{Entrant, OURS, Timing, time},
    transfers::same,
};

pub const CASES: &[Case] = &[
    Case {
        name: "sum",
        variant: "",
        sizes,
        measure: sum,
    },
    Case {
        name: "scan",
        variant: "",
        sizes,
        measure: scan,
    },
    Case {
        name: "sort",
        variant: "",
        // On a CPU, PyOpenCL takes seconds for each sort of more.
        sizes: |bench| match (bench.is_cpu, bench.quick) {
            (true, true) => vec![256 * KIB],
            (true, false) => vec![256 * KIB, 16 * MIB],
            (false, _) => sizes(bench),
        },
        measure: sort,
    },
    Case {
        name: "device_copy",
        variant: "",
        sizes: |bench| sizes(bench).split_off(2),
        measure: device_copy,
    },
];

/// A call that takes less is made twice, and the second counts: the first has paid for waking
/// the entrant's process and for the GPU's change of context.
const BRIEF: Duration = Duration::from_millis(5);

fn sizes(bench: &Bench) -> Vec<usize> {
    let largest = if bench.is_cpu { 256 * MIB } else { GIB };
    let mut sizes = vec![256 * KIB, 16 * MIB];
    sizes.extend((!bench.quick).then_some(largest));
    sizes
}

fn random_keys(bytes: usize) -> Vec<u32> {
    let mut random = fastrand::Rng::with_seed(1);
    iter::repeat_with(|| random.u32(..))
        .take(bytes / 4)
        .collect()
}

fn warm<R>(mut call: impl FnMut() -> cl_hl::Result<(R, Duration)>) -> Result<(R, Duration)> {
    let first = call()?;
    Ok(if first.1 < BRIEF { call()? } else { first })
}

fn sum(bench: &Bench, bytes: usize) -> Result<Timing> {
    let data = Vec::from_iter(random_keys(bytes).into_iter().map(|key| (key >> 24) as f32));
    let exact: f64 = data.iter().copied().map(f64::from).sum();
    let x = Buffer::from_slice(&bench.queue, &data)?;
    race(bench, "sum", bytes, |_| {
        let (found, took) = warm(|| time(|| algorithms::sum(&bench.queue, &x)))?;
        let error = (f64::from(found) / exact - 1.0).abs();
        ensure!(error < 1e-6, "the sum is {found}, not {exact}");
        Ok(took)
    })
}

fn scan(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, mut data) = (&bench.queue, random_keys(bytes));
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::zeroed(queue, data.len())?,
    );
    for i in 1..data.len() {
        data[i] = data[i].wrapping_add(data[i - 1]);
    }
    race(bench, "scan", bytes, |check| {
        if check {
            queue.fill(&mut y, 0)?;
        }
        let ((), took) =
            warm(|| time(|| algorithms::inclusive_scan(queue, &mut y, &x).and(queue.finish())))?;
        if check {
            same(&queue.read_to_vec(&y)?, &data)?;
        }
        Ok(took)
    })
}

/// PyOpenCL sorts into a new array, so our time includes a copy of the unsorted keys.
fn sort(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, data) = (&bench.queue, random_keys(bytes));
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::zeroed(queue, data.len())?,
    );
    let checksum = |keys: &[u32]| keys.iter().copied().map(u64::from).sum::<u64>();
    race(bench, "sort", bytes, |check| {
        let ((), took) = warm(|| {
            time(|| {
                queue.copy(&mut y, &x)?;
                algorithms::sort(queue, &mut y)?;
                queue.finish()
            })
        })?;
        if check {
            let found = queue.read_to_vec(&y)?;
            ensure!(found.is_sorted(), "the keys are out of order");
            ensure!(checksum(&found) == checksum(&data), "the keys have changed");
        }
        Ok(took)
    })
}

/// The yardstick for the others. It reads and writes each byte, so it moves twice its size.
fn device_copy(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, data) = (&bench.queue, random_keys(bytes));
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::zeroed(queue, data.len())?,
    );
    bench.race(vec![Entrant::new(OURS, |check| {
        if check {
            queue.fill(&mut y, 0)?;
        }
        let ((), took) = warm(|| time(|| queue.copy(&mut y, &x).and(queue.finish())))?;
        if check {
            same(&queue.read_to_vec(&y)?, &data)?;
        }
        Ok(took)
    })])
}

/// Races `ours` against PyOpenCL, or alone, with a warning, where that does not start.
fn race(
    bench: &Bench,
    case: &str,
    bytes: usize,
    ours: impl FnMut(bool) -> Result<Duration>,
) -> Result<Timing> {
    let mut entrants = vec![Entrant::new(OURS, ours)];
    match PyOpenCl::start(bench, case, bytes / 4) {
        Ok(mut peer) => entrants.push(Entrant::new("PyOpenCL", move |check| peer.run(check))),
        Err(error) => {
            eprintln!("{case} has no peer without `pip install pyopencl mako`: {error:#}")
        }
    }
    bench.race(entrants)
}

/// A running `algorithms.py`.
struct PyOpenCl {
    process: Child,
    answers: Lines<BufReader<ChildStdout>>,
}

impl PyOpenCl {
    fn start(bench: &Bench, case: &str, len: usize) -> Result<Self> {
        let device = bench.queue.device();
        let mut process = Command::new("python3")
            .args(["-c", include_str!("algorithms.py")])
            .args([device.platform().name()?.trim(), device.name()?.trim()])
            .args([case, &len.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .context("python3")?;
        let answers = BufReader::new(process.stdout.take().context("no pipe from Python")?).lines();
        let mut peer = Self { process, answers };
        peer.answer()?;
        Ok(peer)
    }

    fn run(&mut self, check: bool) -> Result<Duration> {
        writeln!(
            self.process.stdin.as_ref().context("no pipe to Python")?,
            "{check}"
        )?;
        Ok(Duration::try_from_secs_f64(self.answer()?.parse()?)?)
    }

    fn answer(&mut self) -> Result<String> {
        Ok(self.answers.next().context("Python has stopped")??)
    }
}

impl Drop for PyOpenCl {
    /// Waiting closes its input, which ends it, so the next case has the device to itself.
    fn drop(&mut self) {
        let _ = self.process.wait();
    }
}
