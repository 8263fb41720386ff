//! Checks and sets the arguments of one launch.
//!
//! This is the hot path. All of it is inlined, so that an argument of a kind that was accepted
//! before costs one comparison, and its memory another.

use std::{any::TypeId, ffi::c_void, ptr, sync::Arc};

use cl_core::{
    call,
    cl_sys::{cl_kernel, cl_mem},
    types::{AddressQualifier, MemFlags},
};

use super::{Capture, KernelArgs, Kind, NdRange, Parameter, Signature};
use crate::{
    Error, ErrorKind, Mode, Queue, Result, View,
    context::Held,
    kernel::Declared,
    kernel::stand_in::{self, StandIn},
    queue::{Access, QueueCore, Use},
    shared::Allocation,
    signature::{Element, describe},
    util::at_most,
};

/// The last argument that passed a parameter's check.
#[derive(Clone, Copy)]
pub(super) struct Accepted {
    /// The address of the type's [`type_id`], which is quicker to compare than the `TypeId`. Two
    /// types never share one, and a type that has two is only checked again.
    element: usize,
    kind: Kind,
}

impl Accepted {
    pub(super) const NOTHING: Self = Self {
        element: 0,
        kind: Kind::Value,
    };
}

#[inline(never)]
fn type_id<T: 'static>() -> TypeId {
    TypeId::of::<T>()
}

/// How a type becomes the next argument of a kernel.
pub(crate) trait Bind {
    /// Whether it may call [`Binder::declare`].
    const LINKED: bool = false;

    /// Calls [`Binder::expect`], then [`Binder::uses`] for each allocation, then a setter.
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;
}

/// How a tuple becomes all the arguments of a kernel.
pub(crate) trait BindAll {
    const COUNT: usize;
    /// Whether any member is [`Bind::LINKED`].
    const LINKED: bool;

    /// Calls [`Binder::bind`] for each member.
    fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;
}

pub(crate) struct Binder<'a> {
    pub(crate) kernel: cl_kernel,
    pub(crate) queue: &'a Arc<QueueCore>,
    /// The parameter being set.
    pub(crate) index: u32,
    signature: &'a Signature,
    accepted: &'a mut [Accepted],
    local_memory: u128,
    /// Allocated only by a launch that needs it.
    extras: Option<Box<Extras<'a>>>,
    /// Takes note of the arguments for a command buffer. In a launch it is known to be `None`.
    pub(super) capture: Option<Box<Capture>>,
}

#[derive(Default)]
struct Extras<'a> {
    /// The memory that the queue does not have yet.
    pending: Vec<Use<'a>>,
    /// Released after the enqueue, from which point the driver keeps them.
    sub_buffers: Vec<Held<cl_mem>>,
    stand_ins: Vec<StandIn<'a>>,
    declared: Declared,
}

impl<'a> Extras<'a> {
    /// Returns what a kernel is given for a part of a buffer.
    #[cold]
    fn handle_for<T>(
        &mut self,
        view: View<'a, T>,
        access: Access,
        parameter: Option<&Parameter>,
        is_recorded: bool,
    ) -> Result<cl_mem> {
        view.check_alignment()?;
        if !view.memory.context().quirks.sub_buffer_release_races {
            let sub_buffer = view.sub_buffer()?;
            let handle = sub_buffer.raw();
            self.sub_buffers.push(sub_buffer);
            return Ok(handle);
        }
        // The whole buffer may be too large for constant memory.
        if view.start() == 0 && parameter.is_some_and(|it| it.address == AddressQualifier::Global) {
            return Ok(view.raw());
        }
        // A recording has no place for copies.
        if is_recorded {
            return Err(view.memory.context().devices[0].unsupported(
                "a part of a buffer as a recorded argument: pass `Parent(view)` and `view.start()`",
            ));
        }
        let stand_in = StandIn::new(view, access)?;
        let handle = stand_in.copy.memory.raw();
        self.stand_ins.push(stand_in);
        Ok(handle)
    }
}

impl<'a> Binder<'a> {
    #[inline(always)]
    pub(super) fn new(
        kernel: &Held<cl_kernel>,
        signature: &'a Signature,
        accepted: &'a mut [Accepted],
        queue: &'a Arc<QueueCore>,
    ) -> Result<Self> {
        if !Arc::ptr_eq(&kernel.context, queue.context()) {
            return Err(ErrorKind::ForeignContext { what: "kernel" }.into());
        }
        let local_memory = signature.local_memory.into();
        Ok(Self {
            kernel: kernel.raw(),
            queue,
            index: 0,
            signature,
            accepted,
            local_memory,
            extras: None,
            capture: None,
        })
    }

