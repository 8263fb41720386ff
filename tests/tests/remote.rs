//! Devices on two PoCL-Remote servers. One test, since it ends by killing a server.

use std::{mem, process::Command, thread, time::Duration};

use cl_hl::{Buffer, Context, Device, Program, Queue, Status, Stream};
use cl_tests::{refused, server_pids, within};

const SOURCE: &str = "kernel void square(global ulong* y, global const uint* x) {
    y[get_global_id(0)] = (ulong)x[get_global_id(0)] * x[get_global_id(0)];
}";

/// Streams over the contexts, checks the results, and returns each device's number of chunks.
fn squares(contexts: &[Context], devices: &[Device]) -> Vec<usize> {
    let build = |context| {
        Program::build(context, SOURCE)
            .unwrap()
            .kernel("square")
            .unwrap()
    };
    let mut kernels = Vec::from_iter(contexts.iter().map(build));
    let input = Vec::from_iter(0..1_000_003u32);
    let (mut output, mut shares) = (vec![0u64; input.len()], vec![0; devices.len()]);
    let mut stream = Stream::across(contexts).unwrap().chunk_len(1 << 14);
    let run = stream.run(&input, &mut output, |chunk| {
        shares[devices
            .iter()
            .position(|device| device == chunk.queue.device())
            .unwrap()] += 1;
        // SAFETY: work-item i touches element i of two views of `chunk.len` elements.
        unsafe {
            kernels[chunk.context].launch(chunk.queue, chunk.len, (chunk.output, chunk.input))
        }
    });
    run.unwrap();
    assert!(input.iter().map(|&x| u64::from(x).pow(2)).eq(output));
    shares
}

#[test]
fn two_servers_share_a_stream_and_a_timed_wait_outlives_the_death_of_one() {
    let devices = Device::all().unwrap();
    assert_eq!(devices.len(), 2);
    let contexts = Vec::from_iter(devices.iter().map(|device| Context::new(device).unwrap()));
    let shares = within(120, || squares(&contexts, &devices));
    assert!(shares.iter().all(|&chunks| chunks > 0), "{shares:?}");
    let both = [Context::builder(&devices).build().unwrap()];
    let shares = within(120, || squares(&both, &devices));
    assert!(shares.iter().all(|&chunks| chunks > 0), "{shares:?}");

    let queue = Queue::new(&contexts[1]).unwrap();
    let mut buffer = Buffer::from_slice(&queue, &[1u32; 1024]).unwrap();
    queue.finish().unwrap();
    let signal = |name| {
        let script = format!("kill -{name} {}", server_pids()[1]);
        assert!(
            Command::new("sh")
                .args(["-c", &script])
                .status()
                .unwrap()
                .success()
        );
    };
    // Stopped first, so that the command is under way when the server dies.
    signal("STOP");
    thread::sleep(Duration::from_millis(200));
    let pending = queue.after(&[]).fill(&mut buffer, 2).unwrap();
    let timed_wait = || pending.wait_timeout(Duration::from_millis(300));
    within(60, || {
        assert!(!timed_wait().unwrap());
        signal("KILL");
        // The wait times out until the driver has noticed.
        let error = loop {
            match timed_wait() {
                Ok(ended) => assert!(!ended, "a dead server's command succeeded"),
                Err(error) => break error,
            }
        };
        assert_eq!(error.status(), Some(Status::CL_DEVICE_NOT_AVAILABLE));
        refused(pending.wait(), &["CL_DEVICE_NOT_AVAILABLE"]);
        refused(queue.fill(&mut buffer, 3), &["CL_DEVICE_NOT_AVAILABLE"]);
        refused(queue.read_to_vec(&buffer), &["CL_DEVICE_NOT_AVAILABLE"]);
    });
    // The driver may hang in any call that reaches a server now, releases included.
    mem::forget((buffer, pending, queue, both, contexts));
}
