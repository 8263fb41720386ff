//! One transfer between the host and a device, on whichever route suits it.

use std::{ffi::c_void, mem::MaybeUninit};

use bytemuck::Pod;
use cl_core::types::MapFlags;

use super::{
    copy,
    host::{Host, HostBox},
    pending::{Detour, Pending},
    pieces,
    route::{self, Route},
    staging::Staging,
};
use crate::{
    Error, Event, Mode, Queue, Result,
    geometry::Part,
    memory::{Mapping, Placement},
    queue::{Access, Slot, Use},
    shared::is_in_mapping,
};

/// The device's side of a transfer: a box of a buffer, of an image or of shared memory.
pub(super) trait Target {
    /// Makes the one driver call that moves a part of the box.
    ///
    /// # Safety
    /// The part is inside the box. `host` points to its first element, in memory that has the
    /// part's pitches and is valid until the command has ended.
    unsafe fn enqueue(
        &self,
        slot: Slot<'_>,
        access: Access,
        part: Part,
        host: *mut c_void,
    ) -> cl_core::Result<()>;

    /// Whether it is known to lie in the host's memory, where staging gains nothing.
    fn is_on_host(&self) -> bool;

    /// Whether the host may map it for this access.
    fn can_map(&self, access: Access) -> bool;

    /// Maps the box. The mapping's placement has the layout of the box.
    fn map<'a>(&'a self, queue: &Queue, usage: Use<'a>, flags: MapFlags) -> Result<Mapping<'a>>;
}

/// A transfer whose two boxes have been checked, and are of one size.
pub(super) struct Job<'a, 'h, D: ?Sized = dyn Target + 'a> {
    label: &'static str,
    pub(super) usage: Use<'a>,
    pub(super) host: HostBox<'h>,
    pub(super) target: D,
}

impl<'a, 'h, D> Job<'a, 'h, D> {
    /// `labels` are the names of a download and an upload on a timeline. `usage` has the access of
    /// `host`, and for an upload the target is borrowed mutably.
    #[inline]
    pub(super) fn new(
        labels: [&'static str; 2],
        usage: Use<'a>,
        host: HostBox<'h>,
        target: D,
    ) -> Self {
        let label = labels[usize::from(host.access == Access::Write)];
        Self {
            label,
            usage,
            host,
            target,
        }
    }
}

impl<M: Mode> Queue<M> {
    /// Transfers, and returns once the host's memory is free, also after an error.
    #[inline]
    pub(super) fn transfer<'a>(&self, job: Job<'a, '_, impl Target + 'a>) -> Result<M::Done> {
        if job.host.bytes() == 0 {
            return self.enqueue_nothing(&[job.usage]);
        }
        let erased: &Job<'_, '_> = &job;
        if !job.is_plain(true)
            && let Some(done) = erased.run_routed(self)
        {
            return done;
        }
        let host = job.host.memory;
        // SAFETY: the part is the whole job, whose slice is borrowed until the command has ended.
        let whole = |slot: Slot<'_>| unsafe { job.enqueue(slot, [0; 3], host) };
        (self.enqueue_blocking(job.label, &[job.usage], whole))
            .or_else(|error| erased.run_in_pieces(self, error))
    }

    /// Runs the download that `describe` makes for the `len` elements of a new `Vec`.
    ///
    /// # Safety
    /// The job's box is all of the slice that it is given.
    #[inline]
    pub(super) unsafe fn transfer_to_vec<'a, T: Pod, D: Target + 'a>(
        &self,
        len: usize,
        describe: impl for<'h> FnOnce(Host<'h, T>) -> Result<Job<'a, 'h, D>>,
    ) -> Result<Vec<T>> {
        let mut out = reserve::<T>(len)?;
        let (spare, bytes) = (&mut out.spare_capacity_mut()[..len], len * size_of::<T>());
        if bytes >= copy::POPULATED_FROM {
            self.populate(spare);
        }
        self.transfer(describe(Host::uninit(spare))?)?;
        // SAFETY: the download has written every element.
        unsafe { out.set_len(len) };
        Ok(out)
    }

    fn populate<T>(&self, memory: &mut [MaybeUninit<T>]) {
        let staging = Staging::of(self.context());
        let is_shared = staging.routing.allows_workers(size_of_val(memory));
        copy::populate(memory, is_shared.then_some(&staging.workers));
    }
}

/// Returns an empty vector with capacity for `len` elements.
pub(crate) fn reserve<T>(len: usize) -> Result<Vec<T>> {
    let (mut out, bytes) = (Vec::new(), len as u128 * size_of::<T>() as u128);
    out.try_reserve_exact(len)
        .map_err(|error| Error::host_resources(format!("{bytes} bytes of memory: {error}")))?;
    Ok(out)
}

impl<D: Target + ?Sized> Job<'_, '_, D> {
    /// Whether it is one driver call on the user's slice for certain. This costs two loads.
    #[inline]
    fn is_plain(&self, blocking: bool) -> bool {
        route::is_small(self.host, blocking) && !self.has_svm_as_host()
    }

    /// A driver takes such an address for the device's copy of that memory, which is stale, and
    /// OpenCL leaves one of another context undefined.
    #[inline]
    fn has_svm_as_host(&self) -> bool {
        is_in_mapping(self.host.memory.address.addr())
    }

