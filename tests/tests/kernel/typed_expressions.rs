//! The expressions of a declaration mean what they do in Rust, and cannot wrap round.

use cl_hl::*;
use cl_tests::{proptest_config, refused, setup};
use proptest::{prelude::*, test_runner::TestRunner};

const SOURCE: &str = "
kernel void grid(global uint* cells, uint width, uint height) {
    cells[get_global_id(1) * width + get_global_id(0)] = height;
}
kernel void keep(global long* out, int a, int b, long value) { *out = value; }";

/// Declares `keep` once for each expression, which goes through `macro_rules!` as one piece.
macro_rules! declare {
    ($a:ident $b:ident $element:ty; $($name:ident: $value:expr;)*) => {
        kernels! {
            // SAFETY: each work-item touches its own cell, or the one element.
            unsafe struct Kernels = SOURCE {
                safe fn grid(cells: &mut [u32], width: u32, height: u32)
                    over [width as usize, height as usize]
                    where cells.len() >= (width * height) as usize,;
                #[cl(name = "grid")]
                safe fn rows(cells: &mut [u32], width: u32, height: u32 = cells.len() / width as usize)
                    over [width as usize, height as usize]
                    where width.is_power_of_two() || (3..=5).contains(&width), height < 100;
                $(
                    #[cl(name = "keep")]
                    safe fn $name(out: &mut [$element], $a: i32, $b: i32, value: i64 = 1 * $value)
                        over 1 where out.len() == 1;
                )*
            }
        }
    };
}

type Small = u8;

declare! {
    a b i64;
    sums: a - b - 3 * -a.signum() + 1;
    quotients: a / b * 7 % 5;
    shifts: a << b >> 1 | 1;
    casts: a as u8 as i64 - b as i64;
    aliases: (a as Small).max(u8::abs_diff(b as _, 0)) + (b as f32 * -0.0).is_nan() as Small;
    signs: !-a ^ -(b / 2) ^ -2147483648;
    calls: <i32 as Ord>::max(a + 1, b) & size_of::<Result<u8, u8>>() as i32;
}

#[test]
fn a_length_that_would_wrap_round_is_refused() -> Result<()> {
    let f = setup();
    let (kernels, mut cells) = (Kernels::new(&f.context)?, Buffer::zeroed(&f.queue, 7)?);
    refused(
        kernels.grid(&f.queue, &mut cells, 1 << 16, 1 << 16),
        &["`grid`", "`width * height`", "`u32`", "65536 and 65536"],
    );
    refused(kernels.grid(&f.queue, &mut cells, 4, 2), &["is 7", "is 8"]);
    refused(
        kernels.rows(&f.queue, &mut cells, 0),
        &["no result", "7 and 0"],
    );
    refused(kernels.rows(&f.queue, &mut cells, 6), &["`width` is 6"]);
    kernels.rows(&f.queue, &mut cells, 3)?;
    assert_eq!(f.queue.read_to_vec(&cells)?, [2, 2, 2, 2, 2, 2, 0]);
    Ok(())
}

#[test]
fn an_expression_has_its_exact_value_or_is_an_error() -> Result<()> {
    let f = setup();
    let (kernels, queue) = (Kernels::new(&f.context)?, &f.queue);
    let number = || prop_oneof![-3..40, any::<i32>(), Just(i32::MIN), Just(i32::MAX)];
    let outcome =
        TestRunner::new(proptest_config(200)).run(&(number(), number()), |(a, b): (i32, i32)| {
            let mut out = Buffer::zeroed(queue, 1)?;
            let mut run = |call: &dyn Fn(&mut Buffer<i64>) -> Result<()>| {
                call(&mut out)
                    .ok()
                    .map(|()| queue.read_to_vec(&out).unwrap()[0])
            };
            let wide = |value: Option<i32>| value.map(i64::from);
            let sums = || {
                a.checked_sub(b)?
                    .checked_sub(3 * -a.signum())?
                    .checked_add(1)
            };
            assert_eq!(run(&|out| kernels.sums(queue, out, a, b)), wide(sums()));
            let quotients = || Some(a.checked_div(b)?.checked_mul(7)? % 5);
            assert_eq!(
                run(&|out| kernels.quotients(queue, out, a, b)),
                wide(quotients())
            );
            let shifted = (0..32)
                .contains(&b)
                .then(|| i32::try_from(i64::from(a) << b).ok());
            let shifts = shifted.flatten().map(|it| it >> 1 | 1);
            assert_eq!(run(&|out| kernels.shifts(queue, out, a, b)), wide(shifts));
            let casts = u8::try_from(a).ok().map(|a| i64::from(a) - i64::from(b));
            assert_eq!(run(&|out| kernels.casts(queue, out, a, b)), casts);
            let both = u8::try_from(a).ok().zip(u8::try_from(b).ok());
            let aliases = both.map(|(a, b)| a.max(b).into());
            assert_eq!(run(&|out| kernels.aliases(queue, out, a, b)), aliases);
            let signs = a.checked_neg().map(|it| !it ^ -(b / 2) ^ i32::MIN);
            assert_eq!(run(&|out| kernels.signs(queue, out, a, b)), wide(signs));
            let calls = a.checked_add(1).map(|a| a.max(b) & 2);
            assert_eq!(run(&|out| kernels.calls(queue, out, a, b)), wide(calls));
            Ok(())
        });
    outcome.unwrap();
    Ok(())
}
