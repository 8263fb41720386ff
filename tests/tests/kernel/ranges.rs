//! The ranges and work-groups of a launch.

use cl_hl::{Buffer, CommandBuffer, DynRange, NdRange, Program, Result};
use cl_tests::{Feature, offers, refused, setup};

const SOURCE: &str = "
kernel __attribute__((reqd_work_group_size(2, 1, 1))) void pairs(global uint* out) {
    out[get_global_id(0)] = get_local_size(0);
}
kernel __attribute__((reqd_work_group_size(8, 8, 1))) void tiles(global uint4* out) {
    if (get_global_id(0) + get_global_id(1) == 0)
        *out = (uint4)(get_global_size(0), get_global_size(1), get_local_size(0), get_local_size(1));
}
kernel void ids(global uint* out) {
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    out[(z * 4 + y) * 4 + x] = get_work_dim() * 10 + get_local_size(0);
}";

#[test]
fn ranges_have_up_to_three_dimensions_an_offset_and_a_group_size() -> Result<()> {
    let f = setup();
    let (mut ids, mut out) = (
        Program::build(&f.context, SOURCE)?.kernel("ids")?,
        Buffer::<u32>::zeroed(&f.queue, 64)?,
    );
    // SAFETY: every coordinate is under 4.
    unsafe {
        ids.launch(
            &f.queue,
            NdRange::new([2, 1, 1]).offset([2, 3, 3]).local([2, 1, 1]),
            (&mut out,),
        )?;
        ids.launch(&f.queue, NdRange::new([1, 2]).offset([0, 1]), (&mut out,))?;
        ids.launch(&f.queue, NdRange::new(3).local(4).rounded_up(), (&mut out,))?;
    }
    let mut expected = [0; 64];
    expected[..4].fill(14);
    (expected[4], expected[8], expected[62], expected[63]) = (21, 21, 32, 32);
    assert_eq!(f.queue.read_to_vec(&out)?, expected);
    Ok(())
}

#[test]
fn an_impossible_range_is_refused_with_its_values() -> Result<()> {
    let f = setup();
    let (mut ids, mut out) = (
        Program::build(&f.context, SOURCE)?.kernel("ids")?,
        Buffer::<u32>::zeroed(&f.queue, 64)?,
    );
    let too_wide = f.device.max_work_group_size()? * 2;
    // SAFETY: nothing is launched.
    unsafe {
        refused(
            ids.launch(&f.queue, NdRange::new(4).local(0), (&mut out,)),
            &["[0]"],
        );
        refused(
            ids.launch(&f.queue, NdRange::new(4).offset(usize::MAX), (&mut out,)),
            &["[4]"],
        );
        refused(
            ids.launch(&f.queue, [1 << 32, 1 << 32], (&mut out,)),
            &["4294967296"],
        );
        let range = NdRange::new(too_wide).local(too_wide);
        refused(
            ids.launch(&f.queue, range, (&mut out,)),
            &["CL_INVALID_WORK_", "`ids`", &too_wide.to_string()],
        );
    }
    Ok(())
}

#[test]
fn a_required_group_size_is_supplied_and_a_wrong_one_explained() -> Result<()> {
    let f = setup();
    let program = Program::build(&f.context, SOURCE)?;
    let (mut pairs, mut ids) = (program.kernel("pairs")?, program.kernel("ids")?);
    let mut out = Buffer::<u32>::zeroed(&f.queue, 8)?;
    // SAFETY: each work-item writes its own element.
    unsafe {
        refused(
            pairs.launch(&f.queue, NdRange::new(8).local(4), (&mut out,)),
            &["requires work-groups of [2, 1, 1]"],
        );
        // OpenCL C 2.0 and later may allow a partial group.
        if let Err(error) = ids.launch(&f.queue, NdRange::new(3).local(2), (&mut out,)) {
            refused(Err::<(), _>(error), &["[2] do not divide", "rounded_up"]);
        }
        pairs.launch(&f.queue, 8, (&mut out,))?;
    }
    assert_eq!(f.queue.read_to_vec(&out)?, [2; 8]);
    Ok(())
}

#[test]
fn a_range_needs_the_dimensions_of_the_required_group_and_rounds_up_to_it() -> Result<()> {
    let f = setup();
    let mut tiles = Program::build(&f.context, SOURCE)?.kernel("tiles")?;
    let mut out = Buffer::<cl_hl::vector::Uint4>::zeroed(&f.queue, 1)?;
    let words = ["`tiles`", "[8, 8, 1]", "2 dimensions"];
    // SAFETY: one work-item writes one element.
    unsafe {
        refused(tiles.launch(&f.queue, 8, (&mut out,)), &words);
        refused(
            tiles.launch(&f.queue, NdRange::new(8).local(8), (&mut out,)),
            &words,
        );
        tiles.launch(&f.queue, NdRange::new([10, 10]).rounded_up(), (&mut out,))?;
    }
    assert_eq!(*f.queue.read_to_vec(&out)?[0], [16, 16, 8, 8]);

    if offers(
        Feature::CommandBuffers,
        CommandBuffer::revision(&f.device).is_ok(),
    ) {
        let mut recorder = CommandBuffer::record(&f.queue)?;
        // SAFETY: as above.
        unsafe {
            refused(recorder.launch(&tiles, 8, (&mut out,)), &words);
            recorder.launch(&tiles, NdRange::new([1, 17]).rounded_up(), (&mut out,))?;
        }
        f.queue.replay(&mut recorder.finish()?, &mut out)?;
        assert_eq!(*f.queue.read_to_vec(&out)?[0], [8, 24, 8, 8]);
    }
    Ok(())
}

#[test]
fn a_range_can_choose_its_dimensions_at_run_time() -> Result<()> {
    let f = setup();
    let mut ids = Program::build(&f.context, SOURCE)?.kernel("ids")?;
    let (mut out, mut expected) = (Buffer::<u32>::zeroed(&f.queue, 64)?, [0; 64]);
    for (dimensions, first) in [(1, 1), (2, 5), (3, 21)] {
        let ones = vec![1; dimensions];
        let range = DynRange::new(&ones)?.offset(&ones)?.local(&ones)?;
        // SAFETY: every coordinate is under 4.
        unsafe { ids.launch(&f.queue, range, (&mut out,))? };
        expected[first] = dimensions as u32 * 10 + 1;
    }
    assert_eq!(f.queue.read_to_vec(&out)?, expected);

    refused(DynRange::new(&[]), &["1 to 3", "not 0"]);
    refused(DynRange::new(&[1; 4]), &["not 4"]);
    refused(
        DynRange::new(&[4, 4])?.local(&[4]),
        &["2 dimensions", "has 1"],
    );
    refused(
        DynRange::new(&[4])?.offset(&[1, 1]),
        &["an offset", "has 2"],
    );
    Ok(())
}

proptest::proptest! {
    #![proptest_config(cl_tests::proptest_config(200))]

    #[test]
    fn rounding_up_gives_the_fewest_whole_groups_in_either_order(
        global in [0..5000usize, 0..5000usize],
        local in [1..300usize, 1..300usize],
    ) {
        let range = NdRange::new(global).local(local).rounded_up();
        let groups = [0, 1].map(|axis| global[axis].div_ceil(local[axis]) * local[axis]);
        assert_eq!(range, NdRange::new(groups).local(local));
        assert_eq!(range, NdRange::new(global).rounded_up().local(local));
        assert_eq!(DynRange::from(range), DynRange::new(&global)?.local(&local)?.rounded_up());
    }
}
