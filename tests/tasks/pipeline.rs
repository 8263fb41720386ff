use cl_hl::{Context, Device, Program, Stream};

pub(crate) fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let mut twice = Program::build(&context, super::KERNELS)?.kernel("twice")?;
    let (input, mut output) = (vec![3u32; 4096], vec![0u32; 4096]);
    let mut stream = Stream::new(&context)?.chunk_len(512);
    stream.run(&input, &mut output, |chunk| {
        // SAFETY: work-item i touches element i of both views.
        unsafe { twice.launch(chunk.queue, chunk.len, (chunk.output, chunk.input)) }
    })?;
    assert_eq!(output, [6; 4096]);
    Ok(())
}
