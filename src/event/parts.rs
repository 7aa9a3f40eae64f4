//! The nested parts of a run's event.

use serde::{Deserialize, Serialize};

use super::{Text, Timestamp, TrainState};

/// How far a run has come.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(expecting = r#"an object such as {"done":3,"total":10}"#)]
pub struct Progress {
    pub(crate) done: serde_json::Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) total: Option<serde_json::Number>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) message: Option<Text>,
}

impl Progress {
    /// How much is done, in the run's own unit.
    pub fn done(&self) -> f64 {
        self.done.as_f64().unwrap_or_default()
    }

    /// How much there is to do, if the run knows.
    pub fn total(&self) -> Option<f64> {
        self.total.as_ref()?.as_f64()
    }

    /// What the run is doing.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }
}

/// One step of a run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", expecting = r#"an object such as {"name":"Read"}"#)]
pub struct Junction {
    /// From 0. A step's start and end share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) position: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) kind: Option<Text>,
    pub(crate) name: Text,
    /// Follows from the event's type.
    #[serde(default, deserialize_with = "ignored")]
    pub(crate) state: TrainState,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) started_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) ended_at: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) duration_ms: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure_exception: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) attempt: Option<u32>,
    // The rest is Trax's, and is only passed on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure_class: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) question_key: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answer: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) confidence: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) replayed: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) decider: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) answer_withheld: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) name_withheld: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) track_position: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) node_id: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) branch_path: Option<Text>,
}

fn ignored<'de, D: serde::Deserializer<'de>>(from: D) -> Result<TrainState, D::Error> {
    serde::de::IgnoredAny::deserialize(from).map(|_| TrainState::default())
}

impl Junction {
    /// The step's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The step's place in its attempt, from 0.
    pub fn position(&self) -> Option<u32> {
        self.position
    }

    /// Where the step stands.
    pub fn state(&self) -> TrainState {
        self.state
    }

    /// How long the step took, once it has ended.
    pub fn duration(&self) -> Option<std::time::Duration> {
        std::time::Duration::try_from_secs_f64(self.duration_ms? / 1000.0).ok()
    }

    /// As in Trax, only operators see what a decision was and who made it. A step on the track
    /// that a decision chose would give the answer away by its name and its place.
    pub(crate) fn for_customers(&self) -> Self {
        let shown = Self { answer: None, confidence: None, decider: None, ..self.clone() };
        if self.track_position.is_none() {
            return shown;
        }
        let (name, name_withheld) = ("(withheld)".into(), Some(true));
        Self { name, name_withheld, question_key: None, node_id: None, branch_path: None, ..shown }
    }

    /// The short texts besides the name, each with the name of its field.
    pub(super) fn labels(&self) -> [(&'static str, &Option<Text>); 7] {
        [
            ("junction.kind", &self.kind),
            ("junction.failureException", &self.failure_exception),
            ("junction.failureClass", &self.failure_class),
            ("junction.questionKey", &self.question_key),
            ("junction.decider", &self.decider),
            ("junction.nodeId", &self.node_id),
            ("junction.branchPath", &self.branch_path),
        ]
    }

    pub(super) fn weight(&self) -> usize {
        let labels = total_length(self.labels().map(|(_, label)| label));
        size_of::<Self>() + self.name.len() + labels + total_length([&self.answer])
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct FailureInfo {
    pub(crate) junction: Option<Text>,
    pub(crate) reason: Option<Text>,
    pub(crate) exception: Option<Text>,
}

/// Where a run runs. For display: it decides nothing.
#[derive(Clone, Debug, Default)]
pub(crate) struct HostInfo {
    pub(crate) executor: Option<Text>,
    pub(crate) name: Option<Text>,
    pub(crate) environment: Option<Text>,
}

impl HostInfo {
    pub(super) fn weight(&self) -> usize {
        total_length([&self.executor, &self.name, &self.environment])
    }
}

fn total_length<const N: usize>(texts: [&Option<Text>; N]) -> usize {
    texts.into_iter().flatten().map(|text| text.len()).sum()
}
