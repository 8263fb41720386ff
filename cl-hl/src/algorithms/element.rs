//! The element types, and what the host and the kernels need to know of each.

use std::ops::Add;

use bytemuck::Pod;

/// A type that the algorithms work on: `u32`, `i32`, `f32`, `u64`, `i64` or `f64`.
///
/// ```
/// # use cl_hl::*;
/// use cl_hl::algorithms::{self, Element};
///
/// fn squared_norm<T: Element>(queue: &Queue, x: &Buffer<T>) -> Result<T> {
///     algorithms::dot(queue, x, x)
/// }
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// assert_eq!(squared_norm(&queue, &Buffer::from_slice(&queue, &[3u32, 4])?)?, 25);
/// # Ok::<(), Error>(())
/// ```
#[expect(private_bounds, reason = "seals the trait")]
pub trait Element: Pod + Sealed {}

pub(super) trait Sealed {
    const TYPE: Type;
    /// The type with the same sums and products, bit for bit, that cannot overflow in OpenCL C.
    type Wrapping: Element;
    /// The unsigned type of the same size.
    type Bits: Element;

    fn plus(self, other: Self) -> Self;
    fn lesser(self, other: Self) -> Self;
    fn greater(self, other: Self) -> Self;
}

/// An element type as the kernels see it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Type {
    pub(super) name: &'static str,
    pub(super) size: usize,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    Unsigned,
    Signed,
    Float,
}

impl Type {
    /// Returns the name of the unsigned type of the same size.
    pub(super) fn bits(self) -> &'static str {
        if self.size == 4 { "uint" } else { "ulong" }
    }
}

macro_rules! elements {
    ($($type:ident $name:literal $kind:ident $wrapping:ident $bits:ident $plus:ident;)*) => {$(
        impl Element for $type {}

        impl Sealed for $type {
            const TYPE: Type = Type { name: $name, size: size_of::<Self>(), kind: Kind::$kind };
            type Wrapping = $wrapping;
            type Bits = $bits;

            fn plus(self, other: Self) -> Self {
                self.$plus(other)
            }

            fn lesser(self, other: Self) -> Self {
                self.min(other)
            }

            fn greater(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}

elements! {
    u32 "uint"   Unsigned u32 u32 wrapping_add;
    i32 "int"    Signed   u32 u32 wrapping_add;
    f32 "float"  Float    f32 u32 add;
    u64 "ulong"  Unsigned u64 u64 wrapping_add;
    i64 "long"   Signed   u64 u64 wrapping_add;
    f64 "double" Float    f64 u64 add;
}
