//! Images on a real runtime: every type, transfers, fills, maps and copies.

use std::fmt::Debug;

use bytemuck::{Pod, Zeroable};
use cl_hl::{pixel::*, vector::Float4, *};
use cl_tests::{Feature, Fixture, offers, refused, setup};

type Px = [u8; 4];

const SHAPES: [ImageShape; 6] = [
    ImageShape::D1(7),
    ImageShape::D1Buffer(7),
    ImageShape::D1Array([7, 4]),
    ImageShape::D2([7, 5]),
    ImageShape::D2Array([7, 5, 3]),
    ImageShape::D3([7, 5, 4]),
];

fn with_images(test: impl FnOnce(&Fixture, &Queue) -> Result<()>) {
    let fixture = setup();
    if offers(Feature::Images, fixture.device.image_support().unwrap()) {
        test(&fixture, &fixture.queue).unwrap();
    } else {
        refused(Image::<Px>::zeroed(&fixture.queue, [1]), &["images"]);
    }
}

fn numbered(size: [usize; 3], seed: u8) -> Vec<Px> {
    (0..size.iter().product())
        .map(|i: usize| [i as u8, (i >> 8) as u8, (i >> 16) as u8, seed])
        .collect()
}

/// A box that touches neither end of an axis that has room.
fn inner(shape: ImageShape) -> ([usize; 3], [usize; 3]) {
    let origin = shape.extent().map(|len| usize::from(len > 1));
    (
        origin,
        shape
            .extent()
            .map(|len| if len > 3 { len - 2 } else { len.div_ceil(2) }),
    )
}

fn indices(origin: [usize; 3], size: [usize; 3], grid: [usize; 3]) -> Vec<usize> {
    let at = |i: usize| [i % size[0], i / size[0] % size[1], i / size[0] / size[1]];
    let index = |[x, y, z]: [usize; 3]| {
        ((z + origin[2]) * grid[1] + y + origin[1]) * grid[0] + x + origin[0]
    };
    (0..size.iter().product()).map(at).map(index).collect()
}

fn picked<P: Copy>(all: &[P], indices: &[usize]) -> Vec<P> {
    indices.iter().map(|&index| all[index]).collect()
}

fn replaced<P: Copy>(all: &[P], indices: &[usize], with: &[P]) -> Vec<P> {
    let mut all = all.to_vec();
    indices
        .iter()
        .zip(with)
        .for_each(|(&index, &pixel)| all[index] = pixel);
    all
}

fn round_trip(queue: &Queue, shape: ImageShape, form: u8) -> Result<()> {
    let (origin, size) = inner(shape);
    let (all, inside) = (
        numbered(shape.extent(), 1),
        indices(origin, size, shape.extent()),
    );
    let grid = [size[0] + 3, size[1] + 2, size[2]];
    let rect = Rect::new(size).at([2, 1]).within(grid);
    let (padded, used) = (numbered(grid, 2), indices([2, 1, 0], size, grid));
    let mut image = Image::zeroed(queue, shape)?;
    let (mut part, mut whole) = (padded.clone(), vec![[9; 4]; all.len()]);
    match form {
        0 => {
            queue.write_image(&mut image, &all)?;
            queue.read_image_rect(&image.region(origin, size)?, &mut part, rect)?;
            queue.write_image_rect(&mut image.region_mut(origin, size)?, &padded, rect)?;
            queue.read_image(&image, &mut whole)?;
        }
        1 => scope(|scope| {
            scope.write_image(queue, &mut image, &all)?;
            scope.read_image_rect(queue, &image.region(origin, size)?, &mut part, rect)?;
            scope.write_image_rect(queue, &mut image.region_mut(origin, size)?, &padded, rect)?;
            scope.read_image(queue, &image, &mut whole)
        })?,
        _ => {
            drop(queue.write_image_owned(&mut image, all.clone())?);
            let mut region = image.region_mut(origin, size)?;
            let first = queue.read_image_rect_owned(&region, part, rect)?;
            drop(queue.write_image_rect_owned(&mut region, padded.clone(), rect)?);
            whole = queue.read_image_owned(&image, whole)?.wait()?;
            part = first.wait()?;
        }
    }
    assert_eq!(
        part,
        replaced(&padded, &used, &picked(&all, &inside)),
        "{shape:?}, form {form}"
    );
    assert_eq!(
        whole,
        replaced(&all, &inside, &picked(&padded, &used)),
        "{shape:?}, form {form}"
    );
    Ok(())
}

