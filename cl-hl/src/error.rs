//! The error type of every fallible call.

use std::{fmt, io, path::PathBuf, sync::Arc};

use cl_core::{Status, Version};

/// The result of a fallible call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says what went wrong, with the values at fault.
///
/// `Debug` prints the same text as `Display`, so an error returned from `main` reads well.
///
/// ```
/// # use cl_hl::*;
/// # let context = Context::new(&Device::best()?)?;
/// let error = Program::build(&context, "not OpenCL C").unwrap_err();
/// assert_eq!(error.status(), Some(Status::CL_BUILD_PROGRAM_FAILURE));
/// assert!(matches!(error.kind(), ErrorKind::Build { .. }));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, thiserror::Error)]
#[error(transparent)]
pub struct Error(Box<Advised>);

#[derive(Clone, Debug, thiserror::Error)]
#[error("{kind}{}{advice}", if advice.is_empty() { "" } else { "; " })]
struct Advised {
    kind: ErrorKind,
    advice: String,
}

/// The cause of an [`Error`], for programs that react to it.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each message shows what its fields mean")]
pub enum ErrorKind {
    /// A driver call failed. `detail` holds the values it was given, and may be empty.
    #[error("{cause}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    Driver {
        cause: cl_core::Error,
        detail: String,
    },

    /// No device is installed, or none matches the request.
    #[error("{0}")]
    NoDevice(String),

    /// The device lacks an optional feature or an extension.
    #[error("device \"{device}\" does not support {feature}")]
    Unsupported { device: String, feature: String },

    /// The device's OpenCL version is too old.
    #[error("{feature} needs OpenCL {needed}, but \"{device}\" has OpenCL {found}")]
    Version {
        device: String,
        feature: &'static str,
        needed: Version,
        found: Version,
    },

    /// A range of elements does not lie inside its object.
    #[error("range {start}..{end} does not lie within a length of {len}")]
    OutOfRange { start: u128, end: u128, len: usize },

    /// A source differs in length from its destination, or from another source.
    #[error("the lengths differ: {from} elements were given for {to}")]
    LengthMismatch { from: usize, to: usize },

    /// A size is past a limit of the device or of the address space.
    #[error("{what} is {asked}, over the limit of {limit}")]
    TooLarge {
        what: &'static str,
        asked: u128,
        limit: u64,
    },

    /// A value is not acceptable, for the reason given.
    #[error("{0}")]
    InvalidInput(String),

    /// Text holds a NUL, where the driver would cut it short.
    #[error("{what} contains a NUL at byte {position}")]
    Nul { what: &'static str, position: usize },

    /// An object belongs to another context than the queue.
    #[error("the {what} belongs to another context than the queue")]
    ForeignContext { what: &'static str },

    /// A launch has too few or too many arguments.
    #[error("kernel `{kernel}` takes {expected} arguments, but {given} were given")]
    ArgumentCount {
        kernel: String,
        expected: usize,
        given: usize,
    },

    /// An argument does not fit its parameter. `index` counts from 0.
    #[error(
        "kernel `{kernel}`: parameter {index}, `{name}`, is `{expected}`, but {given} was given"
    )]
    ArgumentType {
        kernel: String,
        index: usize,
        name: String,
        expected: String,
        given: String,
    },

    /// Kernels or structs that are declared in Rust differ from the program's source.
    #[error("the declaration differs from the source:\n{}", mismatches.join("\n"))]
    Declaration { mismatches: Vec<String> },

    /// A program did not compile or link.
    #[error("{cause}\n{log}")]
    Build { cause: cl_core::Error, log: String },

    /// A command or a user event ended with a negative status.
    #[error("{what} failed with {}", describe(*code))]
    EventFailed { what: &'static str, code: i32 },

    /// An earlier failure may have skipped commands, so the context accepts no more work.
    #[error("the context is unusable, since commands may have been skipped: {0}")]
    Poisoned(Error),

    /// The host has the memory mapped.
    #[error("the memory is still mapped: a guard is alive, was forgotten, or failed to unmap")]
    Mapped,

    /// The host ran out of memory, or could not start a thread.
    #[error("the host is out of resources: {0}")]
    HostResources(String),

    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    Io {
        path: PathBuf,
        cause: Arc<io::Error>,
    },
}

fn describe(code: i32) -> String {
    match Status::try_from(code) {
        Ok(status) => format!("{status:?} ({code})"),
        Err(_) => format!("status {code}"),
    }
}

impl Error {
    /// Returns the cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.0.kind
    }

    /// Returns the status code, known or not, if the error came from the driver or an event.
    pub fn code(&self) -> Option<i32> {
        match self.kind() {
            ErrorKind::Driver { cause, .. } | ErrorKind::Build { cause, .. } => cause.code(),
            ErrorKind::EventFailed { code, .. } => Some(*code),
            ErrorKind::Poisoned(cause) => cause.code(),
            _ => None,
        }
    }

    /// Returns [`code`](Self::code) as a [`Status`], if the headers name it.
    pub fn status(&self) -> Option<Status> {
        Status::try_from(self.code()?).ok()
    }

    #[cold]
    pub(crate) fn invalid(reason: impl fmt::Display) -> Self {
        ErrorKind::InvalidInput(reason.to_string()).into()
    }

    #[cold]
    pub(crate) fn host_resources(lacking: impl fmt::Display) -> Self {
        ErrorKind::HostResources(lacking.to_string()).into()
    }

    /// Ends the message with how to put it right.
    #[cold]
    pub(crate) fn with_advice(mut self, advice: impl fmt::Display) -> Self {
        self.0.advice = advice.to_string();
        self
    }

    /// Adds the values at fault to a driver's error that has none yet.
    #[cold]
    pub(crate) fn with_detail(mut self, values: impl fmt::Display) -> Self {
        if let ErrorKind::Driver { detail, .. } = &mut self.0.kind
            && detail.is_empty()
        {
            *detail = values.to_string();
        }
        self
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<ErrorKind> for Error {
    #[cold]
    fn from(kind: ErrorKind) -> Self {
        let advice = String::new();
        Self(Box::new(Advised { kind, advice }))
    }
}

impl From<cl_core::Error> for Error {
    #[cold]
    fn from(cause: cl_core::Error) -> Self {
        ErrorKind::Driver {
            cause,
            detail: String::new(),
        }
        .into()
    }
}

/// An [`Error`] from a call that took a value, with that value. `?` turns it into the error.
///
/// ```
/// # use cl_hl::*;
/// # let queue = Queue::new(&Context::new(&Device::best()?)?)?;
/// let mut buffer = Buffer::<u8>::zeroed(&queue, 2)?;
/// let refused = queue.write_owned(&mut buffer, vec![1, 2, 3]).unwrap_err();
/// assert_eq!(refused.value, Some(vec![1, 2, 3]));
/// # Ok::<(), Error>(())
/// ```
#[non_exhaustive]
pub struct Refused<T> {
    /// What went wrong.
    pub error: Error,
    /// The value, unless the driver may still be using it.
    pub value: Option<T>,
}

impl<T> Refused<T> {
    pub(crate) fn new(error: Error, value: Option<T>) -> Self {
        Self { error, value }
    }
}

impl<T> fmt::Display for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.error.fmt(f)
    }
}

impl<T> fmt::Debug for Refused<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl<T> std::error::Error for Refused<T> {}

impl<T> From<Refused<T>> for Error {
    fn from(refused: Refused<T>) -> Self {
        refused.error
    }
}
