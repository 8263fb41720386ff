//! The sub-buffers that kernels are given for views, kept with their parent.
//!
//! Finding one takes no lock: a launch pins its slot, and a pinned slot is never given to another
//! range. When all slots are taken, the one that was used longest ago is.

use std::{
    iter,
    ops::Range,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{
            AtomicPtr, AtomicUsize,
            Ordering::{Relaxed, Release, SeqCst},
        },
    },
    time::Duration,
};

use cl_core::{
    Owned, call,
    cl_sys::{_cl_mem, CL_BUFFER_CREATE_TYPE_REGION, cl_buffer_region, cl_mem},
    info,
};

use super::Memory;
use crate::{Error, Result, context::ContextCore, util::lock, worker::poll_until};

/// How many sub-buffers a buffer keeps, unless more are pinned at once.
const SLOTS: usize = 64;
/// How many evicted sub-buffers are freed together, where that needs a pause of all enqueues.
const BATCH: usize = 16;
/// How long a pause may last for each of them. So the more pile up, the surer they are to go.
const PATIENCE: Duration = Duration::from_micros(50);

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
    context: Arc<ContextCore>,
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
}

/// Sub-buffers that wait for a moment when freeing them cannot crash the driver.
#[derive(Default)]
struct Evicted {
    handles: Vec<Owned<cl_mem>>,
    /// How many the last attempt left.
    left: usize,
}

impl Memory {
    /// Returns a sub-buffer for `bytes`, which are some of this buffer's and start aligned.
    #[inline]
    pub(super) fn sub_buffer(&self, bytes: Range<usize>) -> Result<KernelHandle<'_>> {
        let kept = (self.sub_buffers).get_or_init(|| Box::new(SubBuffers::new(self.context())));
        kept.find(&bytes)
            .map_or_else(|| kept.add(self.raw(), bytes), Ok)
    }
}

impl SubBuffers {
    fn new(context: &Arc<ContextCore>) -> Self {
        Self {
            first: Page::new(),
            created: AtomicUsize::new(0),
            evicted: Mutex::default(),
            context: context.clone(),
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
    fn add(&self, buffer: cl_mem, bytes: Range<usize>) -> Result<KernelHandle<'_>> {
        let mut evicted = lock(&self.evicted);
        if let Some(found) = self.find(&bytes) {
            return Ok(found);
        }
        let created = self.create(buffer, &bytes)?.into_raw();
        let slot = self.first.vacate();
        let old = slot.handle.swap(created, Relaxed);
        let mut handle = slot.pin(self.created.fetch_add(1, Relaxed) + 1);
        handle.raw = created;
        slot.start.store(bytes.start, SeqCst);
        slot.end.store(bytes.end, SeqCst);
        if !old.is_null() {
            // SAFETY: the slot owned this reference, and no launch has it pinned.
            evicted.free(unsafe { Owned::from_raw(old) }, &self.context);
        }
        Ok(handle)
    }

    #[doc(alias = "clCreateSubBuffer")]
    fn create(&self, buffer: cl_mem, bytes: &Range<usize>) -> Result<Owned<cl_mem>> {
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
        let created = self.context.retry_after_trim(|| {
            let (_entered, region) = (self.context.enqueues.enter(), &raw const region);
            // SAFETY: the parent is live, and the region is the structure that the type names.
            unsafe {
                call::create_sub_buffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, region.cast())
            }
        });
        created.map_err(|error| Error::from(error).with_detail(format_args!("bytes {bytes:?}")))
    }
}

impl Drop for SubBuffers {
    /// The buffer is going, so no thread is enqueueing a command on it.
    fn drop(&mut self) {
        let mut handles = std::mem::take(&mut lock(&self.evicted).handles);
        let slots = self.pages().flat_map(|page| &page.slots);
        let kept = slots.map(|slot| slot.handle.load(Relaxed));
        // SAFETY: each slot that is not empty owns a reference.
        handles
            .extend((kept.filter(|raw| !raw.is_null())).map(|raw| unsafe { Owned::from_raw(raw) }));
        self.context.release(handles);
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
        // Either the second look sees the slot being vacated, or `vacate` sees the pin.
        let mut pinned = slot.pin(now);
        slot.holds(bytes).then(|| {
            pinned.raw = slot.handle.load(Relaxed);
            pinned
        })
    }

    /// Returns a slot that no launch has pinned or can find. The caller holds the lock.
    fn vacate(&self) -> &Slot {
        loop {
            let unpinned = self.slots.iter().filter(|it| it.pins.load(SeqCst) == 0);
            let Some(slot) = unpinned.min_by_key(|it| it.used.load(Relaxed)) else {
                return self.next.get_or_init(|| Box::new(Self::new())).vacate();
            };
            let end = slot.end.swap(0, SeqCst);
            if slot.pins.load(SeqCst) == 0 {
                return slot;
            }
            slot.end.store(end, SeqCst);
        }
    }
}

impl Slot {
    #[inline]
    fn holds(&self, bytes: &Range<usize>) -> bool {
        self.end.load(SeqCst) == bytes.end && self.start.load(SeqCst) == bytes.start
    }

    /// The caller sets the handle, once it knows that the slot holds its range.
    #[inline]
    fn pin(&self, now: usize) -> KernelHandle<'_> {
        self.pins.fetch_add(1, SeqCst);
        self.used.store(now, Relaxed);
        KernelHandle {
            raw: std::ptr::null_mut(),
            pin: Some(&self.pins),
        }
    }
}

impl Evicted {
    /// Releases a sub-buffer whose parent other threads may be using.
    ///
    /// Where that races with their enqueues, those are paused. The reference must also be the last,
    /// or else PoCL would free the sub-buffer on a thread of its own, when a command ends.
    fn free(&mut self, handle: Owned<cl_mem>, context: &ContextCore) {
        if !context.quirks.sub_buffer_release_races {
            return context.release(handle);
        }
        if context.waits_on_user_event() {
            // A second reference keeps it for as long as releases are held back.
            // SAFETY: `handle` keeps the object alive.
            context.release(unsafe { Owned::from_raw_retained(handle.as_raw()) }.ok());
        }
        self.handles.push(handle);
        let count = self.handles.len();
        if count < BATCH.max(2 * self.left) {
            return;
        }
        // SAFETY: the handle keeps its object alive.
        let references = |it: &Owned<cl_mem>| unsafe { info::mem::reference_count(it.as_raw()) };
        let patience = PATIENCE.saturating_mul(count as u32);
        context.enqueues.pause(patience, || {
            // On PoCL every command on the parent holds them all, so the latest must end first.
            poll_until(patience, || {
                self.handles.retain(|it| !matches!(references(it), Ok(1)));
                self.handles.len() <= count / 2
            });
        });
        self.left = self.handles.len();
    }
}
