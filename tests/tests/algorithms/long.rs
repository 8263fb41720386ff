//! Lengths at which totals are reduced again, scans gain levels, and indices pass 32 bits.

use cl_hl::{Buffer, Device, DeviceType, Queue, Shared, SharedKind, algorithms::*};
use cl_tests::{Feature, Runtime, offers, runtime, setup};

use crate::cases::for_each_shape;

/// An odd number, so that multiplying by it permutes the `u32`s.
const SCRAMBLE: u32 = 0x9e37_79b1;

/// Checks `expected(index)` in windows at both ends and around each power of two.
#[track_caller]
fn expect_windows<T>(queue: &Queue, buffer: &Buffer<T>, expected: impl Fn(usize) -> T)
where
    T: Element + PartialEq + std::fmt::Debug,
{
    let len = buffer.len();
    for middle in (0..=len.ilog2()).map(|k| 1usize << k).chain([len / 3, len]) {
        let range = middle.saturating_sub(300)..len.min(middle + 300);
        let found = queue
            .read_to_vec(&buffer.slice(range.clone()).unwrap())
            .unwrap();
        for (index, found) in range.zip(found) {
            assert_eq!(found, expected(index), "at {index} of {len}");
        }
    }
}

/// Returns `0, 1, 2, ...`, made by a scan.
fn indices<T: Element + From<u32>>(queue: &Queue, len: usize) -> Buffer<T> {
    let mut buffer = Buffer::uninit(queue.context(), len)
        .unwrap()
        .init_with_value(queue, T::from(1))
        .unwrap();
    exclusive_scan_in_place(queue, &mut buffer).unwrap();
    buffer
}

fn triangle(len: usize) -> u64 {
    (len as u128 * (len as u128 - 1) / 2) as u64
}

#[test]
fn totals_of_totals_are_right() {
    for_each_shape(check_totals_of_totals);
}

fn check_totals_of_totals(queue: &Queue) {
    // Oclgrind would take minutes to reach a second level.
    let lengths: &[usize] = match runtime() {
        Runtime::Oclgrind => &[6145],
        Runtime::Rusticl => &[(1 << 22) + 1],
        Runtime::Nvidia => &[
            1 << 22,
            (1 << 22) + 1,
            (1 << 27) - 1,
            1 << 27,
            (1 << 27) + 1,
        ],
        _ => &[
            1 << 21,
            (1 << 21) + 1,
            (1 << 22) - 1,
            1 << 22,
            (1 << 22) + 1,
        ],
    };
    for &len in lengths {
        let mut x = indices::<u64>(queue, len);
        expect_windows(queue, &x, |index| index as u64);
        assert_eq!(sum(queue, &x).unwrap(), triangle(len));
        assert_eq!(max(queue, &x).unwrap(), Some(len as u64 - 1));
        let n = len as u128;
        assert_eq!(
            dot(queue, &x, &x).unwrap(),
            ((n - 1) * n * (2 * n - 1) / 6) as u64
        );
        let thirds = filter(queue, &x, (index() % 3).eq(0)).unwrap();
        assert_eq!(thirds.len(), len.div_ceil(3));
        expect_windows(queue, &thirds, |index| 3 * index as u64);
        assert_eq!(argmax(queue, &x).unwrap(), Some(len - 1));
        inclusive_scan_in_place(queue, &mut x).unwrap();
        expect_windows(queue, &x, |index| triangle(index + 1));
        let period = len / 3;
        let heads = (index() % period as u64).eq(0);
        segmented_exclusive_scan(queue, &mut x, constant(1), heads).unwrap();
        expect_windows(queue, &x, |index| (index % period) as u64);
    }
}

#[test]
fn a_long_permutation_sorts_back() {
    for_each_shape(check_long_permutation);
}

fn check_long_permutation(queue: &Queue) {
    let len = match runtime() {
        Runtime::Oclgrind => 1 << 8,
        Runtime::Nvidia => 1 << 26,
        _ => 1 << 21,
    };
    // The factor moves each index to the top bits, where it permutes them.
    let step = ((1u64 << 32) / len as u64) as u32;
    let (mut keys, mut values) = (indices::<u32>(queue, len), indices::<u32>(queue, len));
    scale_in_place(queue, &mut keys, SCRAMBLE.wrapping_mul(step)).unwrap();
    sort_pairs(queue, &mut keys, &mut values).unwrap();
    expect_windows(queue, &keys, |index| index as u32 * step);
    scale_in_place(queue, &mut values, SCRAMBLE.wrapping_mul(step)).unwrap();
    subtract_in_place(queue, &mut values, &keys).unwrap();
    assert_eq!(max(queue, &values).unwrap(), Some(0));
}