    /// # Safety
    /// A box like `host` at `origin` is inside the job's, and `host` outlives the command.
    #[inline]
    unsafe fn enqueue(
        &self,
        slot: Slot<'_>,
        origin: [usize; 3],
        Placement { address, layout }: Placement,
    ) -> cl_core::Result<()> {
        let part = Part { origin, layout };
        // SAFETY: the caller vouches for both sides.
        unsafe { (self.target).enqueue(slot, self.host.access, part, address) }
    }
}

impl Job<'_, '_> {
    /// Returns `None`, having moved nothing, if the transfer is to go direct.
    #[inline(never)]
    fn run_routed<M: Mode>(&self, queue: &Queue<M>) -> Option<Result<M::Done>> {
        let staging = Staging::of(queue.context());
        let done = match staging.choose(queue, self, true) {
            Route::Staged { chunk } => self.run_staged(queue, &staging, chunk),
            Route::Mapped => self.run_mapped(queue, &staging.workers),
            Route::Direct => None,
        };
        // Only the host touches the slice on those routes, so they suit SVM as they are.
        if done.is_some() || !self.has_svm_as_host() {
            return done;
        }
        // SAFETY: the slice is borrowed until the transfer has been finished.
        let started = unsafe { self.start_through(queue, Detour::on_heap(self.host).map(Some)) };
        Some(started.and_then(|pending| M::done(Some(pending.finish_or_abort()?))))
    }

    #[cold]
    fn run_in_pieces<M: Mode>(&self, queue: &Queue<M>, refusal: Error) -> Result<M::Done> {
        // SAFETY: the slice is borrowed until the event has been settled.
        let event = unsafe { self.start_in_pieces(queue, refusal, [0; 3], self.host.memory) }?;
        event.settle_or_abort()?;
        M::done(Some(event))
    }

    /// Starts the transfer. After an error, nothing is using the slice.
    ///
    /// # Safety
    /// The slice stays borrowed until the result has been finished, or for ever.
    pub(super) unsafe fn start<M: Mode>(&self, queue: &Queue<M>) -> Result<Pending> {
        if self.host.bytes() == 0 {
            self.usage.check_context(queue.core.context())?;
            return Ok(Pending::new(queue.marker()?, None));
        }
        let mut detour = Ok(None);
        if !self.is_plain(false) {
            let staging = Staging::of(queue.context());
            detour = match staging.choose(queue, self, false) {
                Route::Staged { .. } => Ok(Detour::staged(self.host, queue, staging)),
                _ => Ok(None),
            };
            if matches!(detour, Ok(None)) && self.has_svm_as_host() {
                detour = Detour::on_heap(self.host).map(Some);
            }
        }
        // SAFETY: the caller keeps the slice borrowed.
        unsafe { self.start_through(queue, detour) }
    }

    /// # Safety
    /// As [`start`](Self::start).
    unsafe fn start_through<M: Mode>(
        &self,
        queue: &Queue<M>,
        detour: Result<Option<Detour>>,
    ) -> Result<Pending> {
        let detour = detour?;
        let host = detour.as_ref().map_or(self.host.memory, Detour::memory);
        // SAFETY: the slice is borrowed, and the detour kept, until the command has ended.
        let event = unsafe { self.start_part(queue, [0; 3], host) }?;
        Ok(Pending::new(event, detour))
    }

    /// Enqueues the box like `host` at `origin`. After an error, nothing is using `host`.
    ///
    /// # Safety
    /// That box is inside the job's, and `host` is valid until the event has ended.
    pub(super) unsafe fn start_part<M: Mode>(
        &self,
        queue: &Queue<M>,
        origin: [usize; 3],
        host: Placement,
    ) -> Result<Event> {
        // SAFETY: the caller vouches for both sides.
        unsafe {
            (self.start_whole(queue, origin, host))
                .or_else(|error| self.start_in_pieces(queue, error, origin, host))
        }
    }

    /// # Safety
    /// As [`start_part`](Self::start_part).
    unsafe fn start_whole<M: Mode>(
        &self,
        queue: &Queue<M>,
        origin: [usize; 3],
        host: Placement,
    ) -> Result<Event> {
        // SAFETY: the caller vouches for both sides.
        queue.enqueue_with_event(self.label, &[self.usage], |slot| unsafe {
            self.enqueue(slot, origin, host)
        })
    }

    /// # Safety
    /// As [`start_part`](Self::start_part).
    #[cold]
    unsafe fn start_in_pieces<M: Mode>(
        &self,
        queue: &Queue<M>,
        refusal: Error,
        origin: [usize; 3],
        host: Placement,
    ) -> Result<Event> {
        let mut started = Vec::new();
        let whole = pieces::enqueue(queue, refusal, host.layout, &mut |queue, piece| {
            let origin = [0, 1, 2].map(|axis| origin[axis] + piece.origin[axis]);
            // SAFETY: the piece is inside the caller's box, and is waited for after an error.
            started.push(unsafe { self.start_whole(queue, origin, host.part(piece)) }?);
            Ok(())
        });
        whole.inspect_err(|_| started.iter().for_each(|piece| _ = piece.settle_or_abort()))
    }
}
