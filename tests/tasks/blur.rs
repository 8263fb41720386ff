use cl_hl::{AddressingMode, Context, Device, FilterMode, Image, Program, Queue, Sampler};

pub(crate) fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let mut blur = Program::build(&context, super::IMAGE_KERNELS)?.kernel("blur")?;
    let sampler = Sampler::new(&context, AddressingMode::ClampToEdge, FilterMode::Nearest)?;
    let sharp = Image::from_slice(&queue, [2, 1], &[[0.0f32; 4], [4.0; 4]])?;
    let mut soft = Image::<[f32; 4]>::zeroed(&queue, [2, 1])?;
    // SAFETY: each work-item writes its own pixel, and the sampler clamps its reads.
    unsafe { blur.launch(&queue, [2, 1], (&mut soft, &sharp, &sampler))? };
    assert_eq!(queue.read_image_to_vec(&soft)?, [[1.0; 4], [3.0; 4]]);
    Ok(())
}
