//! A launch's cost in instructions. On a CPU runtime, noise hides it from a clock.

use std::{env, ffi::c_void, fs, hint::black_box, process::Command};

use anyhow::{Context as _, Result, ensure};
use cl_hl::{
    Buffer, Context, Device, Kernel, Program, Queue,
    cl_core::{
        self, Owned,
        cl_sys::{self, *},
    },
};

use crate::{
    KERNELS,
    rivals::{Raw, Rival},
};

const LAUNCHES: u32 = 10_000;

/// Runs [`launch`] under Callgrind, and prints the counts.
pub fn count() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let each = |function: &str| -> Result<f64> {
        let run = Command::new("valgrind")
            .current_dir(&folder)
            .args(["--tool=callgrind", "--callgrind-out-file=counts"])
            .arg(format!("--toggle-collect={function}"))
            .arg(env::current_exe()?)
            .arg("counted-launches")
            .output()
            .context("cannot run valgrind")?;
        ensure!(
            run.status.success(),
            "{}",
            String::from_utf8_lossy(&run.stderr)
        );
        let text = fs::read_to_string(folder.path().join("counts"))?;
        let total = text.lines().find_map(|line| line.strip_prefix("totals: "));
        let total: f64 = total.context("Callgrind wrote no total")?.parse()?;
        ensure!(total > 0.0, "Callgrind did not find {function}");
        Ok(total / f64::from(LAUNCHES))
    };
    let (ours, raw) = (each("counted_ours")?, each("counted_raw")?);
    println!(
        "instructions a launch, without the driver's: cl-hl {ours:.0}, raw {raw:.0}, added {:.0}",
        ours - raw
    );
    Ok(())
}

/// Launches both ways. The driver's two calls do nothing, so that the count is exact.
pub fn launch() -> Result<()> {
    extern "system" fn set(_: cl_kernel, _: cl_uint, _: usize, _: *const c_void) -> cl_int {
        CL_SUCCESS
    }
    extern "system" fn enqueue(
        _: cl_command_queue,
        _: cl_kernel,
        _: cl_uint,
        _: *const usize,
        _: *const usize,
        _: *const usize,
        _: cl_uint,
        _: *const cl_event,
        _: *mut cl_event,
    ) -> cl_int {
        CL_SUCCESS
    }
    let mut table = cl_sys::open()?;
    table.clSetKernelArg = Some(set);
    table.clEnqueueNDRangeKernel = Some(enqueue);
    // SAFETY: nothing below asks for a launch's event or reads its results.
    unsafe { cl_core::install(table) }?;

    let queue = Queue::new(&Context::new(&Device::best()?)?)?;
    let mut kernel = Program::build(queue.context(), KERNELS)?.kernel("affine")?;
    let (mut y, x) = (Buffer::zeroed(&queue, 256)?, Buffer::zeroed(&queue, 256)?);
    counted_ours(&queue, &mut kernel, &mut y, &x)?;
    let raw = Raw::open(&queue)?;
    // SAFETY: the kernel is live.
    let kernel = unsafe { Owned::from_raw_retained(kernel.as_raw()) }?;
    counted_raw(&raw, &kernel, &raw.allocate(256)?, &raw.allocate(256)?)
}

// `black_box` keeps the compiler from moving checks out of the loops.

#[unsafe(no_mangle)]
#[inline(never)]
fn counted_ours(
    queue: &Queue,
    kernel: &mut Kernel,
    y: &mut Buffer<u32>,
    x: &Buffer<u32>,
) -> Result<()> {
    for b in 0..LAUNCHES {
        let (queue, kernel, y, x, len) = black_box((queue, &mut *kernel, &mut *y, x, 256));
        // SAFETY: the driver runs nothing.
        unsafe { kernel.launch(queue, len, (y, x, 3u32, b)) }?;
    }
    Ok(())
}

#[unsafe(no_mangle)]
#[inline(never)]
fn counted_raw(
    raw: &Raw,
    kernel: &Owned<cl_kernel>,
    y: &Owned<cl_mem>,
    x: &Owned<cl_mem>,
) -> Result<()> {
    for b in 0..LAUNCHES {
        let (raw, kernel, y, x, len) = black_box((raw, kernel, y, x, 256));
        // SAFETY: the driver runs nothing.
        unsafe { raw.launch(kernel, len, &[y, x], &[3, b]) }?;
    }
    Ok(())
}
