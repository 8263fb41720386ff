use cl_hl::{Buffer, Context, Device, Program, Queue};

pub(crate) fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let mut saxpy = Program::build(&context, super::KERNELS)?.kernel("saxpy")?;
    let x = Buffer::from_slice(&queue, &[1.0f32; 1024])?;
    let mut y = Buffer::<f32>::zeroed(&queue, 1024)?;
    // SAFETY: work-item i touches element i of both buffers.
    unsafe { saxpy.launch(&queue, 1024, (&mut y, &x, 2.0f32))? };
    assert_eq!(queue.read_to_vec(&y)?, [2.0; 1024]);
    Ok(())
}
