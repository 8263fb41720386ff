//! Reads and writes, and what a fresh image holds.

use cl_hl::{pixel::*, *};

use super::*;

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
