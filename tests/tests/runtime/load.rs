//! Servers' loops and large counts. Work that grew with the square of these would miss its deadline.

use std::{
    pin::pin,
    sync::{
        Arc, Barrier,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
        mpsc,
    },
    task::{self, Wake, Waker},
    thread,
    time::Duration,
};

use cl_hl::{Buffer, Event, Program, Queue, Result, UserEvent};
use cl_tests::{Feature, Runtime, offers, runtime, setup, within};

#[test]
fn a_read_returns_while_another_thread_keeps_the_queue_busy() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let source = "kernel void churn(global uint* x) { uint v = x[0];
        for (uint n = 0; n < 2000000; n++) v = v * v + n; x[0] = v; }";
    let mut churn = Program::build(&f.context, source)?.kernel("churn")?;
    let small = Buffer::from_slice(&f.queue, &[5u32])?;
    let (stop, busy) = (AtomicBool::new(false), Barrier::new(2));
    let feed = || -> Result<()> {
        let mut x = Buffer::<u32>::zeroed(&f.queue, 1)?;
        // SAFETY: one work-item touches one element.
        let mut launch = || unsafe { churn.launch(&f.queue.after(&[]), 1, (&mut x,)) };
        let mut pending = [launch()?, launch()?, launch()?, launch()?];
        busy.wait();
        while !stop.load(SeqCst) {
            pending[0].wait()?;
            pending[0] = launch()?;
            pending.rotate_left(1);
        }
        Ok(())
    };
    within(60, || {
        thread::scope(|scope| {
            let feeder = scope.spawn(feed);
            busy.wait();
            let (read, finished) = (f.queue.read_to_vec(&small), f.queue.finish());
            stop.store(true, SeqCst);
            assert_eq!(read?, [5]);
            finished.and(feeder.join().unwrap())
        })
    })
}

#[test]
fn a_release_waits_only_for_the_user_events_that_were_open() -> Result<()> {
    let f = setup();
    // Oclgrind runs nothing until no user event is open.
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let (sender, freed) = mpsc::channel();
    let mut last: Option<(UserEvent, Event)> = None;
    for request in 0..100 {
        let start = UserEvent::new(&f.context)?;
        let mut buffer = Buffer::<u8>::zeroed(&f.queue, 1 << 10)?;
        let sender = sender.clone();
        cl_hl::ClMem::on_release(&buffer, move || _ = sender.send(()))?;
        let filled = f.queue.after(&[start.event()]).fill(&mut buffer, 1)?;
        drop(buffer);
        if let Some((start, filled)) = last.replace((start, filled)) {
            start.complete()?;
            filled.wait()?;
        }
        if request >= 10 {
            let one = freed.recv_timeout(Duration::from_secs(30));
            assert!(one.is_ok(), "ten buffers are held at request {request}");
        }
    }
    last.map_or(Ok(()), |(start, _)| start.complete())
}

struct Counter(Arc<AtomicUsize>);

impl Wake for Counter {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// Polls `future`, which must be pending, for a task of its own.
fn park(future: impl Future, woken: &Arc<AtomicUsize>) {
    let waker = Waker::from(Arc::new(Counter(woken.clone())));
    let poll = pin!(future).poll(&mut task::Context::from_waker(&waker));
    assert!(poll.is_pending());
}

fn wait_for_count(woken: &AtomicUsize, count: usize) {
    while woken.load(SeqCst) < count {
        thread::yield_now();
    }
}

#[test]
fn many_tasks_await_one_event() -> Result<()> {
    let f = setup();
    let (start, woken) = (UserEvent::new(&f.context)?, Arc::default());
    within(30, || {
        (0..200_000).for_each(|_| park(start.event(), &woken));
        start.complete()?;
        wait_for_count(&woken, 200_000);
        Ok(())
    })
}

#[test]
fn many_user_events_are_awaited_and_completed_one_by_one() -> Result<()> {
    let f = setup();
    let woken = Arc::default();
    let events = (0..30_000).map(|_| UserEvent::new(&f.context));
    let events = events.collect::<Result<Vec<_>>>()?;
    within(60, || {
        events.iter().for_each(|it| park(it.event(), &woken));
        for (index, event) in events.iter().enumerate() {
            event.complete()?;
            if index % 16 == 15 {
                wait_for_count(&woken, index + 1);
            }
        }
        Ok(())
    })
}

#[test]
fn many_user_events_are_open_at_once() -> Result<()> {
    let f = setup();
    let open = |_| {
        let start = UserEvent::new(&f.context)?;
        f.queue.wait_for(&[start.event()]).map(|()| start)
    };
    // NVIDIA's driver takes minutes for more.
    let count = if runtime() == Runtime::Nvidia {
        200
    } else {
        20_000
    };
    within(60, || {
        let events = (0..cl_tests::rounds(count))
            .map(open)
            .collect::<Result<Vec<_>>>()?;
        events.iter().try_for_each(UserEvent::complete)?;
        f.queue.finish()
    })
}

#[test]
fn threads_that_ask_for_a_cached_value_at_once_make_it_once() -> Result<()> {
    let f = setup();
    let (made, together) = (AtomicUsize::new(0), Barrier::new(8));
    let make = || {
        thread::sleep(Duration::from_millis(20));
        match made.fetch_add(1, SeqCst) {
            0 => Err(cl_hl::ErrorKind::Mapped.into()),
            count => Ok(count),
        }
    };
    let ask = || {
        together.wait();
        f.context.cached(make).ok()
    };
    let answers = thread::scope(|s| [(); 8].map(|()| s.spawn(ask)).map(|it| it.join().unwrap()));
    assert_eq!(made.load(SeqCst), 2, "one failure, then one success");
    assert_eq!(answers.iter().flatten().filter(|it| ***it == 1).count(), 7);

    let inner = || f.context.cached(|| Ok(1u8)).map(|inner| *inner + 1);
    assert_eq!(*within(30, || f.context.cached(inner))?, 1);
    Ok(())
}

#[test]
fn the_profile_of_a_sequence_covers_all_its_steps() -> Result<()> {
    let f = setup();
    if !offers(Feature::Timing, runtime() != Runtime::Rusticl) {
        return Ok(());
    }
    let queue = Queue::builder(&f.context).profiling().build()?;
    let mut buffer = Buffer::<u32>::zeroed(&queue, 1 << 20)?;
    let mut steps = Vec::new();
    let whole = queue.after(&[]).sequence(|queue| {
        for value in 0..3 {
            steps.push(queue.after(&[]).fill(&mut buffer, value)?);
        }
        Ok(())
    })?;
    whole.wait()?;
    let (whole, first, last) = (whole.profile()?, steps[0].profile()?, steps[2].profile()?);
    let times = [
        whole.queued,
        whole.started,
        first.started,
        last.ended,
        whole.ended,
    ];
    assert!(times.is_sorted() && first.started < last.ended, "{times:?}");
    Ok(())
}
