use cl_hl::{Buffer, Kernel, Pipe, Queue, cl_core::RetainRelease};

fn released(buffer: Buffer<u8>) {
    let _ = buffer.as_raw().release(); //~ E0133
}

fn adopted(pipe: Pipe) {
    let _ = Pipe::<u8>::from_raw(pipe.as_raw()); //~ E0133
}

fn cloned(buffer: Buffer<u8>) {
    let _ = buffer.clone(); //~ E0599
}

fn launched(queue: &Queue, kernel: &mut Kernel) {
    let _ = kernel.launch(queue, 1, ()); //~ E0133
}

fn main() {}
