//! Buffers and views: creating, transferring, copying, filling, mapping and casting.

use std::{mem, sync::mpsc, time::Duration};

use bytemuck::Pod;
use cl_hl::{
    AsView, Buffer, BufferBuilder, ClMem, Context, ErrorKind, MemFlags, MemObjectType, Queue,
    Result, cl_core::cl_sys::CL_MEM_SIZE,
};
use cl_tests::{proptest_config, refused, setup};
use proptest::{prelude::*, test_runner::TestRunner};

#[test]
fn a_fresh_buffer_is_zero_on_a_dirty_heap() -> Result<()> {
    let f = setup();
    for len in [1, 100, 4096, 100_000] {
        for _ in 0..4 {
            f.queue
                .read_to_vec(&Buffer::from_slice(&f.queue, &vec![0xdead_beef_u32; len])?)?;
            assert_eq!(
                f.queue
                    .read_to_vec(&Buffer::<u32>::zeroed(&f.queue, len)?)?,
                vec![0; len]
            );
        }
    }
    Ok(())
}

#[test]
fn reading_past_the_end_is_refused_with_the_range_and_length() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 10)?;
    refused(buffer.slice(8..12), &["8..12", "10"]);
    refused(buffer.slice(..=usize::MAX), &["18446744073709551616"]);
    refused(buffer.slice(2..)?.slice(7..9), &["7..9", "8"]);
    refused(buffer.split_at_mut(11), &["11", "10"]);
    refused(f.queue.read(&buffer, &mut [0; 11]), &["10", "11"]);
    refused(f.queue.write(&mut buffer, &[0; 9]), &["9", "10"]);
    Ok(())
}

#[test]
fn ranges_resolve_as_those_of_a_slice_do() {
    use std::ops::Bound;
    type Bounds = (Bound<usize>, Bound<usize>);
    let f = setup();
    let model: Vec<u16> = (0..20).collect();
    let buffer = Buffer::from_slice(&f.queue, &model).unwrap();
    let index =
        || prop_oneof![4 => 0usize..24, 1 => usize::MAX - 2..=usize::MAX, 1 => Just(1 << 63)];
    let bound = || {
        prop_oneof![
            index().prop_map(Bound::Included),
            index().prop_map(Bound::Excluded),
            Just(Bound::Unbounded)
        ]
    };
    let property = |(outer, inner): (Bounds, Bounds)| {
        let view = buffer.slice(outer).and_then(|view| view.slice(inner));
        let found = view.ok().map(|view| f.queue.read_to_vec(&view).unwrap());
        prop_assert_eq!(
            found.as_deref(),
            model.get(outer).and_then(|slice| slice.get(inner))
        );
        Ok(())
    };
    TestRunner::new(proptest_config(1000))
        .run(&((bound(), bound()), (bound(), bound())), property)
        .unwrap();
}

#[test]
fn empty_buffers_and_views_work_as_empty_vectors_do() -> Result<()> {
    let f = setup();
    let (mut empty, mut full) = (
        Buffer::<f32>::from_slice(&f.queue, &[])?,
        Buffer::from_slice(&f.queue, &[1.0])?,
    );
    f.queue.write(&mut empty, &[])?;
    f.queue.fill(&mut empty, 2.0)?;
    f.queue.copy(&mut full.slice_mut(1..)?, &empty)?;
    f.queue.after(&[]).read(&empty, &mut [])?.wait()?;
    assert!(empty.is_empty() && f.queue.map_mut(&mut empty)?.is_empty());
    assert_eq!(f.queue.read_owned(&empty, Vec::new())?.wait()?, []);
    assert_eq!(f.queue.read_to_vec(&full)?, [1.0]);
    assert_eq!(
        f.queue.read_to_vec(&Buffer::<()>::zeroed(&f.queue, 3)?)?,
        [(); 3]
    );
    Ok(())
}

#[test]
fn a_size_past_the_limit_is_refused_at_once() -> Result<()> {
    let f = setup();
    let limit = f.device.max_mem_alloc_size()?;
    refused(
        Buffer::<u8>::zeroed(&f.queue, limit as usize + 1),
        &[&limit.to_string()],
    );
    refused(
        Buffer::<u64>::uninit(&f.context, usize::MAX / 8 + 2),
        &["18446744073709551624"],
    );
    Ok(())
}

#[test]
fn elements_of_any_size_can_be_filled() -> Result<()> {
    fn check<T: Pod + PartialEq>(queue: &Queue, value: T, len: usize) -> Result<()> {
        let mut buffer = Buffer::<T>::zeroed(queue, len + 2)?;
        queue
            .after(&[])
            .fill(&mut buffer.slice_mut(1..=len)?, value)?
            .wait()?;
        let expected = [vec![T::zeroed()], vec![value; len], vec![T::zeroed()]].concat();
        assert!(
            queue.read_to_vec(&buffer)? == expected,
            "{len} elements of {} bytes",
            size_of::<T>()
        );
        Ok(())
    }
    fn counting<const N: usize>() -> [u8; N] {
        std::array::from_fn(|index| (index % 251) as u8 + 1)
    }
    let f = setup();
    for len in [1, 7, 1000] {
        check(&f.queue, 7u8, len)?;
        check(&f.queue, counting::<3>(), len * 101)?;
        check(&f.queue, [5u32; 3], len)?;
        check(&f.queue, counting::<48>(), len * 5)?;
        check(&f.queue, counting::<128>(), len)?;
        check(&f.queue, counting::<256>(), len)?;
    }
    check(&f.queue, counting::<70_001>(), 3)
}

