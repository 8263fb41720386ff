//! What most tests of cl-hl begin with.

use std::{
    fmt::Debug,
    sync::{Mutex, MutexGuard, PoisonError},
};

use cl_hl::{Context, Device, Queue};

use crate::{Runtime, runtime};

/// A context of its own on the runtime under test, with one queue.
pub struct Fixture {
    /// The runtime's best device.
    pub device: Device,
    /// A fresh context.
    pub context: Context,
    /// An in-order queue.
    pub queue: Queue,
    _turn: Option<MutexGuard<'static, ()>>,
}

/// Makes a [`Fixture`]. Keep it whole for the length of the test, and make only one.
///
/// Oclgrind aborts when two threads launch at once, so there tests take turns.
pub fn setup() -> Fixture {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = (runtime() == Runtime::Oclgrind)
        .then(|| TURN.lock().unwrap_or_else(PoisonError::into_inner));
    Fixture::on(Device::best().expect("a device"), turn).expect("a context and a queue")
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
        Self::on(
            unsafe { Device::from_raw_retained(driver.device(0)) }?,
            None,
        )
    }

    fn on(device: Device, turn: Option<MutexGuard<'static, ()>>) -> cl_hl::Result<Self> {
        let context = Context::new(&device)?;
        let queue = Queue::new(&context)?;
        Ok(Self {
            device,
            context,
            queue,
            _turn: turn,
        })
    }
}
