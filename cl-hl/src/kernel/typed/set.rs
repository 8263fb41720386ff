//! A program's declared kernels, which threads launch through a shared reference.
//!
//! A kernel object holds its arguments, so only one thread at a time may use it. Each thread looks
//! in a chain of its own for one that is free, and adds one if there is none. Nothing waits.

use std::{
    marker::PhantomData,
    sync::{
        Arc, Mutex, OnceLock, TryLockError,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::{
    Kernel, KernelArg, KernelArgs, Mode, NdRange, Program, ProgramBuilder, Queue, Result,
    kernel::Bind,
    signature::{Declaration, Element, Kind},
};

/// Threads beyond this many share chains.
const CHAINS: usize = 32;

/// What a block's source may be.
#[diagnostic::on_unimplemented(
    message = "the source of `kernels!` must be a string or a `ProgramBuilder`, not `{Self}`"
)]
pub trait Source {
    /// Returns a builder that has the source.
    fn into_builder(self) -> ProgramBuilder;
}

impl Source for ProgramBuilder {
    fn into_builder(self) -> ProgramBuilder {
        self
    }
}

impl Source for String {
    fn into_builder(self) -> ProgramBuilder {
        Program::builder(&self)
    }
}

impl<S: AsRef<str> + ?Sized> Source for &S {
    fn into_builder(self) -> ProgramBuilder {
        Program::builder(self.as_ref())
    }
}

/// A parameter as Rust declares it.
pub struct Declared(Declaration);

impl Declared {
    /// Describes a parameter that takes an `A`.
    pub fn of<A: KernelArg>(name: &'static str) -> Self {
        fn of_binding<A, B: Bind>(_: impl FnOnce(A) -> B) -> Declared {
            B::declared()
        }
        Self(Declaration {
            name,
            ..of_binding(A::binding).0
        })
    }

    pub(in crate::kernel) fn new<T: 'static>(kind: Kind, writes: bool) -> Self {
        Self(Declaration {
            name: "",
            kind: Some(kind),
            element: Element::of::<T>(),
            writes,
        })
    }

    /// Leaves all but the name to the checks of each launch.
    pub(in crate::kernel) fn open() -> Self {
        Self(Declaration {
            kind: None,
            ..Self::new::<()>(Kind::Value, false).0
        })
    }
}

/// What the struct `Block` holds. Clones share their kernel objects.
///
/// The user's code can reach that struct's fields. So all that its promise rests on is in here, where
/// safe code can neither change a part of it nor give it to another block.
pub struct KernelSet<Block, Settings> {
    program: Program,
    functions: Arc<[Function]>,
    settings: Settings,
    block: PhantomData<fn() -> Block>,
}

impl<Block, Settings: Clone> Clone for KernelSet<Block, Settings> {
    fn clone(&self) -> Self {
        Self {
            program: self.program.clone(),
            functions: self.functions.clone(),
            settings: self.settings.clone(),
            block: PhantomData,
        }
    }
}

struct Function {
    name: &'static str,
    chains: [Link; CHAINS],
}

type Link = OnceLock<Box<Instance>>;

/// Aligned so that two threads' instances never share a cache line.
#[repr(align(128))]
struct Instance {
    /// Only ever tried.
    kernel: Mutex<Kernel>,
    next: Link,
}

impl Function {
    fn all(program: &Program, kernels: &[(&'static str, &[Declared])]) -> Result<Arc<[Self]>> {
        let lists = kernels
            .iter()
            .map(|(_, list)| Vec::from_iter(list.iter().map(|it| it.0)));
        let (lists, names) = (Vec::from_iter(lists), kernels.iter().map(|it| it.0));
        program.check_declared(&Vec::from_iter(
            names.clone().zip(lists.iter().map(Vec::as_slice)),
        ))?;
        let function = |name| Self {
            name,
            chains: [const { Link::new() }; CHAINS],
        };
        Ok(names.map(function).collect())
    }

    #[cold]
    fn add<'a>(&self, link: &'a Link, program: &Program) -> Result<&'a Instance> {
        let (kernel, next) = (Mutex::new(program.kernel(self.name)?), Link::new());
        Ok(link.get_or_init(|| Box::new(Instance { kernel, next })))
    }
}

impl<Block, Settings> KernelSet<Block, Settings> {
    /// Holds the declarations against the program.
    ///
    /// # Errors
    /// Lists all that differs.
    ///
    /// # Safety
    /// They are the block's declarations, and its promise holds for this program and these settings.
    pub unsafe fn new(
        program: &Program,
        kernels: &[(&'static str, &[Declared])],
        settings: Settings,
    ) -> Result<Self> {
        Ok(Self {
            program: program.clone(),
            functions: Function::all(program, kernels)?,
            settings,
            block: PhantomData,
        })
    }

    /// Returns the settings that the kernels' expressions use.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Returns the program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Launches the kernel that was declared at `index`.
    ///
    /// # Errors
    /// As [`Kernel::launch`].
    ///
    /// # Safety
    /// As [`Kernel::launch`].
    #[inline]
    pub unsafe fn launch<M: Mode, const D: usize>(
        &self,
        index: usize,
        queue: &Queue<M>,
        range: impl Into<NdRange<D>>,
        args: impl KernelArgs,
    ) -> Result<M::Done> {
        let function = &self.functions[index];
        let mut link = &function.chains[own_chain()];
        let mut kernel = loop {
            let instance = match link.get() {
                Some(instance) => instance,
                None => function.add(link, &self.program)?,
            };
            match instance.kernel.try_lock() {
                Ok(kernel) => break kernel,
                // Each launch sets every argument, so one that panicked has left nothing behind.
                Err(TryLockError::Poisoned(kernel)) => break kernel.into_inner(),
                Err(TryLockError::WouldBlock) => link = &instance.next,
            }
        };
        // SAFETY: the contract is the same.
        unsafe { kernel.launch(queue, range, args) }
    }
}

#[inline]
fn own_chain() -> usize {
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static CHAIN: usize = THREADS.fetch_add(1, Relaxed) % CHAINS;
    }
    CHAIN.with(|chain| *chain)
}
