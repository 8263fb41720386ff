//! A kernel's launch, as the Rust closure that stands for its code sees it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use bytemuck::Pod;
use cl_hl::cl_core::cl_sys::*;

use super::api::{Kernel, Mem, Shape, Svm};
use super::ffi::{Id, Ptr};
use super::world::State;

pub(super) type KernelBody = Arc<dyn Fn(&mut Launch<'_>) + Send + Sync>;

/// A kernel argument.
#[derive(Clone)]
pub(super) struct Argument {
    pub(super) is_set: bool,
    /// A value's bytes. Its capacity is reused, so that setting it again allocates nothing.
    pub(super) bytes: Vec<u8>,
    /// Null, or a memory object, sampler or SVM allocation.
    pub(super) object: Id,
    /// Null, or an address in an SVM allocation.
    pub(super) address: Ptr,
    pub(super) local_size: usize,
}

impl Argument {
    pub(super) const UNSET: Self = Self {
        is_set: false,
        bytes: Vec::new(),
        object: Id::NULL,
        address: Ptr::NULL,
        local_size: 0,
    };
}

/// A launch as it was enqueued.
pub(super) struct Dispatch {
    pub(super) kernel: Id,
    pub(super) arguments: Arc<Vec<Argument>>,
    /// SVM allocations that the kernel reaches through pointers.
    pub(super) indirect: Vec<Id>,
    pub(super) offset: [usize; 3],
    pub(super) global: [usize; 3],
    pub(super) local: Option<[usize; 3]>,
}

impl Dispatch {
    pub(super) fn uses(&self) -> impl Iterator<Item = Id> {
        let direct = self
            .arguments
            .iter()
            .map(|argument| argument.object)
            .filter(|&id| id != Id::NULL);
        direct
            .chain(self.indirect.iter().copied())
            .chain([self.kernel])
    }

    pub(super) fn run(self, state: &mut State) -> cl_int {
        let signature = state.held::<Kernel>(self.kernel).signature.clone();
        let Some(body) = state.bodies.get(&signature.name).cloned() else {
            return CL_COMPLETE;
        };
        let Self {
            offset,
            global,
            local,
            ..
        } = self;
        let mut launch = Launch {
            offset,
            global,
            local,
            arguments: &self.arguments,
            state,
        };
        if catch_unwind(AssertUnwindSafe(|| body(&mut launch))).is_ok() {
            return CL_COMPLETE;
        }
        state.violation(format_args!(
            "the body of kernel {} panicked",
            signature.name
        ));
        CL_OUT_OF_RESOURCES
    }
}

/// One launch of a kernel, with its arguments by index. Asking for the wrong kind is a violation.
pub struct Launch<'a> {
    /// The global offset; zero in unused dimensions.
    pub offset: [usize; 3],
    /// The global size; one in unused dimensions.
    pub global: [usize; 3],
    /// The work-group size, if one was given.
    pub local: Option<[usize; 3]>,
    arguments: &'a [Argument],
    state: &'a mut State,
}

impl Launch<'_> {
    /// Returns an argument passed by value.
    pub fn value<T: Pod>(&self, index: usize) -> T {
        bytemuck::pod_read_unaligned(&self.arguments[index].bytes)
    }

    /// Returns the contents of a buffer, an image or shared memory; nothing for a null buffer.
    pub fn memory<T: Pod>(&mut self, index: usize) -> &mut [T] {
        let Argument {
            object, address, ..
        } = self.arguments[index];
        let (start, size) = if object == Id::NULL {
            return &mut [];
        } else if address == Ptr::NULL {
            let mem = self.state.held::<Mem>(object);
            (mem.start, mem.size)
        } else {
            let svm = self.state.held::<Svm>(object);
            (
                svm.on_device(address),
                svm.block.bytes_from(address).unwrap_or(0),
            )
        };
        // SAFETY: the command holds the memory, the driver's lock keeps other commands out, and
        // the borrow of `self` allows one such slice at a time.
        bytemuck::cast_slice_mut(unsafe {
            std::slice::from_raw_parts_mut(start.0, size - size % size_of::<T>())
        })
    }

    /// Returns the bytes of local memory that an argument asks for.
    pub fn local_size(&self, index: usize) -> usize {
        self.arguments[index].local_size
    }

    /// Puts a packet into a pipe, unless it is full.
    pub fn send<T: Pod>(&mut self, index: usize, packet: T) -> bool {
        let pipe = self.pipe(index);
        assert!(
            size_of::<T>() <= pipe.packet_size as usize,
            "the packet is larger than the pipe's"
        );
        let fits = pipe.packets.len() < pipe.capacity as usize;
        if fits {
            pipe.packets.push_back(super::ffi::bytes(packet));
        }
        fits
    }

    /// Takes a packet from a pipe, unless it is empty.
    pub fn receive<T: Pod>(&mut self, index: usize) -> Option<T> {
        self.pipe(index)
            .packets
            .pop_front()
            .map(|packet| bytemuck::pod_read_unaligned(&packet))
    }

    fn pipe(&mut self, index: usize) -> &mut super::api::Pipe {
        match &mut self.state.held::<Mem>(self.arguments[index].object).shape {
            Shape::Pipe(pipe) => pipe,
            _ => panic!("argument {index} is no pipe"),
        }
    }
}
