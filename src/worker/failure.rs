//! The ways in which a job goes wrong.

use crate::event::read::shortened;
use crate::event::{FailureInfo, Text};
use crate::hook::BoxError;

/// The error that a job returns. `?` makes one from any error, and from a string.
///
/// The error's text becomes the run's `failureReason`, and its type's name `failureException`.
#[derive(Debug)]
pub struct Failure {
    pub(super) error: BoxError,
    pub(super) exception: Text,
    pub(super) junction: Option<Text>,
    pub(super) is_permanent: bool,
}

impl Failure {
    /// A failure with a `failureException` of your choice.
    pub fn named(exception: impl AsRef<str>, error: impl Into<BoxError>) -> Self {
        let exception = valid_name(exception.as_ref());
        Self { error: error.into(), exception, junction: None, is_permanent: false }
    }

    /// Marks the failure as one that no retry can mend.
    #[must_use]
    pub fn permanent(self) -> Self {
        Self { is_permanent: true, ..self }
    }

    /// The error itself, to inspect or to pass on outside a job.
    pub fn into_error(self) -> BoxError {
        self.error
    }

    pub(super) fn info(&self) -> FailureInfo {
        FailureInfo {
            junction: self.junction.clone(),
            reason: Some(shortened(&crate::error::with_causes(&*self.error))),
            exception: Some(self.exception.clone()),
        }
    }
}

impl<E: Into<BoxError>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::named(short_type_name(std::any::type_name::<E>()), error)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.error.fmt(f)
    }
}

fn short_type_name(full: &str) -> &str {
    let path = full.split('<').next().unwrap_or(full);
    match path.rsplit("::").next().unwrap_or(path) {
        "&str" | "String" | "Box" | "Cow" => "Error",
        "Error" if path.contains("::io::") => "IoError",
        name => name,
    }
}

/// A label that no hub refuses. A bad label must not cost a run its events.
pub(super) fn valid_name(name: &str) -> Text {
    let name = name.split('\0').next().unwrap_or_default();
    let limit = crate::event::read::ReadLimits::DEFAULT.name;
    if name.is_empty() { "(unnamed)" } else { &name[..name.floor_char_boundary(limit)] }.into()
}

/// Why a run gave no value.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    /// The job returned this error.
    #[error(transparent)]
    Failed(BoxError),
    /// The job panicked, with this message.
    #[error("the job panicked: {0}")]
    Panicked(String),
    /// The run was asked to stop, and did.
    #[error("the run was cancelled")]
    Cancelled,
    /// The run's id, train or tags are past a limit. The job was not started.
    #[error("the run was not started: {0}")]
    Invalid(String),
}
