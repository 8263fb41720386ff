//! Sorts particles into the cells of a grid, and asks questions about them, with no kernel.

use bytemuck::{Pod, Zeroable};
use cl_hl::{AsView, Buffer, Context, Device, Queue, algorithms::*};

const N: usize = 100_000;
const SIDE: u32 = 16;
const CELLS: usize = (SIDE * SIDE) as usize;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 2],
    mass: f32,
}

fn main() -> cl_hl::Result<()> {
    let queue = &Queue::new(&Context::new(&Device::best()?)?)?;
    let mut numbers = Buffer::zeroed(queue, 3 * N)?;
    assign(queue, &mut numbers, random::uniform::<f32>(7, 3 * N))?;
    let mut particles = numbers.cast::<Particle>()?;
    let mut expected = queue.read_to_vec(&particles)?;

    // A particle is three floats, so field `n` of each is every third float from `n` on.
    let floats = particles.as_view().cast::<f32>()?;
    let field = |n| lookup(&floats, index().with_len(N) * 3 + n, 0.0);
    let along = |n| (field(n) * SIDE as f32).cast::<u32>();
    let mut cells = Buffer::zeroed(queue, N)?;
    assign(queue, &mut cells, along(1) * SIDE + along(0))?;
    let heavy = filter(queue, &particles, field(2).gt(0.9))?;

    sort_pairs_with(
        queue,
        &mut cells,
        &mut particles,
        Order::ASCENDING.bits(0..8),
    )?;
    let mut starts = Buffer::zeroed(queue, CELLS + 1)?;
    assign(queue, &mut starts, lower_bound(&cells, index().cast()))?;
    let counts = histogram(queue, &cells, CELLS)?;
    let fullest = argmax(queue, &counts)?.expect("there are cells");

    // The same on the host.
    let is_heavy = expected.iter().filter(|it| it.mass > 0.9);
    assert!(queue.read_to_vec(&heavy)?.iter().eq(is_heavy));
    let cell = |it: &Particle| {
        let [x, y] = it.position.map(|it| (it * SIDE as f32) as u32);
        (y * SIDE + x) as usize
    };
    expected.sort_by_key(cell);
    assert!(queue.read_to_vec(&particles)? == expected);
    let start = |n| expected.partition_point(|it| cell(it) < n) as u64;
    assert_eq!(
        queue.read_to_vec(&starts)?,
        Vec::from_iter((0..=CELLS).map(start))
    );
    let sizes = Vec::from_iter((0..CELLS).map(|n| start(n + 1) - start(n)));
    assert_eq!(queue.read_to_vec(&counts)?, sizes);
    assert_eq!(Some(&sizes[fullest]), sizes.iter().max());

    let (heavy, most) = (heavy.len(), sizes[fullest]);
    println!("{heavy} of {N} particles are heavy, and cell {fullest} is the fullest, with {most}");
    Ok(())
}
