//! The fast routes, pinned memory, host buffers and streams under faults.

use std::{thread, time::Duration};

use cl_hl::{
    Buffer, Context, Device, HostBuffer, PinnedVec, Program, Queue, Result, Stream, TransferRoute,
    UserEvent, cl_core::cl_sys::*, scope,
};
use cl_tests::{
    refused,
    scripted::{Config, DeviceConfig, Driver, Profile, Which, sweep},
    within,
};

const STAGED: TransferRoute = TransferRoute::Staged { chunk: 200 };
pub(crate) const MIB: usize = 1 << 20;

pub(crate) fn open(route: TransferRoute) -> Result<Queue> {
    let context = Context::new(&Device::best()?)?;
    context.set_transfer_route(route);
    Queue::new(&context)
}

pub(crate) fn cpu() -> Config {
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

pub(crate) fn data() -> Vec<u32> {
    (1..=301).collect()
}

pub(crate) fn count(driver: &Driver, call: &str) -> usize {
    driver.calls().iter().filter(|name| **name == call).count()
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
    for (name, chunk) in [("started directly", 200), ("started in one chunk", 2000)] {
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
fn no_route_reports_success_for_a_command_that_failed() {
    let one_chunk = TransferRoute::Staged { chunk: 2000 };
    let (read, write) = (CL_COMMAND_READ_BUFFER, CL_COMMAND_WRITE_BUFFER);
    for (route, command, form) in [
        (STAGED, write, "write"),
        (STAGED, read, "read"),
        (one_chunk, write, "write_owned"),
        (one_chunk, read, "read_owned"),
        (TransferRoute::Mapped, CL_COMMAND_MAP_BUFFER, "write"),
        (TransferRoute::Mapped, CL_COMMAND_MAP_BUFFER, "read"),
    ] {
        // ROCm's blocking calls succeed whatever became of their command.
        for config in [Config::deferred(), Profile::Rocm.into()] {
            let driver = Driver::new(config);
            let queue = open(route).unwrap();
            let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
            driver.fail_command(command, -1234);
            let outcome = within(30, || match form {
                "write" => queue.write(&mut buffer, &data()),
                "read" => queue.read_to_vec(&buffer).map(drop),
                "write_owned" => Ok(queue.write_owned(&mut buffer, data())?.wait().map(drop)?),
                _ => Ok(queue.read_owned(&buffer, data())?.wait().map(drop)?),
            });
            // A driver's blocking call has one code for every failure.
            let codes = [-1234, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST].map(Some);
            let error = outcome.unwrap_err();
            assert!(codes.contains(&error.code()), "{form}, {route:?}: {error}");
            refused(queue.read_to_vec(&buffer), &["unusable"]);
        }
    }
}

#[test]
fn a_transfer_that_is_refused_midway_says_that_it_has_begun() {
    let driver = Driver::new(Config::deferred());
    let queue = open(STAGED).unwrap();
    let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
    driver.fail_call(Which::Every("clEnqueueWriteBuffer"), CL_INVALID_OPERATION);
    refused(queue.write(&mut buffer, &data()), &["partly written"]);
}

/// On NVIDIA's driver one would leave a thread spinning, and on any it would hold releases back.
#[test]
fn small_transfers_keep_their_place_behind_a_user_event_on_intels_gpu_driver() -> Result<()> {
    let driver = Driver::new(Profile::IntelGpu.into());
    let queue = open(TransferRoute::Auto)?;
    let mut buffer = Buffer::zeroed(&queue, 301)?;
    let user = UserEvent::new(queue.context())?;
    queue.after(&[user.event()]).fill(&mut buffer, 9)?;
    let filled = queue.read_owned(&buffer, vec![0; 301])?;
    let upload = queue.write_owned(&mut buffer, data())?;
    let written = queue.read_owned(&buffer, vec![0; 301])?;
    user.complete()?;
    assert_eq!(filled.wait()?, [9; 301]);
    assert_eq!(written.wait()?, upload.wait()?);
    drop((user, buffer, queue));
    driver.assert_clean();
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn without_host_memory_or_threads_the_error_says_so_and_staging_goes_on_alone() {
    cl_tests::child::run(&[], || {
        let _driver = Driver::new(Config::default());
        let queue = open(TransferRoute::Direct).unwrap();
        let large = Buffer::<u8>::zeroed(&queue, 100 * MIB).unwrap();
        let mut small = Buffer::zeroed(&queue, 301).unwrap();
        let mut stream = Stream::new(queue.context()).unwrap().chunk_len(70);
        let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = sizes.split(' ').next().unwrap().parse().unwrap();
        // SAFETY: the calls only read their arguments, and the limit is this child's.
        unsafe {
            let bytes = (pages + 16) * libc::sysconf(libc::_SC_PAGESIZE) as u64;
            let limit = libc::rlimit {
                rlim_cur: bytes,
                rlim_max: libc::RLIM_INFINITY,
            };
            assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
        }
        let no_memory = queue.read_to_vec(&large).map(drop);
        let no_thread = stream.run(&data(), &mut data(), |_| Ok(()));
        for error in [
            refused(no_memory, &["104857600"]),
            refused(no_thread, &["thread"]),
        ] {
            assert!(
                matches!(error.kind(), cl_hl::ErrorKind::HostResources(_)),
                "{error}"
            );
        }
        queue.context().set_transfer_route(STAGED);
        queue.write(&mut small, &data()).unwrap();
        assert_eq!(queue.read_to_vec(&small).unwrap(), data());
    });
}

#[cfg(unix)]
#[test]
fn a_forked_child_does_not_wait_for_worker_threads() {
    cl_tests::child::run(&[], || {
        let _driver = Driver::new(Config::default());
        let queue = open(STAGED).unwrap();
        let buffer = Buffer::from_slice(&queue, &data()).unwrap();
        // SAFETY: the scripted driver has no thread here, and the child ends with `_exit`.
        unsafe {
            let (child, mut status) = (libc::fork(), -1);
            if child == 0 {
                libc::alarm(30);
                let is_right = queue
                    .read_to_vec(&buffer)
                    .is_ok_and(|found| found == data());
                drop((buffer, queue));
                libc::_exit(i32::from(!is_right));
            }
            assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
        }
    });
}

#[test]
fn without_pinned_memory_transfers_go_direct() {
    let driver = Driver::new(Config::deferred());
    let queue = open(STAGED).unwrap();
    let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
    driver.fail_call(Which::Every("clEnqueueMapBuffer"), CL_MAP_FAILURE);
    queue.write(&mut buffer, &data()).unwrap();
    queue
        .context()
        .set_transfer_route(TransferRoute::Staged { chunk: 2000 });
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
    queue.context().set_transfer_route(STAGED);
    assert_eq!(queue.read_to_vec(&buffer).unwrap(), data());
    assert_eq!(
        count(&driver, "clEnqueueReadBuffer"),
        1 + 1204usize.div_ceil(200)
    );
}

#[test]
fn a_transfer_behind_a_user_event_ends_when_a_failed_command_poisons_the_context() {
    for (route, waits_first) in [TransferRoute::Direct, STAGED]
        .into_iter()
        .flat_map(|route| [(route, false), (route, true)])
    {
        let driver = Driver::new(Config::deferred());
        let queue = open(route).unwrap();
        let other = Queue::new(queue.context()).unwrap();
        let mut buffer = Buffer::zeroed(&queue, 301).unwrap();
        let mut doomed = Buffer::<u32>::zeroed(&other, 1).unwrap();
        let user = UserEvent::new(queue.context()).unwrap();
        let wait = [user.event()];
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
                    refused(user.complete(), &["unusable"]);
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
    let user = UserEvent::new(&context).unwrap();
    queue.after(&[user.event()]).fill(&mut buffer, 9).unwrap();
    driver.take_calls();
    thread::scope(|threads| {
        let home = threads.spawn(|| buffer.into_inner(&queue).unwrap());
        within(10, || {
            while count(&driver, "clWaitForEvents") == 0 {
                thread::yield_now();
            }
        });
        user.complete().unwrap();
        assert_eq!(home.join().unwrap(), [9; 301]);
    });
}
