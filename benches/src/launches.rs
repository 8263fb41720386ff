//! Cases that launch kernels. A batch is enqueued and finished; the time is that of one launch.

use std::time::Duration;

use anyhow::Result;
use cl_hl::{
    Args, Buffer,
    cl_core::{call, cl_sys},
};

use crate::{
    Bench, Case, KERNELS, KIB, MIB,
    race::{Entrant, OURS, RAW, Timing, time},
    rivals::{Rival, with_rivals},
    transfers::{pattern, same},
};

pub const CASES: &[Case] = &[
    Case::new("temporary", "", temporary_sizes, temporary),
    Case::new("launch", "", |_| vec![4 * KIB], launch),
    Case::new("launch", "typed", |_| vec![4 * KIB], typed),
    Case::new("launch", "Args", |_| vec![4 * KIB], list),
    Case::new(
        "launch",
        "view",
        |_| vec![4 * KIB, 256 * KIB, 64 * MIB],
        view,
    ),
];

fn temporary_sizes(bench: &Bench) -> Vec<usize> {
    bench.sizes(&[MIB, 16 * MIB], &[4 * KIB, 99 * KIB, 4885 * KIB, 64 * MIB])
}

cl_hl::kernels! {
    // SAFETY: work-item i touches element i of `y` and `x`.
    unsafe struct Kernels = KERNELS {
        safe fn affine(y: &mut [u32], x: &[u32], a: u32, b: u32) over y.len() where x.len() == y.len();
    }
}

/// A batch must be short enough to be rehearsed. Otherwise an entrant that follows another
/// context's pays for the GPU's change of context, and which ones do is a matter of chance.
const LAUNCHES: u32 = 200;
/// The most elements that a launch on a view touches, so that any cost of the view's size shows.
const TOUCHED: usize = 1024;

/// What `affine` makes of `data` with the factor 3 and the term `b`.
fn affine(data: &[u32], b: u32) -> Vec<u32> {
    data.iter()
        .map(|x| x.wrapping_mul(3).wrapping_add(b))
        .collect()
}

/// Times a batch. Each launch has its own term `b`, so that no earlier result can pass for the last.
fn batch(
    b: &mut u32,
    mut launch: impl FnMut(u32) -> Result<()>,
    finish: impl FnOnce() -> Result<()>,
) -> Result<Duration> {
    let (_, took) = time(|| {
        for _ in 0..LAUNCHES {
            *b += 1;
            launch(*b)?;
        }
        finish()
    })?;
    Ok(took / LAUNCHES)
}

fn launch(bench: &Bench, bytes: usize) -> Result<Timing> {
    fn rival<'a, R: Rival>(rival: &'a R, data: &'a [u32]) -> Result<Entrant<'a>> {
        let (x, y) = (rival.filled(data)?, rival.filled(data)?);
        let (kernel, mut b) = (rival.kernel(KERNELS, "affine", 2, 2)?, 0);
        Ok(Entrant::new(R::NAME, move |check| {
            // SAFETY: work-item i touches element i of two buffers of this length.
            let launch = |b| unsafe { rival.launch(&kernel, data.len(), &[&y, &x], &[3, b]) };
            let took = batch(&mut b, launch, || rival.finish())?;
            if check {
                same(&rival.read_new(&y, data.len())?, &affine(data, b))?;
            }
            Ok(took)
        }))
    }
    let data = pattern(bytes);
    let ours = tuple(bench, OURS, &data)?;
    bench.race(with_rivals!(bench, ours, rival(&data)))
}

/// Makes an entrant of one way to launch `affine` with cl-hl, given `y`, `x` and `b`.
fn way<'a>(
    bench: &'a Bench,
    name: &'static str,
    data: &'a [u32],
    mut launch: impl FnMut(&mut Buffer<u32>, &Buffer<u32>, u32) -> cl_hl::Result<()> + 'a,
) -> Result<Entrant<'a>> {
    let (queue, mut b) = (&bench.queue, 0);
    let (x, mut y) = (
        Buffer::from_slice(queue, data)?,
        Buffer::from_slice(queue, data)?,
    );
    Ok(Entrant::new(name, move |check| {
        let took = batch(
            &mut b,
            |b| Ok(launch(&mut y, &x, b)?),
            || Ok(queue.finish()?),
        )?;
        if check {
            same(&queue.read_to_vec(&y)?, &affine(data, b))?;
        }
        Ok(took)
    }))
}

fn tuple<'a>(bench: &'a Bench, name: &'static str, data: &'a [u32]) -> Result<Entrant<'a>> {
    let mut kernel = bench.program.kernel("affine")?;
    // SAFETY: work-item i touches element i of two buffers of this length.
    way(bench, name, data, move |y, x, b| unsafe {
        kernel.launch(&bench.queue, data.len(), (y, x, 3u32, b))
    })
}

/// A declared kernel, against a tuple.
fn typed(bench: &Bench, bytes: usize) -> Result<Timing> {
    // SAFETY: the program is built from the block's own source.
    let (kernels, data) = (
        unsafe { Kernels::from_program(&bench.program) }?,
        pattern(bytes),
    );
    let ours = way(bench, OURS, &data, |y, x, b| {
        kernels.affine(&bench.queue, y, x, 3, b)
    })?;
    bench.race(vec![ours, tuple(bench, "tuple", &data)?])
}

