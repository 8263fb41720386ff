//! Cases for the other ways to move and change memory.

use std::{cell::RefCell, mem, ptr::null_mut, sync::Arc};

use anyhow::Result;
use cl_hl::{Buffer, Image, Rect, Shared, SharedKind, bytemuck};
use opencl3::{
    memory::{self, CL_MAP_READ, CL_MAP_WRITE, CL_MEM_READ_WRITE, ClMem},
    svm::SvmVec,
    types::{CL_BLOCKING, CL_NON_BLOCKING, cl_image_desc, cl_image_format},
};

use crate::{
    Bench, Case, KIB, MIB,
    race::{Entrant, OURS, RAW, Timing, time},
    rivals::{Opencl3, Rival},
    transfers::{filling, pattern, same},
};

/// The bytes of a 4K RGBA image.
const FRAME: usize = 3840 * 2160 * 4;

pub const CASES: &[Case] = &[
    Case::new("non_blocking", "up", started_sizes, start_upload),
    Case::new("non_blocking", "down", started_sizes, start_download),
    Case::new(
        "from_slice",
        "",
        |bench| bench.sizes(&[4 * MIB], &[4 * KIB, 64 * MIB]),
        from_slice,
    ),
    Case::new(
        "rectangle",
        "",
        |bench| bench.sizes(&[FRAME], &[30 * KIB]),
        rectangle,
    ),
    Case::new("image", "", image_sizes, image),
    Case::new("shared", "", shared_sizes, shared),
    Case::new(
        "fill",
        "",
        |bench| bench.sizes(&[4 * KIB], &[16 * MIB]),
        fill,
    ),
    Case::new("map", "", |bench| bench.sizes(&[4 * KIB], &[4 * MIB]), map),
];

fn started_sizes(bench: &Bench) -> Vec<usize> {
    bench.sizes(&[5_000_012], &[4 * KIB, 100_004, MIB, 64 * MIB])
}

fn image_sizes(bench: &Bench) -> Vec<usize> {
    match bench.queue.device().image_support() {
        Ok(true) => bench.sizes(&[FRAME], &[30 * KIB]),
        _ => Vec::new(),
    }
}

fn shared_sizes(bench: &Bench) -> Vec<usize> {
    match SharedKind::CoarseSvm.check(bench.queue.device()) {
        Ok(()) => bench.sizes(&[32 * MIB], &[4 * KIB]),
        Err(_) => Vec::new(),
    }
}

/// The width and height of so many bytes of four-byte elements.
fn extent(bytes: usize) -> [usize; 2] {
    let width = if bytes == FRAME { 3840 } else { 128 };
    [width, bytes / 4 / width]
}

fn start_upload(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (
        &bench.queue,
        &bench.opencl3,
        Arc::<[u32]>::from(pattern(bytes)),
    );
    let (mut ours, mut theirs) = (
        Buffer::zeroed(queue, data.len())?,
        peer.allocate(data.len())?,
    );
    let raws = bench.raw.allocate(data.len())?;
    bench.race(vec![
        Entrant::new(OURS, |check| {
            let (_, took) = time(|| queue.write_owned(&mut ours, data.clone())?.wait())?;
            if check {
                same(&queue.read_to_vec(&ours)?, &data)?;
            }
            Ok(took)
        }),
        Entrant::new(Opencl3::NAME, |check| {
            // SAFETY: the data outlives the wait.
            let (_, took) = time(|| unsafe {
                let queue = &peer.queue;
                (queue.enqueue_write_buffer(&mut theirs, CL_NON_BLOCKING, 0, &data, &[])?).wait()
            })?;
            if check {
                same(&peer.read_new(&theirs, data.len())?, &data)?;
            }
            Ok(took)
        }),
        Entrant::new(RAW, |check| {
            let host = Arc::as_ptr(&data).cast_mut();
            // SAFETY: the data has the buffer's length, and is only read.
            let (_, took) = time(|| unsafe { bench.raw.start_and_wait(&raws, host, true) })?;
            if check {
                same(&bench.raw.read_new(&raws, data.len())?, &data)?;
            }
            Ok(took)
        }),
    ])
}

