//! Arguments in any number and of the user's own types, `SameAs` and `Unchecked`.

use cl_hl::*;
use cl_tests::{Feature, offers, refused, setup};

const SOURCE: &str = "
kernel void add(global int* out, global const int* a, global const int* b) {
    size_t i = get_global_id(0);
    out[i] = a[i] + b[i];
}
kernel void mixed(global int* out, global const float* in, int n, int m, local int* tile) {
    *tile = n;
    *out = (in ? as_int(*in) : 0) + *tile + m;
}
kernel void slow(global int* out, global const int* a, uint rounds) {
    volatile uint spin = 0;
    while (spin < rounds) spin++;
    *out = *a + 1;
}
typedef struct { global int* to; } Link;
kernel void poke(global Link* link, int value) { *link->to = value; }";

fn kernel(context: &Context, name: &str) -> Result<Kernel> {
    Program::build(context, SOURCE)?.kernel(name)
}

/// A kernel whose parameters after `out` are `count` numbers, which it weighs by their places.
fn weigh(context: &Context, count: usize) -> Result<Kernel> {
    let parameters: String = (1..=count).map(|at| format!(", int p{at}")).collect();
    let terms: String = (1..=count).map(|at| format!(" + {at} * p{at}")).collect();
    let source = format!("kernel void weigh(global int* out{parameters}) {{ *out = 0{terms}; }}");
    Program::build(context, &source)?.kernel("weigh")
}

fn sum_of_squares(count: i32) -> i32 {
    (1..=count).map(|at| at * at).sum()
}

#[test]
fn thirty_four_arguments_are_a_tuple_and_sixty_a_list() -> Result<()> {
    let f = setup();
    let mut out = Buffer::<i32>::zeroed(&f.queue, 1)?;
    let tuple = (
        &mut out, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
        23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33,
    );
    // SAFETY: one work-item writes one element.
    unsafe { weigh(&f.context, 33)?.launch(&f.queue, 1, tuple)? };
    assert_eq!(f.queue.read_to_vec(&out)?, [sum_of_squares(33)]);

    let mut args = Args::new();
    args.push(&mut out);
    args.extend(1..60);
    // SAFETY: as above.
    unsafe { weigh(&f.context, 59)?.launch(&f.queue, 1, &args)? };
    // The borrow has ended, though `args` is not dropped yet.
    assert_eq!(f.queue.read_to_vec(&out)?, [sum_of_squares(59)]);
    Ok(())
}

#[test]
fn a_list_is_checked_as_a_tuple_is() -> Result<()> {
    let f = setup();
    let (mut mixed, mut out) = (
        kernel(&f.context, "mixed")?,
        Buffer::<i32>::zeroed(&f.queue, 1)?,
    );
    let mut launch = |fill: &dyn Fn(&mut Args)| {
        let mut args = Args::new();
        args.push(&mut out);
        args.push(Null);
        fill(&mut args);
        args.push(Local::<i32>::new(1));
        // SAFETY: one work-item touches one element of each.
        unsafe { mixed.launch(&f.queue, 1, args) }
    };
    launch(&|args| args.extend([3, 4]))?;
    refused(launch(&|args| args.push(3)), &["takes 5", "4 were given"]);
    refused(
        launch(&|args| args.extend([3f32, 4.0])),
        &["`n`", "`int`", "`f32`"],
    );
    refused(launch(&|args| args.extend([Null, Null])), &["`n`"]);
    assert_eq!(f.queue.read_to_vec(&out)?, [7]);
    Ok(())
}

#[test]
fn a_list_links_shared_memory() -> Result<()> {
    let f = setup();
    if !offers(
        Feature::CoarseSvm,
        SharedKind::CoarseSvm.check(&f.device).is_ok(),
    ) {
        return Ok(());
    }
    let mut target = Shared::<i32>::zeroed(&f.queue, SharedKind::CoarseSvm, 2)?;
    let link = Shared::from_slice(&f.queue, SharedKind::CoarseSvm, &[target.pointer(1)?])?;
    let mut args = Args::new();
    args.push(Linked(&link, &mut target));
    args.push(7);
    // SAFETY: the one pointer leads to an element of `target`, which is linked mutably.
    unsafe { kernel(&f.context, "poke")?.launch(&f.queue, 1, args)? };
    assert_eq!(Queue::new(&f.context)?.read_shared_to_vec(&target)?, [0, 7]);
    Ok(())
}

