//! Each function's results, for each type, against the standard library's.

use std::any::TypeId;

use cl_hl::{Buffer, Queue, algorithms::*};
use cl_tests::{Runtime, runtime, setup};

use crate::cases::{Case, Number, Padded, for_each_case, for_each_shape, has_doubles};

/// Calls a generic check with some element types, and with `f64` if the device has it.
macro_rules! for_types {
    ($check:ident: $($type:ty),*) => {
        for_each_shape(|queue| {
            $($check::<$type>(queue);)*
            if has_doubles(queue) {
                $check::<f64>(queue);
            }
        })
    };
}

pub(crate) fn total<T: Number>(values: impl IntoIterator<Item = T>) -> T {
    (values.into_iter()).fold(T::zeroed(), |sum, x| sum.apply('+', x))
}

/// Returns the exclusive scan, followed by the total.
pub(crate) fn running_sums<T: Number>(values: &[T]) -> Vec<T> {
    let mut sums = vec![T::zeroed(); values.len() + 1];
    for (i, value) in values.iter().enumerate() {
        sums[i + 1] = sums[i].apply('+', *value);
    }
    sums
}

#[test]
fn sums_and_dot_products_match() {
    fn check<T: Number>(queue: &Queue) {
        for_each_case(&[1, 256, 2048], |case| {
            let (a, b) = (case.values(0, T::summable), case.values(1, T::summable));
            let shifted = Case { offset: 4, ..case };
            let (x, y) = (
                Padded::new(queue, case, &a),
                Padded::new(queue, shifted, &b),
            );
            assert_eq!(sum(queue, &x.view()).unwrap(), total(a.clone()), "{case:?}");
            let products = a.iter().zip(b).map(|(a, b)| a.apply('*', b));
            assert_eq!(
                dot(queue, &x.view(), &y.view()).unwrap(),
                total(products),
                "{case:?}"
            );
        });
    }
    for_types!(check: i8, u32, f32, i64);
}

#[test]
fn extremes_match() {
    fn check<T: Number>(queue: &Queue) {
        for_each_case(&[1, 2048], |case| {
            // One cleared exponent bit keeps floats from being NaN.
            let values = case.values(0, |bits| T::truncate(bits & !(1 << 23 | 1 << 52)));
            let x = Padded::new(queue, case, &values);
            let all = || values.iter().copied();
            assert_eq!(
                min(queue, &x.view()).unwrap(),
                all().reduce(T::least),
                "{case:?}"
            );
            assert_eq!(
                max(queue, &x.view()).unwrap(),
                all().reduce(T::greatest),
                "{case:?}"
            );
        });
    }
    for_types!(check: u8, i32, f32, u64);
}

#[test]
fn extremes_are_nan_only_when_every_element_is() {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut values = vec![f32::NAN; 9000];
    // A signalling NaN, which some instructions treat differently.
    (values[5000], values[5001], values[5002]) = (-2.0, f32::from_bits(0x7f80_0001), 7.0);
    let x = Buffer::from_slice(queue, &values).unwrap();
    assert_eq!(
        (min(queue, &x).unwrap(), max(queue, &x).unwrap()),
        (Some(-2.0), Some(7.0))
    );
    let only_nan = x.slice(..100).unwrap();
    assert!(min(queue, &only_nan).unwrap().unwrap().is_nan());
    assert!(max(queue, &only_nan).unwrap().unwrap().is_nan());
}

#[test]
fn scans_match() {
    fn check<T: Number>(queue: &Queue) {
        for_each_case(&[1, 2048], |case| {
            let values = case.values(0, T::summable);
            let sums = running_sums(&values);
            let (exclusive, inclusive) = (&sums[..case.len], &sums[1..]);
            let mut from = Padded::new(queue, case, &values);
            let offset = case.seed as usize % 2;
            let mut to = Padded::new(queue, Case { offset, ..case }, &values);
            let (apart, in_place) = if case.seed % 2 == 0 {
                inclusive_scan(queue, &mut to.view_mut(), &from.view()).unwrap();
                exclusive_scan_in_place(queue, &mut from.view_mut()).unwrap();
                (inclusive, exclusive)
            } else {
                exclusive_scan(queue, &mut to.view_mut(), &from.view()).unwrap();
                inclusive_scan_in_place(queue, &mut from.view_mut()).unwrap();
                (exclusive, inclusive)
            };
            to.expect_bits(queue, apart);
            from.expect_bits(queue, in_place);
        });
    }
    for_types!(check: u16, i32, f32, u64);
}

