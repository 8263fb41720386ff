use cl_hl::{Buffer, Queue, View};

cl_hl::kernels! {
    unsafe struct Kernels = "" {
        safe fn saxpy(y: &mut [f32], x: &[f32], a: f32) over y.len() where x.len() == y.len();
        unsafe fn scatter(y: &mut [f32]);
    }
}

fn calls(k: &Kernels, queue: &Queue, y: &mut Buffer<f32>, x: &Buffer<f32>, ints: &Buffer<i32>) {
    let _ = k.saxpy(queue, y, x, 2.0);
    let _ = k.sapxy(queue, y, x, 2.0); //~ E0599
    let _ = k.saxpy(queue, y, x); //~ E0061
    let _ = k.saxpy(queue, y, x, 2); //~ E0308
    let _ = k.saxpy(queue, y, ints, 2.0); //~ is not device memory with elements of `f32`
    let _ = k.saxpy(queue, y, &vec![1.0], 2.0); //~ is not device memory
    let _ = k.saxpy(queue, x, x, 2.0); //~ E0308
}

fn reading_view(k: &Kernels, queue: &Queue, mut y: View<f32>, x: &Buffer<f32>) {
    let _ = k.saxpy(queue, &mut y, x, 2.0); //~ is not writable device memory
}

fn twice(k: &Kernels, queue: &Queue, y: &mut Buffer<f32>) {
    let _ = k.saxpy(queue, y, y, 2.0); //~ E0502
}

fn no_promise(k: &Kernels, queue: &Queue, y: &mut Buffer<f32>) {
    let _ = k.scatter(queue, 1, y); //~ E0133
}

fn uninitialised(k: &Kernels, queue: &Queue, x: &Buffer<f32>) {
    let mut y = Buffer::<f32>::uninit(queue.context(), 1).unwrap();
    let _ = k.saxpy(queue, &mut y, x, 2.0); //~ is not writable device memory
}

fn main() {}
