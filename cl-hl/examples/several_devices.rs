//! Shares one job among all the machine's devices, or among the parts of its only one.

use cl_hl::{Context, Device, Partition, Program, Result, Stream};

const SOURCE: &str = "kernel void collatz(global uint* steps, global const uint* start) {
    uint count = 0;
    for (ulong n = start[get_global_id(0)]; n != 1; count++) n = n % 2 ? 3 * n + 1 : n / 2;
    steps[get_global_id(0)] = count;
}";

fn collatz(start: u32) -> u32 {
    let (mut n, mut count) = (u64::from(start), 0);
    while n != 1 {
        n = if n % 2 == 1 { 3 * n + 1 } else { n / 2 };
        count += 1;
    }
    count
}

fn main() -> Result<()> {
    let mut devices = Device::all()?;
    if devices.len() < 2 {
        let whole = Device::best()?;
        let half = whole.max_compute_units()?.div_ceil(2);
        devices = whole
            .partition(Partition::Equally(half))
            .unwrap_or_else(|error| {
                println!("using one device: {error}");
                vec![whole]
            });
    }
    // Devices of different platforms cannot share a context, or a kernel.
    let contexts = devices
        .iter()
        .map(Context::new)
        .collect::<Result<Vec<_>>>()?;
    let build = |context| Program::build(context, SOURCE)?.kernel("collatz");
    let mut kernels = contexts.iter().map(build).collect::<Result<Vec<_>>>()?;

    let starts = Vec::from_iter(1..=200_000u32);
    let (mut steps, mut shares) = (vec![0u32; starts.len()], vec![0; devices.len()]);
    Stream::across(&contexts)?
        .chunk_len(4096)
        .run(&starts, &mut steps, |chunk| {
            shares[chunk.context] += chunk.len;
            // SAFETY: work-item i touches element i of two views of `chunk.len` elements, and its
            // loop ends for every start in this range.
            unsafe {
                kernels[chunk.context].launch(chunk.queue, chunk.len, (chunk.output, chunk.input))
            }
        })?;

    assert!(starts.iter().map(|&start| collatz(start)).eq(steps));
    for (device, share) in devices.iter().zip(shares) {
        println!("{share:>7} numbers on {}", device.name()?);
    }
    Ok(())
}
