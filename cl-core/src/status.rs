//! The conversions of [`Status`] that are not derived.

use std::fmt;

use crate::Status;

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}"))
    }
}

impl num_traits::FromPrimitive for Status {
    fn from_i64(code: i64) -> Option<Self> {
        Self::try_from(i32::try_from(code).ok()?).ok()
    }

    fn from_u64(code: u64) -> Option<Self> {
        Self::from_i64(code.try_into().ok()?)
    }
}
