//! Pinned vectors, and buffers over host storage that they own.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    time::Duration,
};

use cl_hl::{
    AsView, Buffer, ClMem, CommandBuffer, Context, HostBuffer, PinnedVec, Program, Queue,
    TransferRoute, UserEvent, scope,
};
use cl_tests::{Feature, Runtime, offers, refused, runtime, setup};

const SOURCE: &str = "
kernel void add(global uint* x, global const uint* y) { x[get_global_id(0)] += y[get_global_id(0)]; }
kernel void wide(global uint16* x) { x[get_global_id(0)] += 1; }";

/// Storage that reports its elements when it is dropped.
struct Telling(Vec<u32>, mpsc::Sender<Vec<u32>>);

impl AsMut<[u32]> for Telling {
    fn as_mut(&mut self) -> &mut [u32] {
        &mut self.0
    }
}

impl Drop for Telling {
    fn drop(&mut self) {
        self.1.send(std::mem::take(&mut self.0)).unwrap();
    }
}

#[test]
fn the_types_cross_threads() {
    fn check<T: Send + Sync>() {}
    check::<PinnedVec<f32>>();
    check::<HostBuffer<f32>>();
    check::<HostBuffer<f32, PinnedVec<f32>>>();
    check::<TransferRoute>();
}

#[test]
fn a_pinned_vector_starts_as_zeros_and_outlives_its_context_handle() {
    let fixture = setup();
    let context = Context::new(&fixture.device).unwrap();
    drop(PinnedVec::from_slice(&context, &[0xFFu8; 4001]).unwrap());
    let mut zeros = PinnedVec::<u8>::zeroed(&context, 4001).unwrap();
    drop(context);
    assert_eq!(zeros[..], [0; 4001]);
    zeros[4000] = 1;
    assert_eq!(zeros.iter().sum::<u8>(), 1);
}

#[test]
fn pinned_slices_transfer_in_every_form() {
    let fixture = setup();
    let (context, queue) = (&fixture.context, &fixture.queue);
    // Past every threshold, except on the simulator, which would take seconds.
    let copies = if runtime() == Runtime::Oclgrind {
        1
    } else {
        31
    };
    let data = Vec::from_iter(0..70_001u32).repeat(copies);
    let source = PinnedVec::from_slice(context, &data).unwrap();
    let mut target = PinnedVec::<u32>::zeroed(context, data.len()).unwrap();
    let mut buffer = Buffer::from_slice(queue, &source[3..]).unwrap();
    scope(|scope| scope.read(queue, &buffer, &mut target[3..])).unwrap();
    assert!(target[..3] == [0; 3] && target[3..] == data[3..]);

    buffer = Buffer::zeroed(queue, data.len()).unwrap();
    drop(queue.write_owned(&mut buffer, source).unwrap());
    assert!(queue.read_owned(&buffer, target).unwrap().wait().unwrap()[..] == data);
}

#[test]
fn pinned_vectors_may_be_empty_but_not_too_large() {
    let fixture = setup();
    assert!(
        PinnedVec::<u64>::zeroed(&fixture.context, 0)
            .unwrap()
            .is_empty()
    );
    assert_eq!(
        PinnedVec::<()>::zeroed(&fixture.context, 5).unwrap().len(),
        5
    );
    refused(
        PinnedVec::<u64>::zeroed(&fixture.context, usize::MAX / 4),
        &["over the limit"],
    );
}

#[test]
fn host_buffers_give_their_own_storage_back_with_the_results() {
    let fixture = setup();
    let (context, queue) = (&fixture.context, &fixture.queue);
    let program = Program::build(context, SOURCE).unwrap();
    let (mut add, mut wide) = (
        program.kernel("add").unwrap(),
        program.kernel("wide").unwrap(),
    );
    let other = Queue::new(context).unwrap();

    let numbers = Vec::from_iter(0..1001u32);
    let address = numbers.as_ptr();
    let mut x = HostBuffer::new(queue, numbers).unwrap();
    let y = HostBuffer::new(
        queue,
        PinnedVec::from_slice(context, &[5u32; 1001]).unwrap(),
    )
    .unwrap();
    if fixture.device.host_unified_memory().unwrap() {
        assert_eq!(x.host_ptr().unwrap().cast_const().cast(), address);
        assert_eq!(queue.map(&x).unwrap().as_ptr(), address);
    }
    // SAFETY: each work-item touches one of the 1001 elements of both.
    unsafe { add.launch(&other, 1001, (&mut x, &y)) }.unwrap();
    assert_eq!(
        queue.read_to_vec(&x.as_view().slice(..2).unwrap()).unwrap(),
        [5, 6]
    );
    assert_eq!(y.into_inner(queue).unwrap()[..], [5; 1001]);
    let numbers = x.into_inner(queue).unwrap();
    assert_eq!(numbers.as_ptr(), address);
    assert_eq!(numbers, Vec::from_iter(5..1006));

    let lanes = vec![cl_hl::vector::Uint16::from([1; 16]); 33];
    let mut lanes = HostBuffer::new(queue, lanes).unwrap();
    // SAFETY: each work-item touches one of the 33 elements.
    unsafe { wide.launch(queue, 33, (&mut lanes,)) }.unwrap();
    assert_eq!(lanes.into_inner(&other).unwrap(), [[2; 16].into(); 33]);
}

