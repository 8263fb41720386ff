//! A real C library's commands among ours.

#[path = "../../../cl-hl/examples/clblast/blas.rs"]
mod blas;

use blas::{Blas, N, Result};
use cl_hl::{Buffer, Queue};
use cl_tests::{Runtime, announce, runtime, setup};

/// Gives `test` CLBlast, a queue for it, another queue, and a matrix of ones.
fn with_clblast(test: impl FnOnce(&Blas, [&Queue; 2], &Buffer<f32>) -> Result<()>) -> Result<()> {
    let opened = match runtime() {
        Runtime::Pocl | Runtime::Nvidia | Runtime::System => Blas::open(),
        _ => Err("its kernels take long to build, so one CPU runtime runs them".into()),
    };
    let blas = match opened {
        Ok(blas) => blas,
        Err(cause) => {
            announce(&format!("SKIPPED a test of CLBlast: {cause}"));
            return Ok(());
        }
    };
    let f = setup();
    let ones = Buffer::from_slice(&f.queue, &vec![1.0; N * N])?;
    test(&blas, [&Queue::new(&f.context)?, &f.queue], &ones)
}

#[test]
fn another_queue_reads_what_sgemm_wrote() -> Result<()> {
    with_clblast(|blas, [compute, other], ones| {
        let mut factor = Buffer::<f32>::zeroed(other, N * N)?;
        let mut product = Buffer::<f32>::zeroed(other, N * N)?;
        for round in 1..=10 {
            other.fill(&mut factor, round as f32)?;
            blas.multiply(compute, &mut product, &factor, ones)?;
            let found = other.read_to_vec(&product)?;
            assert!(found == [(round * N) as f32; N * N], "round {round}");
        }
        Ok(())
    })
}

#[test]
fn pooled_scratch_is_not_reused_while_sgemm_writes_it() -> Result<()> {
    with_clblast(|blas, [compute, other], ones| {
        let pool = compute.context().pool();
        for round in 1..=10 {
            blas.multiply(compute, &mut pool.zeroed(other, N * N)?, ones, ones)?;
            let reused = pool.zeroed::<f32>(other, N * N)?;
            compute.finish()?;
            assert!(other.read_to_vec(&reused)? == [0.0; N * N], "round {round}");
        }
        Ok(())
    })
}
