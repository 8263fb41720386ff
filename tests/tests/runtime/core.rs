//! cl-core on a real runtime: reference counts, conversions of arguments, and every query.

#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "each block passes handles that the test owns, and pointers to its own variables"
)]

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::{LazyLock, mpsc};

use cl_hl::cl_core::cl_sys::*;
use cl_hl::cl_core::hook::{self, Incident};
use cl_hl::cl_core::info::{self, Decode, Queryable};
use cl_hl::cl_core::types::*;
use cl_hl::cl_core::{
    self, ClObject, Error, Events, Owned, Result, RetainRelease, Status, Version, call,
};
use cl_hl::{Device, Partition};
use cl_tests::{Feature, Runtime, offers, runtime};

const SOURCE: &CStr = c"kernel __attribute__((reqd_work_group_size(2, 1, 1)))
    void scale(global float *restrict data, float factor) { data[get_global_id(0)] *= factor; }";

struct Setup {
    device: Device,
    context: Owned<cl_context>,
    program: Owned<cl_program>,
}

/// One build for all tests. Those that count a context's or a program's references make their own.
static SHARED: LazyLock<Setup> = LazyLock::new(|| {
    let device = Device::best().unwrap();
    let context = new_context(&device);
    let program = new_program(&context, SOURCE);
    let options = c"-cl-kernel-arg-info".as_ptr();
    unsafe { call::build_program(program.as_raw(), &[], options, None, null_mut()) }.unwrap();
    Setup {
        device,
        context,
        program,
    }
});

fn new_context(device: &Device) -> Owned<cl_context> {
    unsafe { call::create_context(null(), &[device.as_raw()], None, null_mut()) }.unwrap()
}

fn new_program(context: &Owned<cl_context>, source: &CStr) -> Owned<cl_program> {
    unsafe { call::create_program_with_source(context.as_raw(), &[source.as_ptr()], null()) }
        .unwrap()
}

fn context() -> cl_context {
    SHARED.context.as_raw()
}

fn new_queue() -> Owned<cl_command_queue> {
    let device = SHARED.device.as_raw();
    unsafe { call::create_command_queue(context(), device, CL_QUEUE_PROFILING_ENABLE) }.unwrap()
}

fn new_buffer() -> Owned<cl_mem> {
    unsafe { call::create_buffer(context(), CL_MEM_READ_WRITE, 64, null_mut()) }.unwrap()
}

fn new_kernel() -> Owned<cl_kernel> {
    unsafe { call::create_kernel(SHARED.program.as_raw(), c"scale".as_ptr()) }.unwrap()
}

fn new_sampler() -> Option<Owned<cl_sampler>> {
    let create =
        || unsafe { call::create_sampler(context(), true, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR) };
    offers(Feature::Images, SHARED.device.image_support().unwrap()).then(|| create().unwrap())
}

/// Checks the driver's count after each way of gaining and losing a reference.
fn counts_balance<T: RetainRelease>(object: Owned<T>, query: unsafe fn(T) -> Result<u32>) {
    let mut raw = object.as_raw();
    let count = move || unsafe { query(raw) }.unwrap();
    let start = count();

    unsafe { raw.retain() }.unwrap();
    assert_eq!(count(), start + 1, "retain");
    unsafe { raw.release() }.unwrap();
    assert_eq!(count(), start, "release");

    let clone = object.try_clone().unwrap();
    let retained = unsafe { Owned::from_raw_retained(raw) }.unwrap();
    assert_eq!(count(), start + 2, "try_clone and from_raw_retained");
    let handed_over = clone.into_raw();
    assert_eq!(count(), start + 2, "into_raw");
    drop(unsafe { Owned::from_raw(handed_over) });
    assert_eq!(count(), start + 1, "from_raw and drop");
    retained.release().unwrap();
    assert_eq!(count(), start, "Owned::release");
    object.release().unwrap();
}

