//! Pipes between kernels, and the hazards of the one runtime that has them.

use std::ptr;

use bytemuck::Pod;
use cl_hl::{
    Buffer, ClMem, Context, MemFlags, MemObjectType, Pipe, Program, Queue, Result,
    cl_core::{
        Events, call,
        cl_sys::{CL_PIPE_MAX_PACKETS, cl_mem},
    },
};
use cl_tests::{Feature, Fixture, offers, refused, setup};

/// A packet is `WORDS` words of `WORD`, which all hold its number.
const SOURCE: &str = "
typedef struct { WORD words[WORDS]; } Packet;
kernel void produce(write_only pipe Packet out, uint first) {
    Packet packet;
    for (int i = 0; i < WORDS; i++) packet.words[i] = first + get_global_id(0);
    write_pipe(out, &packet);
}
kernel void consume(read_only pipe Packet in, global Packet* out, uint first) {
    Packet packet;
    if (read_pipe(in, &packet) == 0) out[first + get_global_id(0)] = packet;
}
kernel void put(write_only pipe uint out, uint value) { write_pipe(out, &value); }
kernel void take(read_only pipe uint in, global uint* out) { read_pipe(in, out); }";

fn with_pipes() -> Option<Fixture> {
    let f = setup();
    offers(Feature::Pipes, f.device.supports_pipes()).then_some(f)
}

fn build(context: &Context, word: &str, words: usize) -> Result<Program> {
    Program::builder(SOURCE)
        .options(&format!("-cl-std=CL2.0 -DWORD={word} -DWORDS={words}"))
        .build(context)
}

/// Fills and empties a pipe `rounds` times, and returns the packets that arrived.
fn relay<P: Pod>(
    queue: &Queue,
    program: &Program,
    pipe: &mut Pipe<P>,
    rounds: u32,
) -> Result<Vec<P>> {
    let (mut produce, mut consume) = (program.kernel("produce")?, program.kernel("consume")?);
    let (capacity, second) = (pipe.pipe_max_packets()?, Queue::new(queue.context())?);
    let mut out = Buffer::<P>::zeroed(queue, (capacity * rounds) as usize)?;
    for first in (0..rounds).map(|round| round * capacity) {
        // SAFETY: a round fills the pipe and empties it into its own elements; `P` is `Packet`.
        unsafe {
            produce.launch(queue, capacity as usize, (&mut *pipe, first + 1))?;
            consume.launch(&second, capacity as usize, (&mut *pipe, &mut out, first))?;
        }
    }
    queue.read_to_vec(&out)
}

#[test]
fn a_hundred_thousand_packets_pass_through_a_pipe_of_a_thousand() -> Result<()> {
    let Some(f) = with_pipes() else { return Ok(()) };
    let mut pipe = Pipe::<u32>::with_capacity(&f.context, 1000)?;
    let mut arrived = relay(&f.queue, &build(&f.context, "uint", 1)?, &mut pipe, 100)?;
    arrived.sort_unstable();
    assert!(arrived.into_iter().eq(1..=100_000));
    Ok(())
}

#[test]
fn packets_of_other_sizes_stay_inside_a_pipe_of_ten() -> Result<()> {
    fn check<const N: usize>(f: &Fixture) -> Result<()> {
        let mut pipe = Pipe::<[u8; N]>::with_capacity(&f.context, 10)?;
        let mut arrived = relay(&f.queue, &build(&f.context, "uchar", N)?, &mut pipe, 25)?;
        arrived.sort_unstable();
        assert!(
            arrived.into_iter().eq((1..=250).map(|number| [number; N])),
            "{N}-byte packets"
        );

        // This runtime lets a pipe be read as a buffer. Every slot that it has cycled through,
        // each holding one of the last packets, must lie whole inside the allocation.
        let mut bytes = vec![0u8; pipe.size()?];
        // SAFETY: the read blocks, and both sides have that many bytes.
        unsafe {
            let (queue, out) = (f.queue.as_raw(), bytes.as_mut_ptr().cast());
            call::enqueue_read_buffer(
                queue,
                pipe.get(),
                true,
                0,
                bytes.len(),
                out,
                Events::default(),
            )?;
        }
        let slots = bytes[128..].as_chunks::<N>().0.iter().take(11);
        assert_eq!(
            slots
                .filter(|slot| slot[0] > 230 && **slot == [slot[0]; N])
                .count(),
            11,
            "{N}-byte packets"
        );
        Ok(())
    }
    let Some(f) = with_pipes() else { return Ok(()) };
    check::<1>(&f)?;
    check::<12>(&f)?;
    check::<64>(&f)?;
    check::<930>(&f)
}

