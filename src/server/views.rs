//! Runs and statistics as REST and GraphQL show them.

use async_graphql::SimpleObject;
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use crate::event::grant::Scope;
use crate::event::write::View;
use crate::event::{Event, Json, Text, Timestamp};
use crate::query::{Queries, QueryError};
use crate::record::repositories::attachments::Attached;
use crate::record::run_details::Attempt as StoredAttempt;
use crate::record::runs::{RunRow, StoredRun};
use crate::record::statistics::{Tally, TrainStatistics};
use crate::server::graphql::scalars::{EventType, Long, Phase, Progress, TrainState};

/// One execution of a train, as its latest attempt stands.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
#[graphql(complex)]
pub(super) struct Run {
    pub(super) external_id: Text,
    train_name: Text,
    train_state: TrainState,
    phase: Phase,
    attempt: u32,
    metadata_id: Long,
    queued_at: Option<Timestamp>,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    duration_ms: Option<f64>,
    #[schemars(with = "Option<std::collections::BTreeMap<String, String>>")]
    tags: Option<Json>,
    parent_id: Option<Text>,
    traceparent: Option<Text>,
    progress: Option<Progress>,
    /// What a waiting run waits for.
    wait_reason: Option<Text>,
    /// How long the run is expected to be queued, to wait, or to pause before its next attempt.
    wait_seconds: Option<f64>,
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
        let StoredRun { row, first, progress, input, .. } = run;
        let (course, current, standing) =
            (row.course(), &row.body.current, row.course().standing());
        let (latest, ending) =
            (run.latest().filter(|latest| latest.phase == standing.phase), run.ending());
        let failure =
            ending.and_then(|ending| ending.failure.as_deref()).cloned().unwrap_or_default();
        let host = first
            .iter()
            .map(|(_, first)| &**first)
            .chain(ending)
            .find_map(|event| event.host.as_deref());
        let host = host.filter(|_| view.operator).cloned().unwrap_or_default();
        Self {
            external_id: row.external_id.clone(),
            train_name: course.train.clone(),
            train_state: standing.state.into(),
            phase: standing.phase.into(),
            attempt: course.attempt.0,
            metadata_id: Long(course.metadata_id),
            queued_at: current.queued_us.map(Timestamp::from_micros),
            started_at: current.started_us.map(Timestamp::from_micros),
            ended_at: ending
                .filter(|ending| ending.kind.is_outcome())
                .map(|outcome| outcome.timestamp),
            duration_ms: current.duration_us().map(|micros| micros as f64 / 1000.0),
            tags: course.tags.as_ref().and_then(|tags| Json::of(tags).ok()),
            parent_id: course.parent.clone(),
            traceparent: course.traceparent.clone(),
            progress: progress.as_ref().and_then(|(_, event)| event.progress()).map(Into::into),
            wait_reason: latest.and_then(|latest| latest.reason.clone()),
            wait_seconds: latest.and_then(|latest| latest.wait_seconds),
            input: input.clone().filter(|_| view.operator && view.output),
            output: ending.and_then(|ending| ending.output.clone()).filter(|_| view.output),
            failure_junction: failure.junction,
            failure_exception: failure.exception,
            failure_reason: failure.reason.filter(|_| view.operator),
            executor: host.executor,
            host_name: host.name,
            host_environment: host.environment,
            presumed: standing.presumed.then_some(true),
            retrying: (standing.phase == crate::Phase::Retrying).then_some(true),
            cancel_requested: row.body.cancel_requested.then_some(true),
            unlisted: course.unlisted.then_some(true),
        }
    }
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
pub(super) struct Attempt {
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
    pub(super) async fn all(queries: Queries<'_>, run: &RunRow) -> Result<Vec<Self>, QueryError> {
        let is_operator = queries.grant.has(Scope::Operate);
        Ok(queries.attempts(run).await?.iter().map(|it| Self::new(it, is_operator)).collect())
    }

