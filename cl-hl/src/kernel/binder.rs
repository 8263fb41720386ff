//! Checks and sets the arguments of one launch.
//!
//! This is the hot path. All of it is inlined, so that an argument of a kind that was accepted
//! before costs one comparison, and its memory another. The rare paths take values, not the binder,
//! which can then live in registers.

use std::{any::TypeId, ffi::c_void, mem, ptr, sync::Arc};

use cl_core::{
    call,
    cl_sys::{cl_kernel, cl_mem},
    types::{AddressQualifier, MemFlags},
};

use super::{Bind, BindAll, Capture, Kernel, Null, Targets, Unchecked, refusals};
use crate::{
    Error, ErrorKind, Result, SharedView, View,
    memory::KernelHandle,
    queue::{Access, QueueCore, Use},
    shared::Allocation,
    signature::{Element, Kind, Signature},
    util::at_most,
};

/// The last argument that passed a parameter's check.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    /// The address of the type's [`type_id`], which is quicker to compare than the `TypeId`. Two
    /// types never share one, and a type that has two is only checked again.
    element: usize,
    kind: Kind,
    pointer: Pointer,
    /// The bits that must be clear in a pointer's address.
    low_bits: u16,
}

/// What a pointer parameter has been given.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Pointer {
    Nothing,
    Buffer,
    Shared,
    /// One of the two, and then the other, on a driver where that spoils the kernel object.
    Both,
}

impl Accepted {
    pub(super) const NOTHING: Self = Self {
        element: 0,
        kind: Kind::Value,
        pointer: Pointer::Nothing,
        low_bits: 0,
    };

    /// Whether a launch was stopped because it needs a new kernel object.
    pub(super) fn needs_new_kernel(&self) -> bool {
        self.pointer == Pointer::Both
    }

    /// NVIDIA's driver fails a launch that gives a buffer to a parameter that has had SVM. On a
    /// queue that is waiting it does so only later, so the launch must not get that far.
    #[cold]
    fn change_pointer(&mut self, pointer: Pointer, queue: &QueueCore) -> Result<()> {
        if self.pointer == Pointer::Nothing || !queue.context().quirks.svm_argument_sticks {
            self.pointer = pointer;
            return Ok(());
        }
        self.pointer = Pointer::Both;
        Err(Error::invalid(
            "this driver needs a `duplicate` of a kernel whose parameter changes between SVM and a buffer",
        ))
    }
}

#[inline(never)]
fn type_id<T: 'static>() -> TypeId {
    TypeId::of::<T>()
}

#[inline(always)]
fn address_of<T: 'static>() -> usize {
    type_id::<T> as fn() -> TypeId as usize
}

/// What only some launches need. A kernel keeps the emptied lists, so that the next allocates
/// nothing.
#[derive(Default)]
pub(super) struct Extras<'a> {
    /// The memory that the queue does not have yet.
    pub(super) pending: Vec<Use<'a>>,
    /// Held until the enqueue, from which point the driver keeps them.
    sub_buffers: Vec<KernelHandle<'a>>,
    pub(super) targets: Targets,
}

/// A kernel's [`Extras`] between launches.
#[derive(Default)]
pub(super) struct Spare(Option<Box<Extras<'static>>>);

// SAFETY: the list of handles is empty, and all else is `Send`.
unsafe impl Send for Spare {}
// SAFETY: nothing is reached through `&`.
unsafe impl Sync for Spare {}

impl Spare {
    pub(super) fn keep(&mut self, mut extras: Box<Extras<'_>>) {
        extras.pending.clear();
        extras.sub_buffers.clear();
        // SAFETY: only the two lists borrow, and they are empty.
        self.0 = Some(unsafe { mem::transmute::<Box<Extras<'_>>, Box<Extras<'static>>>(extras) });
    }
}

/// The state of a launch while its arguments are set. Only this crate can name it.
pub struct Binder<'a> {
    pub(super) kernel: cl_kernel,
    pub(super) queue: &'a Arc<QueueCore>,
    pub(super) signature: &'a Signature,
    /// The parameter being set.
    pub(super) index: u32,
    arguments: &'a dyn BindAll,
    accepted: &'a mut [Accepted],
    is_unchecked: bool,
    local_memory: u128,
    pub(super) extras: Option<Box<Extras<'a>>>,
    pub(super) spare: &'a mut Spare,
    /// Takes note of the arguments for a command buffer. In a launch it is known to be `None`.
    pub(super) capture: Option<Box<Capture>>,
}

