//! Element types as the standard library treats them, and seeded inputs around block boundaries.

use std::{any::type_name, cmp::Ordering, fmt::Debug, sync::LazyLock};

use cl_hl::{Buffer, Context, Device, Queue, View, ViewMut, algorithms::Element, bytemuck};
use cl_tests::{Feature, Runtime, offers, proptest_config, runtime, setup};
use proptest::{prelude::*, test_runner::TestRunner};

/// What each function must compute, in terms of the standard library.
pub(crate) trait Number: Element + Debug + PartialEq {
    /// Values that random bits rarely give.
    const EDGES: &[Self];
    fn truncate(bits: u64) -> Self;
    /// A value such that sums of many, and of their products, are the same in any order.
    fn summable(bits: u64) -> Self;
    fn order(&self, other: &Self) -> Ordering;
    fn least(self, other: Self) -> Self;
    fn greatest(self, other: Self) -> Self;
    fn apply(self, symbol: char, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Number for $type {
            const EDGES: &[Self] = &[0, 1, !0, Self::MIN, Self::MAX];
            fn truncate(bits: u64) -> Self { bits as Self }
            fn summable(bits: u64) -> Self { bits as Self }
            fn order(&self, other: &Self) -> Ordering { self.cmp(other) }
            fn least(self, other: Self) -> Self { self.min(other) }
            fn greatest(self, other: Self) -> Self { self.max(other) }
            fn apply(self, symbol: char, other: Self) -> Self {
                match symbol {
                    '+' => self.wrapping_add(other),
                    '-' => self.wrapping_sub(other),
                    '*' => self.wrapping_mul(other),
                    _ if other == 0 => 0,
                    _ => self.wrapping_div(other),
                }
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ident)*) => {$(
        impl Number for $type {
            const EDGES: &[Self] =
                &[0.0, -0.0, Self::NAN, -Self::NAN, Self::INFINITY, Self::NEG_INFINITY];
            fn truncate(bits: u64) -> Self { Self::from_bits(bits as _) }
            fn summable(bits: u64) -> Self { (bits % 7) as Self - 3.0 }
            fn order(&self, other: &Self) -> Ordering { self.total_cmp(other) }
            // `min` may give NaN for a signalling one.
            fn least(self, other: Self) -> Self { if other.is_nan() || self < other { self } else { other } }
            fn greatest(self, other: Self) -> Self { -(-self).least(-other) }
            fn apply(self, symbol: char, other: Self) -> Self {
                match symbol {
                    '+' => self + other,
                    '-' => self - other,
                    '*' => self * other,
                    _ => self / other,
                }
            }
        }
    )*};
}

integers!(u8 i8 u16 i16 u32 i32 u64 i64);
floats!(f32 f64);

/// One input: its length, its offset in a longer buffer, and the seed of its values.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Case {
    pub(crate) len: usize,
    pub(crate) offset: usize,
    pub(crate) seed: u64,
}

