//! Everything that hosts send each other: events, and five messages that no subscriber gets.

use std::hash::BuildHasher;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Event, EventType, Json, Text, Timestamp};
use crate::queue::{Rank, Sheddable};

#[derive(Clone, Debug)]
pub(crate) enum Message {
    Event(Arc<Event>),
    Heartbeat {
        runs: Arc<[Text]>,
        /// For a run whose start, with its lease, was lost.
        lease_seconds: Option<f64>,
    },
    Log(Arc<LogLine>),
    Manifest(Arc<Manifest>),
    CancelRequested(Text),
    /// A hub has lost messages, and asks workers for their recent outcomes.
    OutcomesRequested,
}

impl Message {
    /// Changes nothing, and so can ask whether anyone listens.
    pub(crate) fn empty_heartbeat() -> Self {
        Self::Heartbeat { runs: Arc::new([]), lease_seconds: None }
    }

    pub(crate) fn event(&self) -> Option<&Arc<Event>> {
        match self {
            Self::Event(event) => Some(event),
            _ => None,
        }
    }

    /// Logs, manifests and unlisted runs cross the bus only so that a hub records them.
    pub(crate) fn is_worth_broadcasting_once_recorded(&self) -> bool {
        match self {
            Self::Event(event) => !event.unlisted,
            Self::Heartbeat { .. } | Self::CancelRequested(_) | Self::OutcomesRequested => true,
            Self::Log(_) | Self::Manifest(_) => false,
        }
    }
}

/// Tells one `Worker` or `Hub` value from every other, replicas of one program included.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct InstanceId(Text);

impl InstanceId {
    pub(crate) fn random() -> Self {
        Self(super::random_id())
    }

    /// For a hub of the record with this id, which has 16 digits. The record's other hubs leave
    /// the writing of what it sends to it.
    pub(crate) fn relaying_for(record: &str) -> Self {
        Self(
            record
                .chars()
                .chain(Self::random().0.chars().rev())
                .take(32)
                .collect::<String>()
                .into(),
        )
    }

    pub(crate) fn is_relay_for(instance: &str, record: &str) -> bool {
        instance.starts_with(record)
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum LogLevel {
    /// The finest detail.
    Trace,
    /// For whoever debugs the job.
    Debug,
    /// The usual level.
    #[default]
    #[serde(alias = "information")]
    Info,
    /// Something odd.
    #[serde(alias = "warning")]
    Warn,
    /// Something wrong.
    #[serde(alias = "critical", alias = "fatal")]
    Error,
}

#[derive(Clone, Debug)]
pub(crate) struct LogLine {
    pub(crate) id: Text,
    pub(crate) run: Text,
    pub(crate) timestamp: Timestamp,
    pub(crate) level: LogLevel,
    pub(crate) target: Option<Text>,
    pub(crate) message: Text,
}

/// What a worker declares about a train. Hubs raise alerts by it, and schedule nothing.
///
/// ```
/// let manifest = trackside::Manifest::new("ImportOrders").schedule("0 3 * * *").max_retries(2);
/// ```
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", default)]
pub struct Manifest {
    pub(crate) train_name: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) description: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) time_zone: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) start_grace_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) max_retries: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) timeout_seconds: Option<f64>,
    pub(crate) properties: std::collections::BTreeMap<String, Json>,
}

impl Manifest {
    /// A manifest for the train with this name.
    pub fn new(train: impl AsRef<str>) -> Self {
        Self { train_name: train.as_ref().into(), ..Self::default() }
    }

    /// What the train is for.
    #[must_use]
    pub fn description(self, text: impl AsRef<str>) -> Self {
        Self { description: Some(text.as_ref().into()), ..self }
    }

    /// When the train is meant to start: cron, or `@every 10m`. Any other text is only shown.
    #[must_use]
    pub fn schedule(self, text: impl AsRef<str>) -> Self {
        Self { schedule: Some(text.as_ref().into()), ..self }
    }

