//! Filters, gathers, histograms, segments, searches and the sorts' options, against plain Rust.

use std::{cmp::Reverse, fmt::Debug};

use cl_hl::{Buffer, Queue, algorithms::*, bytemuck::Pod};
use cl_tests::{refused, setup};

use crate::cases::{Case, Number, Padded, for_each_case, for_each_shape};

/// Moved in parts of one byte.
fn odd(bits: u64) -> [u8; 3] {
    [bits as u8, (bits >> 8) as u8, (bits >> 16) as u8]
}

/// Moved in parts of eight bytes.
fn wide(bits: u64) -> [u64; 3] {
    [bits, !bits, bits >> 1]
}

/// Returns a buffer that has the values from the case's offset on.
fn shifted<P: Pod>(queue: &Queue, case: Case, values: &[P]) -> Buffer<P> {
    Buffer::from_slice(queue, &[&vec![P::zeroed(); case.offset], values].concat()).unwrap()
}

#[track_caller]
fn expect<P: Pod + PartialEq + Debug>(queue: &Queue, case: Case, found: &Buffer<P>, right: &[P]) {
    let found = queue.read_to_vec(found).unwrap();
    assert_eq!(found.len(), right.len(), "{case:?}");
    for (i, (found, right)) in found.iter().zip(right).enumerate() {
        assert_eq!(found, right, "at {i} of {case:?}");
    }
}

/// Returns flags of which half, few, all or none are set, by the case's seed.
fn flags(case: Case) -> Vec<u8> {
    let share = [5000, 300, 10_000, 0, 1][case.seed as usize % 5];
    case.values(7, |bits| u8::from(bits % 10_000 < share))
}

#[test]
fn a_filter_keeps_the_order_of_any_payload() {
    fn check<P: Pod + PartialEq + Debug>(queue: &Queue, simulated: &[usize], make: fn(u64) -> P) {
        for_each_case(simulated, |case| {
            let (mut values, flags) = (case.values(0, make), flags(case));
            let (from, keep) = (
                shifted(queue, case, &values),
                Padded::new(queue, case, &flags),
            );
            let (from, keep) = (from.slice(case.offset..).unwrap(), keep.view().expr().ne(0));
            let mut flags = flags.iter();
            values.retain(|_| flags.next() == Some(&1));
            expect(queue, case, &filter(queue, &from, &keep).unwrap(), &values);

            let mut all = vec![make(5); case.len + 2];
            let mut to = Buffer::from_slice(queue, &all).unwrap();
            let count = filter_into(queue, &mut to.slice_mut(2..).unwrap(), &from, keep).unwrap();
            assert_eq!(count.get().unwrap(), values.len() as u64, "{case:?}");
            all[2..2 + values.len()].copy_from_slice(&values);
            expect(queue, case, &to, &all);
        });
    }
    for_each_shape(|queue| {
        check(queue, &[1, 8192], |bits| bits as u32);
        check(queue, &[], odd);
        check(queue, &[], wide);
    });
}

#[test]
fn a_gather_moves_any_payload() {
    fn check<P: Pod + PartialEq + Debug>(queue: &Queue, make: fn(u64) -> P) {
        for_each_case(&[1, 2048], |case| {
            let table = Case { len: 777, ..case }.values(0, make);
            let indices = case.values(1, |bits| (bits % 777) as i32);
            let (from, at) = (
                shifted(queue, case, &table),
                Padded::new(queue, case, &indices),
            );
            let found = gather(queue, &from.slice(case.offset..).unwrap(), &at.view()).unwrap();
            let right = Vec::from_iter(indices.iter().map(|&at| table[at as usize]));
            expect(queue, case, &found, &right);
        });
    }
    for_each_shape(|queue| {
        check(queue, odd);
        check(queue, wide);
    });
}

#[test]
fn a_histogram_counts_into_few_or_many_bins() {
    for_each_shape(|queue| {
        for_each_case(&[1, 4096], |case| {
            let bins = [1024, 1025, 1, 4097, 4096, 256, 100_000][case.seed as usize % 7];
            let indices = case.values(0, |bits| (bits % bins) as i32);
            let mut right = vec![0; bins as usize];
            indices.iter().for_each(|&it| right[it as usize] += 1);
            let found = histogram(
                queue,
                &Padded::new(queue, case, &indices).view(),
                right.len(),
            );
            expect(queue, case, &found.unwrap(), &right);
        });
    });
}

