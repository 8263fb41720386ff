use cl_hl::{Buffer, Queue, Result};

fn overlapping(queue: &Queue, buffer: &mut Buffer<u8>) -> Result<()> {
    queue.copy(&mut buffer.slice_mut(..2)?, &buffer.slice(1..3)?) //~ E0502
}

fn while_mapped(queue: &Queue, buffer: &mut Buffer<u8>) -> Result<u8> {
    let mapped = queue.map(buffer)?;
    queue.fill(buffer, 0)?; //~ E0502
    Ok(mapped[0])
}

fn while_mapped_for_writing(queue: &Queue, buffer: &mut Buffer<u8>) -> Result<u8> {
    let mapped = queue.map_mut(buffer)?;
    queue.read_to_vec(buffer)?; //~ E0502
    Ok(mapped[0])
}

fn after_the_guard(queue: &Queue, buffer: &Buffer<u8>) -> Result<u8> {
    let mapped = queue.map(buffer)?;
    let first = &mapped[0];
    drop(mapped); //~ E0505
    Ok(*first)
}

fn after_the_buffer(buffer: Buffer<u8>) -> Result<usize> {
    let view = buffer.slice(..)?;
    drop(buffer); //~ E0505
    Ok(view.len())
}

fn main() {}
