//! What a subscriber asks for.

use std::collections::BTreeSet;

use super::{Event, EventType, Text};

/// The values of one field are alternatives, and every field that has any must match.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Filter {
    pub(crate) runs: BTreeSet<Text>,
    pub(crate) trains: BTreeSet<Text>,
    pub(crate) types: BTreeSet<EventType>,
    /// Each as `KEY:VALUE`. Either half may hold colons, so they are never split.
    pub(crate) tags: BTreeSet<Text>,
    pub(crate) repos: BTreeSet<Text>,
    /// Trax's `onJunctionEvent` names an attempt by this.
    pub(crate) metadata_id: Option<i64>,
}

impl Filter {
    pub(crate) fn matches(&self, event: &Event) -> bool {
        let allows = |set: &BTreeSet<Text>, value: &str| set.is_empty() || set.contains(value);
        (self.types.is_empty() || self.types.contains(&event.kind))
            && allows(&self.runs, &event.run)
            && allows(&self.trains, &event.train)
            && allows(&self.repos, event.repo().unwrap_or_default())
            && self.metadata_id.is_none_or(|id| event.metadata_id == Some(id))
            && (self.tags.is_empty()
                || event.tags().any(|(key, value)| self.tags.contains(&*tag_label(key, value))))
    }
}

/// A tag as filters spell it.
pub(crate) fn tag_label(key: &str, value: &str) -> String {
    [key, ":", value].concat()
}
