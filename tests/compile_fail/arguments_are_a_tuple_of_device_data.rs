use cl_hl::{Buffer, Kernel, Queue};

fn host_memory(queue: &Queue, kernel: &mut Kernel, data: Vec<f32>) {
    let _ = unsafe { kernel.launch(queue, 1, (&data,)) }; //~ cannot be a kernel argument
}

fn no_comma(queue: &Queue, kernel: &mut Kernel, buffer: &mut Buffer<f32>) {
    let _ = unsafe { kernel.launch(queue, 1, buffer) }; //~ must be a tuple or `Args`
}

fn main() {}
