#![deny(unsafe_code)]

mod declared {
    cl_hl::kernels! {
        #[allow(unsafe_code)]
        pub unsafe struct Kernels = "" {
            pub safe fn clear(x: &mut [f32]) over x.len();
        }
    }
}

mod forbidding {
    #![forbid(unsafe_code)]

    cl_hl::kernels! {
        pub unsafe struct Kernels = "" {
            pub safe fn clear(x: &mut [f32]) over x.len(); //~ usage of an `unsafe` block
        }
    }

    pub fn call(queue: &cl_hl::Queue, x: &mut cl_hl::Buffer<f32>) -> cl_hl::Result<()> {
        super::declared::Kernels::new(queue.context())?.clear(queue, x)
    }
}

fn main() {
    let _ = forbidding::call;
}
