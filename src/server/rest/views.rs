//! A stored run as REST and GraphQL show it.

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::event::course::Phase;
use crate::event::write::View;
use crate::event::{Event, Json, Text, Timestamp};
use crate::record::run_details::Attempt as StoredAttempt;
use crate::record::runs::StoredRun;
use crate::server::graphql::scalars::{EventType, Long, Progress, TrainState};

/// One execution of a train, as its latest attempt stands.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
#[graphql(complex)]
pub(in crate::server) struct Run {
    pub(in crate::server) external_id: Text,
    train_name: Text,
    train_state: TrainState,
    attempt: u32,
    metadata_id: Long,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    duration_ms: Option<f64>,
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    tags: Option<Json>,
    parent_id: Option<Text>,
    traceparent: Option<Text>,
    progress: Option<Progress>,
    /// Needs `operate`, as do `failureReason`, `executor`, `hostName` and `hostEnvironment`.
    input: Option<Json>,
    output: Option<Json>,
    failure_junction: Option<Text>,
    failure_exception: Option<Text>,
    failure_reason: Option<Text>,
    executor: Option<Text>,
    host_name: Option<Text>,
    host_environment: Option<Text>,
    /// A hub inferred the outcome, and a true one may still replace it.
    presumed: Option<bool>,
    /// An attempt has failed, and the next has not begun.
    retrying: Option<bool>,
    cancel_requested: Option<bool>,
    /// Its train has opted out of broadcasting.
    unlisted: Option<bool>,
}

impl Run {
    pub(super) fn new(run: &StoredRun, view: View) -> Self {
        let StoredRun { row, first, progress, ending, input } = run;
        let (course, ending) = (&row.course, ending.as_deref());
        let failure =
            ending.and_then(|ending| ending.failure.as_deref()).cloned().unwrap_or_default();
        let host =
            first.as_deref().into_iter().chain(ending).find_map(|event| event.host.as_deref());
        let host = host.filter(|_| view.operator).cloned().unwrap_or_default();
        Self {
            external_id: row.external_id.clone(),
            train_name: row.train.clone(),
            train_state: course.phase.state().into(),
            attempt: course.attempt,
            metadata_id: Long(course.metadata_id),
            started_at: row.started_us.map(Timestamp::from_micros),
            ended_at: ending
                .filter(|ending| ending.kind.is_outcome())
                .map(|outcome| outcome.timestamp),
            duration_ms: row.duration_us.map(|micros| micros as f64 / 1000.0),
            tags: course.tags.as_ref().and_then(|tags| Json::of(tags).ok()),
            parent_id: course.parent.clone(),
            traceparent: course.traceparent.clone(),
            progress: progress.as_deref().and_then(Event::progress).map(Into::into),
            input: input.clone().filter(|_| view.operator && view.output),
            output: ending.and_then(|ending| ending.output.clone()).filter(|_| view.output),
            failure_junction: failure.junction,
            failure_exception: failure.exception,
            failure_reason: failure.reason.filter(|_| view.operator),
            executor: host.executor,
            host_name: host.name,
            host_environment: host.environment,
            presumed: (course.phase == Phase::Presumed).then_some(true),
            retrying: (course.phase == Phase::Retrying).then_some(true),
            cancel_requested: row.cancel_requested.then_some(true),
            unlisted: course.unlisted.then_some(true),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct Attempt {
    attempt: u32,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    /// An outcome, or `Retrying`.
    ending: Option<EventType>,
    presumed: Option<bool>,
    failure_junction: Option<Text>,
    failure_exception: Option<Text>,
    failure_reason: Option<Text>,
}

impl Attempt {
    pub(super) fn new(attempt: &StoredAttempt, is_operator: bool) -> Self {
        let ending = attempt.ending.as_deref();
        let failure =
            ending.and_then(|ending| ending.failure.as_deref()).cloned().unwrap_or_default();
        Self {
            attempt: attempt.number,
            started_at: attempt.start.as_ref().map(|start| start.timestamp),
            ended_at: ending.map(|ending| ending.timestamp),
            ending: ending.map(|ending| ending.kind.into()),
            presumed: ending.is_some_and(Event::is_presumed).then_some(true),
            failure_junction: failure.junction,
            failure_exception: failure.exception,
            failure_reason: failure.reason.filter(|_| is_operator),
        }
    }
}

/// A file that a run has attached.
#[derive(Serialize, JsonSchema, SimpleObject)]
pub(in crate::server) struct Attachment {
    pub(super) repo: Text,
    pub(super) path: Text,
    pub(super) size: Long,
    pub(super) sha256: String,
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct RunDetails {
    #[serde(flatten)]
    pub(in crate::server) run: Run,
    /// The latest hundred, oldest first.
    pub(in crate::server) attempts: Vec<Attempt>,
    /// In the repositories that the token allows.
    pub(in crate::server) artifacts: Vec<Attachment>,
}
