//! Times cl-hl against opencl3, ocl and raw calls: interleaved, on one device, with checked results.

mod algorithms;
mod builds;
mod calls;
mod chart;
mod cold;
mod concurrent;
mod duel;
mod instructions;
mod interfaces;
mod launches;
mod publish;
mod race;
mod report;
mod rivals;
mod stream;
mod transfers;
mod warm_build;

use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use cl_hl::{Buffer, Context, Device, DeviceType, Program, Queue};
use clap::{Parser, Subcommand};
use race::Timing;
use report::Row;

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;
const GIB: usize = 1 << 30;
const KERNELS: &str = include_str!("kernels.cl");

/// One kind of work, measured at several sizes.
struct Case {
    name: &'static str,
    /// Tells apart the cases of one name, or is empty.
    variant: &'static str,
    /// The sizes in bytes. Those over [`Bench::max_bytes`] are left out.
    sizes: fn(&Bench) -> Vec<usize>,
    /// Sets the entrants up for one size, and gives them to [`Bench::race`].
    measure: fn(&Bench, usize) -> Result<Timing>,
}

impl Case {
    const fn new(
        name: &'static str,
        variant: &'static str,
        sizes: fn(&Bench) -> Vec<usize>,
        measure: fn(&Bench, usize) -> Result<Timing>,
    ) -> Self {
        Self {
            name,
            variant,
            sizes,
            measure,
        }
    }
}

const CASES: &[&[Case]] = &[
    transfers::CASES,
    interfaces::CASES,
    stream::CASES,
    launches::CASES,
    concurrent::CASES,
    cold::CASES,
    builds::CASES,
    warm_build::CASES,
    algorithms::CASES,
    concurrent::BUSY,
];

/// What every case is given.
struct Bench {
    queue: Queue,
    /// Built from [`KERNELS`].
    program: Program,
    opencl3: rivals::Opencl3,
    ocl: rivals::Ocl,
    raw: rivals::Raw,
    is_cpu: bool,
    quick: bool,
    /// The seconds after which a row starts no more rounds. Slow work gets up to four times that.
    patience: f64,
}

impl Bench {
    fn new(quick: bool, patience: f64) -> Result<Self> {
        use rivals::Rival;
        let device = Device::best()?;
        let context = Context::new(&device)?;
        let queue = Queue::new(&context)?;
        // A context sets its fast routes up as it moves data. The case `first` times that.
        let data = vec![1u8; 64 * MIB];
        let mut buffer = Buffer::zeroed(&queue, data.len())?;
        let is_cpu = device.device_type()?.contains(DeviceType::CPU);
        let writes = if is_cpu { 4 } else { 16 * GIB / data.len() };
        (0..writes).try_for_each(|_| queue.write(&mut buffer, &data))?;
        Ok(Self {
            program: Program::build(&context, KERNELS)?,
            opencl3: Rival::open(&queue)?,
            ocl: Rival::open(&queue)?,
            raw: Rival::open(&queue)?,
            is_cpu,
            queue,
            quick,
            patience: if quick { patience / 10.0 } else { patience },
        })
    }

    /// Returns the sizes of a quick run, or those and `more`.
    fn sizes(&self, quick: &[usize], more: &[usize]) -> Vec<usize> {
        let mut sizes = [quick, if self.quick { &[] } else { more }].concat();
        sizes.sort_unstable();
        sizes
    }

    /// The largest size to measure. A CPU holds all the entrants' buffers in the host's memory.
    fn max_bytes(&self) -> Result<usize> {
        let wanted = if self.is_cpu { 256 * MIB } else { GIB };
        Ok(wanted.min(self.queue.device().max_mem_alloc_size()? as usize))
    }
}

