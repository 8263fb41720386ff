//! Rules that the source code must keep. These tests need no driver.

mod compile_fail;
mod layers;