#[test]
fn copies_go_between_buffers_and_between_halves() -> Result<()> {
    let f = setup();
    let (from, mut to) = (
        Buffer::from_slice(&f.queue, &[1u8, 2, 3])?,
        Buffer::<u8>::zeroed(&f.queue, 5)?,
    );
    f.queue.copy(&mut to.slice_mut(..2)?, &from.slice(1..)?)?;
    let (front, mut back) = to.split_at_mut(3)?;
    f.queue.copy(&mut back, &front.slice(..2)?)?;
    refused(f.queue.copy(&mut to, &from), &["3", "5"]);
    assert_eq!(f.queue.read_to_vec(&to)?, [2, 3, 0, 2, 3]);
    Ok(())
}

#[test]
fn migration_keeps_the_contents() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1, 2, 3])?;
    f.queue.migrate_to_host(&mut buffer)?;
    f.queue.after(&[]).migrate(&mut buffer)?.wait()?;
    assert_eq!(f.queue.read_to_vec(&buffer)?, [1, 2, 3]);
    Ok(())
}

#[test]
fn casts_keep_the_bytes_and_a_refused_one_keeps_the_buffer() -> Result<()> {
    let f = setup();
    let buffer = Buffer::from_slice(&f.queue, &[1.0f32, 2.0, 3.0])?;
    refused(buffer.slice(1..)?.cast::<u64>(), &["4 bytes", "u64"]);
    refused(buffer.as_view().cast::<()>(), &["0 bytes"]);
    assert_eq!(
        f.queue.read_to_vec(&buffer.slice(2..)?.cast::<u32>()?)?,
        [3.0f32.to_bits()]
    );
    let mut bytes = buffer
        .cast::<u64>()
        .unwrap_err()
        .value
        .unwrap()
        .cast::<u8>()?;
    f.queue
        .fill(&mut bytes.slice_mut(4..)?.cast::<f32>()?, 0.5)?;
    assert_eq!(f.queue.read_to_vec(&bytes.cast::<f32>()?)?, [1.0, 0.5, 0.5]);
    Ok(())
}

#[test]
fn an_uninitialised_buffer_can_be_cast() -> Result<()> {
    let f = setup();
    let refusal = (Buffer::<u8>::uninit(&f.context, 12)?.cast_uninit::<u64>()).unwrap_err();
    refused(Err::<(), _>(refusal.error), &["12 bytes", "u64"]);
    let mut halves = refusal.value.unwrap().cast_uninit::<u16>()?;
    refused(halves.slice_mut(1..)?.cast_uninit::<u32>(), &["2 bytes"]);
    assert_eq!(halves.slice_mut(2..)?.cast_uninit::<u32>()?.len(), 2);
    let floats = halves.cast_uninit::<f32>()?;
    let floats = floats.init_with_value(&f.queue, 0.5)?;
    assert_eq!(f.queue.read_to_vec(&floats)?, [0.5; 3]);
    Ok(())
}

#[test]
fn an_uninitialised_buffer_is_initialised_by_a_value_or_a_slice() -> Result<()> {
    let f = setup();
    let fresh = || Buffer::<i16>::uninit(&f.context, 2);
    assert_eq!(
        f.queue
            .read_to_vec(&fresh()?.init_with_value(&f.queue, -1)?)?,
        [-1, -1]
    );
    assert_eq!(
        f.queue
            .read_to_vec(&fresh()?.init_with_slice(&f.queue, &[4, 5])?)?,
        [4, 5]
    );
    refused(fresh()?.init_with_slice(&f.queue, &[4]), &["1", "2"]);
    Ok(())
}

#[test]
fn access_flags_are_enforced() -> Result<()> {
    let f = setup();
    let with = |flags| {
        BufferBuilder::new()
            .flags(flags)
            .from_slice(&f.queue, &[1u8, 2])
    };
    let (mut hidden, mut output) = (
        with(MemFlags::HOST_NO_ACCESS)?,
        with(MemFlags::HOST_READ_ONLY)?,
    );
    refused(f.queue.read_to_vec(&hidden), &["HOST_NO_ACCESS"]);
    refused(f.queue.map_mut(&mut hidden), &["HOST_NO_ACCESS"]);
    refused(f.queue.write(&mut output, &[0, 0]), &["HOST_READ_ONLY"]);
    f.queue.fill(&mut output, 0)?;
    f.queue.copy(&mut output, &hidden)?;
    assert_eq!(f.queue.read_to_vec(&output)?, [1, 2]);
    refused(with(MemFlags::USE_HOST_PTR), &["USE_HOST_PTR"]);
    refused(
        with(MemFlags::READ_ONLY | MemFlags::WRITE_ONLY),
        &["WRITE_ONLY"],
    );
    Ok(())
}

