//! Commands that other code enqueues take part in the ordering.

use std::{ops::Range, time::Duration};

use cl_hl::{
    cl_core::{Events, Owned, call, cl_sys::cl_mem},
    *,
};
use cl_tests::{Feature, Fixture, offers, refused, setup, within};

/// Fills some `u32` elements as a C library would.
///
/// # Safety
/// `mem` is live, and has those elements.
pub(crate) unsafe fn fill_raw(
    queue: &Queue,
    mem: cl_mem,
    range: Range<usize>,
    value: u32,
) -> Result<()> {
    let (pattern, start, len) = ((&raw const value).cast(), 4 * range.start, 4 * range.len());
    // SAFETY: the caller vouches for the range, and the driver copies the pattern.
    Ok(unsafe {
        call::enqueue_fill_buffer(
            queue.as_raw(),
            mem,
            pattern,
            4,
            start,
            len,
            Events::default(),
        )
    }?)
}

/// # Safety
/// The box is of a live image of four unsigned channels.
unsafe fn fill_raw_image(queue: &Queue, raw: RawRegion, value: u32) -> Result<()> {
    let (colour, at, size) = ([value; 4], raw.origin.as_ptr(), raw.size.as_ptr());
    // SAFETY: the caller vouches for the box, and the driver copies the colour.
    Ok(unsafe {
        call::enqueue_fill_image(
            queue.as_raw(),
            raw.mem,
            colour.as_ptr().cast(),
            at,
            size,
            Events::default(),
        )
    }?)
}

/// # Safety
/// The elements are SVM that outlives the command.
unsafe fn fill_raw_svm(queue: &Queue, first: *mut u32, len: usize, value: u32) -> Result<()> {
    let pattern = (&raw const value).cast();
    // SAFETY: the caller vouches for the elements, and the driver copies the pattern.
    Ok(unsafe {
        call::enqueue_svm_mem_fill(
            queue.as_raw(),
            first.cast(),
            pattern,
            4,
            4 * len,
            Events::default(),
        )
    }?)
}

/// Gives `commands` a queue for other code, which is held back. The event that they return is of a
/// command on the fixture's queue, and must wait for that other queue.
#[track_caller]
fn waits_for_theirs(f: &Fixture, commands: impl FnOnce(&Queue) -> Result<Event>) -> Result<()> {
    let (theirs, start) = (Queue::new(&f.context)?, UserEvent::new(&f.context)?);
    f.queue.finish()?;
    theirs.wait_for(&[start.event()])?;
    let ours = commands(&theirs)?;
    let has_overtaken = ours.wait_timeout(Duration::from_millis(30))?;
    start.complete()?;
    within(60, || ours.wait().and(theirs.finish()))?;
    assert!(!has_overtaken);
    Ok(())
}

#[test]
fn a_reader_waits_for_other_code_that_writes_a_view() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1u32, 2, 3, 4])?;
    let mut out = Buffer::zeroed(&f.queue, 4)?;
    waits_for_theirs(&f, |theirs| {
        let raw = theirs.raw_write(&mut buffer.slice_mut(1..3)?)?;
        // SAFETY: the range is the view's.
        unsafe { fill_raw(theirs, raw.mem, raw.offset..raw.offset + raw.len, 7) }?;
        f.queue.after(&[]).copy(&mut out, &buffer)
    })?;
    assert_eq!(f.queue.read_to_vec(&out)?, [1, 7, 7, 4]);
    Ok(())
}

#[test]
fn a_writer_waits_for_other_code_that_reads_a_view() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::from_slice(&f.queue, &[1u8, 2, 3])?;
    let mut out = Buffer::<u8>::zeroed(&f.queue, 2)?;
    waits_for_theirs(&f, |theirs| {
        let (from, to) = (
            theirs.raw_read(&buffer.slice(1..)?)?,
            theirs.raw_write(&mut out)?,
        );
        let (queue, events) = (theirs.as_raw(), Events::default());
        // SAFETY: both ranges have two bytes.
        unsafe {
            call::enqueue_copy_buffer(queue, from.mem, to.mem, from.offset, to.offset, 2, events)
        }?;
        f.queue.after(&[]).fill(&mut buffer, 0)
    })?;
    assert_eq!(f.queue.read_to_vec(&out)?, [2, 3]);
    Ok(())
}

#[test]
fn other_code_waits_for_the_last_writer() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u32>::zeroed(&f.queue, 2)?;
    waits_for_theirs(&f, |earlier| {
        earlier.fill(&mut buffer, 1)?;
        let raw = f.queue.raw_write(&mut buffer)?;
        // SAFETY: the buffer has two elements.
        unsafe { fill_raw(&f.queue, raw.mem, 1..2, 7) }?;
        f.queue.marker()
    })?;
    assert_eq!(f.queue.read_to_vec(&buffer)?, [1, 7]);
    Ok(())
}