    #[inline(always)]
    pub(super) fn bind_all<A: KernelArgs>(&mut self, args: &'a A) -> Result<()> {
        if A::COUNT != self.accepted.len() {
            return Err(wrong_count(self.signature, A::COUNT));
        }
        args.bind_each(self)?;
        if self.local_memory > self.queue.local_memory.into() {
            return Err(too_much_local(self.local_memory, self.queue.local_memory));
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn bind(&mut self, arg: &'a impl Bind) -> Result<()> {
        arg.bind(self)?;
        self.index += 1;
        Ok(())
    }

    /// Checks that the parameter takes an argument of this kind and element type.
    #[inline(always)]
    pub(crate) fn expect<T: 'static>(&mut self, kind: Kind) -> Result<()> {
        let accepted = &mut self.accepted[self.index as usize];
        let element = type_id::<T> as fn() -> TypeId as usize;
        if accepted.element != element || accepted.kind != kind {
            check(self.signature, self.index as usize, kind, Element::of::<T>)?;
            *accepted = Accepted { element, kind };
        }
        Ok(())
    }

    /// Declares memory that the kernel touches, and checks its context.
    #[inline(always)]
    pub(crate) fn uses(&mut self, usage: Use<'a>) -> Result<()> {
        if let Some(capture) = &mut self.capture {
            usage.check_context(self.queue.context())?;
            // These have no contents to borrow, and a command buffer keeps them alive.
            let kind = self.accepted[self.index as usize].kind;
            if !matches!(kind, Kind::Sampler | Kind::DeviceQueue) {
                capture.note_use(usage, self.index);
            }
        } else if !usage.is_ready_on(self.queue) {
            self.extras = Some(add_pending(self.extras.take(), usage, self.queue)?);
        }
        Ok(())
    }

    /// Declares shared memory that the kernel reaches through pointers that it loads.
    pub(crate) fn declare(&mut self, memory: &'a Arc<Allocation>, access: Access) -> Result<()> {
        self.uses_shared(memory, access)?;
        self.extras.get_or_insert_default().declared.add(memory);
        Ok(())
    }

    pub(super) fn take_declared(&mut self) -> Declared {
        let extras = self.extras.as_mut();
        extras.map_or_else(Declared::default, |extras| {
            std::mem::take(&mut extras.declared)
        })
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

    /// Makes the parameter a pointer to the byte at `offset`, which is inside `memory`.
    #[inline(always)]
    pub(crate) fn set_shared<T: 'static>(
        &mut self,
        memory: &'a Arc<Allocation>,
        offset: usize,
        access: Access,
    ) -> Result<()> {
        self.expect::<T>(Kind::Pointer)?;
        self.uses_shared(memory, access)?;
        if let Some(capture) = &mut self.capture {
            capture.note_pointer(self.index, memory.at(offset));
        }
        // SAFETY: the launch has the kernel to itself, the parameter is a pointer, and the memory
        // is of the kernel's context.
        let outcome = unsafe { memory.set_argument(self.kernel, self.index, offset) };
        outcome.map_err(|error| refused(error, self.signature, self.index, size_of::<usize>()))
    }

    /// Enqueues the kernel.
    ///
    /// # Safety
    /// Every argument is set, and the contract of [`Kernel::launch`](super::Kernel::launch) holds.
    #[inline(always)]
    pub(super) unsafe fn enqueue<M: Mode, const D: usize>(
        self,
        queue: &Queue<M>,
        range: NdRange<D>,
    ) -> Result<M::Done> {
        // SAFETY: the contract is the same.
        unsafe {
            match self.extras {
                None => enqueue(self.kernel, self.signature, &[], queue, range),
                Some(extras) => enqueue_with(self.kernel, self.signature, extras, queue, range),
            }
        }
    }

    /// Sets the parameter to the bytes of `value`.
    ///
    /// # Safety
    /// The parameter takes such a value. A handle is live, and of the kernel's context.
    #[inline(always)]
    pub(crate) unsafe fn set<T>(&mut self, value: &T) -> Result<()> {
        // SAFETY: the caller vouches for the value, whose size this is.
        unsafe { self.set_raw(size_of::<T>(), ptr::from_ref(value).cast()) }
    }

    #[inline(always)]
    unsafe fn set_raw(&mut self, size: usize, value: *const c_void) -> Result<()> {
        // SAFETY: the launch has the kernel to itself, and the caller vouches for the value.
        let outcome = unsafe { call::set_kernel_arg(self.kernel, self.index, size, value) };
        outcome.map_err(|error| refused(error, self.signature, self.index, size))?;
        if let Some(capture) = &mut self.capture {
            let kind = self.accepted[self.index as usize].kind;
            // SAFETY: the driver has just accepted the value for a parameter of this kind.
            unsafe { capture.note_value(self.queue.context(), self.index, kind, size, value) }?;
        }
        Ok(())
    }

    /// Makes the parameter `len` elements of local memory, or one if that is none.
    #[inline(always)]
    pub(super) fn set_local<T: 'static>(&mut self, len: usize) -> Result<()> {
        self.expect::<T>(Kind::Local)?;
        let bytes = len.max(1) as u128 * size_of::<T>().max(1) as u128;
        let bytes = at_most(
            "a local argument's size in bytes",
            bytes,
            self.queue.local_memory,
        )?;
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
        self.expect::<T>(Kind::Pointer)?;
        if access == Access::Write && view.memory.flags.contains(MemFlags::READ_ONLY) {
            return Err(read_only(self.signature, self.index));
        }
        self.uses(view.usage(access))?;
        // There are no empty sub-buffers, and the kernel may touch nothing of an empty view.
        let handle = if parent || view.whole || view.bytes().is_empty() {
            view.raw()
        } else {
            let parameter = self
                .signature
                .parameters
                .as_ref()
                .map(|all| &all[self.index as usize]);
            let extras = self.extras.get_or_insert_default();
            extras.handle_for(view, access, parameter, self.capture.is_some())?
        };
        // SAFETY: the parameter is a pointer, and the buffer is live and of the kernel's context.
        unsafe { self.set(&handle) }
    }
}

