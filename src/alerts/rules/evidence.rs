//! What an alert says of its runs, within fixed bounds.

use crate::event::{Event, Evidence, Tags, Text};

const MOST_RUNS: usize = 20;
const MOST_KEYS: usize = 16;
const MOST_VALUES: usize = 20;

impl Evidence {
    pub(super) fn add_run(&mut self, run: &Text, tags: Option<&Tags>) {
        self.count += 1;
        self.name_run(run);
        tags.iter().flat_map(|tags| tags.iter()).for_each(|(key, value)| self.add_tag(key, value));
    }

    pub(super) fn add_failure(&mut self, event: &Event) {
        self.add_run(&event.run, event.tags.as_ref());
        let failure = event.failure.as_deref().cloned().unwrap_or_default();
        (self.failure_junction, self.failure_exception, self.failure_reason) =
            (failure.junction, failure.exception, failure.reason);
    }

    /// Adds what came later.
    pub(super) fn merge(&mut self, later: &Self) {
        self.count += later.count;
        later.runs.iter().for_each(|run| self.name_run(run));
        for (key, values) in &later.tags {
            values.iter().for_each(|value| self.add_tag(key, value));
        }
        if !later.runs.is_empty() {
            self.failure_junction.clone_from(&later.failure_junction);
            self.failure_exception.clone_from(&later.failure_exception);
            self.failure_reason.clone_from(&later.failure_reason);
        }
    }

    /// Keeps only what is known to come from the runs for which `tags_of` gives something.
    pub(super) fn keep_only(&mut self, tags_of: &impl Fn(&Text) -> Option<Option<Tags>>) {
        if self.runs.last().is_some_and(|latest| tags_of(latest).is_none()) {
            self.failure_reason = None;
        }
        let count = self.count;
        self.tags.clear();
        for run in std::mem::take(&mut self.runs) {
            tags_of(&run).into_iter().for_each(|tags| self.add_run(&run, tags.as_ref()));
        }
        self.count = count;
    }

    fn name_run(&mut self, run: &Text) {
        self.runs.retain(|known| known != run);
        self.runs.push(run.clone());
        self.runs.drain(..self.runs.len().saturating_sub(MOST_RUNS));
    }

    fn add_tag(&mut self, key: &str, value: &str) {
        if self.tags.len() < MOST_KEYS || self.tags.contains_key(key) {
            let values = self.tags.entry(key.into()).or_default();
            if values.len() < MOST_VALUES {
                values.insert(value.into());
            }
        }
    }
}