#[test]
fn a_device_without_pipes_refuses_by_name() -> Result<()> {
    let f = setup();
    let pipe = Pipe::<u32>::with_capacity(&f.context, 10);
    if offers(Feature::Pipes, f.device.supports_pipes()) {
        return pipe.map(drop);
    }
    let error = refused(pipe, &["pipes", &f.device.name()?]);
    assert_eq!(error.code(), None, "the driver must not be asked");
    if f.device.api_version().major < 2 {
        refused(
            Pipe::create(&f.context, MemFlags::empty(), 4, 10),
            &["OpenCL 2.0", "OpenCL 1.2"],
        );
    }
    Ok(())
}

#[test]
fn impossible_sizes_and_flags_are_refused() {
    let Some(f) = with_pipes() else { return };
    let create = |size, count| Pipe::create(&f.context, MemFlags::READ_WRITE, size, count);
    refused(create(0, 10), &["0 bytes"]);
    refused(create(4, 0), &["0 packets"]);
    refused(create(1025, 10), &["1025", "1024"]);
    refused(create(1024, 10), &["padding", "1024"]);
    refused(create(512, 1 << 23), &["size in bytes"]);
    refused(create(4, u32::MAX), &["size in bytes"]);
    refused(
        Pipe::create(&f.context, MemFlags::READ_ONLY, 4, 10),
        &["READ_ONLY"],
    );
}

#[test]
fn a_pipe_must_match_its_parameter() -> Result<()> {
    let Some(f) = with_pipes() else { return Ok(()) };
    let program = build(&f.context, "uint", 1)?;
    let (mut put, mut take) = (program.kernel("put")?, program.kernel("take")?);
    let sized = |size| Pipe::create(&f.context, MemFlags::empty(), size, 4);
    let (mut pipe, mut out) = (sized(4)?, Buffer::<u32>::zeroed(&f.queue, 1)?);
    // SAFETY: one packet goes in, and comes out into one element.
    unsafe {
        put.launch(&f.queue, 1, (&mut pipe, 42u32))?;
        refused(
            put.launch(&f.queue, 1, (&mut sized(2)?, 1u32)),
            &["pipe uint", "2-byte"],
        );
        let mut floats = Pipe::<f32>::with_capacity(&f.context, 4)?;
        refused(
            put.launch(&f.queue, 1, (&mut floats, 1u32)),
            &["pipe uint", "f32"],
        );
        refused(
            put.launch(&f.queue, 1, (&mut out, 1u32)),
            &["pipe uint", "a buffer"],
        );
        refused(
            take.launch(&f.queue, 1, (&mut pipe, &mut sized(4)?)),
            &["uint*", "a pipe"],
        );
        take.launch(&f.queue, 1, (&mut pipe, &mut out))?;
    }
    assert_eq!(f.queue.read_to_vec(&out)?, [42]);
    Ok(())
}

#[test]
fn queries_report_what_was_asked_for() -> Result<()> {
    let Some(f) = with_pipes() else { return Ok(()) };
    let pipe = Pipe::create(&f.context, MemFlags::READ_WRITE, 24, 10)?;
    assert_eq!(
        (pipe.pipe_packet_size()?, pipe.pipe_max_packets()?),
        (24, 10)
    );
    assert_eq!(pipe.get_data(CL_PIPE_MAX_PACKETS)?, 10u32.to_ne_bytes());
    assert!(pipe.pipe_properties()?.is_empty() && pipe.properties()?.is_empty());
    assert_eq!(
        (pipe.mem_type()?, pipe.context()),
        (MemObjectType::Pipe, f.context.clone())
    );
    assert_eq!(
        (pipe.host_ptr()?, pipe.associated_memobject()?),
        (ptr::null_mut(), None)
    );
    assert!(format!("{pipe:?}").contains("packet_size: 24"));
    refused(pipe.gl_object_info(), &["GL"]);
    Ok(())
}

#[test]
fn a_raw_pipe_keeps_its_one_reference_and_its_size() -> Result<()> {
    let Some(f) = with_pipes() else { return Ok(()) };
    let raw: cl_mem = Pipe::<u32>::with_capacity(&f.context, 10)?.into();
    let buffer = Buffer::<u32>::zeroed(&f.queue, 4)?;
    // SAFETY: the handles are live and unused, and `raw` brings its reference.
    let pipe = unsafe {
        refused(Pipe::<u64>::from_raw_retained(raw), &["4 bytes", "u64"]);
        refused(Buffer::<u8>::from_raw_retained(raw), &["Pipe", "Buffer"]);
        refused(
            Pipe::<u32>::from_raw_retained(buffer.as_raw()),
            &["Buffer", "Pipe"],
        );
        Pipe::<u32>::from_raw(raw)?
    };
    assert_eq!((pipe.reference_count()?, pipe.pipe_packet_size()?), (1, 4));
    Ok(())
}
