//! The host's access to a part of a buffer, an image or shared memory. Every guard holds one.

use std::{
    ffi::c_void,
    ops::Range,
    ptr::{self, NonNull},
    sync::{Arc, Weak, atomic::AtomicPtr},
};

use cl_core::{
    Events, Owned, Status, call,
    cl_sys::{cl_command_queue, cl_mem},
    types::MapFlags,
};

use super::{KernelHandle, Memory, ReadMaps};
use crate::{
    Error, Event, Mode, Queue, Result,
    geometry::Layout,
    queue::{Access, QueueCore, Slot, Tracker, Use, mark},
    util::report,
};

/// Where the host finds a box of memory.
#[derive(Clone, Copy)]
pub(crate) struct Placement {
    pub(crate) address: *mut c_void,
    pub(crate) layout: Layout,
}

// SAFETY: the address is only a value here.
unsafe impl Send for Placement {}
// SAFETY: as above.
unsafe impl Sync for Placement {}

impl Placement {
    pub(crate) fn nowhere() -> Self {
        Self {
            address: ptr::null_mut(),
            layout: Layout::packed(0, [0; 3]),
        }
    }
}

/// A box that lies inside its memory and is not empty, with the driver's calls for it.
pub(crate) trait Mappable {
    /// The memory object, or null for shared memory.
    fn object(&self) -> cl_mem;

    /// Its first element, and its size with no padding. One corner has one address on the host.
    fn extent(&self) -> ([usize; 3], Layout);

