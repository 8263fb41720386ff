//! One transfer between host memory and a memory object, on whichever route suits it.

use std::{ffi::c_void, ptr, sync::Arc};

use cl_core::{cl_sys::cl_mem, types::MemFlags};

use super::{
    Layout, Part, TransferRoute,
    copy::{Address, Host},
    mapped, parked,
    pipeline::Pipeline,
    route,
    staging::{BLOCK_BYTES, Staging},
};
use crate::{
    Event, Mode, Queue, Result,
    memory::Memory,
    queue::{Slot, Use},
};

/// Makes the one `clEnqueue{Read,Write}*` call that moves a [`Part`] between the memory object
/// and the host pointer, which is that of the part's first element. Jobs give it only live
/// objects (null for shared memory) and parts of their own layout, and it may run on another thread.
pub(crate) trait Command:
    Fn(Slot<'_>, cl_mem, Part, *mut c_void) -> cl_core::Result<()> + Clone + Send + 'static
{
}

impl<F> Command for F where
    F: Fn(Slot<'_>, cl_mem, Part, *mut c_void) -> cl_core::Result<()> + Clone + Send + 'static
{
}

/// A transfer whose bounds and access have been checked.
pub(crate) struct Job<'a, C> {
    pub(super) label: &'static str,
    /// `None` for shared memory.
    pub(super) memory: Option<&'a Memory>,
    /// Says where the memory lives.
    pub(super) flags: MemFlags,
    pub(super) usage: Use<'a>,
    pub(super) host: Host,
    /// Where it begins in a buffer, if it is one unbroken run of bytes on both sides.
    pub(super) offset: Option<usize>,
    pub(super) command: C,
}

impl<'a, C: Command> Job<'a, C> {
    /// Describes an upload if `usage` is a write, and else a download. `host` points to the
    /// first element of `layout`.
    #[inline]
    pub(crate) fn new(
        label: &'static str,
        memory: &'a Memory,
        usage: Use<'a>,
        host: *mut c_void,
        layout: Layout,
        command: C,
    ) -> Result<Self> {
        memory.check_host(usage.access())?;
        Ok(Self {
            memory: Some(memory),
            ..Self::without_object(label, memory.flags, usage, host, layout, command)
        })
    }

    /// Like [`new`](Self::new), for shared memory that lives where a buffer with `flags` would.
    /// The command keeps it alive.
    #[inline]
    pub(crate) fn without_object(
        label: &'static str,
        flags: MemFlags,
        usage: Use<'a>,
        host: *mut c_void,
        layout: Layout,
        command: C,
    ) -> Self {
        Self {
            label,
            memory: None,
            flags,
            usage,
            host: Host {
                first: Address(host.cast()),
                layout,
                access: usage.access(),
            },
            offset: None,
            command,
        }
    }

    /// The memory object that the command is given.
    #[inline]
    pub(super) fn raw(&self) -> cl_mem {
        self.memory.map_or(ptr::null_mut(), Memory::raw)
    }

    /// Transfers, and returns once the host memory is free, also after an error.
    ///
    /// # Safety
    /// The host memory is valid during the call: for writes, if this is a download.
    #[inline]
    pub(crate) unsafe fn run<M: Mode>(self, queue: &Queue<M>) -> Result<M::Done> {
        let bytes = self.host.layout.bytes();
        if bytes == 0 {
            return queue.enqueue_nothing(&[self.usage]);
        }
        if !route::is_small(self.host, true)
            // SAFETY: the caller keeps the host memory valid.
            && let Some(done) = unsafe { self.run_routed(queue) }
        {
            return done;
        }
        queue.enqueue_blocking(self.label, &[self.usage], |slot| self.direct(slot))
    }

    /// Starts the transfer. After an error, nothing is using the host memory.
    ///
    /// # Safety
    /// The host memory is valid, and left alone, until the [`Scope`](super::Scope) or the
    /// [`Transfer`](super::Transfer) that is given the event has ended.
    pub(crate) unsafe fn start<M: Mode>(self, queue: &Queue<M>) -> Result<Event> {
        let bytes = self.host.layout.bytes();
        if bytes == 0 {
            self.usage.check_context(queue.core.context())?;
            return queue.marker();
        }
        if !route::is_small(self.host, false)
            // SAFETY: the caller keeps the host memory valid.
            && let Some(started) = unsafe { self.start_routed(queue) }
        {
            return started;
        }
        queue.enqueue_with_event(self.label, &[self.usage], |slot| self.direct(slot))
    }

    /// Returns `None`, having enqueued nothing, if the transfer is to go direct.
    unsafe fn start_routed<M: Mode>(&self, queue: &Queue<M>) -> Option<Result<Event>> {
        let (TransferRoute::Staged { chunk }, staging) =
            route::choose(queue, self.flags, self.host, false)
        else {
            return None;
        };
        (self.host.layout.bytes() <= chunk.min(BLOCK_BYTES)).then_some(())?;
        // SAFETY: scopes and transfers `conclude` before they give the host memory back.
        unsafe { parked::start(self, queue, &staging) }
    }

    /// Returns `None`, having moved nothing, if the transfer is to go direct.
    #[inline(never)]
    unsafe fn run_routed<M: Mode>(&self, queue: &Queue<M>) -> Option<Result<M::Done>> {
        // SAFETY: the caller of `run` keeps the host memory valid.
        unsafe {
            match route::choose(queue, self.flags, self.host, true) {
                (TransferRoute::Staged { chunk }, staging) => self.staged(queue, &staging, chunk),
                (TransferRoute::Mapped, _) => {
                    mapped::run(queue, self.memory?, self.usage, self.offset?, self.host)
                }
                _ => None,
            }
        }
    }

    unsafe fn staged<M: Mode>(
        &self,
        queue: &Queue<M>,
        staging: &Arc<Staging>,
        chunk: usize,
    ) -> Option<Result<M::Done>> {
        let pipeline = Pipeline::new(staging, queue, self.host, chunk)?;
        // SAFETY: the caller of `run` keeps the host memory valid.
        let last = unsafe {
            pipeline.run(&mut |part, room| {
                queue.enqueue_with_event(self.label, &[self.usage], |slot| {
                    (self.command)(slot, self.raw(), part, room.0.cast())
                })
            })
        };
        Some(last.and_then(M::done))
    }

    #[inline]
    fn direct(&self, slot: Slot<'_>) -> cl_core::Result<()> {
        let whole = Part::whole(self.host.layout);
        (self.command)(slot, self.raw(), whole, self.host.first.0.cast())
    }
}

/// Does what is left of a [started](Job::start) transfer on the host.
///
/// # Safety
/// The event has been settled, with this `outcome`, and the host memory is still valid.
pub(super) unsafe fn conclude(event: &Event, outcome: &Result<()>) {
    // SAFETY: the caller vouches for it.
    unsafe { parked::collect(event, outcome.is_ok()) }
}
