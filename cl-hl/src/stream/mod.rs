//! Running a kernel over host data in chunks, with uploads, kernels and downloads overlapping.

mod lane;

use std::{fmt, sync::Mutex, sync::mpsc, thread};

use bytemuck::Pod;
use lane::{Lane, Note};

use crate::{
    Context, Error, Queue, Result, View, ViewMut, transfer::Place, util::same_length, worker,
};

/// One chunk each can be going up, being worked on, and coming down.
const LANES: usize = 3;
/// The default chunk lies between these sizes in bytes, if the devices have the memory.
const MIN_CHUNK: usize = 1 << 20;
const MAX_CHUNK: usize = 64 << 20;
/// One lane overlaps nothing, so its chunks only bound the memory, and larger ones copy faster.
const LONE_CHUNK: usize = 256 << 20;
/// On one device, smaller chunks can cost more than their overlap saves.
const OVERLAPPED_CHUNK: usize = 16 << 20;
/// Nothing overlaps with the first upload and the last download, so each is a small share.
const CHUNKS_PER_LANE: usize = 4;

/// Maps a host slice to another through a kernel, a chunk at a time, on one device or several.
///
/// Each device has three *lanes*: a queue and a thread that upload a chunk, have your closure
/// launch on it, and download the result. So copies overlap with kernels, a faster device takes
/// more chunks, and the data may be far larger than the devices' memory. A CPU has one lane, since
/// its copies and kernels need the same cores. Lanes keep their buffers from one run to the next.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let source = "kernel void halve(global float* y, global const int* x) {
///     y[get_global_id(0)] = x[get_global_id(0)] * 0.5f;
/// }";
/// let mut halve = Program::build(&context, source)?.kernel("halve")?;
/// let (input, mut output) = (vec![3i32; 2500], vec![0f32; 2500]);
/// Stream::new(&context)?.chunk_len(1000).run(&input, &mut output, |chunk| {
///     // SAFETY: work-item i touches element i of two views of `chunk.len` elements.
///     unsafe { halve.launch(chunk.queue, chunk.len, (chunk.output, chunk.input)) }
/// })?;
/// assert_eq!(output, [1.5; 2500]);
/// # Ok::<(), Error>(())
/// ```
#[must_use]
pub struct Stream<'a> {
    /// There is at least one.
    lanes: Vec<Lane>,
    chunk_len: Option<usize>,
    progress: Box<dyn FnMut(usize) + Send + 'a>,
}

/// A part of a [`Stream`]'s data that is on a device, ready for a launch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Chunk<'a, I, O> {
    /// The queue to launch on.
    pub queue: &'a Queue,
    /// The uploaded elements.
    pub input: View<'a, I>,
    /// The elements to download. Write them all: they may hold another chunk's results.
    pub output: ViewMut<'a, O>,
    /// The index of the first element in the whole data.
    pub start: usize,
    /// The number of elements. Only the last chunk is shorter than the others.
    pub len: usize,
    /// Which of the stream's contexts `queue` is of, counting in the order they were given.
    pub context: usize,
}

impl<'a> Stream<'a> {
    /// Prepares a stream over all the devices of a context.
    ///
    /// # Errors
    /// Fails if a queue cannot be created.
    pub fn new(context: &Context) -> Result<Self> {
        Self::across(std::slice::from_ref(context))
    }

    /// Prepares a stream over all the devices of several contexts, of any platforms.
    ///
    /// # Errors
    /// Fails if there is no context, or a queue cannot be created.
    pub fn across(contexts: &[Context]) -> Result<Self> {
        let mut lanes = Vec::new();
        // In this order, a few chunks go to different devices.
        for round in 0..LANES {
            for (index, context) in contexts.iter().enumerate() {
                for device in context.devices() {
                    let taken = |lane: &Lane| lane.queue.device() == device;
                    let is_full = (round > 0 && Place::of(device) == Place::Cpu)
                        || (device.quirks().runs_one_queue_at_a_time && lanes.iter().any(taken));
                    if !is_full {
                        let queue = Queue::builder(context).device(device).build()?;
                        lanes.push(Lane::new(queue, index));
                    }
                }
            }
        }
        Self::of_lanes(lanes)
    }

    /// Prepares a stream with a lane on each of your own queues, to record or prioritise them.
    /// [`Chunk::context`] counts their contexts in the order they first appear.
    ///
    /// # Errors
    /// Fails if there is no queue.
    pub fn on(queues: &[Queue]) -> Result<Self> {
        let mut contexts = Vec::new();
        let lanes = queues.iter().map(|queue| {
            let known = contexts.iter().position(|known| *known == queue.context());
            let index = known.unwrap_or_else(|| {
                contexts.push(queue.context());
                contexts.len() - 1
            });
            Lane::new(queue.clone(), index)
        });
        Self::of_lanes(lanes.collect())
    }

