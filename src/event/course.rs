//! The rules by which events move a run forward, shared by the live feed and the record.
//!
//! - An attempt never goes back to running, and has at most one true outcome.
//! - A true outcome replaces a presumed one; nothing replaces a true one.
//! - An event of an earlier attempt changes nothing.

use serde::{Deserialize, Serialize};

use super::read::stable_hash;
use super::{Event, EventType, Tags, Text, Timestamp, TrainState};

/// How many earlier attempts are still recognised by their `metadataId`.
const REMEMBERED_ATTEMPTS: usize = 8;
/// A start that a hub dated itself may trail its own outcome by this much.
const OWN_START_SLACK_MS: i64 = 60_000;

pub(crate) fn derived_metadata_id(run: &str, attempt: u32) -> i64 {
    stable_hash(run, &attempt.to_be_bytes()) & ((1 << 53) - 1)
}

/// Where a run stands. The record stores this as JSON.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Course {
    pub(crate) attempt: u32,
    pub(crate) metadata_id: i64,
    pub(crate) phase: Phase,
    /// A hash of the train's name.
    train: i64,
    /// Whether this attempt's `Started` has been seen.
    started: bool,
    /// The times of this attempt's first and latest events, in microseconds.
    first: i64,
    latest: i64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    latest_progress: Option<i64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    earlier: Vec<(i64, u32)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) tags: Option<Tags>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) parent: Option<Text>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) traceparent: Option<Text>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unlisted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Running,
    Retrying,
    Presumed,
    Ended(TrainState),
}

impl Phase {
    pub(crate) fn state(self) -> TrainState {
        match self {
            Self::Running | Self::Retrying => TrainState::InProgress,
            Self::Presumed => TrainState::Failed,
            Self::Ended(state) => state,
        }
    }

