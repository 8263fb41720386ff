//! Streams a data set through a kernel in chunks, with a progress bar.

use cl_hl::{Context, Device, Program, Stream};
use indicatif::ProgressBar;

const SOURCE: &str = "kernel void calibrate(global float* volts, global const ushort* counts) {
    volts[get_global_id(0)] = counts[get_global_id(0)] * 0.25f;
}";

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let mut calibrate = Program::build(&context, SOURCE)?.kernel("calibrate")?;
    let counts = Vec::from_iter(0..50_000u16).repeat(400);
    let mut volts = vec![0f32; counts.len()];

    let bar = ProgressBar::new(counts.len() as u64);
    let mut stream = Stream::new(&context)?.progress(|done| bar.set_position(done as u64));
    stream.run(&counts, &mut volts, |chunk| {
        // SAFETY: work-item i touches element i of two views of `chunk.len` elements.
        unsafe { calibrate.launch(chunk.queue, chunk.len, (chunk.output, chunk.input)) }
    })?;
    bar.finish();

    assert!(
        counts
            .iter()
            .zip(&volts)
            .all(|(&count, &volt)| volt == f32::from(count) * 0.25)
    );
    println!("calibrated {} samples", volts.len());
    Ok(())
}
