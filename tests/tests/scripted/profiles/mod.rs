//! cl-hl on imitations of the drivers that cannot run here.

mod faults;
mod model;
mod sweeps;
#[path = "../../model/world/mod.rs"]
mod world;