#[test]
fn references_balance_for_each_kind_of_handle() {
    let own = new_context(&SHARED.device);
    counts_balance(new_program(&own, SOURCE), info::program::reference_count);
    counts_balance(own, info::context::reference_count);
    counts_balance(new_queue(), info::queue::reference_count);
    counts_balance(new_buffer(), info::mem::reference_count);
    counts_balance(new_kernel(), info::kernel::reference_count);

    let event = unsafe { call::create_user_event(context()) }.unwrap();
    unsafe { call::set_user_event_status(event.as_raw(), CL_COMPLETE) }.unwrap();
    counts_balance(event, info::event::reference_count);
    if let Some(sampler) = new_sampler() {
        counts_balance(sampler, info::sampler::reference_count);
    }
}

#[test]
fn references_balance_for_a_sub_device() {
    let parts = SHARED.device.partition(Partition::ByCounts(&[1]));
    if offers(Feature::SubDevices, parts.is_ok()) {
        let raw = parts.unwrap().remove(0).into_raw();
        counts_balance(
            unsafe { Owned::from_raw(raw) },
            info::device::reference_count,
        );
    }
}

#[test]
fn a_platform_and_a_root_device_outlive_any_number_of_releases() {
    let (mut device, mut platform) = (SHARED.device.as_raw(), SHARED.device.platform().as_raw());
    unsafe {
        device.retain().unwrap();
        platform.retain().unwrap();
        for _ in 0..3 {
            device.release().unwrap();
            platform.release().unwrap();
        }
        assert_eq!(info::device::platform(device).unwrap(), platform);
    }
}

#[test]
fn a_drivers_refusal_names_the_call_and_the_status() {
    let mut event: cl_event = null_mut();
    let error = unsafe { event.release() }.unwrap_err();
    assert_eq!(error.status(), Some(Status::CL_INVALID_EVENT));
    assert_eq!(error.call(), Some("clReleaseEvent"));

    let error = unsafe { call::create_buffer(context(), 0, 0, null_mut()) }.unwrap_err();
    assert_eq!(
        format!("{error:?}"),
        "clCreateBuffer failed with CL_INVALID_BUFFER_SIZE (-61)"
    );
}

#[test]
fn a_release_that_fails_in_drop_reaches_the_hook_even_if_that_panics() {
    cl_tests::child::run(&[], report_a_failed_release);
}

fn report_a_failed_release() {
    #[derive(Clone, Copy, Debug)]
    struct Stubborn;
    impl ClObject for Stubborn {}
    impl RetainRelease for Stubborn {
        unsafe fn retain(&self) -> Result<()> {
            Ok(())
        }
        unsafe fn release(&mut self) -> Result<()> {
            Err(Error::from_code("clReleaseStubborn", -1234))
        }
    }

    let (sender, incidents) = mpsc::channel();
    hook::set(move |incident| {
        sender.send(incident.clone()).unwrap();
        panic!("the hook's own panic");
    });
    let object = unsafe { Owned::from_raw(Stubborn) };
    assert_eq!(
        object.try_clone().unwrap().release().unwrap_err().code(),
        Some(-1234)
    );
    let unwound = std::panic::catch_unwind(move || {
        let _dropped_while_unwinding = object;
        panic!("the test's own panic");
    });
    assert!(unwound.is_err());
    let incidents: Vec<_> = incidents.try_iter().collect();
    assert!(
        matches!(&incidents[..], [Incident::ReleaseFailed(error)] if error.code() == Some(-1234)),
        "{incidents:?}"
    );
}

#[test]
fn a_table_cannot_be_installed_after_the_first_call() {
    let table = *cl_core::table().unwrap();
    let error = unsafe { cl_core::install(table) }.unwrap_err();
    assert!(error.to_string().contains("already in use"), "{error}");
}

