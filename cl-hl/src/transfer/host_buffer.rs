//! Buffers over host memory that they own.

use std::{
    any::type_name,
    fmt,
    sync::{Arc, Mutex},
};

use bytemuck::Pod;
use cl_core::types::{MapFlags, MemFlags};

use super::{lent::Lent, mapped, route::Place};
use crate::{
    AsView, AsViewMut, Buffer, BufferBuilder, ClMem, Error, Queue, Refused, Result, View, ViewMut,
    memory::{Memory, Sealed},
    queue::Access,
    util::lock,
};

/// A buffer that takes over host storage, such as a `Vec`, and gives it back with the results.
///
/// A device that shares the host's memory works on the storage in place, with no copy. A device
/// with memory of its own gets an upload now, and a download at the end. Use it as you would a
/// [`Buffer`]. If it is dropped, the storage lives until the last command that uses it has ended.
///
/// A driver may copy storage that is less aligned than its own buffers; CPU runtimes do not.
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
    backing: Backing<S>,
}

enum Backing<S> {
    /// The buffer is a copy, and the storage only waits for the results.
    Copied(S),
    /// The buffer is the storage. Its destructor callback drops what is still here.
    Shared(Arc<Mutex<Option<Lent<S>>>>),
}

impl<T: Pod, S: AsMut<[T]> + Send + 'static> HostBuffer<T, S> {
    /// Makes a buffer of the elements of `storage`.
    ///
    /// # Errors
    /// As [`Buffer::from_slice`], with `storage` inside the error.
    pub fn new(queue: &Queue, mut storage: S) -> Result<Self, Refused<S>> {
        let context = queue.core.context();
        let is_discrete = |device| Place::of(device) == Place::Discrete;
        if size_of_val(storage.as_mut()) == 0 || context.devices.iter().any(is_discrete) {
            return match Buffer::from_slice(queue, storage.as_mut()) {
                Ok(buffer) => Ok(Self {
                    buffer,
                    backing: Backing::Copied(storage),
                }),
                Err(error) => Err(Refused::new(error, Some(storage))),
            };
        }
        let home = Arc::new(Mutex::new(None));
        let (lent, buffer) = Lent::new(storage, |storage| {
            let elements = storage.as_mut();
            let (len, first) = (elements.len(), elements.as_mut_ptr().cast());
            if len == 0 {
                return Err(Error::invalid("the storage's length has changed to 0"));
            }
            // SAFETY: the elements are left to the driver until it has finished with them.
            let memory = unsafe {
                BufferBuilder::new().allocate::<T>(context, len, MemFlags::USE_HOST_PTR, first)
            }?;
            let (buffer, home) = (Buffer::new(memory, len), home.clone());
            // SAFETY: the driver destroys the buffer after the last command that uses it.
            buffer.on_release(move || drop(unsafe { reclaim(&home) }))?;
            Ok(buffer)
        });
        match buffer {
            Ok(buffer) => {
                *lock(&home) = Some(lent);
                let backing = Backing::Shared(home);
                Ok(Self { buffer, backing })
            }
            // SAFETY: no command was enqueued.
            Err(error) => Err(Refused::new(error, Some(unsafe { lent.take_back() }))),
        }
    }

    /// Waits for the commands that use the buffer, and returns the storage with its contents.
    ///
    /// A [`CommandBuffer`](crate::CommandBuffer) that uses the buffer cannot be replayed after this.
    ///
    /// # Errors
    /// Fails, with the buffer inside the error, if the command is
    /// [refused](crate#why-commands-fail) .
    pub fn into_inner(mut self, queue: &Queue) -> Result<S, Refused<Self>> {
        if let Err(error) = self.bring_home(queue) {
            return Err(Refused::new(error, Some(self)));
        }
        match self.backing {
            Backing::Copied(storage) => Ok(storage),
            // SAFETY: every command on the buffer has ended, and nothing can enqueue another: a
            // recording may keep the driver's object, but a replay must borrow `self`.
            Backing::Shared(home) => unsafe { reclaim(&home) }.ok_or_else(|| {
                Refused::new(Error::invalid("the driver destroyed a live buffer"), None)
            }),
        }
    }

    fn bring_home(&mut self, queue: &Queue) -> Result<()> {
        queue.core.fence()?;
        if let Backing::Copied(storage) = &mut self.backing {
            return queue.read(&self.buffer, storage.as_mut());
        }
        let view = self.buffer.as_view();
        // A map brings a driver's cached copy home. As a write, it also waits for other readers.
        let usage = view.usage(Access::Write);
        mapped::map(queue, view.memory, usage, MapFlags::READ, view.bytes())?.end()?;
        queue.marker()?.wait()
    }
}

/// # Safety
/// The driver has finished with the storage.
unsafe fn reclaim<S>(home: &Mutex<Option<Lent<S>>>) -> Option<S> {
    let lent = lock(home).take()?;
    // SAFETY: the caller vouches for it.
    Some(unsafe { lent.take_back() })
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
