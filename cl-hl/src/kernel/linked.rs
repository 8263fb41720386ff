//! Declaring at a launch the shared memory that a kernel reaches through pointers.

use std::ptr;

use cl_core::{
    call,
    cl_sys::{self, cl_kernel, cl_mutable_dispatch_exec_info_khr},
};

use super::{Bind, Binder, Declared, KernelArg};
use crate::{Result, Shared, queue::Access, shared::Allocation};

/// Passes an argument, and declares the [allocations](Links) that its pointers lead to.
///
/// They are borrowed, ordered and kept alive as arguments are, and for this launch only.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// # let queue = Queue::new(&context)?;
/// # if let Err(lack) = SharedKind::CoarseSvm.check(queue.device()) { return Ok(println!("skipped: {lack}")); }
/// let source = "typedef struct { global int* to; } Link;
///     kernel void poke(global Link* link) { *link->to = 7; }";
/// let mut poke = Program::build(&context, source)?.kernel("poke")?;
/// let mut target = Shared::<i32>::zeroed(&queue, SharedKind::CoarseSvm, 2)?;
/// let link = Shared::from_slice(&queue, SharedKind::CoarseSvm, &[target.pointer(1)?])?;
/// // SAFETY: the one pointer leads to an element of `target`, which is declared mutably.
/// unsafe { poke.launch(&queue, 1, (Linked(&link, &mut target),))? };
/// assert_eq!(*queue.map_shared(&target)?, [0, 7]);
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[doc(alias = "clSetKernelExecInfo")]
pub struct Linked<A, L>(pub A, pub L);

impl<A: KernelArg, L: Links> KernelArg for Linked<A, L> {
    fn into_arg(self) -> impl KernelArg {
        self
    }

    fn binding(this: Self) -> impl Bind {
        Linked(A::binding(this.0), this.1)
    }
}

impl<A: Bind, L: Links> Bind for Linked<A, L> {
    fn bind<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.0.bind(binder)?;
        self.1.link(binder)
    }

    #[inline(always)]
    fn is_linked(&self) -> bool {
        true
    }

    fn declared() -> Declared {
        A::declared()
    }
}

/// What a [`Linked`] argument leads to: `&` or `&mut` of a [`Shared`] or of a slice of them, or
/// a pair of these. Pairs nest.
#[expect(private_bounds, reason = "seals the trait")]
pub trait Links: Link {}

pub(crate) trait Link {
    fn link<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()>;
}

macro_rules! links {
    ($($one:ty, $many:ty: $access:ident;)*) => {$(
        impl<T> Links for $one {}

        impl<T> Link for $one {
            fn link<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
                binder.link(&self.memory, Access::$access)
            }
        }

        impl<T> Links for $many {}

        impl<T> Link for $many {
            fn link<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
                self.iter().try_for_each(|one| binder.link(&one.memory, Access::$access))
            }
        }
    )*};
}

links! {
    &Shared<T>, &[Shared<T>]: Read;
    &mut Shared<T>, &mut [Shared<T>]: Write;
}

impl<A: Links, B: Links> Links for (A, B) {}

impl<A: Links, B: Links> Link for (A, B) {
    fn link<'a>(&'a self, binder: &mut Binder<'a>) -> Result<()> {
        self.0.link(binder)?;
        self.1.link(binder)
    }
}

/// The addresses that one launch declares. The driver keeps a list for each family.
#[derive(Default)]
pub(crate) struct Targets {
    svm: Vec<usize>,
    usm: Vec<usize>,
    /// The names of the settings to turn on with them.
    flags: Vec<u32>,
}

impl Targets {
    pub(crate) fn add(&mut self, memory: &Allocation) {
        let list = if memory.kind().is_svm() {
            &mut self.svm
        } else {
            &mut self.usm
        };
        list.push(memory.at(0).expose_provenance());
        let flag = memory.indirect_flag.filter(|it| !self.flags.contains(it));
        self.flags.extend(flag);
    }

    /// Whether giving these to a kernel leaves nothing of `earlier`.
    pub(crate) fn replaces(&self, earlier: &Self) -> bool {
        (earlier.svm.is_empty() || !self.svm.is_empty())
            && (earlier.usm.is_empty() || !self.usm.is_empty())
    }

    /// Lends `use_them` the lists that are not empty, and the flags, as the driver takes them.
    pub(crate) fn with_lists<R>(
        &self,
        use_them: impl FnOnce(&[cl_mutable_dispatch_exec_info_khr]) -> R,
    ) -> R {
        let padded = padded_for_overread(&self.usm);
        let all = [
            (
                cl_sys::CL_KERNEL_EXEC_INFO_SVM_PTRS,
                &self.svm,
                self.svm.as_ptr(),
            ),
            (
                cl_sys::CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL,
                &self.usm,
                padded.as_ptr(),
            ),
        ];
        let filled = all.into_iter().filter(|(_, list, _)| !list.is_empty());
        let lists = filled.map(
            |(param_name, list, first)| cl_mutable_dispatch_exec_info_khr {
                param_name,
                param_value_size: size_of_val(&list[..]),
                param_value: first.cast(),
            },
        );
        let on: cl_sys::cl_bool = cl_sys::CL_TRUE;
        let flags = self
            .flags
            .iter()
            .map(|&param_name| cl_mutable_dispatch_exec_info_khr {
                param_name,
                param_value_size: size_of_val(&on),
                param_value: ptr::from_ref(&on).cast(),
            });
        use_them(&lists.chain(flags).collect::<Vec<_>>())
    }

    /// # Safety
    /// The kernel is not in use, and the declared memory is live and of its context.
    pub(crate) unsafe fn give_to(&self, kernel: cl_kernel) -> Result<()> {
        self.with_lists(|lists| {
            lists.iter().try_for_each(|list| {
                // SAFETY: the list has that size, and the caller vouches for what it holds.
                Ok(unsafe {
                    call::set_kernel_exec_info(
                        kernel,
                        list.param_name,
                        list.param_value_size,
                        list.param_value,
                    )
                }?)
            })
        })
    }
}

/// Returns `addresses` followed by enough null pointers.
///
/// PoCL 7 takes the size in bytes of a list of USM pointers for their number, and reads that many.
fn padded_for_overread(addresses: &[usize]) -> Vec<usize> {
    let mut list = addresses.to_vec();
    list.resize(size_of_val(addresses), 0);
    list
}
