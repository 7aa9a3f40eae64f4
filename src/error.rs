//! Why a worker, a hub or a client could not be set up.

/// A mistake in how a [`Worker`](crate::Worker), a hub or a client was set up. No variant's text
/// holds a password or a token.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SetupError {
    /// A setting is missing, unknown or has a value that cannot be used.
    #[error("{key}: {problem}")]
    #[non_exhaustive]
    Setting {
        /// The setting, as the settings file spells it.
        key: String,
        /// What is wrong, and what to do.
        problem: String,
    },
    /// The database could not be opened, or this version may not use it.
    #[error("the record cannot be used: {cause}")]
    #[non_exhaustive]
    Record {
        /// What went wrong.
        cause: String,
    },
    /// The system refused a thread, a folder or a socket.
    #[error("cannot {action}: {cause}")]
    #[non_exhaustive]
    Io {
        /// What was being done.
        action: String,
        /// The system's answer.
        cause: std::io::Error,
    },
}

impl SetupError {
    pub(crate) fn setting(key: &str, problem: impl std::fmt::Display) -> Self {
        Self::Setting { key: key.into(), problem: problem.to_string() }
    }

    pub(crate) fn record(cause: impl ToString) -> Self {
        Self::Record { cause: cause.to_string() }
    }

    pub(crate) fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        |cause| Self::Io { action: action.into(), cause }
    }
}

/// An error and its causes on one line.
pub(crate) fn with_causes(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
