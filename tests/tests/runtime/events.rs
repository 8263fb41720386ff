//! Waiting, awaiting, callbacks and user events.

use std::{
    pin::pin,
    sync::{Arc, mpsc},
    task::{self, Waker},
    thread,
    time::Duration,
};

use cl_hl::{
    Buffer, CommandType, Event, ExecutionStatus, NdRange, Program, Queue, Result, UserEvent, hook,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup, within};

const PATIENCE: Duration = Duration::from_secs(30);

#[test]
fn an_event_tells_its_command_status_and_times() -> Result<()> {
    let f = setup();
    let queue = Queue::builder(&f.context).profiling().build()?;
    let mut buffer = Buffer::<u32>::zeroed(&queue, 1 << 16)?;
    let event = queue.after(&[]).fill(&mut buffer, 1)?;
    event.wait()?;
    assert_eq!(
        (event.command_type()?, event.status()?),
        (CommandType::FillBuffer, ExecutionStatus::Complete)
    );
    let times = event.profile()?;
    if !offers(Feature::Timing, runtime() != Runtime::Rusticl) {
        return Ok(());
    }
    assert!(
        [times.queued, times.started, times.ended, times.completed].is_sorted(),
        "{times:?}"
    );
    if runtime() != Runtime::Oclgrind {
        let unprofiled = f.queue.after(&[]).fill(&mut buffer, 1)?;
        unprofiled.wait()?;
        refused(unprofiled.profile(), &["profiling()"]);
    }
    Ok(())
}

#[test]
fn waiting_on_nothing_succeeds() -> Result<()> {
    let f = setup();
    Event::wait_all(&[])?;
    f.queue.wait_for(&[])?;
    let barrier = f.queue.after(&[]).barrier()?;
    Event::wait_all(&[f.queue.marker()?, barrier.clone()])?;
    assert_eq!(barrier.status()?, ExecutionStatus::Complete);
    Ok(())
}

#[test]
fn a_user_event_holds_commands_of_every_queue_until_it_is_completed() -> Result<()> {
    let f = setup();
    let second = Queue::new(&f.context)?;
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    f.queue.fill(&mut buffer, 5)?;
    // Releasing anything now would be undefined; it is held back.
    drop((Buffer::<u8>::zeroed(&f.queue, 4)?, Queue::new(&f.context)?));
    let read = second.read_owned(&buffer, vec![0; 4])?;
    assert!(!within(60, || read
        .event()
        .wait_timeout(Duration::from_millis(30)))?);
    assert!(!read.is_complete()?);
    start.complete()?;
    refused(start.complete(), &["settled already"]);
    assert!(read.event().wait_timeout(PATIENCE)? && read.is_complete()?);
    assert_eq!(read.wait()?, [5; 4]);
    Ok(())
}

#[test]
fn a_blocked_read_ends_when_another_thread_settles_the_user_event() -> Result<()> {
    let f = setup();
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    for completes in [true, false] {
        let start = UserEvent::new(&f.context)?;
        f.queue.after(&[start.event()]).fill(&mut buffer, 5)?;
        let opener = thread::spawn(move || {
            thread::sleep(Duration::from_millis(50));
            if completes {
                start.complete()
            } else {
                start.fail(-42)
            }
        });
        let (read, finished) = within(60, || (f.queue.read_to_vec(&buffer), f.queue.finish()));
        opener.join().unwrap()?;
        let expected = if completes {
            Ok(vec![5; 4])
        } else {
            Err(Some(-42))
        };
        assert_eq!(
            (read.map_err(|error| error.code()), finished.is_ok()),
            (expected, completes)
        );
    }
    Ok(())
}

#[test]
fn dropping_a_user_event_that_commands_wait_on_fails_everything_after() -> Result<()> {
    let f = setup();
    let second = Queue::new(&f.context)?;
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    let (start, other) = (UserEvent::new(&f.context)?, UserEvent::new(&f.context)?);
    let first = f.queue.after(&[start.event()]).fill(&mut buffer, 1)?;
    for value in 2..5 {
        f.queue.fill(&mut buffer, value)?;
    }
    let read = second
        .after(&[other.event()])
        .read_owned(&buffer, vec![9; 4])?;
    within(60, || {
        drop(start);
        let why = ["user event", "dropped"];
        refused(first.wait(), &why);
        refused(pollster::block_on(first.clone()), &why);
        refused(f.queue.read_to_vec(&buffer), &why);
        refused(f.queue.finish(), &why);
        refused(second.fill(&mut buffer, 0), &why);
        refused(other.complete(), &why);
        assert!(!matches!(first.status(), Ok(ExecutionStatus::Complete)));
        assert!(
            read.wait().unwrap_err().value.is_some(),
            "the storage comes back"
        );
        drop((buffer, second, other, first, f));
    });
    Ok(())
}

