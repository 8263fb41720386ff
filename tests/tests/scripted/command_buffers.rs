//! Each revision of command buffers, and their faults.
//!
//! The extension here records nothing: a replay is a marker, and the tests look at the calls.

use std::{cell::Cell, ffi::c_void, ptr, sync::mpsc, thread, time::Duration};

use cl_hl::{
    cl_core::{self, cl_sys::*},
    *,
};
use cl_tests::{
    Fixture, refused,
    scripted::{Config, DeviceConfig, Driver, extension_call, sweep},
};

thread_local! {
    /// The flags of this thread's latest command buffer.
    static FLAGS: Cell<u64> = const { Cell::new(0) };
    /// Runs inside this thread's next recording of a fill.
    static DURING_FILL: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) };
}

/// A command buffer is a reference to its queue, so the driver sees one that leaks.
type Handle = cl_command_queue;

fn log(name: &'static str, buffer: Handle) -> cl_int {
    extension_call(name, buffer).err().unwrap_or(CL_SUCCESS)
}

fn core() -> &'static Core {
    cl_core::table().unwrap()
}

unsafe extern "system" fn create(
    _: u32,
    queues: *const Handle,
    list: *const u64,
    status: *mut cl_int,
) -> Handle {
    // SAFETY: the caller gives one live queue, null or a list of flags, and a place for the status.
    unsafe {
        FLAGS.set(if list.is_null() { 0 } else { *list.add(1) });
        *status = core().clRetainCommandQueue.unwrap()(*queues);
        if *status == CL_SUCCESS {
            *queues
        } else {
            ptr::null_mut()
        }
    }
}

unsafe extern "system" fn release(buffer: Handle) -> cl_int {
    // SAFETY: `create` took this reference.
    unsafe { core().clReleaseCommandQueue.unwrap()(buffer) }
}

extern "system" fn finalize(buffer: Handle) -> cl_int {
    log("clFinalizeCommandBufferKHR", buffer)
}

type Word = usize;

extern "system" fn fill(
    buffer: Handle,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: u32,
    _: Word,
    _: Word,
    _: Word,
) -> cl_int {
    if let Some(during) = DURING_FILL.take() {
        during();
    }
    log("clCommandFillBufferKHR", buffer)
}

extern "system" fn copy(
    buffer: Handle,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: Word,
    _: u32,
    _: Word,
    _: Word,
    _: Word,
) -> cl_int {
    log("clCommandCopyBufferKHR", buffer)
}

extern "system" fn launch(
    buffer: Handle,
    _: Word,
    _: Word,
    _: Word,
    _: u32,
    _: Word,
    _: Word,
    _: Word,
    _: u32,
    _: Word,
    _: Word,
    _: Word,
) -> cl_int {
    log("clCommandNDRangeKernelKHR", buffer)
}

unsafe extern "system" fn state(
    buffer: Handle,
    _: u32,
    _: usize,
    value: *mut u32,
    size: *mut usize,
) -> cl_int {
    // SAFETY: only the state is asked for, with room for it and its size.
    unsafe { (*value, *size) = (CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR, 4) };
    log("clGetCommandBufferInfoKHR", buffer)
}

unsafe extern "system" fn enqueue(
    _: u32,
    _: Word,
    buffer: Handle,
    count: u32,
    wait: *const cl_event,
    done: *mut cl_event,
) -> cl_int {
    // SAFETY: the queue is live, and the events are the caller's.
    unsafe { core().clEnqueueMarkerWithWaitList.unwrap()(buffer, count, wait, done) }
}

fn config([major, minor, patch]: [u32; 3], capabilities: u64) -> Config {
    let name = "cl_khr_command_buffer";
    let mut listed = CL_MAKE_VERSION(major, minor, patch).to_ne_bytes().to_vec();
    listed.extend(name.bytes());
    listed.resize(size_of::<cl_name_version>(), 0);
    let answers = vec![
        (CL_DEVICE_EXTENSIONS_WITH_VERSION, Ok(listed)),
        (
            CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR,
            Ok(capabilities.to_ne_bytes().to_vec()),
        ),
    ];
    Config {
        devices: vec![DeviceConfig {
            extensions: name.into(),
            answers,
            ..DeviceConfig::default()
        }],
        ..Config::deferred()
    }
}

fn fixture(driver: &Driver) -> Result<Fixture> {
    let functions = [
        ("clCreateCommandBufferKHR", create as *const c_void),
        ("clReleaseCommandBufferKHR", release as _),
        ("clFinalizeCommandBufferKHR", finalize as _),
        ("clCommandFillBufferKHR", fill as _),
        ("clCommandCopyBufferKHR", copy as _),
        ("clCommandNDRangeKernelKHR", launch as _),
        ("clGetCommandBufferInfoKHR", state as _),
        ("clEnqueueCommandBufferKHR", enqueue as _),
    ];
    for (name, function) in functions {
        // SAFETY: each function has the layout of its entry point's signature.
        unsafe { driver.extension(name, function) };
    }
    Fixture::scripted(driver)
}

#[test]
fn revisions_with_other_signatures_are_refused() -> Result<()> {
    for (revision, text) in [([0, 9, 0], "0.9"), ([0, 9, 4], "0.9.4"), ([2, 0, 0], "2.0")] {
        let driver = Driver::new(config(revision, 0));
        let f = fixture(&driver)?;
        driver.take_calls();
        refused(
            CommandBuffer::record(&f.queue),
            &["0.9.5", &format!("has revision {text}")],
        );
        assert_eq!(driver.calls(), [""; 0]);
    }
    let driver = Driver::new(config([1, 0, 0], 0));
    refused(
        CommandBuffer::record_mutable(&fixture(&driver)?.queue),
        &["mutable_dispatch"],
    );
    Ok(())
}

