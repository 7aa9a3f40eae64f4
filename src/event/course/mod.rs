//! The rules by which events move a run. Nothing else decides an attempt or a state.
//!
//! - An attempt has at most one true outcome, and never runs again after it.
//! - A hub's presumption lies over the true phase. Any sign of life lifts it.
//! - An event of an earlier attempt does not change where the run stands.
//! - `now` is the clock of whoever applies the rules, in milliseconds. Publishers' clocks only
//!   order the progress of one attempt.

mod anonymous;
mod attempts;
mod released;
mod silence;
mod standing;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub(crate) use anonymous::Anonymous;
pub(crate) use released::CourseV2;
pub(crate) use silence::{Cause, Patience};
pub(crate) use standing::Standing;

use self::anonymous::Repeats;
use self::attempts::{Belongs, EarlierAttempt};
use self::silence::Promises;
use super::read::stable_hash;
use super::{Attempt, Event, EventType, Phase, Tags, Text, TrainState};

pub(crate) fn derived_metadata_id(run: &str, attempt: Attempt) -> i64 {
    stable_hash(run, &attempt.0.to_be_bytes()) & ((1 << 53) - 1)
}

/// Where a run stands. The record stores the fields by their order, so that may never change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Course {
    pub(crate) attempt: Attempt,
    pub(crate) metadata_id: i64,
    /// What the publisher calls this attempt. One that runs an id again counts from 1 again.
    own_number: Option<Attempt>,
    stage: Stage,
    presumption: Option<Presumption>,
    has_queued: bool,
    has_start: bool,
    /// When the attempt's first event came.
    pub(crate) opened_at: i64,
    /// How often the run's state has changed, and how often by a hub's verdict.
    changes: u32,
    verdicts: u32,
    /// By the publisher's clock, in microseconds.
    latest_progress: Option<i64>,
    promises: Promises,
    earlier: Vec<EarlierAttempt>,
    repeats: Option<Box<Repeats>>,
    pub(crate) train: Text,
    pub(crate) tags: Option<Tags>,
    pub(crate) parent: Option<Text>,
    pub(crate) traceparent: Option<Text>,
    pub(crate) unlisted: bool,
}

/// What the publisher last said.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
enum Stage {
    Queued,
    #[default]
    Running,
    Waiting,
    Retrying,
    Completed,
    Failed,
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
enum Presumption {
    Retrying,
    Failed,
}

impl Stage {
    fn after(kind: EventType) -> Self {
        match kind {
            EventType::Queued => Self::Queued,
            EventType::Waiting => Self::Waiting,
            EventType::Retrying => Self::Retrying,
            EventType::Completed => Self::Completed,
            EventType::Failed => Self::Failed,
            EventType::Cancelled => Self::Cancelled,
            _ => Self::Running,
        }
    }

    fn has_outcome(self) -> bool {
        matches!(self, Self::Completed | Self::Failed | Self::Cancelled)
    }

    /// Whether the attempt's own work is over.
    fn is_over(self) -> bool {
        self.has_outcome() || self == Self::Retrying
    }

    fn shown(self) -> (Phase, TrainState) {
        match self {
            Self::Queued => (Phase::Queued, TrainState::Pending),
            Self::Running => (Phase::Running, TrainState::InProgress),
            Self::Waiting => (Phase::Waiting, TrainState::InProgress),
            Self::Retrying => (Phase::Retrying, TrainState::InProgress),
            Self::Completed => (Phase::Ended, TrainState::Completed),
            Self::Failed => (Phase::Ended, TrainState::Failed),
            Self::Cancelled => (Phase::Ended, TrainState::Cancelled),
        }
    }
}

/// What an event did to its run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    /// It is the first event of an attempt.
    Opens,
    /// It changes where the attempt stands.
    Changes,
    /// A step or progress of the current attempt.
    Continues,
    /// The current attempt's `Queued` or `Started`, after what followed it.
    LateStart,
    /// The first outcome of an earlier attempt.
    LateOutcome,
    /// About a past that is settled.
    Stale,
    /// An event without an id or a time that has come before.
    Repeat,
}

impl Placement {
    /// Whether the live feed carries it.
    pub(crate) fn is_news(self) -> bool {
        matches!(self, Self::Opens | Self::Changes | Self::Continues)
    }
}

impl Course {
    /// Moves the run on by an event, and fills in what the event left out. A run that has had no
    /// event has the default course. Ask [`Self::revival`] first.
    pub(crate) fn place(&mut self, event: &mut Event, now: i64) -> Placement {
        if self.is_repeat(event, now) {
            return Placement::Repeat;
        }
        let placement = match self.belongs(event, now) {
            Belongs::Next => {
                self.open(event, now);
                self.advance(event, now);
                Placement::Opens
            }
            Belongs::Current => self.advance(event, now),
            Belongs::Earlier(attempt) => return self.place_earlier(event, attempt),
        };
        if matches!(placement, Placement::Opens | Placement::Changes) {
            self.changes = self.changes.wrapping_add(1);
        }
        self.stamp(event);
        self.note_anonymous(event, placement, now)
    }

