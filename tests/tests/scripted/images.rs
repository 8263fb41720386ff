//! Images, samplers and rectangles on devices that no real runtime is, and under faults.

use bytemuck::{Pod, Zeroable};
use cl_hl::{cl_core::cl_sys::*, pixel::Unorm, *};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, DeviceConfig, Driver, Which, sweep},
};

fn queue_of(driver: &Driver) -> Result<Queue> {
    Ok(Fixture::scripted(driver)?.queue)
}

#[test]
fn on_nvidia_a_line_over_a_buffer_reaches_a_layer_through_another_image() -> Result<()> {
    let driver = Driver::new(Config {
        name: "NVIDIA CUDA".into(),
        ..Config::default()
    });
    let queue = queue_of(&driver)?;
    let mut array = Image::<[u8; 4]>::zeroed(&queue, ImageShape::D1Array([8, 3]))?;
    let mut line = Image::over_buffer(Buffer::from_slice(&queue, &[[7u8; 4]; 8])?)?;
    driver.take_calls();
    queue.copy_image(&mut array.region_mut([0, 2], [8, 1])?, &line)?;
    queue.copy_image(&mut line, &array.region([0, 1], [8, 1])?)?;
    let calls = driver.take_calls();
    assert_eq!(
        calls
            .iter()
            .filter(|&&it| it == "clEnqueueCopyImage")
            .count(),
        2
    );
    assert_eq!(queue.read_image_to_vec(&array)?[16..], [[7; 4]; 8]);
    assert_eq!(queue.read_image_to_vec(&line)?, [[0; 4]; 8]);
    Ok(())
}

#[test]
fn a_vendors_format_is_listed_by_its_numbers_among_the_others() -> Result<()> {
    let list = |driver: Driver| {
        queue_of(&driver)?
            .context()
            .supported_image_formats(MemObjectType::Image2d, MemFlags::READ_WRITE)
    };
    let usual = list(Driver::new(Config::default()))?;
    let extra_formats = vec![cl_image_format {
        image_channel_order: 0x4076,
        image_channel_data_type: 0x4242,
    }];
    let all = list(Driver::new(Config {
        extra_formats,
        ..Config::default()
    }))?;
    let vendors = ImageFormat {
        order: ChannelOrder::Other(0x4076),
        data_type: ChannelType::Other(0x4242),
    };
    assert!(usual.contains(&Rgba8::FORMAT));
    assert_eq!(all, [usual, vec![vendors]].concat());
    Ok(())
}

#[test]
fn a_device_without_images_is_not_asked_for_any() -> Result<()> {
    let driver = Driver::new(Config::with_device(DeviceConfig {
        images: false,
        ..DeviceConfig::default()
    }));
    let queue = queue_of(&driver)?;
    let (context, words) = (queue.context(), ["Scripted device", "images"]);
    refused(Image::<Rgba8>::zeroed(&queue, [1]), &words);
    refused(
        Image::over_buffer(Buffer::<Rgba8>::zeroed(&queue, 1)?),
        &words,
    );
    refused(
        Sampler::new(context, AddressingMode::Clamp, FilterMode::Nearest),
        &words,
    );
    assert_eq!(
        context.supported_image_formats(MemObjectType::Image2d, MemFlags::READ_ONLY)?,
        []
    );
    assert!(
        !driver
            .calls()
            .iter()
            .any(|call| call.contains("Image") || call.contains("Sampler"))
    );
    Ok(())
}