#[test]
fn an_index_out_of_range_is_named() {
    for_each_shape(|queue| {
        let table = Buffer::from_slice(queue, &[odd(1); 10]).unwrap();
        for (bad, place) in [(10, 0), (-1, 2999), (i32::MAX, 1500), (i32::MIN, 7)] {
            let mut indices = [9; 3000];
            indices[place] = bad;
            let indices = Buffer::from_slice(queue, &indices).unwrap();
            let (bad, place) = (format!("index {bad},"), format!("element {place} "));
            refused(gather(queue, &table, &indices), &[&bad, &place, "of 10"]);
            refused(histogram(queue, &indices, 10), &[&bad, &place, "of 10"]);
        }
        let zero = Buffer::from_slice(queue, &[0]).unwrap();
        refused(gather(queue, &table.slice(..0).unwrap(), &zero), &["of 0"]);
        refused(histogram(queue, &zero, 0), &["of 0"]);
        refused(histogram(queue, zero.expr(), usize::MAX), &["bytes"]);
    });
}

#[test]
fn a_segmented_scan_starts_again_at_each_head() {
    fn check<T: Number>(queue: &Queue, simulated: &[usize]) {
        for_each_case(simulated, |case| {
            let (values, flags) = (case.values(0, T::summable), flags(case));
            let (from, heads) = (
                Padded::new(queue, case, &values),
                Padded::new(queue, case, &flags),
            );
            let (from, heads) = (&from.view(), heads.view().expr().ne(0));
            let (mut exclusive, mut inclusive, mut sum) = (Vec::new(), Vec::new(), T::zeroed());
            for (value, is_head) in values.iter().zip(flags) {
                let before = if is_head == 1 { T::zeroed() } else { sum };
                sum = before.apply('+', *value);
                exclusive.push(before);
                inclusive.push(sum);
            }
            let mut to = Padded::new(queue, Case { offset: 0, ..case }, &values);
            segmented_exclusive_scan(queue, &mut to.view_mut(), from, heads.clone()).unwrap();
            to.expect_bits(queue, &exclusive);
            segmented_inclusive_scan(queue, &mut to.view_mut(), from, heads).unwrap();
            to.expect_bits(queue, &inclusive);
        });
    }
    for_each_shape(|queue| {
        check::<f32>(queue, &[2048]);
        check::<i8>(queue, &[1]);
    });
}

#[test]
fn runs_of_equal_keys_are_found_and_summed() {
    for_each_shape(|queue| {
        for_each_case(&[1], |case| {
            let keys = flags(case).into_iter().scan(0u16, |key, is_head| {
                *key = (*key + u16::from(is_head)) % 3;
                Some(*key)
            });
            let (keys, values) = (Vec::from_iter(keys), case.values(1, i64::summable));
            let pairs = Vec::from_iter(keys.iter().copied().zip(values.iter().copied()));
            let runs = pairs.chunk_by(|a, b| a.0 == b.0);
            let (firsts, sums): (Vec<_>, Vec<_>) = runs
                .map(|run| {
                    (
                        run[0].0,
                        run.iter().fold(0, |sum, it| it.1.wrapping_add(sum)),
                    )
                })
                .unzip();
            let (keys, values) = (
                Padded::new(queue, case, &keys),
                Padded::new(queue, case, &values),
            );
            expect(queue, case, &unique(queue, &keys.view()).unwrap(), &firsts);
            let found = reduce_by_key(queue, &keys.view(), &values.view()).unwrap();
            expect(queue, case, &found.0, &firsts);
            expect(queue, case, &found.1, &sums);
        });
    });
}

