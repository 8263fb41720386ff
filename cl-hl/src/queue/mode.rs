//! The two ways to use a queue: with and without events.

use super::{Ending, submit::expect_event};
use crate::{Event, Result};

/// Decides whether a [`Queue`](super::Queue)'s commands take a wait list and return an event.
///
/// Be generic over it to write a command of your own that works both ways.
///
/// ```
/// # use cl_hl::*;
/// fn clear<M: Mode>(queue: &Queue<M>, buffer: &mut Buffer<f32>) -> Result<M::Done> {
///     queue.fill(buffer, 0.0)
/// }
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// # let mut buffer = Buffer::zeroed(&queue, 4)?;
/// clear(&queue, &mut buffer)?;
/// clear(&queue.after(&[]), &mut buffer)?.wait()?;
/// # Ok::<(), Error>(())
/// ```
#[expect(private_bounds, reason = "seals the trait")]
pub trait Mode: Sealed {
    /// What a command returns.
    type Done;

    #[doc(hidden)]
    fn done(event: Option<Event>) -> Result<Self::Done>;
}

pub(crate) trait Sealed {
    const ENDING: Ending;

    fn wait_list(&self) -> &[Event];
}

/// The [`Mode`] of an ordinary queue: commands return `()`, and cost the least.
#[derive(Clone, Copy, Debug)]
pub struct Plain;

impl Mode for Plain {
    type Done = ();

    #[inline]
    fn done(_: Option<Event>) -> Result<()> {
        Ok(())
    }
}

impl Sealed for Plain {
    const ENDING: Ending = Ending::Unseen;

    #[inline]
    fn wait_list(&self) -> &[Event] {
        &[]
    }
}

/// The [`Mode`] of [`Queue::after`](super::Queue::after): commands wait for a list of events,
/// and return their own.
#[derive(Clone, Copy, Debug)]
pub struct After<'a>(pub(super) &'a [Event]);

impl Mode for After<'_> {
    type Done = Event;

    fn done(event: Option<Event>) -> Result<Event> {
        expect_event(event)
    }
}

impl Sealed for After<'_> {
    const ENDING: Ending = Ending::Event;

    fn wait_list(&self) -> &[Event] {
        self.0
    }
}