    /// A run that is presumed lost may only be cut off.
    pub(crate) fn may_be_alive(self) -> bool {
        !matches!(self, Self::Ended(_))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Placement {
    /// The first event of an attempt.
    Opens,
    /// News about the current attempt.
    Continues,
    /// The current attempt's start, after its end. It is recorded, and not sent live.
    LateStart,
    /// A repeat, or about a past that is settled. It is recorded, and not sent live.
    Stale,
}

impl Placement {
    pub(crate) fn is_news(self) -> bool {
        matches!(self, Self::Opens | Self::Continues)
    }
}

enum Belongs {
    Earlier(u32),
    Current,
    Next,
}

impl Course {
    /// The course of a run whose first known event this is. Fills in what the event left out.
    pub(crate) fn begin(event: &mut Event) -> Self {
        let mut course = Self {
            attempt: 0,
            metadata_id: 0,
            phase: Phase::Running,
            train: 0,
            started: false,
            first: 0,
            latest: 0,
            latest_progress: None,
            earlier: Vec::new(),
            tags: None,
            parent: None,
            traceparent: None,
            unlisted: false,
        };
        course.open(event);
        course
    }

    /// Moves the run on by an event, and fills in what the event left out.
    pub(crate) fn place(&mut self, event: &mut Event) -> Placement {
        match self.belongs(event) {
            Belongs::Next => {
                if self.earlier.len() == REMEMBERED_ATTEMPTS {
                    self.earlier.remove(0);
                }
                self.earlier.push((self.metadata_id, self.attempt));
                if self.is_foreign(event) {
                    (self.parent, self.traceparent, self.unlisted) = (None, None, false);
                    self.tags = event.tags.clone().or(self.tags.take());
                }
                self.open(event);
                Placement::Opens
            }
            Belongs::Current => {
                let placement = self.advance(event);
                self.stamp(event);
                placement
            }
            Belongs::Earlier(attempt) => {
                event.attempt = Some(attempt);
                let (given, own_tags) = (event.metadata_id(), event.tags.take());
                self.stamp(event);
                (event.attempt, event.metadata_id) = (Some(attempt), Some(given));
                event.tags = own_tags.or(event.tags.take());
                Placement::Stale
            }
        }
    }

    /// Whoever has claimed the id under other tags, or another train, must not be shown this event.
    fn is_foreign(&self, event: &Event) -> bool {
        let is_start = event.kind == EventType::Started;
        let includes = |all: &Tags, some: &Tags| some.iter().all(|(k, v)| all.get(k) == Some(v));
        let is_retagged = event.tags.as_ref().zip(self.tags.as_ref()).is_some_and(|(new, old)| {
            new != old && (is_start || !includes(new, old) && !includes(old, new))
        });
        is_retagged
            || (is_start || event.kind.is_outcome()) && self.train != stable_hash(&event.train, b"")
    }

    fn belongs(&self, event: &Event) -> Belongs {
        let at = event.timestamp.micros();
        let is_start = event.kind == EventType::Started;
        let known = self.earlier.iter().find(|(id, _)| event.metadata_id == Some(*id));
        if self.is_foreign(event) {
            return match known.map(|&(_, attempt)| attempt) {
                Some(attempt) if at < self.first => Belongs::Earlier(attempt),
                None if at < self.first && !is_start && self.attempt > 1 => {
                    Belongs::Earlier(self.attempt - 1)
                }
                _ => Belongs::Next,
            };
        }
        if event.metadata_id.is_some_and(|id| id != self.metadata_id) {
            if let Some(&(_, attempt)) = known {
                return Belongs::Earlier(attempt);
            }
            let unnamed = self.metadata_id == derived_metadata_id(&event.run, self.attempt);
            if !unnamed || is_start && self.started {
                let is_higher = event.attempt.is_some_and(|attempt| attempt > self.attempt);
                return match at < self.first && !is_higher {
                    true => Belongs::Earlier(event.attempt().min(self.attempt - 1).max(1)),
                    false => Belongs::Next,
                };
            }
        }
        let is_named = event.metadata_id == Some(self.metadata_id);
        match event.attempt {
            Some(attempt) if attempt > self.attempt => return Belongs::Next,
            // A publisher that runs the same id again counts from 1 again.
            Some(attempt) if attempt < self.attempt && !is_named && at < self.first => {
                return Belongs::Earlier(attempt);
            }
            None if !is_named && at < self.first && self.attempt > 1 && self.started => {
                return Belongs::Earlier(self.attempt - 1);
            }
            _ => {}
        }
        if !is_start || event.copy || self.phase == Phase::Running {
            return Belongs::Current;
        }
        let slack = if is_dated(event) { 0 } else { OWN_START_SLACK_MS * 1000 };
        if self.started || at > self.latest + slack { Belongs::Next } else { Belongs::Current }
    }

    fn open(&mut self, event: &mut Event) {
        self.attempt = event.attempt().max(self.attempt.saturating_add(1));
        self.metadata_id =
            event.metadata_id.unwrap_or_else(|| derived_metadata_id(&event.run, self.attempt));
        (self.phase, self.started, self.latest_progress) = (Phase::Running, false, None);
        self.train = stable_hash(&event.train, b"");
        (self.first, self.latest) = (event.timestamp.micros(), event.timestamp.micros());
        if event.kind == EventType::Started {
            self.tags = event.tags.clone().or(self.tags.take());
            self.traceparent = event.traceparent.clone().or(self.traceparent.take());
        }
        self.advance(event);
        self.stamp(event);
    }

    fn advance(&mut self, event: &mut Event) -> Placement {
        let (running, at) = (self.phase == Phase::Running, event.timestamp.micros());
        let placement = match event.kind {
            EventType::Started if self.started => Placement::Stale,
            EventType::Started => {
                self.started = true;
                self.first = self.first.min(at);
                if running { Placement::Continues } else { Placement::LateStart }
            }
            EventType::Progress if running && Some(at) >= self.latest_progress => {
                self.latest_progress = Some(at);
                Placement::Continues
            }
            EventType::Retrying if running => {
                self.phase = Phase::Retrying;
                Placement::Continues
            }
            kind if kind.is_outcome() => match (self.phase, event.presumed) {
                (Phase::Ended(_), _) | (Phase::Presumed, true) => Placement::Stale,
                (_, presumed) => {
                    self.phase =
                        if presumed { Phase::Presumed } else { Phase::Ended(kind.state()) };
                    Placement::Continues
                }
            },
            kind if kind.is_step() => Placement::Continues,
            _ => Placement::Stale,
        };
        if placement != Placement::Stale {
            self.latest = self.latest.max(at);
            self.metadata_id = event.metadata_id.unwrap_or(self.metadata_id);
            self.tags = self.tags.take().or_else(|| event.tags.clone());
            self.parent = self.parent.take().or_else(|| event.parent.clone());
            self.traceparent = self.traceparent.take().or_else(|| event.traceparent.clone());
            self.unlisted |= event.unlisted;
        }
        if !event.kind.is_outcome() || placement == Placement::Stale {
            event.state = self.phase.state();
        }
        placement
    }

    fn stamp(&self, event: &mut Event) {
        event.attempt = Some(self.attempt);
        event.metadata_id = Some(self.metadata_id);
        event.tags.clone_from(&self.tags);
        event.parent.clone_from(&self.parent);
        event.traceparent = event.traceparent.take().or_else(|| self.traceparent.clone());
        event.unlisted = self.unlisted;
    }

    /// The verdict of a hub on a run that has gone silent.
    pub(crate) fn verdict(&self, run: Text, train: Text, had_lease: bool, at: Timestamp) -> Event {
        let (exception, reason) = match had_lease {
            true => ("WorkerLost", "The worker stopped renewing the run's lease."),
            false => ("Stale", "The run has been silent for longer than runs.stale_after."),
        };
        let id = format!("presumed-{}-{:x}", self.attempt, self.metadata_id).into();
        let failure = super::FailureInfo {
            junction: None,
            reason: Some(reason.into()),
            exception: Some(exception.into()),
        };
        Event {
            presumed: true,
            attempt: Some(self.attempt),
            metadata_id: Some(self.metadata_id),
            failure: Some(Box::new(failure)),
            ..Event::new(id, EventType::Failed, run, train, at)
        }
    }
}

/// Whether the publisher gave the time, as far as the event still shows.
fn is_dated(event: &Event) -> bool {
    event.id.starts_with('~') && event.id.matches('~').count() == 1
}
