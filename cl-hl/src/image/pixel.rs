//! Pixel types, from which an [`Image`](crate::Image) takes its format.
//!
//! | Pixel | Channels | A kernel uses |
//! |---|---|---|
//! | `f32`, `[f32; 2]`, `[f32; 4]` | floats | `read_imagef` |
//! | [`Unorm`], [`Snorm`], [`Half`], [`Bgra8`], [`Srgba8`], [`Depth`] | converted to floats | `read_imagef` |
//! | `u8`, `u16`, `u32`, and arrays of 2 or 4 | integers | `read_imageui` |
//! | `i8`, `i16`, `i32`, and arrays of 2 or 4 | integers | `read_imagei` |
//!
//! One channel is red, two are red and green, and four are RGBA. A [vector](crate::vector) of 2 or
//! 4 lanes is as its array.

use bytemuck::{Pod, Zeroable};
use cl_core::types::{ChannelOrder, ChannelType, ImageFormat};

use crate::vector::Vector;

/// Plain data that is one pixel of an image format.
///
/// Implement it for any other format, a vendor's too. A type whose size is not the format's is
/// refused when an image is created.
///
/// ```
/// use cl_hl::{ChannelOrder, ChannelType, ImageFormat, Pixel, bytemuck};
///
/// #[derive(Clone, Copy)]
/// #[repr(transparent)]
/// struct Rgb565(u16);
/// // SAFETY: it is a `u16`.
/// unsafe impl bytemuck::Zeroable for Rgb565 {}
/// // SAFETY: as above.
/// unsafe impl bytemuck::Pod for Rgb565 {}
///
/// impl Pixel for Rgb565 {
///     const FORMAT: ImageFormat =
///         ImageFormat { order: ChannelOrder::Rgb, data_type: ChannelType::UnormShort565 };
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "pixels have 1, 2 or 4 channels; see `cl_hl::pixel`, and `Rgba8` for 8-bit colour"
)]
pub trait Pixel: Pod {
    /// The order and type of its channels.
    const FORMAT: ImageFormat;
}

/// The usual colour pixel: red, green, blue and alpha bytes, which kernels see as 0.0 to 1.0.
pub type Rgba8 = Unorm<[u8; 4]>;

macro_rules! wrappers {
    ($($(#[$doc:meta])* $name:ident $(<$generic:ident>)? ($inner:ty), $example:literal;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        #[doc = concat!("use cl_hl::pixel::", stringify!($name), ";")]
        ///
        #[doc = concat!("let pixel = ", stringify!($name), "(", $example, ");")]
        #[doc = concat!("assert_eq!(pixel.0, ", $example, ");")]
        /// ```
        #[derive(Clone, Copy, Debug, Default, PartialEq)]
        #[repr(transparent)]
        pub struct $name $(<$generic>)? (pub $inner);

        // SAFETY: it is a transparent wrapper of plain data.
        unsafe impl $(<$generic: Pod>)? Zeroable for $name $(<$generic>)? {}
        // SAFETY: as above.
        unsafe impl $(<$generic: Pod>)? Pod for $name $(<$generic>)? {}
    )*};
}

wrappers! {
    /// One, two or four channels of `u8` or `u16`, which kernels see as 0.0 to 1.0.
    Unorm<T>(T), "[255u8, 128, 0, 255]";
    /// One, two or four channels of `i8` or `i16`, which kernels see as -1.0 to 1.0.
    Snorm<T>(T), "[-127i8, 127]";
    /// One, two or four 16-bit floats, each as its bits in a `u16`.
    Half<T>(T), "0x3c00u16";
    /// Blue, green, red and alpha bytes, which kernels see as RGBA from 0.0 to 1.0.
    Bgra8([u8; 4]), "[0, 128, 255, 255]";
    /// Red, green, blue and alpha bytes in sRGB, which kernels see as linear light.
    Srgba8([u8; 4]), "[255, 188, 0, 255]";
    /// A depth, for `image2d_depth_t` and `image2d_array_depth_t`.
    Depth(f32), "0.5";
}

macro_rules! formats {
    ($($pixel:ty: $order:ident $data_type:ident;)*) => {$(
        impl Pixel for $pixel {
            const FORMAT: ImageFormat = ImageFormat {
                order: ChannelOrder::$order,
                data_type: ChannelType::$data_type,
            };
        }
    )*};
}

macro_rules! channels {
    (
        plain { $($plain:ty: $plain_type:ident;)* }
        wrapped { $($wrapper:ident $channel:ty: $data_type:ident;)* }
    ) => {
        formats! {
            $(
                $plain: R $plain_type;
                [$plain; 2]: Rg $plain_type;
                [$plain; 4]: Rgba $plain_type;
                Vector<$plain, 2>: Rg $plain_type;
                Vector<$plain, 4>: Rgba $plain_type;
            )*
            $(
                $wrapper<$channel>: R $data_type;
                $wrapper<[$channel; 2]>: Rg $data_type;
                $wrapper<[$channel; 4]>: Rgba $data_type;
            )*
        }
    };
}

channels! {
    plain {
        u8: UnsignedInt8;
        u16: UnsignedInt16;
        u32: UnsignedInt32;
        i8: SignedInt8;
        i16: SignedInt16;
        i32: SignedInt32;
        f32: Float;
    }
    wrapped {
        Unorm u8: UnormInt8;
        Unorm u16: UnormInt16;
        Snorm i8: SnormInt8;
        Snorm i16: SnormInt16;
        Half u16: HalfFloat;
    }
}

formats! {
    Bgra8: Bgra UnormInt8;
    Srgba8: Srgba UnormInt8;
    Depth: Depth Float;
}
