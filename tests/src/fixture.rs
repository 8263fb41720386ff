//! What most tests of cl-hl begin with.

use std::{
    fmt::Debug,
    sync::{Mutex, MutexGuard, PoisonError},
};

use cl_hl::{
    Context, Device, Queue,
    cl_core::{Owned, cl_sys::cl_context},
};

use crate::{Runtime, runtime};

/// A context of its own on the runtime under test, with one queue.
pub struct Fixture {
    /// The runtime's best device.
    pub device: Device,
    /// A fresh context.
    pub context: Context,
    /// An in-order queue.
    pub queue: Queue,
    _lease: Lease,
}

/// What a test holds until its end.
#[derive(Default)]
struct Lease {
    _exclusive: Option<MutexGuard<'static, ()>>,
    context: Option<Owned<cl_context>>,
}

/// Driver contexts that earlier tests have done with.
static SPARE: Mutex<Vec<Owned<cl_context>>> = Mutex::new(Vec::new());

impl Drop for Lease {
    fn drop(&mut self) {
        let context = self.context.take().filter(|_| !std::thread::panicking());
        lock(&SPARE).extend(context);
    }
}

/// Marks the context as used, and says whether it was fresh: an earlier test may have leaked a handle.
fn claim(context: &Context) -> bool {
    struct Claimed;
    let mut is_fresh = false;
    let marked = context.cached(|| {
        is_fresh = true;
        Ok(Claimed)
    });
    marked.is_ok() && is_fresh
}

fn lock<T>(mutex: &'static Mutex<T>) -> MutexGuard<'static, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes a [`Fixture`]. Keep it whole for the length of the test, and make only one.
///
/// Oclgrind aborts when two threads launch at once, so there one test runs at a time. NVIDIA takes
/// a third of a second to make a context, so there a test adopts one that an earlier test made.
pub fn setup() -> Fixture {
    static EXCLUSIVE: Mutex<()> = Mutex::new(());
    let mut lease = Lease {
        _exclusive: (runtime() == Runtime::Oclgrind).then(|| lock(&EXCLUSIVE)),
        context: None,
    };
    let device = Device::best().unwrap_or_else(|error| {
        // This tells a driver that was not ready from one that is missing.
        std::thread::sleep(std::time::Duration::from_secs(1));
        panic!("{error}; a second later: {:?}", Device::best())
    });
    let spares = std::iter::from_fn(|| lock(&SPARE).pop());
    // SAFETY: `spare` keeps the context alive.
    let mut adopted =
        spares.flat_map(|spare| unsafe { Context::from_raw_retained(spare.as_raw()) });
    let spare = adopted.find(claim);
    let context = spare.unwrap_or_else(|| Context::new(&device).expect("a context"));
    if runtime() == Runtime::Nvidia {
        claim(&context);
        // SAFETY: the context is live.
        lease.context = unsafe { Owned::from_raw_retained(context.as_raw()) }.ok();
    }
    Fixture::on(context, lease).expect("a queue")
}

/// Requires an error whose text has all of `words`, and returns it.
#[track_caller]
pub fn refused<T: Debug, E: Into<cl_hl::Error>>(
    result: Result<T, E>,
    words: &[&str],
) -> cl_hl::Error {
    let error: cl_hl::Error = result.expect_err("the call must fail").into();
    let text = error.to_string();
    for word in words {
        assert!(text.contains(word), "{word:?} is missing from: {text}");
    }
    error
}

impl Fixture {
    /// Makes a fixture on a scripted driver's first device.
    ///
    /// # Errors
    /// Fails if one of the driver's calls does.
    pub fn scripted(driver: &crate::scripted::Driver) -> cl_hl::Result<Self> {
        // SAFETY: a root device lives as long as its driver.
        let device = unsafe { Device::from_raw_retained(driver.device(0)) }?;
        Self::on(Context::new(&device)?, Lease::default())
    }

    fn on(context: Context, lease: Lease) -> cl_hl::Result<Self> {
        Ok(Self {
            device: context.devices()[0].clone(),
            queue: Queue::new(&context)?,
            context,
            _lease: lease,
        })
    }
}
