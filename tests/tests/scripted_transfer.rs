//! The fast routes, pinned memory, host buffers and streams under faults.

use std::{thread, time::Duration};

use cl_hl::{
    Buffer, Context, Device, HostBuffer, PinnedVec, Program, Queue, Result, Stream, TransferRoute,
    UserEvent, cl_core::cl_sys::*, scope,
};
use cl_tests::{
    refused,
    scripted::{Config, DeviceConfig, Driver, Which, sweep},
    within,
};

const STAGED: TransferRoute = TransferRoute::Staged { chunk: 200 };
const MIB: usize = 1 << 20;

fn open(route: TransferRoute) -> Result<Queue> {
    let context = Context::new(&Device::best()?)?;
    context.set_transfer_route(route);
    Queue::new(&context)
}

fn cpu() -> Config {
    let device = DeviceConfig {
        kind: CL_DEVICE_TYPE_CPU,
        unified_memory: true,
        ..DeviceConfig::default()
    };
    Config {
        deferred: true,
        ..Config::with_device(device)
    }
}

fn data() -> Vec<u32> {
    (1..=301).collect()
}

fn count(driver: &Driver, call: &str) -> usize {
    driver.calls().iter().filter(|name| **name == call).count()
}

fn has_helpers() -> bool {
    thread::available_parallelism().unwrap().get() > 1
}

#[test]
fn blocking_routes_survive_each_failed_call() {
    for (name, route) in [("staged", STAGED), ("mapped", TransferRoute::Mapped)] {
        sweep(name, Config::deferred(), |_| -> Result<()> {
            let queue = open(route)?;
            let buffer = Buffer::from_slice(&queue, &data())?;
            assert_eq!(queue.read_to_vec(&buffer.slice(1..)?)?, data()[1..]);
            Ok(())
        });
    }
}

#[test]
fn non_blocking_routes_survive_each_failed_call() {
    for (name, chunk) in [("background", 200), ("parked", 2000)] {
        sweep(name, Config::deferred(), |_| -> Result<()> {
            let (queue, mut out) = (open(TransferRoute::Staged { chunk })?, vec![0; 301]);
            let mut buffer = Buffer::zeroed(&queue, 301)?;
            let upload = queue.write_owned(&mut buffer, data())?;
            scope(|scope| scope.read(&queue, &buffer, &mut out))?;
            assert_eq!(out, upload.wait()?);
            Ok(())
        });
    }
}

#[test]
fn host_memory_survives_each_failed_call() {
    for (name, config) in [
        ("shared host memory", cpu()),
        ("copied host memory", Config::deferred()),
    ] {
        sweep(name, config, |_| -> Result<()> {
            let queue = open(TransferRoute::Auto)?;
            let pinned = PinnedVec::from_slice(queue.context(), &data())?;
            let mut buffer = HostBuffer::new(&queue, pinned)?;
            queue.fill(&mut buffer, 9)?;
            assert_eq!(buffer.into_inner(&queue)?[..], [9; 301]);
            Ok(())
        });
    }
}

#[test]
fn streams_survive_each_failed_call() {
    sweep("stream", Config::deferred(), |driver| -> Result<()> {
        driver.kernel("next", |launch| {
            let input = launch.memory::<u32>(1).to_vec();
            let output = launch.memory::<u32>(0).iter_mut();
            output.zip(input).for_each(|(y, x)| *y = x + 1);
        });
        let (queue, mut out) = (open(STAGED)?, vec![0u32; 301]);
        let source = "kernel void next(global uint* y, global const uint* x) {}";
        let mut next = Program::build(queue.context(), source)?.kernel("next")?;
        Stream::new(queue.context())?
            .chunk_len(70)
            .run(&data(), &mut out, |chunk| {
                // SAFETY: the scripted kernel stays within its arguments.
                unsafe { next.launch(chunk.queue, chunk.len, (chunk.output, chunk.input)) }
            })?;
        assert_eq!(out, Vec::from_iter(2..=302));
        Ok(())
    });
}

#[test]
fn a_stream_handles_more_data_than_the_device_has_memory() {
    let driver = Driver::new(Config {
        memory_limit: 10_000,
        ..Config::deferred()
    });
    let queue = open(TransferRoute::Auto).unwrap();
    let (input, mut out) = (data().repeat(100), vec![0; 30_100]);
    refused(Buffer::from_slice(&queue, &input), &["120400"]);
    let mut stream = Stream::new(queue.context()).unwrap().chunk_len(256);
    let run = stream.run(&input, &mut out, |mut chunk| {
        chunk.queue.copy(&mut chunk.output, &chunk.input)
    });
    run.unwrap();
    assert!(out == input);
    drop((stream, queue));
    driver.assert_clean();
}

