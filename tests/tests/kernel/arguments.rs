//! Kernel arguments: what is accepted, and what is refused before the driver sees it.

use bytemuck::{Pod, Zeroable};
use cl_hl::{
    AsView, Buffer, BufferBuilder, Context, ErrorKind, Kernel, Local, MemFlags, NdRange, Null,
    Parent, Program, Queue, Result,
    vector::{Float3, Float4, Uchar16},
};
use cl_tests::{Feature, offers, refused, setup};

const SOURCE: &str = "
typedef float real;
struct Point { float x, y; };
typedef struct { float3 position, velocity; float mass; } Body;

kernel void store(global int* out, int amount) { out[get_global_id(0)] = amount; }
kernel void scale(global float* values, float factor) { values[get_global_id(0)] *= factor; }
kernel void named(global real* out, global struct Point* points, global uint* ids, uint id) {
    out[0] = points[0].y + ids[0] + id;
}
kernel void step_body(global Body* bodies, Body push) {
    size_t i = get_global_id(0);
    bodies[i].position += bodies[i].velocity + push.velocity;
    bodies[i].mass = sizeof(Body) + push.mass;
}
kernel void lanes(global float4* out, float3 a, uchar16 b) { out[0] = (float4)(a, b.sf); }
kernel void reverse(global int* out, global const int* unused, local int* tile) {
    size_t i = get_local_id(0);
    tile[i] = out[i] + (unused == 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[i] = tile[get_local_size(0) - 1 - i];
}
kernel void points(global float3* p) {}
kernel void two_tiles(local int* a, local int* b) {}
kernel void add(global int* to, global const int* from) { to[get_global_id(0)] += from[get_global_id(0)]; }
kernel void store_at(global int* out, ulong start) { out[start + get_global_id(0)] = 1; }";

fn kernel(context: &Context, name: &str) -> Kernel {
    Program::build(context, SOURCE)
        .unwrap()
        .kernel(name)
        .unwrap()
}

#[test]
fn a_value_of_another_type_is_refused_with_both_types() -> Result<()> {
    let f = setup();
    let (mut store, mut out) = (
        kernel(&f.context, "store"),
        Buffer::<i32>::zeroed(&f.queue, 1)?,
    );
    // SAFETY: one work-item writes one element. The check must hold after an accepted launch too.
    unsafe {
        store.launch(&f.queue, 1, (&mut out, 7))?;
        refused(
            store.launch(&f.queue, 1, (&mut out, 1.0f32)),
            &["`store`", "`amount`", "`int`", "`f32`"],
        );
        refused(
            store.launch(&f.queue, 1, (&mut out, 1u32)),
            &["`int`", "`u32`"],
        );
        refused(
            store.launch(&f.queue, 1, (&mut out, [1u8; 3])),
            &["`int`", "3 bytes"],
        );
    }
    assert_eq!(f.queue.read_to_vec(&out)?, [7]);
    Ok(())
}

#[test]
fn a_buffer_of_another_type_is_refused_with_both_types() -> Result<()> {
    let f = setup();
    let mut scale = kernel(&f.context, "scale");
    let mut doubles = Buffer::<f64>::zeroed(&f.queue, 1)?;
    let mut fresh = Buffer::<i32>::uninit(&f.context, 1)?;
    // SAFETY: nothing is launched.
    unsafe {
        let words = ["`scale`", "`values`", "`global float*`", "`f64`"];
        refused(scale.launch(&f.queue, 1, (&mut doubles, 2.0f32)), &words);
        refused(
            scale.launch(&f.queue, 1, (&mut fresh, 2.0f32)),
            &["float*", "`int`"],
        );
    }
    Ok(())
}

#[test]
fn a_wrong_number_of_arguments_is_refused_with_both_counts() -> Result<()> {
    let f = setup();
    let (mut store, mut out) = (
        kernel(&f.context, "store"),
        Buffer::<i32>::zeroed(&f.queue, 1)?,
    );
    // SAFETY: nothing is launched.
    let (few, many) = unsafe {
        (
            store.launch(&f.queue, 1, (&mut out,)),
            store.launch(&f.queue, 1, (&mut out, 1, 2)),
        )
    };
    assert!(matches!(
        refused(few, &["`store`"]).kind(),
        ErrorKind::ArgumentCount {
            expected: 2,
            given: 1,
            ..
        }
    ));
    refused(many, &["takes 2", "3 were given"]);
    Ok(())
}

#[test]
fn an_argument_of_another_kind_is_refused() -> Result<()> {
    let f = setup();
    let mut reverse = kernel(&f.context, "reverse");
    let (mut out, other) = (
        Buffer::<i32>::zeroed(&f.queue, 1)?,
        Buffer::<i32>::zeroed(&f.queue, 1)?,
    );
    let tile = Local::<i32>::new(1);
    // SAFETY: nothing is launched.
    unsafe {
        refused(
            reverse.launch(&f.queue, 1, (0xdead_u64, Null, tile)),
            &["`out`", "a value of `u64`"],
        );
        refused(
            reverse.launch(&f.queue, 1, (tile, Null, tile)),
            &["`out`", "local memory"],
        );
        refused(
            reverse.launch(&f.queue, 1, (&mut out, Null, &other)),
            &["`tile`", "a buffer"],
        );
        refused(
            kernel(&f.context, "store").launch(&f.queue, 1, (&mut out, &other)),
            &["`amount`"],
        );
    }
    Ok(())
}

#[test]
fn structs_typedefs_newtypes_and_unmarked_inputs_are_accepted() -> Result<()> {
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(C)]
    struct Point(f32, f32);
    #[derive(Clone, Copy, Pod, Zeroable)]
    #[repr(transparent)]
    struct Id(u32);

    let f = setup();
    let mut out = Buffer::<f32>::zeroed(&f.queue, 1)?;
    let (points, ids) = (
        Buffer::from_slice(&f.queue, &[Point(0.0, 0.5)])?,
        Buffer::from_slice(&f.queue, &[Id(3)])?,
    );
    // SAFETY: one work-item touches the first element of each, and the layouts agree.
    unsafe { kernel(&f.context, "named").launch(&f.queue, 1, (&mut out, &points, &ids, Id(40)))? };
    assert_eq!(f.queue.read_to_vec(&out)?, [43.5]);
    Ok(())
}

