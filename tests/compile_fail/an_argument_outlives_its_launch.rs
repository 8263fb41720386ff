use cl_hl::{Buffer, Kernel, Queue};

fn dropped(queue: &Queue, kernel: &mut Kernel, buffer: Buffer<u8>) {
    let args = (&buffer,);
    drop(buffer); //~ E0505
    let _ = unsafe { kernel.launch(queue, 1, args) };
}

fn aliased(queue: &Queue, kernel: &mut Kernel, mut buffer: Buffer<u8>) {
    let _ = unsafe { kernel.launch(queue, 1, (&mut buffer, &buffer)) }; //~ E0502
}

fn main() {}
