//! The part of an event that is about an alert.

use std::collections::{BTreeMap, BTreeSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use super::{Text, Timestamp};

/// What is wrong with a train.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub enum AlertKind {
    /// No run started within the grace after a scheduled time.
    Missed,
    /// A run has passed the train's timeout.
    Overdue,
    /// The train's runs fail.
    Failing,
}

/// One incident of a train, however many runs it has.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct Alert {
    pub(crate) id: Text,
    pub(crate) kind: AlertKind,
    pub(crate) since: Timestamp,
    pub(crate) summary: Text,
    #[serde(flatten)]
    pub(crate) evidence: Evidence,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "hub", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub(crate) struct Evidence {
    /// How many runs, or for `Missed` how many scheduled times.
    pub(crate) count: u64,
    /// The latest twenty, oldest first.
    pub(crate) runs: Vec<Text>,
    /// Up to twenty values of each of sixteen keys.
    pub(crate) tags: BTreeMap<String, BTreeSet<String>>,
    /// Of the latest run, as are the next two.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure_junction: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure_exception: Option<Text>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) failure_reason: Option<Text>,
}

impl Alert {
    /// The same when the alert is raised and when it is resolved.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What is wrong.
    pub fn kind(&self) -> AlertKind {
        self.kind
    }

    /// When it began to be wrong.
    pub fn since(&self) -> SystemTime {
        self.since.into()
    }

    /// What is wrong, in a sentence.
    pub fn summary(&self) -> &str {
        &self.summary
    }

    /// The ids of the latest runs that are affected.
    pub fn runs(&self) -> impl Iterator<Item = &str> {
        self.evidence.runs.iter().map(|run| &**run)
    }

    /// The tags of the runs that are affected. A key may come with several values.
    pub fn tags(&self) -> impl Iterator<Item = (&str, &str)> {
        let tags = self.evidence.tags.iter();
        tags.flat_map(|(key, values)| values.iter().map(move |value| (&**key, &**value)))
    }

    pub(super) fn weight(&self) -> usize {
        serde_json::to_string(self).map_or(0, |text| text.len())
    }
}
