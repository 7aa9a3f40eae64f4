//! The subscriptions. Their resolvers yield nothing: each leaves a [`Plan`] for the engine.
//! The payload types only declare fields, which are those of an event's JSON.

use std::sync::Arc;

use async_graphql::{Context, Enum, InputObject, Result, SimpleObject, Union};
use futures_util::stream::{Empty, empty};
use parking_lot::Mutex;

use super::projection::Projection;
use super::queries::{caller, refusal};
use super::scalars::{
    EventType, JunctionStep, Long, Phase, Progress, TagMatch, TrainState, tagged,
};
use crate::event::filter::Filter;
use crate::event::grant::Scope;
use crate::event::{Json, Timestamp};
use crate::fanout::Wanted;
use crate::query::{QueryError, names};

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
    /// It puts right what the live feed has said of the run.
    correction: bool,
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
    /// Set where `trainState` does not tell: `WAITING` or `RETRYING`.
    phase: Option<Phase>,
    lease_seconds: Option<f64>,
    wait_seconds: Option<f64>,
    redeliver_seconds: Option<f64>,
    /// What a waiting run waits for.
    reason: Option<String>,
    progress: Option<Progress>,
    junction: Option<JunctionStep>,
    failure_junction: Option<String>,
    failure_exception: Option<String>,
    failure_reason: Option<String>,
    presumed: bool,
    /// It puts right what the live feed has said of the run.
    correction: bool,
    executor: Option<String>,
    host_name: Option<String>,
    host_environment: Option<String>,
    repo: Option<String>,
    path: Option<String>,
    checksums: Option<Checksums>,
    size: Option<Long>,
    properties: Option<Json>,
    alert: Option<Json>,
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
    /// Of a gap: `slow`, `bus` or `record`.
    reason: Option<String>,
    /// Of a gap that is kept in the record, as is `until`.
    since: Option<Timestamp>,
    until: Option<Timestamp>,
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
    /// Each of these must match.
    tags: Option<Vec<TagMatch>>,
    repo: Option<Vec<String>>,
    /// Starts with the state of each open run that matches.
    snapshot: Option<bool>,
    /// `false` leaves outputs out.
    output: Option<bool>,
}

impl EventFilter {
    fn wanted(self, after: Option<String>, context: &Context<'_>) -> Result<Wanted> {
        let limits = caller(context, Scope::Subscribe)?.limits;
        let invalid = |why: String| refusal(QueryError::Invalid(why));
        let lists =
            [("run", &self.run), ("train", &self.train), ("tag", &self.tag), ("repo", &self.repo)];
        let empty = lists
            .into_iter()
            .find(|(_, values)| values.as_ref().is_some_and(Vec::is_empty))
            .map(|it| it.0);
        if let Some(key) =
            empty.or(self.r#type.as_ref().is_some_and(Vec::is_empty).then_some("type"))
        {
            return Err(invalid(format!("`{key}` is an empty list")));
        }
        let names = |key, values: Option<Vec<String>>| {
            names(key, &values.unwrap_or_default(), limits).map_err(refusal)
        };
        let filter = Filter {
            runs: names("run", self.run)?,
            trains: names("train", self.train)?,
            types: self.r#type.into_iter().flatten().map(Into::into).collect(),
            tags: tagged(self.tag, self.tags)
                .and_then(|tags| tags.checked(limits))
                .map_err(refusal)?,
            repos: names("repo", self.repo)?,
            metadata_id: None,
        };
        Ok(Wanted {
            filter,
            snapshot: self.snapshot.unwrap_or(false),
            after: after
                .map(|it| it.parse())
                .transpose()
                .map_err(|why| invalid(format!("`after`: {why}")))?,
            output: self.output.unwrap_or(true),
            ignored: Vec::new(),
        })
    }
}

fn plan<T>(context: &Context<'_>, payload: &'static str, wanted: Wanted) -> Result<Empty<T>> {
    let projection = Projection::compile(context, payload);
    projection.check().map_err(|why| refusal(QueryError::Invalid(why)))?;
    *context.data::<PlanSlot>()?.lock() = Some(Plan { wanted, projection });
    Ok(empty())
}

fn lifecycle(
    context: &Context<'_>,
    run: Option<String>,
    types: &[EventType],
) -> Result<Empty<TrainLifecycleEvent>> {
    let filter = EventFilter {
        run: run.map(|run| vec![run]),
        r#type: Some(types.into()),
        ..EventFilter::default()
    };
    plan(context, "TrainLifecycleEvent", filter.wanted(None, context)?)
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
        plan(context, "Event", filter.unwrap_or_default().wanted(after, context)?)
    }

    async fn on_train_started(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &[EventType::Started])
    }

    async fn on_train_completed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &[EventType::Completed])
    }

    async fn on_train_failed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &[EventType::Failed])
    }

    async fn on_train_cancelled(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        lifecycle(context, external_id, &[EventType::Cancelled])
    }

    /// Starts and outcomes. Given an `externalId`, it begins with that run's state.
    async fn on_train_state_changed(
        &self,
        context: &Context<'_>,
        external_id: Option<String>,
    ) -> Result<Empty<TrainLifecycleEvent>> {
        use EventType::{Cancelled, Completed, Failed, Started};
        lifecycle(context, external_id, &[Started, Completed, Failed, Cancelled])
    }

    async fn on_junction_event(
        &self,
        context: &Context<'_>,
        metadata_id: Long,
    ) -> Result<Empty<JunctionEvent>> {
        use EventType::{JunctionCancelled, JunctionCompleted, JunctionFailed, JunctionStarted};
        let types = vec![JunctionStarted, JunctionCompleted, JunctionFailed, JunctionCancelled];
        let mut wanted =
            EventFilter { r#type: Some(types), ..EventFilter::default() }.wanted(None, context)?;
        wanted.filter.metadata_id = Some(metadata_id.0);
        plan(context, "JunctionEvent", wanted)
    }
}