#[test]
fn every_type_round_trips_with_padded_rows_and_a_sub_region() {
    with_images(|_, queue| {
        SHAPES
            .iter()
            .try_for_each(|&shape| (0..3).try_for_each(|form| round_trip(queue, shape, form)))
    });
}

#[test]
fn every_type_round_trips_in_staged_parts() {
    with_images(|fixture, queue| {
        // Parts of a row, runs of rows, and runs of slices.
        for chunk in [13, 64, 300] {
            fixture
                .context
                .set_transfer_route(TransferRoute::Staged { chunk });
            for shape in SHAPES {
                (0..3).try_for_each(|form| round_trip(queue, shape, form))?;
            }
        }
        Ok(())
    });
}

#[test]
fn a_large_image_takes_the_default_route() {
    with_images(|_, queue| {
        let pixels = numbered([2051, 2077, 1], 3);
        let image = Image::from_slice(queue, [2051, 2077], &pixels)?;
        assert!(queue.read_image_to_vec(&image)? == pixels);
        assert!(
            queue
                .read_image_owned(&image, vec![[0; 4]; pixels.len()])?
                .wait()?
                == pixels
        );
        Ok(())
    });
}

#[test]
fn fresh_images_are_zero_and_answer_queries() {
    with_images(|fixture, queue| {
        for shape in SHAPES {
            let len = shape.extent().iter().product();
            drop(Image::from_slice(
                queue,
                shape,
                &vec![Unorm([0xab_u8; 4]); len],
            )?);
            queue.finish()?;
            let image = Image::<Rgba8>::zeroed(queue, shape)?;
            assert_eq!(queue.read_image_to_vec(&image)?, vec![Unorm([0; 4]); len]);
            assert_eq!(
                (image.mem_type()?, image.width()?, image.element_size()?),
                (shape.mem_type(), 7, 4)
            );
            assert_eq!(
                (image.format()?, image.context()),
                (Rgba8::FORMAT, fixture.context.clone())
            );
            refused(image.gl_object_info(), &["GL"]);
        }
        Ok(())
    });
}

/// Returns whether the device has the format.
fn check_fill<P: Pixel + Debug>(queue: &Queue, shape: ImageShape, pixel: P) -> Result<bool> {
    let formats = queue
        .context()
        .supported_image_formats(shape.mem_type(), MemFlags::READ_WRITE)?;
    if !formats.contains(&P::FORMAT) {
        refused(
            Image::<P>::zeroed(queue, shape),
            &[&format!("{:?}", P::FORMAT)],
        );
        return Ok(false);
    }
    let ((origin, size), mut image) = (inner(shape), Image::<P>::zeroed(queue, shape)?);
    queue
        .after(&[])
        .fill_image(&mut image.region_mut(origin, size)?, pixel)?
        .wait()?;
    let found = queue.read_image_to_vec(&image)?;
    let inside = indices(origin, size, shape.extent());
    let expected = replaced(
        &vec![P::zeroed(); found.len()],
        &inside,
        &vec![pixel; inside.len()],
    );
    let bytes = |pixels: &[P]| bytemuck::cast_slice::<P, u8>(pixels).to_vec();
    assert!(
        bytes(&found) == bytes(&expected),
        "{shape:?}, {pixel:?}: {found:?}"
    );
    Ok(true)
}

