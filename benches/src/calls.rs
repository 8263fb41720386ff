//! Dividing an entrant's time among the driver's calls.
//!
//! Every binding reaches the driver through its ICD dispatch table, so timers are put there.

use std::{
    fmt, iter, mem,
    sync::{
        OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use anyhow::Result;
use cl_hl::{Device, cl_core::cl_sys::cl_icd_dispatch};

use crate::report::duration;

/// Whether an entrant's clock is running.
static COUNTING: AtomicBool = AtomicBool::new(false);
/// How long it has run.
static CLOCK: Meter = Meter::new();

struct Meter {
    calls: AtomicU64,
    nanoseconds: AtomicU64,
}

impl Meter {
    const fn new() -> Self {
        Self {
            calls: AtomicU64::new(0),
            nanoseconds: AtomicU64::new(0),
        }
    }

    fn add(&self, took: Duration) {
        self.calls.fetch_add(1, Relaxed);
        self.nanoseconds.fetch_add(took.as_nanos() as u64, Relaxed);
    }

    /// Returns the calls and the seconds, and starts afresh.
    fn take(&self) -> [f64; 2] {
        let seconds = self.nanoseconds.swap(0, Relaxed) as f64 / 1e9;
        [self.calls.swap(0, Relaxed) as f64, seconds]
    }
}

/// Takes each call with a letter for each argument, which also names its type.
macro_rules! timers {
    ($($name:ident($($argument:ident)*))*) => {
        const NAMES: &[&str] = &[$(stringify!($name)),*];
        static METERS: [Meter; NAMES.len()] = [const { Meter::new() }; NAMES.len()];

        #[expect(non_camel_case_types, clippy::enum_variant_names)]
        enum Index { $($name),* }

        /// # Safety
        /// The table has these entries, which can be written, and no thread is calling one.
        unsafe fn put_timers(table: *mut cl_icd_dispatch) {$({
            static DRIVERS: OnceLock<unsafe fn()> = OnceLock::new();

            #[expect(non_camel_case_types)]
            unsafe extern "system" fn timer<$($argument,)* R>($($argument: $argument),*) -> R {
                let begun = Instant::now();
                // SAFETY: the driver's function had this one's place, and so has its type.
                let result = unsafe {
                    let call: unsafe extern "system" fn($($argument),*) -> R =
                        mem::transmute_copy(DRIVERS.wait());
                    call($($argument),*)
                };
                if COUNTING.load(Relaxed) {
                    METERS[Index::$name as usize].add(begun.elapsed());
                }
                result
            }

            // SAFETY: the caller vouches for the entry, and one function pointer is like another.
            unsafe {
                if let Some(drivers) = (*table).$name
                    && DRIVERS.set(mem::transmute_copy(&drivers)).is_ok()
                {
                    (*table).$name = Some(timer);
                }
            }
        })*}
    };
}

timers! {
    clGetDeviceIDs(a b c d e)
    clGetDeviceInfo(a b c d e)
    clCreateContext(a b c d e f)
    clReleaseContext(a)
    clCreateCommandQueue(a b c d)
    clReleaseCommandQueue(a)
    clCreateBuffer(a b c d e)
    clReleaseMemObject(a)
    clCreateProgramWithSource(a b c d e)
    clBuildProgram(a b c d e f)
    clReleaseProgram(a)
    clCreateKernel(a b c)
    clSetKernelArg(a b c d)
    clEnqueueNDRangeKernel(a b c d e f g h i)
    clEnqueueWriteBuffer(a b c d e f g h i)
    clEnqueueReadBuffer(a b c d e f g h i)
    clEnqueueFillBuffer(a b c d e f g h i)
    clEnqueueMapBuffer(a b c d e f g h i j)
    clEnqueueUnmapMemObject(a b c d e f)
    clEnqueueMarkerWithWaitList(a b c d)
    clFlush(a)
    clFinish(a)
    clWaitForEvents(a b)
    clGetEventInfo(a b c d e)
    clReleaseEvent(a)
}

/// Puts the timers into the table of the device's driver.
///
/// # Safety
/// The driver is an ICD of OpenCL 1.2 or later, and no other thread is calling it.
pub unsafe fn install(device: &Device) -> Result<()> {
    let bytes = mem::offset_of!(cl_icd_dispatch, clEnqueueBarrierWithWaitList);
    // SAFETY: each object of an ICD starts with the address of its table, which is data.
    unsafe {
        let table = *device.as_raw().cast::<*mut cl_icd_dispatch>();
        region::protect(table, bytes, region::Protection::READ_WRITE)?;
        put_timers(table);
    }
    Ok(())
}

/// Notes that an entrant's clock starts.
pub fn start() {
    COUNTING.store(true, Relaxed);
}

/// Notes that it has stopped.
pub fn stop(took: Duration) {
    COUNTING.store(false, Relaxed);
    CLOCK.add(took);
}

/// How often one piece of work made each call, and for how long.
#[derive(Clone)]
pub struct Profile {
    pub seconds: f64,
    calls: [[f64; 2]; NAMES.len()],
}

impl Profile {
    /// Takes what has been counted since the last call, scaled to work that takes `seconds`.
    pub fn take(seconds: f64) -> Self {
        let [_, clocked] = CLOCK.take();
        let scale = seconds / clocked.max(1e-9);
        let calls = (METERS.each_ref()).map(|meter| meter.take().map(|it| it * scale));
        Self { seconds, calls }
    }

    /// Returns the mean of the middle half of `sorted`, whose parts add up as medians would not.
    pub fn typical(sorted: &[Self]) -> Self {
        let middle = &sorted[sorted.len() / 4..sorted.len() - sorted.len() / 4];
        let mean = |part: &dyn Fn(&Self) -> f64| {
            middle.iter().map(part).sum::<f64>() / middle.len() as f64
        };
        Self {
            seconds: mean(&|it| it.seconds),
            calls: std::array::from_fn(|call| [0, 1].map(|part| mean(&|it| it.calls[call][part]))),
        }
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.seconds;
        write!(f, "{} =", duration(self.seconds))?;
        for (name, [count, seconds]) in iter::zip(NAMES, self.calls).filter(|it| it.1[0] > 0.0) {
            write!(f, " {name} x{count:.1} {} +", duration(seconds))?;
            rest -= seconds;
        }
        write!(f, " the rest {}", duration(rest))
    }
}
