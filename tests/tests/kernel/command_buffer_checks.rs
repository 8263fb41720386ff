//! What a recording or a replay must refuse although drivers take it, on real runtimes.

use cl_hl::*;
use cl_tests::{Feature, Fixture, offers, refused, setup};

const SOURCE: &str = "
    kernel void count(global int* x) { x[get_global_id(0)] += 1; }
    __attribute__((reqd_work_group_size(4, 1, 1)))
    kernel void fours(global int* x) { x[get_global_id(0)] = get_local_size(0); }";

fn recording() -> Option<Fixture> {
    let f = setup();
    let present = CommandBuffer::revision(&f.device).is_ok();
    offers(Feature::CommandBuffers, present).then_some(f)
}

/// Ranges of at most 2^16 work-items, each with its kernel and the words of its refusal.
fn unsuitable() -> [(&'static str, NdRange<1>, &'static str); 4] {
    let range = NdRange::new;
    [
        ("count", range(10).local(4), "do not divide"),
        ("count", range(1 << 16).local(1 << 16), "at most"),
        (
            "fours",
            range(16).local(8),
            "requires work-groups of [4, 1, 1]",
        ),
        ("fours", range(6), "do not divide"),
    ]
}

#[test]
fn an_unsuitable_work_group_is_refused_and_the_recording_goes_on() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let program = Program::build(&f.context, SOURCE)?;
    let mut x = Buffer::<i32>::zeroed(&f.queue, 1 << 16)?;
    let mut recorder = CommandBuffer::record(&f.queue)?;
    recorder.fill(&mut x, 9)?;
    for (name, range, words) in unsuitable() {
        // SAFETY: the range lies within the buffer.
        let outcome = unsafe { recorder.launch(&program.kernel(name)?, range, (&mut x,)) };
        refused(outcome, &[name, words]);
    }
    f.queue.replay(&mut recorder.finish()?, &mut x)?;
    assert_eq!(f.queue.read_to_vec(&x.slice(..4)?)?, [9; 4]);
    Ok(())
}

#[test]
fn a_new_range_keeps_to_the_kernels_work_group() -> Result<()> {
    let f = setup();
    let recorder = CommandBuffer::record_mutable(&f.queue);
    if !offers(Feature::MutableDispatch, recorder.is_ok()) {
        return Ok(());
    }
    let (mut recorder, program) = (recorder?, Program::build(&f.context, SOURCE)?);
    let mut x = Buffer::<i32>::zeroed(&f.queue, 1 << 16)?;
    // SAFETY: every range lies within the buffer.
    let mut commands = unsafe {
        let first = NdRange::new(8).local(4);
        let fours = recorder.launch(&program.kernel("fours")?, first, (&mut x,))?;
        let count = recorder.launch(&program.kernel("count")?, first, (&mut x,))?;
        let mut commands = recorder.finish()?;
        commands.set_range(fours, 12)?;
        for (name, range, words) in unsuitable() {
            let dispatch = if name == "fours" { fours } else { count };
            refused(commands.set_range(dispatch, range), &[name, words]);
        }
        commands
    };
    f.queue.replay(&mut commands, &mut x)?;
    assert_eq!(f.queue.read_to_vec(&x.slice(7..13)?)?, [5, 4, 4, 4, 4, 0]);
    Ok(())
}

#[test]
fn a_reused_block_of_the_pool_is_not_the_recorded_buffer() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let pool = f.context.pool();
    let (from, mut to) = (
        pool.zeroed::<u8>(&f.queue, 64)?,
        Buffer::<u8>::zeroed(&f.queue, 64)?,
    );
    let mut recorder = CommandBuffer::record(&f.queue)?;
    recorder.copy(&mut to, &from)?;
    let mut commands = recorder.finish()?;
    drop(from);
    let uninitialised = pool.uninit::<u8>(64)?;
    assert_eq!(pool.stats().hits, 1);
    let outcome = f.queue.replay(&mut commands, (&mut to, &uninitialised));
    refused(outcome, &["must be lent the source of a copy"]);
    Ok(())
}

#[test]
fn a_host_buffer_is_lent_to_a_replay_and_comes_back_after_it() -> Result<()> {
    let Some(f) = recording() else { return Ok(()) };
    let mut x = HostBuffer::new(&f.queue, vec![0u32; 64])?;
    let mut recorder = CommandBuffer::record(&f.queue)?;
    recorder.fill(&mut x, 7)?;
    let mut commands = recorder.finish()?;
    refused(f.queue.replay(&mut commands, &x), &["`&mut`"]);
    f.queue.replay(&mut commands, &mut x)?;
    drop(commands);
    assert_eq!(x.into_inner(&f.queue)?, [7; 64]);
    Ok(())
}
