//! Buffers over host memory that they own.

use std::{any::type_name, fmt};

use bytemuck::Pod;
use cl_core::types::{MapFlags, MemFlags};

use super::{raw_box::RawBox, route::Place};
use crate::{
    AsView, AsViewMut, Buffer, BufferBuilder, ClMem, Queue, Refused, Result, View, ViewMut,
    memory::{Mapping, Memory, Sealed},
    queue::Access,
    shared::is_in_mapping,
    util::report,
};

/// A buffer that takes over host storage, such as a `Vec`, and gives it back with the results.
///
/// A device that shares the host's memory works on the storage in place, with no copy. A device
/// with memory of its own gets an upload now, and a download at the end. Use it as you would a
/// [`Buffer`]. If it is dropped, the storage lives until the last command that uses it has ended.
///
/// A driver may copy storage that is less aligned than its own buffers; CPU runtimes do not. A
/// launch refuses storage that is less aligned than its parameter's type.
/// A [`PinnedVec`](crate::PinnedVec) is the fastest storage on every device.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// let source = "kernel void twice(global int* x) { x[get_global_id(0)] *= 2; }";
/// let mut twice = Program::build(&context, source)?.kernel("twice")?;
/// let mut numbers = HostBuffer::new(&queue, vec![1, 2, 3])?;
/// // SAFETY: each work-item touches one of the three elements.
/// unsafe { twice.launch(&queue, 3, (&mut numbers,))? };
/// assert_eq!(numbers.into_inner(&queue)?, [2, 4, 6]);
/// # Ok::<(), Error>(())
/// ```
#[doc(alias = "CL_MEM_USE_HOST_PTR")]
pub struct HostBuffer<T, S = Vec<T>> {
    buffer: Buffer<T>,
    /// `None` once it has been given back.
    storage: Option<RawBox<S>>,
    /// Whether the buffer is the storage. Otherwise the storage only waits for the results.
    is_shared: bool,
    /// [`Self::free_storage`], whose bounds `Drop` cannot have.
    on_drop: fn(&mut Self),
}

impl<T: Pod, S: AsMut<[T]> + Send + 'static> HostBuffer<T, S> {
    /// Makes a buffer of the elements of `storage`.
    ///
    /// # Errors
    /// As [`Buffer::from_slice`], with `storage` inside the error.
    pub fn new(queue: &Queue, storage: S) -> Result<Self, Refused<S>> {
        let context = queue.core.context();
        let create = |storage: &mut S| {
            let elements = storage.as_mut();
            let is_discrete = |device| Place::of(device) == Place::Discrete;
            if size_of_val(elements) == 0
                || is_in_mapping(elements.as_ptr().addr())
                || context.devices.iter().any(is_discrete)
            {
                return Ok((Buffer::from_slice(queue, elements)?, false));
            }
            let (len, first) = (elements.len(), elements.as_mut_ptr().cast());
            // SAFETY: the elements are left to the driver until it has finished with them.
            let memory = unsafe {
                BufferBuilder::new().allocate::<T>(context, len, MemFlags::USE_HOST_PTR, first)
            }?;
            Ok((Buffer::new(memory, len), true))
        };
        // SAFETY: only the driver keeps the address, and it has finished before it is taken back.
        match unsafe { RawBox::new(storage, create) } {
            (storage, Ok((buffer, is_shared))) => Ok(Self {
                buffer,
                storage: Some(storage),
                is_shared,
                on_drop: Self::free_storage,
            }),
            // SAFETY: no buffer was made over it.
            (storage, Err(error)) => Err(Refused::new(error, Some(unsafe { storage.take_back() }))),
        }
    }

    /// Waits for the commands that use the buffer, and returns the storage with its contents.
    ///
    /// A [`CommandBuffer`](crate::CommandBuffer) that uses the buffer cannot be replayed after this.
    ///
    /// # Errors
    /// Fails, with the buffer inside the error, if the command is
    /// [refused](crate#why-commands-fail).
    pub fn into_inner(mut self, queue: &Queue) -> Result<S, Refused<Self>> {
        match self.bring_home(queue).map(|()| self.storage.take()) {
            // SAFETY: every command on the buffer has ended, and nothing can enqueue another: a
            // recording may keep the driver's object, but a replay must borrow `self`.
            Ok(Some(storage)) => Ok(unsafe { storage.take_back() }),
            Ok(None) => unreachable!("only this method and `drop` take the storage"),
            Err(error) => Err(Refused::new(error, Some(self))),
        }
    }

    fn bring_home(&mut self, queue: &Queue) -> Result<()> {
        queue.core.fence()?;
        if let Some(storage) = self.storage.as_mut().filter(|_| !self.is_shared) {
            // SAFETY: the driver has no pointer into the storage.
            return queue.read(&self.buffer, unsafe { storage.get_mut() }.as_mut());
        }
        let view = self.buffer.as_view();
        // A map brings a driver's cached copy home. As a write, it also waits for other readers.
        let usage = view.usage(Access::Write);
        Mapping::of_buffer(queue, view.memory, usage, MapFlags::READ, view.bytes())?.end()?;
        queue.marker()?.wait()
    }

    fn free_storage(&mut self) {
        let Some(storage) = self.storage.take() else {
            return;
        };
        // SAFETY: the driver has no pointer into it, or has destroyed the buffer.
        let free = move || drop(unsafe { storage.take_back() });
        if self.is_shared {
            report(
                "leaking a host buffer's storage",
                self.buffer.on_release(free),
            );
        } else {
            free();
        }
    }
}

impl<T, S> Drop for HostBuffer<T, S> {
    fn drop(&mut self) {
        (self.on_drop)(self);
    }
}

impl<T, S> HostBuffer<T, S> {
    /// Returns the number of elements.
    pub fn len(&self) -> usize {
        self.buffer.len()
    }

    /// Says whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.buffer.is_empty()
    }
}

// There is no `DerefMut`: a `Buffer` that was swapped out could outlive the storage.
impl<T, S> AsView<T> for HostBuffer<T, S> {
    fn as_view(&self) -> View<'_, T> {
        self.buffer.as_view()
    }
}

impl<T, S> AsViewMut<T> for HostBuffer<T, S> {
    fn as_view_mut(&mut self) -> ViewMut<'_, T> {
        self.buffer.as_view_mut()
    }
}

impl<T, S> Sealed for HostBuffer<T, S> {
    fn memory(&self) -> &Memory {
        &self.buffer.memory
    }
}

impl<T, S> ClMem for HostBuffer<T, S> {}

impl<T, S> fmt::Debug for HostBuffer<T, S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HostBuffer")
            .field("buffer", &self.buffer)
            .field("storage", &type_name::<S>())
            .finish()
    }
}
