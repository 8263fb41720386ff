//! Functions that round, statistics, results on the device, and the limits of an expression.

use std::{
    pin::pin,
    task::{Context, Waker},
};

use cl_hl::{Buffer, Program, Queue, UserEvent, algorithms::*};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup, within};
use pollster::block_on;

use crate::cases::{Case, Number, Padded, for_each_case, for_each_shape, has_doubles};

/// Simpson's rule.
fn erf(x: f64) -> f64 {
    let weight = |i: u32| {
        if matches!(i, 0 | 200) {
            1
        } else {
            2 + 2 * (i % 2)
        }
    };
    let term = |i| f64::from(weight(i)) * (-(x * f64::from(i) / 200.0).powi(2)).exp();
    (0..=200).map(term).sum::<f64>() * x / 600.0 * std::f64::consts::FRAC_2_SQRT_PI
}

#[test]
fn each_mathematical_function_is_the_one_that_it_names() {
    macro_rules! functions {
        (|$x:ident| $($build:expr $(=> $plain:expr)?;)*) => {
            [$((stringify!($build), $build, (|$x| functions!(@first $($plain,)? $build)) as fn(f64) -> f64)),*]
        };
        (@first $first:expr $(, $second:expr)?) => { $first };
    }
    macro_rules! check {
        ($queue:ident, $type:ident, $ulp:expr) => {
            let arguments: [$type; 4] = [0.125, 0.3125, 0.75, 0.875];
            let buffer = Buffer::from_slice($queue, &arguments).unwrap();
            let x = &lookup(&buffer, index() % 4, 0.0);
            let functions = functions! { |x|
                x.cbrt(); x.hypot(2.0); x.powf(2.5); x.exp(); x.exp2(); x.exp_m1();
                x.ln(); x.ln_1p(); x.log2(); x.log10();
                x.sin(); x.cos(); x.tan(); x.asin(); x.acos(); x.atan(); x.atan2(-2.0);
                x.sinh(); x.cosh(); x.tanh(); x.asinh(); (x + 1.0).acosh(); x.atanh();
                x.erf() => erf(x); x.erfc() => 1.0 - erf(x);
            };
            let (which, mut all) = (index() / 4, constant::<$type>(0.0));
            for (n, (_, expr, _)) in (0..).zip(&functions) {
                all = which.eq(n).select(expr, all);
            }
            let mut to = Buffer::zeroed($queue, 4 * functions.len()).unwrap();
            assign($queue, &mut to, all).unwrap();
            for (i, found) in $queue.read_to_vec(&to).unwrap().into_iter().enumerate() {
                let ((text, _, plain), x) = (&functions[i / 4], arguments[i % 4]);
                let error =
                    (f64::from(found) / plain(x.into()) - 1.0).abs() / f64::from($type::EPSILON);
                assert!(error <= $ulp, "{text} is {found} for {x}");
            }
        };
    }
    for_each_shape(|queue| {
        // OpenCL allows the least accurate of them 16 ulp.
        check!(queue, f32, 16.0);
        if has_doubles(queue) {
            // Simpson's rule is no better than this.
            check!(queue, f64, 1e6);
        }
    });
}

#[test]
fn the_first_extreme_is_found_and_a_nan_is_skipped() {
    fn check<T: Number + PartialOrd>(queue: &Queue) {
        for_each_case(&[1, 2048], |case| {
            let values = case.any::<T>(0);
            let x = Padded::new(queue, case, &values);
            let first = |pick: fn(T, T) -> T| {
                let numbers = values.iter().filter(|it| it.partial_cmp(it).is_some());
                let best = numbers.copied().reduce(pick);
                let at = values.iter().position(|&it| Some(it) == best);
                (case.len > 0).then_some(at.unwrap_or(0))
            };
            assert_eq!(
                argmin(queue, &x.view()).unwrap(),
                first(T::least),
                "{case:?}"
            );
            assert_eq!(
                argmax(queue, &x.view()).unwrap(),
                first(T::greatest),
                "{case:?}"
            );
        });
    }
    for_each_shape(|queue| {
        check::<f32>(queue);
        check::<i16>(queue);
        let mut values = vec![f32::NAN; 5000];
        let mut x = Buffer::from_slice(queue, &values).unwrap();
        assert_eq!(argmax(queue, &x).unwrap(), Some(0));
        (values[4100], values[4999]) = (f32::NEG_INFINITY, -1.0);
        queue.write(&mut x, &values).unwrap();
        assert_eq!(argmin(queue, &x).unwrap(), Some(4100));
        assert_eq!(argmax(queue, &x).unwrap(), Some(4999));
    });
}

