//! Cases that move data between the host and the device.

use std::{cell::RefCell, mem};

use anyhow::{Result, ensure};
use cl_hl::{Buffer, HostBuffer, PinnedVec};

use crate::{
    Bench, Case, KERNELS, KIB, MIB,
    race::{Entrant, OURS, Timing, time},
    rivals::{Rival, with_rivals},
};

pub const CASES: &[Case] = &[
    Case::new("upload", "", every_size, |bench, bytes| {
        upload(bench, bytes, Form::Blocking)
    }),
    Case::new("download", "", every_size, |bench, bytes| {
        download(bench, bytes, Form::Blocking)
    }),
    Case::new(
        "download_new",
        "",
        |bench| bench.sizes(&[64 * MIB], &[4 * KIB, MIB, 5_000_012]),
        download_new,
    ),
    Case::new("pinned", "up", pinned_sizes, |bench, bytes| {
        upload(bench, bytes, Form::Pinned)
    }),
    Case::new("pinned", "down", pinned_sizes, |bench, bytes| {
        download(bench, bytes, Form::Pinned)
    }),
    // A driver picks poor work-groups for a length with no small factors, so these have some.
    Case::new(
        "round_trip",
        "",
        |bench| bench.sizes(&[MIB, 64 * MIB], &[4 * KIB, 4885 * KIB]),
        round_trip,
    ),
];

fn every_size(bench: &Bench) -> Vec<usize> {
    let more = [64 * KIB, 256 * KIB, 2 * MIB, 4 * MIB, 16 * MIB, 256 * MIB];
    bench.sizes(&[4 * KIB, MIB, 5_000_012, 64 * MIB], &more)
}

fn pinned_sizes(bench: &Bench) -> Vec<usize> {
    bench.sizes(&[4 * KIB, 64 * MIB], &[64 * KIB, MIB, 4 * MIB, 16 * MIB])
}

/// Data with no zeros and no period.
pub fn pattern(bytes: usize) -> Vec<u32> {
    (0..bytes as u32 / 4)
        .map(|index| index.wrapping_mul(0x9E37_79B1) << 1 | 1)
        .collect()
}

pub fn same(found: &[u32], expected: &[u32]) -> Result<()> {
    ensure!(found == expected, "the result is wrong");
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Blocking,
    /// Every entrant uses pinned memory: the rivals' is pinned by hand.
    Pinned,
}

fn upload(bench: &Bench, bytes: usize, form: Form) -> Result<Timing> {
    fn rival<'a, R: Rival>(
        rival: &'a R,
        data: &'a [u32],
        out: &'a RefCell<Vec<u32>>,
        form: Form,
    ) -> Result<Entrant<'a>> {
        let mut buffer = rival.allocate(data.len())?;
        let mut pinned = (form == Form::Pinned)
            .then(|| rival.pin(data.len()))
            .transpose()?;
        pinned
            .iter_mut()
            .for_each(|pinned| pinned.copy_from_slice(data));
        Ok(Entrant::new(R::NAME, move |check| {
            if check {
                out.borrow_mut().fill(0);
                rival.write(&mut buffer, &out.borrow())?;
            }
            let source = pinned.as_ref().map_or(data, |pinned| pinned);
            let (_, took) = time(|| {
                rival
                    .write(&mut buffer, source)
                    .and_then(|()| rival.finish())
            })?;
            if check {
                rival.read(&buffer, &mut out.borrow_mut())?;
                same(&out.borrow(), data)?;
            }
            Ok(took)
        }))
    }
    let (queue, data) = (&bench.queue, pattern(bytes));
    let out = RefCell::new(vec![0; data.len()]);
    let pinned = (form == Form::Pinned)
        .then(|| PinnedVec::from_slice(queue.context(), &data))
        .transpose()?;
    let mut buffer = Buffer::zeroed(queue, data.len())?;
    let ours = Entrant::new(OURS, |check| {
        if check {
            queue.fill(&mut buffer, 0)?;
        }
        let (_, took) = time(|| {
            queue.write(&mut buffer, pinned.as_deref().unwrap_or(&data))?;
            queue.finish()
        })?;
        if check {
            queue.read(&buffer, &mut out.borrow_mut())?;
            same(&out.borrow(), &data)?;
        }
        Ok(took)
    });
    bench.race(with_rivals!(bench, ours, rival(&data, &out, form)))
}

