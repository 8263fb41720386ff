//! OpenCL C's scalar and vector types, by name.

use std::fmt;

/// Each scalar's name, its size, and the Rust type to advise for it.
const SCALARS: [(&str, usize, &str); 11] = [
    ("char", 1, "i8"),
    ("uchar", 1, "u8"),
    ("short", 2, "i16"),
    ("ushort", 2, "u16"),
    ("int", 4, "i32"),
    ("uint", 4, "u32"),
    ("long", 8, "i64"),
    ("ulong", 8, "u64"),
    ("half", 2, "half::f16"),
    ("float", 4, "f32"),
    ("double", 8, "f64"),
];

/// A scalar, which has one lane, or a vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BuiltIn {
    pub(super) scalar: &'static str,
    pub(super) lanes: usize,
}

impl BuiltIn {
    pub(super) fn all() -> impl Iterator<Item = Self> {
        let widths =
            |(scalar, ..): (_, _, _)| [1, 2, 3, 4, 8, 16].map(|lanes| Self { scalar, lanes });
        SCALARS.into_iter().flat_map(widths)
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let name = name.strip_prefix("atomic_").unwrap_or(name);
        let scalar = name.trim_end_matches(|it: char| it.is_ascii_digit());
        Self::all().find(|it| it.scalar == scalar && it.to_string() == name)
    }

    /// Three lanes take the space of four.
    pub(super) fn size(self) -> usize {
        self.row().1 * self.lanes.next_power_of_two()
    }

    pub(super) fn is_integer(self) -> bool {
        !["half", "float", "double"].contains(&self.scalar)
    }

    /// Whether this Rust scalar can stand for `wanted`'s. The C API holds a half in a `u16`.
    pub(super) fn has_scalar_of(self, wanted: Self) -> bool {
        self.scalar == wanted.scalar || (self.scalar, wanted.scalar) == ("ushort", "half")
    }

    /// Returns the Rust type that users write for it.
    pub(super) fn in_rust(self) -> String {
        if self.lanes == 1 {
            return self.row().2.to_owned();
        }
        let (first, rest) = self.scalar.split_at(1);
        format!("vector::{}{rest}{}", first.to_uppercase(), self.lanes)
    }

    fn row(self) -> (&'static str, usize, &'static str) {
        let row = SCALARS.into_iter().find(|(name, ..)| *name == self.scalar);
        row.unwrap_or_default()
    }
}

impl fmt::Display for BuiltIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.lanes {
            1 => f.write_str(self.scalar),
            lanes => write!(f, "{}{lanes}", self.scalar),
        }
    }
}
