use cl_hl::{Context, Device, Program};

pub(crate) fn main() -> cl_hl::Result<()> {
    let context = Context::new(&Device::best()?)?;
    let error = Program::build(&context, "kernel void f() { oops; }").unwrap_err();
    assert!(error.to_string().contains("oops"), "{error}");
    Ok(())
}
