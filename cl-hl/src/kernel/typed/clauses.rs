//! What a declaration's expressions call: arithmetic that cannot wrap round, and their errors.

use std::{any::type_name, fmt::Debug, ops::Neg};

use crate::{Error, NdRange, Result};

/// Each operation gives `None` if its result does not fit.
#[diagnostic::on_unimplemented(
    message = "a declaration's arithmetic is for numbers, not `{Self}`",
    note = "call a function for anything else"
)]
#[expect(missing_docs, reason = "each method is the operator of its name")]
pub trait Number: Copy + Debug {
    fn add(self, other: Self) -> Option<Self>;
    fn sub(self, other: Self) -> Option<Self>;
    fn mul(self, other: Self) -> Option<Self>;
    fn div(self, other: Self) -> Option<Self>;
    fn rem(self, other: Self) -> Option<Self>;
    fn neg(self) -> Option<Self>;

    fn shl(self, by: impl TryInto<u32>) -> Option<Self>
    where
        Self: Integer,
    {
        let by = by.try_into().ok()?;
        self.shifted_left(by)
            .filter(|it| it.shifted_right(by) == Some(self))
    }

    fn shr(self, by: impl TryInto<u32>) -> Option<Self>
    where
        Self: Integer,
    {
        self.shifted_right(by.try_into().ok()?)
    }
}

pub trait Integer: Copy + PartialEq {
    fn shifted_left(self, by: u32) -> Option<Self>;
    fn shifted_right(self, by: u32) -> Option<Self>;
}

/// What `as` makes of a `V`. The compiler picks the rule, so it also holds for a type's alias.
#[diagnostic::on_unimplemented(
    message = "a declaration cannot cast `{V}` to `{Self}`",
    note = "call a function for that"
)]
pub trait Cast<V>: Sized {
    /// Gives `None` if an integer does not fit.
    fn cast(value: V) -> Option<Self>;
}

macro_rules! numbers {
    ($integers:tt $floats:tt $($name:ident $checked:ident $operator:tt,)*) => {
        numbers!(@integers $integers {
            $(
                #[inline]
                fn $name(self, other: Self) -> Option<Self> {
                    self.$checked(other)
                }
            )*

            #[inline]
            fn neg(self) -> Option<Self> {
                self.checked_neg()
            }
        });
        numbers!(@floats $floats $integers $floats {
            $(
                #[inline]
                fn $name(self, other: Self) -> Option<Self> {
                    Some(self $operator other)
                }
            )*

            #[inline]
            fn neg(self) -> Option<Self> {
                Some(-self)
            }
        });
    };
    (@floats [$($float:ty),*] $integers:tt $floats:tt $body:tt) => {$(
        impl Number for $float $body
        numbers!(@rounded $float, $integers);
        numbers!(@rounded $float, $floats);
    )*};
    (@rounded $float:ty, [$($from:ty),*]) => {$(
        impl Cast<$from> for $float {
            #[inline]
            fn cast(value: $from) -> Option<Self> {
                Some(value as Self)
            }
        }
    )*};
    (@integers [$($integer:ty),*] $body:tt) => {$(
        impl Number for $integer $body

        impl<V: TryInto<Self>> Cast<V> for $integer {
            #[inline]
            fn cast(value: V) -> Option<Self> {
                value.try_into().ok()
            }
        }

        impl Integer for $integer {
            #[inline]
            fn shifted_left(self, by: u32) -> Option<Self> {
                self.checked_shl(by)
            }

            #[inline]
            fn shifted_right(self, by: u32) -> Option<Self> {
                self.checked_shr(by)
            }
        }
    )*};
}

numbers! {
    [i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize]
    [f32, f64]
    add checked_add +,
    sub checked_sub -,
    mul checked_mul *,
    div checked_div /,
    rem checked_rem %,
}

/// Applies the operator of the expression `text`.
///
/// # Errors
/// Fails if the result does not fit.
#[inline]
pub fn compute<A: Number, B: Copy + Debug>(
    kernel: &str,
    text: &str,
    left: A,
    right: B,
    operator: impl FnOnce(A, B) -> Option<A>,
) -> Result<A> {
    operator(left, right).ok_or_else(|| no_result(kernel, text, type_name::<A>(), &[&left, &right]))
}

/// Negates the operand of the expression `text`.
///
/// # Errors
/// Fails if the result does not fit.
#[inline]
pub fn negate<A: Number + Neg>(kernel: &str, text: &str, value: A) -> Result<A> {
    Number::neg(value).ok_or_else(|| no_result(kernel, text, type_name::<A>(), &[&value]))
}

/// Converts the value of the expression `text`.
///
/// # Errors
/// Fails if it does not fit.
#[inline]
pub fn convert<T: Cast<V>, V: Copy + Debug>(kernel: &str, text: &str, value: V) -> Result<T> {
    T::cast(value).ok_or_else(|| no_result(kernel, text, type_name::<T>(), &[&value]))
}

/// Converts what follows `over`, so that a wrong type is reported there.
#[inline]
pub fn range<const D: usize>(range: impl Into<NdRange<D>>) -> NdRange<D> {
    range.into()
}

#[cold]
fn no_result(kernel: &str, text: &str, of: &str, operands: &[&dyn Debug]) -> Error {
    let operands = Vec::from_iter(operands.iter().map(|it| format!("{it:?}"))).join(" and ");
    Error::invalid(format!(
        "kernel `{kernel}`: `{text}` has no result that fits `{of}`, given {operands}"
    ))
}

/// Returns the error for a false condition, with the values of some of its parts.
#[cold]
pub fn unmet(kernel: &str, condition: &str, parts: &[(&str, &dyn Debug)]) -> Error {
    let values = parts
        .iter()
        .map(|(text, value)| format!("`{text}` is {value:?}"));
    let values = match parts {
        [] => "that is false".to_owned(),
        _ => Vec::from_iter(values).join(" and "),
    };
    Error::invalid(format!(
        "kernel `{kernel}` needs `{condition}`, but {values}"
    ))
}