#[test]
fn commands_take_wait_lists_and_give_events() {
    let (queue, buffer) = (new_queue(), new_buffer());
    let (queue, buffer) = (queue.as_raw(), buffer.as_raw());
    let (sent, mut received, mut written) = ([7_u8; 64], [0_u8; 64], null_mut());
    unsafe {
        call::wait_for_events(&[]).unwrap();
        let events = Events {
            wait: &[],
            done: Some(&mut written),
        };
        call::enqueue_write_buffer(queue, buffer, false, 0, 64, sent.as_ptr().cast(), events)
            .unwrap();
        let owned = Owned::from_raw(written);
        let (events, into) = (
            Events {
                wait: &[written],
                done: None,
            },
            received.as_mut_ptr(),
        );
        call::enqueue_read_buffer(queue, buffer, true, 0, 64, into.cast(), events).unwrap();
        assert_eq!(received, sent);

        call::wait_for_events(&[written]).unwrap();
        assert_eq!(
            info::event::command_type(written),
            Ok(CommandType::WriteBuffer)
        );
        assert_eq!(
            info::event::command_execution_status(written),
            Ok(ExecutionStatus::Complete)
        );
        assert!(info::profiling::start(written).unwrap() <= info::profiling::end(written).unwrap());
        info::rows::event!(ask_all, written;);
        info::rows::profiling!(ask_all, info::Profiling(written););
        drop(owned);
    }
}

#[test]
fn a_failed_link_owns_any_program_that_it_leaves() {
    let source = c"void missing(void); kernel void k(void) { missing(); }";
    let (object, device) = (new_program(&SHARED.context, source), SHARED.device.as_raw());
    unsafe {
        call::compile_program(
            object.as_raw(),
            &[device],
            null(),
            &[],
            null_mut(),
            None,
            null_mut(),
        )
        .unwrap();
        let inputs = [object.as_raw()];
        let Err(failure) =
            call::link_program(context(), &[device], null(), &inputs, None, null_mut())
        else {
            assert_eq!(
                runtime(),
                Runtime::Oclgrind,
                "only the simulator links a missing function"
            );
            return;
        };
        assert_eq!(failure.error.call(), Some("clLinkProgram"));
        if let Some(program) = failure.program {
            assert_eq!(info::program::reference_count(program.as_raw()), Ok(1));
            assert_eq!(
                info::build::status(program.as_raw(), device),
                Ok(BuildStatus::Error)
            );
        }
    }
}

#[test]
fn an_answer_of_another_size_than_its_type_is_an_error() {
    let device = SHARED.device.as_raw();
    let error = unsafe { info::query::<u64>(device, CL_DEVICE_VENDOR_ID) }.unwrap_err();
    assert_eq!(error.call(), Some("clGetDeviceInfo"));
    assert!(
        error.to_string().contains("4 bytes for query 0x1001"),
        "{error}"
    );
    assert!(unsafe { info::query::<u32>(device, CL_DEVICE_GLOBAL_MEM_SIZE) }.is_err());
}

#[test]
fn queries_describe_programs_kernels_and_memory() {
    let (kernel, buffer, queue) = (new_kernel(), new_buffer(), new_queue());
    let (kernel, buffer, queue) = (kernel.as_raw(), buffer.as_raw(), queue.as_raw());
    let (program, device) = (SHARED.program.as_raw(), SHARED.device.as_raw());
    unsafe {
        assert_eq!(info::context::devices(context()), Ok(vec![device]));
        assert_eq!(
            info::queue::properties(queue),
            Ok(QueueProperties::PROFILING_ENABLE)
        );
        assert_eq!(info::mem::mem_type(buffer), Ok(MemObjectType::Buffer));
        assert_eq!(info::mem::size(buffer), Ok(64));
        assert_eq!(
            info::build::status(program, device),
            Ok(BuildStatus::Success)
        );
        assert_eq!(info::kernel::function_name(kernel).unwrap(), "scale");
        assert_eq!(info::kernel_arg::type_name(kernel, 0).unwrap(), "float*");
        assert_eq!(
            info::kernel_arg::address_qualifier(kernel, 0),
            Ok(AddressQualifier::Global)
        );
        assert_eq!(
            info::work_group::compile_work_group_size(kernel, device),
            Ok([2, 1, 1])
        );
        let binaries = info::program::binaries(program).unwrap();
        assert!(matches!(&binaries[..], [binary] if binary.iter().any(|&byte| byte != 0)));

        info::rows::context!(ask_all, context(););
        info::rows::queue!(ask_all, queue;);
        info::rows::mem!(ask_all, buffer;);
        info::rows::program!(ask_all, program;);
        info::rows::build!(ask_all, info::Build(program, device););
        info::rows::kernel!(ask_all, kernel;);
        info::rows::kernel_arg!(ask_all, info::KernelArg(kernel, 0););
        info::rows::work_group!(ask_all, info::WorkGroup(kernel, device););
        if SHARED
            .device
            .max_num_sub_groups()
            .is_ok_and(|most| most > 0)
        {
            info::rows::sub_group!(ask_all, info::SubGroup(kernel, device, &[2]););
        }
    }
}

