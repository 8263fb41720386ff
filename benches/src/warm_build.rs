//! From the build call to the first finished launch, in a process that is not the first to build.

use std::{env, path::Path, process::Command, time::Duration};

use anyhow::{Context as _, Result, bail, ensure};
use cl_hl::{Buffer, Context, Device, Program, Queue};

use crate::{
    Bench, Case, KIB,
    race::{Entrant, OURS, Timing, time},
    rivals::{Opencl3, Rival},
    transfers::{pattern, same},
};

const BYTES: usize = 4 * KIB;

pub const CASES: &[Case] = &[Case {
    name: "warm_build",
    variant: "",
    sizes: |_| vec![BYTES],
    measure,
}];

/// Twenty kernels, of which the first adds one.
fn source() -> String {
    let kernel = |index| {
        format!(
            "kernel void k{index}(global uint* x) {{
                uint value = x[get_global_id(0)];
                for (int step = 0; step < {index}; step++) value += (uint)(sqrt((float)value) * 1.5f);
                x[get_global_id(0)] = value + 1;
            }}\n"
        )
    };
    (0..20).map(kernel).collect()
}

/// The first check of each entrant fills its caches, the driver's included.
fn measure(bench: &Bench, _: usize) -> Result<Timing> {
    let cache = tempfile::tempdir()?;
    let cache = &cache.path().join("programs");
    let entrant = |name| {
        Entrant::new(name, move |_| {
            let child = Command::new(env::current_exe()?)
                .args(["build-once", name])
                .arg(cache)
                .output()?;
            ensure!(
                child.status.success(),
                "{}",
                String::from_utf8_lossy(&child.stderr)
            );
            Ok(Duration::from_secs_f64(
                String::from_utf8(child.stdout)?.trim().parse()?,
            ))
        })
    };
    // Starting a process on a GPU takes a second, and the peers make the same calls.
    bench.race(vec![entrant(OURS), entrant(Opencl3::NAME)])
}

/// Is the child process: builds, launches, checks, and prints the seconds.
pub fn once(entrant: &str, cache: &Path) -> Result<()> {
    fn rival<R: Rival>(ours: &Queue, source: &str, data: &[u32]) -> Result<(Vec<u32>, Duration)> {
        let rival = R::open(ours)?;
        let buffer = rival.filled(data)?;
        let (_kernel, took) = time(|| {
            let kernel = rival.kernel(source, "k0", 1, 0)?;
            // SAFETY: each work-item touches one element of the buffer.
            unsafe { rival.launch(&kernel, data.len(), &[&buffer], &[]) }?;
            rival.finish().map(|()| kernel)
        })?;
        Ok((rival.read_new(&buffer, data.len())?, took))
    }
    let (source, data) = (source(), pattern(BYTES));
    let queue = Queue::new(&Context::new(&Device::best()?)?)?;
    let (found, took) = match entrant {
        OURS => {
            let mut buffer = Buffer::from_slice(&queue, &data)?;
            let (_kernel, took) = time(|| {
                let program = Program::builder(&source)
                    .cache_in(cache)
                    .build(queue.context())?;
                let mut kernel = program.kernel("k0")?;
                // SAFETY: each work-item touches one element of the buffer.
                unsafe { kernel.launch(&queue, data.len(), (&mut buffer,)) }?;
                queue.finish().map(|()| kernel)
            })?;
            (queue.read_to_vec(&buffer)?, took)
        }
        Opencl3::NAME => rival::<Opencl3>(&queue, &source, &data)?,
        _ => bail!("no entrant is named {entrant:?}"),
    };
    same(
        &found,
        &Vec::from_iter(data.iter().map(|value| value.wrapping_add(1))),
    )
    .context(entrant.to_owned())?;
    println!("{}", took.as_secs_f64());
    Ok(())
}
