//! Overlaps uploads, kernels and downloads on three queues, and records when each ran.
//!
//! With a path as its argument, it saves a trace there for Perfetto.

use cl_hl::{Buffer, Context, Device, Program, Queue, Timeline};

const SOURCE: &str = "kernel void scramble(global uint* x) {
    uint value = x[get_global_id(0)];
    for (int i = 0; i < 64; i++) value = value * value + 1;
    x[get_global_id(0)] = value;
}";
const CHUNK: usize = 1 << 19;

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let timeline = Timeline::new();
    let recording = |name| Queue::builder(&context).record(&timeline, name).build();
    let (upload, compute, download) = (
        recording("upload")?,
        recording("compute")?,
        recording("download")?,
    );
    let mut scramble = Program::build(&context, SOURCE)?.kernel("scramble")?;
    let (input, mut output) = (vec![3u32; 8 * CHUNK], vec![1u32; 8 * CHUNK]);

    // Some drivers finish compiling at the first launch, so that one is left off the timeline.
    let quiet = Queue::new(&context)?;
    let mut ring = Vec::new();
    for _ in 0..3 {
        let mut buffer = Buffer::<u32>::zeroed(&quiet, CHUNK)?;
        // SAFETY: each work-item touches its own element.
        unsafe { scramble.launch(&quiet, CHUNK, (&mut buffer,))? };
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
            unsafe { scramble.launch(&compute, CHUNK, (&mut *buffer,))? };
            scope.read(&download, buffer, to)?;
            // The upload that reuses this buffer need not wait for the downloads in between.
            download.hand_off(buffer)?;
        }
        Ok(())
    })?;

    let expected = (0..64).fold(3u32, |value, _| value.wrapping_mul(value).wrapping_add(1));
    assert!(output.iter().all(|&value| value == expected));
    assert_eq!(timeline.spans()?.len(), 3 * 8);
    println!("{}", timeline.summary()?);
    std::env::args_os()
        .nth(1)
        .map_or(Ok(()), |path| timeline.save_chrome_trace(path))
}
