//! What a buffer's flags and a device's limits forbid a launch.

use std::thread;

use cl_hl::*;
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup};

const SOURCE: &str = "
kernel void copy(global int* to, global const int* from) { *to = *from; }
kernel void look_up(global int* to, constant int* table) { *to = *table; }
kernel void bump(global int* x, global int* runs) {
    x[get_global_id(0)] += 1;
    if (get_global_id(0) == 0) *runs += 1;
}";

#[test]
fn a_write_only_buffer_is_refused_where_the_kernel_only_reads() -> Result<()> {
    let f = setup();
    let program = Program::build(&f.context, SOURCE)?;
    let mut sink = BufferBuilder::new()
        .flags(MemFlags::WRITE_ONLY)
        .from_slice(&f.queue, &[0])?;
    let mut plain = Buffer::from_slice(&f.queue, &[7])?;
    for (name, parameter) in [("copy", "`from`"), ("look_up", "`table`")] {
        let (mut kernel, words) = (program.kernel(name)?, [name, parameter, "WRITE_ONLY"]);
        // SAFETY: one work-item touches one element of each.
        unsafe {
            refused(kernel.launch(&f.queue, 1, (&mut plain, &sink)), &words);
            refused(kernel.launch(&f.queue, 1, (&mut plain, &mut sink)), &words);
            kernel.launch(&f.queue, 1, (&mut sink, &plain))?;
        }
    }
    assert_eq!(f.queue.read_to_vec(&sink)?, [7]);
    Ok(())
}

#[test]
fn a_constant_buffer_over_the_limit_runs_or_is_named_with_the_limit() -> Result<()> {
    let f = setup();
    let mut look_up = Program::build(&f.context, SOURCE)?.kernel("look_up")?;
    let limit = f.device.max_constant_buffer_size()? as usize;
    let mut table = Buffer::<i32>::zeroed(&f.queue, limit)?;
    f.queue.fill(&mut table, 7)?;
    let mut to = Buffer::<i32>::zeroed(&f.queue, 1)?;
    // SAFETY: one work-item touches one element of each.
    match unsafe { look_up.launch(&f.queue, 1, (&mut to, &table)) } {
        Ok(()) => assert_eq!(f.queue.read_to_vec(&to)?, [7]),
        outcome => {
            let sizes = [4 * limit, limit].map(|bytes| bytes.to_string());
            refused(outcome, &["`table`", &sizes[0], &sizes[1], "global const"]);
            cl_tests::announce("the driver refuses a constant buffer over its limit");
        }
    }
    f.queue.fill(&mut table, 8)?;
    // SAFETY: as above.
    unsafe { look_up.launch(&f.queue, 1, (&mut to, table.slice(..limit / 4)?))? };
    assert_eq!(f.queue.read_to_vec(&to)?, [8]);
    Ok(())
}

#[test]
fn a_launch_that_fails_beside_a_mapping_has_not_run() -> Result<()> {
    let f = setup();
    if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
        return Ok(());
    }
    let mut bump = Program::build(&f.context, SOURCE)?.kernel("bump")?;
    let mut runs = Buffer::<i32>::zeroed(&f.queue, 1)?;
    let n = f.device.mem_base_addr_align()? as usize / 32;
    let (mut buffer, other) = (
        Buffer::<i32>::zeroed(&f.queue, 2 * n)?,
        Queue::new(&f.context)?,
    );
    let rounds = cl_tests::rounds(300);
    let (front, mut back) = buffer.split_at_mut(n)?;
    let (mut launched, mut refusals) = (0, 0);
    thread::scope(|scope| {
        let mapper = scope.spawn(|| (0..rounds).try_for_each(|_| other.map(&front).map(drop)));
        while !mapper.is_finished() || launched == 0 {
            // SAFETY: work-item i touches element i of the view, and the first one the count.
            match unsafe { bump.launch(&f.queue, n, (&mut back, &mut runs)) } {
                Ok(()) => launched += 1,
                Err(error) if matches!(error.kind(), ErrorKind::Mapped) => refusals += 1,
                Err(error) => return Err(error),
            }
            f.queue.finish()?;
        }
        mapper.join().unwrap()
    })?;
    println!("{launched} launches ran, and {refusals} were refused");
    assert_eq!(f.queue.read_to_vec(&runs)?, [launched]);
    assert_eq!(
        f.queue.read_to_vec(&buffer)?,
        [vec![0; n], vec![launched; n]].concat()
    );
    Ok(())
}
