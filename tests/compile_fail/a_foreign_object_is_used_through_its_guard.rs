use cl_hl::*;

fn without_acquiring(queue: &Queue, foreign: &mut Foreign<Buffer<u8>>) -> Result<()> {
    queue.fill(foreign, 0) //~ E0277
}

fn swapped_out(queue: &Queue, foreign: &mut Foreign<Buffer<u8>>, spare: &mut Buffer<u8>) -> Result<()> {
    let mut guard = queue.acquire(foreign)?;
    std::mem::swap(&mut *guard, spare); //~ E0596
    Ok(())
}

fn after_the_release(queue: &Queue, foreign: &mut Foreign<Buffer<u8>>) -> Result<Vec<u8>> {
    let guard = queue.acquire(foreign)?;
    let view = guard.slice(..)?;
    guard.release()?; //~ E0505
    queue.read_to_vec(&view)
}

fn main() {}