#[test]
fn inline_and_empty_storage_work() {
    let fixture = setup();
    let queue = &fixture.queue;
    let mut inline = HostBuffer::new(queue, [1u8; 7]).unwrap();
    queue.fill(&mut inline, 3).unwrap();
    assert_eq!(inline.into_inner(queue).unwrap(), [3; 7]);
    let empty = HostBuffer::new(queue, Vec::<u8>::new()).unwrap();
    assert!(empty.is_empty());
    assert_eq!(empty.into_inner(queue).unwrap(), [0u8; 0]);
}

#[test]
fn a_refused_return_keeps_the_buffer() {
    let fixture = setup();
    let stranger = Queue::new(&Context::new(&fixture.device).unwrap()).unwrap();
    let buffer = HostBuffer::new(&fixture.queue, vec![4u8; 9]).unwrap();
    let refusal = buffer.into_inner(&stranger).unwrap_err();
    assert!(refusal.to_string().contains("another context"), "{refusal}");
    assert_eq!(
        refusal.value.unwrap().into_inner(&fixture.queue).unwrap(),
        [4; 9]
    );
}

#[test]
fn the_storage_of_a_dropped_host_buffer_outlives_its_kernel() {
    let fixture = setup();
    let (context, queue) = (&fixture.context, &fixture.queue);
    let mut add = Program::build(context, SOURCE)
        .unwrap()
        .kernel("add")
        .unwrap();
    let can_hold = offers(Feature::UserEventFlush, runtime() != Runtime::Oclgrind);
    for user in [None, can_hold.then(|| UserEvent::new(context).unwrap())] {
        let (sender, dropped) = mpsc::channel();
        let y = HostBuffer::new(queue, Telling(vec![7; 20_000], sender)).unwrap();
        let shared = !y.host_ptr().unwrap().is_null();
        let mut x = Buffer::<u32>::zeroed(queue, 20_000).unwrap();
        let wait = Vec::from_iter(user.as_ref().map(UserEvent::event));
        // SAFETY: each work-item touches one of the 20,000 elements of both.
        unsafe { add.launch(&queue.after(&wait), 20_000, (&mut x, &y)) }.unwrap();
        drop(y);
        if let Some(user) = user {
            assert!(!shared || dropped.recv_timeout(Duration::from_millis(50)).is_err());
            user.complete().unwrap();
        }
        assert!(queue.read_to_vec(&x).unwrap() == [7; 20_000]);
        // A driver may hold on to a kernel's last arguments.
        add = add.duplicate().unwrap();
        assert!(dropped.recv_timeout(Duration::from_secs(20)).unwrap() == [7; 20_000]);
    }
}

#[test]
fn a_recording_cannot_reach_storage_that_was_given_back() {
    let fixture = setup();
    let queue = &fixture.queue;
    let revision = CommandBuffer::revision(&fixture.device);
    if !offers(Feature::CommandBuffers, revision.is_ok()) {
        return;
    }
    let mut buffer = HostBuffer::new(queue, vec![0u32; 1001]).unwrap();
    let mut recorder = CommandBuffer::record(queue).unwrap();
    recorder.fill(&mut buffer, 7).unwrap();
    let mut commands = recorder.finish().unwrap();
    queue.replay(&mut commands, &mut buffer).unwrap();
    let storage = buffer.into_inner(queue).unwrap();
    assert_eq!(storage, [7; 1001]);

    let mut again = HostBuffer::new(queue, storage).unwrap();
    refused(queue.replay(&mut commands, &mut again), &["must be lent"]);
}

#[test]
fn storage_that_panics_as_it_is_lent_is_dropped() {
    struct Panics {
        _alive: Arc<()>,
    }
    impl AsMut<[u8]> for Panics {
        fn as_mut(&mut self) -> &mut [u8] {
            panic!("this is expected")
        }
    }
    let (fixture, alive) = (setup(), Arc::new(()));
    let buffer = Buffer::<u8>::zeroed(&fixture.queue, 4).unwrap();
    let storage = Panics {
        _alive: alive.clone(),
    };
    let start = AssertUnwindSafe(|| fixture.queue.read_owned(&buffer, storage).is_ok());
    catch_unwind(start).unwrap_err();
    assert_eq!(Arc::strong_count(&alive), 1);
}
