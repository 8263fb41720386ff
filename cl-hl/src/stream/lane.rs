//! One queue of a stream, which takes chunks up to its device and back.

use std::{
    any::Any,
    sync::{
        Mutex,
        mpsc::{self, Sender},
    },
};

use bytemuck::Pod;

use crate::{Buffer, Error, Queue, Result, util::lock};

pub(super) struct Lane {
    pub(super) queue: Queue,
    /// The index of the queue's context in the stream.
    pub(super) context: usize,
    /// The last run's [`Load`], whose buffers need no zeroing.
    kept: Option<Box<dyn Any + Send>>,
}

/// A lane's buffers, holding the `len` elements from `start` on.
pub(super) struct Load<I, O> {
    pub(super) queue: Queue,
    pub(super) context: usize,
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

impl Lane {
    pub(super) fn new(queue: Queue, context: usize) -> Self {
        Self {
            queue,
            context,
            kept: None,
        }
    }

    /// Works until there are no chunks left, a step fails, or `tell` returns `false`.
    pub(super) fn run<'a, I: Pod, O: Pod>(
        &mut self,
        chunks: &Mutex<impl Iterator<Item = (usize, (&'a [I], &'a mut [O]))>>,
        mut tell: impl FnMut(Note<I, O>) -> bool,
    ) {
        let next = || lock(chunks).next();
        let mut work = || -> Result<()> {
            while let Some((start, (input, output))) = next() {
                let (back, launched) = mpsc::channel();
                // If nobody takes the note, `back` is dropped with it.
                tell(Note::Loaded(self.upload(start, input)?, back));
                let Ok(load) = launched.recv() else { break };
                self.queue.core.fence()?;
                self.queue.read(&load.output.slice(..load.len)?, output)?;
                self.kept = Some(Box::new(load));
                if !tell(Note::Finished(input.len())) {
                    break;
                }
            }
            Ok(())
        };
        if let Err(error) = work() {
            // If nobody takes it, the stream is ending with an earlier error.
            tell(Note::Failed(error));
        }
    }

    fn upload<I: Pod, O: Pod>(&mut self, start: usize, input: &[I]) -> Result<Load<I, O>> {
        let (queue, len) = (&self.queue, input.len());
        let kept = (self.kept.take()).and_then(|kept| kept.downcast::<Load<I, O>>().ok());
        let Some(mut load) = kept.filter(|load| load.input.len() >= len) else {
            let pool = queue.context().pool();
            return Ok(Load {
                queue: queue.clone(),
                context: self.context,
                start,
                len,
                output: pool.zeroed(queue, len)?,
                input: pool.from_slice(queue, input)?,
            });
        };
        queue.write(&mut load.input.slice_mut(..len)?, input)?;
        queue.core.fence()?;
        Ok(Load {
            start,
            len,
            ..*load
        })
    }
}