    /// The IANA name of the schedule's time zone. The default is UTC.
    #[must_use]
    pub fn time_zone(self, name: impl AsRef<str>) -> Self {
        Self { time_zone: Some(name.as_ref().into()), ..self }
    }

    /// How late a run may start before it counts as missed. The default is a minute.
    #[must_use]
    pub fn start_grace(self, grace: Duration) -> Self {
        Self { start_grace_seconds: Some(grace.as_secs_f64()), ..self }
    }

    /// How often a failed run is meant to be tried again.
    #[must_use]
    pub fn max_retries(self, retries: u32) -> Self {
        Self { max_retries: Some(retries), ..self }
    }

    /// How long a run may take before it counts as overdue.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout_seconds: Some(timeout.as_secs_f64()), ..self }
    }

    /// Adds any other fact about the train.
    #[must_use]
    pub fn property(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        let value = Json::of(&value).unwrap_or_else(|e| Json::unserializable(&e.to_string()));
        self.properties.insert(key.into(), value);
        self
    }

    pub(crate) fn weight(&self) -> usize {
        serde_json::to_string(self).map_or(0, |text| text.len())
    }
}

/// A train's manifest, with what operators have said of it.
#[derive(Default)]
pub(crate) struct Declaration {
    pub(crate) train: Text,
    pub(crate) manifest: Option<Manifest>,
    pub(crate) muted_until: Option<i64>,
    /// The [`Self::retirement`] of a schedule that is no longer expected.
    pub(crate) retired: Option<Text>,
}

impl Declaration {
    /// A schedule may be any text, and PostgreSQL cannot store NUL.
    pub(crate) fn retirement(schedule: &str) -> String {
        schedule.replace('\0', " ")
    }

    pub(crate) fn is_retired(&self) -> bool {
        let schedule = self.manifest.as_ref().and_then(|it| it.schedule.as_deref());
        schedule.zip(self.retired.as_deref()).is_some_and(|(now, it)| Self::retirement(now) == it)
    }
}

impl Event {
    /// What the progress events of this event's run replace each other by.
    pub(crate) fn progress_key(&self) -> u64 {
        static HASHER: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
        HASHER.hash_one(&self.run)
    }
}

impl Sheddable for Arc<Event> {
    fn rank(&self) -> Rank {
        match self.kind {
            _ if self.correction => Rank::Outcome,
            kind if kind.changes_state() && !kind.is_outcome() => Rank::Lifecycle,
            kind if kind.is_step() || kind == EventType::Progress => Rank::Step,
            _ => Rank::Outcome,
        }
    }

    fn bytes(&self) -> usize {
        self.weight()
    }

    fn replacement_key(&self) -> Option<u64> {
        (self.kind == EventType::Progress).then(|| self.progress_key())
    }

    fn can_slim(&self) -> bool {
        self.has_large_output()
    }

    fn slim(&mut self) {
        *self = Arc::new(self.without_output());
    }
}

impl Sheddable for Message {
    fn rank(&self) -> Rank {
        match self {
            Self::Event(event) => event.rank(),
            Self::Log(_) => Rank::Step,
            _ => Rank::Lifecycle,
        }
    }

    fn bytes(&self) -> usize {
        match self {
            Self::Event(event) => event.weight(),
            Self::Heartbeat { runs, .. } => runs.iter().map(|run| run.len() + 32).sum(),
            Self::Log(line) => size_of::<LogLine>() + line.run.len() + line.message.len(),
            Self::Manifest(manifest) => manifest.weight(),
            Self::CancelRequested(run) => run.len() + 32,
            Self::OutcomesRequested => 32,
        }
    }

    fn replacement_key(&self) -> Option<u64> {
        self.event()?.replacement_key()
    }

    fn can_slim(&self) -> bool {
        self.event().is_some_and(Sheddable::can_slim)
    }

    fn slim(&mut self) {
        if let Self::Event(event) = self {
            event.slim();
        }
    }
}
