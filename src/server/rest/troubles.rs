//! `/v1/failures` and `/v1/logs`: what has gone wrong, across runs.

use std::collections::{BTreeMap, BTreeSet};

use axum::extract::State;
use axum::{Extension, Json};
use schemars::JsonSchema;
use serde::Serialize;
use serde_with::skip_serializing_none;

use super::{Answer, Caller};
use crate::event::{Text, Timestamp, named};
use crate::query::{GroupId, LogFilter, Span, time};
use crate::record::failures::groups::Group;
use crate::record::logs::{FoundLine, StoredLine};
use crate::server::query::Query;
use crate::server::{Problem, Shared};

pub(super) fn span(query: &Query) -> Result<Span, Problem> {
    Ok(Span { since: query.parsed("since", time)?, until: query.parsed("until", time)? })
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(in crate::server) struct Failures {
    since: Timestamp,
    until: Timestamp,
    /// The span of each point of a trend.
    bucket_ms: i64,
    /// Whether there are less frequent groups too.
    more: bool,
    /// The most frequent first.
    failures: Vec<FailureGroup>,
}

/// Failed attempts of one train and step, whose errors differ only in ids and numbers.
#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FailureGroup {
    /// `/v1/runs?failure=` lists its runs.
    id: String,
    train_name: Text,
    failure_junction: Option<Text>,
    failure_exception: Option<Text>,
    /// The reason, with `#` for ids and numbers.
    pattern: Text,
    /// Attempts, those that were retried included.
    count: i64,
    run_count: i64,
    /// In all of the record.
    first_seen: Timestamp,
    last_seen: Timestamp,
    trend: Vec<i64>,
    /// Up to 50 values of each key, from the latest 500.
    tags: BTreeMap<String, BTreeSet<String>>,
    /// The latest first.
    runs: Vec<Text>,
    sample: FailureSample,
}

#[skip_serializing_none]
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct FailureSample {
    external_id: Text,
    attempt: i64,
    failure_reason: Option<Text>,
}

impl FailureGroup {
    fn new(group: Group) -> Option<Self> {
        let runs: indexmap::IndexSet<_> =
            group.samples.iter().map(|(it, _)| it.run.clone()).collect();
        let (latest, attempt) = group.samples.into_iter().next()?;
        Some(Self {
            id: GroupId(group.id).to_string(),
            train_name: group.train,
            failure_junction: latest.junction,
            failure_exception: latest.exception,
            pattern: latest.pattern,
            count: group.trend.iter().sum(),
            run_count: group.runs,
            first_seen: Timestamp::from_millis(group.first_seen),
            last_seen: Timestamp::from_millis(group.last_seen),
            trend: group.trend.into(),
            tags: group.tags,
            runs: runs.into_iter().collect(),
            sample: FailureSample {
                external_id: latest.run,
                attempt,
                failure_reason: latest.reason,
            },
        })
    }
}

pub(in crate::server) async fn failures(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<Failures> {
    query.refuse_slips()?;
    let (queries, trains) = (app.queries(&principal.grant), query.values("train"));
    let found = queries.failures(span(&query)?, &trains, query.tags(), query.paging()).await?;
    Ok(Json(Failures {
        since: Timestamp::from_millis(found.times.start),
        until: Timestamp::from_millis(found.times.end),
        bucket_ms: found.bucket,
        more: found.has_more,
        failures: found.groups.into_iter().filter_map(FailureGroup::new).collect(),
    }))
}

#[derive(Serialize, JsonSchema)]
pub(in crate::server) struct FoundLogs {
    /// Newest first.
    logs: Vec<RunLogLine>,
    /// The `after` that goes on. A page may be short or empty, and still have one.
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RunLogLine {
    external_id: Text,
    train_name: Text,
    #[serde(flatten)]
    line: StoredLine,
}

fn log_filter(query: &Query) -> Result<LogFilter, Problem> {
    Ok(LogFilter {
        search: query.last("search").unwrap_or_default().into(),
        least_level: query
            .parsed("level", |it| named(&it.to_lowercase()).map_err(|why| why.to_string()))?,
        span: span(query)?,
        runs: query.values("run"),
        trains: query.values("train"),
    })
}

pub(in crate::server) async fn logs(
    State(app): Shared,
    Extension(principal): Caller,
    query: Query,
) -> Answer<FoundLogs> {
    query.refuse_slips()?;
    let page =
        app.queries(&principal.grant).search_logs(log_filter(&query)?, query.paging()).await?;
    let show =
        |FoundLine { run, train, line }| RunLogLine { external_id: run, train_name: train, line };
    Ok(Json(FoundLogs {
        logs: page.items.into_iter().map(show).collect(),
        next: page.next.map(|it| it.to_string()),
    }))
}
