//! The operations of expressions that have one right result, each beside its form in plain Rust.

use cl_hl::algorithms::Expr;

use crate::cases::Number;

type Three<'a, T> = [Expr<'a, T>; 3];

pub(crate) struct Operation<T> {
    /// Its operands are `a`, `b` and `c`.
    pub(crate) text: &'static str,
    pub(crate) build: for<'a> fn(&Three<'a, T>) -> Expr<'a, T>,
    pub(crate) plain: fn([T; 3]) -> T,
}

pub(crate) trait Operations: Number {
    fn operations() -> Vec<Operation<Self>>;
    /// Returns values that are often small, at an edge, or beside a power of two.
    fn interesting(bits: u64) -> Self;
    /// Returns its bits, or `nan` for any NaN.
    fn word(self, nan: u64) -> u64;
    fn words<'a>(values: &Expr<'a, Self>, nan: &Expr<'a, u64>) -> Expr<'a, u64>;
    /// Says whether a device may take it for zero, if it has no subnormal `f32`.
    fn is_subnormal_f32(self) -> bool;
}

/// Each entry is an expression, and after `=>` its plain form if that is spelled otherwise.
macro_rules! table {
    (|$a:ident $b:ident $c:ident| $($build:expr $(=> $plain:expr)?;)*) => {
        vec![$(Operation::<Self> {
            text: stringify!($build),
            build: |[$a, $b, $c]| {
                let _ = ($b, $c);
                $build
            },
            plain: |[$a, $b, $c]| {
                let _ = ($b, $c);
                table!(@first $($plain,)? $build)
            },
        }),*]
    };
    (@first $first:expr $(, $second:expr)?) => { $first };
}

macro_rules! comparisons {
    () => {
        table! { |a b c|
            a.lt(b).select(c, a) => if a < b { c } else { a };
            (a.le(b) ^ b.gt(c)).select(c, a) => if (a <= b) ^ (b > c) { c } else { a };
            (a.eq(b) | !a.ge(c) & b.ne(c)).cast() =>
                u8::from(a == b || a.partial_cmp(&c).is_none_or(|it| it.is_lt()) && b != c) as Self;
            a.clamp(b, c) => if a < b { b } else if a > c { c } else { a };
        }
    };
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Operations for $type {
            fn operations() -> Vec<Operation<Self>> {
                let mut all = table! { |a b c|
                    a + b => a.wrapping_add(b);
                    a - b => a.wrapping_sub(b);
                    a * b => a.wrapping_mul(b);
                    a / b => if b == 0 { 0 } else { a.wrapping_div(b) };
                    a % b => if b == 0 { 0 } else { a.wrapping_rem(b) };
                    a << b => a.wrapping_shl(b as u32);
                    a >> b => a.wrapping_shr(b as u32);
                    -a => a.wrapping_neg();
                    a - (a + b) => a.wrapping_sub(a.wrapping_add(b));
                    100 - a => Self::wrapping_sub(100, a);
                    a.abs() => i128::from(a).unsigned_abs() as Self;
                    a.square() => a.wrapping_mul(a);
                    a.count_ones().cast() => a.count_ones() as Self;
                    a.leading_zeros().cast() => a.leading_zeros() as Self;
                    a & b;
                    a | b;
                    a ^ b;
                    !a;
                    a.min(b);
                    a.max(b);
                };
                all.extend(comparisons!());
                all
            }

            fn interesting(bits: u64) -> Self {
                let rest = bits >> 2;
                match bits % 4 {
                    0 => Self::EDGES[rest as usize % Self::EDGES.len()],
                    1 => (rest % 141).wrapping_sub(70) as Self,
                    2 => Self::wrapping_shl(1, rest as u32).wrapping_add((rest % 3) as Self).wrapping_sub(1),
                    _ => bits.rotate_right(2) as Self,
                }
            }

            fn word(self, _: u64) -> u64 {
                self as u64
            }

            fn words<'a>(values: &Expr<'a, Self>, _: &Expr<'a, u64>) -> Expr<'a, u64> {
                values.cast()
            }

            fn is_subnormal_f32(self) -> bool {
                false
            }
        }
    )*};
}

macro_rules! floats {
    ($($type:ident)*) => {$(
        impl Operations for $type {
            fn operations() -> Vec<Operation<Self>> {
                let mut all = table! { |a b c|
                    a + b;
                    a - b;
                    // It must not be fused.
                    a * b + c;
                    a / b;
                    a % b;
                    -a;
                    a.abs();
                    a.sqrt();
                    // Rusticl's `fma` can give -0.0 for 0.0, and MinGW's own rounds wrongly.
                    a.mul_add(b, c) + 0.0 => libm::Libm::<Self>::fma(a, b, c) + 0.0;
                    a.floor();
                    a.ceil();
                    a.trunc();
                    a.round();
                    a.round_ties_even();
                    // Adding zero hides which zero it was, and `select` the sign of a NaN.
                    a.min(b) + 0.0 => a.least(b) + 0.0;
                    a.max(b) + 0.0 => a.greatest(b) + 0.0;
                    b.is_nan().select(a, a.copysign(b)) => if b.is_nan() { a } else { a.copysign(b) };
                    a.is_infinite().select(b, c) => if a.is_infinite() { b } else { c };
                    a.is_finite().select(Expr::<Self>::from_bits(a.to_bits() ^ 5), c) =>
                        if a.is_finite() { Self::from_bits(a.to_bits() ^ 5) } else { c };
                };
                all.extend(comparisons!());
                all
            }

            fn interesting(bits: u64) -> Self {
                let rest = bits >> 2;
                match bits % 4 {
                    0 => Self::EDGES[rest as usize % Self::EDGES.len()],
                    1 => (rest % 1201) as Self / 4.0 - 150.0,
                    2 => {
                        let power = (1u128 << (rest % 65)) as Self;
                        let beside = [power.next_down(), power, power.next_up()][rest as usize % 3];
                        if rest & 1 == 0 { beside } else { -beside }
                    }
                    _ => Self::truncate(bits.rotate_right(2)),
                }
            }

            fn word(self, nan: u64) -> u64 {
                if self.is_nan() { nan } else { self.to_bits().into() }
            }

            fn words<'a>(values: &Expr<'a, Self>, nan: &Expr<'a, u64>) -> Expr<'a, u64> {
                values.is_nan().select(nan, values.to_bits().cast::<u64>())
            }

            fn is_subnormal_f32(self) -> bool {
                size_of::<Self>() == 4 && self.is_subnormal()
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 i8 i16 i32 i64);
floats!(f32 f64);
