//! From source to a kernel, without cl-hl's cache.

use std::{
    cell::Cell,
    time::{SystemTime, UNIX_EPOCH},
};

use anyhow::{Result, ensure};
use cl_hl::Program;

use crate::{
    Bench, Case, KIB,
    race::{Timing, time},
    rivals::Rival,
};

pub const CASES: &[Case] = &[
    Case::new("build", "new", sizes, |bench, _| measure(bench, "uint", 1)),
    Case::new("build", "again", sizes, |bench, _| {
        measure(bench, "uint", 0)
    }),
    // Only cl-hl asks the compiler what the alias is, which takes another pass.
    Case::new("build", "again, alias", sizes, |bench, _| {
        measure(bench, "word", 0)
    }),
];

fn sizes(_: &Bench) -> Vec<usize> {
    vec![KIB]
}

/// Each build's source has a number that is `step` higher, so that only with 0 has the driver seen it.
fn measure(bench: &Bench, element: &str, step: u128) -> Result<Timing> {
    let number = Cell::new(SystemTime::now().duration_since(UNIX_EPOCH)?.as_micros() * step);
    let source = || {
        let number = number.replace(number.get() + step);
        format!(
            "typedef uint word;
            kernel void mix_in(global {element}* x) {{ x[get_global_id(0)] ^= {number}UL % 1000003; }}"
        )
    };
    bench.duel(
        |_| {
            let (source, context) = (source(), bench.queue.context());
            let (kernel, took) = time(|| Program::build(context, &source)?.kernel("mix_in"))?;
            ensure!(kernel.parameters().is_some_and(|it| it.len() == 1));
            Ok(took)
        },
        |_| {
            let source = source();
            Ok(time(|| bench.opencl3.kernel(&source, "mix_in", 1, 0))?.1)
        },
    )
}