#[test]
fn a_property_reaches_the_driver_from_version_3() {
    let f = setup();
    // SAFETY: no extension defines this name, so the driver refuses or ignores it.
    let result = unsafe { BufferBuilder::new().property(0x7fff_0001, 1) }.zeroed::<u8>(&f.queue, 1);
    match (f.device.api_version().major, result) {
        (3.., Ok(buffer)) => assert_eq!(buffer.properties().unwrap(), [0x7fff_0001, 1, 0]),
        (3.., result) => drop(refused(result, &["clCreateBufferWithProperties"])),
        (_, result) => drop(refused(result, &["OpenCL 3.0", "OpenCL 1.2"])),
    }
}

#[test]
fn guards_share_reading_and_halves_map_separately() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1u32, 2, 3, 4])?;
    let (first, second) = (f.queue.map(&buffer)?, f.queue.map(&buffer)?);
    assert_eq!(f.queue.read_to_vec(&buffer)?, *first);
    first.unmap()?;
    assert_eq!(*second, [1, 2, 3, 4]);
    drop(second);

    let (mut front, mut back) = buffer.split_at_mut(2)?;
    let mut left = f.queue.map_mut(&mut front)?;
    assert!(matches!(
        refused(f.queue.fill(&mut back, 0), &[]).kind(),
        ErrorKind::Mapped
    ));
    left.swap_with_slice(&mut f.queue.map_mut(&mut back)?);
    left.unmap()?;
    assert_eq!(f.queue.read_to_vec(&buffer)?, [3, 4, 1, 2]);
    Ok(())
}

#[test]
fn a_forgotten_guard_leaves_the_buffer_refusing_use() -> Result<()> {
    let f = setup();
    let (mut read, mut written) = (
        Buffer::<u8>::zeroed(&f.queue, 4)?,
        Buffer::<u8>::zeroed(&f.queue, 4)?,
    );
    mem::forget((f.queue.map(&read)?, f.queue.map_mut(&mut written)?));
    assert_eq!(f.queue.read_to_vec(&read)?, [0; 4]);
    refused(f.queue.fill(&mut read, 1), &["still mapped"]);
    refused(f.queue.read_to_vec(&written), &["still mapped"]);
    refused(f.queue.map(&written), &["still mapped"]);
    Ok(())
}

#[test]
fn another_contexts_buffer_or_event_is_refused() -> Result<()> {
    let f = setup();
    let other = Queue::new(&Context::new(&f.device)?)?;
    let (mut foreign, mut own) = (
        Buffer::<u8>::zeroed(&other, 4)?,
        Buffer::<u8>::zeroed(&f.queue, 4)?,
    );
    refused(f.queue.read_to_vec(&foreign), &["another context"]);
    refused(f.queue.copy(&mut own, &foreign), &["another context"]);
    refused(f.queue.map_mut(&mut foreign), &["another context"]);
    refused(
        f.queue.wait_for(&[other.marker()?]),
        &["event", "another context"],
    );
    refused(
        f.queue.after(&[other.marker()?]).fill(&mut own, 1),
        &["event", "another context"],
    );
    other.write(&mut foreign, &[1; 4])
}

#[test]
fn a_buffer_answers_every_memory_query() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u16>::zeroed(&f.queue, 50)?;
    assert_eq!(
        (buffer.get(), buffer.get_mut()),
        (buffer.as_raw(), buffer.as_raw())
    );
    assert_eq!(
        (buffer.mem_type()?, buffer.flags()?),
        (MemObjectType::Buffer, MemFlags::READ_WRITE)
    );
    assert_eq!(
        (buffer.size()?, buffer.offset()?, buffer.map_count()?),
        (100, 0, 0)
    );
    assert_eq!(
        (buffer.associated_memobject()?, buffer.uses_svm_pointer()?),
        (None, false)
    );
    assert!(buffer.host_ptr()?.is_null() && buffer.properties()?.is_empty());
    assert_eq!(buffer.context(), f.context);
    assert_eq!(buffer.get_mem_data(CL_MEM_SIZE)?, 100usize.to_ne_bytes());
    refused(buffer.gl_object_info(), &["GL"]);
    Ok(())
}

#[test]
fn a_destructor_callback_runs_after_the_drop() -> Result<()> {
    let f = setup();
    let (sender, released) = mpsc::channel();
    let buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    buffer.on_release(move || sender.send(()).unwrap())?;
    f.queue.finish()?;
    assert!(released.try_recv().is_err());
    drop((buffer, f.queue));
    released.recv_timeout(Duration::from_secs(20)).unwrap();
    Ok(())
}
