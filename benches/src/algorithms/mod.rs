//! The algorithms, against PyOpenCL and CUB. A size is that of as many 32-bit elements.

mod peers;

use std::{iter, time::Duration};

use anyhow::{Result, ensure};
use cl_hl::{
    Buffer,
    algorithms::{self, Element, on_device, random},
};

use self::peers::Peer;
use crate::{
    Bench, Case, KIB, MIB,
    race::{Entrant, OURS, Timing, time},
};

macro_rules! cases {
    ($($name:literal $variant:literal $sizes:ident $peer:ident $measure:ident,)*) => {&[$(Case {
        name: $name,
        variant: $variant,
        sizes: $sizes,
        measure: |bench, bytes| {
            // The peer prepares while we do.
            let peer = Peer::$peer(bench, stringify!($measure), bytes / 4);
            $measure(Race { bench, peer }, bytes / 4)
        },
    }),*]};
}

pub const CASES: &[Case] = cases! {
    "device_copy" "" sizes none device_copy,
    "assign" "" sizes pyopencl assign,
    "sum" "" sizes pyopencl sum,
    "sum" "fused" sizes pyopencl fused_sum,
    "scan" "" sizes pyopencl scan,
    "scan" "segmented" sizes pyopencl segmented_scan,
    "filter" "" sizes pyopencl filter,
    "uniform" "" sizes pyopencl uniform,
    "monte_carlo" "" sizes pyopencl monte_carlo,
    "small_steps" "" small pyopencl small_steps,
    "sort" "" sorted pyopencl sort,
    "sort" "u64" largest_sorted cub_or_pyopencl sort_u64,
    "sort" "pairs" largest_sorted cub_or_pyopencl sort_pairs,
    "histogram" "" largest_sorted cub_or_pyopencl histogram,
};

/// A call that takes less is made twice, and the second counts: the first has paid for waking
/// the entrant's process and for the GPU's change of context.
const BRIEF: Duration = Duration::from_millis(5);

fn up_to(bench: &Bench, on_cpu: usize) -> Vec<usize> {
    let largest = if bench.is_cpu { on_cpu } else { 256 * MIB };
    Vec::from_iter(iter::once(256 * KIB).chain((!bench.quick).then_some(largest)))
}

fn sizes(bench: &Bench) -> Vec<usize> {
    up_to(bench, 64 * MIB)
}

/// On a CPU, PyOpenCL takes seconds for each sort of more.
fn sorted(bench: &Bench) -> Vec<usize> {
    up_to(bench, 16 * MIB)
}

fn largest_sorted(bench: &Bench) -> Vec<usize> {
    Vec::from_iter(sorted(bench).pop())
}

fn small(_: &Bench) -> Vec<usize> {
    vec![64 * KIB]
}

/// One case at one size, with its peer if that could be started.
struct Race<'a> {
    bench: &'a Bench,
    peer: Option<Peer>,
}

impl Race<'_> {
    /// Returns values made of random bits, on the host and on the device.
    fn input<T: Element>(
        &self,
        seed: u64,
        len: usize,
        make: impl Fn(u64) -> T,
    ) -> Result<(Vec<T>, Buffer<T>)> {
        let mut random = fastrand::Rng::with_seed(seed);
        let values = Vec::from_iter((0..len).map(|_| make(random.u64(..))));
        let buffer = Buffer::from_slice(&self.bench.queue, &values)?;
        Ok((values, buffer))
    }

    /// Times `call` on `state`. `prepare` comes before each call, and is told if `is_right` follows.
    fn run<S, R>(
        self,
        mut state: S,
        prepare: impl Fn(&mut S, bool) -> cl_hl::Result<()>,
        call: impl Fn(&mut S) -> cl_hl::Result<R>,
        is_right: impl Fn(&S, R) -> cl_hl::Result<bool>,
    ) -> Result<Timing> {
        let mut entrants = vec![Entrant::new(OURS, |check| {
            let mut once = || prepare(&mut state, check).and_then(|()| time(|| call(&mut state)));
            let first = once()?;
            let (result, took) = if first.1 < BRIEF { once()? } else { first };
            ensure!(!check || is_right(&state, result)?, "the result is wrong");
            Ok(took)
        })];
        entrants.extend(self.peer.map(Peer::into_entrant).transpose()?);
        self.bench.race(entrants)
    }

    /// Times a call that waits for its result.
    fn returning<R>(
        self,
        call: impl Fn() -> cl_hl::Result<R>,
        is_right: impl Fn(R) -> cl_hl::Result<bool>,
    ) -> Result<Timing> {
        self.run((), |(), _| Ok(()), |()| call(), |(), it| is_right(it))
    }

    /// Times a call that stores `len` elements, and the wait for it.
    fn storing<T: Element>(
        self,
        len: usize,
        call: impl Fn(&mut Buffer<T>) -> cl_hl::Result<()>,
        is_right: impl Fn(&[T]) -> bool,
    ) -> Result<Timing> {
        let queue = &self.bench.queue;
        self.run(
            Buffer::zeroed(queue, len)?,
            |to, check| match check {
                true => queue.fill(to, T::zeroed()),
                false => Ok(()),
            },
            |to| call(to).and(queue.finish()),
            |to, ()| Ok(is_right(&queue.read_to_vec(to)?)),
        )
    }
}

