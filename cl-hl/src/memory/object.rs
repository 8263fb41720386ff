//! What buffers, images and pipes have in common.

use std::{
    ffi::c_void,
    fmt,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use cl_core::{
    Owned, Version, call,
    cl_sys::{cl_gl_object_type, cl_mem, cl_mem_info, cl_mem_properties, ext::KhrGlSharing},
    info,
    types::{MapFlags, MemFlags, MemObjectType},
};

use super::sub_buffers::SubBuffers;
use crate::{
    Context, Error, Result,
    context::{ContextCore, Held},
    event::notifier,
    memory::ReadMaps,
    queue::{Access, Tracker},
};

/// A `cl_mem` with the record of the queues that use it.
pub struct Memory {
    pub(super) sub_buffers: OnceLock<Box<SubBuffers>>,
    handle: Held<cl_mem>,
    pub(crate) tracker: Tracker,
    pub(crate) flags: MemFlags,
    /// The address of the host memory that it was created over, or 0.
    pub(crate) host_address: usize,
    /// Whether it was made from a GL object. Drivers crash on a GL query about any other.
    is_from_gl: AtomicBool,
    /// Whether other code has had the handle, and may have commands on it that no tracker knows.
    has_escaped: AtomicBool,
    pub(crate) read_maps: ReadMaps,
}

crate::util::send_and_sync! {
    Memory: sub_buffers handle tracker flags host_address is_from_gl has_escaped read_maps
}

impl Memory {
    pub(crate) fn new(handle: Owned<cl_mem>, context: &Arc<ContextCore>, flags: MemFlags) -> Self {
        Self {
            sub_buffers: OnceLock::new(),
            handle: Held::new(handle, context),
            tracker: Tracker::new(context),
            flags,
            host_address: 0,
            is_from_gl: AtomicBool::new(false),
            has_escaped: AtomicBool::new(false),
            read_maps: ReadMaps::default(),
        }
    }

    /// Wraps a foreign handle, after checking that it is of the `expected` type.
    pub(crate) fn adopt(handle: Owned<cl_mem>, expected: MemObjectType) -> Result<Self> {
        let raw = handle.as_raw();
        // SAFETY: `handle` keeps the object alive, and the object its context.
        let (found, flags, context) = unsafe {
            (
                info::mem::mem_type(raw)?,
                info::mem::flags(raw)?,
                ContextCore::of(info::mem::context(raw)?)?,
            )
        };
        let mut memory = Self::new(handle, &context, flags);
        if found != expected {
            return Err(Error::invalid(format!(
                "the memory object is of type {found:?}, not {expected:?}"
            )));
        }
        if flags.contains(MemFlags::USE_HOST_PTR) {
            // SAFETY: `memory` keeps the object alive.
            memory.host_address = unsafe { info::mem::host_ptr(raw) }?.addr();
        }
        Ok(memory)
    }

    #[inline]
    pub(crate) fn raw(&self) -> cl_mem {
        self.handle.raw()
    }

    pub(crate) fn mark_from_gl(&self) {
        self.is_from_gl.store(true, Ordering::Relaxed);
    }

    pub(super) fn has_escaped(&self) -> bool {
        self.has_escaped.load(Ordering::Relaxed)
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<ContextCore> {
        &self.handle.context
    }

    /// Checks the flags before the host reads or writes; not every driver does.
    #[inline]
    pub(crate) fn check_host(&self, access: Access) -> Result<()> {
        let forbidding = match access {
            Access::Read => MemFlags::HOST_NO_ACCESS | MemFlags::HOST_WRITE_ONLY,
            Access::Write => MemFlags::HOST_NO_ACCESS | MemFlags::HOST_READ_ONLY,
        };
        if self.flags.intersects(forbidding) {
            return Err(Error::invalid(format_args!(
                "{:?} forbids the host this access: {access:?}",
                self.flags
            )));
        }
        Ok(())
    }

    /// Checks the flags before a map.
    pub(crate) fn check_map(&self, flags: MapFlags) -> Result<()> {
        if flags.contains(MapFlags::READ) {
            self.check_host(Access::Read)?;
        }
        if flags != MapFlags::READ {
            self.check_host(Access::Write)?;
        }
        Ok(())
    }

    /// Whether the platform knows the queries of `version`.
    pub(crate) fn has(&self, version: Version) -> bool {
        self.context()
            .devices
            .iter()
            .all(|device| device.api_version() >= version)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw().fmt(f)
    }
}

pub(crate) trait Sealed {
    fn memory(&self) -> &Memory;

    /// The allocation that holds the contents: for an image over a buffer, the buffer's.
    fn storage(&self) -> &Memory {
        self.memory()
    }

    /// Returns the handle for other code, whose commands on it cannot be known.
    fn escape(&self) -> cl_mem {
        self.storage().has_escaped.store(true, Ordering::Relaxed);
        self.memory().raw()
    }
}

/// The GL object behind a shared memory object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GlObjectInfo {
    /// One of the `CL_GL_OBJECT_*` constants.
    pub object_type: cl_gl_object_type,
    /// The object's name in GL.
    pub name: u32,
}

/// The queries that every memory object answers. Sizes and offsets here count bytes.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let buffer = Buffer::<f32>::zeroed(&queue, 256)?;
/// assert_eq!(buffer.mem_type()?, MemObjectType::Buffer);
/// assert_eq!(buffer.size()?, 1024);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// Each fallible method fails if the driver's query does.
#[expect(private_bounds, reason = "seals the trait")]
#[expect(clippy::missing_errors_doc, reason = "stated once for the trait")]
#[doc(alias = "clGetMemObjectInfo")]
pub trait ClMem: Sealed {
    /// Returns the handle, for a raw call that reads the object.
    ///
    /// That call is not ordered, so a [pool](crate::Pool) does not reuse the memory.
    /// [`Queue::raw_read`](crate::Queue::raw_read) orders it.
    fn get(&self) -> cl_mem {
        self.escape()
    }

    /// Returns the handle, for a raw call that writes the object.
    fn get_mut(&mut self) -> cl_mem {
        self.escape()
    }

    /// Returns the kind of object.
    fn mem_type(&self) -> Result<MemObjectType> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::mem_type(self.memory().raw()) }?)
    }

    /// Returns the flags it was created with.
    fn flags(&self) -> Result<MemFlags> {
        // SAFETY: `self` keeps the object alive.
        let flags = unsafe { info::mem::flags(self.memory().raw()) }?;
        // This crate may have added that one, to have the driver allocate at once.
        Ok(flags - (MemFlags::ALLOC_HOST_PTR - self.memory().flags))
    }

    /// Returns the size of the driver's allocation, which can exceed that of the contents.
    fn size(&self) -> Result<usize> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::size(self.memory().raw()) }?)
    }

    /// Returns the host memory that it was created over, or null.
    fn host_ptr(&self) -> Result<*mut c_void> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::host_ptr(self.memory().raw()) }?)
    }

    /// Returns the number of mappings, which is only good for debugging.
    fn map_count(&self) -> Result<u32> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::map_count(self.memory().raw()) }?)
    }

    /// Returns the driver's reference count, which is only good for finding leaks.
    fn reference_count(&self) -> Result<u32> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::reference_count(self.memory().raw()) }?)
    }

    /// Returns the context.
    fn context(&self) -> Context {
        self.memory().context().public()
    }

    /// Returns the buffer that it was created over, without taking a reference.
    ///
    /// The handle is raw because a second safe owner could write the same memory.
    fn associated_memobject(&self) -> Result<Option<cl_mem>> {
        // SAFETY: `self` keeps the object alive.
        let parent = unsafe { info::mem::associated_memobject(self.memory().raw()) }?;
        // Whoever has the parent has the memory.
        Ok((!parent.is_null()).then(|| self.escape()).map(|_| parent))
    }

    /// Returns a sub-buffer's origin in its parent, and 0 for any other object.
    fn offset(&self) -> Result<usize> {
        // SAFETY: `self` keeps the object alive.
        Ok(unsafe { info::mem::offset(self.memory().raw()) }?)
    }

    /// Says whether it was created over shared virtual memory; never before OpenCL 2.0.
    fn uses_svm_pointer(&self) -> Result<bool> {
        // SAFETY: `self` keeps the object alive, and the platform has the query.
        Ok(self.memory().has(Version::V2_0)
            && unsafe { info::mem::uses_svm_pointer(self.memory().raw()) }?)
    }

    /// Returns the property list it was created with; empty before OpenCL 3.0.
    fn properties(&self) -> Result<Vec<cl_mem_properties>> {
        if !self.memory().has(Version::V3_0) {
            return Ok(Vec::new());
        }
        // SAFETY: `self` keeps the object alive, and the platform has the query.
        Ok(unsafe { info::mem::properties(self.memory().raw()) }?)
    }

    /// Returns the bytes that answer any `CL_MEM_*` query.
    fn get_mem_data(&self, param: cl_mem_info) -> Result<Vec<u8>> {
        // SAFETY: `self` keeps the object alive, and no memory query reads its output.
        Ok(unsafe { info::query(self.memory().raw(), param) }?)
    }

    /// Returns the GL object that it shares, or an error if this crate did not make it from one.
    #[doc(alias = "clGetGLObjectInfo")]
    fn gl_object_info(&self) -> Result<GlObjectInfo> {
        if !self.memory().is_from_gl.load(Ordering::Relaxed) {
            return Err(Error::invalid(
                "the memory object was not created from a GL object",
            ));
        }
        let table = self.memory().context().devices[0]
            .platform()
            .extension::<KhrGlSharing>()?;
        let mut info = GlObjectInfo {
            object_type: 0,
            name: 0,
        };
        // SAFETY: the object is live and shares a GL object; both pointers are to locals.
        unsafe {
            call::get_gl_object_info(
                &table,
                self.memory().raw(),
                &raw mut info.object_type,
                &raw mut info.name,
            )
        }?;
        Ok(info)
    }

    /// Runs `callback` on the callback thread once the driver has freed the object, which is
    /// after the last command that uses it.
    #[doc(alias = "clSetMemObjectDestructorCallback")]
    fn on_release(&self, callback: impl FnOnce() + Send + 'static) -> Result<()>
    where
        Self: Sized,
    {
        notifier::on_destruction(callback, |notify, data| {
            // SAFETY: the object is live, and `notify` accepts `data` exactly once.
            unsafe {
                call::set_mem_object_destructor_callback(self.memory().raw(), Some(notify), data)
            }
        })
    }
}