fn download(bench: &Bench, bytes: usize, form: Form) -> Result<Timing> {
    fn rival<'a, R: Rival>(
        rival: &'a R,
        data: &'a [u32],
        out: &'a RefCell<Vec<u32>>,
        form: Form,
    ) -> Result<Entrant<'a>> {
        let buffer = rival.filled(data)?;
        let mut pinned = (form == Form::Pinned)
            .then(|| rival.pin(data.len()))
            .transpose()?;
        Ok(Entrant::new(R::NAME, move |check| {
            let mut plain = out.borrow_mut();
            let out = pinned.as_mut().map_or(&mut plain[..], |pinned| pinned);
            filling(out, data, check, |out| rival.read(&buffer, out))
        }))
    }
    let (queue, data) = (&bench.queue, pattern(bytes));
    let out = RefCell::new(vec![0; data.len()]);
    let mut pinned = (form == Form::Pinned)
        .then(|| PinnedVec::zeroed(queue.context(), data.len()))
        .transpose()?;
    let buffer = Buffer::from_slice(queue, &data)?;
    let ours = Entrant::new(OURS, |check| {
        let mut plain = out.borrow_mut();
        let out = pinned.as_deref_mut().unwrap_or(&mut plain);
        filling(out, &data, check, |out| Ok(queue.read(&buffer, out)?))
    });
    bench.race(with_rivals!(bench, ours, rival(&data, &out, form)))
}

/// Times `work`, which is to make `out` equal to `expected`.
pub fn filling<O: AsMut<[u32]> + ?Sized>(
    out: &mut O,
    expected: &[u32],
    check: bool,
    work: impl FnOnce(&mut O) -> Result<()>,
) -> Result<std::time::Duration> {
    if check {
        out.as_mut().fill(0);
    }
    let (_, took) = time(|| work(out))?;
    if check {
        same(out.as_mut(), expected)?;
    }
    Ok(took)
}

/// Freeing the `Vec` is not timed.
fn download_new(bench: &Bench, bytes: usize) -> Result<Timing> {
    fn entrant<'a>(
        name: &'static str,
        data: &'a [u32],
        read: impl Fn() -> Result<Vec<u32>> + 'a,
    ) -> Entrant<'a> {
        Entrant::new(name, move |check| {
            let (out, took) = time(&read)?;
            if check {
                same(&out, data)?;
            }
            Ok(took)
        })
    }
    fn rival<'a, R: Rival>(rival: &'a R, data: &'a [u32]) -> Result<Entrant<'a>> {
        let buffer = rival.filled(data)?;
        Ok(entrant(R::NAME, data, move || {
            rival.read_new(&buffer, data.len())
        }))
    }
    let data = pattern(bytes);
    let buffer = Buffer::from_slice(&bench.queue, &data)?;
    let ours = entrant(OURS, &data, || Ok(bench.queue.read_to_vec(&buffer)?));
    bench.race(with_rivals!(bench, ours, rival(&data)))
}

/// Adds one to each element of a `Vec`. The rivals' buffers exist beforehand. On a CPU, ours
/// works in place.
fn round_trip(bench: &Bench, bytes: usize) -> Result<Timing> {
    fn rival<'a, R: Rival>(
        rival: &'a R,
        data: &'a [u32],
        out: &'a RefCell<Vec<u32>>,
        expected: &'a [u32],
    ) -> Result<Entrant<'a>> {
        let (mut buffer, bump) = (
            rival.allocate(data.len())?,
            rival.kernel(KERNELS, "bump", 1, 0)?,
        );
        Ok(Entrant::new(R::NAME, move |check| {
            filling(&mut *out.borrow_mut(), expected, check, |out| {
                rival.write(&mut buffer, data)?;
                // SAFETY: each work-item touches one element of the buffer.
                unsafe { rival.launch(&bump, data.len(), &[&buffer], &[]) }?;
                rival.read(&buffer, out)
            })
        }))
    }
    let (queue, data) = (&bench.queue, pattern(bytes));
    let expected = Vec::from_iter(data.iter().map(|value| value.wrapping_add(1)));
    let out = RefCell::new(vec![0; data.len()]);
    let mut bump = bench.program.kernel("bump")?;
    let (data, expected, shared) = (&data, &expected, &out);
    let ours = if bench.is_cpu && bytes >= MIB {
        Entrant::new(OURS, move |check| {
            let mut out = shared.borrow_mut();
            if check {
                out.copy_from_slice(data);
            }
            let (_, took) = time(|| {
                let mut buffer = HostBuffer::new(queue, mem::take(&mut *out))?;
                // SAFETY: each work-item touches one element of the buffer.
                unsafe { bump.launch(queue, data.len(), (&mut buffer,)) }?;
                *out = buffer.into_inner(queue)?;
                cl_hl::Result::<()>::Ok(())
            })?;
            if check {
                same(&out, expected)?;
            }
            Ok(took)
        })
    } else {
        let mut buffer = Buffer::zeroed(queue, data.len())?;
        Entrant::new(OURS, move |check| {
            filling(&mut *shared.borrow_mut(), expected, check, |out| {
                queue.write(&mut buffer, data)?;
                // SAFETY: each work-item touches one element of the buffer.
                unsafe { bump.launch(queue, data.len(), (&mut buffer,)) }?;
                Ok(queue.read(&buffer, out)?)
            })
        })
    };
    bench.race(with_rivals!(bench, ours, rival(data, &out, expected)))
}
