//! Cases that find nothing set up. All that cl-hl keeps for transfers belongs to a context.

use std::time::Duration;

use anyhow::{Result, ensure};
use cl_hl::{Buffer, Context, Device, Queue};
use opencl3::device::{CL_DEVICE_TYPE_ALL, get_all_devices};

use crate::{
    Bench, Case, MIB,
    race::{Timing, time},
    rivals::{Opencl3, Rival},
    transfers::{filling, pattern, same},
};

pub const CASES: &[Case] = &[
    Case::new(
        "first",
        "up",
        |bench| bench.sizes(&[2 * MIB], &[64 * MIB]),
        |bench, bytes| first(bench, bytes, false),
    ),
    Case::new(
        "first",
        "up and down",
        |bench| bench.sizes(&[], &[16 * MIB, 256 * MIB]),
        |bench, bytes| first(bench, bytes, true),
    ),
    Case::new("context", "", |bench| bench.sizes(&[], &[0]), context),
    Case::new("devices", "", |_| vec![0], devices),
];

/// Creates and fills a new context's first buffer, and reads it if `back` says so.
fn first(bench: &Bench, bytes: usize, back: bool) -> Result<Timing> {
    let data = pattern(bytes);
    // Their pages exist, so that only the binding's own set-up is cold.
    let (mut our_out, mut their_out) = (data.clone(), data.clone());
    bench.duel(
        |check| {
            let queue = Queue::new(&Context::new(bench.queue.device())?)?;
            let (buffer, up) = time(|| {
                let buffer = Buffer::from_slice(&queue, &data)?;
                queue.finish().map(|()| buffer)
            })?;
            if !(back || check) {
                return Ok(up);
            }
            let down = filling(&mut our_out, &data, check, |out| {
                Ok(queue.read(&buffer, out)?)
            })?;
            Ok(up + down * u32::from(back))
        },
        |check| {
            let peer = Opencl3::open(&bench.queue)?;
            let (buffer, up) = time(|| {
                let buffer = peer.filled(&data)?;
                peer.finish().map(|()| buffer)
            })?;
            if !(back || check) {
                return Ok(up);
            }
            let down = filling(&mut their_out, &data, check, |out| peer.read(&buffer, out))?;
            Ok(up + down * u32::from(back))
        },
    )
}

fn time_to_drop<T>(value: T) -> Result<Duration> {
    let (_, took) = time(|| {
        drop(value);
        anyhow::Ok(())
    })?;
    Ok(took)
}

/// Creates a context and a queue, and releases them.
fn context(bench: &Bench, _: usize) -> Result<Timing> {
    let data = pattern(64);
    bench.duel(
        |check| {
            let (queue, made) = time(|| Queue::new(&Context::new(bench.queue.device())?))?;
            if check {
                same(
                    &queue.read_to_vec(&Buffer::from_slice(&queue, &data)?)?,
                    &data,
                )?;
            }
            Ok(made + time_to_drop(queue)?)
        },
        |check| {
            let (peer, made) = time(|| Opencl3::open(&bench.queue))?;
            if check {
                same(&peer.read_new(&peer.filled(&data)?, data.len())?, &data)?;
            }
            Ok(made + time_to_drop(peer)?)
        },
    )
}

/// Lists the devices of all platforms, and reads each one's name.
fn devices(bench: &Bench, _: usize) -> Result<Timing> {
    let wanted = bench.queue.device().name()?;
    let found = |(names, took): (Vec<String>, _)| {
        ensure!(names.contains(&wanted), "{wanted} is not among {names:?}");
        Ok(took)
    };
    bench.duel(
        |_| found(time(|| Device::all()?.iter().map(Device::name).collect())?),
        |_| {
            let name = |raw| opencl3::device::Device::new(raw).name();
            found(time(|| {
                get_all_devices(CL_DEVICE_TYPE_ALL)?
                    .into_iter()
                    .map(name)
                    .collect()
            })?)
        },
    )
}
