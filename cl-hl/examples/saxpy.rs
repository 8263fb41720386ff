//! Computes `y += a * x` on the best device.

use cl_hl::{Buffer, Context, Device, Queue};

const SOURCE: &str = "kernel void saxpy(global float* y, global const float* x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}";

cl_hl::kernels! {
    // SAFETY: work-item i touches element i of `y` and `x`.
    unsafe struct Kernels = SOURCE {
        safe fn saxpy(y: &mut [f32], x: &[f32], a: f32) over y.len() where x.len() == y.len();
    }
}

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let kernels = Kernels::new(&context)?;

    let x = Buffer::from_slice(&queue, &[1.0; 1024])?;
    let mut y = Buffer::zeroed(&queue, 1024)?;
    kernels.saxpy(&queue, &mut y, &x, 2.0)?;

    assert_eq!(queue.read_to_vec(&y)?, [2.0; 1024]);
    println!("saxpy is right on {}", queue.device().name()?);
    Ok(())
}
