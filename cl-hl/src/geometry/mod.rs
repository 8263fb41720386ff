//! The range and pitch arithmetic of rectangles, and of the host memory of a transfer.

mod layout;
mod rect;

pub(crate) use layout::{Layout, Part};
pub use rect::Rect;
pub(crate) use rect::{Placed, check_inside, padded, same_size, volume};
