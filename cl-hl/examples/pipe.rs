//! One kernel sends numbers to another through a pipe.
//!
//! Few devices have pipes: `cargo xtask run pipe --runtime intel` uses one that does.

use cl_hl::{Buffer, Context, Device, Pipe, Program, Queue};

const SOURCE: &str = "
kernel void produce(write_only pipe uint out) {
    uint packet = get_global_id(0);
    write_pipe(out, &packet);
}
kernel void consume(read_only pipe uint in, global uint* received) {
    uint packet;
    if (read_pipe(in, &packet) == 0) received[get_global_id(0)] = packet;
}";

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let mut pipe = Pipe::<u32>::with_capacity(&context, 1000)?;
    let program = Program::builder(SOURCE)
        .options("-cl-std=CL2.0")
        .build(&context)?;
    let (mut produce, mut consume) = (program.kernel("produce")?, program.kernel("consume")?);
    let mut received = Buffer::<u32>::zeroed(&queue, 1000)?;
    // SAFETY: the producer fills the pipe, and the consumer empties it into as many elements.
    unsafe {
        produce.launch(&queue, 1000, (&mut pipe,))?;
        consume.launch(&queue, 1000, (&mut pipe, &mut received))?;
    }
    // Work-items reach the pipe in any order.
    let mut packets = queue.read_to_vec(&received)?;
    packets.sort_unstable();
    assert!(packets.into_iter().eq(0..1000));
    println!("all 1000 packets arrived");
    Ok(())
}
