//! Solves a sparse system with one kernel. Its scalars stay on the device, so no iteration waits.

use cl_hl::{
    Buffer, Context, Device, Program, Queue,
    algorithms::{on_device::dot, update},
};

const SIDE: usize = 64;
const N: usize = SIDE * SIDE;
const ITERATIONS: usize = 40;

const SOURCE: &str = "
kernel void multiply(global float* y, global const uint* starts, global const uint* columns,
                     global const float* values, global const float* x) {
    const size_t row = get_global_id(0);
    float sum = 0;
    for (uint k = starts[row]; k < starts[row + 1]; k++) sum += values[k] * x[columns[k]];
    y[row] = sum;
}";

/// Returns the entries of a row: one implicit step of diffusion on a square grid.
fn entries(row: usize) -> impl Iterator<Item = (usize, f32)> {
    let (x, y) = (row % SIDE, row / SIDE);
    let around = [
        (x.wrapping_sub(1), y),
        (x + 1, y),
        (x, y.wrapping_sub(1)),
        (x, y + 1),
    ];
    let inside = around.into_iter().filter(|&(x, y)| x < SIDE && y < SIDE);
    inside
        .map(|(x, y)| (y * SIDE + x, -1.0))
        .chain([(row, 4.5)])
}

fn main() -> cl_hl::Result<()> {
    let queue = &Queue::new(&Context::new(&Device::best()?)?)?;
    let mut multiply = Program::build(queue.context(), SOURCE)?.kernel("multiply")?;

    // The matrix in compressed rows, and the right-hand side of a known solution.
    let solution = Vec::from_iter((0..N).map(|i| (i % 17) as f32));
    let (mut starts, mut columns, mut values, mut b) = (vec![0], vec![], vec![], vec![0.0; N]);
    for (row, b) in b.iter_mut().enumerate() {
        for (column, value) in entries(row) {
            columns.push(column as u32);
            values.push(value);
            *b += value * solution[column];
        }
        starts.push(columns.len() as u32);
    }
    let starts = Buffer::from_slice(queue, &starts)?;
    let columns = Buffer::from_slice(queue, &columns)?;
    let values = Buffer::from_slice(queue, &values)?;

    let (mut x, mut ap) = (Buffer::zeroed(queue, N)?, Buffer::<f32>::zeroed(queue, N)?);
    let (mut r, mut p) = (
        Buffer::from_slice(queue, &b)?,
        Buffer::from_slice(queue, &b)?,
    );
    let mut rr = dot(queue, &r, &r)?;
    for _ in 0..ITERATIONS {
        // SAFETY: there is a start for each row and one more, and each column is under N.
        unsafe { multiply.launch(queue, N, (&mut ap, &starts, &columns, &values, &p))? };
        let alpha = rr.expr() / dot(queue, &p, &ap)?;
        update(queue, &mut x, |x| x + &alpha * &p)?;
        update(queue, &mut r, |r| r - alpha * &ap)?;
        let next = dot(queue, &r, &r)?;
        update(queue, &mut p, |p| p * (next.expr() / &rr) + &r)?;
        rr = next;
    }

    for (found, exact) in queue.read_to_vec(&x)?.into_iter().zip(solution) {
        assert!((found - exact).abs() < 1e-3, "{found} is not {exact}");
    }
    let residual = rr.get()?.sqrt();
    println!(
        "{N} unknowns are right after {ITERATIONS} iterations; the residual is {residual:.1e}"
    );
    Ok(())
}