#[test]
fn a_chunk_that_fails_on_the_device_fails_the_transfer() {
    for blocking in [true, false] {
        let driver = Driver::new(Config::deferred());
        let queue = open(STAGED).unwrap();
        let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
        driver.fail_command(CL_COMMAND_WRITE_BUFFER, -1234);
        let error = within(30, || match blocking {
            true => queue.write(&mut buffer, &data()).unwrap_err(),
            false => {
                queue
                    .write_owned(&mut buffer, data())
                    .unwrap()
                    .wait()
                    .unwrap_err()
                    .error
            }
        });
        assert_eq!(error.code(), Some(-1234));
        refused(queue.read_to_vec(&buffer), &["unusable"]);
        drop((buffer, queue));
        driver.assert_clean();
    }
}

#[test]
fn without_pinned_memory_transfers_go_direct() {
    let driver = Driver::new(Config::deferred());
    let queue = open(STAGED).unwrap();
    let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
    driver.fail_call(Which::Every("clEnqueueMapBuffer"), CL_MAP_FAILURE);
    queue.write(&mut buffer, &data()).unwrap();
    assert_eq!(
        queue
            .read_owned(&buffer, vec![0; 301])
            .unwrap()
            .wait()
            .unwrap(),
        data()
    );
    assert_eq!(
        (
            count(&driver, "clEnqueueWriteBuffer"),
            count(&driver, "clEnqueueReadBuffer")
        ),
        (1, 1)
    );

    driver.clear_faults();
    assert_eq!(queue.read_to_vec(&buffer).unwrap(), data());
    assert_eq!(
        count(&driver, "clEnqueueReadBuffer"),
        1 + 1204usize.div_ceil(200)
    );
}

#[test]
fn the_default_route_depends_on_device_size_and_pinning() {
    let calls = |config, len, pinned| {
        let driver = Driver::new(config);
        let queue = open(TransferRoute::Auto).unwrap();
        let mut buffer = Buffer::<u8>::zeroed(&queue, len).unwrap();
        let (plain, pin) = (
            vec![1; len],
            PinnedVec::zeroed(queue.context(), len + 1).unwrap(),
        );
        driver.take_calls();
        queue
            .write(&mut buffer, if pinned { &pin[1..] } else { &plain })
            .unwrap();
        driver.take_calls()
    };
    let direct = ["clEnqueueWriteBuffer"];
    let enqueued = |calls: Vec<&'static str>| {
        Vec::from_iter(
            calls
                .into_iter()
                .filter(|name| name.starts_with("clEnqueue")),
        )
    };
    assert_eq!(calls(Config::default(), 4096, false), direct);
    assert_eq!(calls(cpu(), 4096, false), direct);
    assert_eq!(enqueued(calls(Config::default(), 32 * MIB, true)), direct);
    let (staged, mapped) = (
        calls(Config::default(), 32 * MIB, false),
        calls(cpu(), 32 * MIB, false),
    );
    if has_helpers() {
        assert!(staged.iter().filter(|name| **name == direct[0]).count() > 4);
        assert_eq!(
            enqueued(mapped),
            ["clEnqueueMapBuffer", "clEnqueueUnmapMemObject"]
        );
    } else {
        assert!(enqueued(staged) == direct && enqueued(mapped) == direct);
    }
}

#[test]
fn staging_memory_is_lazy_bounded_and_returned_with_the_context() {
    let driver = Driver::new(Config::default());
    let queue = open(TransferRoute::Staged { chunk: 8 * MIB }).unwrap();
    assert_eq!(driver.memory_used(), 0);
    let gate = UserEvent::new(queue.context()).unwrap();
    thread::scope(|threads| {
        for _ in 0..12 {
            let (context, wait) = (queue.context(), [gate.event()]);
            threads.spawn(move || {
                let queue = Queue::new(context).unwrap();
                let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
                queue.after(&wait).write(&mut buffer, &data()).unwrap();
                assert_eq!(queue.read_to_vec(&buffer).unwrap(), data());
            });
        }
        within(60, || {
            while count(&driver, "clEnqueueWriteBuffer") < 12 {
                thread::sleep(Duration::from_millis(5));
            }
        });
        let used = driver.memory_used();
        gate.complete().unwrap();
        assert_eq!(used, 256 * MIB + 12 * 1204);
    });
    drop((gate, queue));
    driver.assert_clean();
}