#[test]
fn a_users_types_are_arguments() -> Result<()> {
    struct Column(Buffer<i32>);
    impl KernelArg for &mut Column {
        fn into_arg(self) -> impl KernelArg {
            &mut self.0
        }
    }
    struct Table(Column);
    impl KernelArg for &mut Table {
        fn into_arg(self) -> impl KernelArg {
            &mut self.0
        }
    }
    struct Flag(bool);
    impl KernelArg for Flag {
        fn into_arg(self) -> impl KernelArg {
            i32::from(self.0)
        }
    }

    let f = setup();
    let (mut mixed, tile) = (kernel(&f.context, "mixed")?, Local::<i32>::new(1));
    let mut table = Table(Column(Buffer::zeroed(&f.queue, 1)?));
    let mut other = Column(Buffer::zeroed(&f.queue, 1)?);
    // SAFETY: one work-item touches one element of each.
    unsafe {
        mixed.launch(&f.queue, 1, (&mut table, Null, Flag(true), 10, tile))?;
        let wrong = mixed.launch(&f.queue, 1, (&mut table, &mut other, 0, 0, tile));
        refused(wrong, &["`in`", "`i32`"]);
    }
    assert_eq!(f.queue.read_to_vec(&table.0.0)?, [11]);
    Ok(())
}

#[test]
fn a_wrapper_collects_arguments_and_then_runs() -> Result<()> {
    struct Call<'a>(&'a mut Kernel, Args<'a>);
    impl<'a> Call<'a> {
        fn arg(mut self, arg: impl KernelArg + 'a) -> Self {
            self.1.push(arg);
            self
        }

        unsafe fn run(self, queue: &Queue, range: &[usize]) -> Result<()> {
            // SAFETY: the caller vouches for the kernel.
            unsafe { self.0.launch(queue, DynRange::new(range)?, self.1) }
        }
    }

    let f = setup();
    let mut add = kernel(&f.context, "add")?;
    let (mut x, y) = (
        Buffer::from_slice(&f.queue, &[1, 2])?,
        Buffer::from_slice(&f.queue, &[10, 20])?,
    );
    let call = Call(&mut add, Args::new())
        .arg(&mut x)
        .arg(&y)
        .arg(SameAs(0));
    // SAFETY: work-item i touches element i of each buffer.
    unsafe { call.run(&f.queue, &[2])? };
    assert_eq!(f.queue.read_to_vec(&x)?, [11, 22]);
    Ok(())
}

#[test]
fn memory_that_is_passed_twice_is_ordered_as_written() -> Result<()> {
    let f = setup();
    let (mut slow, other) = (kernel(&f.context, "slow")?, Queue::new(&f.context)?);
    let mut x = Buffer::<i32>::zeroed(&f.queue, 1)?;
    let rounds: u32 = match cl_tests::runtime() {
        cl_tests::Runtime::Oclgrind => 10,
        _ => 1 << 20,
    };
    for round in 1..=6 {
        let mut args = Args::new();
        args.push(&mut x);
        args.push(SameAs(0));
        args.push(rounds);
        // SAFETY: one work-item reads one element, and then writes it.
        unsafe {
            match round % 2 {
                0 => slow.launch(&f.queue, 1, args)?,
                _ => slow.launch(&f.queue, 1, (&mut x, SameAs(0), rounds))?,
            }
        }
        assert_eq!(other.read_to_vec(&x)?, [round]);
    }
    Ok(())
}

#[test]
fn an_offset_view_and_shared_memory_can_be_passed_again() -> Result<()> {
    let f = setup();
    let (mut add, n) = (
        kernel(&f.context, "add")?,
        f.device.mem_base_addr_align()? as usize / 32,
    );
    let mut x = Buffer::from_slice(&f.queue, &[vec![1; n], vec![3; n]].concat())?;
    // SAFETY: work-item i touches element i of the view.
    unsafe { add.launch(&f.queue, n, (x.slice_mut(n..)?, SameAs(0), SameAs(1)))? };
    assert_eq!(f.queue.read_to_vec(&x)?, [vec![1; n], vec![6; n]].concat());

    if offers(
        Feature::CoarseSvm,
        SharedKind::CoarseSvm.check(&f.device).is_ok(),
    ) {
        let mut x = Shared::from_slice(&f.queue, SharedKind::CoarseSvm, &[1, 3])?;
        // SAFETY: as above.
        unsafe { add.launch(&f.queue, 1, (x.slice_mut(1..)?, SameAs(0), SameAs(0)))? };
        assert_eq!(f.queue.read_shared_to_vec(&x)?, [1, 6]);
    }
    Ok(())
}