#[test]
fn a_search_follows_the_order_of_a_sort() {
    fn check<T: Number>(queue: &Queue) {
        for_each_case(&[1], |case| {
            let (mut keys, needles) = (case.any::<T>(0), Case { len: 300, ..case }.any::<T>(1));
            keys.sort_by(T::order);
            let sorted = Padded::new(queue, case, &keys);
            let (sorted, x) = (sorted.view(), Buffer::from_slice(queue, &needles).unwrap());
            let mut to = Buffer::zeroed(queue, needles.len()).unwrap();
            let both = lower_bound(&sorted, &x) << 32 | upper_bound(&sorted, &x);
            assign(queue, &mut to, both).unwrap();
            let right = needles.iter().map(|needle| {
                let lower = keys.partition_point(|it| it.order(needle).is_lt()) as u64;
                lower << 32 | keys.partition_point(|it| it.order(needle).is_le()) as u64
            });
            expect(queue, case, &to, &Vec::from_iter(right));
        });
    }
    for_each_shape(|queue| {
        check::<i8>(queue);
        check::<f32>(queue);
        check::<u64>(queue);
    });
}

#[test]
fn sorts_descend_keep_to_some_bits_and_carry_any_value() {
    fn check<K: Number, V: Pod + PartialEq + Debug>(
        queue: &Queue,
        simulated: &[usize],
        rank: fn(K) -> u64,
        make: fn(u64) -> V,
    ) {
        for_each_case(simulated, |case| {
            let (width, mut random) = (
                8 * size_of::<K>() as u32,
                fastrand::Rng::with_seed(case.seed),
            );
            let start = random.u32(..width);
            let (start, end) =
                [(start, random.u32(start..=width)), (0, width)][random.usize(..3) / 2];
            let digits = |key| (u128::from(rank(key)) % (1 << end)) >> start;

            let (keys, values) = (case.any::<K>(0), case.values(1, make));
            let (mut x, mut y) = (
                Padded::new(queue, case, &keys),
                shifted(queue, case, &values),
            );
            let mut pairs = Vec::from_iter(keys.into_iter().zip(values));
            let order = if random.bool() {
                pairs.sort_by_key(|it| digits(it.0));
                Order::ASCENDING
            } else {
                pairs.sort_by_key(|it| Reverse(digits(it.0)));
                Order::DESCENDING
            };
            let mut values = y.slice_mut(case.offset..).unwrap();
            sort_pairs_with(
                queue,
                &mut x.view_mut(),
                &mut values,
                order.bits(start..end),
            )
            .unwrap();
            let (keys, values): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
            x.expect_bits(queue, &keys);
            expect(
                queue,
                case,
                &y,
                &[vec![V::zeroed(); case.offset], values].concat(),
            );
        });
    }
    for_each_shape(|queue| {
        let float =
            |key: f32| u64::from(key.to_bits() ^ [1 << 31, !0][key.to_bits() as usize >> 31]);
        check(queue, &[1], float, odd);
        check(
            queue,
            &[1],
            |key: i8| u64::from(key as u8 ^ 0x80),
            |bits| bits,
        );
        check(queue, &[], |key: u16| key.into(), |bits| bits as u8);
    });
}

#[test]
fn bad_arguments_of_the_primitives_are_refused() {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut x = Buffer::from_slice(queue, &[3u32, 1, 2]).unwrap();
    let mut short = Buffer::from_slice(queue, &[7u32, 8]).unwrap();
    let lengths = ["lengths differ", "2", "3"];
    refused(filter(queue, &x, short.expr().gt(0)), &lengths);
    refused(filter_into(queue, &mut short, &x, constant(true)), &lengths);
    refused(reduce_by_key(queue, &x, &short), &lengths);
    let heads = short.expr().eq(0);
    refused(
        segmented_inclusive_scan(queue, &mut x, constant(1), heads),
        &lengths,
    );
    for (start, end) in [(0, 33), (9, 8), (u32::MAX, u32::MAX)] {
        let order = Order::DESCENDING.bits(start..end);
        refused(
            sort_with(queue, &mut x, order),
            &[&format!("{start}..{end}"), "32 bits"],
        );
    }
    assert_eq!(queue.read_to_vec(&x).unwrap(), [3, 1, 2]);
    assert_eq!(queue.read_to_vec(&short).unwrap(), [7, 8]);
}
