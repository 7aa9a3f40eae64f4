//! Whether a train's runs fail.

use std::collections::VecDeque;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::event::{Event, Evidence};

/// A span is counted in this many slices, so its far end is that exact.
const SLICES: i64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct FailingRule {
    /// In a row, or within `span`.
    pub(crate) failures: u64,
    pub(crate) span: Option<Duration>,
    /// Of the runs that ended within `span`.
    pub(crate) share: f64,
}

impl FailingRule {
    fn span_ms(&self) -> Option<i64> {
        self.span.map(|span| span.as_millis() as i64)
    }
}

/// The outcomes that still count, oldest first. Without a span, one slice holds the failures since
/// the last success.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outcomes(VecDeque<Slice>);

#[derive(Default, Serialize, Deserialize)]
struct Slice {
    since: i64,
    completed: u64,
    failed: Evidence,
}

impl Outcomes {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn slice(&mut self, rule: FailingRule, now: i64) -> &mut Slice {
        let length = rule.span_ms().map_or(i64::MAX, |span| span / SLICES);
        if self.0.back().is_none_or(|last| now - last.since > length) {
            self.0.push_back(Slice { since: now, ..Slice::default() });
        }
        let last = self.0.len() - 1;
        &mut self.0[last]
    }

    pub(super) fn add_failure(&mut self, rule: FailingRule, event: &Event, now: i64) {
        self.slice(rule, now).failed.add_failure(event);
    }

    pub(super) fn add_success(&mut self, rule: FailingRule, now: i64) {
        match rule.span {
            Some(_) => self.slice(rule, now).completed += 1,
            None => self.0.clear(),
        }
    }

    /// Takes back a failure that was only presumed.
    pub(super) fn withdraw(&mut self, run: &str) {
        let has_run = |slice: &&mut Slice| slice.failed.runs.iter().any(|it| &**it == run);
        if let Some(Slice { failed, .. }) = self.0.iter_mut().rfind(has_run) {
            failed.runs.retain(|it| &**it != run);
            failed.count = failed.count.saturating_sub(1);
        }
        self.0.retain(|slice| slice.completed + slice.failed.count > 0);
    }

    /// Drops what has left the span. Returns when that next happens.
    pub(super) fn age(&mut self, rule: FailingRule, now: i64) -> Option<i64> {
        let span = rule.span_ms()?;
        self.0.retain(|slice| slice.since + span > now);
        Some(self.0.front()?.since + span)
    }

    /// Since when the train has been failing, if it is.
    pub(super) fn failing_since(&self, rule: FailingRule) -> Option<i64> {
        let failed: u64 = self.0.iter().map(|slice| slice.failed.count).sum();
        let completed: u64 = self.0.iter().map(|slice| slice.completed).sum();
        let is_failing =
            failed >= rule.failures && failed as f64 / (failed + completed) as f64 >= rule.share;
        self.0.iter().find(|slice| is_failing && slice.failed.count > 0).map(|slice| slice.since)
    }

    pub(super) fn evidence(&self) -> Evidence {
        let mut all = Evidence::default();
        self.0.iter().for_each(|slice| all.merge(&slice.failed));
        all
    }

    pub(super) fn each_evidence(&mut self) -> impl Iterator<Item = &mut Evidence> {
        self.0.iter_mut().map(|slice| &mut slice.failed)
    }
}
