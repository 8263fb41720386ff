//! One thread of a stream, which takes chunks up to its queue's device and back.

use std::sync::{
    Mutex,
    mpsc::{self, Sender},
};

use bytemuck::Pod;

use crate::{Buffer, Error, Queue, Result, util::lock};

/// A lane's buffers, holding the `len` elements from `start` on.
pub(super) struct Load<I, O> {
    pub(super) lane: usize,
    pub(super) start: usize,
    pub(super) len: usize,
    pub(super) input: Buffer<I>,
    pub(super) output: Buffer<O>,
}

/// What a lane tells the thread that runs the stream.
pub(super) enum Note<I, O> {
    /// Launch on this, and send it back.
    Loaded(Load<I, O>, Sender<Load<I, O>>),
    /// So many more elements are in the output.
    Finished(usize),
    Failed(Error),
}

/// Works until there are no chunks left, a step fails, or nobody receives the notes.
pub(super) fn run<'a, I: Pod, O: Pod>(
    lane: usize,
    queue: &Queue,
    chunks: &Mutex<impl Iterator<Item = (usize, (&'a [I], &'a mut [O]))>>,
    notes: &Sender<Note<I, O>>,
) {
    let next = || lock(chunks).next();
    let work = || -> Result<()> {
        let (pool, mut spare) = (queue.context().pool(), None);
        while let Some((start, (input, output))) = next() {
            let len = input.len();
            // No chunk is longer than a lane's first.
            let load = match spare.take() {
                None => Load {
                    lane,
                    start,
                    len,
                    output: pool.zeroed(queue, len)?,
                    input: pool.from_slice(queue, input)?,
                },
                Some(mut load @ Load { .. }) => {
                    queue.write(&mut load.input.slice_mut(..len)?, input)?;
                    queue.core.fence()?;
                    Load { start, len, ..load }
                }
            };
            let (back, launched) = mpsc::channel();
            // If nobody receives the note, `back` is dropped with it.
            let _ = notes.send(Note::Loaded(load, back));
            let Ok(load) = launched.recv() else { break };
            queue.core.fence()?;
            queue.read(&load.output.slice(..len)?, output)?;
            spare = Some(load);
            if notes.send(Note::Finished(len)).is_err() {
                break;
            }
        }
        Ok(())
    };
    if let Err(error) = work() {
        // If nobody receives it, the stream is ending with an earlier error.
        let _ = notes.send(Note::Failed(error));
    }
}
