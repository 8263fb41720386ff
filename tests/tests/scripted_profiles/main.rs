//! cl-hl on imitations of the drivers that cannot run here.

mod faults;
mod model;
#[path = "../model/world/mod.rs"]
mod world;