impl<'a> Binder<'a> {
    /// Checks and sets all of a kernel's arguments.
    #[inline(always)]
    pub(super) fn bind_all(
        kernel: &'a mut Kernel,
        queue: &'a Arc<QueueCore>,
        arguments: &'a impl BindAll,
        capture: Option<Box<Capture>>,
    ) -> Result<Self> {
        let signature = &*kernel.signature;
        if !Arc::ptr_eq(&kernel.handle.context, queue.context()) {
            return Err(ErrorKind::ForeignContext { what: "kernel" }.into());
        }
        if arguments.count() != kernel.accepted.len() {
            return Err(refusals::count(signature, arguments.count()));
        }
        let mut binder = Self {
            kernel: kernel.handle.raw(),
            queue,
            signature,
            index: 0,
            arguments,
            accepted: &mut kernel.accepted,
            is_unchecked: false,
            local_memory: signature.local_memory.into(),
            extras: None,
            spare: &mut kernel.spare,
            capture,
        };
        arguments.bind_each(&mut binder)?;
        let what = "the kernel's local memory in bytes";
        if binder.local_memory > queue.local_memory.into() {
            return Err(refusals::too_large(
                what,
                binder.local_memory,
                queue.local_memory,
            ));
        }
        Ok(binder)
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, arg: &'a (impl Bind + ?Sized)) -> Result<()> {
        arg.bind(self)?;
        self.index += 1;
        Ok(())
    }

    #[inline(always)]
    pub(super) fn bind_unchecked(&mut self, arg: &'a impl Bind) -> Result<()> {
        let outer = mem::replace(&mut self.is_unchecked, true);
        arg.bind(self)?;
        self.is_unchecked = outer;
        Ok(())
    }

    /// Gives the parameter the memory of an earlier one.
    pub(super) fn repeat(&mut self, earlier: usize) -> Result<()> {
        let kind = self.accepted[..self.index as usize].get(earlier);
        match (kind.map(|it| it.kind), self.arguments.member(earlier)) {
            (Some(Kind::Pointer | Kind::Image { .. } | Kind::Pipe { .. }), Some(arg)) => {
                arg.bind(self)
            }
            _ => Err(refusals::same_as(self.signature, self.index, earlier)),
        }
    }

