use cl_hl::{
    ClType,
    bytemuck::{Pod, Zeroable},
};

#[derive(Clone, Copy, Pod, Zeroable, ClType)]
#[repr(C)]
struct Ids {
    #[cl(name = "global_id")]
    global: u32,
    local: u32, //~ "local" is not an identifier of OpenCL C
}

fn main() {}