#[test]
fn the_variance_is_accurate_far_from_zero() {
    for_each_shape(|queue| {
        for_each_case(&[1, 2048], |case| {
            let values = case.values(0, |bits| 1e5 + (bits % 1024) as f32 / 64.0);
            let x = Padded::new(queue, case, &values);
            let (x, n) = (&x.view(), case.len as f64);
            let Some(found) = mean_and_variance(queue, x).unwrap() else {
                assert_eq!((case.len, mean(queue, x).unwrap()), (0, None));
                return;
            };
            let all = || values.iter().copied().map(f64::from);
            let exact = all().sum::<f64>() / n;
            let spread = all().map(|it| (it - exact).powi(2)).sum::<f64>() / n;
            // The sum of the squares is a billion times the variance, and would keep none of it.
            for (found, exact, tolerance) in [
                (found.0, exact, 1e-6),
                (mean(queue, x).unwrap().unwrap(), exact, 1e-6),
                (found.1, spread, 1e-3),
            ] {
                let error = (f64::from(found) - exact).abs();
                assert!(error <= exact * tolerance, "{found}, not {exact}: {case:?}");
            }
            let left = on_device::variance(queue, x).unwrap();
            assert_eq!(left.get().unwrap(), found.1);
        });
    });
}

#[test]
fn a_result_on_the_device_has_the_bits_of_the_one_that_is_waited_for() {
    for_each_shape(|queue| {
        let longest = match runtime() {
            Runtime::Oclgrind => 17_000,
            _ => 5_000_001,
        };
        for len in [1, 300, longest] {
            let case = Case {
                len,
                offset: 0,
                seed: 3,
            };
            let values = case.values(0, |bits| (bits >> 40) as f32 / 7.0 - 1e6);
            let x = Buffer::from_slice(queue, &values).unwrap();
            let left = |it: cl_hl::Result<Scalar<f32>>| it.unwrap().get().unwrap();
            assert_eq!(left(on_device::sum(queue, &x)), sum(queue, &x).unwrap());
            assert_eq!(
                Some(left(on_device::min(queue, &x))),
                min(queue, &x).unwrap()
            );
            let positive = values.iter().filter(|&&it| it > 0.0).count();
            assert_eq!(count(queue, x.expr().gt(0.0)).unwrap(), positive);
            let left = on_device::count(queue, x.expr().gt(0.0)).unwrap();
            assert_eq!(left.get().unwrap(), positive as u64);
        }
        let none = Buffer::<f32>::zeroed(queue, 0).unwrap();
        assert_eq!(on_device::sum(queue, &none).unwrap().get().unwrap(), 0.0);
        refused(on_device::min(queue, &none), &["no elements"]);
        refused(on_device::mean(queue, &none), &["no elements"]);
    });
}

#[test]
fn a_scalar_passes_between_expressions_kernels_and_queues() {
    let fixture = setup();
    let (queue, other) = (&fixture.queue, &Queue::new(&fixture.context).unwrap());
    let source = "kernel void twice(global char* to, global const char* of) { *to = *of * 2; }";
    let program = Program::build(&fixture.context, source).unwrap();
    let mut x = Buffer::from_slice(queue, &[100i8, 100, 61]).unwrap();
    let (total, mut twice) = (
        on_device::sum(queue, &x).unwrap(),
        Scalar::new(queue, 0i8).unwrap(),
    );
    // SAFETY: each scalar holds a `char`.
    unsafe {
        program
            .kernel("twice")
            .unwrap()
            .launch(other, 1, (&mut twice, &total))
    }
    .unwrap();
    update(queue, &mut x, |x| x - &twice - total).unwrap();
    assert_eq!(queue.read_to_vec(&x).unwrap(), [85, 85, 46]);
    assert_eq!(block_on(twice.into_future()).unwrap(), 10);
}

