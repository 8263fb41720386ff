//! The sub-buffers that kernels are given for views, kept with their parent.
//!
//! Finding one takes no lock: a launch pins its slot, and a pinned slot is never given to another
//! range. When all slots are taken, the one that was used longest ago is.

use std::{
    iter,
    ops::Range,
    ptr,
    sync::{
        Mutex, OnceLock,
        atomic::{
            AtomicBool, AtomicPtr, AtomicUsize,
            Ordering::{Relaxed, Release, SeqCst},
        },
    },
};

use cl_core::{
    Owned, call,
    cl_sys::{_cl_mem, CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region, cl_mem},
    info,
};

use super::{
    Memory,
    evicted::{Evicted, SubBuffer},
};
use crate::{Error, Result, util::lock};

/// How many sub-buffers a buffer keeps, unless more are pinned at once.
pub(super) const SLOTS: usize = 64;

/// The handle that stands for a view. It is valid until this is dropped.
pub(crate) struct KernelHandle<'a> {
    raw: cl_mem,
    pin: Option<&'a AtomicUsize>,
}

impl KernelHandle<'_> {
    /// Wraps a buffer's own handle.
    #[inline(always)]
    pub(super) fn unpinned(raw: cl_mem) -> Self {
        Self { raw, pin: None }
    }

    #[inline(always)]
    pub(crate) fn raw(&self) -> cl_mem {
        self.raw
    }

    /// Whether it must be held until the driver has been given the command.
    #[inline(always)]
    pub(crate) fn is_pinned(&self) -> bool {
        self.pin.is_some()
    }
}

impl Drop for KernelHandle<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if let Some(pins) = self.pin {
            pins.fetch_sub(1, Release);
        }
    }
}

pub(super) struct SubBuffers {
    first: Page,
    /// Counts the sub-buffers created, which is the clock of [`Slot::used`].
    created: AtomicUsize,
    /// Its lock is held to change any slot.
    evicted: Mutex<Evicted>,
    /// A copy of [`Evicted::must_unwind`].
    must_unwind: AtomicBool,
}

struct Page {
    slots: [Slot; SLOTS],
    /// The slot that was found last, where the next search begins.
    latest: AtomicUsize,
    next: OnceLock<Box<Page>>,
}

#[derive(Default)]
struct Slot {
    start: AtomicUsize,
    /// Stored last, and 0 while the slot is empty or changing.
    end: AtomicUsize,
    /// Owns a reference, unless it is null.
    handle: AtomicPtr<_cl_mem>,
    pins: AtomicUsize,
    used: AtomicUsize,
    /// As [`SubBuffer::number`].
    number: AtomicUsize,
}

/// A launch holds the slot.
struct Pinned;

impl Memory {
    /// Returns a sub-buffer for `bytes`, which are some of this buffer's and start aligned.
    #[inline]
    pub(super) fn sub_buffer(&self, bytes: Range<usize>) -> Result<KernelHandle<'_>> {
        let kept = (self.sub_buffers).get_or_init(|| Box::new(SubBuffers::new()));
        // Before the search, since a pin keeps all the older ones alive.
        if kept.must_unwind.load(Relaxed) {
            kept.unwind(self);
        }
        kept.find(&bytes).map_or_else(|| kept.add(self, bytes), Ok)
    }
}

impl Drop for Memory {
    /// No thread is enqueueing a command on it, and its own handle goes after this.
    fn drop(&mut self) {
        if let Some(kept) = self.sub_buffers.get() {
            let mut evicted = lock(&kept.evicted);
            kept.evict_all(&mut evicted);
            evicted.free_with(self);
        }
    }
}

impl SubBuffers {
    fn new() -> Self {
        Self {
            first: Page::new(),
            created: AtomicUsize::new(0),
            evicted: Mutex::default(),
            must_unwind: AtomicBool::new(false),
        }
    }

    fn pages(&self) -> impl Iterator<Item = &Page> {
        iter::successors(Some(&self.first), |page| page.next.get().map(|it| &**it))
    }