fn start_download(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let (ours, theirs) = (Buffer::from_slice(queue, &data)?, peer.filled(&data)?);
    let (raws, out) = (bench.raw.filled(&data)?, RefCell::new(vec![0; data.len()]));
    let fill = |check, work: &dyn Fn(&mut Vec<u32>) -> Result<()>| {
        filling(&mut *out.borrow_mut(), &data, check, work)
    };
    bench.race(vec![
        Entrant::new(OURS, |check| {
            fill(check, &|out| {
                *out = queue.read_owned(&ours, mem::take(out))?.wait()?;
                Ok(())
            })
        }),
        Entrant::new(Opencl3::NAME, |check| {
            // SAFETY: the slice outlives the wait.
            fill(check, &|out| unsafe {
                let queue = &peer.queue;
                Ok((queue.enqueue_read_buffer(&theirs, CL_NON_BLOCKING, 0, out, &[])?).wait()?)
            })
        }),
        Entrant::new(RAW, |check| {
            // SAFETY: the slice has the buffer's length.
            fill(check, &|out| unsafe {
                bench.raw.start_and_wait(&raws, &raw mut out[..], false)
            })
        }),
    ])
}

/// Freeing the buffer is not timed.
fn from_slice(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    bench.duel(
        |check| {
            let (buffer, took) = time(|| {
                let buffer = Buffer::from_slice(queue, &data)?;
                queue.finish().map(|()| buffer)
            })?;
            if check {
                same(&queue.read_to_vec(&buffer)?, &data)?;
            }
            Ok(took)
        },
        |check| {
            let (buffer, took) = time(|| {
                let buffer = peer.filled(&data)?;
                peer.finish().map(|()| buffer)
            })?;
            if check {
                same(&peer.read_new(&buffer, data.len())?, &data)?;
            }
            Ok(took)
        },
    )
}

/// Up into a buffer with padded rows, and down again.
fn rectangle(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let size @ [width, height] = extent(bytes);
    let (pitch, zero, region) = (width + 64, [0; 3], [4 * width, height, 1]);
    let rect = Rect::new(size).within([pitch]);
    let (mut ours, mut theirs) = (
        Buffer::zeroed(queue, pitch * height)?,
        peer.allocate(pitch * height)?,
    );
    bench.duel_to_fill(
        &data,
        |out| {
            queue.write_rect(&mut ours, rect, &data, size)?;
            Ok(queue.read_rect(&ours, rect, out, size)?)
        },
        // SAFETY: the calls block, and the rectangle is inside the buffer and both slices.
        |out| unsafe {
            let (zero, region, row) = (zero.as_ptr(), region.as_ptr(), 4 * pitch);
            let (from, to) = (data.as_ptr().cast_mut().cast(), out.as_mut_ptr().cast());
            let (queue, buffer) = (&peer.queue, &mut theirs);
            queue.enqueue_write_buffer_rect(
                buffer,
                CL_BLOCKING,
                zero,
                zero,
                region,
                row,
                0,
                0,
                0,
                from,
                &[],
            )?;
            queue.enqueue_read_buffer_rect(
                buffer,
                CL_BLOCKING,
                zero,
                zero,
                region,
                row,
                0,
                0,
                0,
                to,
                &[],
            )?;
            Ok(())
        },
    )
}

/// Up and down.
fn image(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let size @ [width, height] = extent(bytes);
    let mut ours = Image::<[u8; 4]>::zeroed(queue, size)?;
    let format = cl_image_format {
        image_channel_order: memory::CL_RGBA,
        image_channel_data_type: memory::CL_UNSIGNED_INT8,
    };
    // SAFETY: zeros are the defaults of a description, and no host memory is given.
    let mut theirs = unsafe {
        let shape = cl_image_desc {
            image_type: memory::CL_MEM_OBJECT_IMAGE2D,
            image_width: width,
            image_height: height,
            ..mem::zeroed()
        };
        memory::Image::create(
            &peer.context,
            CL_MEM_READ_WRITE,
            &format,
            &shape,
            null_mut(),
        )
    }?;
    bench.duel_to_fill(
        &data,
        |out| {
            queue.write_image(&mut ours, bytemuck::cast_slice(&data))?;
            Ok(queue.read_image(&ours, bytemuck::cast_slice_mut(out))?)
        },
        // SAFETY: the calls block, and both slices hold the whole image.
        |out| unsafe {
            let (zero, region) = ([0; 3], [width, height, 1]);
            let (zero, region, queue) = (zero.as_ptr(), region.as_ptr(), &peer.queue);
            let (from, to) = (data.as_ptr().cast_mut().cast(), out.as_mut_ptr().cast());
            queue.enqueue_write_image(&mut theirs, CL_BLOCKING, zero, region, 0, 0, from, &[])?;
            queue.enqueue_read_image(&theirs, CL_BLOCKING, zero, region, 0, 0, to, &[])?;
            Ok(())
        },
    )
}

