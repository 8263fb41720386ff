//! What all memory objects share, and the making of buffers.

use std::collections::BTreeSet;

use cl_hl::cl_core::cl_sys::*;

use super::image::Image;
use super::map::Mapping;
use super::{Context, Pipe};
use crate::scripted::ffi::*;
use crate::scripted::objects::{Kind, Notify};
use crate::scripted::schedule::Enqueue;
use crate::scripted::work::{Block, Transfer, Work};
use crate::scripted::world::{State, call};

pub(in crate::scripted) enum Shape {
    Buffer,
    Image(Image),
    Pipe(Pipe),
}

pub(in crate::scripted) struct Mem {
    pub(in crate::scripted) shape: Shape,
    /// In the object's own block, its parent's, or the caller's memory.
    pub(in crate::scripted) start: Ptr,
    pub(in crate::scripted) size: usize,
    pub(super) flags: cl_mem_flags,
    pub(super) parent: Id,
    pub(super) mappings: Vec<Mapping>,
    /// The addresses whose maps have run, on a driver that forgets second maps.
    pub(super) recorded: BTreeSet<Ptr>,
    offset: usize,
    properties: Vec<u64>,
    _block: Option<Block>,
}

/// The parameters from which a memory object with its own storage is made.
pub(super) struct Storage {
    pub(super) flags: cl_mem_flags,
    pub(super) host: Ptr,
    pub(super) properties: Vec<u64>,
}

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const PLACEMENT: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

impl Mem {
    /// Fails if the flags forbid the host to read, or to write.
    pub(super) fn allow_host(&self, write: bool) -> Outcome {
        let forbidding = if write {
            CL_MEM_HOST_READ_ONLY
        } else {
            CL_MEM_HOST_WRITE_ONLY
        };
        require(
            self.flags & (forbidding | CL_MEM_HOST_NO_ACCESS) == 0,
            CL_INVALID_OPERATION,
        )
    }
}

impl State {
    /// Allocates within the device's limits. The new object's `bytes` must then say so.
    pub(super) fn allocate(
        &mut self,
        context: Id,
        size: usize,
        alignment: usize,
    ) -> Outcome<Block> {
        let largest = self
            .limit(context, CL_DEVICE_MAX_MEM_ALLOC_SIZE)
            .unwrap_or(usize::MAX);
        require((1..=largest).contains(&size), CL_INVALID_BUFFER_SIZE)?;
        require(
            size <= self.config.memory_limit - self.memory_used(),
            CL_MEM_OBJECT_ALLOCATION_FAILURE,
        )?;
        Block::new(size, alignment)
    }

    pub(super) fn create_mem(
        &mut self,
        context: Id,
        shape: Shape,
        size: usize,
        Storage {
            flags,
            host,
            properties,
        }: Storage,
    ) -> Outcome<Id> {
        self.get::<Context>(context)?;
        let (used, copied) = (
            flags & CL_MEM_USE_HOST_PTR != 0,
            flags & CL_MEM_COPY_HOST_PTR != 0,
        );
        let exclusive = [KERNEL_ACCESS, HOST_ACCESS, if used { PLACEMENT } else { 0 }];
        require(
            exclusive
                .iter()
                .all(|group| (flags & group).count_ones() <= 1),
            CL_INVALID_VALUE,
        )?;
        require((used || copied) == (host != Ptr::NULL), CL_INVALID_HOST_PTR)?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let block = if used {
            None
        } else {
            Some(self.allocate(context, size, 0)?)
        };
        let start = block.as_ref().map_or(host, |block| block.start);
        if copied && matches!(shape, Shape::Buffer) {
            Transfer::line(host, start, size).run();
        }
        let mem = Mem {
            shape,
            start,
            size,
            flags,
            parent: Id::NULL,
            mappings: Vec::new(),
            recorded: BTreeSet::new(),
            offset: 0,
            properties,
            _block: block,
        };
        let id = self.create(context, &[], mem);
        self.object(id).bytes = if used { 0 } else { size };
        Ok(id)
    }

    /// Makes a sub-buffer or an image over part of a buffer.
    pub(super) fn create_view(
        &mut self,
        parent: Id,
        shape: Shape,
        flags: cl_mem_flags,
        offset: usize,
        size: usize,
    ) -> Outcome<Id> {
        let context = self.context_of::<Mem>(parent)?;
        let start = self.buffer(context, parent, offset, size)?.start;
        require(flags & PLACEMENT == 0, CL_INVALID_VALUE)?;
        let unstated = [KERNEL_ACCESS, HOST_ACCESS, PLACEMENT]
            .into_iter()
            .filter(|group| flags & group == 0);
        let flags = flags | self.held::<Mem>(parent).flags & unstated.sum::<u64>();
        let mem = Mem {
            shape,
            start,
            size,
            flags,
            parent,
            mappings: Vec::new(),
            recorded: BTreeSet::new(),
            offset,
            properties: Vec::new(),
            _block: None,
        };
        Ok(self.create(context, &[parent], mem))
    }
}

pub(super) extern "system" fn clCreateBuffer(
    context: Id,
    flags: u64,
    size: usize,
    host: Ptr,
    error: Out<cl_int>,
) -> Id {
    let storage = Storage {
        flags,
        host,
        properties: Vec::new(),
    };
    error.made(call("clCreateBuffer", context, |state| {
        state.create_mem(context, Shape::Buffer, size, storage)
    }))
}

