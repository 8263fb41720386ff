//! Multiplies matrices with CLBlast's SGEMM on one queue, and reads the products on another.
//!
//! CLBlast is opened at run time, so only this example needs it (`libclblast-dev` on Debian).

mod blas;

use blas::{Blas, N, Result};
use cl_hl::{Buffer, Context, Device, Queue};

fn main() -> Result<()> {
    let blas = Blas::open()?;
    let context = Context::new(&Device::best()?)?;
    let (compute, copy) = (Queue::new(&context)?, Queue::new(&context)?);

    // Both factors are in one buffer. Small whole numbers keep the sums exact.
    let mut factors = Buffer::<f32>::zeroed(&copy, 2 * N * N)?;
    let mut product = Buffer::<f32>::zeroed(&copy, N * N)?;
    for round in 1..=10 {
        let values: Vec<_> = (0..2 * N * N).map(|i| (i * round % 11) as f32).collect();
        copy.write(&mut factors, &values)?;
        let (a, b) = (factors.slice(..N * N)?, factors.slice(N * N..)?);

        blas.multiply(&compute, &mut product, &a, &b)?;
        let found = copy.read_to_vec(&product)?;
        for index in (0..N * N).step_by(97) {
            let (row, column) = (index / N, index % N);
            let terms = (0..N).map(|k| values[row * N + k] * values[(N + k) * N + column]);
            assert_eq!(found[index], terms.sum(), "round {round}");
        }
    }
    println!("10 products of {N}x{N} matrices are right, across two queues");
    Ok(())
}