/// Up into SVM, and down again.
fn shared(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let mut ours = Shared::zeroed(queue, SharedKind::CoarseSvm, data.len())?;
    let mut theirs = SvmVec::<u32>::allocate(&peer.context, data.len())?;
    bench.duel_to_fill(
        &data,
        |out| {
            queue.write_shared(&mut ours, &data)?;
            Ok(queue.read_shared(&ours, out)?)
        },
        // SAFETY: the calls block, and all three arrays have these bytes.
        |out| unsafe {
            let (svm, queue) = (theirs.as_mut_ptr().cast(), &peer.queue);
            queue.enqueue_svm_mem_cpy(CL_BLOCKING, svm, data.as_ptr().cast(), bytes, &[])?;
            queue.enqueue_svm_mem_cpy(CL_BLOCKING, out.as_mut_ptr().cast(), svm, bytes, &[])?;
            Ok(())
        },
    )
}

fn fill(bench: &Bench, bytes: usize) -> Result<Timing> {
    const VALUE: u32 = 0x0102_0304;
    let (queue, peer, expected) = (&bench.queue, &bench.opencl3, vec![VALUE; bytes / 4]);
    let (mut ours, mut theirs) = (Buffer::zeroed(queue, bytes / 4)?, peer.allocate(bytes / 4)?);
    bench.duel(
        |check| {
            let (_, took) = time(|| queue.fill(&mut ours, VALUE).and_then(|()| queue.finish()))?;
            if check {
                same(&queue.read_to_vec(&ours)?, &expected)?;
            }
            Ok(took)
        },
        |check| {
            let (_, took) = time(|| {
                // SAFETY: the range is the whole buffer.
                unsafe {
                    peer.queue
                        .enqueue_fill_buffer(&mut theirs, &[VALUE], 0, bytes, &[])
                }?;
                peer.finish()
            })?;
            if check {
                same(&peer.read_new(&theirs, expected.len())?, &expected)?;
            }
            Ok(took)
        },
    )
}

/// Maps, adds one to the first element, and unmaps.
fn map(bench: &Bench, bytes: usize) -> Result<Timing> {
    let (queue, peer, data) = (&bench.queue, &bench.opencl3, pattern(bytes));
    let (mut ours, theirs) = (Buffer::from_slice(queue, &data)?, peer.filled(&data)?);
    let (mut our_data, mut their_data) = (data.clone(), data);
    bench.duel(
        |check| {
            let (_, took) = time(|| {
                queue.map_mut(&mut ours)?[0] += 1;
                queue.finish()
            })?;
            our_data[0] += 1;
            if check {
                same(&queue.read_to_vec(&ours)?, &our_data)?;
            }
            Ok(took)
        },
        |check| {
            // SAFETY: the whole buffer is mapped while its first element is changed.
            let (_, took) = time(|| unsafe {
                let (mut first, flags) = (null_mut(), CL_MAP_READ | CL_MAP_WRITE);
                (peer.queue).enqueue_map_buffer(
                    &theirs,
                    CL_BLOCKING,
                    flags,
                    0,
                    bytes,
                    &mut first,
                    &[],
                )?;
                *first.cast::<u32>() += 1;
                (peer.queue).enqueue_unmap_mem_object(theirs.get(), first, &[])?;
                peer.finish()
            })?;
            their_data[0] += 1;
            if check {
                same(&peer.read_new(&theirs, their_data.len())?, &their_data)?;
            }
            Ok(took)
        },
    )
}
