//! Streams: chunks through a kernel, on one device or several.

use std::panic::{self, AssertUnwindSafe};

use cl_hl::{
    Chunk, Context, ErrorKind, Kernel, Partition, Program, Queue, Result, Stream, TransferRoute,
};
use cl_tests::{Feature, offers, refused, setup, within};

const SOURCE: &str = "kernel void place(global ulong* out, global const ushort* in, ulong start) {
    size_t i = get_global_id(0);
    out[i] = (start + i) << 16 | in[i];
}";

fn kernel(context: &Context) -> Kernel {
    Program::build(context, SOURCE)
        .unwrap()
        .kernel("place")
        .unwrap()
}

fn place(kernel: &mut Kernel, chunk: Chunk<'_, u16, u64>) -> Result<()> {
    let arguments = (chunk.output, chunk.input, chunk.start as u64);
    // SAFETY: work-item i touches element i of two views of `chunk.len` elements.
    unsafe { kernel.launch(chunk.queue, chunk.len, arguments) }
}

/// Streams `len` elements, checks them, and returns how many chunks there were.
fn check(stream: &mut Stream<'_>, kernels: &mut [Kernel], len: usize) -> usize {
    let input = Vec::from_iter((0..len).map(|index| (index * 7919) as u16));
    let (mut output, mut chunks) = (vec![u64::MAX; len], 0);
    let run = stream.run(&input, &mut output, |chunk| {
        chunks += 1;
        place(&mut kernels[chunk.context], chunk)
    });
    run.unwrap();
    let expected = input
        .iter()
        .zip(0..)
        .map(|(&value, index): (_, u64)| index << 16 | u64::from(value));
    assert!(expected.eq(output), "{len} elements");
    chunks
}

#[test]
fn streams_cross_threads() {
    fn send<T: Send>() {}
    fn share<T: Send + Sync>() {}
    send::<Stream<'_>>();
    share::<Chunk<'_, u8, f32>>();
}

#[test]
fn every_element_is_mapped_once_at_lengths_around_a_chunk_on_every_route() {
    let fixture = setup();
    let kernels = &mut [kernel(&fixture.context)];
    let mut stream = Stream::new(&fixture.context).unwrap().chunk_len(500);
    for route in [
        TransferRoute::Auto,
        TransferRoute::Staged { chunk: 333 },
        TransferRoute::Mapped,
    ] {
        fixture.context.set_transfer_route(route);
        for len in [0, 1, 499, 500, 501, 5001] {
            assert_eq!(check(&mut stream, kernels, len), len.div_ceil(500));
        }
    }
    assert_eq!(check(&mut stream.chunk_len(usize::MAX), kernels, 501), 1);
    assert_eq!(
        check(&mut Stream::new(&fixture.context).unwrap(), kernels, 501),
        1
    );
}

#[test]
fn device_memory_is_bounded_by_the_chunks_and_progress_rises_to_the_total() {
    let fixture = setup();
    let mut reports = Vec::new();
    let stream = Stream::new(&fixture.context).unwrap().chunk_len(128);
    let mut stream = stream.progress(|done| reports.push(done));
    check(&mut stream, &mut [kernel(&fixture.context)], 10_000);
    drop(stream);
    assert_eq!((reports.len(), reports.last()), (79, Some(&10_000)));
    assert!(reports.is_sorted_by(|a, b| a < b));
    let stats = fixture.context.pool().stats();
    assert!(
        stats.lent_bytes == 0 && stats.idle_bytes <= 3 * 128 * 10,
        "{stats:?}"
    );
}

#[test]
fn a_stream_keeps_its_buffers_for_the_next_run_unless_they_do_not_suit_it() {
    let fixture = setup();
    let kernels = &mut [kernel(&fixture.context)];
    let mut stream = Stream::new(&fixture.context).unwrap();
    let mut taken = |stream: &mut Stream<'_>, len| {
        check(stream, kernels, len);
        let stats = fixture.context.pool().stats();
        stats.hits + stats.misses
    };
    assert_eq!(
        [700, 700, 300, 701].map(|len| taken(&mut stream, len)),
        [2, 2, 2, 4]
    );
    let mut out = [0u8; 3];
    let copy = |mut chunk: Chunk<'_, u8, u8>| chunk.queue.copy(&mut chunk.output, &chunk.input);
    stream.run(&[1, 2, 3], &mut out, copy).unwrap();
    assert_eq!((out, taken(&mut stream, 3)), ([1, 2, 3], 8));
}

#[test]
fn several_contexts_and_own_queues_get_their_own_kernels() {
    let fixture = setup();
    let contexts = [
        fixture.context.clone(),
        Context::new(&fixture.device).unwrap(),
    ];
    let kernels = &mut contexts.each_ref().map(kernel);
    check(
        &mut Stream::across(&contexts).unwrap().chunk_len(100),
        kernels,
        3000,
    );
    if offers(
        Feature::ThreadedLaunch,
        cl_tests::runtime() != cl_tests::Runtime::Oclgrind,
    ) {
        let queues = [0, 0, 1, 0].map(|index| Queue::new(&contexts[index]).unwrap());
        check(
            &mut Stream::on(&queues).unwrap().chunk_len(100),
            kernels,
            3000,
        );
    }
}

#[test]
fn the_devices_of_one_context_share_the_work() {
    let fixture = setup();
    let parts = fixture.device.partition(Partition::ByCounts(&[1, 1]));
    if !offers(Feature::SubDevices, parts.is_ok()) {
        return;
    }
    let context = Context::builder(&parts.unwrap()).build().unwrap();
    check(
        &mut Stream::new(&context).unwrap().chunk_len(100),
        &mut [kernel(&context)],
        5000,
    );
}

#[test]
fn an_error_or_a_panic_stops_the_stream_and_leaves_it_usable() {
    let fixture = setup();
    let kernels = &mut [kernel(&fixture.context)];
    let mut stream = Stream::new(&fixture.context).unwrap().chunk_len(100);
    let (input, mut output) = (vec![1u16; 5000], vec![0u64; 5000]);
    within(60, || {
        let mut calls = 0;
        let failed = stream.run(&input, &mut output, |chunk| {
            calls += 1;
            match calls {
                5 => Err(ErrorKind::InvalidInput("enough".into()).into()),
                _ => place(&mut kernels[0], chunk),
            }
        });
        refused(failed, &["enough"]);
        assert_eq!(calls, 5);

        let run = || stream.run(&input, &mut output, |_| panic!("in the closure"));
        let payload = panic::catch_unwind(AssertUnwindSafe(run)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"in the closure"));
        check(&mut stream, kernels, 1000);
    });
}

#[test]
fn bad_set_ups_are_refused() {
    let fixture = setup();
    refused(Stream::across(&[]), &["at least one"]);
    refused(Stream::on(&[]), &["at least one"]);
    let mut stream = Stream::new(&fixture.context).unwrap();
    refused(
        stream.run(&[0u8; 3], &mut [0u8; 4], |_| Ok(())),
        &["3", "4"],
    );
    refused(
        stream
            .chunk_len(0)
            .run(&[0u8; 3], &mut [0u8; 3], |_| Ok(())),
        &["must not be 0"],
    );
}
