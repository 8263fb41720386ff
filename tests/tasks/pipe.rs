use cl_hl::{Buffer, Context, Device, Pipe, Program, Queue};

pub(crate) fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let builder = Program::builder(super::PIPE_KERNELS).options("-cl-std=CL2.0");
    let program = builder.build(&context)?;
    let (mut produce, mut consume) = (program.kernel("produce")?, program.kernel("consume")?);
    let mut pipe = Pipe::<u32>::with_capacity(&context, 100)?;
    let mut out = Buffer::<u32>::zeroed(&queue, 100)?;
    // SAFETY: one kernel fills the pipe, and the other empties it into as many elements.
    unsafe {
        produce.launch(&queue, 100, (&mut pipe,))?;
        consume.launch(&queue, 100, (&mut pipe, &mut out))?;
    }
    assert_eq!(queue.read_to_vec(&out)?.iter().sum::<u32>(), 4950);
    Ok(())
}
