//! A `Stream`, against cl-hl's own write, launch and read of the whole data.

use std::{cell::RefCell, path::Path, time::Duration};

use anyhow::Result;
use cl_hl::{Buffer, Kernel, Queue, Stream, Timeline};

use crate::{
    Bench, Case, MIB, chart,
    race::{Entrant, OURS, Timing, time},
    transfers::{pattern, same},
};

pub const CASES: &[Case] = &[
    Case::new(
        "stream",
        "light",
        |bench| bench.sizes(&[64 * MIB], &[4 * MIB, 256 * MIB]),
        |bench, bytes| race(bench, bytes, false),
    ),
    Case::new(
        "stream",
        "heavy",
        |bench| bench.sizes(&[], &[64 * MIB, 256 * MIB]),
        |bench, bytes| race(bench, bytes, true),
    ),
];

/// What the kernel `iterate` makes of `x`.
pub fn iterated(x: u32, rounds: u32) -> u32 {
    (0..rounds).fold(x, |y, _| y.wrapping_mul(y).wrapping_add(x))
}

/// Applies `iterate` to some data.
struct Work {
    data: Vec<u32>,
    out: Vec<u32>,
    input: Buffer<u32>,
    output: Buffer<u32>,
    kernel: Kernel,
    rounds: u32,
}

impl Work {
    /// A heavy kernel takes as long as the upload and the download together.
    fn new(bench: &Bench, bytes: usize, heavy: bool) -> Result<Self> {
        let (queue, data) = (&bench.queue, pattern(bytes));
        let mut work = Self {
            out: data.clone(),
            input: Buffer::from_slice(queue, &data)?,
            output: Buffer::from_slice(queue, &data)?,
            kernel: bench.program.kernel("iterate")?,
            rounds: 1,
            data,
        };
        work.in_turn(queue)?;
        for _ in 0..if heavy { 6 } else { 0 } {
            let (_, copies) = time(|| work.upload(queue).and_then(|()| work.download(queue)))?;
            let (_, kernel) = time(|| work.launch(queue).and_then(|()| Ok(queue.finish()?)))?;
            let rounds = f64::from(work.rounds) * copies.div_duration_f64(kernel);
            work.rounds = (rounds.round() as u32).max(1);
        }
        Ok(work)
    }

    fn upload(&mut self, queue: &Queue) -> Result<()> {
        Ok(queue.write(&mut self.input, &self.data)?)
    }

    fn launch(&mut self, queue: &Queue) -> Result<()> {
        let arguments = (&mut self.output, &self.input, self.rounds);
        // SAFETY: work-item i touches element i of two buffers of this length.
        Ok(unsafe { self.kernel.launch(queue, self.data.len(), arguments) }?)
    }

    fn download(&mut self, queue: &Queue) -> Result<()> {
        Ok(queue.read(&self.output, &mut self.out)?)
    }

    fn in_turn(&mut self, queue: &Queue) -> Result<()> {
        self.upload(queue)?;
        self.launch(queue)?;
        self.download(queue)
    }

    fn streamed(&mut self, stream: &mut Stream<'_>) -> Result<()> {
        // SAFETY: work-item i touches element i of two views of `chunk.len` elements.
        Ok(stream.run(&self.data, &mut self.out, |chunk| unsafe {
            let arguments = (chunk.output, chunk.input, self.rounds);
            self.kernel.launch(chunk.queue, chunk.len, arguments)
        })?)
    }

    /// The host is too slow to check more than a few elements of each chunk.
    fn timed(
        &mut self,
        check: bool,
        run: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Duration> {
        if check {
            self.out.fill(0);
        }
        let (_, took) = time(|| run(self))?;
        if check {
            let iterate = |x| iterated(x, self.rounds);
            let sample = |values: &[u32]| Vec::from_iter(values.iter().copied().step_by(65_537));
            same(
                &sample(&self.out),
                &Vec::from_iter(sample(&self.data).into_iter().map(iterate)),
            )?;
        }
        Ok(took)
    }
}

fn race(bench: &Bench, bytes: usize, heavy: bool) -> Result<Timing> {
    let work = RefCell::new(Work::new(bench, bytes, heavy)?);
    let mut stream = Stream::new(bench.queue.context())?;
    bench.race(vec![
        Entrant::new(OURS, |check| {
            (work.borrow_mut()).timed(check, |work| work.streamed(&mut stream))
        }),
        Entrant::new("in turn", |check| {
            (work.borrow_mut()).timed(check, |work| work.in_turn(&bench.queue))
        }),
    ])
}

/// Draws what three lanes do in one run of the heavy case.
pub fn draw(bench: &Bench, svg: &Path) -> Result<()> {
    let (mut work, timeline) = (Work::new(bench, 256 * MIB, true)?, Timeline::new());
    let lane = |name| {
        Queue::builder(bench.queue.context())
            .record(&timeline, name)
            .build()
    };
    let mut stream = Stream::on(&[lane("lane 1")?, lane("lane 2")?, lane("lane 3")?])?;
    for _ in 0..3 {
        work.streamed(&mut stream)?;
    }
    let earlier = timeline.spans()?.len();
    work.timed(true, |work| work.streamed(&mut stream))?;
    chart::draw_timeline(
        &timeline.spans()?[earlier..],
        &bench.queue.device().name()?,
        svg,
    )
}
