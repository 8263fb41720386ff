//! Bad input, flags, raw handles and lifetimes.

use bytemuck::{Pod, Zeroable};
use cl_hl::{pixel::*, *};

use super::*;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct Illegal(u32);

impl Pixel for Illegal {
    const FORMAT: ImageFormat = ImageFormat {
        order: ChannelOrder::Rgb,
        data_type: ChannelType::Float,
    };
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
struct TooSmall(u32);

impl Pixel for TooSmall {
    const FORMAT: ImageFormat = <[f32; 4]>::FORMAT;
}

#[test]
fn bad_input_is_refused_with_its_values() {
    with_images(|fixture, queue| {
        refused(Image::<Illegal>::zeroed(queue, [2, 2]), &["Rgb", "Float"]);
        refused(
            Image::from_slice(queue, [1], &[TooSmall(0)]),
            &["16 bytes", "TooSmall"],
        );
        refused(
            Image::from_slice(queue, [2, 2], &[[0u8; 4]; 3]),
            &["3", "4"],
        );
        refused(
            Image::<Px>::zeroed(queue, [usize::MAX, 2]),
            &["width", "limit"],
        );
        refused(
            Image::<Px>::zeroed(queue, ImageShape::D2Array([1, 1, usize::MAX])),
            &["layers"],
        );
        let flags = ImageBuilder::new().flags(MemFlags::USE_HOST_PTR);
        refused(flags.zeroed::<Px>(queue, [1]), &["USE_HOST_PTR"]);

        let mut image = Image::<Px>::zeroed(queue, [3, 2])?;
        refused(
            queue.write_image(&mut image, &[[1; 4]; 5]),
            &["5 elements were given for 6"],
        );
        refused(
            queue.read_image(&image, &mut [[1; 4]; 5]),
            &["6 elements were given for 5"],
        );
        refused(
            queue.write_image_rect(&mut image, &[[1; 4]; 6], Rect::new([3, 2]).within([4])),
            &["element 6"],
        );
        refused(
            queue.write_image_rect(&mut image, &[[1; 4]; 6], [2, 3]),
            &["[2, 3, 1]", "[3, 2, 1]"],
        );
        refused(
            image.region([2, 0], [2, 1]),
            &["[2, 1, 1] at [2, 0, 0]", "[3, 2, 1]"],
        );
        refused(image.region([usize::MAX], [2]), &["does not lie within"]);
        refused(
            queue.copy_image(&mut image, &Image::zeroed(queue, [2, 3])?),
            &["[2, 3, 1]"],
        );
        refused(
            queue.copy_buffer_to_image(&mut image, &Buffer::zeroed(queue, 5)?),
            &["5", "6"],
        );
        let other = Queue::new(&Context::new(&fixture.device)?)?;
        refused(other.fill_image(&mut image, [1; 4]), &["another context"]);
        assert_eq!(queue.read_image_to_vec(&image)?, [[0; 4]; 6]);
        Ok(())
    });
}

#[test]
fn empty_images_and_regions_do_nothing() {
    with_images(|_, queue| {
        for shape in [
            ImageShape::D2([0, 3]),
            ImageShape::D1Buffer(0),
            ImageShape::D3([2, 2, 0]),
        ] {
            let mut image = Image::<Px>::from_slice(queue, shape, &[])?;
            queue.after(&[]).fill_image(&mut image, [1; 4])?.wait()?;
            queue.copy_image(&mut image, &Image::zeroed(queue, shape)?)?;
            assert_eq!(queue.map_image(&image)?.rows().flatten().count(), 0);
            assert!(queue.read_image_to_vec(&image)?.is_empty());
        }
        Ok(())
    });
}

#[test]
fn an_image_hidden_from_the_host_starts_with_its_pixels() {
    with_images(|_, queue| {
        let (builder, all) = (
            ImageBuilder::new().flags(MemFlags::HOST_NO_ACCESS),
            numbered([3, 2, 1], 1),
        );
        let (hidden, mut seen) = (
            builder.from_slice(queue, [3, 2], &all)?,
            Image::zeroed(queue, [3, 2])?,
        );
        refused(queue.read_image_to_vec(&hidden), &["HOST_NO_ACCESS"]);
        refused(queue.map_image(&hidden), &["HOST_NO_ACCESS"]);
        queue.copy_image(&mut seen, &hidden)?;
        assert_eq!(queue.read_image_to_vec(&seen)?, all);
        Ok(())
    });
}

#[test]
fn raw_handles_keep_the_shape_and_the_pixels() {
    with_images(|_, queue| {
        for shape in SHAPES {
            let all = numbered(shape.extent(), 1);
            let image = Image::from_slice(queue, shape, &all)?;
            queue.finish()?;
            let raw = image.into_raw();
            // SAFETY: the image is live and idle, and only one owner uses it at a time.
            let mut image = unsafe {
                refused(
                    Image::<Rgba8>::from_raw_retained(raw),
                    &["UnsignedInt8", "UnormInt8"],
                );
                Image::<Px>::from_raw(raw)?
            };
            assert_eq!(
                (image.shape(), queue.read_image_to_vec(&image)?),
                (shape, all)
            );
            queue.fill_image(&mut image.region_mut([0], [1])?, [9; 4])?;
            assert_eq!(
                queue.read_image_to_vec(&image)?[..2],
                [[9; 4], [1, 0, 0, 1]]
            );
        }
        // SAFETY: the buffer's reference is handed over.
        refused(
            unsafe { Image::<Px>::from_raw(Buffer::<Px>::zeroed(queue, 1)?.into_raw()) },
            &["Buffer", "not an image"],
        );
        Ok(())
    });
}

#[test]
fn image_types_are_send_and_sync() {
    fn both<T: Send + Sync>() {}
    both::<(
        Image<Px>,
        ImageBuilder,
        ImageShape,
        Region<Px>,
        RegionMut<Px>,
        Rect,
    )>();
    both::<(
        MappedImage<Px>,
        MappedImageMut<Px>,
        Sampler,
        SamplerBuilder,
        Rgba8,
    )>();
}

#[test]
fn an_image_may_be_dropped_while_commands_use_it() {
    with_images(|_, queue| {
        let mut ballast = Buffer::<u32>::zeroed(queue, 1 << 20)?;
        for shape in SHAPES {
            let all = numbered(shape.extent(), 1);
            let (mut image, mut out) = (Image::zeroed(queue, shape)?, vec![[0; 4]; all.len()]);
            queue.fill(&mut ballast, 1)?;
            scope(|scope| {
                scope.write_image(queue, &mut image, &all)?;
                scope.read_image(queue, &image, &mut out)?;
                drop(image);
                Ok(())
            })?;
            assert_eq!(out, all, "{shape:?}");
            let image = Image::from_slice(queue, shape, &all)?;
            let mapped = queue.map_image(&image)?;
            queue.fill(&mut ballast, 2)?;
            drop(mapped);
        }
        queue.finish()
    });
}

#[test]
fn an_image_is_ready_for_the_next_command_of_an_out_of_order_queue() {
    with_images(|fixture, _| {
        let properties = fixture
            .device
            .queue_on_host_properties()
            .unwrap_or_default();
        if !offers(
            Feature::OutOfOrder,
            properties.contains(QueueProperties::OUT_OF_ORDER_EXEC_MODE_ENABLE),
        ) {
            return Ok(());
        }
        // SAFETY: each command on an image waits for the last, by its event or by blocking.
        let queue = unsafe { Queue::builder(&fixture.context).out_of_order() }.build()?;
        let mut image = Image::<Rgba8>::zeroed(&queue, [300, 200])?;
        assert!(queue.read_image_to_vec(&image)? == [Unorm([0; 4]); 60_000]);
        let filled = queue.after(&[]).fill_image(&mut image, Unorm([3; 4]))?;
        assert!(queue.after(&[filled]).read_image_to_vec(&image)? == [Unorm([3; 4]); 60_000]);
        Ok(())
    });
}
