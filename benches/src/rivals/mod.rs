//! The bindings that cl-hl is measured against, each used as its own documentation shows.

mod ocl;
mod opencl3;
mod raw;

use std::ops::DerefMut;

use anyhow::Result;

pub use self::{ocl::Ocl, opencl3::Opencl3, raw::Raw};

/// Host memory that was pinned by hand: a mapped buffer with `CL_MEM_ALLOC_HOST_PTR`.
pub type Pinned<'a> = Box<dyn DerefMut<Target = [u32]> + 'a>;

/// The steps that the cases are made of. Transfers block, and cover the whole buffer.
pub trait Rival: Sized {
    const NAME: &'static str;
    type Buffer;
    type Kernel;

    /// Sets up on the device of `ours`.
    fn open(ours: &cl_hl::Queue) -> Result<Self>;
    /// Leaves the elements uninitialised.
    fn allocate(&self, len: usize) -> Result<Self::Buffer>;
    fn pin(&self, len: usize) -> Result<Pinned<'_>>;
    fn write(&self, to: &mut Self::Buffer, data: &[u32]) -> Result<()>;
    fn read(&self, from: &Self::Buffer, out: &mut [u32]) -> Result<()>;
    /// Builds `source`, and returns a kernel that takes so many buffers and then numbers.
    fn kernel(
        &self,
        source: &str,
        name: &str,
        buffers: usize,
        numbers: usize,
    ) -> Result<Self::Kernel>;
    /// Sets every argument, and enqueues.
    ///
    /// # Safety
    /// The arguments match the kernel, which stays within the buffers over `len` work-items.
    unsafe fn launch(
        &self,
        kernel: &Self::Kernel,
        len: usize,
        buffers: &[&Self::Buffer],
        numbers: &[u32],
    ) -> Result<()>;
    fn finish(&self) -> Result<()>;

    fn filled(&self, data: &[u32]) -> Result<Self::Buffer> {
        let mut buffer = self.allocate(data.len())?;
        self.write(&mut buffer, data)?;
        Ok(buffer)
    }

    fn read_new(&self, from: &Self::Buffer, len: usize) -> Result<Vec<u32>> {
        let mut out = vec![0; len];
        self.read(from, &mut out)?;
        Ok(out)
    }
}

/// Lists our entrant, and the one that a function generic over [`Rival`] makes for each rival.
macro_rules! with_rivals {
    ($bench:expr, $ours:expr, $rival:ident($($argument:expr),*)) => {
        vec![
            $ours,
            $rival(&$bench.opencl3, $($argument),*)?,
            $rival(&$bench.ocl, $($argument),*)?,
            $rival(&$bench.raw, $($argument),*)?,
        ]
    };
}
pub(crate) use with_rivals;

/// A mapping, with the closure that ends it.
struct Mapping<F: FnMut()>(*mut [u32], F);

impl<F: FnMut()> std::ops::Deref for Mapping<F> {
    type Target = [u32];

    fn deref(&self) -> &[u32] {
        // SAFETY: the elements are mapped until this is dropped.
        unsafe { &*self.0 }
    }
}

impl<F: FnMut()> DerefMut for Mapping<F> {
    fn deref_mut(&mut self) -> &mut [u32] {
        // SAFETY: as above, and nothing else refers to them.
        unsafe { &mut *self.0 }
    }
}

impl<F: FnMut()> Drop for Mapping<F> {
    fn drop(&mut self) {
        self.1();
    }
}