pub(super) extern "system" fn clCreateBufferWithProperties(
    context: Id,
    properties: In<u64>,
    flags: u64,
    size: usize,
    host: Ptr,
    error: Out<cl_int>,
) -> Id {
    let storage = Storage {
        flags,
        host,
        properties: properties.properties(),
    };
    error.made(call("clCreateBufferWithProperties", context, |state| {
        state.create_mem(context, Shape::Buffer, size, storage)
    }))
}

pub(super) extern "system" fn clCreateSubBuffer(
    parent: Id,
    flags: u64,
    kind: u32,
    region: In<cl_buffer_region>,
    error: Out<cl_int>,
) -> Id {
    error.made(call("clCreateSubBuffer", parent, |state| {
        let context = state.context_of::<Mem>(parent)?;
        require(
            state.held::<Mem>(parent).parent == Id::NULL,
            CL_INVALID_MEM_OBJECT,
        )?;
        require(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE)?;
        let cl_buffer_region { origin, size } = region.get()?;
        require(size > 0, CL_INVALID_BUFFER_SIZE)?;
        let alignment = state
            .limit(context, CL_DEVICE_MEM_BASE_ADDR_ALIGN)
            .unwrap_or(0)
            / 8;
        require(
            origin % alignment.max(1) == 0,
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
        )?;
        state.create_view(parent, Shape::Buffer, flags, origin, size)
    }))
}

pub(super) extern "system" fn clRetainMemObject(mem: Id) -> cl_int {
    super::retain::<Mem>("clRetainMemObject", mem)
}

pub(super) extern "system" fn clReleaseMemObject(mem: Id) -> cl_int {
    status(call("clReleaseMemObject", mem, |state| {
        if state.config.sub_buffers_nest && state.has_newer_overlap(mem)? {
            state.violation("release of a sub-buffer that a newer one overlaps");
        }
        state.release::<Mem>(mem)
    }))
}

pub(super) extern "system" fn clSetMemObjectDestructorCallback(
    mem: Id,
    notify: Option<Notify>,
    data: Ptr,
) -> cl_int {
    super::add_destructor::<Mem>("clSetMemObjectDestructorCallback", mem, notify, data)
}

pub(super) extern "system" fn clGetMemObjectInfo(
    id: Id,
    param: u32,
    space: usize,
    value: Out<u8>,
    size: Out<usize>,
) -> cl_int {
    super::query::<Mem>(
        "clGetMemObjectInfo",
        id,
        param,
        (space, value, size),
        |state| {
            let mem = state.held::<Mem>(id);
            let parent = mem.parent;
            let host = if mem.flags & CL_MEM_USE_HOST_PTR == 0 {
                Ptr::NULL
            } else {
                mem.start
            };
            Ok(match param {
                CL_MEM_TYPE => bytes(match &mem.shape {
                    Shape::Buffer => CL_MEM_OBJECT_BUFFER,
                    Shape::Image(image) => image.kind,
                    Shape::Pipe(_) => CL_MEM_OBJECT_PIPE,
                }),
                CL_MEM_FLAGS => bytes(mem.flags),
                CL_MEM_SIZE => bytes(mem.size),
                CL_MEM_HOST_PTR => bytes(host.0.expose_provenance()),
                CL_MEM_MAP_COUNT => bytes(mem.mappings.len() as u32),
                CL_MEM_OFFSET => bytes(mem.offset),
                CL_MEM_PROPERTIES => list(&mem.properties),
                CL_MEM_REFERENCE_COUNT => state.count_of(id),
                CL_MEM_CONTEXT => state.lend_context(id),
                CL_MEM_ASSOCIATED_MEMOBJECT => state.lend(parent),
                CL_MEM_USES_SVM_POINTER => flag(state.svm_at(host).is_some()),
                _ => return Err(CL_INVALID_VALUE),
            })
        },
    )
}

pub(super) extern "system" fn clEnqueueMigrateMemObjects(
    queue: Id,
    length: u32,
    mems: In<Id>,
    _flags: u64,
    count: u32,
    waits: In<Id>,
    event: Out<Id>,
) -> cl_int {
    Enqueue::new(
        "clEnqueueMigrateMemObjects",
        CL_COMMAND_MIGRATE_MEM_OBJECTS,
        queue,
        (count, waits, event),
    )
    .submit(|state, context| {
        let objects = mems.list(length);
        require(!objects.is_empty(), CL_INVALID_VALUE)?;
        objects
            .iter()
            .try_for_each(|&mem| state.get_in::<Mem>(context, mem).map(drop))?;
        Ok(Work {
            objects,
            ..Work::default()
        })
    })
}

impl State {
    fn has_newer_overlap(&mut self, id: Id) -> Outcome<bool> {
        let mem = self.get::<Mem>(id)?;
        let (parent, start, end) = (mem.parent, mem.offset, mem.offset + mem.size);
        let newer = self.objects.range_mut(id..).skip(1);
        let mut newer = newer.filter_map(|(_, object)| Mem::of(&mut object.body));
        Ok(parent != Id::NULL
            && newer
                .any(|it| it.parent == parent && it.offset < end && start < it.offset + it.size))
    }
}
