//! Each kind of argument, as the parameter of a declared kernel.

use std::{mem::MaybeUninit, panic};

use cl_hl::*;
use cl_tests::{Feature, offers, refused, setup};

const SOURCE: &str = "
kernel void add(global int* out, global const int* a, global const int* in) {
    size_t i = get_global_id(0);
    out[i] = a[i] + (in ? in[i] : 100);
}
kernel void reverse(global int* queue, local int* range) {
    size_t i = get_local_id(0);
    range[i] = queue[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    queue[get_global_id(0)] = range[get_local_size(0) - 1 - i];
}
kernel void bits(global uint* to, global float* from) { *to = as_uint(*from); }
kernel void put(global int* x, int value) { *x = value; }";

/// An argument that runs code of the user's in the middle of a launch.
struct Lazy<'a>(&'a dyn Fn() -> i32);

impl KernelArg for Lazy<'_> {
    fn into_arg(self) -> impl KernelArg {
        self.0()
    }
}

kernels! {
    // SAFETY: work-item i touches element i of each slice, and `tile` has one for each of its group.
    // Only `to`, `queue`, `out` and `x` are written.
    unsafe struct Kernels = SOURCE {
        safe fn add(out: &mut [i32], a: &[i32], r#in: Option<&[i32]>) over out.len()
            where a.len() >= out.len(), r#in.as_ref().map(KernelSlice::len).unwrap_or(a.len()) == a.len();
        #[cl(name = "add")]
        safe fn add_to(out: &mut [i32], a: SameAs = SameAs(0), #[cl(name = "in")] b: &[i32])
            over out.len() where b.len() == out.len();
        #[cl(name = "add")]
        safe fn add_new(#[cl(write_only)] out: &mut [MaybeUninit<i32>], a: &[i32], r#in: Null = Null)
            over out.len() where a.len() == out.len();
        safe fn reverse(queue: &mut [i32], range: Local<i32>)
            over NdRange::new(queue.len()).local(range.len()) where queue.len() % range.len() == 0;
        safe fn bits(#[cl(write_only)] to: &mut [u32], #[cl(unchecked)] from: &[u8]) over 1
            where !to.is_empty() && from.len() >= 4;
        safe fn put(x: &mut [i32], value: Lazy<'_>) over x.len().min(1);
    }
}

#[test]
fn slices_are_buffers_views_shared_memory_or_a_users_type() -> Result<()> {
    struct Column(Buffer<i32>);
    impl AsKernelSlice<i32> for Column {
        fn as_kernel_slice(&self) -> KernelSlice<'_, i32> {
            self.0.as_kernel_slice()
        }
    }
    let f = setup();
    let kernels = Kernels::new(&f.context)?;
    let n = f.device.mem_base_addr_align()? as usize / 32;
    let mut x = Buffer::from_slice(&f.queue, &[vec![1; n], vec![2; n]].concat())?;
    let tens = Column(Buffer::from_slice(&f.queue, &vec![10; n])?);
    let (front, mut back) = x.split_at_mut(n)?;
    kernels.add(&f.queue, &mut back, &front, Some(&tens))?;
    kernels.add_to(&f.queue, &mut back, &tens)?;
    kernels.add(&f.queue, &mut x.slice_mut(..n)?, &tens, None)?;
    refused(
        kernels.add_to(&f.queue, &mut x.slice_mut(1..=n)?, &tens),
        &["element 1", "multiple"],
    );
    assert_eq!(
        f.queue.read_to_vec(&x)?,
        [vec![110; n], vec![21; n]].concat()
    );

    if offers(
        Feature::CoarseSvm,
        SharedKind::CoarseSvm.check(&f.device).is_ok(),
    ) {
        let mut out = Shared::zeroed(&f.queue, SharedKind::CoarseSvm, 3)?;
        let a = Shared::from_slice(&f.queue, SharedKind::CoarseSvm, &[1, 2])?;
        kernels.add(&f.queue, &mut out.slice_mut(1..)?, &a, Some(&x.slice(..2)?))?;
        assert_eq!(*f.queue.map_shared(&out)?, [0, 111, 112]);
    }
    Ok(())
}

#[test]
fn local_memory_has_a_length_and_a_parameter_may_have_any_name() -> Result<()> {
    let f = setup();
    let kernels = Kernels::new(&f.context)?;
    let mut x = Buffer::from_slice(&f.queue, &[1, 2, 3, 4])?;
    kernels.reverse(&f.queue, &mut x, Local::new(2))?;
    refused(
        kernels.reverse(&f.queue, &mut x, Local::new(3)),
        &["`queue.len() % range.len()` is 1"],
    );
    refused(
        kernels.reverse(&f.queue, &mut x, Local::new(0)),
        &["no result", "4 and 0"],
    );
    assert_eq!(f.queue.read_to_vec(&x)?, [2, 1, 4, 3]);
    Ok(())
}

#[test]
fn write_only_and_unchecked_memory_must_be_declared() -> Result<()> {
    let f = setup();
    let kernels = Kernels::new(&f.context)?;
    let sink = BufferBuilder::new().flags(MemFlags::WRITE_ONLY);
    let (mut ints, mut bits) = (
        sink.from_slice(&f.queue, &[0])?,
        sink.from_slice(&f.queue, &[0])?,
    );
    let one = Buffer::from_slice(&f.queue, &[1])?;
    refused(
        kernels.add_to(&f.queue, &mut ints, &one),
        &["`out`", "WRITE_ONLY", "write_only"],
    );

    let unreadable = sink.from_slice(&f.queue, &[0u8; 4])?;
    refused(
        kernels.bits(&f.queue, &mut bits, &unreadable),
        &["`from`", "WRITE_ONLY"],
    );

    let bytes = Buffer::from_slice(&f.queue, &1f32.to_ne_bytes())?;
    kernels.bits(&f.queue, &mut bits, &bytes)?;
    assert_eq!(f.queue.read_to_vec(&bits)?, [1f32.to_bits()]);
    refused(
        kernels.bits(&f.queue, &mut bits.slice_mut(..0)?, &bytes),
        &["needs `!to.is_empty()`, but `to` is [u32; 0]"],
    );

    let mut fresh = Buffer::<i32>::uninit(&f.context, 1)?;
    kernels.add_new(&f.queue, &mut fresh, &one)?;
    // SAFETY: the kernel has written every element.
    assert_eq!(f.queue.read_to_vec(&unsafe { fresh.assume_init() })?, [101]);
    Ok(())
}

#[test]
fn a_pointer_to_an_array_counts_whole_arrays() -> Result<()> {
    const SOURCE: &str =
        "kernel void last(global int (*x)[2][2]) { x[get_global_id(0)][1][1] = 1; }";
    kernels! {
        // SAFETY: work-item i touches element i.
        unsafe struct Arrays<T> = SOURCE {
            safe fn last(x: &mut [T]) over x.len();
        }
    }
    let f = setup();
    refused(
        Arrays::<i32>::new(&f.context),
        &["`global int", "elements of 16 bytes"],
    );
    let mut x = Buffer::from_slice(&f.queue, &[[[0; 2]; 2]; 2])?;
    Arrays::new(&f.context)?.last(&f.queue, &mut x)?;
    assert_eq!(f.queue.read_to_vec(&x)?, [[[0, 0], [0, 1]]; 2]);
    Ok(())
}

#[test]
fn memory_that_is_less_aligned_than_its_parameter_is_refused() -> Result<()> {
    const SOURCE: &str = "
    typedef struct { float8 lanes; } Wide;
    typedef struct { float lanes[8]; } Plain;
    kernel void vectors(global float8* x) { x[get_global_id(0)] += 1; }
    kernel void wide(global Wide* x) { x[get_global_id(0)].lanes += 1; }
    kernel void plain(global Plain* x) { x[get_global_id(0)].lanes[7] += 1; }";
    kernels! {
        // SAFETY: work-item i touches the ith eight floats.
        unsafe struct Aligned = SOURCE {
            safe fn vectors(x: &mut [vector::Float8]) over x.len();
            safe fn wide(x: &mut [[f32; 8]]) over x.len();
            safe fn plain(x: &mut [[f32; 8]]) over x.len();
            #[cl(name = "vectors")]
            safe fn floats(#[cl(unchecked)] x: &mut [f32]) over x.len() / 8;
        }
    }
    /// Eight floats, from this index on.
    struct Window(Box<[vector::Float8; 2]>, usize);
    impl AsMut<[f32]> for Window {
        fn as_mut(&mut self) -> &mut [f32] {
            &mut bytemuck::cast_slice_mut(&mut *self.0)[self.1..][..8]
        }
    }
    let f = setup();
    let (kernels, queue) = (Aligned::new(&f.context)?, &f.queue);
    let has_svm = offers(
        Feature::CoarseSvm,
        SharedKind::CoarseSvm.check(&f.device).is_ok(),
    );
    for start in [0, 1, 4, 8] {
        let judge = |outcome: Result<()>, is_in_place: bool| match is_in_place && start % 8 != 0 {
            true => drop(refused(outcome, &["(`x`)", "aligned to 32 bytes"])),
            false => outcome.unwrap(),
        };
        let mut host = HostBuffer::new(queue, Window(Box::default(), start))?;
        let is_in_place = host.flags()?.contains(MemFlags::USE_HOST_PTR);
        judge(
            kernels.vectors(queue, &mut host.as_view_mut().cast()?),
            is_in_place,
        );
        judge(
            kernels.wide(queue, &mut host.as_view_mut().cast()?),
            is_in_place,
        );
        kernels.plain(queue, &mut host.as_view_mut().cast()?)?;
        let runs = if is_in_place && start % 8 != 0 {
            1.0
        } else {
            3.0
        };
        assert_eq!(host.into_inner(queue)?.as_mut()[7], runs);
        if has_svm {
            let mut shared = Shared::zeroed(queue, SharedKind::CoarseSvm, 16)?;
            judge(kernels.floats(queue, &mut shared.slice_mut(start..)?), true);
        }
    }
    Ok(())
}

#[test]
fn a_call_neither_waits_for_one_in_progress_nor_suffers_from_its_panic() -> Result<()> {
    let f = setup();
    let kernels = Kernels::new(&f.context)?;
    let put = |value: &dyn Fn() -> i32| {
        let mut x = Buffer::zeroed(&f.queue, 1).unwrap();
        kernels.put(&f.queue, &mut x, Lazy(value)).unwrap();
        f.queue.read_to_vec(&x).unwrap()[0]
    };
    assert_eq!(put(&|| 1 + put(&|| 1 + put(&|| 5))), 7);
    let failing = || put(&|| panic::resume_unwind(Box::new(())));
    assert!(panic::catch_unwind(panic::AssertUnwindSafe(failing)).is_err());
    assert_eq!(put(&|| 3), 3);
    Ok(())
}

#[test]
fn images_and_samplers_are_parameters() -> Result<()> {
    const SOURCE: &str = "
    kernel void shift(write_only image2d_t to, read_only image2d_t from, sampler_t sampler) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, at, read_imagef(from, sampler, at + (int2)(1, 0)));
    }";
    type Pixels = Image<[f32; 4]>;
    kernels! {
        struct Images = SOURCE {
            unsafe fn shift(to: &mut Pixels, from: &Pixels, sampler: &Sampler) over to.shape().extent();
        }
    }
    kernels! {
        #[allow(dead_code)]
        struct Wrong = SOURCE {
            unsafe fn shift(to: &Pixels, from: &mut UntypedImage, sampler: u64);
        }
    }
    let f = setup();
    if !offers(Feature::Images, f.device.image_support()?) {
        return Ok(());
    }
    refused(
        Wrong::new(&f.context),
        &["`to`", "`from`", "`read_only`", "&Sampler"],
    );
    let sampler = Sampler::new(&f.context, AddressingMode::ClampToEdge, FilterMode::Nearest)?;
    let from = Image::from_slice(&f.queue, [2, 1], &[[0.0; 4], [4.0; 4]])?;
    let mut to = Image::zeroed(&f.queue, [2, 1])?;
    // SAFETY: each work-item writes its own pixel, and the sampler clamps.
    unsafe { Images::new(&f.context)?.shift(&f.queue, &mut to, &from, &sampler)? };
    assert_eq!(f.queue.read_image_to_vec(&to)?, [[4.0; 4]; 2]);
    Ok(())
}

#[test]
fn pipes_are_parameters() -> Result<()> {
    const SOURCE: &str = "
    kernel void produce(write_only pipe uint to, uint value) { write_pipe(to, &value); }
    kernel void consume(read_only pipe uint from, global uint* out) { read_pipe(from, out); }";
    kernels! {
        // SAFETY: one work-item moves at most one packet.
        unsafe struct Pipes<P> = Program::builder(SOURCE).language(Version::V2_0) {
            safe fn produce(to: &mut Pipe<P>, value: u32) over 1;
            safe fn consume(from: &mut Pipe<P>, out: &mut [u32]) over 1 where out.len() == 1;
        }
    }
    let f = setup();
    if !offers(Feature::Pipes, f.device.supports_pipes()) {
        return Ok(());
    }
    refused(Pipes::<f32>::new(&f.context), &["`to`", "`from`", "`f32`"]);
    let (pipes, mut pipe) = (
        Pipes::new(&f.context)?,
        Pipe::<u32>::with_capacity(&f.context, 4)?,
    );
    let mut out = Buffer::zeroed(&f.queue, 1)?;
    pipes.produce(&f.queue, &mut pipe, 7)?;
    pipes.consume(&f.queue, &mut pipe, &mut out)?;
    assert_eq!(f.queue.read_to_vec(&out)?, [7]);
    Ok(())
}
