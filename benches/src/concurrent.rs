//! Cases with several queues, several threads, or no core to spare.

use std::{
    cell::RefCell,
    env, hint, io,
    process::{Child, Command, Stdio},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow};
use cl_hl::{Buffer, Queue};
use cpu_time::ProcessTime;
use opencl3::{
    command_queue::CommandQueue, event::Event, kernel::ExecuteKernel, types::CL_BLOCKING,
};

use crate::{
    Bench, Case, KERNELS, KIB, MIB,
    race::{Timing, time},
    rivals::Rival,
    stream::iterated,
    transfers::{pattern, same},
};

pub const CASES: &[Case] = &[
    Case::new("await", "", |_| vec![4 * KIB], awaiting),
    Case::new(
        "await",
        "long, CPU time",
        |bench| bench.sizes(&[], &[4][..usize::from(!bench.is_cpu)]),
        awaiting_long,
    ),
    Case::new("queues", "", |_| vec![4 * KIB], queues),
    Case::new(
        "threads",
        "",
        |bench| bench.sizes(&[16 * MIB], &[4 * KIB]),
        threads,
    ),
];

/// These come last, since cl-hl goes on leaving the cores alone for a moment.
pub const BUSY: &[Case] = &[
    Case::new(
        "busy",
        "up",
        |bench| bench.sizes(&[], &[4 * MIB, 64 * MIB]),
        |bench, bytes| busy(bench, bytes, Load::Up),
    ),
    Case::new(
        "busy",
        "down",
        |bench| bench.sizes(&[64 * MIB], &[4 * MIB]),
        |bench, bytes| busy(bench, bytes, Load::Down),
    ),
    Case::new(
        "busy",
        "down, CPU time",
        |bench| bench.sizes(&[], &[64 * MIB]),
        |bench, bytes| busy(bench, bytes, Load::ProcessorTime),
    ),
];

const THREADS: usize = 4;

/// `data` after `bump` has run on it so many times.
fn bumped(data: &[u32], times: u32) -> Vec<u32> {
    data.iter().map(|value| value.wrapping_add(times)).collect()
}

/// Awaits a trivial kernel. The peer blocks on its event.
fn awaiting(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let (mut ours, theirs) = (Buffer::from_slice(queue, &data)?, peer.filled(&data)?);
    let (mut bump, their_bump) = (
        bench.program.kernel("bump")?,
        peer.kernel(KERNELS, "bump", 1, 0)?,
    );
    let (mut our_count, mut their_count) = (0, 0);
    bench.duel(
        |check| {
            let (_, took) = time(|| {
                // SAFETY: each work-item touches one element of the buffer.
                pollster::block_on(unsafe {
                    bump.launch(&queue.after(&[]), data.len(), (&mut ours,))
                }?)
            })?;
            our_count += 1;
            if check {
                same(&queue.read_to_vec(&ours)?, &bumped(&data, our_count))?;
            }
            Ok(took)
        },
        |check| {
            // SAFETY: as above.
            let (_, took) = time(|| unsafe {
                let mut launch = ExecuteKernel::new(&their_bump);
                launch.set_arg(&theirs).set_global_work_size(data.len());
                launch.enqueue_nd_range(&peer.queue)?.wait()
            })?;
            their_count += 1;
            if check {
                same(
                    &peer.read_new(&theirs, data.len())?,
                    &bumped(&data, their_count),
                )?;
            }
            Ok(took)
        },
    )
}

/// The processor time of awaiting a kernel of some 100 ms, after a large non-blocking upload.
fn awaiting_long(bench: &Bench, bytes: usize) -> Result<Timing> {
    const ROUNDS: u32 = 25_000_000;
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let large = pattern(64 * MIB);
    queue
        .write_owned(&mut Buffer::zeroed(queue, large.len())?, large)?
        .wait()?;
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::<u32>::zeroed(queue, 1)?,
    );
    let (their_x, their_y) = (peer.filled(&data)?, peer.allocate(1)?);
    let (mut iterate, theirs) = (
        bench.program.kernel("iterate")?,
        peer.kernel(KERNELS, "iterate", 2, 1)?,
    );
    let expected = [iterated(data[0], ROUNDS)];
    bench.duel(
        |_| {
            let begun = ProcessTime::try_now()?;
            // SAFETY: the one work-item touches the one element of each buffer.
            pollster::block_on(unsafe {
                iterate.launch(&queue.after(&[]), 1, (&mut y, &x, ROUNDS))
            }?)?;
            same(&queue.read_to_vec(&y)?, &expected)?;
            Ok(begun.try_elapsed()?)
        },
        |_| {
            let begun = ProcessTime::try_now()?;
            // SAFETY: as above.
            unsafe { peer.launch(&theirs, 1, &[&their_y, &their_x], &[ROUNDS]) }?;
            same(&peer.read_new(&their_y, 1)?, &expected)?;
            Ok(begun.try_elapsed()?)
        },
    )
}

