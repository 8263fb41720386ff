//! Memory that another API owns, and the guard through which OpenCL uses it.

use std::{fmt, ops::Deref, sync::Arc};

use super::owner::{ForeignApi, Owner};
use crate::{
    AsRegion, AsRegionMut, AsView, AsViewMut, Buffer, ClMem, Event, Image, Mode, Queue, Region,
    RegionMut, Result, UntypedImage, View, ViewMut,
    memory::{Memory, Sealed},
    queue::{Access, Ending, QueueCore, Slot, Use, expect_event},
    util::report,
};

/// A [`Buffer`], an [`Image`] or an [`UntypedImage`] whose memory belongs to GL, Direct3D or another API.
///
/// Commands reach it only through the guard that [`Queue::acquire`] returns. If that guard is
/// forgotten, the object is released by the next acquire, or when this is dropped.
///
/// ```
/// # use cl_hl::*;
/// /// Clears a vertex buffer between two frames.
/// fn clear(queue: &Queue, vertices: &mut Foreign<Buffer<f32>>) -> Result<()> {
///     let mut vertices = queue.acquire(vertices)?;
///     queue.fill(&mut vertices, 0.0)?;
///     vertices.release()?.wait()
/// }
/// ```
///
/// # Exclusive use
/// Whoever creates one promises that the other API keeps the memory alive and initialised, has
/// finished with it before each acquire runs, and leaves it alone until the release has ended.
#[derive(Debug)]
pub struct Foreign<T: ClMem> {
    object: T,
    state: State,
}

struct State {
    owner: Owner,
    /// The queue that has it acquired.
    holder: Option<Arc<QueueCore>>,
}

impl fmt::Debug for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.holder.is_some() {
            "acquired"
        } else {
            "released"
        })
    }
}

/// An acquired [`Foreign`] object, which commands of any queue take as the object itself.
///
/// A kernel takes `&mut guard` to write it, and `&*guard` to read it. Dropping the guard releases
/// the object and waits for that, so that the other API may go on; [`release`](Self::release)
/// does not wait.
///
/// ```
/// # use cl_hl::*;
/// fn screenshot(queue: &Queue, frame: &mut Foreign<Image<Rgba8>>) -> Result<Vec<Rgba8>> {
///     queue.read_image_to_vec(&queue.acquire(frame)?)
/// }
/// ```
#[derive(Debug)]
#[must_use = "dropping it releases the object at once"]
pub struct Acquired<'a, T: ClMem> {
    /// Never lent as `&mut T`, which could be swapped for another and kept.
    pub(super) object: &'a mut T,
    state: &'a mut State,
}

impl<T: ClMem> Foreign<T> {
    /// Takes over an object that other code made from a resource of `api`.
    ///
    /// ```
    /// # use cl_hl::{*, cl_core::cl_sys::cl_mem};
    /// /// # Safety
    /// /// `raw` is a live image made from a GL texture, and is not acquired.
    /// unsafe fn borrow(raw: cl_mem) -> Result<Foreign<Image<Rgba8>>> {
    ///     unsafe { Foreign::adopt(Image::from_raw_retained(raw)?, ForeignApi::Gl) }
    /// }
    /// ```
    ///
    /// # Errors
    /// Fails if a device of the object's context lacks that API's extension.
    ///
    /// # Safety
    /// The object was made from a resource of `api`, which allows
    /// [exclusive use](Foreign#exclusive-use). It is not acquired, and no other code has it
    /// acquired while this does.
    pub unsafe fn adopt(object: T, api: ForeignApi) -> Result<Self> {
        let owner = Owner::new(api, &object.memory().context().devices)?;
        Ok(Self::new(object, owner))
    }

    pub(super) fn new(object: T, owner: Owner) -> Self {
        let holder = None;
        let state = State { owner, holder };
        Self { object, state }
    }

    pub(super) fn owner(&self) -> &Owner {
        &self.state.owner
    }
}

impl<M: Mode> Queue<M> {
    /// Takes a shared object from its API, after the wait list, for the commands that follow.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueAcquireGLObjects")]
    #[doc(alias = "clEnqueueAcquireEGLObjectsKHR")]
    #[doc(alias = "clEnqueueAcquireExternalMemObjectsKHR")]
    #[doc(alias = "clEnqueueAcquireDX9MediaSurfacesKHR")]
    #[doc(alias = "clEnqueueAcquireD3D10ObjectsKHR")]
    #[doc(alias = "clEnqueueAcquireD3D11ObjectsKHR")]
    #[doc(alias = "clEnqueueAcquireVA_APIMediaSurfacesINTEL")]
    pub fn acquire<'a, T: ClMem>(&self, foreign: &'a mut Foreign<T>) -> Result<Acquired<'a, T>> {
        let Foreign { object, state } = foreign;
        if !state.owner.can_release() {
            return Err(self.device().unsupported("releasing a shared object"));
        }
        state.release(object.memory())?;
        let (raw, usage) = (object.get(), exclusive(object.memory()));
        let outcome = self.enqueue("acquire", &[usage], |Slot { queue, events, .. }| {
            // SAFETY: the object is live, came from this API, and is not acquired.
            unsafe { state.owner.acquire(queue, raw, events) }
                .map(|()| state.holder = Some(self.core.clone()))
        });
        let guard = Acquired { object, state };
        outcome?;
        self.core.fence()?;
        Ok(guard)
    }
}