#[test]
fn a_padded_struct_has_one_layout_and_can_be_filled() -> Result<()> {
    #[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
    #[repr(C)]
    struct Body {
        position: Float3,
        velocity: Float3,
        mass: f32,
        padding: [f32; 3],
    }

    let f = setup();
    let body = Body {
        position: [1.0, 2.0, 3.0].into(),
        velocity: [1.0; 3].into(),
        mass: 0.5,
        padding: [0.0; 3],
    };
    let mut bodies = Buffer::zeroed(&f.queue, 5)?;
    f.queue.fill(&mut bodies, body)?;
    // SAFETY: each work-item touches its own body, and the layouts agree.
    unsafe { kernel(&f.context, "step_body").launch(&f.queue, 5, (&mut bodies, body))? };
    assert_eq!(size_of::<Body>(), 48);
    assert_eq!(
        f.queue.read_to_vec(&bodies)?,
        [Body {
            position: [3.0, 4.0, 5.0].into(),
            mass: 48.5,
            ..body
        }; 5]
    );
    Ok(())
}

#[test]
fn vectors_pass_by_their_exact_type() -> Result<()> {
    let f = setup();
    let (mut lanes, mut out) = (
        kernel(&f.context, "lanes"),
        Buffer::<Float4>::zeroed(&f.queue, 1)?,
    );
    let bytes = Uchar16::from(std::array::from_fn(|lane| lane as u8));
    // SAFETY: one work-item writes one element.
    unsafe {
        refused(
            lanes.launch(&f.queue, 1, (&mut out, Float4::default(), bytes)),
            &["`float3`", "`float4`"],
        );
        refused(
            lanes.launch(&f.queue, 1, (&mut out, [0.0f32; 3], bytes)),
            &["`float3`", "12 bytes"],
        );
        lanes.launch(
            &f.queue,
            1,
            (&mut out, Float3::from([1.0, 2.0, 3.0]), bytes),
        )?;
    }
    assert_eq!(*f.queue.read_to_vec(&out)?[0], [1.0, 2.0, 3.0, 15.0]);
    Ok(())
}

