//! Fills, maps, copies, and images over buffers.

use std::fmt::Debug;

use cl_hl::vector::Float4;
use cl_hl::{pixel::*, *};

use super::*;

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