#[test]
fn an_element_that_is_larger_than_a_staging_block_arrives_whole() {
    type Large = [[[u8; 4096]; 1024]; 3];
    let driver = Driver::new(Config::deferred());
    let queue = open(TransferRoute::Auto).unwrap();
    let bytes = Vec::from_iter(0..251u8).repeat(size_of::<Large>() / 250);
    let input: &[Large] = bytemuck::cast_slice(&bytes[..size_of::<Large>()]);
    let mut output = vec![0u8; size_of::<Large>()];
    let mut buffer = Buffer::<u8>::zeroed(&queue, output.len()).unwrap();
    let mut view = buffer.slice_mut(..).unwrap().cast::<Large>().unwrap();
    queue.write_rect(&mut view, [1], input, [1]).unwrap();
    let room = bytemuck::cast_slice_mut(&mut output);
    scope(|scope| scope.read_rect(&queue, &view, [1], room, [1])).unwrap();
    assert!(output == bytes[..output.len()]);
    drop((buffer, queue));
    driver.assert_clean();
}

#[test]
fn a_panic_as_the_context_ends_does_not_hold_up_its_last_transfer() {
    struct Panics;
    impl Drop for Panics {
        fn drop(&mut self) {
            panic!("this is expected");
        }
    }
    let driver = Driver::new(Config::deferred());
    let queue = open(STAGED).unwrap();
    queue.context().cached(|| Ok(Panics)).unwrap();
    let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
    driver.pause();
    let upload = queue.write_owned(&mut buffer, data()).unwrap();
    drop((buffer, queue));
    driver.resume();
    assert_eq!(within(10, || upload.wait().unwrap()), data());
}

#[test]
fn a_transfer_behind_a_gate_ends_when_a_failed_command_poisons_the_context() {
    for (route, waits_first) in [TransferRoute::Direct, STAGED]
        .into_iter()
        .flat_map(|route| [(route, false), (route, true)])
    {
        let driver = Driver::new(Config::deferred());
        let queue = open(route).unwrap();
        let other = Queue::new(queue.context()).unwrap();
        let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
        let mut doomed = Buffer::<u32>::zeroed(&other, 1).unwrap();
        let gate = UserEvent::new(queue.context()).unwrap();
        let wait = [gate.event()];
        let upload = queue.after(&wait).write_owned(&mut buffer, data()).unwrap();
        let mut poison = || {
            driver.fail_command(CL_COMMAND_FILL_BUFFER, -1234);
            let filled = other.after(&[]).fill(&mut doomed, 1).unwrap();
            filled.wait().unwrap_err();
        };
        let outcome = within(30, || {
            if waits_first {
                thread::scope(|threads| {
                    let waiter = threads.spawn(|| upload.wait());
                    thread::sleep(Duration::from_millis(20));
                    poison();
                    refused(gate.complete(), &["unusable"]);
                    waiter.join().unwrap()
                })
            } else {
                poison();
                pollster::block_on(upload)
            }
        });
        assert_eq!(outcome.unwrap_err().value, Some(data()));
    }
}

#[test]
fn a_copied_host_buffer_comes_home_after_the_commands_of_an_out_of_order_queue() {
    let driver = Driver::new(Config::deferred());
    let context = Context::new(&Device::best().unwrap()).unwrap();
    // SAFETY: only `into_inner` follows the fill, and it waits for the buffer's commands.
    let queue = unsafe { Queue::builder(&context).out_of_order() }
        .build()
        .unwrap();
    let mut buffer = HostBuffer::new(&queue, data()).unwrap();
    let gate = UserEvent::new(&context).unwrap();
    queue.after(&[gate.event()]).fill(&mut buffer, 9).unwrap();
    driver.take_calls();
    thread::scope(|threads| {
        let home = threads.spawn(|| buffer.into_inner(&queue).unwrap());
        within(10, || {
            while count(&driver, "clWaitForEvents") == 0 {
                thread::yield_now();
            }
        });
        gate.complete().unwrap();
        assert_eq!(home.join().unwrap(), [9; 301]);
    });
}