impl Case {
    /// Returns `len` values, made from the bits of SplitMix64. Each `stream` has its own.
    pub(crate) fn values<T>(self, stream: u64, make: impl Fn(u64) -> T) -> Vec<T> {
        let mut state = self.seed ^ stream << 56;
        let next = move || {
            state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
            let bits = (state ^ state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            make(bits ^ bits >> 31)
        };
        std::iter::repeat_with(next).take(self.len).collect()
    }

    /// Returns values of any bits, a quarter of them from the type's edges.
    pub(crate) fn any<T: Number>(self, stream: u64) -> Vec<T> {
        self.values(stream, |bits| match bits % 101 {
            edge @ ..25 => T::EDGES[edge as usize % T::EDGES.len()],
            _ => T::truncate(bits),
        })
    }
}

/// Calls `check` with a queue of the device. If that has kernels of its own, it calls it again with
/// one that gets the portable kernels.
///
/// The tests share these contexts, and so the kernels that they have built.
pub(crate) fn for_each_shape(check: impl Fn(&Queue)) {
    static CONTEXTS: LazyLock<Vec<Context>> = LazyLock::new(|| {
        let mut devices = vec![Device::best().unwrap()];
        if devices[0].quirks().compiles_ptx {
            devices.push(Device::best().unwrap());
            // SAFETY: the flag is an ability, and no fault.
            unsafe { devices[1].quirks_mut() }.unwrap().compiles_ptx = false;
        }
        Vec::from_iter(devices.iter().map(|it| Context::new(it).unwrap()))
    });
    // On Oclgrind, a fixture keeps other tests waiting.
    let _alone = (runtime() == Runtime::Oclgrind).then(setup);
    for (n, context) in CONTEXTS.iter().enumerate() {
        let queue = Queue::new(context).unwrap();
        assert!(n == 0 || !queue.device().quirks().compiles_ptx);
        check(&queue);
    }
}

pub(crate) fn has_doubles(queue: &Queue) -> bool {
    let config = queue.device().double_fp_config().unwrap();
    offers(Feature::Doubles, !config.is_empty())
}

/// Checks lengths around each block size, and then random cases.
///
/// Oclgrind interprets kernels, so it gets the boundaries in `simulated` and one random case.
pub(crate) fn for_each_case(simulated: &[usize], check: impl Fn(Case)) {
    // The tiles of a sort of 8 bytes, in 48 KiB and in 32 KiB of local memory.
    let up_to = |last| Vec::from_iter((0..=last).map(|k| 1 << k).chain([22 * 256, 13 * 256]));
    let (blocks, random, longest) = match runtime() {
        Runtime::Oclgrind => (simulated.to_vec(), 1, 600),
        Runtime::Nvidia => (up_to(17), 6, 1 << 19),
        _ => (up_to(15), 4, 1 << 17),
    };
    let lengths = blocks
        .iter()
        .flat_map(|block| [block - 1, *block, block + 1]);
    for (len, seed) in lengths.zip(0..) {
        // Both kinds of offset meet lengths below, at and above a boundary.
        let offset = if seed % 4 == 0 { 3 } else { 0 };
        check(Case { len, offset, seed });
    }
    let cases = (0..longest as usize, 0..5usize, any::<u64>());
    let outcome = TestRunner::new(proptest_config(random)).run(&cases, |(len, offset, seed)| {
        check(Case { len, offset, seed });
        Ok(())
    });
    outcome.unwrap();
}

/// Values inside a longer buffer, whose other elements must stay as they are.
pub(crate) struct Padded<T> {
    buffer: Buffer<T>,
    case: Case,
}

impl<T: Number> Padded<T> {
    const PADDING: u64 = 0x4141_4141_4141_4141;

    pub(crate) fn new(queue: &Queue, case: Case, values: &[T]) -> Self {
        let buffer = Buffer::from_slice(queue, &Self::pad(case, values)).unwrap();
        Self { buffer, case }
    }

    fn pad(case: Case, values: &[T]) -> Vec<T> {
        let padding = [T::truncate(Self::PADDING); 40];
        [&padding[..case.offset], values, &padding].concat()
    }

    pub(crate) fn view(&self) -> View<'_, T> {
        let Case { len, offset, .. } = self.case;
        self.buffer.slice(offset..offset + len).unwrap()
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_, T> {
        let Case { len, offset, .. } = self.case;
        self.buffer.slice_mut(offset..offset + len).unwrap()
    }

    /// Requires the same bits as `expected`.
    #[track_caller]
    pub(crate) fn expect_bits(&self, queue: &Queue, expected: &[T]) {
        let found = queue.read_to_vec(&self.buffer).unwrap();
        let expected = Self::pad(self.case, expected);
        if bytemuck::cast_slice::<T, u8>(&found) == bytemuck::cast_slice(&expected) {
            return;
        }
        for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
            assert!(
                found.order(&expected).is_eq(),
                "{found:?} is not {expected:?}, at {index} of {} in {:?}",
                type_name::<T>(),
                self.case
            );
        }
    }
}
