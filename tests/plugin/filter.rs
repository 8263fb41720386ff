//! A frame filter as a plug-in, for the C program beside it, which owns the context and the queue.
//!
//! `cargo xtask plugin` builds and runs the two.

use cl_hl::cl_core::cl_sys::{cl_command_queue, cl_mem};
use cl_hl::{Buffer, HostBuffer, Kernel, Program, Queue, Result, UserEvent};

const SOURCE: &str = "
kernel void look_up(global uchar* to, global const uchar* from, global const uchar* table) {
    to[get_global_id(0)] = table[from[get_global_id(0)]];
}";

/// One instance of the filter. It is empty before the first frame, and after a failure.
#[derive(Default)]
pub struct Filter(Option<State>);

/// Everything that the filter holds of the host's context.
struct State {
    queue: Queue,
    kernel: Kernel,
    table: Buffer<u8>,
}

impl State {
    fn new(host: &Queue) -> Result<Self> {
        let queue = Queue::builder(host.context())
            .device(host.device())
            .build()?;
        let negative: Vec<u8> = (0..=255).rev().collect();
        Ok(Self {
            kernel: Program::build(host.context(), SOURCE)?.kernel("look_up")?,
            table: Buffer::from_slice(&queue, &negative)?,
            queue,
        })
    }
}

impl Filter {
    /// # Safety
    /// As [`filter_frame`].
    unsafe fn frame(&mut self, queue: cl_command_queue, to: cl_mem, from: cl_mem) -> Result<()> {
        // An error leaves `self` empty, and with the last handle goes the context's failure.
        let kept = self.0.take();
        // SAFETY: the handles are live, and the host's work on the frames is all on this queue.
        let (mut to, mut from, host) = unsafe {
            let host = Queue::from_raw_retained(queue)?;
            let to = Buffer::<u8>::from_raw_on(&host, to)?;
            (to, Buffer::<u8>::from_raw_on(&host, from)?, host)
        };
        let mut state = kept.map_or_else(|| State::new(&host), Ok)?;
        let len = to.len().min(from.len());
        // SAFETY: each work-item writes its own byte, and the table has an entry for every value.
        unsafe {
            state
                .kernel
                .launch(&state.queue, len, (&mut to, &from, &state.table))
        }?;
        // The host goes on to read one frame and to overwrite the other.
        host.raw_write(&mut to)?;
        host.raw_write(&mut from)?;
        self.0 = Some(state);
        Ok(())
    }
}

fn status(outcome: Result<()>) -> i32 {
    outcome.map_or_else(
        |error| {
            eprintln!("filter: {error}");
            -1
        },
        |()| 0,
    )
}

/// Makes an instance.
#[unsafe(no_mangle)]
pub extern "C" fn filter_create() -> Box<Filter> {
    Box::default()
}

/// Enqueues the negative of `from` into `to`, without waiting. Returns 0, or -1 for a failure.
///
/// # Safety
/// The handles are live and of one context, the queue is in order, the buffers are distinct, and
/// all other pending work on them is on that queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn filter_frame(
    filter: &mut Filter,
    queue: cl_command_queue,
    to: cl_mem,
    from: cl_mem,
) -> i32 {
    // SAFETY: the caller's contract is the same.
    status(unsafe { filter.frame(queue, to, from) })
}

/// Fails a command on the filter's own queue, which poisons the context.
#[unsafe(no_mangle)]
pub extern "C" fn filter_fail(filter: &mut Filter) -> i32 {
    let State { queue, table, .. } = filter.0.as_mut().expect("a frame came first");
    status(
        UserEvent::new(queue.context())
            .and_then(|never| queue.after(&[never.event()]).fill(table, 0).map(drop)),
    )
}

/// Drops a running transfer, and a buffer over host memory that a command uses.
#[unsafe(no_mangle)]
pub extern "C" fn filter_abandon(filter: &mut Filter) -> i32 {
    let State { queue, .. } = filter.0.as_ref().expect("a frame came first");
    let abandon = || {
        let bytes = vec![1u8; 4 << 20];
        let mut over_host = HostBuffer::new(queue, bytes.clone())?;
        let mut buffer = Buffer::<u8>::zeroed(queue, bytes.len())?;
        drop(queue.write_owned(&mut buffer, bytes)?);
        queue.copy(&mut over_host, &buffer)
    };
    status(abandon())
}

/// Drops an instance.
#[unsafe(no_mangle)]
pub extern "C" fn filter_destroy(_filter: Box<Filter>) {}