#[test]
fn properties_reach_a_new_driver_and_never_an_old_one() -> Result<()> {
    let (name, value) = (CL_SAMPLER_MIP_FILTER_MODE_KHR, u64::from(CL_FILTER_LINEAR));
    // SAFETY: the scripted driver only keeps the properties.
    let (images, samplers) = unsafe {
        let samplers = Sampler::builder(AddressingMode::Repeat, FilterMode::Linear).normalized();
        (
            ImageBuilder::new().property(0x4300, 5),
            samplers.property(name, value),
        )
    };
    let new = Driver::new(Config::default());
    let queue = queue_of(&new)?;
    assert_eq!(
        images.zeroed::<Rgba8>(&queue, [2, 2])?.properties()?,
        [0x4300, 5, 0]
    );
    let sampler = samplers.build(queue.context())?;
    assert!(sampler.properties()?.ends_with(&[name, value, 0]));
    assert_eq!(
        (sampler.addressing_mode()?, sampler.normalized_coords()?),
        (AddressingMode::Repeat, true)
    );

    let old = Driver::new(Config::with_device(DeviceConfig {
        version: (1, 2),
        ..DeviceConfig::default()
    }));
    let queue = queue_of(&old)?;
    refused(images.zeroed::<Rgba8>(&queue, [2, 2]), &["3.0", "1.2"]);
    refused(samplers.build(queue.context()), &["2.0", "1.2"]);
    assert!(
        !old.calls()
            .iter()
            .any(|call| call.ends_with("WithProperties"))
    );
    Ok(())
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct Nothing(());

impl Pixel for Nothing {
    const FORMAT: ImageFormat = Rgba8::FORMAT;
}

#[test]
fn a_pixel_of_no_size_is_refused() -> Result<()> {
    let driver = Driver::new(Config::default());
    refused(
        Image::from_slice(&queue_of(&driver)?, [2], &[Nothing(()); 2]),
        &["4 bytes", "has 0"],
    );
    driver.assert_clean();
    Ok(())
}

#[test]
fn a_pooled_buffer_under_an_image_is_not_lent_again_after_into_raw() -> Result<()> {
    let driver = Driver::new(Config::default());
    let queue = queue_of(&driver)?;
    let pool = queue.context().pool();
    let raw = Image::over_buffer(pool.zeroed::<[u8; 4]>(&queue, 64)?)?.into_raw();
    let mut next = pool.zeroed::<[u8; 4]>(&queue, 64)?;
    queue.fill(&mut next, [1; 4])?;
    // SAFETY: the reference is ours, and no command is pending.
    let image = unsafe { Image::<[u8; 4]>::from_raw(raw) }?;
    assert_eq!(queue.read_image_to_vec(&image)?, [[0; 4]; 64]);
    Ok(())
}

#[test]
fn every_call_of_an_image_scenario_may_fail() {
    sweep("images", Config::deferred(), |driver| {
        let queue = queue_of(driver)?;
        let (other, pixels) = (
            Queue::new(queue.context())?,
            [1, 2, 3, 4].map(|i| Unorm([i; 4])),
        );
        let source: Image<Rgba8> = Image::from_slice(&queue, [2, 2], &pixels)?;
        let mut image = Image::zeroed(&queue, [2, 2])?;
        other.copy_image(&mut image, &source)?;
        queue.fill_image(&mut image.region_mut([0], [1])?, Unorm([9; 4]))?;
        let mut mapped = other.map_image_mut(&mut image)?;
        mapped.rows_mut().for_each(|row| row[1] = Unorm([8; 4]));
        mapped.unmap()?;
        let mut buffer = Buffer::zeroed(&queue, 4)?;
        queue.copy_image_to_buffer(&mut buffer, &image)?;
        let line = Image::over_buffer(buffer)?;
        assert_eq!(
            other.read_image_to_vec(&line)?,
            [9, 8, 3, 8].map(|i| Unorm([i; 4]))
        );

        let text = "kernel void f(read_only image2d_t image, sampler_t sampler) {}";
        let mut kernel = Program::build(queue.context(), text)?.kernel("f")?;
        let sampler = Sampler::new(queue.context(), AddressingMode::Clamp, FilterMode::Linear)?;
        // SAFETY: the kernel does nothing.
        unsafe { kernel.launch(&queue, 1, (&image, &sampler)) }?;
        queue.finish()
    });
}

#[test]
fn every_call_of_a_rectangle_or_image_transfer_may_fail() {
    for route in [TransferRoute::Direct, TransferRoute::Staged { chunk: 8 }] {
        sweep(
            &format!("rectangles and images, {route:?}"),
            Config::deferred(),
            |driver| {
                let queue = queue_of(driver)?;
                queue.context().set_transfer_route(route);
                let (data, rect) = ([1u32, 2, 0, 3, 4], Rect::new([2, 2]).within([3]));
                let (mut buffer, mut out) = (Buffer::zeroed(&queue, 9)?, [0; 4]);
                let (mut front, mut back) = buffer.split_at_mut(5)?;
                queue.write_rect(&mut back, [2, 2], &data, rect)?;
                queue.copy_rect(&mut front, rect, &back, [2, 2])?;
                scope(|scope| scope.read_rect(&queue, &buffer, rect, &mut out, [2, 2]))?;
                assert_eq!(out, [1, 2, 3, 4]);
                let mut image = Image::zeroed(&queue, [2, 2])?;
                queue
                    .write_image_rect_owned(&mut image, data, rect)?
                    .wait()?;
                assert_eq!(queue.read_image_to_vec(&image)?, [1, 2, 3, 4]);
                Ok::<_, Error>(())
            },
        );
    }
}

#[test]
fn rectangles_and_copies_that_the_driver_refuses_arrive_all_the_same() {
    sweep(
        "refused rectangles and image copies",
        Config {
            name: "NVIDIA CUDA".into(),
            ..Config::deferred()
        },
        |driver| {
            for name in [
                "clEnqueueReadBufferRect",
                "clEnqueueWriteBufferRect",
                "clEnqueueCopyBufferRect",
            ] {
                driver.fail_call(Which::Every(name), CL_INVALID_VALUE);
            }
            let queue = queue_of(driver)?;
            let (data, size) = ([1u32, 2, 3, 4, 5, 6], [1, 3, 2]);
            let rect = Rect::new(size).at([1]).within([2, 4]);
            let (mut spread, mut packed) =
                (Buffer::zeroed(&queue, 14)?, Buffer::zeroed(&queue, 6)?);
            queue.write_rect(&mut spread, rect, &data, size)?;
            assert_eq!(
                queue.read_to_vec(&spread)?,
                [0, 1, 0, 2, 0, 3, 0, 0, 0, 4, 0, 5, 0, 6]
            );
            assert_eq!(
                queue.read_rect_owned(&spread, rect, [0; 6], size)?.wait()?,
                data
            );
            queue.copy_rect(&mut packed, size, &spread, rect)?;
            let mut hidden = ImageBuilder::new()
                .flags(MemFlags::HOST_NO_ACCESS)
                .zeroed(&queue, ImageShape::D1Array([4, 2]))?;
            queue.copy_buffer_to_image(&mut hidden.region_mut([1, 0], [3, 2])?, &packed)?;
            let mut out = Buffer::zeroed(&queue, 8)?;
            let (after, part) = (queue.after(&[]), hidden.region([0, 1], [4, 1])?);
            after.copy_image_to_buffer(&mut out, &hidden)?.wait()?;
            assert_eq!(queue.read_to_vec(&out)?, [0, 1, 2, 3, 0, 4, 5, 6]);
            after
                .copy_image_to_buffer(&mut out.slice_mut(..4)?, &part)?
                .wait()?;
            assert_eq!(queue.read_to_vec(&out)?, [0, 4, 5, 6, 0, 4, 5, 6]);
            Ok::<_, Error>(())
        },
    );
}
