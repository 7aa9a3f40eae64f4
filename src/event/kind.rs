//! The kinds of event, and the states that they leave a run in.

use serde::{Deserialize, Serialize};

/// What an [`Event`](super::Event) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum EventType {
    /// An attempt began.
    Started,
    /// The run reported how far it has come.
    Progress,
    /// An attempt failed, and another will follow.
    Retrying,
    /// The run ended with a value.
    Completed,
    /// The run ended with an error.
    Failed,
    /// The run ended because it was asked to.
    Cancelled,
    /// A step began.
    JunctionStarted,
    /// A step ended well.
    JunctionCompleted,
    /// A step ended with an error.
    JunctionFailed,
    /// A step ended because its run was cancelled.
    JunctionCancelled,
    /// A file appeared in a repository.
    ArtifactCreated,
    /// A file got new content.
    ArtifactUpdated,
    /// A file got new properties.
    ArtifactPropertiesChanged,
    /// A file was deleted.
    ArtifactDeleted,
    /// A repository was created.
    RepositoryCreated,
    /// A repository's settings changed.
    RepositoryUpdated,
    /// A repository was deleted.
    RepositoryDeleted,
    /// A queue accepted the job, which has not begun.
    Queued,
    /// The run is alive and holds no worker: it waits for children, a timer or a person.
    Waiting,
    /// A wait ended, or a run that was presumed lost showed life.
    Resumed,
    /// A train is missed, overdue or failing. Only a subscription that names this type gets it.
    AlertRaised,
    /// The cause of an alert has gone. Only a subscription that names this type gets it.
    AlertResolved,
}

impl EventType {
    /// Whether this ends a run: `Completed`, `Failed` or `Cancelled`.
    pub fn is_outcome(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }

    /// Whether this can begin an attempt.
    pub(crate) fn is_opening(self) -> bool {
        matches!(self, Self::Queued | Self::Started)
    }

    pub(crate) fn changes_state(self) -> bool {
        self.is_opening()
            || self.is_outcome()
            || matches!(self, Self::Waiting | Self::Resumed | Self::Retrying)
    }

    pub(crate) fn is_step(self) -> bool {
        (Self::JunctionStarted..=Self::JunctionCancelled).contains(&self)
    }

    pub(crate) fn is_about_repository(self) -> bool {
        (Self::ArtifactCreated..=Self::RepositoryDeleted).contains(&self)
    }

    pub(crate) fn is_alert(self) -> bool {
        matches!(self, Self::AlertRaised | Self::AlertResolved)
    }

    pub(crate) fn is_about_run(self) -> bool {
        !self.is_about_repository() && !self.is_alert()
    }

    pub(crate) fn phase(self) -> Phase {
        match self {
            Self::Queued => Phase::Queued,
            Self::Waiting => Phase::Waiting,
            Self::Retrying => Phase::Retrying,
            kind if kind.is_outcome() => Phase::Ended,
            _ => Phase::Running,
        }
    }

    pub(crate) fn state(self) -> TrainState {
        match self {
            Self::Queued => TrainState::Pending,
            Self::Completed => TrainState::Completed,
            Self::Failed => TrainState::Failed,
            Self::Cancelled => TrainState::Cancelled,
            _ => TrainState::InProgress,
        }
    }

    /// The state of the junction that an event of this type is about.
    pub(crate) fn step_state(self) -> TrainState {
        match self {
            Self::JunctionCompleted => TrainState::Completed,
            Self::JunctionFailed => TrainState::Failed,
            Self::JunctionCancelled => TrainState::Cancelled,
            _ => TrainState::InProgress,
        }
    }
}

/// Where a run, or one of its junctions, stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum TrainState {
    /// Under way, or waiting for its next attempt.
    #[default]
    InProgress,
    /// Ended with a value.
    Completed,
    /// Ended with an error.
    Failed,
    /// Ended because it was asked to.
    Cancelled,
    /// Accepted by a queue, and not begun.
    Pending,
}

/// What a run is doing. It tells apart the runs that are [`TrainState::InProgress`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum Phase {
    /// It waits for a worker.
    Queued,
    /// A worker has it.
    Running,
    /// It waits for children, a timer or a person.
    Waiting,
    /// An attempt has failed, and the next has not begun.
    Retrying,
    /// It has an outcome.
    Ended,
}

/// The number of a run's attempt, from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema), schemars(inline, description = ""))]
pub(crate) struct Attempt(pub(crate) u32);

impl Attempt {
    pub(crate) const FIRST: Self = Self(1);

    pub(crate) fn next(self) -> Self {
        Self(self.0.saturating_add(1))
    }
}

/// Reads a unit variant from its name. The error lists the names that exist.
pub(crate) fn named<T: serde::de::DeserializeOwned>(
    name: &str,
) -> Result<T, serde::de::value::Error> {
    T::deserialize(serde::de::value::StrDeserializer::new(name))
}
