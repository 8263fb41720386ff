//! Images whose format is known only at run time.

use cl_hl::*;
use cl_tests::refused;

use super::{Px, SHAPES, indices, inner, numbered, picked, replaced, with_images};

fn bytes(pixels: &[Px]) -> &[u8] {
    pixels.as_flattened()
}

#[test]
fn a_hosts_image_of_any_type_is_adopted_and_copied_to_and_from_bytes() {
    with_images(|_, queue| {
        for shape in SHAPES {
            let (pixels, (origin, size)) = (numbered(shape.extent(), 1), inner(shape));
            let raw = Image::from_slice(queue, shape, &pixels)?.into_raw();
            queue.finish()?;
            // SAFETY: the handle brings its reference, and is idle.
            let mut image = unsafe { UntypedImage::from_raw(raw) }?;
            assert_eq!(
                (image.shape(), image.pixel_size(), image.format()?),
                (shape, 4, Px::FORMAT)
            );
            assert_eq!(queue.read_image_to_vec(&image)?, bytes(&pixels));

            let (inside, patch) = (indices(origin, size, shape.extent()), numbered(size, 2));
            let mut buffer = Buffer::<u8>::zeroed(queue, 4 * patch.len())?;
            queue.copy_image_to_buffer(&mut buffer, &image.region(origin, size)?)?;
            assert_eq!(
                queue.read_to_vec(&buffer)?,
                bytes(&picked(&pixels, &inside))
            );
            queue.write_image(&mut image.region_mut(origin, size)?, bytes(&patch))?;
            let expected = replaced(&pixels, &inside, &patch);
            let rows = Vec::from_iter(queue.map_image(&image)?.rows().flatten().copied());
            assert_eq!(rows, bytes(&expected), "{shape:?}");
            queue.copy_buffer_to_image(&mut image.region_mut(origin, size)?, &buffer)?;
            assert_eq!(queue.read_image_to_vec(&image.into_typed::<Px>()?)?, pixels);
        }
        Ok(())
    });
}

#[test]
fn every_format_of_the_device_starts_as_zeros_and_keeps_its_bytes() {
    with_images(|f, queue| {
        let formats =
            (f.context).supported_image_formats(MemObjectType::Image2d, MemFlags::READ_WRITE)?;
        assert!(!formats.is_empty());
        for format in formats {
            let mut image = UntypedImage::zeroed(queue, format, [4, 3])?;
            let len = 12 * image.pixel_size();
            assert_eq!(queue.read_image_to_vec(&image)?, vec![0; len], "{format:?}");
            let data = Vec::from_iter((0..len).map(|index| (index % 59) as u8));
            queue.write_image(&mut image, &data)?;
            assert_eq!(queue.read_image_to_vec(&image)?, data, "{format:?}");
            queue.fill_image(&mut image, 3)?;
            assert_eq!(queue.read_image_to_vec(&image)?, vec![3; len], "{format:?}");
        }
        Ok(())
    });
}

#[test]
fn a_rectangle_of_host_memory_counts_bytes() {
    with_images(|_, queue| {
        let mut image = UntypedImage::zeroed(queue, Px::FORMAT, [1, 2])?;
        let padded = [1, 2, 3, 4, 0, 0, 0, 0, 5, 6, 7, 8];
        queue.write_image_rect(&mut image, &padded, Rect::new([4, 2]).within([8]))?;
        assert_eq!(queue.read_image_to_vec(&image)?, [1, 2, 3, 4, 5, 6, 7, 8]);
        let mut out = [0; 10];
        queue.read_image_rect(&image, &mut out, Rect::new([4, 2]).at([1, 0]).within([5]))?;
        assert_eq!(out, [0, 1, 2, 3, 4, 0, 5, 6, 7, 8]);
        Ok(())
    });
}

#[test]
fn a_wrong_length_or_format_is_refused_and_loses_nothing() {
    with_images(|_, queue| {
        let mut image = UntypedImage::from(Image::from_slice(queue, [2, 1], &[[7u8; 4]; 2])?);
        refused(queue.write_image(&mut image, &[0; 2]), &["2", "8"]);
        refused(image.region([2, 0], [1, 1]), &["2"]);
        let other = UntypedImage::zeroed(queue, Rgba8::FORMAT, [2, 1])?;
        refused(
            queue.copy_image(&mut image, &other),
            &["UnormInt8", "UnsignedInt8"],
        );
        refused(
            UntypedImage::zeroed(queue, Px::FORMAT, ImageShape::D1Buffer(1)),
            &["over_buffer"],
        );
        let refusal = image.into_typed::<Rgba8>().unwrap_err();
        refused(Err::<(), _>(refusal.error), &["UnormInt8", "UnsignedInt8"]);
        assert_eq!(queue.read_image_to_vec(&*refusal.value.unwrap())?, [7; 8]);
        Ok(())
    });
}

#[test]
fn a_kernel_reads_and_writes_one_and_its_type_is_checked() {
    with_images(|f, queue| {
        let source = "kernel void swap(write_only image2d_t to, read_only image2d_t from) {
            int2 at = (int2)(get_global_id(0), 0);
            write_imageui(to, at, read_imageui(from, at).wzyx);
        }";
        let mut swap = Program::build(&f.context, source)?.kernel("swap")?;
        let from = UntypedImage::from(Image::from_slice(queue, [1, 1], &[[1u8, 2, 3, 4]])?);
        let mut to = UntypedImage::zeroed(queue, from.format()?, [1, 1])?;
        let line = UntypedImage::zeroed(queue, from.format()?, [1])?;
        // SAFETY: the one work-item touches the one pixel of each image.
        unsafe {
            refused(
                swap.launch(queue, 1, (&mut to, &line)),
                &["`from`", "image2d_t"],
            );
            refused(swap.launch(queue, 1, (&to, &from)), &["`to`"]);
            swap.launch(queue, 1, (&mut to, &from))?;
        }
        assert_eq!(queue.read_image_to_vec(&to)?, [4, 3, 2, 1]);
        Ok(())
    });
}