#[test]
fn local_memory_and_a_null_buffer_work() -> Result<()> {
    let f = setup();
    let mut out = Buffer::from_slice(&f.queue, &[10, 20, 30, 40])?;
    let args = (&mut out, Null, Local::<i32>::new(4));
    // SAFETY: one group of four has four elements of each.
    unsafe { kernel(&f.context, "reverse").launch(&f.queue, NdRange::new(4).local(4), args)? };
    assert_eq!(f.queue.read_to_vec(&out)?, [41, 31, 21, 11]);
    Ok(())
}

#[test]
fn local_memory_over_the_limit_is_refused() -> Result<()> {
    let f = setup();
    let (mut two_tiles, limit) = (kernel(&f.context, "two_tiles"), f.device.local_mem_size()?);
    let (one, most) = (
        Local::<i32>::new(1),
        Local::<i32>::new(limit as usize / 4 * 3 / 4),
    );
    for args in [
        (one, Local::new(limit as usize)),
        (one, Local::new(usize::MAX)),
        (most, most),
    ] {
        // SAFETY: the kernel does nothing.
        refused(
            unsafe { two_tiles.launch(&f.queue, 1, args) },
            &["local", &limit.to_string()],
        );
    }
    // SAFETY: as above.
    unsafe { two_tiles.launch(&f.queue, 1, (most, Local::<i32>::new(0)))? };
    f.queue.finish()
}

#[test]
fn views_become_sub_buffers_and_a_misaligned_one_is_refused() -> Result<()> {
    let f = setup();
    let n = f.device.mem_base_addr_align()? as usize / 32;
    let program = Program::build(&f.context, SOURCE)?;
    let (mut add, mut store_at) = (program.kernel("add")?, program.kernel("store_at")?);
    let mut buffer = Buffer::from_slice(&f.queue, &[vec![2; n], vec![3; n]].concat())?;
    let (front, mut back) = buffer.split_at_mut(n)?;
    // SAFETY: each work-item touches one element of each view.
    unsafe {
        add.launch(&f.queue, n, (&mut back, &front))?;
        refused(
            add.launch(&f.queue, 1, (back.slice_mut(1..)?, front.as_view())),
            &["multiple of", "Parent"],
        );
        let last = back.slice_mut(n - 1..)?;
        let start = last.start() as u64;
        store_at.launch(&f.queue, 1, (Parent(last), start))?;
    }
    assert_eq!(
        f.queue.read_to_vec(&buffer)?,
        [vec![2; n], vec![5; n - 1], vec![1]].concat()
    );
    Ok(())
}

#[test]
fn a_read_only_buffer_cannot_be_passed_for_writing() -> Result<()> {
    let f = setup();
    let mut table = BufferBuilder::new()
        .flags(MemFlags::READ_ONLY)
        .from_slice(&f.queue, &[1])?;
    // SAFETY: nothing is launched.
    refused(
        unsafe { kernel(&f.context, "store").launch(&f.queue, 1, (&mut table, 1)) },
        &["READ_ONLY"],
    );
    Ok(())
}