    pub(crate) fn standing(&self) -> Standing {
        let (phase, state) = match self.presumption {
            None => self.stage.shown(),
            Some(Presumption::Retrying) => Stage::Retrying.shown(),
            Some(Presumption::Failed) => Stage::Failed.shown(),
        };
        Standing { attempt: self.attempt, phase, state, presumed: self.presumption.is_some() }
    }

    /// A run that is presumed lost may only be cut off.
    pub(crate) fn may_be_alive(&self) -> bool {
        !self.stage.has_outcome()
    }

    fn advance(&mut self, event: &Event, now: i64) -> Placement {
        let placement = if event.presumed { self.presume(event) } else { self.believe(event) };
        if placement != Placement::Stale {
            self.promises.note(event, placement, now);
            // A queue's own name for the job does not replace the worker's.
            let name = event.metadata_id.filter(|_| event.kind != EventType::Queued);
            self.metadata_id = name.unwrap_or(self.metadata_id);
            self.own_number = self.own_number.or(event.attempt);
            self.adopt_labels(event);
        }
        placement
    }

    fn presume(&mut self, verdict: &Event) -> Placement {
        let is_final = verdict.kind.is_outcome();
        let presumption = Some(if is_final { Presumption::Failed } else { Presumption::Retrying });
        let is_settled = self.stage.has_outcome() || self.presumption == Some(Presumption::Failed);
        if is_settled || self.presumption == presumption {
            return Placement::Stale;
        }
        (self.presumption, self.verdicts) = (presumption, self.verdicts.wrapping_add(1));
        Placement::Changes
    }

    fn believe(&mut self, event: &Event) -> Placement {
        let (stage, is_presumed) = (self.stage, self.presumption.is_some());
        let next = match event.kind {
            EventType::Queued if std::mem::replace(&mut self.has_queued, true) => None,
            EventType::Queued if stage == Stage::Queued => Some(stage),
            EventType::Queued => return Placement::LateStart,
            EventType::Started if std::mem::replace(&mut self.has_start, true) => None,
            EventType::Started if matches!(stage, Stage::Queued | Stage::Running) => {
                Some(Stage::Running)
            }
            EventType::Started if is_presumed => Some(stage),
            EventType::Started => return Placement::LateStart,
            // A hub's own says which phase the run is back in.
            EventType::Resumed if is_presumed && event.phase != Phase::Running => Some(stage),
            EventType::Resumed if stage.is_over() => is_presumed.then_some(stage),
            EventType::Resumed => {
                (stage != Stage::Running || is_presumed).then_some(Stage::Running)
            }
            EventType::Waiting => (!stage.is_over()).then_some(Stage::Waiting),
            EventType::Retrying => (!stage.is_over() || is_presumed).then_some(Stage::Retrying),
            kind if kind.is_outcome() => (!stage.has_outcome()).then_some(Stage::after(kind)),
            _ => return self.carry_on(event),
        };
        let Some(next) = next else { return Placement::Stale };
        (self.stage, self.presumption) = (next, None);
        Placement::Changes
    }

    fn carry_on(&mut self, event: &Event) -> Placement {
        if event.kind == EventType::Progress {
            let at = Some(event.timestamp.micros());
            if self.stage.is_over() || at < self.latest_progress {
                return Placement::Stale;
            }
            self.latest_progress = at;
        }
        Placement::Continues
    }

    /// The start has the last word on tags, since a queue may know fewer than the worker.
    fn adopt_labels(&mut self, event: &Event) {
        // It may be the id's next job, whose owner must not be given this one's outcome.
        let is_doubtful = event.kind == EventType::Queued && self.has_start && self.stage.is_over();
        if event.tags.is_some()
            && !is_doubtful
            && (self.tags.is_none() || event.kind == EventType::Started)
        {
            self.tags.clone_from(&event.tags);
        }
        self.parent = self.parent.take().or_else(|| event.parent.clone());
        self.traceparent = self.traceparent.take().or_else(|| event.traceparent.clone());
        self.unlisted |= event.unlisted;
    }

    fn stamp(&self, event: &mut Event) {
        let Standing { attempt, phase, state, .. } = self.standing();
        (event.attempt, event.phase, event.state) = (Some(attempt), phase, state);
        event.metadata_id = Some(self.metadata_id);
        event.tags.clone_from(&self.tags);
        event.parent.clone_from(&self.parent);
        event.traceparent = event.traceparent.take().or_else(|| self.traceparent.clone());
        event.unlisted = self.unlisted;
    }

    /// A stored event of the current attempt, as it reads now.
    pub(crate) fn restate(&self, event: &Event) -> Event {
        let mut event = Event { input: None, ..event.clone() };
        self.stamp(&mut event);
        event
    }
}
