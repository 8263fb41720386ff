use cl_hl::{Buffer, Context, Device, Program, Queue};

#[tokio::main]
pub(crate) async fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let mut twice = Program::build(&context, super::KERNELS)?.kernel("twice")?;
    let x = Buffer::from_slice(&queue, &[3u32; 64])?;
    let mut y = Buffer::<u32>::zeroed(&queue, 64)?;
    // SAFETY: work-item i touches element i of both buffers.
    unsafe { twice.launch(&queue.after(&[]), 64, (&mut y, &x))? }.await?;
    assert_eq!(queue.read_owned(&y, vec![0; 64])?.await?, [6; 64]);
    Ok(())
}