#[test]
fn a_failed_user_event_that_nothing_waited_on_keeps_its_code_and_harms_nothing() -> Result<()> {
    let f = setup();
    let buffer = Buffer::from_slice(&f.queue, &[7])?;
    for code in [-72, -9999, -1234, i32::MIN] {
        let start = UserEvent::new(&f.context)?;
        refused(start.fail(0), &["negative"]);
        start.fail(code)?;
        assert_eq!(start.event().status()?, ExecutionStatus::Failed(code));
        let read = f
            .queue
            .after(&[start.event()])
            .read(&buffer, &mut [0])
            .map(drop);
        for outcome in [
            start.event().wait(),
            pollster::block_on(start.event()),
            read,
        ] {
            assert_eq!(refused(outcome, &[&code.to_string()]).code(), Some(code));
        }
    }
    assert_eq!(f.queue.read_to_vec(&buffer)?, [7]);
    Ok(())
}

#[test]
fn events_and_transfers_are_awaited_under_two_executors_with_no_flush() -> Result<()> {
    let f = setup();
    let work = |queue: Queue| async move {
        let mut buffer = Buffer::<u32>::zeroed(&queue, 1 << 18)?;
        queue.after(&[]).fill(&mut buffer, 3)?.await?;
        let data = queue.read_owned(&buffer, vec![0; 1 << 18])?.await?;
        assert!(data.iter().all(|&value| value == 3));
        queue.marker()?.await
    };
    within(60, || {
        pollster::block_on(work(f.queue.clone()))?;
        let tokio = tokio::runtime::Runtime::new().unwrap();
        tokio.block_on(tokio.spawn(work(f.queue.clone()))).unwrap()
    })
}

#[test]
fn tasks_that_await_behind_a_user_event_wake_with_its_outcome() -> Result<()> {
    let f = setup();
    for completes in [true, false] {
        let start = UserEvent::new(&f.context)?;
        let marker = f.queue.after(&[start.event()]).marker()?;
        let waiters = [marker.clone(), marker, start.event()]
            .map(|event| thread::spawn(|| pollster::block_on(event)));
        thread::sleep(Duration::from_millis(30));
        if completes {
            start.complete()
        } else {
            start.fail(-5)
        }?;
        for waiter in waiters {
            let outcome = within(60, || waiter.join().unwrap());
            assert_eq!(
                outcome.err().map(|error| error.code()),
                (!completes).then_some(Some(-5))
            );
        }
    }
    Ok(())
}

#[test]
fn a_future_dropped_early_frees_its_storage_once_the_command_ends() -> Result<()> {
    struct Storage(
        Vec<u8>,
        #[expect(dead_code, reason = "hangs up when dropped")] mpsc::Sender<()>,
    );
    impl AsMut<[u8]> for Storage {
        fn as_mut(&mut self) -> &mut [u8] {
            &mut self.0
        }
    }
    let f = setup();
    let (buffer, start) = (
        Buffer::<u8>::zeroed(&f.queue, 4)?,
        UserEvent::new(&f.context)?,
    );
    let (sender, alive) = mpsc::channel();
    {
        let future = pin!(
            f.queue
                .after(&[start.event()])
                .read_owned(&buffer, Storage(vec![0; 4], sender))?
        );
        assert!(
            future
                .poll(&mut task::Context::from_waker(Waker::noop()))
                .is_pending()
        );
    }
    assert_eq!(
        alive.recv_timeout(Duration::from_millis(100)),
        Err(mpsc::RecvTimeoutError::Timeout)
    );
    start.complete()?;
    assert_eq!(
        alive.recv_timeout(PATIENCE),
        Err(mpsc::RecvTimeoutError::Disconnected)
    );
    Ok(())
}

#[test]
fn a_callback_on_a_finished_event_runs_once() -> Result<()> {
    let f = setup();
    let event = f.queue.marker()?;
    event.wait()?;
    let (sender, calls) = mpsc::channel();
    event.on_complete(move |outcome| sender.send(outcome.is_ok()).unwrap())?;
    drop(event);
    assert_eq!(within(60, || calls.iter().collect::<Vec<_>>()), [true]);
    Ok(())
}

#[test]
fn a_panicking_callback_is_reported_and_later_ones_run() {
    cl_tests::child::run(&[], || report_a_panicking_callback().unwrap());
}

fn report_a_panicking_callback() -> Result<()> {
    let f = setup();
    let (sender, messages) = mpsc::channel();
    let incidents = sender.clone();
    hook::set(move |incident| drop(incidents.send(incident.to_string())));
    f.queue.marker()?.on_complete(|_| panic!("on purpose"))?;
    assert!(
        messages
            .recv_timeout(PATIENCE)
            .unwrap()
            .contains("on purpose")
    );
    f.queue
        .marker()?
        .on_complete(move |_| sender.send("later".into()).unwrap())?;
    assert_eq!(messages.recv_timeout(PATIENCE).unwrap(), "later");
    Ok(())
}

