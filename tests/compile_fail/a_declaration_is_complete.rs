use cl_hl::kernels;

kernels! {
    struct NoPromise = "" {
        safe fn f(x: &mut [f32]) over x.len(); //~ write `unsafe struct`
    }
}

kernels! {
    unsafe struct NoRange = "" {
        safe fn f(x: &mut [f32]); //~ a safe kernel fixes its range
    }
}

kernels! {
    unsafe struct Undecided = "" {
        fn f(x: &mut [f32]); //~ expected `safe fn` or `unsafe fn`
    }
}

kernels! {
    unsafe struct Braces = "" {
        safe fn f(n: usize) over { n * n }; //~ no braces or closures
    }
}

kernels! {
    unsafe struct Misplaced = "" {
        safe fn f(#[cl(write_only)] x: &[f32]) over 1; //~ is for a `&mut [T]`
    }
}

unsafe fn dangerous() -> usize {
    1
}

kernels! {
    unsafe struct Expressions = "" {
        safe fn f() over dangerous(); //~ E0133
    }
}

fn main() {}
