//! OpenCL C's vector types, with their size and alignment.

use std::{
    fmt,
    ops::{Deref, DerefMut},
};

use bytemuck::{Pod, Zeroable};
use cl_core::cl_sys;

/// Says that OpenCL C has a vector of `N` lanes of this type.
pub trait Lanes<const N: usize>: Pod + sealed::Sealed {
    #[doc(hidden)]
    type Storage: Copy + Send + Sync + 'static;
}

mod sealed {
    pub trait Sealed {}
}

/// `N` lanes of `T`, laid out as in a kernel: aligned to its size, with three lanes taking the
/// room of four. It dereferences to an array, and has aliases such as [`Float4`].
///
/// ```
/// use cl_hl::vector::Float3;
///
/// let mut position = Float3::from([1.0, 2.0, 3.0]);
/// position[2] += 1.0;
/// assert_eq!(*position, [1.0, 2.0, 4.0]);
/// assert_eq!((size_of::<Float3>(), align_of::<Float3>()), (16, 16));
/// ```
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Vector<T: Lanes<N>, const N: usize>(T::Storage);

// SAFETY: the storage is an array of numbers that fills its alignment, so it has no padding.
unsafe impl<T: Lanes<N>, const N: usize> Zeroable for Vector<T, N> {}
// SAFETY: as above.
unsafe impl<T: Lanes<N>, const N: usize> Pod for Vector<T, N> {}

impl<T: Lanes<N>, const N: usize> Deref for Vector<T, N> {
    type Target = [T; N];

    fn deref(&self) -> &[T; N] {
        bytemuck::from_bytes(&bytemuck::bytes_of(self)[..size_of::<[T; N]>()])
    }
}

impl<T: Lanes<N>, const N: usize> DerefMut for Vector<T, N> {
    fn deref_mut(&mut self) -> &mut [T; N] {
        bytemuck::from_bytes_mut(&mut bytemuck::bytes_of_mut(self)[..size_of::<[T; N]>()])
    }
}

impl<T: Lanes<N>, const N: usize> From<[T; N]> for Vector<T, N> {
    fn from(lanes: [T; N]) -> Self {
        let mut vector = Self::zeroed();
        *vector = lanes;
        vector
    }
}

impl<T: Lanes<N>, const N: usize> From<Vector<T, N>> for [T; N] {
    fn from(vector: Vector<T, N>) -> Self {
        *vector
    }
}

impl<T: Lanes<N>, const N: usize> Default for Vector<T, N> {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl<T: Lanes<N> + PartialEq, const N: usize> PartialEq for Vector<T, N> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl<T: Lanes<N> + Eq, const N: usize> Eq for Vector<T, N> {}

impl<T: Lanes<N> + fmt::Debug, const N: usize> fmt::Debug for Vector<T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

macro_rules! vectors {
    ($(#[$when:meta] $scalar:ty, $name:literal: $($lanes:literal $alias:ident $storage:ident),*;)*) => {
        $(#[$when] impl sealed::Sealed for $scalar {})*
        $($(
            #[$when]
            impl Lanes<$lanes> for $scalar {
                type Storage = cl_sys::$storage;
            }

            #[doc = concat!("OpenCL C's `", $name, $lanes, "`.")]
            #[$when]
            pub type $alias = Vector<$scalar, $lanes>;
        )*)*
    };
}

vectors! {
    #[cfg(true)] i8, "char": 2 Char2 cl_char2, 3 Char3 cl_char3,
        4 Char4 cl_char4, 8 Char8 cl_char8, 16 Char16 cl_char16;
    #[cfg(true)] u8, "uchar": 2 Uchar2 cl_uchar2, 3 Uchar3 cl_uchar3,
        4 Uchar4 cl_uchar4, 8 Uchar8 cl_uchar8, 16 Uchar16 cl_uchar16;
    #[cfg(true)] i16, "short": 2 Short2 cl_short2, 3 Short3 cl_short3,
        4 Short4 cl_short4, 8 Short8 cl_short8, 16 Short16 cl_short16;
    #[cfg(true)] u16, "ushort": 2 Ushort2 cl_ushort2, 3 Ushort3 cl_ushort3,
        4 Ushort4 cl_ushort4, 8 Ushort8 cl_ushort8, 16 Ushort16 cl_ushort16;
    #[cfg(true)] i32, "int": 2 Int2 cl_int2, 3 Int3 cl_int3,
        4 Int4 cl_int4, 8 Int8 cl_int8, 16 Int16 cl_int16;
    #[cfg(true)] u32, "uint": 2 Uint2 cl_uint2, 3 Uint3 cl_uint3,
        4 Uint4 cl_uint4, 8 Uint8 cl_uint8, 16 Uint16 cl_uint16;
    #[cfg(true)] i64, "long": 2 Long2 cl_long2, 3 Long3 cl_long3,
        4 Long4 cl_long4, 8 Long8 cl_long8, 16 Long16 cl_long16;
    #[cfg(true)] u64, "ulong": 2 Ulong2 cl_ulong2, 3 Ulong3 cl_ulong3,
        4 Ulong4 cl_ulong4, 8 Ulong8 cl_ulong8, 16 Ulong16 cl_ulong16;
    #[cfg(true)] f32, "float": 2 Float2 cl_float2, 3 Float3 cl_float3,
        4 Float4 cl_float4, 8 Float8 cl_float8, 16 Float16 cl_float16;
    #[cfg(true)] f64, "double": 2 Double2 cl_double2, 3 Double3 cl_double3,
        4 Double4 cl_double4, 8 Double8 cl_double8, 16 Double16 cl_double16;
    #[cfg(feature = "half")]
    half::f16, "half": 2 Half2 cl_half2, 3 Half3 cl_half3,
        4 Half4 cl_half4, 8 Half8 cl_half8, 16 Half16 cl_half16;
}
