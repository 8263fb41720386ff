//! Memory that has the same addresses on the host and on devices: SVM and USM.

mod allocation;
mod commands;
mod guard;
mod kind;
mod link;
mod query;
mod ranges;
mod raw_use;
mod view;

use std::{any::type_name, fmt, marker::PhantomData, ops::RangeBounds, sync::Arc};

pub(crate) use allocation::Allocation;
use bytemuck::Pod;
pub use guard::{SharedGuard, SharedGuardMut};
pub use kind::SharedKind;
pub use link::SharedPtr;
pub use query::AllocationInfo;
pub(crate) use ranges::is_in_mapping;
pub use raw_use::RawShared;
pub use view::{AsShared, AsSharedMut, SharedView, SharedViewMut};

use crate::{Context, Error, Queue, Result, ViewMut, queue::Access, util::at_most};

/// An array of `T` whose addresses mean the same to the host and to kernels, so that it can hold
/// [pointers](SharedPtr).
///
/// Like a [`Buffer`](crate::Buffer) it has one owner, is ordered across queues, and may be dropped
/// while commands use it: it is freed once they have all ended. The host touches it only through a
/// transfer or a [guard](Queue::map_shared).
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }";
/// let mut twice = Program::build(&context, source)?.kernel("twice")?;
/// let mut numbers = Shared::from_slice(&queue, SharedKind::CoarseSvm, &[1, 2, 3])?;
/// // SAFETY: three work-items touch three elements.
/// unsafe { twice.launch(&queue, 3, (&mut numbers,))? };
/// assert_eq!(*queue.map_shared(&numbers)?, [2, 4, 6]);
/// # Ok::<(), Error>(())
/// ```
#[doc(
    alias = "SVM",
    alias = "USM",
    alias = "clSVMFree",
    alias = "clMemFreeINTEL"
)]
pub struct Shared<T> {
    pub(crate) memory: Arc<Allocation>,
    len: usize,
    element: PhantomData<fn() -> T>,
}

impl<T: Pod> Shared<T> {
    /// Allocates `len` zeros. Device and shared USM belong to the queue's device.
    ///
    /// # Errors
    /// Fails if the queue's device lacks the kind, or, for SVM and host USM, any device of the
    /// context does; if the size is over the devices' limit; or if the driver refuses.
    #[doc(
        alias = "clSVMAlloc",
        alias = "clHostMemAllocINTEL",
        alias = "clDeviceMemAllocINTEL",
        alias = "clSharedMemAllocINTEL"
    )]
    pub fn zeroed(queue: &Queue, kind: SharedKind, len: usize) -> Result<Self> {
        let mut this = Self::uninit(queue, kind, len)?;
        queue.fill_shared(&mut this, T::zeroed())?;
        queue.core.fence()?;
        Ok(this)
    }

    /// The caller writes every element before it hands the memory out.
    pub(crate) fn uninit(queue: &Queue, kind: SharedKind, len: usize) -> Result<Self> {
        Ok(Self::new(Allocation::new::<T>(queue, kind, len)?, len))
    }

    /// Adopts an allocation, which it will free unless [`into_raw`](Self::into_raw) gives it back.
    /// Commands on it, of any queue, come after the work that is pending on `queue`. After an error
    /// the caller still owns it.
    ///
    /// # Errors
    /// Fails if the devices lack the kind, the address is null or does not suit a `T`, or a command
    /// of the queue would be [refused](crate#why-commands-fail).
    ///
    /// # Safety
    /// `raw` is the start of an allocation of this kind, made for the queue's context and device,
    /// and holds `len` elements. Every pending command that uses it is on `queue`, and once those
    /// have run it is initialised and not mapped. Nothing else uses or frees it from now on.
    pub unsafe fn from_raw(
        queue: &Queue,
        kind: SharedKind,
        raw: *mut T,
        len: usize,
    ) -> Result<Self> {
        let bytes = at_most(
            "the allocation's size in bytes",
            len as u128 * size_of::<T>() as u128,
            isize::MAX as u64,
        )?;
        if !raw.is_aligned() {
            return Err(Error::invalid(format!(
                "{raw:?} is not aligned for `{}`",
                type_name::<T>()
            )));
        }
        let memory = Allocation::describe(queue, kind)?;
        queue.order(&[memory.usage(&queue.core, Access::Write)?])?;
        queue.core.fence()?;
        let memory = memory.own::<T>(raw.cast(), bytes as usize)?;
        Ok(Self::new(memory, len))
    }
}

impl<T> Shared<T> {
    fn new(memory: Allocation, len: usize) -> Self {
        Self {
            memory: Arc::new(memory),
            len,
            element: PhantomData,
        }
    }

    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Returns the kind of memory.
    pub fn kind(&self) -> SharedKind {
        self.memory.kind()
    }

    /// Returns the context.
    pub fn context(&self) -> Context {
        self.memory.context().public()
    }

    /// Borrows a range of elements for reading.
    ///
    /// # Errors
    /// Fails if the range does not lie within the allocation.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<SharedView<'_, T>> {
        self.as_shared().slice(range)
    }

    /// Borrows a range of elements for writing.
    ///
    /// # Errors
    /// Fails if the range does not lie within the allocation.
    pub fn slice_mut(&mut self, range: impl RangeBounds<usize>) -> Result<SharedViewMut<'_, T>> {
        self.slice(range).map(ViewMut)
    }

    /// Returns the address of the first element.
    ///
    /// Work that is done through it is not ordered or checked by this crate: see
    /// [`Queue::raw_read`].
    pub fn as_raw(&self) -> *mut T {
        self.memory.at(0).cast()
    }

    /// Hands the allocation over to the caller, who keeps its context alive, and frees it after
    /// the commands that have been enqueued.
    #[must_use = "the memory leaks unless it is freed"]
    pub fn into_raw(self) -> *mut T {
        self.memory.disown();
        self.as_raw()
    }
}

impl<T> AsShared<T> for Shared<T> {
    #[inline]
    fn as_shared(&self) -> SharedView<'_, T> {
        SharedView::whole(&self.memory, self.len)
    }
}

impl<T> AsSharedMut<T> for Shared<T> {
    #[inline]
    fn as_shared_mut(&mut self) -> SharedViewMut<'_, T> {
        ViewMut(self.as_shared())
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct(&format!("Shared<{}>", type_name::<T>()))
            .field("kind", &self.kind())
            .field("raw", &self.as_raw())
            .field("len", &self.len)
            .finish()
    }
}
