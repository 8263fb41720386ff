//! Blocks of declared kernels: how they are built, held against their source, and called.

use std::{path::Path, sync::Barrier, thread};

use cl_hl::{
    bytemuck::{Pod, Zeroable},
    vector::Float3,
    *,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup};

const SOURCE: &str = "
typedef float real;
typedef struct { float3 position; float mass; } Body;
kernel void saxpy(global real* y, global const real* x, real a) {
    y[get_global_id(0)] += a * x[get_global_id(0)];
}
kernel void weigh(global Body* bodies, global const uint* at, float mass) {
    bodies[at[get_global_id(0)]].mass = mass;
}";

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable, ClType)]
#[repr(C)]
struct Body {
    position: Float3,
    mass: f32,
    _padding: [f32; 3],
}

kernels! {
    // SAFETY: in `saxpy`, work-item i touches element i of `y` and `x`.
    unsafe struct Kernels = SOURCE {
        safe fn saxpy(y: &mut [f32], x: &[f32], a: f32) over y.len() where x.len() == y.len();
        #[cfg(any())]
        safe fn left_out(x: &[NoSuchType]) over 1;
        unsafe fn weigh(bodies: &mut [Body], at: &[u32], mass: f32);
    }
}

#[forbid(unsafe_code)]
mod callers {
    use super::*;

    #[test]
    fn a_safe_kernel_checks_its_lengths_before_anything_runs() -> Result<()> {
        let f = setup();
        let kernels = Kernels::new(&f.context)?;
        let x = Buffer::from_slice(&f.queue, &[1.0, 2.0, 3.0])?;
        let mut y = Buffer::from_slice(&f.queue, &[10.0, 20.0, 30.0])?;
        kernels.saxpy(&f.queue, &mut y, &x, 2.0)?;
        refused(
            kernels.saxpy(&f.queue, &mut y, &x.slice(..2)?, 2.0),
            &["kernel `saxpy` needs `x.len() == y.len()`, but `x.len()` is 2 and `y.len()` is 3"],
        );
        kernels.saxpy(&f.queue, &mut y.slice_mut(..0)?, &x.slice(..0)?, 2.0)?;
        assert_eq!(f.queue.read_to_vec(&y)?, [12.0, 24.0, 36.0]);
        Ok(())
    }

    #[test]
    fn a_call_waits_for_its_list_and_gives_an_event() -> Result<()> {
        let f = setup();
        let kernels = Kernels::new(&f.context)?;
        let x = Buffer::from_slice(&f.queue, &[1.0])?;
        let mut y = Buffer::from_slice(&f.queue, &[10.0])?;
        let start = UserEvent::new(&f.context)?;
        let done = kernels.saxpy(&f.queue.after(&[start.event()]), &mut y, &x, 2.0)?;
        assert!(!done.is_complete()?);
        start.complete()?;
        done.wait()?;
        assert_eq!(f.queue.read_to_vec(&y)?, [12.0]);
        Ok(())
    }

    #[test]
    fn many_threads_call_one_method_with_their_own_arguments() -> Result<()> {
        let f = setup();
        if !offers(Feature::ThreadedLaunch, runtime() != Runtime::Oclgrind) {
            return Ok(());
        }
        let (kernels, start) = (Kernels::new(&f.context)?, Barrier::new(40));
        let x = Buffer::from_slice(&f.queue, &[1.0; 4])?;
        let work = |a: f32| {
            start.wait();
            let mut y = Buffer::zeroed(&f.queue, 4)?;
            (0..50).try_for_each(|_| kernels.saxpy(&f.queue, &mut y, &x, a))?;
            assert_eq!(f.queue.read_to_vec(&y)?, [50.0 * a; 4]);
            Ok(())
        };
        thread::scope(|scope| {
            let threads = Vec::from_iter((0..40u8).map(|a| scope.spawn(move || work(a.into()))));
            threads.into_iter().try_for_each(|it| it.join().unwrap())
        })
    }
}

#[test]
fn an_unsafe_kernel_takes_its_range_from_the_caller() -> Result<()> {
    let f = setup();
    let kernels = Kernels::new(&f.context)?.clone();
    let mut bodies = Buffer::<Body>::zeroed(&f.queue, 3)?;
    let at = Buffer::from_slice(&f.queue, &[2, 0])?;
    // SAFETY: the indices differ, and are inside `bodies`.
    unsafe {
        kernels.weigh(&f.queue, 2, &mut bodies, &at, 5.0)?;
        kernels.weigh(&f.queue, DynRange::new(&[1])?, &mut bodies, &at, 7.0)?;
    }
    let masses = f.queue.read_to_vec(&bodies)?.into_iter().map(|it| it.mass);
    assert_eq!(Vec::from_iter(masses), [5.0, 0.0, 7.0]);
    Ok(())
}

