//! Running a kernel over host data in chunks, with uploads, kernels and downloads overlapping.

mod lane;

use std::{fmt, sync::Mutex, sync::mpsc, thread};

use bytemuck::Pod;
use lane::Note;

use crate::{AsView, Context, Error, Queue, Result, View, ViewMut, util::same_length};

/// One chunk each can be going up, being worked on, and coming down.
const LANES: usize = 3;
/// The default chunk lies between these sizes in bytes, if the devices have the room.
const MIN_CHUNK: usize = 1 << 20;
const MAX_CHUNK: usize = 64 << 20;

/// Maps a host slice to another through a kernel, a chunk at a time, on one device or several.
///
/// Each device has three *lanes*: a queue and a thread that upload a chunk, have your closure
/// launch on it, and download the result. So copies overlap with kernels, a faster device takes
/// more chunks, and the data may be far larger than the devices' memory.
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
    /// Each lane's queue, with the index of its context. There is at least one.
    lanes: Vec<(Queue, usize)>,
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
        for _ in 0..LANES {
            for (index, context) in contexts.iter().enumerate() {
                for device in context.devices() {
                    let taken = |(queue, _): &(Queue, usize)| queue.device() == device;
                    if !(device.quirks().runs_one_queue_at_a_time && lanes.iter().any(taken)) {
                        lanes.push((Queue::builder(context).device(device).build()?, index));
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
            (queue.clone(), index)
        });
        Self::of_lanes(lanes.collect())
    }

    fn of_lanes(lanes: Vec<(Queue, usize)>) -> Result<Self> {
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
    /// devices, of at most 64 MiB.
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
    /// Fails if the lengths differ or the chunk length is 0. Otherwise it returns the first error
    /// of `launch` or of a transfer, once the lanes have stopped; `output` is then partly written.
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
        let Self {
            lanes, progress, ..
        } = self;
        thread::scope(|threads| {
            // Leaving this closure, by any way, drops the receiver, which stops the lanes.
            let (sender, notes) = mpsc::channel();
            for (index, (queue, _)) in lanes.iter().enumerate().take(needed) {
                let (sender, chunks) = (sender.clone(), &chunks);
                thread::Builder::new()
                    .name("cl-hl stream".into())
                    .spawn_scoped(threads, move || lane::run(index, queue, chunks, &sender))
                    .map_err(|error| {
                        Error::invalid(format!("cannot start a stream's thread: {error}"))
                    })?;
            }
            drop(sender);
            let mut finished = 0;
            for note in notes {
                match note {
                    Note::Loaded(mut load, back) => {
                        let (queue, context) = &lanes[load.lane];
                        launch(Chunk {
                            queue,
                            input: load.input.as_view().slice(..load.len)?,
                            output: load.output.slice_mut(..load.len)?,
                            start: load.start,
                            len: load.len,
                            context: *context,
                        })?;
                        // The lane is waiting for this, so it is there to receive it.
                        let _ = back.send(load);
                    }
                    Note::Finished(len) => {
                        finished += len;
                        progress(finished);
                    }
                    Note::Failed(error) => return Err(error),
                }
            }
            Ok(())
        })
    }

    /// Gives each lane two chunks or more. The lanes' buffers together fit a device's largest allocation.
    fn default_len(&self, total: usize, element: usize) -> usize {
        let (element, lanes) = (element.max(1), self.lanes.len());
        let limits = self
            .lanes
            .iter()
            .map(|(queue, _)| queue.core.context().max_allocation);
        let room = limits.min().unwrap_or(0) as usize / (2 * LANES);
        let bytes = (total / (2 * lanes) * element).clamp(MIN_CHUNK, MAX_CHUNK);
        1 << (bytes.min(room) / element).max(1).ilog2()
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
