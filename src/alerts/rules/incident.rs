//! When a cause becomes an alert, and when that ends.

use serde::{Deserialize, Serialize};

use crate::event::{Alert, AlertKind, EventType, Evidence, Timestamp};

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Incident {
    pub(super) open: Option<Alert>,
    /// It came back soon after it was resolved, so one recovery does not end it.
    is_flapping: bool,
    /// When its cause last went away.
    calm_since: Option<i64>,
}

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) now: i64,
    pub(super) settle: i64,
    pub(super) is_muted: bool,
}

impl Incident {
    /// `cause` is when the trouble began, if there is any.
    pub(super) fn update(
        &mut self,
        kind: AlertKind,
        cause: Option<i64>,
        moment: Moment,
        evidence: impl FnOnce() -> Evidence,
    ) -> Option<(EventType, Alert)> {
        let Moment { now, settle, is_muted } = moment;
        match (cause, &self.open) {
            (Some(since), None) if !is_muted => {
                self.is_flapping = self.calm_since.take().is_some_and(|at| now - at < settle);
                let (id, since) = (crate::event::random_id(), Timestamp::from_millis(since));
                self.open =
                    Some(Alert { id, kind, since, summary: "".into(), evidence: evidence() });
                Some((EventType::AlertRaised, self.summarise()?.clone()))
            }
            (Some(_), Some(_)) => {
                self.calm_since = None;
                self.summarise();
                None
            }
            (None, Some(_)) => {
                let calm_for = now - *self.calm_since.get_or_insert(now);
                self.summarise();
                let resolved = self.open.take_if(|_| !self.is_flapping || calm_for >= settle)?;
                Some((EventType::AlertResolved, resolved))
            }
            (_, None) => None,
        }
    }

    /// When it will be resolved unless its cause comes back.
    pub(super) fn settles_at(&self, settle: i64) -> Option<i64> {
        self.open.as_ref().and(self.calm_since).map(|at| at + settle)
    }

    pub(super) fn evidence(&mut self) -> Option<&mut Evidence> {
        self.open.as_mut().map(|alert| &mut alert.evidence)
    }

    fn summarise(&mut self) -> Option<&Alert> {
        let alert = self.open.as_mut()?;
        let Evidence { count, failure_junction, failure_exception, .. } = &alert.evidence;
        let mut text = match (alert.kind, *count) {
            (AlertKind::Missed, 1) => format!("No run started for {}", alert.since),
            (AlertKind::Missed, _) => {
                format!("No run started for {count} scheduled times since {}", alert.since)
            }
            (AlertKind::Overdue, 1) => "A run has passed its timeout".into(),
            (AlertKind::Overdue, _) => format!("{count} runs have passed their timeout"),
            (AlertKind::Failing, 1) => "A run has failed".into(),
            (AlertKind::Failing, _) => format!("{count} runs have failed, the latest"),
        };
        text.extend(failure_junction.iter().map(|step| format!(" in {step}")));
        text.extend(failure_exception.iter().map(|error| format!(" with {error}")));
        alert.summary = [text.trim_end_matches(", the latest"), "."].concat().into();
        Some(alert)
    }
}
