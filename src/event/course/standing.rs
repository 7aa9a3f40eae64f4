//! What promise 9 is about: the part of a run that everyone must agree on.

use crate::event::{Attempt, Event, Phase, TrainState};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Standing {
    pub(crate) attempt: Attempt,
    pub(crate) phase: Phase,
    pub(crate) state: TrainState,
    pub(crate) presumed: bool,
}

impl Standing {
    /// Where a subscriber takes the run to stand, once it has had this event as news.
    pub(crate) fn after(event: &Event) -> Self {
        let attempt = event.attempt.unwrap_or(Attempt::FIRST);
        Self { attempt, phase: event.phase, state: event.state, presumed: event.presumed }
    }

    /// Whether no true event can lead from `other` to this.
    pub(crate) fn is_behind(self, other: Self) -> bool {
        self.progress() < other.progress()
    }

    fn progress(self) -> (Attempt, u8) {
        let step = match self.phase {
            _ if self.presumed => 1,
            Phase::Queued => 0,
            Phase::Running | Phase::Waiting => 1,
            Phase::Retrying => 2,
            Phase::Ended => 3,
        };
        (self.attempt, step)
    }
}
