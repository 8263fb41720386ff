use cl_hl::{Kernel, Queue};

fn shared(queue: &Queue, kernel: &mut Kernel) {
    std::thread::scope(|scope| {
        scope.spawn(|| unsafe { kernel.launch(queue, 1, ()) });
        scope.spawn(|| unsafe { kernel.launch(queue, 1, ()) }); //~ E0499
    });
}

fn main() {}
