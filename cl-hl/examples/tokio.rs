//! Runs several jobs as tokio tasks. None of them blocks a thread while the device works.

use cl_hl::{Buffer, Context, Device, Program, Queue};

const SOURCE: &str =
    "kernel void square(global uint* x) { x[get_global_id(0)] *= x[get_global_id(0)]; }";

async fn squares(program: Program, values: Vec<u32>) -> cl_hl::Result<Vec<u32>> {
    let queue = Queue::new(&program.context())?;
    let mut square = program.kernel("square")?;
    let mut buffer = Buffer::zeroed(&queue, values.len())?;
    // A transfer owns the vector while it runs, and gives it back.
    let values = queue.write_owned(&mut buffer, values)?.await?;
    // SAFETY: each work-item touches its own element.
    unsafe { square.launch(&queue.after(&[]), values.len(), (&mut buffer,))? }.await?;
    Ok(queue.read_owned(&buffer, values)?.await?)
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let program = Program::build(&Context::new(&Device::best()?)?, SOURCE)?;
    let tasks = [1, 2, 3, 4].map(|value| {
        (
            value,
            tokio::spawn(squares(program.clone(), vec![value; 4096])),
        )
    });
    for (value, task) in tasks {
        assert_eq!(task.await??, [value * value; 4096]);
    }
    println!("four tasks are right");
    Ok(())
}
