//! The subscriptions. Their resolvers yield nothing: each leaves a [`Plan`] for the engine.
//! The payload types only declare fields, which are those of an event's JSON.

use std::sync::Arc;

use async_graphql::{Context, Enum, InputObject, Result, SimpleObject, Union};
use futures_util::stream::{Empty, empty};
use parking_lot::Mutex;

use super::projection::Projection;
use super::queries::{caller, refusal};
use super::scalars::{EventType, JunctionStep, Long, Progress, TrainState};
use crate::event::grant::Scope;
use crate::event::{Json, Timestamp};
use crate::fanout::Wanted;
use crate::server::Problem;
use crate::server::query::Query;

pub(super) struct Plan {
    pub(super) wanted: Wanted,
    pub(super) projection: Projection,
}

pub(super) type PlanSlot = Arc<Mutex<Option<Plan>>>;

#[derive(SimpleObject)]
struct TrainLifecycleEvent {
    metadata_id: Long,
    external_id: String,
    train_name: String,
    train_state: TrainState,
    timestamp: Timestamp,
    failure_junction: Option<String>,
    failure_reason: Option<String>,
    failure_exception: Option<String>,
    host_name: Option<String>,
    host_environment: Option<String>,
    /// Counts this subscription's messages from 1, and skips one number after any loss.
    sequence: Long,
    output: Option<Json>,
    event_id: String,
    attempt: u32,
    tags: Option<Json>,
    presumed: bool,
    /// State from before the subscription.
    snapshot: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Enum)]
#[allow(clippy::enum_variant_names, reason = "they are Trax's names")]
enum JunctionEventType {
    JunctionStarted,
    JunctionCompleted,
    JunctionFailed,
    JunctionCancelled,
}

#[derive(SimpleObject)]
struct JunctionEvent {
    metadata_id: Long,
    external_id: String,
    train_name: String,
    timestamp: Timestamp,
    event_type: JunctionEventType,
    junction: Option<JunctionStep>,
    sequence: Long,
}

#[derive(SimpleObject)]
struct Checksums {
    sha1: String,
    md5: String,
    sha256: String,
}

/// Something that happened to a run, or to a repository.
#[derive(SimpleObject)]
struct Event {
    event_id: String,
    event_type: EventType,
    seq: Option<Long>,
    external_id: Option<String>,
    train_name: Option<String>,
    train_state: Option<TrainState>,
    timestamp: Timestamp,
    metadata_id: Option<Long>,
    attempt: Option<u32>,
    parent_id: Option<String>,
    tags: Option<Json>,
    traceparent: Option<String>,
    lease_seconds: Option<f64>,
    progress: Option<Progress>,
    junction: Option<JunctionStep>,
    failure_junction: Option<String>,
    failure_exception: Option<String>,
    failure_reason: Option<String>,
    presumed: bool,
    executor: Option<String>,
    host_name: Option<String>,
    host_environment: Option<String>,
    repo: Option<String>,
    path: Option<String>,
    checksums: Option<Checksums>,
    size: Option<Long>,
    properties: Option<Json>,
    output: Option<Json>,
    /// On the record feed.
    cursor: Option<String>,
    /// State from before the subscription.
    snapshot: bool,
    sequence: Long,
}

#[derive(SimpleObject)]
struct Notice {
    /// `subscribed`, `cursor`, `gap` or `reset`.
    r#type: String,
    /// Of a gap: `slow` or `bus`.
    reason: Option<String>,
    dropped: Option<u32>,
    cursor: Option<String>,
    code: Option<String>,
    message: Option<String>,
}

#[derive(Union)]
enum FeedItem {
    Event(Box<Event>),
    Notice(Notice),
}

/// The values of one field are alternatives, and every field that is given must match.
#[derive(Default, InputObject)]
struct EventFilter {
    /// The subscription starts with the state of these runs.
    run: Option<Vec<String>>,
    train: Option<Vec<String>>,
    r#type: Option<Vec<EventType>>,
    /// Each as `KEY:VALUE`.
    tag: Option<Vec<String>>,
    repo: Option<Vec<String>>,
    /// Starts with the state of each open run that matches.
    snapshot: Option<bool>,
    /// `false` leaves outputs out.
    output: Option<bool>,
}

fn plan<T>(
    context: &Context<'_>,
    payload: &'static str,
    query: &Query,
    attempt: Option<i64>,
) -> Result<Empty<T>> {
    let (app, _) = caller(context, Scope::Subscribe)?;
    let mut wanted = query.wanted(&app.core.options.reading).map_err(refusal)?;
    wanted.filter.metadata_id = attempt;
    *context.data::<PlanSlot>()?.lock() =
        Some(Plan { wanted, projection: Projection::compile(context, payload) });
    Ok(empty())
}

fn lifecycle(
    context: &Context<'_>,
    run: Option<String>,
    types: &[&str],
) -> Result<Empty<TrainLifecycleEvent>> {
    let mut query = Query::default();
    query.add("run", run);
    query.add("type", types);
    plan(context, "TrainLifecycleEvent", &query, None)
}

pub(super) struct Subscription;

#[async_graphql::Subscription]
impl Subscription {
    /// The live feed, or with `after` (`start`, `now` or a cursor) the record feed.
    async fn events(
        &self,
        context: &Context<'_>,
        filter: Option<EventFilter>,
        after: Option<String>,
    ) -> Result<Empty<FeedItem>> {
        let EventFilter { run, train, r#type, tag, repo, snapshot, output } =
            filter.unwrap_or_default();
        let types = r#type.map(|types| types.iter().map(|kind| format!("{kind:?}")).collect());
        let mut query = Query::default();
        for (key, values) in
            [("run", run), ("train", train), ("type", types), ("tag", tag), ("repo", repo)]
        {
            if values.as_ref().is_some_and(Vec::is_empty) {
                return Err(refusal(Problem::bad_request(format!("`{key}` is an empty list"))));
            }
            query.add(key, values.into_iter().flatten());
        }
        query.add("snapshot", snapshot);
        query.add("output", output);
        query.add("after", after);
        plan(context, "Event", &query, None)
    }

    async fn on_train_started(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &["Started"])
    }

    async fn on_train_completed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &["Completed"])
    }

    async fn on_train_failed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &["Failed"])
    }

    async fn on_train_cancelled(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &["Cancelled"])
    }

    /// Starts and outcomes. Given an `externalId`, it begins with that run's state.
    async fn on_train_state_changed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &["Started", "Completed", "Failed", "Cancelled"])
    }

    async fn on_junction_event(
        &self,
        context: &Context<'_>,
        metadata_id: Long,
    ) -> Result<Empty<JunctionEvent>> {
        let mut query = Query::default();
        query.add(
            "type",
            ["JunctionStarted", "JunctionCompleted", "JunctionFailed", "JunctionCancelled"],
        );
        plan(context, "JunctionEvent", &query, Some(metadata_id.0))
    }
}
