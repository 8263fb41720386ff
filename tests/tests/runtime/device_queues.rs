//! On-device queues on real runtimes.

use cl_hl::*;
use cl_tests::{Feature, Fixture, child, offers, refused, setup, within};

const SOURCE: &str = "
    void spawn(queue_t queue, global int* x) {
        int status = enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(99),
                                    ^{ x[get_global_id(0) + 1] += get_global_id(0); });
        x[0] = status == CLK_SUCCESS ? 1 : status;
    }
    kernel void on_given(global int* x, queue_t queue) { spawn(queue, x); }
    kernel void on_default(global int* x) { spawn(get_default_queue(), x); }";

fn has_queues(f: &Fixture) -> bool {
    offers(Feature::DeviceQueues, DeviceQueue::check(&f.device).is_ok())
}

#[test]
fn a_device_without_them_gives_an_error_and_the_process_lives() {
    let f = setup();
    let outcome = DeviceQueue::builder(&f.context).default_queue().build();
    match DeviceQueue::check(&f.device) {
        Ok(()) => assert_eq!(outcome.unwrap().device(), &f.device),
        Err(_) if f.device.api_version() < Version::V2_0 => _ = refused(outcome, &["2.0", "1.2"]),
        Err(_) => {
            refused(outcome, &[&f.device.name().unwrap(), "on-device queues"]);
            assert_eq!(f.queue.device_default().unwrap(), None);
        }
    }
}

#[test]
fn a_kernel_enqueues_another_on_a_given_queue_and_on_the_default() -> Result<()> {
    let f = setup();
    if !has_queues(&f) {
        return Ok(());
    }
    let program = Program::builder(SOURCE)
        .options("-cl-std=CL2.0")
        .build(&f.context)?;
    let (mut on_given, mut on_default) =
        (program.kernel("on_given")?, program.kernel("on_default")?);
    let mut x = Buffer::<i32>::zeroed(&f.queue, 100)?;
    drop(DeviceQueue::builder(&f.context).default_queue().build()?);
    let given = DeviceQueue::new(&f.context)?;
    let foreign = DeviceQueue::new(&Context::new(&f.device)?)?;
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    // SAFETY: the parent writes element 0, and its child's 99 work-items one each of the rest.
    unsafe {
        refused(on_given.launch(&f.queue, 1, (&mut x, 0u64)), &["queue_t"]);
        refused(
            on_given.launch(&f.queue, 1, (&mut x, &foreign)),
            &["another context"],
        );
        refused(
            on_default.launch(&f.queue, 1, (&given,)),
            &["on-device queue"],
        );
        on_given.launch(&f.queue, 1, (&mut x, &given))?;
        on_default.launch(&f.queue, 1, (&mut x,))?;
    }
    drop(given);
    start.complete()?;
    let expected: Vec<i32> = [1].into_iter().chain((0..99).map(|id| 2 * id)).collect();
    assert_eq!(within(60, || f.queue.read_to_vec(&x))?, expected);
    Ok(())
}

#[test]
fn the_default_queue_can_be_found_and_replaced() {
    // Intel's runtime has one default for all contexts, which other tests set.
    child::run(&[], || find_and_replace_the_default().unwrap());
}

fn find_and_replace_the_default() -> Result<()> {
    let f = setup();
    if !has_queues(&f) {
        return Ok(());
    }
    assert_eq!(f.queue.device_default()?, None);
    let first = DeviceQueue::builder(&f.context).default_queue().build()?;
    assert_eq!(f.queue.device_default()?, Some(first.clone()));
    assert_eq!(
        DeviceQueue::builder(&f.context).default_queue().build()?,
        first
    );
    let second = DeviceQueue::builder(&f.context)
        .size(1 << 16)
        .profiling()
        .build()?;
    assert_eq!(second.size()?, 1 << 16);
    assert!(
        second
            .properties()?
            .contains(QueueProperties::ON_DEVICE | QueueProperties::PROFILING_ENABLE)
    );
    second.make_default()?;
    assert_eq!(f.queue.device_default()?, Some(second));
    Ok(())
}

#[test]
fn a_default_queue_serves_its_context_after_another_context_has_gone() -> Result<()> {
    let f = setup();
    if !has_queues(&f) {
        return Ok(());
    }
    let other = Context::new(&f.device)?;
    let earlier = DeviceQueue::builder(&other).default_queue().build()?;
    DeviceQueue::builder(&f.context).default_queue().build()?;
    drop((earlier, other));
    let program = Program::builder(SOURCE)
        .options("-cl-std=CL2.0")
        .build(&f.context)?;
    let mut x = Buffer::<i32>::zeroed(&f.queue, 100)?;
    // SAFETY: the parent writes element 0, and its child's 99 work-items one each of the rest.
    unsafe {
        program
            .kernel("on_default")?
            .launch(&f.queue, 1, (&mut x,))?
    };
    assert_eq!(f.queue.read_to_vec(&x.slice(99..)?)?, [98]);
    Ok(())
}

#[test]
fn host_and_device_handles_are_not_taken_for_each_other() -> Result<()> {
    let f = setup();
    // SAFETY: the handle is live, and is refused before it is used as an on-device queue.
    refused(
        unsafe { DeviceQueue::from_raw_retained(f.queue.as_raw()) },
        &["host queue"],
    );
    if has_queues(&f) {
        let queue = DeviceQueue::new(&f.context)?;
        let before = queue.reference_count()?;
        // SAFETY: the handle is live, and `into_raw` gives the reference that is adopted.
        unsafe {
            refused(Queue::from_raw_retained(queue.as_raw()), &["on-device"]);
            assert_eq!(DeviceQueue::from_raw(queue.clone().into_raw())?, queue);
        }
        assert_eq!(queue.reference_count()?, before);
    }
    Ok(())
}

#[test]
fn the_types_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<(DeviceQueue, DeviceQueueBuilder)>();
}

#[test]
fn the_default_queue_outlives_the_last_context_and_queue() -> Result<()> {
    let f = setup();
    if !has_queues(&f) {
        return Ok(());
    }
    let program = Program::builder(SOURCE)
        .options("-cl-std=CL2.0")
        .build(&f.context)?;
    drop(DeviceQueue::builder(&f.context).default_queue().build()?);
    let mut x = Buffer::<i32>::zeroed(&f.queue, 100)?;
    drop((f.queue, f.context));
    let queue = Queue::new(&x.context())?;
    // SAFETY: the parent writes element 0, and its child's 99 work-items one each of the rest.
    unsafe { program.kernel("on_default")?.launch(&queue, 1, (&mut x,))? };
    assert_eq!(queue.read_to_vec(&x.slice(99..)?)?, [98]);
    Ok(())
}
