//! Events with neither an id nor a time. Two that read alike may be a resend, or a run that does
//! the same thing again, and only the run's course can tell.

use serde::{Deserialize, Serialize};

use super::{Course, Placement};
use crate::event::Event;
use crate::event::read::{Identity, UNDATED_WINDOW_MS};

const REMEMBERED_STEPS: usize = 32;

/// Where in which request the event came. On the bus each message is a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Anonymous {
    pub(crate) request: i64,
    pub(crate) index: u32,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Repeats {
    latest: Anonymous,
    latest_at: i64,
    /// The steps and progress since the last change of state, each with its time.
    steps: Vec<(i64, i64)>,
}

impl Course {
    pub(super) fn is_repeat(&self, event: &Event, now: i64) -> bool {
        let Some((from, repeats)) = event.anonymous.zip(self.repeats.as_ref()) else {
            return false;
        };
        let (latest, is_recent) = (repeats.latest, |at: i64| now - at <= UNDATED_WINDOW_MS);
        let content = Identity::of(&event.run, &event.id).key;
        from.request == latest.request && from.index <= latest.index && is_recent(repeats.latest_at)
            || repeats.steps.iter().any(|&(known, at)| known == content && is_recent(at))
    }

    /// Gives the event an id of its own, since it has turned out to be no repeat.
    pub(super) fn note_anonymous(
        &mut self,
        event: &mut Event,
        placement: Placement,
        now: i64,
    ) -> Placement {
        let Some(from) = event.anonymous.take() else { return placement };
        if placement == Placement::Stale {
            return Placement::Repeat;
        }
        let repeats = self.repeats.get_or_insert_default();
        (repeats.latest, repeats.latest_at) = (from, now);
        if matches!(placement, Placement::Opens | Placement::Changes) {
            repeats.steps.clear();
        }
        if !event.kind.changes_state() {
            if repeats.steps.len() == REMEMBERED_STEPS {
                repeats.steps.remove(0);
            }
            repeats.steps.push((Identity::of(&event.run, &event.id).key, now));
        }
        if self.changes > 1 {
            event.id = format!("{}.{}", event.id, self.changes).into();
        }
        placement
    }
}
