//! The buffer pool.

use cl_hl::{Buffer, ClMem, Queue, Result, UserEvent, cl_core::cl_sys::cl_mem};
use cl_tests::{proptest_config, refused, setup, within};
use proptest::{prop_assert, prop_assert_eq, test_runner::TestRunner};

use crate::raw_use::fill_raw;

#[test]
fn a_dropped_block_is_reused_and_zeroed_again() -> Result<()> {
    let f = setup();
    let pool = f.context.pool();
    let first = pool.from_slice(&f.queue, &[7u32; 1000])?;
    let raw = f.queue.raw_read(&first)?.mem;
    drop(first.cast::<u8>()?);
    let second = pool.zeroed::<f32>(&f.queue, 1010)?;
    assert_eq!(
        (
            f.queue.raw_read(&second)?.mem,
            f.queue.read_to_vec(&second)?
        ),
        (raw, vec![0.0; 1010])
    );
    let stats = pool.stats();
    assert_eq!(
        (stats.hits, stats.misses, stats.lent_bytes, stats.idle_bytes),
        (1, 1, 4096, 0)
    );
    refused(pool.uninit::<u64>(usize::MAX), &["limit"]);
    Ok(())
}

#[test]
fn a_block_reused_on_another_queue_waits_for_its_last_reader() -> Result<()> {
    let f = setup();
    let (pool, second) = (f.context.pool(), Queue::new(&f.context)?);
    let mut kept = Buffer::<u32>::zeroed(&f.queue, 1 << 16)?;
    for round in 1..=50 {
        let temporary = pool.uninit(1 << 16)?.init_with_value(&f.queue, round)?;
        f.queue.copy(&mut kept, &temporary)?;
        drop(temporary);
        second.read_to_vec(&pool.zeroed::<u32>(&second, 1 << 16)?.slice(..1)?)?;
        assert!(f.queue.read_to_vec(&kept)? == vec![round; 1 << 16]);
    }
    assert_eq!(pool.stats().misses, 1);
    Ok(())
}

#[test]
fn the_cap_evicts_the_oldest_and_trim_frees_the_rest() -> Result<()> {
    let f = setup();
    let pool = f.context.pool();
    pool.set_cap(7000);
    for bytes in [4096, 2048, 1024, 8192] {
        drop(pool.uninit::<u8>(bytes)?);
    }
    assert_eq!(pool.stats().idle_bytes, 2048 + 1024);
    pool.set_cap(2000);
    assert_eq!(
        (
            pool.trim(),
            pool.stats().idle_bytes,
            pool.stats().lent_bytes
        ),
        (1024, 0, 0)
    );
    Ok(())
}

#[test]
fn a_block_that_could_surprise_its_next_user_is_not_reused() -> Result<()> {
    let f = setup();
    let pool = f.context.pool();
    let mut mapped = pool.zeroed::<u8>(&f.queue, 64)?;
    std::mem::forget(f.queue.map_mut(&mut mapped)?);
    drop(mapped);
    let raw = pool.zeroed::<u8>(&f.queue, 64)?.into_raw();
    let (start, mut held) = (
        UserEvent::new(&f.context)?,
        pool.zeroed::<u8>(&f.queue, 64)?,
    );
    f.queue.after(&[start.event()]).fill(&mut held, 1)?;
    drop(held);
    start.complete()?;
    f.queue.finish()?;
    // SAFETY: the handle brings its reference, and is idle.
    drop(unsafe { Buffer::<u8>::from_raw(raw) }?);
    assert_eq!(
        (
            pool.stats().hits,
            pool.stats().idle_bytes,
            pool.stats().lent_bytes
        ),
        (0, 0, 0)
    );
    Ok(())
}

#[test]
fn a_block_fits_its_buffer_and_wastes_under_a_sixteenth() {
    let f = setup();
    let property = |(mantissa, shift): (usize, u32)| {
        let len = mantissa >> shift;
        let buffer = f.context.pool().uninit::<u8>(len).unwrap();
        let size = buffer.size().unwrap();
        prop_assert_eq!(buffer.len(), len);
        prop_assert!(
            size >= len && size <= len.max(1) + len / 16,
            "{} for {}",
            size,
            len
        );
        Ok(())
    };
    TestRunner::new(proptest_config(300))
        .run(&(0usize..1 << 20, 0u32..21), property)
        .unwrap();
}

#[test]
fn a_new_buffer_does_not_wait_behind_a_user_event_on_a_block_s_last_queue() -> Result<()> {
    let f = setup();
    let (pool, other) = (f.context.pool(), Queue::new(&f.context)?);
    drop(pool.zeroed::<u8>(&f.queue, 64)?);
    let start = UserEvent::new(&f.context)?;
    f.queue.wait_for(&[start.event()])?;
    let read = within(30, || {
        other.read_to_vec(&pool.from_slice(&other, &[7u8; 64])?)
    })?;
    assert_eq!(read, [7; 64]);
    start.complete()?;
    f.queue.finish()
}

#[test]
fn a_block_whose_handle_other_code_has_had_is_not_reused() -> Result<()> {
    let f = setup();
    let pool = f.context.pool();
    let ways: [fn(&mut Buffer<u32>) -> cl_mem; 3] =
        [|it| it.as_raw(), |it| it.get(), |it| it.get_mut()];
    for escape in ways {
        let mut scratch = pool.zeroed::<u32>(&f.queue, 64)?;
        assert!(!escape(&mut scratch).is_null());
        drop(scratch);
        assert_eq!((pool.stats().idle_bytes, pool.stats().lent_bytes), (0, 0));
    }
    Ok(())
}

#[test]
fn scratch_that_other_code_is_still_writing_never_spoils_the_next_buffer() -> Result<()> {
    const LEN: usize = 1 << 18;
    let f = setup();
    let (pool, theirs) = (f.context.pool(), Queue::new(&f.context)?);
    for is_ordered in [false, true] {
        for _ in 0..10 {
            let mut scratch = pool.uninit::<u32>(LEN)?;
            let mem = match is_ordered {
                true => theirs.raw_write(&mut scratch)?.mem,
                false => scratch.get_mut(),
            };
            // SAFETY: the buffer is live, and has that many elements.
            (1..5).try_for_each(|value| unsafe { fill_raw(&theirs, mem, 0..LEN, value) })?;
            drop(scratch);
            let zeros = pool.zeroed::<u32>(&f.queue, LEN)?;
            f.queue.finish().and(theirs.finish())?;
            assert!(f.queue.read_to_vec(&zeros)? == vec![0; LEN]);
        }
    }
    // Only the blocks that escaped were lost.
    assert_eq!(pool.stats().misses, 11);
    Ok(())
}

#[test]
fn idle_memory_follows_recent_use() -> Result<()> {
    cl_tests::child::without_race_detection(|| {
        let f = setup();
        let pool = f.context.pool();
        pool.set_cap(u64::MAX);
        for mebibytes in (40..=128).step_by(8) {
            drop(pool.uninit::<u8>(mebibytes << 20)?);
            assert!(pool.stats().idle_bytes < 400 << 20, "{pool:?}");
        }
        assert!(pool.stats().idle_bytes >= 128 << 20, "{pool:?}");
        (0..300).try_for_each(|_| pool.uninit::<u8>(1024).map(drop))?;
        assert_eq!((pool.stats().idle_bytes, pool.stats().misses), (1024, 13));
        Ok(())
    })
}