#[test]
fn a_hosts_buffer_is_adopted_with_work_pending() -> Result<()> {
    let f = setup();
    // SAFETY: `into_raw` gives a reference.
    let hosts = unsafe { Owned::from_raw(Buffer::<u32>::zeroed(&f.queue, 3)?.into_raw()) };
    let mut out = Buffer::zeroed(&f.queue, 3)?;
    waits_for_theirs(&f, |theirs| {
        // SAFETY: the buffer has three elements, and its one pending command is on that queue.
        let frame = unsafe {
            fill_raw(theirs, hosts.as_raw(), 0..3, 7)?;
            Buffer::<u32>::from_raw_on(theirs, hosts.as_raw())?
        };
        f.queue.after(&[]).copy(&mut out, &frame)
    })?;
    assert_eq!(f.queue.read_to_vec(&out)?, [7; 3]);

    let elsewhere = Queue::new(&Context::new(&f.device)?)?;
    // SAFETY: the buffer is live and idle.
    unsafe {
        refused(
            Buffer::<u32>::from_raw_on(&elsewhere, hosts.as_raw()),
            &["another context"],
        );
        refused(
            Buffer::<u64>::from_raw_on(&f.queue, hosts.as_raw()),
            &["12 bytes"],
        );
        let again = Buffer::<u32>::from_raw_on(&f.queue, hosts.as_raw())?;
        assert_eq!(f.queue.read_to_vec(&again)?, [7; 3]);
    }
    Ok(())
}

#[test]
fn images_are_lent_to_other_code_and_adopted_from_it() -> Result<()> {
    let f = setup();
    if !offers(Feature::Images, f.device.image_support()?) {
        return Ok(());
    }
    let mut image = Image::<[u8; 4]>::zeroed(&f.queue, [2, 1])?;
    let mut out = Buffer::zeroed(&f.queue, 2)?;
    waits_for_theirs(&f, |theirs| {
        let raw = theirs.raw_write(&mut image.region_mut([1, 0], [1, 1])?)?;
        // SAFETY: the box is the region's.
        unsafe { fill_raw_image(theirs, raw, 7) }?;
        f.queue.after(&[]).copy_image_to_buffer(&mut out, &image)
    })?;
    assert_eq!(f.queue.read_to_vec(&out)?, [[0; 4], [7; 4]]);

    let (whole, mut bytes) = (f.queue.raw_read(&image)?, out.cast::<u8>()?);
    // SAFETY: `into_raw` gives a reference.
    let _hosts = unsafe { Owned::from_raw(image.into_raw()) };
    waits_for_theirs(&f, |theirs| {
        // SAFETY: the image is live, and its one pending command is on that queue.
        let frame = unsafe {
            fill_raw_image(theirs, whole, 8)?;
            UntypedImage::from_raw_on(theirs, whole.mem)?
        };
        f.queue.after(&[]).copy_image_to_buffer(&mut bytes, &frame)
    })?;
    assert_eq!(f.queue.read_to_vec(&bytes)?, [8; 8]);
    waits_for_theirs(&f, |theirs| {
        // SAFETY: the image is live and idle.
        let mut frame = unsafe { Image::<[u8; 4]>::from_raw_on(theirs, whole.mem) }?;
        f.queue.after(&[]).fill_image(&mut frame, [9; 4])
    })
}

#[test]
fn shared_memory_is_lent_to_other_code_and_adopted_from_it() -> Result<()> {
    let (f, kind) = (setup(), SharedKind::CoarseSvm);
    if !offers(Feature::CoarseSvm, kind.check(&f.device).is_ok()) {
        return Ok(());
    }
    let mut shared = Shared::from_slice(&f.queue, kind, &[1u32, 2, 3])?;
    let mut out = Shared::zeroed(&f.queue, kind, 3)?;
    waits_for_theirs(&f, |theirs| {
        let raw = theirs.raw_write(&mut shared.slice_mut(1..)?)?;
        // SAFETY: the elements are the view's.
        unsafe { fill_raw_svm(theirs, raw.ptr, raw.len, 7) }?;
        f.queue.after(&[]).copy_shared(&mut out, &shared)
    })?;
    assert_eq!(f.queue.read_shared_to_vec(&out)?, [1, 7, 7]);

    let hosts = shared.into_raw();
    waits_for_theirs(&f, |theirs| {
        // SAFETY: the allocation has three elements, and its one pending command is on that queue.
        let frame = unsafe {
            fill_raw_svm(theirs, hosts, 3, 8)?;
            Shared::from_raw(theirs, kind, hosts, 3)?
        };
        f.queue.after(&[]).copy_shared(&mut out, &frame)
    })?;
    assert_eq!(f.queue.read_shared_to_vec(&out)?, [8; 3]);
    Ok(())
}

#[test]
fn other_code_is_refused_where_a_command_would_be() -> Result<()> {
    let f = setup();
    let mut buffer = Buffer::<u8>::zeroed(&f.queue, 4)?;
    let elsewhere = Queue::new(&Context::new(&f.device)?)?;
    refused(elsewhere.raw_read(&buffer), &["another context"]);
    assert_eq!(f.queue.raw_read(&buffer.slice(4..)?)?.len, 0);
    let (front, mut back) = buffer.split_at_mut(2)?;
    let guard = f.queue.map(&front)?;
    assert_eq!(f.queue.raw_read(&back)?.offset, 2);
    refused(f.queue.raw_write(&mut back), &["mapped"]);
    guard.unmap()
}
