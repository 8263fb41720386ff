//! Multiplies matrices of any size in tiles of local memory, and times the kernel.

use cl_hl::{Buffer, Context, Device, Local, NdRange, Program, Queue};

const ROWS: usize = 300;
const INNER: usize = 200;
const COLUMNS: usize = 250;

fn main() -> cl_hl::Result<()> {
    let device = Device::best()?;
    let context = Context::new(&device)?;
    let queue = Queue::builder(&context).profiling().build()?;
    let mut matmul = Program::build(&context, include_str!("matmul.cl"))?.kernel("matmul")?;

    // Small whole numbers keep the sums exact.
    let matrix = |len, period| (0..len).map(|i| (i % period) as f32).collect::<Vec<_>>();
    let (a, b) = (matrix(ROWS * INNER, 7), matrix(INNER * COLUMNS, 11));
    let (on_device_a, on_device_b) = (
        Buffer::from_slice(&queue, &a)?,
        Buffer::from_slice(&queue, &b)?,
    );
    let mut c = Buffer::<f32>::zeroed(&queue, ROWS * COLUMNS)?;

    let side = device.max_work_group_size()?.isqrt().min(16);
    let range = NdRange::new([COLUMNS, ROWS])
        .local([side, side])
        .rounded_up();
    let tile = Local::<f32>::new(side * side);
    let [rows, inner, columns] = [ROWS, INNER, COLUMNS].map(|size| size as u32);
    let args = (
        &mut c,
        &on_device_a,
        &on_device_b,
        rows,
        inner,
        columns,
        tile,
        tile,
    );
    // SAFETY: the kernel guards each access with the sizes given, and a tile fits a work-group.
    let event = unsafe { matmul.launch(&queue.after(&[]), range, args)? };

    for (index, found) in queue.read_to_vec(&c)?.into_iter().enumerate() {
        let (row, column) = (index / COLUMNS, index % COLUMNS);
        assert_eq!(
            found,
            (0..INNER)
                .map(|k| a[row * INNER + k] * b[k * COLUMNS + column])
                .sum()
        );
    }
    event.wait()?;
    println!(
        "{ROWS}x{INNER} times {INNER}x{COLUMNS} is right, in {:?}",
        event.profile()?.duration()
    );
    Ok(())
}