fn offers_long_buffers(device: &Device) -> bool {
    let fits = !device.device_type().unwrap().contains(DeviceType::CPU)
        && device.max_mem_alloc_size().unwrap() > 17 << 30
        && device.global_mem_size().unwrap() > 48 << 30;
    offers(Feature::LongBuffers, fits)
}

#[test]
fn shared_memory_over_32_bits_is_filled_to_its_end() {
    let fixture = setup();
    let queue = &fixture.queue;
    if !offers_long_buffers(&fixture.device) {
        return;
    }
    let len = usize::try_from(1u64 << 32).unwrap() + 4096;
    let mut x = Shared::<u8>::zeroed(queue, SharedKind::CoarseSvm, len).unwrap();
    queue
        .fill_shared(&mut x.slice_mut(1..).unwrap(), 7)
        .unwrap();
    let read = |at: usize| {
        queue
            .read_shared_to_vec(&x.slice(at..at + 2).unwrap())
            .unwrap()
    };
    assert_eq!(read(0), [0, 7]);
    for at in [1 << 30, 1 << 31, len - 4096, len - 2] {
        assert_eq!(read(at), [7, 7], "at {at}");
    }
}

#[test]
fn lengths_over_32_bits_work() {
    const EXTRA: usize = 10_000;
    let fixture = setup();
    let queue = &fixture.queue;
    if !offers_long_buffers(&fixture.device) {
        return;
    }
    let len = usize::try_from(1u64 << 32).unwrap() + EXTRA;
    let mut x = Buffer::<u32>::zeroed(queue, len).unwrap();
    for value in [7, 0, 1] {
        queue.fill(&mut x, value).unwrap();
        assert_eq!(
            (min(queue, &x).unwrap(), max(queue, &x).unwrap()),
            (Some(value), Some(value))
        );
    }
    for start in [(1 << 29) - 9, (1 << 29) + 1, 1 << 31, len - 8] {
        queue
            .fill(&mut x.slice_mut(start..start + 8).unwrap(), 3)
            .unwrap();
        assert_eq!(sum(queue, &x).unwrap(), EXTRA as u32 + 16);
        queue
            .fill(&mut x.slice_mut(start..start + 8).unwrap(), 1)
            .unwrap();
    }
    exclusive_scan_in_place(queue, &mut x).unwrap();
    expect_windows(queue, &x, |index| index as u32);
    assert_eq!(sum(queue, &x).unwrap(), triangle(len) as u32);
    let tail = x.slice(len - 100..).unwrap();
    assert_eq!(min(queue, &tail).unwrap(), Some(EXTRA as u32 - 100));

    assert_eq!(count(queue, x.expr().ge(0)).unwrap(), len);
    assert_eq!(argmax(queue, &x).unwrap(), Some(u32::MAX as usize));
    let counts = histogram(queue, x.expr().min(0), 1).unwrap();
    assert_eq!(queue.read_to_vec(&counts).unwrap(), [len as u64]);
    let kept = filter(queue, &x, x.expr().ne(5)).unwrap();
    assert_eq!(kept.len(), len - 2);
    assert_eq!(
        max(queue, &kept.slice(len - 3..).unwrap()).unwrap(),
        Some(EXTRA as u32 - 1)
    );
    drop(kept);
    queue.context().pool().trim();

    scale_in_place(queue, &mut x, SCRAMBLE).unwrap();
    expect_windows(queue, &x, |index| (index as u32).wrapping_mul(SCRAMBLE));

    // Every `u32` is there once, and these twice. Their second copies shift the later keys.
    let mut twice: Vec<_> = (0..EXTRA as u32)
        .map(|i| i.wrapping_mul(SCRAMBLE) as usize)
        .collect();
    twice.sort_unstable();
    let second_copies: Vec<_> = twice.iter().zip(1..).map(|(key, nth)| key + nth).collect();
    sort(queue, &mut x).unwrap();
    expect_windows(queue, &x, |index| {
        (index - second_copies.partition_point(|&at| at <= index)) as u32
    });
}
