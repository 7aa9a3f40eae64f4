//! What hosts tell each other, how it is read and written, and who may see it.
//!
//! Nothing here does I/O, and time comes as an argument.

mod alert;
mod artifact;
pub(crate) mod course;
pub(crate) mod cursor;
pub(crate) mod filter;
pub(crate) mod grant;
mod json;
mod kind;
mod message;
mod parts;
pub(crate) mod principal;
pub(crate) mod read;
pub(crate) mod search;
pub(crate) mod stream;
mod tags;
mod timestamp;
pub(crate) mod write;

#[cfg(test)]
pub(crate) mod tests;

use std::sync::Arc;
use std::time::SystemTime;

pub(crate) use alert::Evidence;
pub use alert::{Alert, AlertKind};
pub(crate) use artifact::{ATTACHED_TO, ArtifactChange, Checksums, Properties};
pub(crate) use json::{Json, members};
pub(crate) use kind::{Attempt, named};
pub use kind::{EventType, Phase, TrainState};
pub(crate) use message::{Declaration, InstanceId, LogLine, Message};
pub use message::{LogLevel, Manifest};
pub(crate) use parts::{FailureInfo, HostInfo};
pub use parts::{Junction, Progress};
pub(crate) use tags::Tags;
pub(crate) use timestamp::Timestamp;

/// Immutable text that a run's events share.
pub(crate) type Text = Arc<str>;

pub(crate) fn random_id() -> Text {
    uuid::Uuid::new_v4().simple().to_string().into()
}

/// Something that happened to a run, to a train's alerts, or to a repository.
#[derive(Clone, Debug)]
pub struct Event {
    pub(crate) id: Text,
    pub(crate) kind: EventType,
    pub(crate) timestamp: Timestamp,
    pub(crate) seq: Option<u64>,
    /// Empty on artifact and repository events, as is `train`.
    pub(crate) run: Text,
    pub(crate) train: Text,
    pub(crate) state: TrainState,
    pub(crate) phase: Phase,
    pub(crate) attempt: Option<Attempt>,
    pub(crate) metadata_id: Option<i64>,
    pub(crate) tags: Option<Tags>,
    pub(crate) parent: Option<Text>,
    pub(crate) traceparent: Option<Text>,
    pub(crate) host: Option<Arc<HostInfo>>,
    pub(crate) lease_seconds: Option<f64>,
    pub(crate) wait_seconds: Option<f64>,
    pub(crate) redeliver_seconds: Option<f64>,
    /// What a `Waiting` run waits for.
    pub(crate) reason: Option<Text>,
    pub(crate) progress: Option<Progress>,
    pub(crate) junction: Option<Box<Junction>>,
    pub(crate) failure: Option<Box<FailureInfo>>,
    pub(crate) input: Option<Json>,
    pub(crate) output: Option<Json>,
    pub(crate) artifact: Option<Box<ArtifactChange>>,
    pub(crate) alert: Option<Box<Alert>>,
    pub(crate) presumed: bool,
    pub(crate) unlisted: bool,
    /// Read from one of Trax's `StateChanged` copies, so it counts only if its twin was lost.
    pub(crate) copy: bool,
    pub(crate) correction: bool,
    /// Set on an event that came with neither an id nor a time, until its course has placed it.
    pub(crate) anonymous: Option<course::Anonymous>,
}

impl Event {
    pub(crate) fn new(id: Text, kind: EventType, run: Text, train: Text, at: Timestamp) -> Self {
        Self {
            id,
            kind,
            timestamp: at,
            seq: None,
            run,
            train,
            state: kind.state(),
            phase: kind.phase(),
            attempt: None,
            metadata_id: None,
            tags: None,
            parent: None,
            traceparent: None,
            host: None,
            lease_seconds: None,
            wait_seconds: None,
            redeliver_seconds: None,
            reason: None,
            progress: None,
            junction: None,
            failure: None,
            input: None,
            output: None,
            artifact: None,
            alert: None,
            presumed: false,
            unlisted: false,
            copy: false,
            correction: false,
            anonymous: None,
        }
    }

    /// The event's unique id. A resend has the same one.
    pub fn event_id(&self) -> &str {
        &self.id
    }

    /// What happened.
    pub fn event_type(&self) -> EventType {
        self.kind
    }

    /// When it happened, by the publisher's clock.
    pub fn timestamp(&self) -> SystemTime {
        self.timestamp.into()
    }

    /// The event's place among its run's events, from 1. A hole shows loss.
    pub fn seq(&self) -> Option<u64> {
        self.seq
    }

    /// The run's id. Empty on alert, artifact and repository events.
    pub fn external_id(&self) -> &str {
        &self.run
    }

    /// The kind of job. Empty on artifact and repository events.
    pub fn train_name(&self) -> &str {
        &self.train
    }

