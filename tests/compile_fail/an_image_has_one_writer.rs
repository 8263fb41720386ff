use cl_hl::*;

fn written_while_mapped(queue: &Queue, image: &mut Image<f32>) -> Result<usize> {
    let mapped = queue.map_image(image)?;
    queue.fill_image(image, 0.0)?; //~ E0502
    Ok(mapped.rows().count())
}

fn row_after_the_unmap(queue: &Queue, image: &Image<f32>) -> Result<f32> {
    let mapped = queue.map_image(image)?;
    let row = mapped.row(0, 0).unwrap();
    mapped.unmap()?; //~ E0505
    Ok(row[0])
}

fn copied_into_its_own_buffer(queue: &Queue, image: &mut Image<f32>) -> Result<()> {
    queue.copy_image_to_buffer(&mut image.buffer_mut().unwrap(), image) //~ E0502
}

fn pixels_freed_in_the_scope(queue: &Queue, image: &mut Image<f32>) -> Result<()> {
    scope(|scope| {
        let pixels = vec![0.0];
        scope.write_image(queue, image, &pixels) //~ E0597
    })
}

fn main() {}