#[derive(Parser)]
#[command(about, args_conflicts_with_subcommands = true)]
struct Options {
    /// Measure only the cases with these names
    cases: Vec<String>,
    /// Measure fewer sizes, fewer times
    #[arg(long)]
    quick: bool,
    /// Stop refining a row after so many seconds; slow rows get up to four times as many
    #[arg(long, default_value_t = 0.8)]
    patience: f64,
    /// Leave out the cases of `cl_hl::algorithms`, which need PyOpenCL
    #[arg(long)]
    no_algorithms: bool,
    /// Also say, on stderr, how each entrant's time divides among the driver's calls
    #[arg(long)]
    calls: bool,
    /// Print one JSON object a line
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Print the table of a file that --json wrote
    Table { json: PathBuf },
    /// Draw bandwidth against size from a file that --json wrote
    Chart { json: PathBuf, svg: PathBuf },
    /// Put the figures of files that --json wrote into the manual, and the chart of the first
    Publish {
        #[arg(required = true)]
        json: Vec<PathBuf>,
    },
    /// Draw the timeline of a stream whose kernel takes as long as its copies
    Timeline { svg: PathBuf },
    /// Count the instructions that a launch adds to the raw calls, with Valgrind
    Instructions,
    #[command(hide = true)]
    CountedLaunches,
    #[command(hide = true)]
    Spin,
    #[command(hide = true)]
    BuildOnce { entrant: String, cache: PathBuf },
}

fn main() -> Result<()> {
    let options = Options::parse();
    match &options.command {
        None => run(&options),
        Some(Command::Table { json }) => {
            println!("{}", report::HEADER);
            report::load(json)?.iter().for_each(|row| println!("{row}"));
            Ok(())
        }
        Some(Command::Chart { json, svg }) => chart::draw(&report::load(json)?, svg),
        Some(Command::Publish { json }) => {
            let runs = json.iter().map(|path| report::load(path));
            publish::publish(&runs.collect::<Result<Vec<_>>>()?)
        }
        Some(Command::Timeline { svg }) => stream::draw(&Bench::new(false, options.patience)?, svg),
        Some(Command::Spin) => concurrent::spin(),
        Some(Command::Instructions) => instructions::count(),
        Some(Command::CountedLaunches) => instructions::launch(),
        Some(Command::BuildOnce { entrant, cache }) => warm_build::once(entrant, cache),
    }
}

fn run(options: &Options) -> Result<()> {
    let all = || CASES.iter().copied().flatten();
    let mut known = Vec::from_iter(all().map(|case| case.name));
    known.dedup();
    for name in &options.cases {
        ensure!(
            known.contains(&name.as_str()),
            "no case is named {name:?}; there are {}",
            known.join(", ")
        );
    }
    if options.calls {
        // SAFETY: the loader lists only ICDs, and nothing else has begun.
        unsafe { calls::install(&Device::best()?) }?;
    }
    let bench = Bench::new(options.quick, options.patience)?;
    let (device, max_bytes) = (bench.queue.device().name()?, bench.max_bytes()?);
    if !options.json {
        println!("{device}\n\n{}", report::HEADER);
    }
    let chosen = |case: &&Case| {
        let is_algorithm = algorithms::CASES.iter().any(|it| it.name == case.name);
        (options.cases.is_empty() || options.cases.iter().any(|name| name == case.name))
            && !(options.no_algorithms && is_algorithm)
    };
    for case in all().filter(chosen) {
        for bytes in (case.sizes)(&bench)
            .into_iter()
            .filter(|&bytes| bytes <= max_bytes)
        {
            let timing = (case.measure)(&bench, bytes)
                .with_context(|| format!("{} at {bytes} bytes", case.name))?;
            let row = Row::new(case, bytes, &timing, &device);
            if options.json {
                println!("{}", serde_json::to_string(&row)?);
            } else {
                println!("{row}");
            }
            for (name, profile) in timing.profiles.iter().filter(|_| options.calls) {
                eprintln!("  {name}: {profile}");
            }
        }
    }
    Ok(())
}