    /// Enqueues the map.
    fn map(&self, slot: Slot<'_>, flags: MapFlags) -> cl_core::Result<Placement>;

    /// Enqueues a read of the box, with no padding.
    ///
    /// # Safety
    /// `host` is valid for that many bytes until the command has ended.
    unsafe fn read(&self, slot: Slot<'_>, host: *mut c_void) -> cl_core::Result<()>;
}

/// The flags of a guard's map.
pub(crate) fn map_flags(access: Access) -> MapFlags {
    match access {
        Access::Read => MapFlags::READ,
        Access::Write => MapFlags::READ | MapFlags::WRITE,
    }
}

impl<M: Mode> Queue<M> {
    /// Returns the event of a marker that starts when a command with this use would.
    pub(crate) fn mark_use(&self, label: &str, usage: Use<'_>) -> Result<Event> {
        self.enqueue_with_event(label, &[usage], mark)
    }
}

/// Keeps conflicting commands off the memory until it ends, at the latest when it is dropped.
pub(crate) struct Mapping<'a> {
    queue: Queue,
    tracker: &'a Tracker,
    usage: Use<'a>,
    /// The bytes that it has reserved, until it ends.
    bytes: Option<Range<usize>>,
    hold: Hold<'a>,
    pub(crate) placement: Placement,
    /// The sub-buffer that was mapped in its parent's place.
    sub_buffer: Option<KernelHandle<'a>>,
    /// The buffer or the shared memory, for a [`LateUnmap`] to keep.
    pub(crate) owner: Option<Weak<dyn Send + Sync>>,
}

/// What ending it takes.
enum Hold<'a> {
    Nothing,
    /// An unmap of this object and address.
    Own(cl_mem, *mut c_void),
    /// The same, if no other reader shares the mapping of this corner.
    Joint(cl_mem, &'a ReadMaps, [usize; 3]),
    Copy(#[expect(dead_code, reason = "owns the memory")] Vec<Aligned>),
}

/// Memory with the alignment that drivers give a buffer.
#[repr(align(128))]
struct Aligned(#[expect(dead_code, reason = "gives the size")] [u8; 128]);

// SAFETY: the addresses and handles are only values here, and any thread may enqueue the unmap.
unsafe impl Send for Mapping<'_> {}
// SAFETY: a shared reference can only read the address.
unsafe impl Sync for Mapping<'_> {}

impl<'a> Mapping<'a> {
    /// Maps some bytes of a buffer with `flags`, whatever the access of `usage`.
    pub(crate) fn of_buffer<M: Mode>(
        queue: &Queue<M>,
        memory: &'a Arc<Memory>,
        usage: Use<'a>,
        flags: MapFlags,
        bytes: Range<usize>,
    ) -> Result<Self> {
        memory.check_map(flags)?;
        let mut this = Self::reserve(queue, &memory.tracker, usage, bytes.clone())?;
        this.owner = Some(Arc::downgrade(memory) as _);
        let range = BufferRange(memory.raw(), bytes.clone());
        match this.map(queue, &memory.read_maps, &range, flags) {
            // Intel's GPU driver takes a map that ends where another starts for an overlap. It keeps
            // a sub-buffer's maps apart from its parent's.
            Err(error)
                if error.status() == Some(Status::CL_INVALID_OPERATION)
                    && memory.context().quirks.refuses_adjacent_maps
                    && usage.access() == Access::Write =>
            {
                let lead = bytes.start % memory.context().sub_buffer_alignment;
                let sub_buffer = memory.sub_buffer(bytes.start - lead..bytes.end)?;
                let range = BufferRange(sub_buffer.raw(), lead..lead + bytes.len());
                this.sub_buffer = Some(sub_buffer);
                this.map(queue, &memory.read_maps, &range, flags)
            }
            outcome => outcome,
        }?;
        Ok(this)
    }

    /// Reserves `bytes` for the host. The caller goes on to [`map`](Self::map) or
    /// [`copy`](Self::copy), or else waits and sets the placement.
    pub(crate) fn reserve<M: Mode>(
        queue: &Queue<M>,
        tracker: &'a Tracker,
        usage: Use<'a>,
        bytes: Range<usize>,
    ) -> Result<Self> {
        tracker.begin_map(bytes.clone(), usage.access())?;
        Ok(Self {
            queue: queue.plain(),
            tracker,
            usage: usage.mapping(),
            bytes: Some(bytes),
            hold: Hold::Nothing,
            placement: Placement::nowhere(),
            sub_buffer: None,
            owner: None,
        })
    }

    /// Maps `target`, and waits for that. If only the wait fails, dropping `self` unmaps.
    pub(crate) fn map<M: Mode>(
        &mut self,
        queue: &Queue<M>,
        read_maps: &'a ReadMaps,
        target: &impl Mappable,
        flags: MapFlags,
    ) -> Result<()> {
        if self.usage.access() == Access::Write {
            let map = |slot: Slot<'_>| {
                self.placement = target.map(slot, flags)?;
                self.hold = Hold::Own(target.object(), self.placement.address);
                Ok(())
            };
            return queue.enqueue_blocking("map", &[self.usage], map).map(drop);
        }
        let bytes = self.bytes.as_mut().expect("it has not ended");
        let Some((placement, events)) = read_maps.join(queue, self.usage, target, bytes)? else {
            return self.copy(queue, target);
        };
        self.placement = placement;
        self.hold = Hold::Joint(target.object(), read_maps, target.extent().0);
        events.into_iter().flatten().try_for_each(|it| it.wait())
    }

    /// Reads `target` into memory of its own, for a reader that cannot have it in place.
    pub(crate) fn copy<M: Mode>(&mut self, queue: &Queue<M>, target: &impl Mappable) -> Result<()> {
        let (mut copy, (_, layout)) = (Vec::<Aligned>::new(), target.extent());
        let bytes = layout.bytes();
        (copy.try_reserve_exact(bytes.div_ceil(size_of::<Aligned>()))).map_err(|error| {
            Error::host_resources(format!("{bytes} bytes for a guard: {error}"))
        })?;
        let address = copy.as_mut_ptr().cast();
        (self.hold, self.placement) = (Hold::Copy(copy), Placement { address, layout });
        // SAFETY: the copy has the size, and the call returns after the command.
        let read = |slot: Slot<'_>| unsafe { target.read(slot, address) };
        queue.enqueue_blocking("map", &[self.usage], read).map(drop)
    }

    /// Returns the address of the first element, if it suits a `T`.
    pub(crate) fn address<T>(&self) -> Result<NonNull<T>> {
        let (address, alignment) = (self.placement.address, align_of::<T>());
        NonNull::new(address.cast::<T>())
            .filter(|address| address.is_aligned())
            .ok_or_else(|| {
                Error::invalid(format!(
                    "the driver mapped at {address:?}, not at a multiple of {alignment} bytes"
                ))
            })
    }

    /// Unmaps. If that fails the memory stays reserved, since its contents are then unknown.
    pub(crate) fn end(&mut self) -> Result<()> {
        let Some(bytes) = self.bytes.take() else {
            return Ok(());
        };
        // SAFETY: the address is a mapping of this memory that nothing refers to any more.
        let unmap = |slot: Slot<'_>, object, address| unsafe {
            enqueue_unmap(slot.queue, object, address, slot.events)
        };
        let (queue, uses) = (&self.queue, [self.usage]);
        match self.hold {
            Hold::Nothing | Hold::Copy(_) => {}
            Hold::Own(object, address) => {
                (queue.enqueue("unmap", &uses, |slot| unmap(slot, object, address)))
                    .inspect_err(|_| self.unmap_if_poisoned(object, address))?;
                queue.core.fence()?;
            }
            Hold::Joint(object, read_maps, corner) => {
                read_maps.leave(corner, |address| {
                    (queue.enqueue_with_event("unmap", &uses, |slot| unmap(slot, object, address)))
                        .inspect_err(|_| self.unmap_if_poisoned(object, address))
                })?;
                queue.core.fence()?;
            }
        }
        self.tracker.end_map(bytes, self.usage.access());
        Ok(())
    }

    /// A poisoned context refuses the unmap, but PoCL and Intel's runtime never free memory that is
    /// mapped, nor its context. So it goes straight to the driver, once the queues are idle.
    fn unmap_if_poisoned(&self, object: cl_mem, address: *mut c_void) {
        if self.queue.core.context().check().is_ok() {
            return;
        }
        // SAFETY: the mapping borrows the object.
        let object = (!object.is_null()).then(|| unsafe { Owned::from_raw_retained(object) });
        let outcome = object.transpose().map(|object| {
            self.tracker.drop_when_idle(LateUnmap {
                queue: self.queue.core.clone(),
                object,
                address: AtomicPtr::new(address),
                _owner: self.owner.as_ref().and_then(Weak::upgrade),
            })
        });
        report("unmapping", outcome.map_err(Error::from));
    }
}

impl Drop for Mapping<'_> {
    fn drop(&mut self) {
        let ended = self.end();
        // A poisoned context tells its users so itself.
        if self.queue.core.context().check().is_ok() {
            report("unmapping", ended);
        }
    }
}