/// From 0 up to 1.
fn fraction(bits: u64) -> f32 {
    (bits >> 40) as f32 / (1 << 24) as f32
}

fn is_near(found: f32, exact: f64, tolerance: f64) -> bool {
    (f64::from(found) / exact - 1.0).abs() < tolerance
}

fn total(values: impl IntoIterator<Item = f32>) -> f64 {
    values.into_iter().map(f64::from).sum()
}

fn checksum<T: Copy + Into<u64>>(keys: &[T]) -> u64 {
    (keys.iter()).fold(0, |sum, &key| sum.wrapping_add(key.into()))
}

/// The yardstick for the others. It reads and writes each byte, so it moves twice its size.
fn device_copy(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, fraction)?);
    race.storing(len, |to| queue.copy(to, &x), |found| found == a)
}

fn assign(race: Race<'_>, len: usize) -> Result<Timing> {
    let queue = &race.bench.queue;
    let ((a, x), (b, y)) = (race.input(1, len, fraction)?, race.input(2, len, fraction)?);
    race.storing(
        len,
        |to| algorithms::assign(queue, to, x.expr() * 2.0 + y.expr().sin()),
        |z| ((0..len).step_by(61)).all(|i| (z[i] - 2.0 * a[i] - b[i].sin()).abs() < 1e-5),
    )
}

fn sum(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, fraction)?);
    let exact = total(a);
    race.returning(
        || algorithms::sum(queue, &x),
        |found| Ok(is_near(found, exact, 1e-6)),
    )
}

fn fused_sum(race: Race<'_>, len: usize) -> Result<Timing> {
    let queue = &race.bench.queue;
    let ((a, x), (b, y)) = (race.input(1, len, fraction)?, race.input(2, len, fraction)?);
    let exact = total(iter::zip(a, b).map(|(a, b)| (2.0 * a + b).powi(2)));
    race.returning(
        || algorithms::sum(queue, (x.expr() * 2.0 + &y).square()),
        |found| Ok(is_near(found, exact, 1e-6)),
    )
}

fn scan(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (mut a, x)) = (&race.bench.queue, race.input(1, len, |it| it as u32)?);
    (1..len).for_each(|i| a[i] = a[i].wrapping_add(a[i - 1]));
    let call = |to: &mut Buffer<u32>| algorithms::inclusive_scan(queue, to, &x);
    race.storing(len, call, |found| found == a)
}

/// One element in 64 starts a segment. Small whole numbers keep the sums exact.
fn segmented_scan(race: Race<'_>, len: usize) -> Result<Timing> {
    let queue = &race.bench.queue;
    let (mut a, x) = race.input(1, len, |bits| f32::from(bits as u8))?;
    let (is_head, heads) = race.input(2, len, |bits| u8::from(bits % 64 == 0))?;
    for i in (1..len).filter(|&i| is_head[i] == 0) {
        a[i] += a[i - 1];
    }
    race.storing(
        len,
        |to| algorithms::segmented_inclusive_scan(queue, to, &x, heads.expr().ne(0)),
        |found| found == a,
    )
}