#[test]
fn an_empty_range_and_empty_buffers_do_nothing() -> Result<()> {
    let f = setup();
    let mut store = kernel(&f.context, "store");
    let (mut empty, mut out) = (
        Buffer::<i32>::from_slice(&f.queue, &[])?,
        Buffer::<i32>::zeroed(&f.queue, 2)?,
    );
    // SAFETY: no work-item runs.
    unsafe {
        store.launch(&f.queue, 0, (&mut empty, 1))?;
        store.launch(&f.queue, [2, 0], (&mut out, 1))?;
        store
            .launch(&f.queue.after(&[]), 0, (out.slice_mut(1..1)?, 1))?
            .wait()?;
    }
    assert_eq!(f.queue.read_to_vec(&out)?, [0, 0]);
    Ok(())
}

#[test]
fn another_contexts_kernel_or_buffer_is_refused() -> Result<()> {
    let f = setup();
    let other = Queue::new(&Context::new(&f.device)?)?;
    let (mut store, mut foreign) = (
        kernel(&f.context, "store"),
        Buffer::<i32>::zeroed(&other, 1)?,
    );
    // SAFETY: nothing is launched.
    unsafe {
        refused(
            store.launch(&f.queue, 1, (&mut foreign, 1)),
            &["memory object", "another context"],
        );
        refused(
            store.launch(&other, 1, (&mut foreign, 1)),
            &["kernel", "another context"],
        );
    }
    Ok(())
}

#[test]
fn each_thread_launches_its_own_duplicate() -> Result<()> {
    let f = setup();
    let store = kernel(&f.context, "store");
    let work = |amount: i32| {
        let (mut store, queue) = (store.duplicate()?, Queue::new(&f.context)?);
        let mut out = Buffer::<i32>::zeroed(&queue, 8)?;
        for _ in 0..50 {
            // SAFETY: eight work-items write eight elements.
            unsafe { store.launch(&queue, 8, (&mut out, amount))? };
        }
        assert_eq!(queue.read_to_vec(&out)?, [amount; 8]);
        Ok(())
    };
    let at_once = offers(
        Feature::ThreadedLaunch,
        cl_tests::runtime() != cl_tests::Runtime::Oclgrind,
    );
    (0..4)
        .collect::<Vec<_>>()
        .chunks(if at_once { 4 } else { 1 })
        .try_for_each(|amounts| {
            std::thread::scope(|scope| {
                let threads: Vec<_> = amounts
                    .iter()
                    .map(|&amount| scope.spawn(move || work(amount)))
                    .collect();
                threads
                    .into_iter()
                    .try_for_each(|thread| thread.join().unwrap())
            })
        })
}

#[test]
fn three_packed_floats_are_not_taken_for_a_float3() -> Result<()> {
    let f = setup();
    let (mut points, packed) = (
        kernel(&f.context, "points"),
        Buffer::<[f32; 3]>::zeroed(&f.queue, 4)?,
    );
    // SAFETY: the kernel does nothing.
    unsafe {
        refused(
            points.launch(&f.queue, 1, (&packed,)),
            &["float3*", "12 bytes"],
        );
        points.launch(&f.queue, 1, (packed.as_view().cast::<[f32; 4]>()?,))?;
    }
    f.queue.finish()
}

#[test]
fn a_window_slides_over_a_buffer() -> Result<()> {
    let f = setup();
    let (mut store, step) = (
        kernel(&f.context, "store"),
        f.device.mem_base_addr_align()? as usize / 32,
    );
    let mut buffer = Buffer::<i32>::zeroed(&f.queue, 300 * step)?;
    for index in 0..300 {
        let window = buffer.slice_mut(index * step..(index + 1) * step)?;
        // SAFETY: one work-item writes the window's first element.
        unsafe { store.launch(&f.queue, 1, (window, index as i32))? };
    }
    assert!(
        f.queue
            .read_to_vec(&buffer)?
            .into_iter()
            .step_by(step)
            .eq(0..300)
    );
    Ok(())
}
