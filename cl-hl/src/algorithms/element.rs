//! The types of elements and of expressions, and what the kernels need to know of each.

use bytemuck::Pod;

/// A type that an [`Expr`](super::Expr) can have: an [`Element`], or `bool`.
#[expect(private_bounds, reason = "seals the trait")]
pub trait Value: Copy + Sealed + 'static {}

/// A type that the algorithms compute with: an integer of 8 to 64 bits, `f32` or `f64`.
///
/// ```
/// # use cl_hl::*;
/// use cl_hl::algorithms::{self, Element};
///
/// fn squared_norm<T: Element>(queue: &Queue, x: &Buffer<T>) -> Result<T> {
///     algorithms::sum(queue, x.expr().square())
/// }
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// assert_eq!(squared_norm(&queue, &Buffer::from_slice(&queue, &[3u32, 4])?)?, 25);
/// # Ok::<(), Error>(())
/// ```
pub trait Element: Pod + Value + Send + Sync {}

/// A type that has `&`, `|`, `^` and `!`: an [`Integer`], or `bool`.
pub trait Bitwise: Value {}

/// An [`Element`] that is an integer.
pub trait Integer: Element + Bitwise {}

/// `f32` or `f64`.
pub trait Float: Element {
    /// The unsigned integer of the same size.
    type Bits: Integer;
}

pub(super) trait Sealed {
    const TYPE: Type;

    /// Returns a number whose low bits are this value's.
    fn to_word(self) -> u64;
    /// Returns the value that has the low bits of `word`.
    fn from_word(word: u64) -> Self;
}

/// A value's type as the kernels see it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Type {
    pub(super) kind: Kind,
    bytes: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// A byte that is 0 or 1.
    Bool,
    Unsigned,
    Signed,
    Float,
}

impl Type {
    /// Returns the widest unsigned type whose size divides `size`.
    pub(super) const fn dividing(size: usize) -> Self {
        let (kind, bytes) = (Kind::Unsigned, 1 << (size | 8).trailing_zeros());
        Self { kind, bytes }
    }

    pub(super) fn size(self) -> usize {
        self.bytes.into()
    }

    /// Returns its name in OpenCL C.
    pub(super) fn name(self) -> &'static str {
        let names = match self.kind {
            Kind::Bool | Kind::Unsigned => ["uchar", "ushort", "uint", "ulong"],
            Kind::Signed => ["char", "short", "int", "long"],
            Kind::Float => ["", "", "float", "double"],
        };
        names[self.bytes.ilog2() as usize]
    }

    /// Returns the least and the greatest value of an integer type, in OpenCL C.
    pub(super) fn limits(self) -> [String; 2] {
        let name = self.name().to_uppercase().replace("SHORT", "SHRT");
        match self.kind {
            Kind::Signed => [format!("{name}_MIN"), format!("{name}_MAX")],
            _ => ["0".into(), format!("{name}_MAX")],
        }
    }

    /// Returns the unsigned type of the same size.
    pub(super) fn bits(self) -> Self {
        Self::dividing(self.size())
    }

    /// Returns the type of at least 32 bits that has the same values.
    pub(super) fn widened(self) -> Self {
        let bytes = self.bytes.max(4);
        Self { bytes, ..self }
    }

    /// Returns a type with the same sums and products in its low bits, which OpenCL C neither
    /// promotes to `int` nor lets overflow.
    pub(super) fn wrapping(self) -> Self {
        match self.kind {
            Kind::Float => self,
            _ => self.bits().widened(),
        }
    }
}

macro_rules! values {
    ($($kind:ident [$($type:ident)*] $traits:tt |$it:ident| $to:expr, $from:expr;)*) => {$($(
        values!(@traits $type $traits);

        impl Sealed for $type {
            const TYPE: Type = Type { kind: Kind::$kind, bytes: size_of::<Self>() as u8 };

            fn to_word(self) -> u64 {
                let $it = self;
                $to as u64
            }

            fn from_word($it: u64) -> Self {
                $from
            }
        }
    )*)*};
    (@traits $type:ident [$($trait:ident)*]) => { $(impl $trait for $type {})* };
}

values! {
    Bool [bool] [Value Bitwise] |it| it, it != 0;
    Unsigned [u8 u16 u32 u64] [Value Bitwise Element Integer] |it| it, it as _;
    Signed [i8 i16 i32 i64] [Value Bitwise Element Integer] |it| it, it as _;
    Float [f32 f64] [Value Element] |it| it.to_bits(), Self::from_bits(it as _);
}

impl Float for f32 {
    type Bits = u32;
}

impl Float for f64 {
    type Bits = u64;
}