    fn new(attempt: &StoredAttempt, is_operator: bool) -> Self {
        let successor = attempt.superseded_by.as_ref();
        let ending = attempt.ending.as_deref();
        let failure =
            ending.and_then(|ending| ending.failure.as_deref()).cloned().unwrap_or_default();
        Self {
            attempt: attempt.number,
            started_at: attempt.start.as_ref().map(|start| start.timestamp),
            ended_at: ending.map(|ending| ending.timestamp).or(successor.map(|it| it.timestamp)),
            ending: ending
                .map(|ending| ending.kind.into())
                .or(successor.map(|_| EventType::Failed)),
            presumed: (ending.is_some_and(Event::is_presumed) || successor.is_some())
                .then_some(true),
            failure_junction: failure.junction,
            failure_exception: failure.exception.or(successor.map(|_| "Superseded".into())),
            failure_reason: failure.reason.filter(|_| is_operator),
        }
    }
}

/// A file that a run has attached.
#[derive(Serialize, JsonSchema, SimpleObject)]
pub(super) struct Attachment {
    repo: Text,
    path: Text,
    size: Long,
    sha256: String,
    /// True if the path has had other bytes since. The size and checksum are still the run's.
    #[serde(skip_serializing_if = "Option::is_none")]
    replaced: Option<bool>,
}

impl Attachment {
    pub(super) async fn all(queries: Queries<'_>, run: &RunRow) -> Result<Vec<Self>, QueryError> {
        let files = queries
            .files(run, None)
            .await?
            .into_iter()
            .filter(|it| queries.grant.covers_repo(&it.repo));
        let show = |Attached { repo, path, file, is_replaced }| Self {
            repo,
            path,
            size: Long(file.size.cast_signed()),
            sha256: file.checksums.sha256,
            replaced: is_replaced.then_some(true),
        };
        Ok(files.map(show).collect())
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct RunDetails {
    #[serde(flatten)]
    pub(super) run: Run,
    /// The latest hundred, oldest first.
    pub(super) attempts: Vec<Attempt>,
    /// In the repositories that the token allows.
    pub(super) artifacts: Vec<Attachment>,
}

/// Percentiles are of the attempts that ended, and at most 4% above the exact ones.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
struct Figures {
    completed: i64,
    failed: i64,
    cancelled: i64,
    /// With those that were retried. Needs `operate`.
    failed_attempts: Option<i64>,
    #[graphql(name = "p50Ms")]
    p50_ms: Option<f64>,
    #[graphql(name = "p95Ms")]
    p95_ms: Option<f64>,
    #[graphql(name = "p99Ms")]
    p99_ms: Option<f64>,
}

impl Figures {
    fn new(tally: &Tally, failed_attempts: Option<i64>) -> Self {
        let [p50_ms, p95_ms, p99_ms] = [50, 95, 99].map(|percent| tally.percentile_ms(percent));
        Self {
            completed: tally.completed,
            failed: tally.failed,
            cancelled: tally.cancelled,
            failed_attempts,
            p50_ms,
            p95_ms,
            p99_ms,
        }
    }
}

#[derive(Serialize, JsonSchema, SimpleObject)]
struct Bucket {
    start: Timestamp,
    #[serde(flatten)]
    #[graphql(flatten)]
    figures: Figures,
}

#[derive(Serialize, JsonSchema, SimpleObject)]
#[serde(rename_all = "camelCase")]
pub(super) struct TrainStats {
    train_name: String,
    /// Open runs that have started, those that wait or will retry included.
    running: i64,
    queued: i64,
    #[serde(flatten)]
    #[graphql(flatten)]
    figures: Figures,
    /// Those in which no attempt ended are left out.
    buckets: Vec<Bucket>,
}

impl From<(Text, TrainStatistics)> for TrainStats {
    fn from((name, train): (Text, TrainStatistics)) -> Self {
        let bucket = |(&start, tally): (&i64, &Tally)| Bucket {
            start: Timestamp::from_millis(start),
            figures: Figures::new(
                tally,
                train.failed_attempts.as_ref().map(|it| it.get(&start).copied().unwrap_or(0)),
            ),
        };
        Self {
            train_name: name.to_string(),
            running: train.total.running,
            queued: train.total.queued,
            figures: Figures::new(
                &train.total,
                train.failed_attempts.as_ref().map(|it| it.values().sum()),
            ),
            buckets: train.buckets.iter().map(bucket).collect(),
        }
    }
}
