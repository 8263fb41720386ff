//! The procedural macros of `cl-hl`. Use them through that crate.
