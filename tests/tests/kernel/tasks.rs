//! Seven common tasks as whole programs, in `tasks/`, which the README's count of lines is of.

use cl_hl::Result;
use cl_tests::{Feature, Runtime, offers, runtime, setup};

#[path = "../../tasks/await_event.rs"]
mod await_event;
#[path = "../../tasks/blur.rs"]
mod blur;
#[path = "../../tasks/pipe.rs"]
mod pipe;
#[path = "../../tasks/pipeline.rs"]
mod pipeline;
#[path = "../../tasks/saxpy.rs"]
mod saxpy;
#[path = "../../tasks/sum.rs"]
mod sum;
#[path = "../../tasks/syntax_error.rs"]
mod syntax_error;

const KERNELS: &str = "
kernel void saxpy(global float* y, global const float* x, float a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void twice(global uint* y, global const uint* x) { y[get_global_id(0)] = 2 * x[get_global_id(0)]; }";

const IMAGE_KERNELS: &str = "
kernel void blur(write_only image2d_t to, read_only image2d_t from, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)), step = (int2)(1, 0);
    float4 sides = read_imagef(from, sampler, at - step) + read_imagef(from, sampler, at + step);
    write_imagef(to, at, sides * 0.25f + read_imagef(from, sampler, at) * 0.5f);
}";

const PIPE_KERNELS: &str = "
kernel void produce(write_only pipe uint to) { uint id = get_global_id(0); write_pipe(to, &id); }
kernel void consume(read_only pipe uint from, global uint* out) { read_pipe(from, out + get_global_id(0)); }";

#[test]
fn each_task_checks_its_own_result() -> Result<()> {
    let f = setup();
    saxpy::main()?;
    pipeline::main()?;
    await_event::main()?;
    syntax_error::main()?;
    if offers(Feature::Images, f.device.image_support()?) {
        blur::main()?;
    }
    if offers(Feature::Pipes, f.device.supports_pipes()) {
        pipe::main()?;
    }
    if runtime() == Runtime::Oclgrind {
        cl_tests::announce("SKIPPED the sum of a million floats: too slow on a simulator");
        return Ok(());
    }
    sum::main()
}

#[test]
fn together_they_are_short_and_mostly_safe() {
    let text = concat!(
        include_str!("../../tasks/await_event.rs"),
        include_str!("../../tasks/blur.rs"),
        include_str!("../../tasks/pipe.rs"),
        include_str!("../../tasks/pipeline.rs"),
        include_str!("../../tasks/saxpy.rs"),
        include_str!("../../tasks/sum.rs"),
        include_str!("../../tasks/syntax_error.rs"),
    );
    let lines = text.lines().filter(|line| !line.trim().is_empty()).count();
    let blocks = text.matches("unsafe {").count();
    println!("{lines} lines, {blocks} unsafe blocks");
    assert!(lines <= 110 && blocks <= 5);
}
