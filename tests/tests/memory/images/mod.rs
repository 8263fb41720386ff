//! Images on a real runtime: every type, transfers, fills, maps and copies.

mod commands;
mod kernels;
mod objects;
mod transfers;
mod untyped;

use cl_hl::*;
use cl_tests::{Feature, Fixture, offers, refused, setup};

type Px = [u8; 4];

const SHAPES: [ImageShape; 6] = [
    ImageShape::D1(7),
    ImageShape::D1Buffer(7),
    ImageShape::D1Array([7, 4]),
    ImageShape::D2([7, 5]),
    ImageShape::D2Array([7, 5, 3]),
    ImageShape::D3([7, 5, 4]),
];

fn with_images(test: impl FnOnce(&Fixture, &Queue) -> Result<()>) {
    let fixture = setup();
    if offers(Feature::Images, fixture.device.image_support().unwrap()) {
        test(&fixture, &fixture.queue).unwrap();
    } else {
        refused(Image::<Px>::zeroed(&fixture.queue, [1]), &["images"]);
    }
}

fn numbered(size: [usize; 3], seed: u8) -> Vec<Px> {
    (0..size.iter().product())
        .map(|i: usize| [i as u8, (i >> 8) as u8, (i >> 16) as u8, seed])
        .collect()
}

/// A box that touches neither end of an axis that is long enough.
fn inner(shape: ImageShape) -> ([usize; 3], [usize; 3]) {
    let origin = shape.extent().map(|len| usize::from(len > 1));
    (
        origin,
        shape
            .extent()
            .map(|len| if len > 3 { len - 2 } else { len.div_ceil(2) }),
    )
}

fn indices(origin: [usize; 3], size: [usize; 3], grid: [usize; 3]) -> Vec<usize> {
    let at = |i: usize| [i % size[0], i / size[0] % size[1], i / size[0] / size[1]];
    let index = |[x, y, z]: [usize; 3]| {
        ((z + origin[2]) * grid[1] + y + origin[1]) * grid[0] + x + origin[0]
    };
    (0..size.iter().product()).map(at).map(index).collect()
}

fn picked<P: Copy>(all: &[P], indices: &[usize]) -> Vec<P> {
    indices.iter().map(|&index| all[index]).collect()
}

fn replaced<P: Copy>(all: &[P], indices: &[usize], with: &[P]) -> Vec<P> {
    let mut all = all.to_vec();
    indices
        .iter()
        .zip(with)
        .for_each(|(&index, &pixel)| all[index] = pixel);
    all
}
