use cl_hl::{Buffer, Context, Device, Queue, algorithms};

pub(crate) fn main() -> cl_hl::Result<()> {
    let queue = Queue::new(&Context::new(&Device::best()?)?)?;
    let values = Buffer::from_slice(&queue, &vec![0.5f32; 1_000_000])?;
    assert_eq!(algorithms::sum(&queue, &values)?, 500_000.0);
    Ok(())
}