#[test]
fn same_as_must_name_earlier_memory_of_the_right_type() -> Result<()> {
    let f = setup();
    let (mut mixed, tile) = (kernel(&f.context, "mixed")?, Local::<i32>::new(1));
    let mut x = Buffer::from_slice(&f.queue, &[5])?;
    // SAFETY: one work-item touches one element of each.
    unsafe {
        for later in [1, 2, 5, usize::MAX] {
            let outcome = mixed.launch(&f.queue, 1, (&mut x, SameAs(later), 0, 0, tile));
            refused(
                outcome,
                &["`in`", &format!("SameAs({later})"), "not an earlier"],
            );
        }
        let outcome = mixed.launch(&f.queue, 1, (&mut x, Null, 0, SameAs(2), tile));
        refused(outcome, &["`m`", "`n`", "no buffer"]);
        let outcome = mixed.launch(&f.queue, 1, (&mut x, Null, 0, 0, SameAs(0)));
        refused(outcome, &["`tile`", "a buffer"]);
        let outcome = mixed.launch(&f.queue, 1, (&mut x, SameAs(0), 0, 0, tile));
        refused(outcome, &["`in`", "float*", "`i32`"]);
        mixed.launch(&f.queue, 1, (&mut x, Unchecked(SameAs(0)), 1, 0, tile))?;
    }
    assert_eq!(f.queue.read_to_vec(&x)?, [6]);
    Ok(())
}

#[test]
fn unchecked_frees_one_argument_of_one_launch_from_its_type() -> Result<()> {
    let f = setup();
    let (mut mixed, tile) = (kernel(&f.context, "mixed")?, Local::<i32>::new(1));
    let (mut out, bits) = (
        Buffer::<i32>::zeroed(&f.queue, 1)?,
        Buffer::from_slice(&f.queue, &[40u32])?,
    );
    // SAFETY: one work-item touches one element of each, and all have four bytes.
    unsafe {
        mixed.launch(
            &f.queue,
            1,
            (&mut out, Unchecked(&bits), Unchecked(2u32), 0, tile),
        )?;
        let outcome = mixed.launch(&f.queue, 1, (&mut out, &bits, 0, 0, tile));
        refused(outcome, &["`in`", "`u32`"]);
        let outcome = mixed.launch(&f.queue, 1, (&mut out, Unchecked(&bits), 2u32, 0, tile));
        refused(outcome, &["`n`", "`u32`"]);
        let outcome = mixed.launch(&f.queue, 1, (&mut out, Unchecked(8u64), 0, 0, tile));
        refused(outcome, &["`in`", "a value"]);
    }
    assert_eq!(f.queue.read_to_vec(&out)?, [42]);
    Ok(())
}

#[test]
fn a_recording_takes_a_list_a_run_time_range_and_an_offset_view() -> Result<()> {
    let f = setup();
    if !offers(
        Feature::CommandBuffers,
        CommandBuffer::revision(&f.device).is_ok(),
    ) {
        return Ok(());
    }
    let (add, n) = (
        kernel(&f.context, "add")?,
        f.device.mem_base_addr_align()? as usize / 32,
    );
    let mut x = Buffer::from_slice(&f.queue, &vec![1; n + 2])?;
    let y = Buffer::from_slice(&f.queue, &[10u32, 20])?;
    let mut args = Args::new();
    args.push(x.slice_mut(n..)?);
    args.push(SameAs(0));
    args.push(Unchecked(&y));
    let mut recorder = CommandBuffer::record_mutable(&f.queue)?;
    // SAFETY: work-item i touches element i of each, and both ranges are within two.
    let dispatch = unsafe { recorder.launch(&add, DynRange::new(&[2])?, args)? };
    let mut commands = recorder.finish()?;
    refused(f.queue.replay(&mut commands, (&x, &y)), &["`&mut`"]);
    f.queue.replay(&mut commands, (&mut x, &y))?;
    // SAFETY: as above.
    unsafe {
        refused(
            commands.set_range(dispatch, DynRange::new(&[1, 1])?),
            &["has 1 dimensions", "2"],
        );
        commands.set_range(dispatch, DynRange::new(&[1])?)?;
    }
    f.queue.replay(&mut commands, (&mut x, &y))?;
    assert_eq!(f.queue.read_to_vec(&x.slice(n - 1..)?)?, [1, 21, 21]);
    Ok(())
}