fn exclusive(memory: &Memory) -> Use<'_> {
    Use::new(&memory.tracker, Access::Write)
}

impl State {
    /// Enqueues the release behind the commands of every queue on the object, if it is acquired.
    fn release(&mut self, memory: &Memory) -> Result<Option<Event>> {
        let Some(queue) = self.holder.clone() else {
            return Ok(None);
        };
        queue.fence()?;
        let uses = [exclusive(memory)];
        let event = queue.submit("release", &[], Ending::Event, &uses, |slot| {
            let Slot { queue, events, .. } = slot;
            // SAFETY: the object is live, came from this API, and is acquired.
            unsafe { self.owner.release(queue, memory.raw(), events) }.map(|()| self.holder = None)
        })?;
        queue.fence()?;
        queue.flush()?;
        Ok(event)
    }

    fn release_in_drop(&mut self, memory: &Memory) {
        // A poisoned context refuses the release, and tells its users so itself.
        if memory.context().check().is_ok() {
            let released = self.release(memory);
            let ended = released.and_then(|event| event.as_ref().map_or(Ok(()), Event::wait));
            report("releasing a shared object", ended);
        }
    }
}

impl<T: ClMem> Acquired<'_, T> {
    /// Hands the object back without waiting. The other API may use it once the event has ended.
    ///
    /// # Errors
    /// Fails if the command is [refused](crate#why-commands-fail).
    #[doc(alias = "clEnqueueReleaseGLObjects")]
    #[doc(alias = "clEnqueueReleaseEGLObjectsKHR")]
    #[doc(alias = "clEnqueueReleaseExternalMemObjectsKHR")]
    #[doc(alias = "clEnqueueReleaseDX9MediaSurfacesKHR")]
    #[doc(alias = "clEnqueueReleaseD3D10ObjectsKHR")]
    #[doc(alias = "clEnqueueReleaseD3D11ObjectsKHR")]
    #[doc(alias = "clEnqueueReleaseVA_APIMediaSurfacesINTEL")]
    pub fn release(self) -> Result<Event> {
        expect_event(self.state.release(self.object.memory())?)
    }
}

impl<P> Acquired<'_, Image<P>> {
    /// Borrows a box of pixels for writing.
    ///
    /// # Errors
    /// As [`Image::region`].
    pub fn region_mut<const D: usize>(
        &mut self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<RegionMut<'_, P>> {
        self.object.region_mut(origin, size)
    }
}

impl Acquired<'_, UntypedImage> {
    /// Borrows a box of pixels for writing.
    ///
    /// # Errors
    /// As [`Image::region`].
    pub fn region_mut<const D: usize>(
        &mut self,
        origin: [usize; D],
        size: [usize; D],
    ) -> Result<RegionMut<'_, u8>> {
        self.object.region_mut(origin, size)
    }
}

impl<T: ClMem> Drop for Acquired<'_, T> {
    fn drop(&mut self) {
        self.state.release_in_drop(self.object.memory());
    }
}

impl<T: ClMem> Drop for Foreign<T> {
    fn drop(&mut self) {
        self.state.release_in_drop(self.object.memory());
    }
}

impl<T: ClMem> Sealed for Foreign<T> {
    fn memory(&self) -> &Memory {
        self.object.memory()
    }
}

impl<T: ClMem> ClMem for Foreign<T> {}

impl<T: ClMem> Deref for Acquired<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object
    }
}

impl<T> AsView<T> for Acquired<'_, Buffer<T>> {
    fn as_view(&self) -> View<'_, T> {
        self.object.as_view()
    }
}

impl<T> AsViewMut<T> for Acquired<'_, Buffer<T>> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.object.as_view_mut()
    }
}

impl<P, I: ClMem + AsRegion<P>> AsRegion<P> for Acquired<'_, I> {
    fn as_region(&self) -> Region<'_, P> {
        self.object.as_region()
    }
}

impl<P, I: ClMem + AsRegionMut<P>> AsRegionMut<P> for Acquired<'_, I> {
    fn as_region_mut(&mut self) -> RegionMut<'_, P> {
        self.object.as_region_mut()
    }
}
