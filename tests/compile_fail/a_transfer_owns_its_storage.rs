use cl_hl::{Buffer, Queue};

fn used(queue: &Queue, buffer: &Buffer<u8>, mut data: Vec<u8>) {
    let _transfer = queue.read_owned(buffer, data);
    data.clear(); //~ E0382
}

fn borrowed(queue: &Queue, buffer: &Buffer<u8>) {
    let mut data = [0; 4];
    std::mem::forget(queue.read_owned(buffer, &mut data)); //~ E0597
}

fn main() {}
