//! Large counts of objects. Work that grew with their square would miss its deadline.

use cl_hl::{Buffer, Context, Queue, Result, UserEvent};
use cl_tests::{
    Fixture,
    scripted::{Config, Driver},
    within,
};

fn unlogged() -> Driver {
    Driver::new(Config {
        log: false,
        ..Config::default()
    })
}

#[test]
fn many_contexts_are_alive_at_once() -> Result<()> {
    let driver = unlogged();
    let f = Fixture::scripted(&driver)?;
    let contexts = (0..50_000).map(|_| Context::new(&f.device));
    let contexts = within(30, || contexts.collect::<Result<Vec<_>>>())?;
    drop((contexts, f));
    driver.assert_clean();
    Ok(())
}

#[test]
fn many_queues_read_one_buffer() -> Result<()> {
    let driver = unlogged();
    let f = Fixture::scripted(&driver)?;
    let buffer = Buffer::from_slice(&f.queue, &[3u8])?;
    let read = |_| {
        let queue = Queue::new(&f.context)?;
        assert_eq!(queue.read_to_vec(&buffer)?, [3]);
        Ok(queue)
    };
    within(30, || (0..30_000).map(read).collect::<Result<Vec<_>>>()).map(drop)
}

#[test]
fn requests_with_overlapping_user_events_keep_memory_flat() -> Result<()> {
    let driver = unlogged();
    let f = Fixture::scripted(&driver)?;
    let mut last: Option<UserEvent> = None;
    for _ in 0..1_000 {
        let start = UserEvent::new(&f.context)?;
        let mut buffer = f.context.pool().zeroed::<u8>(&f.queue, 1 << 10)?;
        f.queue.after(&[start.event()]).fill(&mut buffer, 1)?;
        drop(buffer);
        last.replace(start).map_or(Ok(()), |it| it.complete())?;
        assert!(driver.memory_used() <= 4 << 10, "{}", driver.memory_used());
    }
    last.map_or(Ok(()), |it| it.complete())
}

#[test]
fn a_queue_that_is_adopted_for_each_frame_keeps_its_memory() -> Result<()> {
    let driver = Driver::new(Config::default());
    let f = Fixture::scripted(&driver)?;
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    driver.take_calls();
    // SAFETY: `f` keeps its in-order queue alive.
    unsafe { Queue::from_raw_retained(f.queue.as_raw()) }?.fill(&mut buffer, 1)?;
    assert_eq!(
        driver.take_calls(),
        [
            "clRetainCommandQueue",
            "clGetCommandQueueInfo",
            "clReleaseCommandQueue",
            "clEnqueueFillBuffer"
        ]
    );
    Ok(())
}
