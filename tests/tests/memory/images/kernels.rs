//! Images and samplers as kernel arguments.

use cl_hl::{pixel::Unorm, *};
use cl_tests::{Feature, offers, refused, setup};

const SOURCE: &str = "
#define COPY(name, type, at) kernel void name(write_only type out, read_only type in) { \
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2); \
    write_imageui(out, at, read_imageui(in, at) + 1); }
COPY(d1, image1d_t, x)
COPY(d1_buffer, image1d_buffer_t, x)
COPY(d1_array, image1d_array_t, ((int2)(x, y)))
COPY(d2, image2d_t, ((int2)(x, y)))
COPY(d2_array, image2d_array_t, ((int4)(x, y, z, 0)))

kernel void d3(global uchar4* out, read_only image3d_t in) {
    int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
    out[(at.z * 3 + at.y) * 4 + at.x] = convert_uchar4(read_imageui(in, at));
}

kernel void sample(global float* out, read_only image2d_t in, sampler_t sampler, float x) {
    *out = read_imagef(in, sampler, (float2)(x, 0.5f)).x;
}

kernel void reverse(global float* out, local float* tile, global const float* bias, read_only image2d_t in) {
    int x = get_local_id(0);
    tile[x] = read_imagef(in, (int2)(x, 0)).x;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[x] = tile[3 - x] + (bias ? *bias : 0.0f);
}";

#[test]
fn kernels_take_images_and_samplers() -> Result<()> {
    let fixture = setup();
    if offers(Feature::Images, fixture.device.image_support()?) {
        let program = Program::build(&fixture.context, SOURCE)?;
        every_type_is_read_and_written(&fixture.queue, &program)?;
        samplers_filter_and_address(&fixture.queue, &program)?;
        local_memory_a_null_buffer_and_an_image_go_together(&fixture.queue, &program)?;
        wrong_images_and_samplers_are_refused(&fixture.queue, &program)?;
    }
    Ok(())
}

fn every_type_is_read_and_written(queue: &Queue, program: &Program) -> Result<()> {
    let pixels = |len: usize, first: u8| (first..).take(len).map(|i| [i; 4]).collect::<Vec<_>>();
    let mut ballast = Buffer::<u32>::zeroed(queue, 1 << 20)?;
    for (name, shape) in [
        ("d1", ImageShape::D1(4)),
        ("d1_buffer", ImageShape::D1Buffer(4)),
        ("d1_array", ImageShape::D1Array([4, 3])),
        ("d2", ImageShape::D2([4, 3])),
        ("d2_array", ImageShape::D2Array([4, 3, 2])),
    ] {
        let len = shape.extent().iter().product();
        let input = Image::from_slice(queue, shape, &pixels(len, 0))?;
        let mut output = Image::<[u8; 4]>::zeroed(queue, shape)?;
        // The kernel is still waiting for this when its input is dropped.
        queue.fill(&mut ballast, 1)?;
        // SAFETY: there is one work-item for each pixel.
        unsafe {
            program
                .kernel(name)?
                .launch(queue, shape.extent(), (&mut output, &input))?
        };
        drop(input);
        assert_eq!(queue.read_image_to_vec(&output)?, pixels(len, 1), "{name}");
        if let Some(buffer) = output.buffer() {
            assert_eq!(queue.read_to_vec(&buffer)?, pixels(len, 1));
        }
    }
    let input = Image::from_slice(queue, [4, 3, 2], &pixels(24, 0))?;
    let mut output = Buffer::<[u8; 4]>::zeroed(queue, 24)?;
    // SAFETY: there is one work-item for each pixel and element.
    unsafe {
        program
            .kernel("d3")?
            .launch(queue, [4, 3, 2], (&mut output, &input))?
    };
    assert_eq!(queue.read_to_vec(&output)?, pixels(24, 0));
    Ok(())
}

fn ramp(queue: &Queue) -> Result<Image<[f32; 4]>> {
    Image::from_slice(queue, [4, 1], &[[10.0; 4], [20.0; 4], [30.0; 4], [40.0; 4]])
}

fn samplers_filter_and_address(queue: &Queue, program: &Program) -> Result<()> {
    use {AddressingMode::*, FilterMode::*};
    let (context, mut kernel) = (queue.context(), program.kernel("sample")?);
    let (image, mut out) = (ramp(queue)?, Buffer::<f32>::zeroed(queue, 1)?);
    let mut ballast = Buffer::<u32>::zeroed(queue, 1 << 20)?;
    for (sampler, x, expected) in [
        (Sampler::new(context, ClampToEdge, Nearest)?, 9.0f32, 40.0),
        (Sampler::new(context, Clamp, Nearest)?, 9.0, 0.0),
        (Sampler::new(context, ClampToEdge, Linear)?, 2.0, 25.0),
        (
            Sampler::builder(Repeat, Nearest)
                .normalized()
                .build(context)?,
            1.375,
            20.0,
        ),
        (
            Sampler::builder(MirroredRepeat, Nearest)
                .normalized()
                .build(context)?,
            1.375,
            30.0,
        ),
    ] {
        // The kernel is still waiting for this when its sampler is dropped.
        queue.fill(&mut ballast, 1)?;
        // SAFETY: one work-item writes one element, and each sampler covers any coordinate.
        unsafe { kernel.launch(queue, 1, (&mut out, &image, &sampler, x))? };
        drop(sampler);
        let _successor = Sampler::builder(Repeat, Linear)
            .normalized()
            .build(context)?;
        assert_eq!(queue.read_to_vec(&out)?, [expected]);
    }
    let colour = Image::from_slice(queue, [1, 1], &[Unorm([255u8, 0, 0, 0])])?;
    let sampler = Sampler::new(context, ClampToEdge, Nearest)?;
    // SAFETY: as above.
    unsafe { kernel.launch(queue, 1, (&mut out, &colour, &sampler, 0.5f32))? };
    assert_eq!(queue.read_to_vec(&out)?, [1.0]);
    Ok(())
}

