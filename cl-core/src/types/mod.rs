//! Flags, enums and small structures. Values that a driver adds to the known ones are kept.

mod enums;
mod flags;
mod records;

pub use enums::*;
pub use flags::*;
pub use records::*;
