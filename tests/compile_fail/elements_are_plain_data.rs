use cl_hl::{Buffer, Queue};

fn invalid(queue: &Queue) {
    let _ = Buffer::<bool>::zeroed(queue, 1);
    let _ = Buffer::<String>::zeroed(queue, 1);
}

fn main() {}
