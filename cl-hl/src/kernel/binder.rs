//! Checks and sets the arguments of one launch.
//!
//! This is the hot path. All of it is inlined, so that an argument of a kind that was accepted
//! before costs one comparison, and its memory another.

use std::{any::TypeId, ffi::c_void, ptr, sync::Arc};

use cl_core::{
    call,
    cl_sys::{cl_kernel, cl_mem},
    types::MemFlags,
};

use super::{
    KernelArgs, Kind, Signature,
    signature::{Element, describe},
};
use crate::{
    Error, ErrorKind, Result, View,
    context::Held,
    queue::{Access, QueueCore, Use},
    util::at_most,
};

pub(super) type Accepted = (Kind, TypeId);

/// How a type becomes the next argument of a kernel.
pub(crate) trait Bind {
    /// Calls [`Binder::expect`], then [`Binder::uses`] for each allocation, then a setter.
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;
}

/// How a tuple becomes all the arguments of a kernel.
pub(crate) trait BindAll {
    const COUNT: usize;

    /// Calls [`Binder::bind`] for each member.
    fn bind_each<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;
}

pub(crate) struct Binder<'a> {
    pub(crate) kernel: cl_kernel,
    pub(crate) queue: &'a Arc<QueueCore>,
    /// The parameter being set.
    pub(crate) index: u32,
    signature: &'a Signature,
    accepted: &'a mut [Option<Accepted>],
    local_memory: u128,
    /// Allocated only by a launch that needs it.
    extras: Option<Box<Extras<'a>>>,
}

#[derive(Default)]
struct Extras<'a> {
    /// The memory that the queue does not have yet.
    pending: Vec<Use<'a>>,
    /// Released after the enqueue, from which point the driver keeps them.
    sub_buffers: Vec<Held<cl_mem>>,
}

impl<'a> Binder<'a> {
    #[inline(always)]
    pub(super) fn new(
        kernel: &Held<cl_kernel>,
        signature: &'a Signature,
        accepted: &'a mut [Option<Accepted>],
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
        })
    }

    #[inline(always)]
    pub(super) fn bind_all<A: KernelArgs>(&mut self, args: &'a A) -> Result<()> {
        if A::COUNT != self.accepted.len() {
            return Err(wrong_count(self.signature, A::COUNT));
        }
        args.bind_each(self)?;
        at_most(
            "the kernel's local memory in bytes",
            self.local_memory,
            self.queue.local_memory,
        )
        .map(drop)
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
        if *accepted != Some((kind, TypeId::of::<T>())) {
            check(self.signature, self.index as usize, kind, Element::of::<T>)?;
            *accepted = Some((kind, TypeId::of::<T>()));
        }
        Ok(())
    }

    /// Declares memory that the kernel touches, and checks its context.
    #[inline(always)]
    pub(crate) fn uses(&mut self, usage: Use<'a>) -> Result<()> {
        if !usage.is_ready_on(self.queue) {
            self.extras = Some(add_pending(self.extras.take(), usage, self.queue)?);
        }
        Ok(())
    }

    /// Returns the uses that the queue must order before the launch.
    #[inline(always)]
    pub(super) fn pending_uses(&self) -> &[Use<'a>] {
        self.extras.as_ref().map_or(&[], |extras| &extras.pending)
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
        outcome.map_err(|error| refused(error, self.signature, self.index, size))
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
            let sub_buffer = view.sub_buffer(access)?;
            let handle = sub_buffer.raw();
            self.extras
                .get_or_insert_default()
                .sub_buffers
                .push(sub_buffer);
            handle
        };
        // SAFETY: the parameter is a pointer, and the buffer is live and of the kernel's context.
        unsafe { self.set(&handle) }
    }
}

// The rare paths take values, not the binder, which can then live in registers.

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
