use cl_hl::{Buffer, Queue, Result};

fn read(queue: &Queue) -> Result<Buffer<u8>> {
    Buffer::<u8>::uninit(queue.context(), 1) //~ E0308
}

fn assumed(queue: &Queue) -> Result<Buffer<u8>> {
    Ok(Buffer::<u8>::uninit(queue.context(), 1)?.assume_init()) //~ E0133
}

fn main() {}