#[test]
fn arithmetic_matches_and_division_never_traps() {
    fn check<T: Number>(queue: &Queue) {
        for_each_case(&[1, 512 * 16 / size_of::<T>()], |case| {
            let (a, b) = (case.any::<T>(0), case.any(1));
            let shifted = Case { offset: 4, ..case };
            let (mut x, y) = (
                Padded::new(queue, case, &a),
                Padded::new(queue, shifted, &b),
            );
            let mut to = Padded::new(queue, case, &b);
            let (factor, y) = (T::summable(case.seed), y.view());
            for symbol in ['+', '-', '*', '/', 's'] {
                queue.write(&mut x.view_mut(), &a).unwrap();
                let (out, x_mut) = (&mut to.view_mut(), &mut x.view_mut());
                match symbol {
                    '+' => add(queue, out, &*x_mut, &y).and(add_in_place(queue, x_mut, &y)),
                    '-' => {
                        subtract(queue, out, &*x_mut, &y).and(subtract_in_place(queue, x_mut, &y))
                    }
                    '*' => {
                        multiply(queue, out, &*x_mut, &y).and(multiply_in_place(queue, x_mut, &y))
                    }
                    '/' => divide(queue, out, &*x_mut, &y).and(divide_in_place(queue, x_mut, &y)),
                    _ => {
                        scale(queue, out, &*x_mut, factor).and(scale_in_place(queue, x_mut, factor))
                    }
                }
                .unwrap();
                let expected = a.iter().zip(&b).map(|(a, b)| match symbol {
                    's' => a.apply('*', factor),
                    _ => a.apply(symbol, *b),
                });
                let expected: Vec<_> = expected.collect();
                to.expect_bits(queue, &expected);
                x.expect_bits(queue, &expected);
            }
        });
    }
    // They are expressions, whose operations `trees` checks for each type.
    check::<i32>(&setup().queue);
}

#[test]
fn sorted_keys_match() {
    fn check<T: Number>(queue: &Queue) {
        // All types share the tiles' logic, so the simulator sees their edges with one.
        let tile: &[usize] = if TypeId::of::<T>() == TypeId::of::<f32>() {
            &[1, 4096]
        } else {
            &[]
        };
        for_each_case(tile, |case| {
            let mut keys = case.any::<T>(0);
            let mut x = Padded::new(queue, case, &keys);
            sort(queue, &mut x.view_mut()).unwrap();
            keys.sort_unstable_by(T::order);
            x.expect_bits(queue, &keys);
        });
    }
    for_types!(check: u8, i16, u32, f32, i64);
}

#[test]
fn pairs_with_equal_keys_keep_their_order() {
    fn check<K: Number, V: Number>(queue: &Queue, simulated: &[usize]) {
        for_each_case(simulated, |case| {
            // From all keys equal to few of them.
            let mask = [!0, 0x8000_0300_8000_0101, 0xff00, 0][case.seed as usize % 4];
            let keys: Vec<K> = match mask {
                u64::MAX => case.any(0),
                _ => case.values(0, |bits| K::truncate(bits & mask)),
            };
            let values = case.values(1, V::truncate);
            let shifted = Case { offset: 1, ..case };
            let (mut x, mut y) = (
                Padded::new(queue, case, &keys),
                Padded::new(queue, shifted, &values),
            );
            sort_pairs(queue, &mut x.view_mut(), &mut y.view_mut()).unwrap();
            let mut pairs: Vec<_> = keys.into_iter().zip(values).collect();
            pairs.sort_by(|a, b| a.0.order(&b.0));
            let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            x.expect_bits(queue, &keys);
            y.expect_bits(queue, &values);
        });
    }
    for_each_shape(|queue| {
        check::<u32, u32>(queue, &[]);
        check::<f32, i64>(queue, &[13 * 256]);
        check::<f64, f32>(queue, &[]);
    });
}

#[test]
fn float_sums_and_scans_are_accurate_and_repeatable() {
    for_each_shape(check_float_sums);
}

fn check_float_sums(queue: &Queue) {
    let len = if runtime() == Runtime::Oclgrind {
        7000
    } else {
        9_000_000
    };
    let case = Case {
        len,
        offset: 1,
        seed: 6,
    };
    let values = case.values(0, |bits| 1.0 + (bits >> 40) as f32 / (1 << 26) as f32);
    let exact: f64 = values.iter().copied().map(f64::from).sum();
    let (x, shifted) = (
        Buffer::from_slice(queue, &values).unwrap(),
        Padded::new(queue, case, &values),
    );

    let found = sum(queue, &x).unwrap();
    // Adding them one by one is off by hundreds of times this.
    let error = |found: f32| (f64::from(found) / exact - 1.0).abs() / f64::from(f32::EPSILON);
    assert!(error(found) < 2.0, "{found} is not {exact}");

    let mut sums = Buffer::zeroed(queue, len).unwrap();
    inclusive_scan(queue, &mut sums, &x).unwrap();
    let first = queue.read_to_vec(&sums).unwrap();
    assert!(
        error(first[len - 1]) < 32.0,
        "{} is not {exact}",
        first[len - 1]
    );
    for _ in 0..3 {
        assert_eq!(
            sum(queue, &shifted.view()).unwrap().to_bits(),
            found.to_bits()
        );
        inclusive_scan(queue, &mut sums, &shifted.view()).unwrap();
        assert!(
            queue.read_to_vec(&sums).unwrap() == first,
            "the scan has changed"
        );
    }
}
