//! When the copying threads start. They are the process's, so this file has one test.
#![cfg(target_os = "linux")]

use std::{fs, thread};

use cl_hl::{Buffer, TransferRoute};
use cl_tests::setup;

fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

#[test]
fn the_direct_route_starts_none() {
    let fixture = setup();
    let (context, queue) = (&fixture.context, &fixture.queue);
    context.set_transfer_route(TransferRoute::Direct);
    let data = vec![7u8; 5 << 20];
    let buffer = Buffer::from_slice(queue, &data).unwrap();
    assert!(queue.read_to_vec(&buffer).unwrap() == data);

    let before = threads();
    context.set_transfer_route(TransferRoute::Mapped);
    assert!(queue.read_to_vec(&buffer).unwrap() == data);
    assert!(threads() > before || thread::available_parallelism().unwrap().get() == 1);
}
