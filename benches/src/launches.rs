//! Cases that launch kernels. A batch is enqueued and finished; the time is that of one launch.

use anyhow::Result;
use cl_hl::Buffer;

use crate::{
    Bench, Case, KERNELS, KIB, MIB,
    race::{Entrant, OURS, RAW, Timing, time},
    rivals::{Rival, with_rivals},
    transfers::{pattern, same},
};

pub const CASES: &[Case] = &[
    Case {
        name: "temporary",
        variant: "",
        sizes: |bench| match bench.quick {
            true => vec![MIB, 16 * MIB],
            false => vec![4 * KIB, 99 * KIB, MIB, 4885 * KIB, 16 * MIB, 64 * MIB],
        },
        measure: temporary,
    },
    Case {
        name: "launch",
        variant: "",
        sizes: |_| vec![4 * KIB],
        measure: launch,
    },
];

const LAUNCHES: u32 = 500;

/// What `affine` makes of `data` with the factor 3 and the term `b`.
fn affine(data: &[u32], b: u32) -> Vec<u32> {
    data.iter()
        .map(|x| x.wrapping_mul(3).wrapping_add(b))
        .collect()
}

/// Each launch has its own term, so that an earlier result cannot pass for the last.
fn launch(bench: &Bench, bytes: usize) -> Result<Timing> {
    fn rival<'a, R: Rival>(rival: &'a R, data: &'a [u32]) -> Result<Entrant<'a>> {
        let (x, y) = (rival.filled(data)?, rival.filled(data)?);
        let (kernel, mut b) = (rival.kernel(KERNELS, "affine", 2, 2)?, 0);
        Ok(Entrant::new(R::NAME, move |check| {
            let (_, took) = time(|| {
                for _ in 0..LAUNCHES {
                    b += 1;
                    // SAFETY: work-item i touches element i of two buffers of this length.
                    unsafe { rival.launch(&kernel, data.len(), &[&y, &x], &[3, b]) }?;
                }
                rival.finish()
            })?;
            if check {
                same(&rival.read_new(&y, data.len())?, &affine(data, b))?;
            }
            Ok(took / LAUNCHES)
        }))
    }
    let (queue, data) = (&bench.queue, pattern(bytes));
    let (x, mut y) = (
        Buffer::from_slice(queue, &data)?,
        Buffer::from_slice(queue, &data)?,
    );
    let (mut kernel, mut b) = (bench.program.kernel("affine")?, 0u32);
    let ours = Entrant::new(OURS, |check| {
        let (_, took) = time(|| {
            for _ in 0..LAUNCHES {
                b += 1;
                // SAFETY: work-item i touches element i of two buffers of this length.
                unsafe { kernel.launch(queue, data.len(), (&mut y, &x, 3u32, b)) }?;
            }
            queue.finish()
        })?;
        if check {
            same(&queue.read_to_vec(&y)?, &affine(&data, b))?;
        }
        Ok(took / LAUNCHES)
    });
    bench.race(with_rivals!(bench, ours, rival(&data)))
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