#[test]
fn queries_describe_images_and_samplers() {
    let Some(sampler) = new_sampler() else { return };
    let format = ImageFormat {
        order: ChannelOrder::Rgba,
        data_type: ChannelType::Float,
    };
    let shape = cl_image_desc {
        image_type: MemObjectType::Image2d.into(),
        image_width: 5,
        image_height: 3,
        ..Default::default()
    };
    unsafe {
        let image = call::create_image(
            context(),
            CL_MEM_READ_ONLY,
            &format.into(),
            &shape,
            null_mut(),
        )
        .unwrap();
        assert_eq!(info::image::format(image.as_raw()), Ok(format));
        assert_eq!(info::image::height(image.as_raw()), Ok(3));
        assert_eq!(info::sampler::normalized_coords(sampler.as_raw()), Ok(true));
        info::rows::image!(ask_all, info::Image(image.as_raw()););
        info::rows::sampler!(ask_all, sampler.as_raw(););
    }
}

#[test]
fn queries_describe_pipes() {
    if offers(Feature::Pipes, SHARED.device.supports_pipes()) {
        unsafe {
            let pipe = call::create_pipe(context(), CL_MEM_READ_WRITE, 8, 10, null()).unwrap();
            assert_eq!(info::pipe::packet_size(pipe.as_raw()), Ok(8));
            assert_eq!(info::pipe::max_packets(pipe.as_raw()), Ok(10));
            info::rows::pipe!(ask_all, info::Pipe(pipe.as_raw()););
        }
    }
}

/// Runs [`ask`] for each row that the device's version has.
macro_rules! ask_all {
    ($object:expr; $($section:ident {
        $(#[$doc:meta] $constant:ident $method:ident: $ty:ty, [$($version:tt)?];)*
    })*) => {$($(
        if true $(&& SHARED.device.api_version() >= Version::new $version)? {
            ask::<$ty>($object, $constant, stringify!($constant));
        }
    )*)*};
}
use ask_all;

/// A driver may refuse a query, but not because the row's type is wrong.
unsafe fn ask<T: Decode>(object: impl Queryable + Copy, param: u32, name: &str) {
    if let Err(error) = unsafe { info::query::<T>(object, param) } {
        // NVIDIA's driver answers some queries about features that it lacks with 4 bytes for 8.
        if cl_tests::runtime() == cl_tests::Runtime::Nvidia
            && error.to_string().contains(": 4 bytes")
        {
            return cl_tests::announce(&format!("REFUSED {name}: {error}"));
        }
        assert!(error.code().is_some(), "{name}: {error}");
        let bytes = unsafe { info::query::<Vec<u8>>(object, param) };
        let fits = |bytes: &Vec<u8>| T::decode(bytes).is_some();
        assert!(
            bytes.as_ref().map_or(true, fits),
            "{name}: {error}, but as bytes {bytes:?}"
        );
    }
}
