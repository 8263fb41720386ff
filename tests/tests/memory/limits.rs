//! Running out of address space. Each test caps that of a process of its own.

use cl_hl::*;
use cl_tests::{Fixture, child, refused, setup};

const MIB: usize = 1 << 20;

/// Runs `check` with `spare` bytes of address space beyond what `prepare` has left in use.
fn capped<T>(
    spare: usize,
    prepare: impl FnOnce(&Fixture) -> Result<T>,
    check: impl FnOnce(&Fixture, T) -> Result<()>,
) {
    // A thread's first allocation would otherwise reserve 128 MiB for a heap of its own.
    child::run(
        &[("MALLOC_ARENA_MAX", "1"), child::NO_RACE_DETECTION],
        || {
            let f = setup();
            let warm = Buffer::<u8>::zeroed(&f.queue, MIB).unwrap();
            f.queue.read_to_vec(&warm).unwrap();
            let prepared = prepare(&f).unwrap();
            let sizes = std::fs::read_to_string("/proc/self/statm").unwrap();
            let pages: libc::rlim_t = sizes.split(' ').next().unwrap().parse().unwrap();
            // SAFETY: the calls only read their arguments, and the limit is this child's.
            unsafe {
                let page = libc::sysconf(libc::_SC_PAGESIZE) as libc::rlim_t;
                let limit = libc::rlimit {
                    rlim_cur: pages * page + spare as libc::rlim_t,
                    rlim_max: libc::RLIM_INFINITY,
                };
                assert_eq!(libc::setrlimit(libc::RLIMIT_AS, &limit), 0);
            }
            check(&f, prepared).unwrap();
        },
    );
}

/// Requires an error, unless the device has memory of its own. Either way the queue carries on.
#[track_caller]
fn runs_out<T>(f: &Fixture, created: Result<T>) -> Result<()> {
    assert!(created.is_err() || !f.device.host_unified_memory()?);
    drop(created);
    let small = Buffer::from_slice(&f.queue, &[1u8, 2])?;
    assert_eq!(f.queue.read_to_vec(&small)?, [1, 2]);
    Ok(())
}

#[test]
fn a_buffer_beyond_the_address_space_is_an_error() {
    capped(
        300 * MIB,
        |_| Ok(()),
        |f, ()| {
            runs_out(f, Buffer::<u8>::zeroed(&f.queue, 500 * MIB))?;
            runs_out(f, f.context.pool().zeroed::<u8>(&f.queue, 500 * MIB))
        },
    );
}

#[test]
fn an_image_or_shared_memory_beyond_the_address_space_is_an_error() {
    capped(
        300 * MIB,
        |_| Ok(()),
        |f, ()| {
            runs_out(f, Image::<[f32; 4]>::zeroed(&f.queue, [8000, 4000]))?;
            runs_out(
                f,
                Shared::<u8>::zeroed(&f.queue, SharedKind::CoarseSvm, 500 * MIB),
            )
        },
    );
}

#[test]
fn the_pool_gives_up_idle_blocks_when_the_address_space_runs_out() {
    capped(
        300 * MIB,
        |_| Ok(()),
        |f, ()| {
            for mebibytes in (40..=128).step_by(8) {
                let buffer = f.context.pool().uninit::<u8>(mebibytes * MIB)?;
                // SAFETY: the fill writes the one element that is read.
                let mut buffer = unsafe { buffer.assume_init() };
                f.queue.fill(&mut buffer.slice_mut(..1)?, 7)?;
                assert_eq!(f.queue.read_to_vec(&buffer.slice(..1)?)?, [7]);
            }
            Ok(())
        },
    );
}

#[test]
fn a_guard_that_cannot_have_its_copy_says_that_the_host_is_out_of_memory() {
    let prepare = |f: &Fixture| {
        let buffer = Buffer::<u8>::zeroed(&f.queue, 64 * MIB)?;
        assert_eq!(f.queue.map(&buffer.slice(..1)?)?[0], 0);
        Ok(buffer)
    };
    capped(32 * MIB, prepare, |f, mut buffer| {
        let front = buffer.slice(..1)?;
        let short = f.queue.map(&front)?;
        let error = refused(f.queue.map(&buffer).map(drop), &["67108864 bytes"]);
        assert!(matches!(error.kind(), ErrorKind::HostResources(_)));
        short.unmap()?;
        f.queue.fill(&mut buffer.slice_mut(..1)?, 1)
    });
}