    fn of_lanes(lanes: Vec<Lane>) -> Result<Self> {
        if lanes.is_empty() {
            return Err(Error::invalid(
                "a stream needs at least one context or queue",
            ));
        }
        Ok(Self {
            lanes,
            chunk_len: None,
            progress: Box::new(drop),
        })
    }

    /// Sets the elements in a chunk. The default is a power of two that suits the data and the
    /// devices, of at most 64 MiB, or 256 MiB for a single lane.
    pub fn chunk_len(mut self, len: usize) -> Self {
        self.chunk_len = Some(len);
        self
    }

    /// Has `progress` told how many elements of a run are finished, after each chunk.
    pub fn progress(mut self, progress: impl FnMut(usize) + Send + 'a) -> Self {
        self.progress = Box::new(progress);
        self
    }

    /// Calls `launch` for each chunk of `input`, and fills `output`, which is as long.
    ///
    /// `launch` and the progress callback run on this thread. Chunks come in no fixed order.
    /// For several values in or out for each work-item, use arrays as elements.
    ///
    /// # Errors
    /// Fails if the lengths differ, the chunk length is 0, or a thread cannot be started. Otherwise
    /// it returns the first error of `launch` or of a transfer, once the lanes have stopped;
    /// `output` is then partly written.
    pub fn run<I: Pod + Sync, O: Pod + Send>(
        &mut self,
        input: &[I],
        output: &mut [O],
        mut launch: impl FnMut(Chunk<'_, I, O>) -> Result<()>,
    ) -> Result<()> {
        same_length(input.len(), output.len())?;
        let len = match self.chunk_len {
            Some(0) => return Err(Error::invalid("a stream's chunk length must not be 0")),
            Some(len) => len,
            None => self.default_len(input.len(), size_of::<I>().max(size_of::<O>())),
        };
        let needed = input.len().div_ceil(len);
        let chunks = input.chunks(len).zip(output.chunks_mut(len));
        let chunks = Mutex::new((0..input.len()).step_by(len).zip(chunks));
        let mut finished = 0;
        let mut answer = |note| match note {
            Note::Loaded(mut load, back) => {
                launch(Chunk {
                    queue: &load.queue,
                    input: load.input.slice(..load.len)?,
                    output: load.output.slice_mut(..load.len)?,
                    start: load.start,
                    len: load.len,
                    context: load.context,
                })?;
                // The lane is waiting for this, so it is there to receive it.
                let _ = back.send(load);
                Ok(())
            }
            Note::Finished(len) => {
                finished += len;
                (self.progress)(finished);
                Ok(())
            }
            Note::Failed(error) => Err(error),
        };
        let busy = needed.min(self.lanes.len());
        if let [lane] = &mut self.lanes[..busy] {
            let mut outcome = Ok(());
            lane.run(&chunks, |note| {
                outcome = answer(note);
                outcome.is_ok()
            });
            return outcome;
        }
        thread::scope(|threads| {
            // Leaving this closure, by any way, drops the receiver, which stops the lanes.
            let (sender, notes) = mpsc::channel();
            for lane in &mut self.lanes[..busy] {
                let (sender, chunks) = (sender.clone(), &chunks);
                let work = move || lane.run(chunks, |note| sender.send(note).is_ok());
                let thread = worker::builder("stream");
                thread.spawn_scoped(threads, work).map_err(|error| {
                    Error::host_resources(format!("a thread for a stream: {error}"))
                })?;
            }
            drop(sender);
            notes.into_iter().try_for_each(answer)
        })
    }

    /// Gives each of several lanes a few chunks, unless little data goes to one device. The lanes'
    /// buffers together fit a device's largest allocation.
    fn default_len(&self, total: usize, element: usize) -> usize {
        let (element, lanes) = (element.max(1), &self.lanes);
        let limit = |lane: &Lane| lane.queue.core.context().max_allocation;
        let most = lanes.iter().map(limit).min().unwrap_or(0) / (2 * LANES) as u64;
        let share = total / (CHUNKS_PER_LANE * lanes.len()) * element;
        let one_device = (lanes.iter()).all(|lane| lane.queue.device() == lanes[0].queue.device());
        let bytes = if !one_device {
            share.clamp(MIN_CHUNK, MAX_CHUNK)
        } else if lanes.len() == 1 {
            LONE_CHUNK
        } else if total * element >= MAX_CHUNK {
            share.clamp(OVERLAPPED_CHUNK, MAX_CHUNK)
        } else {
            MAX_CHUNK
        };
        1 << (most.min(bytes as u64) as usize / element).max(1).ilog2()
    }
}

impl fmt::Debug for Stream<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Stream")
            .field("lanes", &self.lanes.len())
            .field("chunk_len", &self.chunk_len)
            .finish_non_exhaustive()
    }
}
