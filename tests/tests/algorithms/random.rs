//! Philox's published vectors, and sequences that are the same on every device.

use std::f64::consts::{FRAC_PI_2, TAU};

use cl_hl::{Buffer, Program, Queue, algorithms::*, vector::Uint4};
use cl_tests::{Runtime, runtime, setup};

use crate::cases::{for_each_shape, has_doubles};

const SEED: u64 = 0x0123_4567_89ab_cdef;

/// The counter, the key and the result of Philox4x32-10, from `kat_vectors` of Random123.
const VECTORS: [([u32; 4], [u32; 2], [u32; 4]); 3] = [
    (
        [0; 4],
        [0; 2],
        [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8],
    ),
    (
        [!0; 4],
        [!0; 2],
        [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd],
    ),
    (
        [0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344],
        [0xa4093822, 0x299f31d0],
        [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1],
    ),
];

fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let [a, b, c, d] = counter;
        let (first, second) = (u64::from(a) * 0xd251_1f53, u64::from(c) * 0xcd9e_8d57);
        let (left, right) = ((second >> 32) as u32 ^ b, (first >> 32) as u32 ^ d);
        counter = [left ^ key[0], second as u32, right ^ key[1], first as u32];
        key = [
            key[0].wrapping_add(0x9e37_79b9),
            key[1].wrapping_add(0xbb67_ae85),
        ];
    }
    counter
}

/// Returns element `i` of `random::bits`.
pub(crate) fn plain_bits(seed: u64, i: usize) -> u32 {
    philox([i as u32 / 4, 0, 0, 0], [seed as u32, (seed >> 32) as u32])[i % 4]
}

/// Returns the 64 bits that go with element `i` of a sequence of doubles.
fn plain_word(i: usize) -> u64 {
    u64::from(plain_bits(SEED, 2 * i + 1)) << 32 | u64::from(plain_bits(SEED, 2 * i))
}

fn drawn<T: Element>(queue: &Queue, len: usize, sequence: Expr<'_, T>) -> Vec<T> {
    let mut to = Buffer::zeroed(queue, len + 1).unwrap();
    // An offset changes how it is stored, and must not change what.
    let mut view = to.slice_mut(len % 2..len % 2 + len).unwrap();
    assign(queue, &mut view, sequence).unwrap();
    queue.read_to_vec(&view).unwrap()
}

/// The Box-Muller transform, whose angle has its quarter turns in the top two bits.
fn plain_normal(i: usize, fraction: f64, angular: u64) -> f64 {
    let rest = (angular << 2) as i64 as f64 / 2f64.powi(64) * FRAC_PI_2;
    let (sin, cos) = ((angular >> 62) as f64 * TAU / 4.0 + rest).sin_cos();
    (-2.0 * fraction.ln()).sqrt() * [cos, sin][i % 2]
}

fn hash(words: impl Iterator<Item = u64>) -> u64 {
    words.fold(0, |hash, word| hash.wrapping_mul(1_000_003) ^ word)
}

#[test]
fn the_header_gives_the_published_vectors_and_the_same_sequences() {
    let fixture = setup();
    let queue = &fixture.queue;
    let source = r#"
        #include "random.h"
        #include "random.h"
        kernel void draw(global uint4* counters, global const uint2* keys, global float4* normal,
                         ulong seed) {
            const size_t i = get_global_id(0);
            counters[i] = philox4x32_10(counters[i], keys[i]);
            normal[i] = random_normal_float4(seed, i);
        }"#;
    let program = Program::builder(source).header("random.h", random::HEADER);
    let program = program.build(&fixture.context).unwrap();
    let mut counters = Buffer::from_slice(queue, &VECTORS.map(|it| Uint4::from(it.0))).unwrap();
    let keys = Buffer::from_slice(queue, &VECTORS.map(|it| it.1)).unwrap();
    let mut normal = Buffer::<f32>::zeroed(queue, 12).unwrap();
    let args = (&mut counters, &keys, &mut normal, SEED);
    // SAFETY: each buffer has a vector for each work-item.
    unsafe { program.kernel("draw").unwrap().launch(queue, 3, args) }.unwrap();

    let published = VECTORS.map(|it| it.2);
    let found = queue.read_to_vec(&counters).unwrap();
    assert_eq!(found, published.map(Uint4::from));
    assert_eq!(VECTORS.map(|it| philox(it.0, it.1)), published);
    let expected = drawn(queue, 12, random::normal::<f32>(SEED, 12));
    assert_eq!(queue.read_to_vec(&normal).unwrap(), expected);
}

#[test]
fn bits_and_uniform_numbers_depend_only_on_the_seed_and_the_index() {
    for_each_shape(|queue| {
        let longest = match runtime() {
            Runtime::Oclgrind => 2049,
            _ => 70_001,
        };
        for len in [0, 1, 6, longest] {
            let bits = Vec::from_iter((0..len).map(|i| plain_bits(SEED, i)));
            assert!(drawn(queue, len, random::bits(SEED, len)) == bits);
            let singles = bits.iter().map(|it| (it >> 8) as f32 / 2f32.powi(24));
            assert!(
                drawn(queue, len, random::uniform::<f32>(SEED, len)) == Vec::from_iter(singles)
            );
            if has_doubles(queue) {
                let doubles = (0..len).map(|i| (plain_word(i) >> 11) as f64 / 2f64.powi(53));
                let found = drawn(queue, len, random::uniform::<f64>(SEED, len));
                assert!(found == Vec::from_iter(doubles));
            }
        }
    });
}

/// The hashes were recorded on one device, and hold every other to its last bit.
#[test]
fn normal_numbers_are_box_mullers_with_the_same_bits_on_every_device() {
    const LEN: usize = 2001;
    for_each_shape(|queue| {
        let singles = drawn(queue, LEN, random::normal::<f32>(SEED, LEN));
        for (i, &found) in singles.iter().enumerate() {
            let fraction = (plain_bits(SEED, i & !1) as f32 + 0.5) / 2f32.powi(32);
            let exact = plain_normal(i, fraction.into(), u64::from(plain_bits(SEED, i | 1)) << 32);
            let error = (f64::from(found) - exact).abs();
            assert!(error < 1e-6, "{found} is not {exact}, at {i}");
        }
        assert_eq!(
            hash(singles.iter().map(|it| it.to_bits().into())),
            9260309410521228361
        );
        if !has_doubles(queue) {
            return;
        }
        let doubles = drawn(queue, LEN, random::normal::<f64>(SEED, LEN));
        for (i, &found) in doubles.iter().enumerate() {
            let fraction = (plain_word(i & !1) >> 11 | 1) as f64 / 2f64.powi(53);
            let exact = plain_normal(i, fraction, plain_word(i | 1));
            assert!((found - exact).abs() < 1e-14, "{found} is not {exact}");
        }
        assert_eq!(
            hash(doubles.iter().map(|it| it.to_bits())),
            926896285498255998
        );
    });
}

#[test]
fn normal_numbers_have_the_moments_of_their_distribution() {
    for_each_shape(|queue| {
        let len = match runtime() {
            Runtime::Oclgrind => 2000,
            _ => 4_000_000,
        };
        let z = random::normal::<f32>(SEED, len);
        let (mean, variance) = mean_and_variance(queue, z).unwrap().unwrap();
        // Four standard errors.
        let error = 4.0 / (len as f32).sqrt();
        assert!(mean.abs() < error, "{mean}");
        assert!((variance - 1.0).abs() < error * 2f32.sqrt(), "{variance}");
    });
}