/// Keeps mapped memory alive, and unmaps it when dropped.
struct LateUnmap {
    queue: Arc<QueueCore>,
    object: Option<Owned<cl_mem>>,
    address: AtomicPtr<c_void>,
    /// Shared memory has no handle, and a buffer's sub-buffers must not be freed during the call.
    _owner: Option<Arc<dyn Send + Sync>>,
}

impl Drop for LateUnmap {
    fn drop(&mut self) {
        let object = (self.object.as_ref()).map_or(ptr::null_mut(), Owned::as_raw);
        let (queue, address) = (self.queue.raw(), *self.address.get_mut());
        let turn = self.queue.context().enqueues.take_turn();
        // Some drivers have forgotten a mapping whose command failed, and refuse this.
        // SAFETY: the memory is live, and nothing refers to the mapping any more.
        let unmapped = unsafe { enqueue_unmap(queue, object, address, Events::default()) };
        // The hook may use the context.
        drop(turn);
        if unmapped.is_ok() {
            report("unmapping", self.queue.flush());
        }
    }
}

/// # Safety
/// The handles are live, and `address` is an unused mapping of `object`, or of SVM if that is null.
unsafe fn enqueue_unmap(
    queue: cl_command_queue,
    object: cl_mem,
    address: *mut c_void,
    events: Events<'_>,
) -> cl_core::Result<()> {
    // SAFETY: the caller vouches for all of it.
    unsafe {
        if object.is_null() {
            call::enqueue_svm_unmap(queue, address, events)
        } else {
            call::enqueue_unmap_mem_object(queue, object, address, events)
        }
    }
}

/// Some bytes inside a live buffer.
struct BufferRange(cl_mem, Range<usize>);

impl Mappable for BufferRange {
    fn object(&self) -> cl_mem {
        self.0
    }

    fn extent(&self) -> ([usize; 3], Layout) {
        let layout = Layout::packed(1, [self.1.len(), 1, 1]);
        ([self.1.start, 0, 0], layout)
    }

    fn map(&self, slot: Slot<'_>, flags: MapFlags) -> cl_core::Result<Placement> {
        let (flags, start, len) = (flags.bits(), self.1.start, self.1.len());
        // SAFETY: the range is inside the live buffer.
        let address = unsafe {
            call::enqueue_map_buffer(
                slot.queue,
                self.0,
                slot.blocking,
                flags,
                start,
                len,
                slot.events,
            )
        }?;
        let layout = self.extent().1;
        Ok(Placement { address, layout })
    }

    unsafe fn read(&self, slot: Slot<'_>, host: *mut c_void) -> cl_core::Result<()> {
        let (start, len) = (self.1.start, self.1.len());
        // SAFETY: the range is inside the live buffer, and the caller vouches for `host`.
        unsafe {
            call::enqueue_read_buffer(
                slot.queue,
                self.0,
                slot.blocking,
                start,
                len,
                host,
                slot.events,
            )
        }
    }
}