#[test]
fn every_difference_from_the_source_is_listed_at_once() -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable, ClType)]
    #[repr(C)]
    struct Reordered {
        mass: f32,
        _padding: [f32; 3],
        position: Float3,
    }
    kernels! {
        #[allow(dead_code)]
        struct Wrong = SOURCE {
            unsafe fn saxpy(x: &mut [f32], y: &[f32], a: f64);
            #[cl(name = "saxpy")]
            unsafe fn borrows(y: &[f32], x: &mut [f32], a: f32);
            unsafe fn weigh(bodies: &mut [Reordered], at: &[u8]);
            unsafe fn absent();
        }
    }
    let f = setup();
    let error = Wrong::new(&f.context).unwrap_err();
    let ErrorKind::Declaration { mismatches, .. } = error.kind() else {
        panic!("{error}");
    };
    let expected = [
        &["`absent`", "saxpy, weigh"][..],
        &["parameter 0, `y`", "as `x`"],
        &["parameter 1, `x`", "as `y`"],
        &["`a`", "`f64`", "`f32`"],
        &["`y`", "not `const`"],
        &["`x`", "is `const`"],
        &["`weigh` has 3 parameters", "2 are declared"],
        &["`bodies`", "field `mass`"],
        &["`at`", "`u8`"],
    ];
    assert_eq!(mismatches.len(), expected.len(), "{error}");
    for (line, words) in mismatches.iter().zip(expected) {
        assert!(words.iter().all(|it| line.contains(it)), "{line}");
        assert!(error.to_string().contains(line));
    }
    Ok(())
}

#[test]
fn a_block_is_generic_over_types_and_numbers() -> Result<()> {
    kernels! {
        // SAFETY: work-item i touches `N` elements from `N * i`.
        unsafe struct Spread<#[cl(name = "item")] T: Default, const N: usize> =
            "kernel void spread(global item* x, item value) {
                for (int i = 0; i < N; i++) x[N * get_global_id(0) + i] = value;
            }"
        {
            safe fn spread(x: &mut [T], value: T) over x.len() / N;
            #[cl(name = "spread")]
            safe fn reset(x: &mut [T], value: T = T::default()) over x.len() / N;
        }
    }
    #[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable, ClType)]
    #[repr(C)]
    struct Pair {
        key: u32,
        weight: f32,
    }
    let f = setup();
    let (mut bytes, spread) = (
        Buffer::zeroed(&f.queue, 5)?,
        Spread::<u8, 2>::new(&f.context)?,
    );
    spread.spread(&f.queue, &mut bytes, 7)?;
    spread.reset(&f.queue, &mut bytes.slice_mut(..2)?)?;
    assert_eq!(f.queue.read_to_vec(&bytes)?, [0, 0, 7, 7, 0]);

    let (mut pairs, pair) = (
        Buffer::zeroed(&f.queue, 3)?,
        Pair {
            key: 1,
            weight: 0.5,
        },
    );
    Spread::<_, 3>::new(&f.context)?.spread(&f.queue, &mut pairs, pair)?;
    assert_eq!(f.queue.read_to_vec(&pairs)?, [pair; 3]);
    Ok(())
}

#[test]
fn a_block_takes_settings_options_and_a_cache() -> Result<()> {
    kernels! {
        // SAFETY: work-item i touches element `STRIDE * i`.
        unsafe struct Strided(stride: usize, cache: &Path) =
            Program::builder("kernel void mark(global int* x) { x[STRIDE * get_global_id(0)] = MARK; }")
                .define("STRIDE", stride)
                .options("-DMARK=9")
                .cache_in(cache)
        {
            safe fn mark(x: &mut [i32]) over x.len() / stride;
        }
    }
    let (f, folder) = (setup(), tempfile::tempdir().unwrap());
    let cache = folder.path().join("cache");
    let (first, second) = (
        Strided::new(&f.context, 2, &cache)?,
        Strided::new(&f.context, 2, &cache)?,
    );
    let direct = Strided::builder(2, &cache).build(&f.context)?;
    assert_ne!(*first.program().cache_use(), CacheUse::Off);
    assert_eq!(second.program().cache_use(), direct.cache_use());
    let mut x = Buffer::zeroed(&f.queue, 5)?;
    second.mark(&f.queue, &mut x)?;
    assert_eq!(f.queue.read_to_vec(&x)?, [9, 0, 9, 0, 0]);
    Ok(())
}

#[test]
fn a_saved_program_is_held_against_the_declarations_too() -> Result<()> {
    let f = setup();
    let saved = |source: &str| {
        let bytes = Program::build(&f.context, source)?.save()?;
        // SAFETY: this driver has just written the bytes.
        unsafe { Program::load(&f.context, &bytes) }
    };
    let (same, other) = (
        saved(SOURCE)?,
        saved(&SOURCE.replace("float real", "int real"))?,
    );
    // SAFETY: both programs' `saxpy` touches element i of each buffer.
    let (same, other) = unsafe { (Kernels::from_program(&same)?, Kernels::from_program(&other)) };
    refused(other, &["`y`", "`x`", "`a`", "`real` is `int`"]);
    let (x, mut y) = (
        Buffer::from_slice(&f.queue, &[2.0])?,
        Buffer::zeroed(&f.queue, 1)?,
    );
    same.saxpy(&f.queue, &mut y, &x, 3.0)?;
    assert_eq!(f.queue.read_to_vec(&y)?, [6.0]);
    Ok(())
}
