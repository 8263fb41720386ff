//! Gravity between bodies: a struct that Rust and the kernel share, and a kernel that is safe to call.

use std::{array, mem};

use cl_hl::{
    Buffer, ClType, Context, Device, Local, NdRange, Program, Queue,
    bytemuck::{Pod, Zeroable},
    vector::Float3,
};

const BODIES: usize = 500;
const STEPS: usize = 10;
const DT: f32 = 0.01;
/// Added to each squared distance, so that a close pass stays finite.
const SOFTENING: f32 = 0.01;

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Body {
    position: Float3,
    velocity: Float3,
    mass: f32,
    _padding: [f32; 3],
}

cl_hl::kernels! {
    // SAFETY: `advance` reads `count` bodies, work-item i writes only `next[i]` and only below
    // `count`, and `tile` has an element for each work-item of a group.
    unsafe struct Gravity(lanes: usize) = Program::builder(include_str!("nbody.cl"))
        .declare::<Body>()
        .define("SOFTENING", SOFTENING)
    {
        safe fn advance(
            next: &mut [Body],
            bodies: &[Body],
            tile: Local<cl_hl::vector::Float4> = Local::new(lanes),
            count: u32 = bodies.len(),
            dt: f32,
        ) over NdRange::new(bodies.len()).local(lanes).rounded_up()
          where next.len() == bodies.len();
    }
}

fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let queue = Queue::new(&context)?;
    let gravity = Gravity::new(&context, queue.device().max_work_group_size()?.min(64))?;

    let mut expected = Vec::from_iter((0..BODIES).map(on_spiral));
    let mut bodies = Buffer::from_slice(&queue, &expected)?;
    let mut next = Buffer::zeroed(&queue, BODIES)?;
    for _ in 0..STEPS {
        gravity.advance(&queue, &mut next, &bodies, DT)?;
        mem::swap(&mut bodies, &mut next);
        expected = expected.iter().map(|it| advance(*it, &expected)).collect();
    }

    let mut worst = 0f32;
    for (found, wanted) in queue.read_to_vec(&bodies)?.iter().zip(&expected) {
        for axis in 0..3 {
            let error = (found.velocity[axis] - wanted.velocity[axis]).abs();
            assert!(error < 1e-4, "a velocity is off by {error}");
            worst = worst.max(error);
        }
    }
    println!(
        "{BODIES} bodies after {STEPS} steps: velocities are within {worst:.1e} of the host's"
    );
    Ok(())
}

fn on_spiral(index: usize) -> Body {
    let (angle, radius) = (index as f32 * 2.4, (index as f32 / BODIES as f32).sqrt());
    let (x, y) = (radius * angle.cos(), radius * angle.sin());
    Body {
        position: [x, y, 0.1 * x * y].into(),
        velocity: [-y, x, 0.0].into(),
        mass: (1 + index % 3) as f32 / (2 * BODIES) as f32,
        ..Body::zeroed()
    }
}

/// The kernel's step for one body, in plain Rust.
fn advance(mut own: Body, bodies: &[Body]) -> Body {
    for other in bodies {
        let to: [f32; 3] = array::from_fn(|axis| other.position[axis] - own.position[axis]);
        let squared = to.iter().map(|it| it * it).sum::<f32>() + SOFTENING;
        for (speed, to) in own.velocity.iter_mut().zip(to) {
            *speed += to * other.mass * DT / (squared * squared.sqrt());
        }
    }
    own.position = array::from_fn(|axis| own.position[axis] + own.velocity[axis] * DT).into();
    own
}
