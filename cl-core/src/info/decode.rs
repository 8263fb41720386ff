//! Turns the bytes of a driver's answer into Rust values.

use std::ptr;

use crate::Version;

/// A type that a query can answer with.
///
/// ```
/// use cl_core::info::Decode;
///
/// assert_eq!(String::decode(b"PoCL\0").unwrap(), "PoCL");
/// assert_eq!(u64::decode(&[0; 4]), None);
/// ```
pub trait Decode: Sized {
    /// The size in bytes of every answer of this type, or `None` if it varies.
    const SIZE: Option<usize>;

    /// Reads a whole answer, or gives `None` if it has the wrong size.
    fn decode(bytes: &[u8]) -> Option<Self>;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Decode for $number {
            const SIZE: Option<usize> = Some(size_of::<Self>());

            #[inline]
            fn decode(bytes: &[u8]) -> Option<Self> {
                bytes.try_into().ok().map(Self::from_ne_bytes)
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize f32 f64);

/// A `cl_bool`.
impl Decode for bool {
    const SIZE: Option<usize> = u32::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        u32::decode(bytes).map(|value| value != cl_sys::CL_FALSE)
    }
}

/// A `cl_version`.
impl Decode for Version {
    const SIZE: Option<usize> = u32::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        u32::decode(bytes).map(Self::from_packed)
    }
}

/// A handle or an address. A handle comes with no reference, and may be null.
impl<T> Decode for *mut T {
    const SIZE: Option<usize> = usize::SIZE;

    fn decode(bytes: &[u8]) -> Option<Self> {
        usize::decode(bytes).map(ptr::with_exposed_provenance_mut)
    }
}

/// Text without its trailing NULs. Inner ones stay, and invalid UTF-8 becomes U+FFFD.
impl Decode for String {
    const SIZE: Option<usize> = None;

    fn decode(bytes: &[u8]) -> Option<Self> {
        Some(Self::from_utf8_lossy(bytes).trim_end_matches('\0').into())
    }
}

impl<T: Decode> Decode for Vec<T> {
    const SIZE: Option<usize> = None;

    fn decode(bytes: &[u8]) -> Option<Self> {
        // A short last chunk fails to decode.
        let elements = bytes.chunks(const { element_size::<T>() });
        elements.map(T::decode).collect()
    }
}

impl<T: Decode + Copy + Default, const N: usize> Decode for [T; N] {
    const SIZE: Option<usize> = Some(N * element_size::<T>());

    fn decode(bytes: &[u8]) -> Option<Self> {
        if Some(bytes.len()) != Self::SIZE {
            return None;
        }
        let mut array = [T::default(); N];
        for (element, bytes) in array.iter_mut().zip(bytes.chunks(element_size::<T>())) {
            *element = T::decode(bytes)?;
        }
        Some(array)
    }
}

const fn element_size<T: Decode>() -> usize {
    match T::SIZE {
        Some(size) if size > 0 => size,
        _ => panic!("the elements of a list must have a fixed size"),
    }
}
