#![forbid(unsafe_code)]

use bytemuck::{Pod, Zeroable};
use cl_hl::{ClType, vector::Float3};

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Whole {
    position: Float3,
    mass: f32,
    _padding: [f32; 3],
}

#[derive(Clone, Copy, Pod, Zeroable, ClType)] //~ `Short` needs 12 bytes of padding after `mass`
#[repr(C)]
struct Short {
    position: Float3,
    mass: f32,
}

#[derive(Clone, Copy, Pod, Zeroable, ClType)] //~ `Gap` needs 3 bytes of padding before `count`
#[repr(C)]
struct Gap {
    tag: u8,
    count: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Foreign(u32);

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Outer {
    inner: Foreign, //~ has no counterpart in OpenCL C
}

#[derive(Clone, Copy, ClType)]
struct Loose { //~ needs `#[repr(C)]`
    value: u32,
}

#[derive(Clone, Copy, ClType)]
#[repr(C)]
struct Generic<T> { //~ no generic structs
    value: T,
}

fn main() {}
