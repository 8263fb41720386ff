//! Rust types that can describe themselves in OpenCL C.

mod declare;
mod description;

use bytemuck::Pod;
pub(crate) use declare::alias_declaration;
pub(super) use declare::{declarator, enable};
pub(super) use description::{Description, Field, Form};

use crate::{
    SharedPtr,
    vector::{Lanes, Vector},
};

/// A type that has a counterpart in OpenCL C: a number, a [vector](crate::vector), an array, or a
/// struct that derives this.
///
/// A launch holds such a struct against the source's, by each field's name, offset and type. Or
/// the source can take its struct from Rust, through [`declare`](crate::ProgramBuilder::declare).
///
/// ```
/// # use cl_hl::{*, bytemuck::{Pod, Zeroable}, vector::Float3};
/// # let context = Context::new(&Device::best()?)?;
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Body {
///     position: Float3,
///     mass: f32,
///     _padding: [f32; 3],
/// }
///
/// assert_eq!([Body::cl_name(), Float3::cl_name()], ["Body", "float3"]);
/// let source = "kernel void grow(global Body* all, real by) { all->mass *= by; }";
/// Program::builder(source).declare::<Body>().alias::<f32>("real").build(&context)?;
/// # Ok::<(), Error>(())
/// ```
///
/// # Safety
/// Derive it. Its description becomes source, and decides which launches are refused.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no counterpart in OpenCL C",
    note = "use numbers, `cl_hl::vector` types, arrays, and structs that derive `ClType`",
    note = "a `bool` has no fixed size in a kernel: use `u8` or `i32`"
)]
pub unsafe trait ClType: Pod {
    #[doc(hidden)]
    const DESCRIPTION: &'static Description;

    /// Returns its name in OpenCL C, such as `float4`, `Body` or `uint[8]`.
    fn cl_name() -> String {
        declare::declarator(Self::DESCRIPTION, "")
    }

    /// Returns the OpenCL C that declares it and the structs inside it, each under a guard, so that
    /// declarations can be joined. Most built-in types need none.
    fn cl_declaration() -> String {
        declare::declaration(Self::DESCRIPTION)
    }
}

/// What `#[derive(ClType)]` expands to calls of.
#[doc(hidden)]
pub mod __cl_type {
    pub use inventory;

    pub use super::description::{Description, Field};
    pub use crate::signature::element::Known;
}

macro_rules! numbers {
    ($($(#[$when:meta])? $type:ty: $scalar:expr, $lanes:literal;)*) => {$(
        $(#[$when])?
        // SAFETY: the two types have the same size and meaning.
        unsafe impl ClType for $type {
            const DESCRIPTION: &'static Description = &Description::built_in::<Self>($scalar, $lanes);
        }
    )*};
}

numbers! {
    i8: "char", 1;
    u8: "uchar", 1;
    i16: "short", 1;
    u16: "ushort", 1;
    i32: "int", 1;
    u32: "uint", 1;
    i64: "long", 1;
    u64: "ulong", 1;
    isize: if isize::BITS == 64 { "long" } else { "int" }, 1;
    usize: if usize::BITS == 64 { "ulong" } else { "uint" }, 1;
    f32: "float", 1;
    f64: "double", 1;
    #[cfg(feature = "half")] half::f16: "half", 1;
    #[cfg(feature = "num-complex")] num_complex::Complex32: "float", 2;
    #[cfg(feature = "num-complex")] num_complex::Complex64: "double", 2;
}

// SAFETY: a vector is laid out as OpenCL C's of these lanes.
unsafe impl<T: Lanes<N> + ClType, const N: usize> ClType for Vector<T, N> {
    const DESCRIPTION: &'static Description = &T::DESCRIPTION.vector::<Self>(N);
}

// SAFETY: both languages lay an array's elements end to end.
unsafe impl<T: ClType, const N: usize> ClType for [T; N] {
    const DESCRIPTION: &'static Description = &Description::array(T::DESCRIPTION, N);
}

// SAFETY: a device that shares memory has the host's size of pointer.
unsafe impl<T: 'static> ClType for SharedPtr<T> {
    const DESCRIPTION: &'static Description = &Description::POINTER;
}