#[test]
fn fills_are_exact_for_every_type_and_pixel() {
    with_images(|_, queue| {
        for shape in SHAPES {
            assert!(check_fill(queue, shape, [1u8, 2, 200, 255])?);
            assert!(check_fill(queue, shape, Unorm([1u8, 127, 128, 254]))?);
            assert!(check_fill(queue, shape, [1.5f32, -2.0, 0.0, 1e30])?);
        }
        let shape = ImageShape::D2([7, 5]);
        assert!(check_fill(queue, shape, [-128i8, -1, 0, 127])?);
        assert!(check_fill(queue, shape, [i16::MIN, -1, 300, i16::MAX])?);
        assert!(check_fill(queue, shape, [u16::MAX, 1, 300, 0])?);
        assert!(check_fill(queue, shape, [i32::MIN, -1, 1 << 20, i32::MAX])?);
        assert!(check_fill(queue, shape, [u32::MAX, 1, 1 << 31, 0])?);
        assert!(check_fill(
            queue,
            shape,
            Float4::from([f32::from_bits(0x7fa0_0001), -0.0, 1e-42, 1.0])
        )?);
        assert!(check_fill(queue, shape, Unorm([1u16, 0x7fff, 0xfffe, 3]))?);
        check_fill(queue, shape, Half([0x3c00u16, 0x7e01, 1, 0x8000]))?;
        check_fill(queue, shape, Snorm([-128i8, -127, 1, 127]))?;
        check_fill(queue, shape, Bgra8([1, 2, 3, 4]))?;
        check_fill(queue, shape, Srgba8([1, 2, 3, 4]))?;
        check_fill(queue, shape, Depth(0.25))?;
        check_fill(queue, shape, 0.25f32)?;
        check_fill(queue, shape, 200u8)?;
        check_fill(queue, shape, [-3i16, 4]).map(drop)
    });
}

#[test]
fn a_fill_larger_than_its_scratch_memory_covers_everything() {
    with_images(|_, queue| {
        check_fill(
            queue,
            ImageShape::D2([1100, 1000]),
            [-0.0f32, 1.0, 2.0, 3.0],
        )
        .map(|ran| assert!(ran))
    });
}

#[test]
fn maps_of_every_type_follow_the_drivers_pitches() {
    with_images(|_, queue| {
        for shape in SHAPES {
            let ((origin, size), all) = (inner(shape), numbered(shape.extent(), 1));
            let (inside, fresh) = (indices(origin, size, shape.extent()), numbered(size, 2));
            let mut image = Image::from_slice(queue, shape, &all)?;
            let seen: Vec<_> = queue.map_image(&image)?.rows().flatten().copied().collect();
            assert_eq!(seen, all, "{shape:?}");
            let mut region = image.region_mut(origin, size)?;
            let mut mapped = queue.map_image_mut(&mut region)?;
            assert_eq!(
                mapped.rows().flatten().copied().collect::<Vec<_>>(),
                picked(&all, &inside),
                "{shape:?}"
            );
            assert_eq!(
                (
                    mapped.extent(),
                    mapped.row(size[1], 0),
                    mapped.row(0, size[2])
                ),
                (size, None, None)
            );
            mapped
                .rows_mut()
                .flatten()
                .zip(&fresh)
                .for_each(|(pixel, new)| *pixel = *new);
            assert_eq!(
                mapped.row_mut(size[1] - 1, size[2] - 1).unwrap().last(),
                fresh.last()
            );
            mapped.unmap()?;
            assert_eq!(
                queue.read_image_to_vec(&image)?,
                replaced(&all, &inside, &fresh),
                "{shape:?}"
            );
        }
        Ok(())
    });
}

#[test]
fn a_forgotten_map_leaves_the_image_and_its_buffer_refusing_use() {
    with_images(|_, queue| {
        let mut image = Image::<Px>::zeroed(queue, ImageShape::D1Buffer(4))?;
        std::mem::forget(queue.map_image_mut(&mut image)?);
        refused(queue.read_image_to_vec(&image), &["mapped"]);
        refused(queue.map_image(&image), &["mapped"]);
        refused(queue.read_to_vec(&image.into_buffer()?), &["mapped"]);
        Ok(())
    });
}