#[test]
fn a_scope_waits_for_its_transfers_even_when_it_unwinds() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 1 << 20)?;
    let (input, mut output) = (vec![6; 1 << 20], vec![0; 1 << 20]);
    let unwound = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        cl_hl::scope(|scope| -> Result<()> {
            let written = scope.write(&f.queue.after(&[]), &mut buffer, &input)?;
            scope.read(&f.queue.after(&[written]), &buffer, &mut output)?;
            panic!("on purpose")
        })
    }));
    assert!(unwound.is_err() && output == input);
    Ok(())
}

#[test]
fn a_scope_reports_a_transfer_that_never_ran() -> Result<()> {
    let f = setup();
    let (buffer, mut out) = (Buffer::<u8>::zeroed(&f.queue, 4)?, [1; 4]);
    let outcome = within(60, || {
        cl_hl::scope(|scope| {
            let start = UserEvent::new(&f.context)?;
            scope.read(&f.queue.after(&[start.event()]), &buffer, &mut out)
        })
    });
    refused(outcome, &["user event"]);
    Ok(())
}

#[test]
fn a_forgotten_transfer_is_harmless() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 16)?;
    let data: Arc<[u8]> = vec![8; 1 << 16].into();
    std::mem::forget(f.queue.write_owned(&mut buffer, data.clone())?);
    assert_eq!(
        (f.queue.read_to_vec(&buffer)?, Arc::strong_count(&data)),
        (data.to_vec(), 2)
    );
    Ok(())
}

/// Counts how often the awaiting task is polled, which is what would burn the processor.
#[test]
fn awaiting_a_long_kernel_does_not_spin() -> Result<()> {
    let f = setup();
    let source = "kernel void churn(global uint* x, uint n) { uint v = x[0]; while (n--) v = v * v + n; x[0] = v; }";
    let (mut churn, mut x) = (
        Program::build(&f.context, source)?.kernel("churn")?,
        Buffer::<u32>::zeroed(&f.queue, 1)?,
    );
    let rounds: u32 = if runtime() == Runtime::Oclgrind {
        1_000
    } else {
        50_000_000
    };
    // SAFETY: one work-item touches one element.
    let mut event = unsafe { churn.launch(&f.queue.after(&[]), 1, (&mut x, rounds))? };
    let mut polls = 0;
    pollster::block_on(std::future::poll_fn(|task| {
        polls += 1;
        pin!(&mut event).poll(task)
    }))?;
    // An executor may wake a task for no reason now and then.
    assert!(polls <= 5, "{polls} polls");
    Ok(())
}

#[test]
fn a_user_event_whose_only_command_was_refused_poisons_nothing() -> Result<()> {
    let f = setup();
    let mut nothing = Program::build(&f.context, "kernel void f() {}")?.kernel("f")?;
    let start = UserEvent::new(&f.context)?;
    let too_wide = NdRange::new(1 << 20).local(1 << 20);
    // SAFETY: the kernel does nothing.
    let launched = unsafe { nothing.launch(&f.queue.after(&[start.event()]), too_wide, ()) };
    refused(launched, &["CL_INVALID_WORK_"]);
    drop(start);
    f.queue.finish()
}

#[test]
fn an_open_user_event_does_not_keep_the_finished_commands_of_other_queues() -> Result<()> {
    let f = setup();
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    let other = Queue::new(&f.context)?;
    let first = other.marker()?;
    first.wait()?;
    // SAFETY: the event is live, and `other` keeps its queue.
    let witness = unsafe { Event::from_raw_retained(first.as_raw()) }?;
    drop(first);
    (0..200).try_for_each(|_| other.finish())?;
    assert_eq!(witness.reference_count()?, 1);
    start.complete()?;
    f.queue.finish()
}

#[test]
fn a_command_ends_although_the_next_waits_on_a_user_event() -> Result<()> {
    let f = setup();
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 4)?;
    let (first, second) = (UserEvent::new(&f.context)?, UserEvent::new(&f.context)?);
    let free = f.queue.after(&[]).fill(&mut buffer, 1)?;
    let held = f.queue.after(&[first.event()]).fill(&mut buffer, 2)?;
    f.queue.after(&[second.event()]).fill(&mut buffer, 3)?;
    assert!(free.wait_timeout(PATIENCE)?);
    first.complete()?;
    assert!(held.wait_timeout(PATIENCE)?);
    second.complete()?;
    assert_eq!(f.queue.read_to_vec(&buffer)?, [3; 4]);
    Ok(())
}