#[test]
fn nothing_that_is_awaited_blocks() {
    fn is_pending(future: std::pin::Pin<&mut impl Future>) -> bool {
        (future.poll(&mut Context::from_waker(Waker::noop()))).is_pending()
    }
    let fixture = setup();
    let queue = &fixture.queue;
    if !offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind) {
        return;
    }
    let x = Buffer::from_slice(queue, &[2i32, 0, 0, 1]).unwrap();
    let user = UserEvent::new(&fixture.context).unwrap();
    let events = [user.event()];
    within(120, || {
        let held = queue.after(&events);
        let mut total = pin!(on_device::sum(&held, &x).unwrap().into_future());
        let mut kept = pin!(on_device::unique(&held, &x).unwrap().into_future());
        let mut counts = pin!(on_device::histogram(&held, &x, 3).unwrap().into_future());
        let mut faulty = pin!(on_device::histogram(&held, &x, 2).unwrap().into_future());
        assert!(is_pending(total.as_mut()) && is_pending(kept.as_mut()));
        assert!(is_pending(counts.as_mut()) && is_pending(faulty.as_mut()));
        user.complete().unwrap();
        assert_eq!(block_on(total).unwrap(), 3);
        assert_eq!(
            queue.read_to_vec(&block_on(kept).unwrap()).unwrap(),
            [2, 0, 1]
        );
        assert_eq!(
            queue.read_to_vec(&block_on(counts).unwrap()).unwrap(),
            [2, 1, 1]
        );
        refused(block_on(faulty), &["index 2,"]);
    });
}

#[test]
fn an_expression_past_a_limit_is_refused_at_once() {
    let fixture = setup();
    let queue = &fixture.queue;
    let x = Buffer::from_slice(queue, &[1u64, 2]).unwrap();
    // Written out, this one would have 2^256 leaves.
    let doubled = |times| (0..times).fold(x.expr(), |it, _| &it + &it);
    assert_eq!(sum(queue, doubled(MAX_OPERATIONS - 1)).unwrap(), 0);
    within(60, || {
        for times in [MAX_OPERATIONS, 1_000_000] {
            refused(sum(queue, doubled(times)), &["256 operations", "assign"]);
        }
        refused(sum(queue, doubled(200) + doubled(200)), &["256 operations"]);
    });

    let numbers = |count| (0..count as u64).fold(x.expr(), |it, n| it + n);
    let most = MAX_ARGUMENT_BYTES / 8 - 2;
    assert_eq!(
        sum(queue, numbers(most)).unwrap() as usize,
        3 + most * (most - 1)
    );
    refused(sum(queue, numbers(most + 1)), &["904", "896"]);
}

#[test]
fn an_expression_needs_one_length_and_its_own_target() {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut x = Buffer::from_slice(queue, &[1, 2, 3]).unwrap();
    let mut y = Buffer::from_slice(queue, &[4, 5, 6]).unwrap();
    refused(sum(queue, index()), &["with_len"]);
    assert_eq!(sum(queue, index().with_len(5)).unwrap(), 10);
    refused(sum(queue, x.expr().with_len(2)), &["lengths differ"]);
    refused(max(queue, x.expr().with_len(0)), &["lengths differ"]);
    refused(
        assign(queue, &mut x, random::bits(1, 4).cast::<i32>()),
        &["4", "3"],
    );

    let mut escaped = None;
    update(queue, &mut x, |x| escaped.insert(x).clone()).unwrap();
    let escaped = escaped.unwrap();
    refused(sum(queue, &escaped), &["`update`"]);
    refused(update(queue, &mut y, |y| y + escaped), &["`update`"]);
    assert_eq!(queue.read_to_vec(&y).unwrap(), [4, 5, 6]);
}
