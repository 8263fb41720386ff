//! Rust's operators on expressions.

use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Shl, Shr, Sub};

use super::{Expr, Op, Operand, constant};
use crate::algorithms::{Bitwise, Element, Integer};

macro_rules! binary {
    ($($bound:ident $numbers:tt { $($trait:ident $method:ident $op:expr;)* })*) => {$($(
        binary!(@expressions $bound $trait $method $op, Expr<'a, T>, &Expr<'a, T>);
        binary!(@numbers $trait $method $numbers);
    )*)*};
    (@expressions $bound:ident $trait:ident $method:ident $op:expr, $($left:ty),*) => {$(
        impl<'a, T: $bound, R: Operand<'a, T>> $trait<R> for $left {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Expr<'a, T> {
                Expr::apply($op, &[&self.tree, &right.into_operand().tree])
            }
        }
    )*};
    (@numbers $trait:ident $method:ident [$($number:ty)*]) => {$(
        binary!(@number $trait $method $number, Expr<'a, $number>, &Expr<'a, $number>);
    )*};
    (@number $trait:ident $method:ident $number:ty, $($right:ty),*) => {$(
        #[doc(hidden)]
        impl<'a> $trait<$right> for $number {
            type Output = Expr<'a, $number>;

            // Inline, so that only the crates that use one compile it.
            #[inline]
            fn $method(self, right: $right) -> Self::Output {
                constant(self).$method(right)
            }
        }
    )*};
}

binary! {
    Element [u8 u16 u32 u64 i8 i16 i32 i64 f32 f64] {
        Add add Op::Wrapping("+");
        Sub sub Op::Wrapping("-");
        Mul mul Op::Wrapping("*");
        Div div Op::Divide;
        Rem rem Op::Remainder;
    }
    Bitwise [u8 u16 u32 u64 i8 i16 i32 i64] {
        BitAnd bitand Op::Infix("&");
        BitOr bitor Op::Infix("|");
        BitXor bitxor Op::Infix("^");
    }
    Integer [u8 u16 u32 u64 i8 i16 i32 i64] {
        Shl shl Op::ShiftLeft;
        Shr shr Op::ShiftRight;
    }
}

macro_rules! unary {
    ($($bound:ident $trait:ident $method:ident $op:ident for $($operand:ty),*;)*) => {$($(
        impl<'a, T: $bound> $trait for $operand {
            type Output = Expr<'a, T>;

            fn $method(self) -> Expr<'a, T> {
                Expr::apply(Op::$op, &[&self.tree])
            }
        }
    )*)*};
}

unary! {
    Element Neg neg Negate for Expr<'a, T>, &Expr<'a, T>;
    Bitwise Not not Not for Expr<'a, T>, &Expr<'a, T>;
}
