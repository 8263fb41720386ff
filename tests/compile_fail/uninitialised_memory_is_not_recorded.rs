use cl_hl::{Buffer, CommandBuffer, Queue, Result};

fn smuggle(queue: &Queue) -> Result<Vec<u8>> {
    let from = Buffer::<u8>::uninit(queue.context(), 1)?;
    let mut to = Buffer::<u8>::uninit(queue.context(), 1)?;
    let mut recorder = CommandBuffer::record(queue)?;
    recorder.copy(&mut to, &from)?; //~ E0277
    let mut to = to.init_with_value(queue, 0)?;
    queue.replay(&mut recorder.finish()?, (&mut to, &from))?;
    queue.read_to_vec(&to)
}

fn main() {}
