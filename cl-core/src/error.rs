//! The errors of calls and queries.

use std::fmt;
use std::sync::Arc;

use cl_sys::{LoadError, cl_program};

use crate::{Owned, Status};

/// The result of a call or a query.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Says which call failed, and keeps its status code whether or not the headers name it.
///
/// `Debug` prints the same text as `Display`.
///
/// ```
/// use cl_core::{Error, Status};
///
/// let error = Error::from_code("clReleaseEvent", -58);
/// assert_eq!(error.status(), Some(Status::CL_INVALID_EVENT));
/// assert_eq!(error.to_string(), "clReleaseEvent failed with CL_INVALID_EVENT (-58)");
/// ```
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Error(Kind);

// Every call returns one, so it stays small.
const _: () = assert!(size_of::<Result<()>>() <= 24);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Kind {
    #[error("{call} failed with {} ({code})", name(*code))]
    Code { call: &'static str, code: i32 },
    #[error("{0} returned null")]
    Null(&'static str),
    #[error("the OpenCL library or platform has no {0}")]
    Missing(&'static str),
    #[error("{} gave a malformed answer: {}", .0.0, .0.1)]
    Malformed(Arc<(&'static str, String)>),
    #[error("{0:?} is not an OpenCL version")]
    NotAVersion(Arc<str>),
    #[error("{0}")]
    NotLoaded(Arc<LoadError>),
    #[error("a function table is already in use: install one before the first OpenCL call")]
    TableInUse,
}

fn name(code: i32) -> String {
    Status::try_from(code).map_or_else(|_| "an unknown status".into(), |status| status.to_string())
}

impl Error {
    /// Makes the error of a call that returned `code`.
    #[cold]
    pub fn from_code(call: &'static str, code: i32) -> Self {
        Self(Kind::Code { call, code })
    }

    #[cold]
    pub(crate) fn new(kind: Kind) -> Self {
        Self(kind)
    }

    #[cold]
    pub(crate) fn malformed(call: &'static str, detail: String) -> Self {
        Self(Kind::Malformed(Arc::new((call, detail))))
    }

    /// Gives the status code, known or not, if the driver returned one.
    pub fn code(&self) -> Option<i32> {
        match self.0 {
            Kind::Code { code, .. } => Some(code),
            _ => None,
        }
    }

    /// Gives [`code`](Self::code) as a [`Status`], if it has a name.
    pub fn status(&self) -> Option<Status> {
        Status::try_from(self.code()?).ok()
    }

    /// Gives the C name of the call that failed, if one did.
    pub fn call(&self) -> Option<&'static str> {
        match &self.0 {
            Kind::Code { call, .. } | Kind::Null(call) | Kind::Missing(call) => Some(call),
            Kind::Malformed(answer) => Some(answer.0),
            Kind::NotAVersion(_) | Kind::NotLoaded(_) | Kind::TableInUse => None,
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// A failed link, with the program that holds its log if the driver made one.
///
/// ```
/// use cl_core::{Error, LinkError};
///
/// let failure = LinkError::from(Error::from_code("clLinkProgram", -17));
/// assert!(failure.program.is_none());
/// assert_eq!(Error::from(failure).code(), Some(-17));
/// ```
#[derive(Debug, thiserror::Error)]
#[error("{error}")]
pub struct LinkError {
    /// Why the link failed.
    pub error: Error,
    /// The program to ask for the log.
    pub program: Option<Owned<cl_program>>,
}

impl From<Error> for LinkError {
    fn from(error: Error) -> Self {
        let program = None;
        Self { error, program }
    }
}

impl From<LinkError> for Error {
    fn from(failure: LinkError) -> Self {
        failure.error
    }
}
