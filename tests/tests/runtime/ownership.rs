//! Reference counts as the driver sees them, drop order, and thread safety.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    time::Duration,
};

use cl_hl::{
    cl_core::{Owned, info},
    *,
};
use cl_tests::{refused, setup};

const SOURCE: &str = "kernel void add(global int* x, int n) { x[get_global_id(0)] += n; }";

/// Walks an object through the raw methods, reading the driver's count after each step.
macro_rules! counts_balance {
    ($type:ty, $value:expr, $count:path $(, $clone:path)?) => {{
        let value: $type = $value;
        let raw = value.as_raw();
        // SAFETY: the witness keeps the handle alive, and each reference is adopted once.
        unsafe {
            let _witness = Owned::from_raw_retained(raw)?;
            let base = $count(raw)?;
            $(
                let clone = $clone(&value);
                assert_eq!($count(raw)?, base, "clones share one reference");
                drop(Owned::from_raw(clone.into_raw()));
                assert_eq!($count(raw)?, base, "a clone hands over a reference of its own");
            )?
            let second = <$type>::from_raw_retained(raw)?;
            assert!((base..=base + 1).contains(&$count(raw)?), "from_raw_retained");
            drop(second);
            assert_eq!($count(raw)?, base, "dropping the second");
            assert_eq!((value.into_raw(), $count(raw)?), (raw, base), "into_raw");
            let adopted = <$type>::from_raw(raw)?;
            assert_eq!($count(raw)?, base, "from_raw");
            drop(adopted);
            assert_eq!($count(raw)?, base - 1, "drop");
        }
    }};
}

#[test]
fn each_type_owns_exactly_one_reference() -> Result<()> {
    let f = setup();
    let program = || Program::build(&f.context, SOURCE);
    let event = || {
        let user = UserEvent::new(&f.context)?;
        user.complete().map(|()| user.event())
    };
    counts_balance!(
        Context,
        Context::new(&f.device)?,
        info::context::reference_count,
        Context::clone
    );
    // On PoCL a queue made by `Queue::new` is kept for a while, for the sake of `exit`.
    // SAFETY: the context and its device are live, and the queue is in order.
    let queue = unsafe {
        let (context, device) = (f.context.as_raw(), f.device.as_raw());
        let queue =
            cl_hl::cl_core::call::create_command_queue(context, device, Default::default())?;
        Queue::from_raw(queue.into_raw())?
    };
    counts_balance!(Queue, queue, info::queue::reference_count, Queue::clone);
    counts_balance!(
        Program,
        program()?,
        info::program::reference_count,
        Program::clone
    );
    let parent = program()?;
    counts_balance!(Kernel, parent.kernel("add")?, info::kernel::reference_count);
    counts_balance!(Event, event()?, info::event::reference_count, Event::clone);
    // SAFETY: the contents are never read.
    let buffer = unsafe { Buffer::uninit(&f.context, 4)?.assume_init() };
    counts_balance!(Buffer<u32>, buffer, info::mem::reference_count);
    if cl_tests::offers(cl_tests::Feature::Pipes, f.device.supports_pipes()) {
        counts_balance!(
            Pipe<u32>,
            Pipe::with_capacity(&f.context, 4)?,
            info::mem::reference_count
        );
    }
    Ok(())
}

#[test]
fn getters_return_the_same_objects_and_balance() -> Result<()> {
    let f = setup();
    let program = Program::build(&f.context, SOURCE)?;
    let (kernel, buffer) = (program.kernel("add")?, Buffer::<u8>::uninit(&f.context, 1)?);
    let user = UserEvent::new(&f.context)?;
    let counts = || Ok::<_, Error>([f.context.reference_count()?, program.reference_count()?]);
    let before = counts()?;
    for context in [
        kernel.context(),
        program.context(),
        buffer.context(),
        user.event().context(),
    ] {
        assert_eq!(context, f.context);
    }
    assert_eq!(
        (kernel.program().clone().as_raw(), user.event().queue()),
        (program.as_raw(), None)
    );
    assert_eq!(counts()?, before);
    assert_eq!(f.queue.marker()?.queue(), Some(f.queue.clone()));
    Ok(())
}

#[test]
fn an_adopted_object_works_with_its_contexts_others() -> Result<()> {
    let f = setup();
    let raw = Buffer::from_slice(&f.queue, &[1, 2])?.into_raw();
    f.queue.finish()?;
    // SAFETY: the buffer brings its reference and is idle; the queue is live and in order.
    let (buffer, queue) = unsafe {
        (
            Buffer::<i32>::from_raw(raw)?,
            Queue::from_raw_retained(f.queue.as_raw())?,
        )
    };
    assert_eq!(
        (queue.read_to_vec(&buffer)?, f.queue.read_to_vec(&buffer)?),
        (vec![1, 2], vec![1, 2])
    );
    Ok(())
}