    #[inline]
    fn find(&self, bytes: &Range<usize>) -> Option<KernelHandle<'_>> {
        let now = self.created.load(Relaxed);
        self.pages().find_map(|page| page.find(bytes, now))
    }

    #[cold]
    fn add(&self, buffer: &Memory, bytes: Range<usize>) -> Result<KernelHandle<'_>> {
        let mut evicted = lock(&self.evicted);
        if let Some(found) = self.find(&bytes) {
            return Ok(found);
        }
        let created = Self::create(buffer, &bytes)?.into_raw();
        let ((slot, old), number) = (self.first.vacate(), self.created.fetch_add(1, Relaxed) + 1);
        slot.handle.store(created, Relaxed);
        slot.number.store(number, Relaxed);
        let mut handle = slot.pin(number);
        handle.raw = created;
        slot.start.store(bytes.start, SeqCst);
        slot.end.store(bytes.end, SeqCst);
        if let Some(old) = old {
            evicted.free(old, buffer.context());
            self.must_unwind
                .store(evicted.must_unwind(buffer.context()), Relaxed);
        }
        Ok(handle)
    }

    #[cold]
    fn unwind(&self, buffer: &Memory) {
        let mut evicted = lock(&self.evicted);
        evicted.unwind(buffer, |evicted| self.evict_all(evicted));
        self.must_unwind
            .store(evicted.must_unwind(buffer.context()), Relaxed);
    }

    /// Empties the slots that it can, and returns the highest number among the rest, or 0.
    fn evict_all(&self, evicted: &mut Evicted) -> usize {
        let mut newest_left = 0;
        for slot in self.pages().flat_map(|page| &page.slots) {
            match slot.empty() {
                Ok(old) => evicted.waiting.extend(old),
                Err(Pinned) => newest_left = newest_left.max(slot.number.load(Relaxed)),
            }
        }
        newest_left
    }

    #[doc(alias = "clCreateSubBuffer")]
    fn create(buffer: &Memory, bytes: &Range<usize>) -> Result<Owned<cl_mem>> {
        let (context, buffer) = (buffer.context(), buffer.raw());
        // An adopted buffer may itself be a sub-buffer, and those cannot be nested.
        // SAFETY: the caller borrows the buffer.
        let (parent, base) = unsafe {
            (
                info::mem::associated_memobject(buffer)?,
                info::mem::offset(buffer)?,
            )
        };
        let parent = if parent.is_null() { buffer } else { parent };
        let region = cl_buffer_region {
            origin: base + bytes.start,
            size: bytes.len(),
        };
        let created = context.retry_after_trim(|| {
            let _turn = match context.quirks.enqueues_race_on_sub_buffers {
                true => context.enqueues.make_serial(),
                false => context.enqueues.take_turn(),
            };
            let region = &raw const region;
            // SAFETY: the parent is live, and the region is the structure that the type names.
            unsafe {
                call::create_sub_buffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, region.cast())
            }
        });
        created.map_err(|error| Error::from(error).with_detail(format_args!("bytes {bytes:?}")))
    }
}

impl Page {
    fn new() -> Self {
        Self {
            slots: std::array::from_fn(|_| Slot::default()),
            latest: AtomicUsize::new(0),
            next: OnceLock::new(),
        }
    }

    #[inline]
    fn find(&self, bytes: &Range<usize>, now: usize) -> Option<KernelHandle<'_>> {
        let latest = self.latest.load(Relaxed);
        let mut indices = (latest..latest + SLOTS).map(|index| index % SLOTS);
        let index = indices.find(|&index| self.slots[index].holds(bytes))?;
        self.latest.store(index, Relaxed);
        let slot = &self.slots[index];
        // Either the second look sees the slot being vacated, or `empty` sees the pin.
        let mut pinned = slot.pin(now);
        slot.holds(bytes).then(|| {
            pinned.raw = slot.handle.load(Relaxed);
            pinned
        })
    }

    /// Returns an empty slot, and what it held. The caller holds the lock.
    fn vacate(&self) -> (&Slot, Option<SubBuffer>) {
        loop {
            let unpinned = self.slots.iter().filter(|it| it.pins.load(SeqCst) == 0);
            let Some(slot) = unpinned.min_by_key(|it| it.used.load(Relaxed)) else {
                return self.next.get_or_init(|| Box::new(Self::new())).vacate();
            };
            if let Ok(old) = slot.empty() {
                return (slot, old);
            }
        }
    }
}

impl Slot {
    #[inline]
    fn holds(&self, bytes: &Range<usize>) -> bool {
        self.end.load(SeqCst) == bytes.end && self.start.load(SeqCst) == bytes.start
    }

    /// Takes out what it holds, which no launch can find from then on. The caller holds the lock.
    fn empty(&self) -> Result<Option<SubBuffer>, Pinned> {
        let end = self.end.swap(0, SeqCst);
        if self.pins.load(SeqCst) != 0 {
            self.end.store(end, SeqCst);
            return Err(Pinned);
        }
        self.used.store(0, Relaxed);
        let raw = self.handle.swap(ptr::null_mut(), Relaxed);
        Ok((!raw.is_null()).then(|| SubBuffer {
            // SAFETY: the slot owned this reference, and no launch has it pinned.
            handle: unsafe { Owned::from_raw(raw) },
            bytes: self.start.load(Relaxed)..end,
            number: self.number.load(Relaxed),
        }))
    }

    /// The caller sets the handle, once it knows that the slot holds its range.
    #[inline]
    fn pin(&self, now: usize) -> KernelHandle<'_> {
        self.pins.fetch_add(1, SeqCst);
        self.used.store(now, Relaxed);
        KernelHandle {
            raw: ptr::null_mut(),
            pin: Some(&self.pins),
        }
    }
}
