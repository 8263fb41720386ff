//! Overlaps uploads, kernels and downloads on three queues, and records when each ran.
//!
//! With a path as its argument, it saves a trace there for Perfetto.

use cl_hl::{Buffer, Context, Device, DeviceType, PinnedVec, Program, Queue, Timeline};

const SOURCE: &str = "kernel void scramble(global uint* x, int rounds) {
    uint value = x[get_global_id(0)];
    for (int i = 0; i < rounds; i++) value = value * value + 1;
    x[get_global_id(0)] = value;
}";
const CHUNK: usize = 1 << 21;

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    // Enough work for a kernel to take about as long as a transfer.
    let is_gpu = context.devices()[0]
        .device_type()?
        .contains(DeviceType::GPU);
    let rounds: i32 = if is_gpu { 1000 } else { 4 };
    let timeline = Timeline::new();
    let recording = |name| Queue::builder(&context).record(&timeline, name).build();
    let (upload, compute, download) = (
        recording("upload")?,
        recording("compute")?,
        recording("download")?,
    );
    let mut scramble = Program::build(&context, SOURCE)?.kernel("scramble")?;
    let input = PinnedVec::from_slice(&context, &vec![3u32; 8 * CHUNK])?;
    let mut output = PinnedVec::<u32>::zeroed(&context, 8 * CHUNK)?;

    // Some drivers finish compiling at the first launch, so that one is left off the timeline.
    let quiet = Queue::new(&context)?;
    let mut ring = Vec::new();
    for _ in 0..3 {
        let mut buffer = Buffer::<u32>::zeroed(&quiet, CHUNK)?;
        // SAFETY: each work-item touches its own element.
        unsafe { scramble.launch(&quiet, CHUNK, (&mut buffer, 0))? };
        ring.push(buffer);
    }
    quiet.finish()?;

    cl_hl::scope(|scope| {
        for (index, (from, to)) in input
            .chunks(CHUNK)
            .zip(output.chunks_mut(CHUNK))
            .enumerate()
        {
            let buffer = &mut ring[index % 3];
            scope.write(&upload, buffer, from)?;
            // SAFETY: as above.
            unsafe { scramble.launch(&compute, CHUNK, (&mut *buffer, rounds))? };
            scope.read(&download, buffer, to)?;
            // The upload that reuses this buffer need not wait for the downloads in between.
            download.hand_off(buffer)?;
        }
        Ok(())
    })?;

    let expected = (0..rounds).fold(3u32, |value, _| value.wrapping_mul(value).wrapping_add(1));
    assert!(output.iter().all(|&value| value == expected));
    assert_eq!(timeline.spans()?.len(), 3 * 8);
    println!("{}", timeline.summary()?);
    std::env::args_os()
        .nth(1)
        .map_or(Ok(()), |path| timeline.save_chrome_trace(path))
}
