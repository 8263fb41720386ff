//! Computes `y += a * x` on the best device.

use cl_hl::{Buffer, Context, Device, Program, Queue};

const SOURCE: &str = "kernel void saxpy(global float* y, global const float* x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let mut saxpy = Program::build(&context, SOURCE)?.kernel("saxpy")?;

    let x = Buffer::from_slice(&queue, &[1.0f32; 1024])?;
    let mut y = Buffer::<f32>::zeroed(&queue, 1024)?;
    // SAFETY: work-item i touches element i of two 1024-element buffers.
    unsafe { saxpy.launch(&queue, 1024, (&mut y, &x, 2.0f32))? };

    assert_eq!(queue.read_to_vec(&y)?, [2.0; 1024]);
    println!("saxpy is right on {}", queue.device().name()?);
    Ok(())
}