fn local_memory_a_null_buffer_and_an_image_go_together(
    queue: &Queue,
    program: &Program,
) -> Result<()> {
    let (mut kernel, image) = (program.kernel("reverse")?, ramp(queue)?);
    let mut out = Buffer::<f32>::zeroed(queue, 4)?;
    let mut launch = |tile| {
        let args = (&mut out, Local::<f32>::new(tile), Null, &image);
        // SAFETY: one group of four work-items touches four elements of each argument.
        unsafe { kernel.launch(queue, NdRange::new([4]).local([4]), args) }
    };
    launch(4)?;
    refused(
        launch(queue.device().local_mem_size()? as usize),
        &["local", "limit"],
    );
    assert_eq!(queue.read_to_vec(&out)?, [40.0, 30.0, 20.0, 10.0]);
    Ok(())
}

fn wrong_images_and_samplers_are_refused(queue: &Queue, program: &Program) -> Result<()> {
    let (mut copy, mut sample) = (program.kernel("d2")?, program.kernel("sample")?);
    let image = |flags| {
        ImageBuilder::new()
            .flags(flags)
            .zeroed::<[u8; 4]>(queue, [1, 1])
    };
    let (mut plain, input) = (image(MemFlags::READ_WRITE)?, image(MemFlags::READ_ONLY)?);
    let (line, mut out) = (
        Image::<[u8; 4]>::zeroed(queue, [1])?,
        Buffer::<f32>::zeroed(queue, 1)?,
    );
    let other = Context::new(queue.device())?;
    let foreign = Image::<[u8; 4]>::zeroed(&Queue::new(&other)?, [1, 1])?;
    let sampler = Sampler::new(&other, AddressingMode::Clamp, FilterMode::Nearest)?;
    // SAFETY: each launch is refused.
    unsafe {
        refused(
            copy.launch(queue, 1, (&plain, &input)),
            &["write_only image2d_t", "`&`"],
        );
        refused(
            copy.launch(queue, 1, (&mut plain, &line)),
            &["image2d_t", "Image1d"],
        );
        refused(
            copy.launch(queue, 1, (&mut plain, &out)),
            &["image2d_t", "buffer"],
        );
        refused(
            copy.launch(queue, 1, (&mut plain, &foreign)),
            &["another context"],
        );
        refused(
            copy.launch(queue, 1, (&mut image(MemFlags::READ_ONLY)?, &input)),
            &["READ_ONLY"],
        );
        refused(
            copy.launch(queue, 1, (&mut plain, &image(MemFlags::WRITE_ONLY)?)),
            &["WRITE_ONLY"],
        );
        refused(
            sample.launch(queue, 1, (&mut out, &input, &sampler, 0f32)),
            &["sampler", "another context"],
        );
        refused(
            sample.launch(queue, 1, (&mut out, &input, 0u64, 0f32)),
            &["sampler_t", "u64"],
        );
        refused(
            sample.launch(queue, 1, (&mut plain, &input, &sampler, 0f32)),
            &["float*", "Image2d"],
        );
    }
    Ok(())
}

#[test]
fn samplers_answer_queries_and_balance_their_references() -> Result<()> {
    let fixture = setup();
    if !offers(Feature::Images, fixture.device.image_support()?) {
        return Ok(());
    }
    let context = &fixture.context;
    refused(
        Sampler::new(context, AddressingMode::Repeat, FilterMode::Linear),
        &["Repeat", "normalized"],
    );
    let sampler = Sampler::new(context, AddressingMode::Clamp, FilterMode::Linear)?;
    assert_eq!(
        (sampler.addressing_mode()?, sampler.filter_mode()?),
        (AddressingMode::Clamp, FilterMode::Linear)
    );
    assert_eq!(
        (&sampler.context(), sampler.reference_count()?),
        (context, 1)
    );
    let raw = sampler.clone().into_raw();
    assert_eq!(sampler.reference_count()?, 2);
    // SAFETY: `raw` came with a reference, which only the second call takes over.
    let adopted = unsafe { [Sampler::from_raw_retained(raw)?, Sampler::from_raw(raw)?] };
    assert_eq!((&adopted[0], sampler.reference_count()?), (&sampler, 3));
    drop(adopted);
    assert_eq!(sampler.reference_count()?, 1);
    Ok(())
}
