//! cl-hl on the scripted driver, whose function table serves the whole process.

mod algorithms;
mod command_buffers;
mod cost;
mod discovery;
mod driver;
mod faults;
mod harness;
mod images;
mod interop;
mod load;
mod memory;
mod old_library;
mod profiles;
mod programs;
mod routes;
mod shared;
mod sweeps;
mod transfer;

#[global_allocator]
static ALLOCATOR: cl_tests::CountingAllocator = cl_tests::CountingAllocator;