    /// Checks that the parameter takes an argument of this kind and element type.
    #[inline(always)]
    pub(super) fn expect<T: 'static>(&mut self, kind: Kind) -> Result<()> {
        let (element, describe) = match self.is_unchecked {
            false => (address_of::<T>(), Element::of::<T> as fn() -> Element),
            true => (address_of::<Unchecked<T>>(), Element::unchecked::<T> as _),
        };
        let accepted = &mut self.accepted[self.index as usize];
        if accepted.element != element || accepted.kind != kind {
            accepted.low_bits = check(self.signature, self.index, kind, describe, align_of::<T>())?;
            (accepted.element, accepted.kind) = (element, kind);
        }
        Ok(())
    }

    /// As [`expect`](Self::expect), for a pointer to global or constant memory.
    #[inline(always)]
    fn expect_pointer<T: 'static>(&mut self, pointer: Pointer) -> Result<()> {
        self.expect::<T>(Kind::Pointer)?;
        let accepted = &mut self.accepted[self.index as usize];
        if accepted.pointer != pointer {
            return accepted.change_pointer(pointer, self.queue);
        }
        Ok(())
    }

    /// Checks memory that does not start where the driver put it. A CPU faults on a vector that is
    /// not aligned, and a GPU on any type.
    #[inline(always)]
    fn expect_aligned(&self, address: usize) -> Result<()> {
        let low_bits = usize::from(self.accepted[self.index as usize].low_bits);
        if address & low_bits != 0 {
            return Err(refusals::misaligned(
                self.signature,
                self.index,
                address,
                low_bits + 1,
            ));
        }
        Ok(())
    }

    /// Declares memory that the kernel touches, and checks its context.
    #[inline(always)]
    pub(super) fn uses(&mut self, usage: Use<'a>) -> Result<()> {
        if let Some(capture) = &mut self.capture {
            usage.check_context(self.queue.context())?;
            // These have no contents to borrow, and a command buffer keeps them alive.
            let kind = self.accepted[self.index as usize].kind;
            if !matches!(kind, Kind::Sampler | Kind::DeviceQueue) {
                capture.note_use(usage, self.index);
            }
        } else if !usage.is_ready_on(self.queue) {
            let extras = self.extras.take();
            self.extras = Some(add_pending(extras, self.spare, usage, self.queue)?);
        }
        Ok(())
    }

    /// Declares shared memory that the kernel reaches through pointers that it loads.
    pub(super) fn link(&mut self, memory: &'a Arc<Allocation>, access: Access) -> Result<()> {
        self.uses_shared(memory, access)?;
        let mut extras = obtain(self.extras.take(), self.spare);
        extras.targets.add(memory);
        self.extras = Some(extras);
        Ok(())
    }

    pub(super) fn take_targets(&mut self) -> Targets {
        let extras = self.extras.as_mut();
        extras.map_or_else(Targets::default, |extras| mem::take(&mut extras.targets))
    }

    #[inline(always)]
    fn uses_shared(&mut self, memory: &'a Arc<Allocation>, access: Access) -> Result<()> {
        let usage = memory.usage(self.queue, access)?;
        let Some(capture) = &mut self.capture else {
            return self.uses(usage);
        };
        usage.check_context(self.queue.context())?;
        capture.keep(memory.clone());
        capture.note_use(usage, self.index);
        Ok(())
    }

    /// Makes the parameter a pointer to the first element of `view`.
    #[inline(always)]
    pub(super) fn set_shared<T: 'static>(
        &mut self,
        view: SharedView<'a, T>,
        access: Access,
    ) -> Result<()> {
        let (memory, offset) = (view.memory, view.bytes().start);
        self.expect_pointer::<T>(Pointer::Shared)?;
        self.expect_aligned(memory.at(offset).addr())?;
        self.uses_shared(memory, access)?;
        if let Some(capture) = &mut self.capture {
            capture.note_pointer(self.index, memory.at(offset));
        }
        // SAFETY: the launch has the kernel to itself, the parameter is a pointer, and the memory
        // is of the kernel's context.
        let outcome = unsafe { memory.set_argument(self.kernel, self.index, offset) };
        let size = size_of::<usize>();
        outcome.map_err(|error| refusals::by_driver(error, self.signature, self.index, size))
    }

    /// Sets the parameter to the bytes of `value`.
    ///
    /// # Safety
    /// The parameter takes such a value. A handle is live, and of the kernel's context.
    #[inline(always)]
    pub(super) unsafe fn set<T>(&mut self, value: &T) -> Result<()> {
        // SAFETY: the caller vouches for the value, whose size this is.
        unsafe { self.set_raw(size_of::<T>(), ptr::from_ref(value).cast()) }
    }

    #[inline(always)]
    unsafe fn set_raw(&mut self, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: the launch has the kernel to itself, and the caller vouches for the value.
        let outcome = unsafe { call::set_kernel_arg(self.kernel, self.index, size, value) };
        outcome.map_err(|error| refusals::by_driver(error, self.signature, self.index, size))?;
        if let Some(capture) = &mut self.capture {
            let kind = self.accepted[self.index as usize].kind;
            // SAFETY: the driver has just accepted the value for a parameter of this kind.
            unsafe { capture.note_value(self.queue.context(), self.index, kind, size, value) }?;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn set_null(&mut self) -> Result<()> {
        self.expect_pointer::<Null>(Pointer::Buffer)?;
        // SAFETY: a pointer parameter takes a null handle.
        let outcome = unsafe { self.set::<cl_mem>(&ptr::null_mut()) };
        outcome.map_err(refusals::null)
    }

    /// Makes the parameter `len` elements of local memory, or one if that is none.
    #[inline(always)]
    pub(super) fn set_local<T: 'static>(&mut self, len: usize) -> Result<()> {
        self.expect::<T>(Kind::Local)?;
        let bytes = len.max(1) as u128 * size_of::<T>().max(1) as u128;
        let what = "a local argument's size in bytes";
        let bytes = at_most(what, bytes, self.queue.local_memory)?;
        self.local_memory += u128::from(bytes);
        // SAFETY: local memory has a size and no value.
        unsafe { self.set_raw(bytes as usize, ptr::null()) }
    }

    /// Makes the parameter the elements of `view`, or with `parent` its whole buffer.
    #[inline(always)]
    pub(super) fn set_view<T: 'static>(
        &mut self,
        view: View<'a, T>,
        access: Access,
        parent: bool,
    ) -> Result<()> {
        self.expect_pointer::<T>(Pointer::Buffer)?;
        let doubtful = match access {
            Access::Read => MemFlags::WRITE_ONLY,
            Access::Write => MemFlags::WRITE_ONLY | MemFlags::READ_ONLY,
        };
        if view.flags().intersects(doubtful | MemFlags::USE_HOST_PTR) {
            self.expect_aligned(view.memory.host_address)?;
            if view.flags().intersects(doubtful) {
                refusals::check_flags(self.signature, self.index, view.flags())?;
            }
        }
        self.uses(view.usage(access))?;
        let handle = if parent || view.whole {
            view.raw()
        } else {
            let parameter = self.signature.parameter(self.index as usize);
            let is_global = parameter.is_some_and(|it| it.address == AddressQualifier::Global);
            let handle = view.kernel_handle(is_global)?;
            let raw = handle.raw();
            if handle.is_pinned() {
                self.extras = Some(add_sub_buffer(self.extras.take(), self.spare, handle));
            }
            raw
        };
        // SAFETY: the parameter is a pointer, and the buffer is live and of the kernel's context.
        unsafe { self.set(&handle) }
    }
}

