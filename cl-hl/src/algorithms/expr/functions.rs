//! The methods of expressions, named as those of Rust's numbers.

use super::{Expr, Op, Operand};
use crate::algorithms::{Element, Float, Integer, Value};

macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($operand:ident),*) -> $type:ty = $op:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(&self $(, $operand: impl Operand<'a, T>)*) -> Expr<'a, $type> {
            Expr::apply($op, &[&self.tree $(, &$operand.into_operand().tree)*])
        }
    )*};
}

impl<'a, T: Value> Expr<'a, T> {
    /// Converts as `as` does: an integer wraps, and a float saturates, with 0 for NaN. A `bool`
    /// becomes 0 or 1.
    pub fn cast<U: Element>(&self) -> Expr<'a, U> {
        Expr::new(self.tree.cast(U::TYPE))
    }

    methods! {
        /// Returns `self == other`.
        eq(other) -> bool = Op::Infix("==");
        /// Returns `self != other`.
        ne(other) -> bool = Op::Infix("!=");
        /// Returns `self < other`.
        lt(other) -> bool = Op::Infix("<");
        /// Returns `self <= other`.
        le(other) -> bool = Op::Infix("<=");
        /// Returns `self > other`.
        gt(other) -> bool = Op::Infix(">");
        /// Returns `self >= other`.
        ge(other) -> bool = Op::Infix(">=");
    }
}

impl<'a> Expr<'a, bool> {
    /// Returns `then` where this is true, and `otherwise` elsewhere. Both may be computed.
    pub fn select<T: Value>(
        &self,
        then: impl Operand<'a, T>,
        otherwise: impl Operand<'a, T>,
    ) -> Expr<'a, T> {
        let (then, otherwise) = (then.into_operand(), otherwise.into_operand());
        Expr::apply(Op::Select, &[&self.tree, &then.tree, &otherwise.tree])
    }
}

impl<'a, T: Element> Expr<'a, T> {
    methods! {
        /// Returns the lesser value. A NaN is skipped, and either zero may stand for the other.
        min(other) -> T = Op::Call("LESSER");
        /// Returns the greater value. A NaN is skipped, and either zero may stand for the other.
        max(other) -> T = Op::Call("GREATER");
        /// Returns the absolute value, which for the least signed integer is itself.
        abs() -> T = Op::Abs;
    }

    /// Returns `self * self`.
    pub fn square(&self) -> Self {
        self * self
    }

    /// Returns `low` where the value is less than that, else `high` where it is greater than that,
    /// else the value. So a NaN stays.
    pub fn clamp(&self, low: impl Operand<'a, T>, high: impl Operand<'a, T>) -> Self {
        let (low, high) = (low.into_operand(), high.into_operand());
        let capped: Self = self.gt(&high).select(&high, self);
        self.lt(&low).select(&low, capped)
    }
}

impl<'a, T: Integer> Expr<'a, T> {
    methods! {
        /// Returns the number of bits that are set.
        count_ones() -> u32 = Op::Call("popcount");
        /// Returns the number of zeros above the highest bit that is set, or the width for 0.
        leading_zeros() -> u32 = Op::Call("clz");
    }
}

/// Functions that round are as accurate as the OpenCL specification requires of its built-in ones,
/// so their last bits may differ from Rust's, and between devices.
impl<'a, T: Float> Expr<'a, T> {
    /// Returns the float that has these bits.
    pub fn from_bits(bits: impl Operand<'a, T::Bits>) -> Self {
        Self::apply(Op::Reinterpret, &[&bits.into_operand().tree])
    }

    methods! {
        /// Returns the float's bits.
        to_bits() -> T::Bits = Op::Reinterpret;
        /// Says whether it is NaN.
        is_nan() -> bool = Op::Test("isnan");
        /// Says whether it is an infinity.
        is_infinite() -> bool = Op::Test("isinf");
        /// Says whether it is neither NaN nor an infinity.
        is_finite() -> bool = Op::Test("isfinite");
        /// Rounds down.
        floor() -> T = Op::Call("floor");
        /// Rounds up.
        ceil() -> T = Op::Call("ceil");
        /// Rounds towards zero.
        trunc() -> T = Op::Call("trunc");
        /// Rounds to the nearest integer, and a half away from zero.
        round() -> T = Op::Call("round");
        /// Rounds to the nearest integer, and a half to the even one.
        round_ties_even() -> T = Op::Call("rint");
        /// Returns the magnitude of `self` with the sign of `sign`.
        copysign(sign) -> T = Op::Call("copysign");
        /// Returns `self * factor + term`, rounded once.
        mul_add(factor, term) -> T = Op::Call("fma");
        /// Returns the square root.
        sqrt() -> T = Op::Call("sqrt");
        /// Returns the cube root.
        cbrt() -> T = Op::Math("cbrt");
        /// Returns the square root of the sum of the two squares.
        hypot(other) -> T = Op::Math("hypot");
        /// Raises to a power.
        powf(exponent) -> T = Op::Math("pow");
        /// Returns `e` to this power.
        exp() -> T = Op::Math("exp");
        /// Returns 2 to this power.
        exp2() -> T = Op::Math("exp2");
        /// Returns `exp(self) - 1`, accurately near 0.
        exp_m1() -> T = Op::Math("expm1");
        /// Returns the natural logarithm.
        #[doc(alias = "log")]
        ln() -> T = Op::Math("log");
        /// Returns `ln(1 + self)`, accurately near 0.
        ln_1p() -> T = Op::Math("log1p");
        /// Returns the logarithm to base 2.
        log2() -> T = Op::Math("log2");
        /// Returns the logarithm to base 10.
        log10() -> T = Op::Math("log10");
        /// Returns the sine of an angle in radians.
        sin() -> T = Op::Math("sin");
        /// Returns the cosine.
        cos() -> T = Op::Math("cos");
        /// Returns the tangent.
        tan() -> T = Op::Math("tan");
        /// Returns the inverse sine.
        asin() -> T = Op::Math("asin");
        /// Returns the inverse cosine.
        acos() -> T = Op::Math("acos");
        /// Returns the inverse tangent.
        atan() -> T = Op::Math("atan");
        /// Returns the angle of the point `(x, self)`.
        atan2(x) -> T = Op::Math("atan2");
        /// Returns the hyperbolic sine.
        sinh() -> T = Op::Math("sinh");
        /// Returns the hyperbolic cosine.
        cosh() -> T = Op::Math("cosh");
        /// Returns the hyperbolic tangent.
        tanh() -> T = Op::Math("tanh");
        /// Returns the inverse hyperbolic sine.
        asinh() -> T = Op::Math("asinh");
        /// Returns the inverse hyperbolic cosine.
        acosh() -> T = Op::Math("acosh");
        /// Returns the inverse hyperbolic tangent.
        atanh() -> T = Op::Math("atanh");
        /// Returns the error function.
        erf() -> T = Op::Math("erf");
        /// Returns `1 - erf(self)`, accurately for large values.
        erfc() -> T = Op::Math("erfc");
    }
}