#[test]
fn copies_reach_images_and_buffers_on_another_queue() {
    with_images(|fixture, queue| {
        let other = Queue::new(&fixture.context)?;
        for shape in SHAPES {
            let ((origin, size), all) = (inner(shape), numbered(shape.extent(), 1));
            let (inside, blank) = (
                indices(origin, size, shape.extent()),
                vec![[0; 4]; all.len()],
            );
            let (part, corner) = (picked(&all, &inside), indices([0; 3], size, shape.extent()));
            let (source, mut target) = (
                Image::from_slice(queue, shape, &all)?,
                Image::zeroed(queue, shape)?,
            );
            other.copy_image(
                &mut target.region_mut([0; 3], size)?,
                &source.region(origin, size)?,
            )?;
            assert_eq!(
                queue.read_image_to_vec(&target)?,
                replaced(&blank, &corner, &part),
                "{shape:?}"
            );

            let mut buffer = Buffer::zeroed(queue, 3 + part.len())?;
            other
                .copy_image_to_buffer(&mut buffer.slice_mut(3..)?, &source.region(origin, size)?)?;
            assert_eq!(
                queue.read_to_vec(&buffer)?,
                [&[[0; 4]; 3], &part[..]].concat(),
                "{shape:?}"
            );

            queue.fill_image(&mut target, [0; 4])?;
            other
                .copy_buffer_to_image(&mut target.region_mut(origin, size)?, &buffer.slice(3..)?)?;
            assert_eq!(
                queue.read_image_to_vec(&target)?,
                replaced(&blank, &inside, &part),
                "{shape:?}"
            );
        }
        let all = numbered([7, 5, 4], 1);
        let (volume, mut slice) = (
            Image::from_slice(queue, [7, 5, 4], &all)?,
            Image::zeroed(queue, [7, 5])?,
        );
        queue.copy_image(&mut slice, &volume.region([0, 0, 3], [7, 5, 1])?)?;
        assert_eq!(queue.read_image_to_vec(&slice)?, all[105..]);
        let mut line = Image::zeroed(queue, ImageShape::D1Buffer(7))?;
        queue.copy_image(&mut line, &slice.region([0, 4], [7, 1])?)?;
        queue.copy_image(&mut slice.region_mut([0], [7])?, &line)?;
        assert_eq!(queue.read_image_to_vec(&slice)?[..7], all[133..]);
        Ok(())
    });
}

#[test]
fn an_image_and_its_buffer_are_one_memory() {
    with_images(|fixture, queue| {
        let other = Queue::new(&fixture.context)?;
        let mut image = Image::over_buffer(Buffer::from_slice(queue, &numbered([9, 1, 1], 1))?)?;
        assert_eq!(other.read_image_to_vec(&image)?, numbered([9, 1, 1], 1));
        for round in 0..50 {
            queue.fill(&mut image.buffer_mut().unwrap(), [round; 4])?;
            assert_eq!(other.read_image_to_vec(&image)?, [[round; 4]; 9]);
            other.fill_image(&mut image, [!round; 4])?;
            assert_eq!(
                queue.read_to_vec(&image.buffer().unwrap())?,
                [[!round; 4]; 9]
            );
        }
        queue.write_image(&mut image, &[[5; 4]; 9])?;
        assert_eq!(other.read_to_vec(&image.into_buffer()?)?, [[5; 4]; 9]);
        refused(Image::<Px>::zeroed(queue, [2])?.into_buffer(), &["buffer"]);
        Ok(())
    });
}

#[test]
fn a_2d_image_lies_over_a_buffer_where_the_device_allows() {
    with_images(|fixture, queue| {
        let pitch = fixture.device.image_pitch_alignment().unwrap_or(0).max(8) as usize;
        let all = numbered([pitch, 3, 1], 1);
        let buffer = || Buffer::from_slice(queue, &all);
        let made = Image::over_buffer_2d(buffer()?, [5, 3], pitch);
        if !offers(
            Feature::ImagesOverBuffers2d,
            fixture.device.has_extension("cl_khr_image2d_from_buffer"),
        ) {
            let failure = made.unwrap_err();
            assert!(failure.to_string().contains("cl_khr_image2d_from_buffer"));
            assert_eq!(queue.read_to_vec(&failure.value.unwrap())?, all);
            return Ok(());
        }
        let (mut image, inside) = (made?, indices([0; 3], [5, 3, 1], [pitch, 3, 1]));
        assert_eq!(queue.read_image_to_vec(&image)?, picked(&all, &inside));
        assert_eq!(
            queue.map_image(&image)?.row(2, 0),
            Some(&all[2 * pitch..][..5])
        );
        queue.fill_image(&mut image, [7; 4])?;
        assert_eq!(
            queue.read_to_vec(&image.into_buffer()?)?,
            replaced(&all, &inside, &[[7; 4]; 15])
        );
        refused(
            Image::over_buffer_2d(buffer()?, [5, 4], pitch),
            &["past a length"],
        );
        refused(
            Image::over_buffer_2d(buffer()?, [pitch + 1, 1], pitch),
            &["does not lie within"],
        );
        Ok(())
    });
}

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
            &["source has 5", "6"],
        );
        refused(
            queue.read_image(&image, &mut [[1; 4]; 5]),
            &["source has 6", "5"],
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