fn obtain<'a>(extras: Option<Box<Extras<'a>>>, spare: &mut Spare) -> Box<Extras<'a>> {
    extras.or_else(|| spare.0.take()).unwrap_or_default()
}

#[cold]
fn add_pending<'a>(
    extras: Option<Box<Extras<'a>>>,
    spare: &mut Spare,
    usage: Use<'a>,
    queue: &QueueCore,
) -> Result<Box<Extras<'a>>> {
    usage.check_context(queue.context())?;
    let mut extras = obtain(extras, spare);
    extras.pending.push(usage);
    Ok(extras)
}

#[inline(never)]
fn add_sub_buffer<'a>(
    extras: Option<Box<Extras<'a>>>,
    spare: &mut Spare,
    handle: KernelHandle<'a>,
) -> Box<Extras<'a>> {
    let mut extras = obtain(extras, spare);
    extras.sub_buffers.push(handle);
    extras
}

/// Returns [`Accepted::low_bits`]. `align` is the Rust type's, which serves if the source's is unknown.
#[cold]
fn check(
    signature: &Signature,
    index: u32,
    kind: Kind,
    element: fn() -> Element,
    align: usize,
) -> Result<u16> {
    signature.check(index as usize, kind, element())?;
    let align = signature.alignment(index as usize).unwrap_or(align);
    Ok(u16::try_from(align - 1).unwrap_or(u16::MAX))
}