/// Two queues take turns to launch on one buffer. The peer orders them by hand, with events.
fn queues(bench: &Bench, bytes: usize) -> Result<Timing> {
    const LAUNCHES: u32 = 20;
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let (mut ours, theirs) = (Buffer::from_slice(queue, &data)?, peer.filled(&data)?);
    let (mut bump, their_bump) = (
        bench.program.kernel("bump")?,
        peer.kernel(KERNELS, "bump", 1, 0)?,
    );
    let (other, their_other) = (
        Queue::new(queue.context())?,
        CommandQueue::create_default(&peer.context, 0)?,
    );
    let (mut our_count, mut their_count) = (0, 0);
    bench.duel(
        |check| {
            let (_, took) = time(|| {
                for queue in [&other, queue].repeat(LAUNCHES as usize / 2) {
                    // SAFETY: each work-item touches one element of the buffer.
                    unsafe { bump.launch(queue, data.len(), (&mut ours,)) }?;
                }
                queue.finish()
            })?;
            our_count += LAUNCHES;
            if check {
                same(&queue.read_to_vec(&ours)?, &bumped(&data, our_count))?;
            }
            Ok(took / LAUNCHES)
        },
        |check| {
            let (_, took) = time(|| {
                let mut last: Option<Event> = None;
                for queue in [&their_other, &peer.queue].repeat(LAUNCHES as usize / 2) {
                    let mut launch = ExecuteKernel::new(&their_bump);
                    last.iter()
                        .for_each(|event| _ = launch.set_wait_event(event));
                    launch.set_global_work_size(data.len());
                    // SAFETY: as above.
                    last = Some(unsafe { launch.set_arg(&theirs).enqueue_nd_range(queue) }?);
                    queue.flush()?;
                }
                peer.finish()
            })?;
            their_count += LAUNCHES;
            if check {
                same(
                    &peer.read_new(&theirs, data.len())?,
                    &bumped(&data, their_count),
                )?;
            }
            Ok(took / LAUNCHES)
        },
    )
}

/// Each thread moves the bytes up and down on a queue of its own, in one context.
fn threads(bench: &Bench, bytes: usize) -> Result<Timing> {
    /// Gives each of `states` a thread that repeats `step`, and returns the time of one repeat.
    fn together<S: Send>(
        states: &mut [(S, Vec<u32>)],
        data: &[u32],
        check: bool,
        step: impl Fn(&mut S, &mut [u32]) -> Result<()> + Sync,
    ) -> Result<Duration> {
        let (repeats, step) = ((MIB / 4 / data.len()).clamp(1, 50) as u32, &step);
        if check {
            states.iter_mut().for_each(|(_, out)| out.fill(0));
        }
        let (_, took) = time(|| {
            thread::scope(|threads| {
                let running = Vec::from_iter(states.iter_mut().map(|(state, out)| {
                    threads.spawn(move || (0..repeats).try_for_each(|_| step(state, out)))
                }));
                (running.into_iter())
                    .try_for_each(|it| it.join().map_err(|_| anyhow!("a thread panicked"))?)
            })
        })?;
        if check {
            states.iter().try_for_each(|(_, out)| same(out, data))?;
        }
        Ok(took / repeats)
    }
    let (peer, data) = (&bench.opencl3, pattern(bytes));
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for _ in 0..THREADS {
        let queue = Queue::new(bench.queue.context())?;
        let buffer = Buffer::zeroed(&queue, data.len())?;
        ours.push(((queue, buffer), data.clone()));
        let queue = CommandQueue::create_default(&peer.context, 0)?;
        theirs.push(((queue, peer.allocate(data.len())?), data.clone()));
    }
    bench.duel(
        |check| {
            together(&mut ours, &data, check, |(queue, buffer), out| {
                queue.write(buffer, &data)?;
                Ok(queue.read(buffer, out)?)
            })
        },
        |check| {
            // SAFETY: the calls block.
            together(&mut theirs, &data, check, |(queue, buffer), out| unsafe {
                queue.enqueue_write_buffer(buffer, CL_BLOCKING, 0, &data, &[])?;
                queue.enqueue_read_buffer(buffer, CL_BLOCKING, 0, out, &[])?;
                Ok(())
            })
        },
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Load {
    Up,
    Down,
    /// A download, in the processor time of all the process's threads.
    ProcessorTime,
}

/// A process that keeps every core busy until this is dropped.
struct Spinner(Child);

impl Drop for Spinner {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.0.wait();
    }
}

/// Is that process.
pub fn spin() -> Result<()> {
    for _ in 0..thread::available_parallelism()?.get() {
        thread::spawn(|| {
            let mut value = 1u64;
            loop {
                value = hint::black_box(value.wrapping_mul(3));
            }
        });
    }
    io::copy(&mut io::stdin(), &mut io::sink())?;
    Ok(())
}

/// A time is the mean of a batch, since single transfers fall on either side of a time slice.
fn busy(bench: &Bench, bytes: usize, load: Load) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let (mut ours, mut theirs) = (Buffer::from_slice(queue, &data)?, peer.filled(&data)?);
    let out = RefCell::new(vec![0; data.len()]);
    let count = (256 * MIB / bytes) as u32;
    let batch = |step: &mut dyn FnMut() -> Result<()>| {
        let begun = ProcessTime::try_now()?;
        let (_, took) = time(|| (0..count).try_for_each(|_| step()))?;
        anyhow::Ok(match load {
            Load::ProcessorTime => begun.try_elapsed()? / count,
            _ => took / count,
        })
    };
    let mut spinner = Command::new(env::current_exe()?);
    let _spinner = Spinner(spinner.arg("spin").stdin(Stdio::piped()).spawn()?);
    thread::sleep(Duration::from_millis(50));
    bench.duel(
        |check| {
            let mut out = out.borrow_mut();
            let took = batch(&mut || match load {
                Load::Up => Ok(queue
                    .write(&mut ours, &data)
                    .and_then(|()| queue.finish())?),
                _ => Ok(queue.read(&ours, &mut out)?),
            })?;
            if check {
                out.fill(0);
                queue.read(&ours, &mut out)?;
                same(&out, &data)?;
            }
            Ok(took)
        },
        |check| {
            let mut out = out.borrow_mut();
            let took = batch(&mut || match load {
                Load::Up => peer.write(&mut theirs, &data).and_then(|()| peer.finish()),
                _ => peer.read(&theirs, &mut out),
            })?;
            if check {
                out.fill(0);
                peer.read(&theirs, &mut out)?;
                same(&out, &data)?;
            }
            Ok(took)
        },
    )
}
