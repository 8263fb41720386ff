//! A safe wrapper of CLBlast's SGEMM, for square matrices of one size.

use std::{error::Error, mem::ManuallyDrop, ptr, sync::Mutex};

use cl_hl::cl_core::cl_sys::{cl_command_queue, cl_event, cl_mem};
use cl_hl::{AsView, AsViewMut, Queue};
use libloading::{Library, library_filename};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The side of each matrix.
pub(crate) const N: usize = 192;

/// `CLBlastSgemm`, in which each matrix is a buffer, an offset and a row's length.
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    layout: i32, transpose_a: i32, transpose_b: i32, m: usize, n: usize, k: usize,
    alpha: f32, cl_mem, usize, usize, cl_mem, usize, usize,
    beta: f32, cl_mem, usize, usize,
    queue: *mut cl_command_queue, event: *mut cl_event,
) -> i32;
const ROW_MAJOR: i32 = 101;
const AS_IT_IS: i32 = 111;

/// CLBlast fills a static table of tunings with no lock, so two first calls at once can crash.
static ONE_CALLER: Mutex<()> = Mutex::new(());

pub(crate) struct Blas(Sgemm);

impl Blas {
    pub(crate) fn open() -> Result<Self> {
        // SAFETY: CLBlast may be loaded at any time, and stays loaded. The type is its header's.
        unsafe {
            let library = ManuallyDrop::new(Library::new(library_filename("clblast"))?);
            Ok(Self(*library.get::<Sgemm>("CLBlastSgemm")?))
        }
    }

    /// Enqueues `c = a * b`, which is ordered like any command of `queue`.
    pub(crate) fn multiply(
        &self,
        queue: &Queue,
        c: &mut impl AsViewMut<f32>,
        a: &impl AsView<f32>,
        b: &impl AsView<f32>,
    ) -> Result<()> {
        assert_eq!(
            [a.as_view().len(), b.as_view().len(), c.as_view().len()],
            [N * N; 3]
        );
        let _turn = ONE_CALLER.lock();
        let (a, b, c) = (queue.raw_read(a)?, queue.raw_read(b)?, queue.raw_write(c)?);
        #[rustfmt::skip]
        // SAFETY: the handles are live, each matrix is whole, and only `c` is written.
        let status = unsafe {
            (self.0)(
                ROW_MAJOR, AS_IT_IS, AS_IT_IS, N, N, N,
                1.0, a.mem, a.offset, N, b.mem, b.offset, N,
                0.0, c.mem, c.offset, N,
                &mut queue.as_raw(), ptr::null_mut(),
            )
        };
        match status {
            0 => Ok(()),
            _ => Err(format!("CLBlastSgemm failed with {status}").into()),
        }
    }
}
