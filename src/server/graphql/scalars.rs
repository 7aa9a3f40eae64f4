//! The scalars, enums and small objects that queries and subscriptions share. REST uses them too.

use async_graphql::{
    Enum, InputObject, InputValueError, InputValueResult, Name, Scalar, ScalarType, SimpleObject,
    Value,
};
use schemars::JsonSchema;
use serde::Serialize;

use crate::event::{self, Json, Text, Timestamp};
use crate::query::{QueryError, Tagged};

#[derive(Clone, Copy, Serialize, JsonSchema)]
#[schemars(inline)]
pub(in crate::server) struct Long(pub(in crate::server) i64);

/// A 64-bit integer.
#[Scalar]
impl ScalarType for Long {
    fn parse(value: Value) -> InputValueResult<Self> {
        let number = if let Value::Number(number) = &value { number.as_i64() } else { None };
        number.map(Self).ok_or_else(|| InputValueError::expected_type(value))
    }

    fn to_value(&self) -> Value {
        self.0.into()
    }
}

/// An ISO 8601 time in UTC.
#[Scalar(name = "DateTime")]
impl ScalarType for Timestamp {
    fn parse(value: Value) -> InputValueResult<Self> {
        Ok(async_graphql::from_value(value)?)
    }

    fn to_value(&self) -> Value {
        self.to_string().into()
    }
}

/// Any JSON value.
#[Scalar(name = "Any")]
impl ScalarType for Json {
    fn parse(value: Value) -> InputValueResult<Self> {
        Ok(Self::of(&value)?)
    }

    /// An object with only this key is written as the text that it holds, every digit kept.
    fn to_value(&self) -> Value {
        Value::Object([(Name::new("$serde_json::private::RawValue"), self.get().into())].into())
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Enum, Serialize, JsonSchema)]
#[graphql(remote = "event::TrainState")]
#[schemars(with = "event::TrainState")]
pub(in crate::server) enum TrainState {
    /// Queued, and not started yet.
    Pending,
    InProgress,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug, Enum, Serialize, JsonSchema)]
#[graphql(remote = "event::EventType")]
#[schemars(with = "event::EventType")]
pub(in crate::server) enum EventType {
    Started,
    Progress,
    Retrying,
    Completed,
    Failed,
    Cancelled,
    JunctionStarted,
    JunctionCompleted,
    JunctionFailed,
    JunctionCancelled,
    ArtifactCreated,
    ArtifactUpdated,
    ArtifactPropertiesChanged,
    ArtifactDeleted,
    RepositoryCreated,
    RepositoryUpdated,
    RepositoryDeleted,
    Queued,
    Waiting,
    Resumed,
    AlertRaised,
    AlertResolved,
}

/// What a run is doing.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Enum, Serialize, JsonSchema)]
#[graphql(remote = "event::Phase")]
#[schemars(with = "event::Phase")]
pub(in crate::server) enum Phase {
    Queued,
    Running,
    Waiting,
    Retrying,
    Ended,
}

/// A tag that must have one of these values.
#[derive(InputObject)]
pub(super) struct TagMatch {
    key: String,
    values: Vec<String>,
}

/// Joins the two ways of asking for tags. An empty list would match everything, so it is refused.
pub(super) fn tagged(
    any: Option<Vec<String>>,
    all: Option<Vec<TagMatch>>,
) -> Result<Tagged, QueryError> {
    let mut tagged = Tagged { any: any.unwrap_or_default(), pairs: Vec::new() };
    for TagMatch { key, values } in all.into_iter().flatten() {
        if values.is_empty() {
            return Err(QueryError::Invalid("`tags`: `values` is an empty list".into()));
        }
        tagged.pairs.extend(values.into_iter().map(|value| (key.clone(), value)));
    }
    Ok(tagged)
}

#[derive(Serialize, JsonSchema)]
#[schemars(inline)]
pub(in crate::server) struct Progress(event::Progress);

impl From<&event::Progress> for Progress {
    fn from(progress: &event::Progress) -> Self {
        Self(progress.clone())
    }
}

#[async_graphql::Object]
impl Progress {
    async fn done(&self) -> f64 {
        self.0.done()
    }

    async fn total(&self) -> Option<f64> {
        self.0.total()
    }

    async fn message(&self) -> Option<&str> {
        self.0.message()
    }
}

/// One step of a run. The fields from `failureClass` on are Trax's, and are only passed on.
#[derive(SimpleObject)]
pub(super) struct JunctionStep {
    position: Option<u32>,
    kind: Option<String>,
    name: Text,
    state: TrainState,
    started_at: Option<Timestamp>,
    ended_at: Option<Timestamp>,
    duration_ms: Option<f64>,
    failure_exception: Option<Text>,
    attempt: Option<u32>,
    failure_class: Option<String>,
    question_key: Option<Text>,
    answer: Option<Text>,
    confidence: Option<f64>,
    replayed: bool,
    decider: Option<Text>,
    answer_withheld: bool,
    name_withheld: bool,
    track_position: Option<i32>,
    node_id: Option<Text>,
    branch_path: Option<Text>,
}

impl From<event::Junction> for JunctionStep {
    fn from(junction: event::Junction) -> Self {
        let as_enum = |name: Text| upper_snake(&name).collect();
        Self {
            position: junction.position,
            kind: junction.kind.map(as_enum),
            name: junction.name,
            state: junction.state.into(),
            started_at: junction.started_at,
            ended_at: junction.ended_at,
            duration_ms: junction.duration_ms,
            failure_exception: junction.failure_exception,
            attempt: junction.attempt,
            failure_class: junction.failure_class.map(as_enum),
            question_key: junction.question_key,
            answer: junction.answer,
            confidence: junction.confidence,
            replayed: junction.replayed.unwrap_or_default(),
            decider: junction.decider,
            answer_withheld: junction.answer_withheld.unwrap_or_default(),
            name_withheld: junction.name_withheld.unwrap_or_default(),
            track_position: junction.track_position,
            node_id: junction.node_id,
            branch_path: junction.branch_path,
        }
    }
}

/// `InProgress` as `IN_PROGRESS`.
pub(super) fn upper_snake(name: &str) -> impl Iterator<Item = char> {
    let before = std::iter::once('_').chain(name.chars());
    name.chars().zip(before).flat_map(|(letter, before)| {
        let begins_word = letter.is_ascii_uppercase() && before.is_ascii_lowercase();
        begins_word.then_some('_').into_iter().chain([letter.to_ascii_uppercase()])
    })
}