#[inline(always)]
unsafe fn enqueue<M: Mode, const D: usize>(
    kernel: cl_kernel,
    signature: &Signature,
    uses: &[Use<'_>],
    queue: &Queue<M>,
    range: NdRange<D>,
) -> Result<M::Done> {
    if !range.has_work()? {
        return queue.enqueue_nothing(&[]);
    }
    let (offset, global, local) = range.pointers();
    // Not every driver supplies the size that a kernel requires.
    let local = match &signature.required_group {
        Some(required) if local.is_null() => required.as_ptr(),
        _ => local,
    };
    queue.enqueue(
        &signature.name,
        uses,
        // SAFETY: the arguments are borrowed until the call returns, each array has `D` entries,
        // and the caller vouches for the kernel's code.
        #[inline(always)]
        move |slot| unsafe {
            call::enqueue_nd_range_kernel(
                slot.queue,
                kernel,
                D as u32,
                offset,
                global,
                local,
                slot.events,
            )
        },
    )
}

// The rare paths take values, not the binder, which can then live in registers.

#[cold]
#[inline(never)]
#[expect(clippy::boxed_local, reason = "keeps the freeing out of the hot path")]
unsafe fn enqueue_with<M: Mode, const D: usize>(
    kernel: cl_kernel,
    signature: &Signature,
    extras: Box<Extras<'_>>,
    queue: &Queue<M>,
    range: NdRange<D>,
) -> Result<M::Done> {
    if extras.stand_ins.is_empty() {
        // SAFETY: the contract is that of `Binder::enqueue`.
        return unsafe { enqueue(kernel, signature, &extras.pending, queue, range) };
    }
    stand_in::launch_with(&extras.stand_ins, queue, |queue, uses| {
        // SAFETY: as above; each stand-in has the bytes of its view.
        unsafe {
            enqueue(
                kernel,
                signature,
                &[&extras.pending[..], &uses].concat(),
                queue,
                range,
            )
        }
    })
}

#[cold]
fn add_pending<'a>(
    extras: Option<Box<Extras<'a>>>,
    usage: Use<'a>,
    queue: &QueueCore,
) -> Result<Box<Extras<'a>>> {
    usage.check_context(queue.context())?;
    let mut extras = extras.unwrap_or_default();
    extras.pending.push(usage);
    Ok(extras)
}

#[cold]
fn check(signature: &Signature, index: usize, kind: Kind, element: fn() -> Element) -> Result<()> {
    match signature
        .parameters
        .as_ref()
        .and_then(|parameters| parameters.get(index))
    {
        Some(parameter) if !parameter.accepts(kind, &element()) => Err(ErrorKind::ArgumentType {
            kernel: signature.name.clone(),
            index,
            name: parameter.name.clone(),
            expected: parameter.to_string(),
            given: describe(kind, &element()),
        }
        .into()),
        _ => Ok(()),
    }
}

#[cold]
fn too_much_local(asked: u128, limit: u64) -> Error {
    let what = "the kernel's local memory in bytes";
    ErrorKind::TooLarge { what, asked, limit }.into()
}

#[cold]
fn wrong_count(signature: &Signature, given: usize) -> Error {
    ErrorKind::ArgumentCount {
        kernel: signature.name.clone(),
        expected: signature.count,
        given,
    }
    .into()
}

#[cold]
fn read_only(signature: &Signature, index: u32) -> Error {
    let kernel = &signature.name;
    Error::invalid(format!(
        "kernel `{kernel}`: argument {index} is passed as `&mut`, but is READ_ONLY"
    ))
}

#[cold]
fn refused(error: cl_core::Error, signature: &Signature, index: u32, size: usize) -> Error {
    Error::from(error).with_detail(format!(
        "kernel `{}`, argument {index}, of {size} bytes",
        signature.name
    ))
}