/// A list that is made anew for each launch, against a tuple.
fn list(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (mut kernel, data) = (bench.program.kernel("affine")?, pattern(bytes));
    let ours = way(bench, OURS, &data, |y, x, b| {
        let mut args = Args::new();
        args.push(y);
        args.push(x);
        args.extend([3, b]);
        // SAFETY: work-item i touches element i of two buffers of this length.
        unsafe { kernel.launch(&bench.queue, data.len(), args) }
    })?;
    bench.race(vec![ours, tuple(bench, "tuple", &data)?])
}

/// The back half of a buffer as a view that is taken for each launch, against raw calls on a
/// sub-buffer that was made beforehand.
fn view(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, raw, len) = (&bench.queue, &bench.raw, bytes / 4);
    let data = pattern(4 * len.min(TOUCHED));
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::<u32>::zeroed(queue, 2 * len)?,
    );
    let (mut kernel, mut b) = (bench.program.kernel("affine")?, 0);
    let ours = Entrant::new(OURS, |check| {
        // SAFETY: work-item i touches element i of `x` and of the view, which is no shorter.
        let launch = |b| unsafe {
            Ok(kernel.launch(queue, data.len(), (y.slice_mut(len..)?, &x, 3u32, b))?)
        };
        let took = batch(&mut b, launch, || Ok(queue.finish()?))?;
        if check {
            same(
                &queue.read_to_vec(&y.slice(len..len + data.len())?)?,
                &affine(&data, b),
            )?;
        }
        Ok(took)
    });

    let (x, parent) = (raw.filled(&data)?, raw.filled(&vec![0; 2 * len])?);
    let region = cl_sys::cl_buffer_region {
        origin: bytes,
        size: bytes,
    };
    let (kind, region) = (cl_sys::CL_BUFFER_CREATE_TYPE_REGION, &raw const region);
    // SAFETY: the parent is live, and the region is the structure that the kind names.
    let y = unsafe { call::create_sub_buffer(parent.as_raw(), 0, kind, region.cast()) }?;
    let (kernel, mut b) = (raw.kernel(KERNELS, "affine", 2, 2)?, 0);
    let ready_made = Entrant::new(RAW, |check| {
        // SAFETY: work-item i touches element i of `x` and of the sub-buffer, which is no shorter.
        let launch = |b| unsafe { raw.launch(&kernel, data.len(), &[&y, &x], &[3, b]) };
        let took = batch(&mut b, launch, || raw.finish())?;
        if check {
            same(&raw.read_new(&y, data.len())?, &affine(&data, b))?;
        }
        Ok(took)
    });
    bench.race(vec![ours, ready_made])
}

/// Each launch writes an uninitialised buffer of its own, which is dropped before the next.
/// The raw calls reuse one buffer by hand, which is as fast as a pool can be.
fn temporary(bench: &Bench, bytes: usize) -> Result<Timing> {
    fn rival<'a, R: Rival>(rival: &'a R, data: &'a [u32], batch: u32) -> Result<Entrant<'a>> {
        let x = rival.filled(data)?;
        let reused = (R::NAME == RAW)
            .then(|| rival.allocate(data.len()))
            .transpose()?;
        let (kernel, mut b) = (rival.kernel(KERNELS, "affine", 2, 2)?, 0);
        Ok(Entrant::new(R::NAME, move |check| {
            let (_, took) = time(|| {
                for index in 0..batch {
                    b += 1;
                    let fresh;
                    let y = match &reused {
                        Some(reused) => reused,
                        None => {
                            fresh = rival.allocate(data.len())?;
                            &fresh
                        }
                    };
                    // SAFETY: work-item i touches element i of two buffers of this length.
                    unsafe { rival.launch(&kernel, data.len(), &[y, &x], &[3, b]) }?;
                    if check && index == 1 {
                        same(&rival.read_new(y, data.len())?, &affine(data, b))?;
                    }
                }
                rival.finish()
            })?;
            Ok(took / batch)
        }))
    }
    let (queue, data) = (&bench.queue, pattern(bytes));
    // A driver may keep all of a batch's buffers until it has run.
    let batch = (256 * MIB / bytes).clamp(2, 100) as u32;
    let x = Buffer::from_slice(queue, &data)?;
    let (mut kernel, mut b) = (bench.program.kernel("affine")?, 0u32);
    let ours = Entrant::new(OURS, |check| {
        let (_, took) = time(|| {
            for index in 0..batch {
                b += 1;
                let mut y = queue.context().pool().uninit::<u32>(data.len())?;
                // SAFETY: work-item i writes element i of `y`, from that of `x`.
                let y = unsafe {
                    kernel.launch(queue, data.len(), (&mut y, &x, 3u32, b))?;
                    y.assume_init()
                };
                if check && index == 1 {
                    same(&queue.read_to_vec(&y)?, &affine(&data, b))?;
                }
            }
            anyhow::Ok(queue.finish()?)
        })?;
        Ok(took / batch)
    });
    bench.race(with_rivals!(bench, ours, rival(&data, batch)))
}
