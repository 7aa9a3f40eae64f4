//! What a subscriber asks for.

use std::collections::{BTreeMap, BTreeSet};

use super::{Event, EventType, Tags, Text};

/// The values of one field are alternatives, and every field that has any must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    pub(crate) runs: BTreeSet<Text>,
    pub(crate) trains: BTreeSet<Text>,
    pub(crate) types: BTreeSet<EventType>,
    pub(crate) tags: TagFilter,
    pub(crate) repos: BTreeSet<Text>,
    /// Trax's `onJunctionEvent` names an attempt by this.
    pub(crate) metadata_id: Option<i64>,
}

impl Filter {
    pub(crate) fn matches(&self, event: &Event) -> bool {
        let allows = |set: &BTreeSet<Text>, value: &str| set.is_empty() || set.contains(value);
        (self.types.is_empty() && !event.kind.is_alert() || self.types.contains(&event.kind))
            && allows(&self.runs, &event.run)
            && allows(&self.trains, &event.train)
            && allows(&self.repos, event.repo().unwrap_or_default())
            && self.metadata_id.is_none_or(|id| event.metadata_id == Some(id))
            && self.tags.matches(event.tags.as_ref())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TagFilter {
    /// Alternatives, each as `KEY:VALUE`. Either half may hold colons, so they are never split.
    pub(crate) any: BTreeSet<Text>,
    /// Every key must have one of its values.
    pub(crate) by_key: BTreeMap<Text, BTreeSet<Text>>,
}

impl TagFilter {
    pub(crate) fn is_empty(&self) -> bool {
        self.any.is_empty() && self.by_key.is_empty()
    }

    pub(crate) fn matches(&self, tags: Option<&Tags>) -> bool {
        let Some(tags) = tags else { return self.is_empty() };
        let is_wanted = |(key, value): (&str, &str)| self.any.contains(&*tag_label(key, value));
        let has_one = |(key, values): (&Text, &BTreeSet<Text>)| {
            tags.get(key).is_some_and(|value| values.contains(value))
        };
        (self.any.is_empty() || tags.iter().any(is_wanted)) && self.by_key.iter().all(has_one)
    }

    /// Labels of which every match has one. It is empty if the filter is.
    pub(crate) fn leading_labels(&self) -> Vec<String> {
        match self.by_key.iter().min_by_key(|(_, values)| values.len()) {
            Some((key, values)) => values.iter().map(|value| tag_label(key, value)).collect(),
            None => self.any.iter().map(ToString::to_string).collect(),
        }
    }
}

/// A tag as filters spell it.
pub(crate) fn tag_label(key: &str, value: &str) -> String {
    [key, ":", value].concat()
}
