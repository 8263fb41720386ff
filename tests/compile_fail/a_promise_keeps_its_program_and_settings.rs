cl_hl::kernels! {
    unsafe struct Strided(stride: usize) = "" {
        safe fn put(x: &mut [f32]) over x.len() / stride;
    }
}

cl_hl::kernels! {
    unsafe struct Other(stride: usize) = "" {
        safe fn put(x: &mut [f32]) over x.len() * stride;
    }
}

fn meddle(mut kernels: Strided, other: Other) {
    kernels.stride = 1; //~ E0609
    kernels.__set = other.__set; //~ E0308
}

fn adopt(program: &cl_hl::Program) -> cl_hl::Result<Strided> {
    Strided::__checked(program, 1) //~ E0133
}

fn main() {}