#[test]
fn a_second_replay_waits_on_the_host_only_where_the_revision_demands() -> Result<()> {
    let (able, flag) = (
        CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR,
    );
    for (revision, capabilities, flags, waits) in [
        ([0, 9, 5], 0, 0, true),
        ([0, 9, 7], able, flag, false),
        ([0, 9, 8], 0, 0, false),
        ([1, 0, 0], able, 0, false),
    ] {
        let driver = Driver::new(config(revision, capabilities));
        let f = fixture(&driver)?;
        let mut buffer = Buffer::<u8>::zeroed(&f.queue, 1)?;
        let mut recorder = CommandBuffer::record(&f.queue)?;
        recorder.fill(&mut buffer, 1)?;
        let mut commands = recorder.finish()?;
        driver.take_calls();
        (0..2).try_for_each(|_| f.queue.replay(&mut commands, &mut buffer))?;
        assert_eq!(
            (FLAGS.get(), driver.calls().contains(&"clWaitForEvents")),
            (flags, waits),
            "{revision:?}"
        );
    }
    Ok(())
}

#[test]
fn an_argument_lives_until_the_last_replay_has_ended() -> Result<()> {
    let driver = Driver::new(config([1, 0, 0], 0));
    {
        let f = fixture(&driver)?;
        let kernel = Program::build(&f.context, "kernel void f(global int* x) {}")?.kernel("f")?;
        let buffer = Buffer::<i32>::zeroed(&f.queue, 1)?;
        let (raw, mut recorder) = (buffer.as_raw(), CommandBuffer::record(&f.queue)?);
        // SAFETY: the kernel does nothing.
        unsafe { recorder.launch(&kernel, 1, (&buffer,))? };
        let mut commands = recorder.finish()?;
        driver.pause();
        f.queue.replay(&mut commands, &buffer)?;
        drop((commands, buffer));
        assert_eq!(driver.references(raw), 1);
        driver.resume();
    }
    driver.assert_clean();
    Ok(())
}

#[test]
fn pocl_7_gets_no_command_during_a_recording_once_it_has_a_sub_buffer() -> Result<()> {
    let driver = Driver::new(Config {
        name: "Portable Computing Language".into(),
        ..config([1, 0, 0], 0)
    });
    driver.answer(CL_PLATFORM_VERSION, Ok(b"OpenCL 3.0 PoCL 7.1\0".into()));
    let f = fixture(&driver)?;
    let mut kernel = Program::build(&f.context, "kernel void f(global int* x) {}")?.kernel("f")?;
    let mut buffer = Buffer::<i32>::zeroed(&f.queue, 1024)?;
    // SAFETY: the kernel does nothing.
    unsafe { kernel.launch(&f.queue, 1, (buffer.slice_mut(512..)?,))? };

    let (queue, mut other) = (Queue::new(&f.context)?, Buffer::zeroed(&f.queue, 1)?);
    let (start, started) = mpsc::channel();
    let rival = thread::spawn(move || {
        started.recv().unwrap();
        queue.fill(&mut other, 2u8)
    });
    DURING_FILL.set(Some(Box::new(move || {
        start.send(()).unwrap();
        thread::sleep(Duration::from_millis(100));
    })));
    let mut recorder = CommandBuffer::record(&f.queue)?;
    driver.take_calls();
    recorder.fill(&mut buffer, 1)?;
    rival.join().unwrap()?;
    let mut fills = driver.take_calls();
    fills.retain(|call| call.contains("Fill"));
    assert_eq!(fills, ["clCommandFillBufferKHR", "clEnqueueFillBuffer"]);
    Ok(())
}

#[test]
fn half_a_fill_is_never_replayed() -> Result<()> {
    const COPY: &str = "clCommandCopyBufferKHR";
    let driver = Driver::new(config([1, 0, 0], 0));
    let f = fixture(&driver)?;
    // An odd pattern over this many elements is recorded as two copies.
    let mut buffer = Buffer::<[u8; 3]>::zeroed(&f.queue, 30_000)?;
    let mut recorder = CommandBuffer::record(&f.queue)?;
    driver.take_calls();
    recorder.fill(&mut buffer, [1, 2, 3])?;
    let calls = driver.take_calls().into_iter().enumerate();
    let copies: Vec<_> = calls.filter(|(_, name)| *name == COPY).collect();
    assert_eq!(copies.len(), 2);

    for (recorded, (nth, _)) in copies.into_iter().enumerate() {
        let mut recorder = CommandBuffer::record(&f.queue)?;
        driver.fail_call(nth, CL_OUT_OF_RESOURCES);
        refused(recorder.fill(&mut buffer, [1, 2, 3]), &[COPY]);
        if recorded == 0 {
            recorder.finish()?;
        } else {
            refused(recorder.finish(), &[COPY]);
        }
    }
    Ok(())
}

#[test]
fn every_call_may_fail() {
    sweep(
        "command buffer",
        config([0, 9, 5], 0),
        |driver| -> Result<()> {
            let f = fixture(driver)?;
            let kernel =
                Program::build(&f.context, "kernel void f(global int* x) {}")?.kernel("f")?;
            let (mut a, mut b) = (
                Buffer::<i32>::zeroed(&f.queue, 1)?,
                Buffer::zeroed(&f.queue, 1)?,
            );
            let mut recorder = CommandBuffer::record(&f.queue)?;
            recorder.fill(&mut a, 1)?;
            // SAFETY: the kernel does nothing.
            unsafe { recorder.launch(&kernel, 1, (&mut a,))? };
            recorder.copy(&mut b, &a)?;
            let mut commands = recorder.finish()?;
            (0..2).try_for_each(|_| f.queue.replay(&mut commands, (&mut a, &mut b)))
        },
    );
}
