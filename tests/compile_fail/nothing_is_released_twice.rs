use cl_hl::{Buffer, Kernel, Pipe, Queue, cl_core::RetainRelease};

fn released(buffer: Buffer<u8>) {
    let _ = buffer.as_raw().release();
}

fn adopted(pipe: Pipe) {
    let _ = Pipe::<u8>::from_raw(pipe.as_raw());
}

fn cloned(buffer: Buffer<u8>) {
    let _ = buffer.clone();
}

fn launched(queue: &Queue, kernel: &mut Kernel) {
    let _ = kernel.launch(queue, 1, ());
}

fn main() {}
