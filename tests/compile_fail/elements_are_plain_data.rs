use cl_hl::{Buffer, Queue};

fn invalid(queue: &Queue) {
    let _ = Buffer::<bool>::zeroed(queue, 1); //~ E0599
    let _ = Buffer::<String>::zeroed(queue, 1); //~ E0599
}

fn main() {}