fn filter(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (mut a, x)) = (&race.bench.queue, race.input(1, len, fraction)?);
    a.retain(|&it| it > 0.5);
    race.returning(
        || {
            let kept = algorithms::filter(queue, &x, x.expr().gt(0.5))?;
            queue.finish().map(|()| kept)
        },
        |kept| Ok(queue.read_to_vec(&kept)? == a),
    )
}

fn uniform(race: Race<'_>, len: usize) -> Result<Timing> {
    let queue = &race.bench.queue;
    race.storing(
        len,
        |to| algorithms::assign(queue, to, random::uniform::<f32>(1, len)),
        |found| is_near(0.5, total(found.iter().copied()) / len as f64, 0.02),
    )
}

/// A call at the money, over a year, with a volatility of 20% and no interest.
fn monte_carlo(race: Race<'_>, len: usize) -> Result<Timing> {
    let queue = &race.bench.queue;
    let price = || ((random::normal::<f32>(1, len) * 0.2 - 0.02).exp() * 100.0 - 100.0).max(0.0);
    race.returning(
        || algorithms::sum(queue, price()),
        |found| Ok(is_near(found / len as f32, 7.9656, 0.03)),
    )
}

/// 100 times a dot product, and a scaling by its result.
fn small_steps(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, fraction)?);
    race.run(
        x,
        |x, check| match check {
            true => queue.write(x, &a),
            false => Ok(()),
        },
        |x| {
            for _ in 0..100 {
                let squares = on_device::dot(queue, &*x, &*x)?;
                algorithms::update(queue, x, |x| x / squares.expr().sqrt())?;
            }
            queue.finish()
        },
        |x, ()| {
            let squares = queue.read_to_vec(x)?.into_iter().map(|it| it * it);
            Ok(is_near(1.0, total(squares), 1e-4))
        },
    )
}

/// PyOpenCL sorts into a new array, so our time includes a copy of the unsorted keys.
fn sort(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, |it| it as u32)?);
    race.storing(
        len,
        |to| queue.copy(to, &x).and(algorithms::sort(queue, to)),
        |found| found.is_sorted() && checksum(found) == checksum(&a),
    )
}

/// Here and for pairs, each entrant is timed from when its unsorted input is in place.
fn sort_u64(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, |it| it)?);
    race.run(
        Buffer::zeroed(queue, len)?,
        |keys, _| queue.copy(keys, &x).and(queue.finish()),
        |keys| algorithms::sort(queue, keys).and(queue.finish()),
        |keys, ()| {
            let found = queue.read_to_vec(keys)?;
            Ok(found.is_sorted() && checksum(&found) == checksum(&a))
        },
    )
}

/// Each value is the complement of its key.
fn sort_pairs(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, |it| it as u32)?);
    race.run(
        (Buffer::zeroed(queue, len)?, Buffer::zeroed(queue, len)?),
        |(keys, values), _| {
            queue.copy(keys, &x)?;
            algorithms::assign(queue, values, !x.expr()).and(queue.finish())
        },
        |(keys, values)| algorithms::sort_pairs(queue, keys, values).and(queue.finish()),
        |(keys, values), ()| {
            let (keys, values) = (queue.read_to_vec(keys)?, queue.read_to_vec(values)?);
            let are_paired = iter::zip(&keys, values).all(|(&key, value)| key == !value);
            Ok(keys.is_sorted() && checksum(&keys) == checksum(&a) && are_paired)
        },
    )
}

/// Floats into 256 even bins.
fn histogram(race: Race<'_>, len: usize) -> Result<Timing> {
    let (queue, (a, x)) = (&race.bench.queue, race.input(1, len, fraction)?);
    let mut expected = [0; 256];
    a.iter().for_each(|it| expected[(it * 256.0) as usize] += 1);
    race.returning(
        || algorithms::histogram(queue, (x.expr() * 256.0).cast::<u32>(), 256),
        |counts| Ok(queue.read_to_vec(&counts)? == expected),
    )
}