#[test]
fn objects_can_be_dropped_in_any_order_while_commands_run() -> Result<()> {
    let f = setup();
    for first in 0..6 {
        let context = Context::new(&f.device)?;
        let (queue, program) = (Queue::new(&context)?, Program::build(&context, SOURCE)?);
        let (mut kernel, mut buffer) =
            (program.kernel("add")?, Buffer::<i32>::zeroed(&queue, 256)?);
        // SAFETY: each work-item touches its own element.
        let event = unsafe { kernel.launch(&queue.after(&[]), 256, (&mut buffer, 3))? };
        let result = queue.read_owned(&buffer, vec![0; 256])?;
        let mut all: Vec<Box<dyn Send>> = vec![
            Box::new(context),
            Box::new(queue),
            Box::new(program),
            Box::new(kernel),
            Box::new(buffer),
            Box::new(event),
        ];
        all.rotate_left(first);
        drop(all);
        assert_eq!(result.wait()?, [3; 256]);
    }
    Ok(())
}

#[test]
fn a_panic_while_building_a_wait_list_releases_each_event_once() -> Result<()> {
    let f = setup();
    let user = UserEvent::new(&f.context)?;
    let (event, before) = (user.event(), user.event().reference_count()?);
    let events = (0..4).map(|index| {
        assert!(index < 2, "halfway");
        // SAFETY: `event` keeps the handle alive.
        unsafe { Event::from_raw_retained(event.as_raw()) }.unwrap()
    });
    assert!(
        catch_unwind(AssertUnwindSafe(|| f
            .queue
            .wait_for(&events.collect::<Vec<_>>())))
        .is_err()
    );
    assert_eq!(event.reference_count()?, before);
    Ok(())
}

#[test]
fn a_context_is_destroyed_with_its_last_child() -> Result<()> {
    let f = setup();
    let context = Context::new(&f.device)?;
    let (sender, destroyed) = mpsc::channel();
    let registered = context.on_release(move || sender.send(()).unwrap());
    if f.device.api_version() < Version::V3_0 {
        refused(registered, &["OpenCL 3.0"]);
        return Ok(());
    }
    registered?;
    // Neither the pool nor a cached child may keep the context alive.
    drop(context.pool().uninit::<u8>(100)?);
    context.cached(|| Buffer::<u8>::uninit(&context, 1))?;
    let child = Buffer::<u8>::uninit(&context, 1)?;
    drop(context);
    assert!(destroyed.recv_timeout(Duration::from_millis(50)).is_err());
    drop(child);
    destroyed.recv_timeout(Duration::from_secs(20)).unwrap();
    Ok(())
}

#[test]
fn a_cached_value_is_made_once_and_an_error_is_not_kept() -> Result<()> {
    let f = setup();
    refused(
        f.context
            .cached(|| Context::builder(&[]).build().map(|_| 0u8)),
        &["needs a device"],
    );
    assert_eq!(*f.context.cached(|| Ok(1u8))?, 1);
    assert_eq!(*f.queue.marker()?.context().cached(|| Ok(2u8))?, 1);
    refused(
        Context::builder(&[f.device.clone(), f.device.clone()]).build(),
        &["twice"],
    );
    Ok(())
}

/// Fails to compile if a type is not `Send` and `Sync`.
const _: fn() = || {
    fn shared<T: Send + Sync>() {}
    fn cloned<T: Send + Sync + Clone>() {}
    cloned::<(
        Platform,
        Device,
        DeviceReport,
        Context,
        Queue,
        Queue<After>,
        Program,
        Event,
        Error,
        ErrorKind,
    )>();
    cloned::<(
        View<u8>,
        Local<u8>,
        Null,
        Parent<View<u8>>,
        NdRange<3>,
        vector::Float4,
        Parameter,
        Profile,
    )>();
    cloned::<(
        QueueBuilder,
        BufferBuilder,
        Priority,
        Throttle,
        Plain,
        GlObjectInfo,
        PoolStats,
        Partition,
    )>();
    cloned::<(Timeline, Span, Summary, Total)>();
    shared::<(
        Kernel,
        Buffer<u8>,
        ViewMut<u8>,
        Pipe,
        Pipe<u8>,
        UserEvent,
        Pool,
        ContextBuilder,
        ProgramBuilder,
    )>();
    shared::<(
        Mapped<u8>,
        MappedMut<u8>,
        Scope,
        Transfer<Vec<u8>>,
        Refused<Vec<u8>>,
    )>();
};