    /// The run's state once this event has happened.
    pub fn train_state(&self) -> TrainState {
        self.state
    }

    /// Which attempt of the run this belongs to, from 1.
    pub fn attempt(&self) -> u32 {
        self.attempt.unwrap_or(Attempt::FIRST).0
    }

    /// What the run is doing once this event has happened.
    pub fn phase(&self) -> Phase {
        self.phase
    }

    /// What the run waits for, on [`EventType::Waiting`].
    pub fn wait_reason(&self) -> Option<&str> {
        self.reason.as_deref()
    }

    /// Whether a hub sends this to put right what its live feed has said of the run. It counts
    /// even if its attempt is lower than the last.
    pub fn is_correction(&self) -> bool {
        self.correction
    }

    /// The id of the run that started this one.
    pub fn parent_id(&self) -> Option<&str> {
        self.parent.as_deref()
    }

    /// The value of one of the run's tags.
    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.as_ref()?.get(key)
    }

    /// The run's tags, ordered by key.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        self.tags.iter().flat_map(Tags::iter)
    }

    /// The run's W3C trace context.
    pub fn traceparent(&self) -> Option<&str> {
        self.traceparent.as_deref()
    }

    /// How far the run has come, on [`EventType::Progress`].
    pub fn progress(&self) -> Option<&Progress> {
        self.progress.as_ref()
    }

    /// The step that a junction event is about.
    pub fn junction(&self) -> Option<&Junction> {
        self.junction.as_deref()
    }

    /// The run's output as JSON text, after the output rules.
    pub fn output_json(&self) -> Option<&str> {
        self.output.as_ref().map(Json::get)
    }

    /// The junction in which the run failed.
    pub fn failure_junction(&self) -> Option<&str> {
        self.failure.as_ref()?.junction.as_deref()
    }

    /// The failure's message.
    pub fn failure_reason(&self) -> Option<&str> {
        self.failure.as_ref()?.reason.as_deref()
    }

    /// The failure's type, such as `ParseIntError`, `Panic`, `Dropped` or `WorkerLost`.
    pub fn failure_exception(&self) -> Option<&str> {
        self.failure.as_ref()?.exception.as_deref()
    }

    /// Whether a hub inferred this outcome. A true one may still replace it.
    pub fn is_presumed(&self) -> bool {
        self.presumed
    }

    /// The incident, on [`EventType::AlertRaised`] and [`EventType::AlertResolved`].
    pub fn alert(&self) -> Option<&Alert> {
        self.alert.as_deref()
    }

    /// The repository of an artifact or repository event.
    pub fn repo(&self) -> Option<&str> {
        self.artifact.as_ref().map(|change| &*change.repo)
    }

    /// The file of an artifact event.
    pub fn path(&self) -> Option<&str> {
        self.artifact.as_ref()?.path.as_deref()
    }

    /// The event as a subscriber with the `operate` scope gets it.
    pub fn to_json(&self) -> String {
        self.written(write::View::OPERATOR).to_json()
    }

    pub(crate) fn identity(&self) -> read::Identity {
        read::Identity::of(&self.run, &self.id)
    }

    /// Roughly the memory that the event keeps alive.
    pub(crate) fn weight(&self) -> usize {
        let json = |value: &Option<Json>| value.as_ref().map_or(0, |json| json.get().len());
        size_of::<Self>()
            + self.id.len()
            + self.run.len()
            + self.train.len()
            + self.tags().map(|(key, value)| key.len() + value.len()).sum::<usize>()
            + self.host.as_deref().map_or(0, HostInfo::weight)
            + self.progress.as_ref().and_then(Progress::message).map_or(0, str::len)
            + self.junction.as_deref().map_or(0, Junction::weight)
            + self.wait_reason().map_or(0, str::len)
            + self.failure_reason().map_or(0, str::len)
            + self.artifact.as_deref().map_or(0, ArtifactChange::weight)
            + self.alert().map_or(0, Alert::weight)
            + json(&self.input)
            + json(&self.output)
    }

    /// What is left to broadcast of an event that is in the record: never its input.
    pub(crate) fn once_recorded(mut self: Arc<Self>) -> Option<Arc<Self>> {
        if self.input.is_some() {
            Arc::make_mut(&mut self).input = None;
        }
        (!self.unlisted).then_some(self)
    }

    /// Whether giving up the output would free enough to be worth it.
    pub(crate) fn has_large_output(&self) -> bool {
        self.output.as_ref().is_some_and(|output| output.get().len() > 256)
    }

    /// The event with a marker in place of its output, for a queue that is short of bytes.
    pub(crate) fn without_output(&self) -> Self {
        Self { output: Some(Json::shed()), ..self.clone() }
    }
}
