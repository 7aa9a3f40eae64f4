//! How long a run may be silent, what a hub says then, and what it says when the run is back.

use serde::{Deserialize, Serialize};

use super::attempts::Belongs;
use super::{Course, Placement, Presumption, Stage};
use crate::event::{Event, EventType, FailureInfo, Text, Timestamp};

const DEFAULT_WAIT_MS: i64 = 86_400_000;

/// What the publisher has said about silence. Spans are in milliseconds, and 0 is none.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Promises {
    lease: i64,
    redelivery: i64,
    /// Counted from `seen_at`.
    wait: i64,
    /// The latest sign of life, apart from heartbeats, or else the latest verdict.
    pub(super) seen_at: i64,
}

/// Rounded up, since 0 stands for none.
pub(super) fn millis(seconds: f64) -> i64 {
    (seconds * 1000.0).ceil() as i64
}

impl Promises {
    pub(super) fn leased(lease: i64, seen_at: i64) -> Self {
        Self { lease, seen_at, ..Self::default() }
    }

    fn see(&mut self, now: i64) {
        self.wait = (self.wait - (now - self.seen_at).max(0)).max(0);
        self.seen_at = now;
    }

    pub(super) fn note(&mut self, event: &Event, placement: Placement, now: i64) {
        self.see(now);
        let (lease, wait) = (event.lease_seconds.map(millis), event.wait_seconds.map(millis));
        match event.kind {
            _ if event.presumed => {}
            EventType::Started => {
                self.redelivery = event.redeliver_seconds.map_or(0, millis);
                self.lease = lease.unwrap_or(self.lease);
                self.wait = if placement == Placement::LateStart { self.wait } else { 0 };
            }
            _ if placement == Placement::LateStart => {}
            EventType::Queued | EventType::Waiting => self.wait = wait.unwrap_or(DEFAULT_WAIT_MS),
            // Whoever makes the next attempt holds the lease only if this says so.
            EventType::Retrying => {
                (self.lease, self.wait) = (lease.unwrap_or(0), wait.unwrap_or(0))
            }
            EventType::Resumed => (self.lease, self.wait) = (lease.unwrap_or(self.lease), 0),
            _ => {}
        }
    }
}

/// Why a hub gives a run up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    WorkerLost,
    Stale,
    OutcomeLost,
}

/// How long a run may stay silent, in milliseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Patience {
    /// The latest sign of life that the course knows.
    pub(crate) seen_at: i64,
    /// Silence is expected until then.
    pub(crate) expected_until: i64,
    /// From the later of that and the latest heartbeat.
    pub(crate) span: i64,
    pub(crate) cause: Cause,
}

impl Course {
    /// `None` once the run has ended, truly or by presumption.
    pub(crate) fn patience(&self, stale_after: i64) -> Option<Patience> {
        let Promises { lease, redelivery, wait, seen_at } = self.promises;
        let (span, wait, cause) = match (self.presumption, self.stage) {
            (Some(Presumption::Failed), _) => return None,
            (Some(Presumption::Retrying), _) => (redelivery, 0, Cause::WorkerLost),
            (None, stage) if stage.has_outcome() => return None,
            (None, Stage::Running | Stage::Retrying) if lease > 0 => {
                (lease, wait, Cause::WorkerLost)
            }
            (None, _) => (stale_after, wait, Cause::Stale),
        };
        Some(Patience { seen_at, expected_until: seen_at + wait, span, cause })
    }

    /// The verdict of a hub on a run whose patience has run out.
    pub(crate) fn verdict(&self, run: &Text, cause: Cause, now: i64) -> Event {
        let is_redelivered =
            cause != Cause::Stale && self.presumption.is_none() && self.promises.redelivery > 0;
        let reason = match cause {
            Cause::WorkerLost if self.presumption.is_some() => {
                "The worker was lost, and no other started the run within redeliverSeconds."
            }
            Cause::WorkerLost => "The worker stopped renewing the run's lease.",
            Cause::Stale => "The run has been silent for longer than runs.stale_after.",
            Cause::OutcomeLost => {
                "The hub lost messages as the run fell silent, so its end is unknown."
            }
        };
        let failure = FailureInfo {
            junction: None,
            reason: Some(reason.into()),
            exception: Some(format!("{cause:?}").into()),
        };
        let kind = if is_redelivered { EventType::Retrying } else { EventType::Failed };
        Event {
            presumed: true,
            failure: Some(Box::new(failure)),
            wait_seconds: is_redelivered.then(|| self.promises.redelivery as f64 / 1000.0),
            ..self.hub_event("presumed", kind, run, now)
        }
    }

    /// The `Resumed` to place before an event that shows a run to be alive after all.
    pub(crate) fn revival(&self, event: &Event, now: i64) -> Option<Event> {
        let shows_life = !event.kind.changes_state() || event.kind == EventType::Waiting;
        let is_back = self.presumption.is_some()
            && shows_life
            && matches!(self.belongs(event, now), Belongs::Current);
        is_back.then(|| self.resumed(&event.run, now))
    }

    /// Takes in a heartbeat or a log line, and returns the `Resumed` that is then to be placed.
    /// A run whose start was lost gets the heartbeat's lease.
    pub(crate) fn see_life(
        &mut self,
        run: &Text,
        lease_seconds: Option<f64>,
        now: i64,
    ) -> Option<Event> {
        if self.lacks_lease() {
            self.promises.lease = lease_seconds.map_or(0, millis);
        }
        if self.may_be_alive() {
            self.promises.see(now);
        }
        self.presumption.map(|_| self.resumed(run, now))
    }

    /// Whether [`Self::see_life`] must be told of a heartbeat, which otherwise changes no course.
    pub(crate) fn heeds_heartbeats(&self) -> bool {
        self.presumption.is_some() || self.lacks_lease()
    }

    fn lacks_lease(&self) -> bool {
        self.stage == Stage::Running && self.promises.lease == 0
    }

    fn resumed(&self, run: &Text, now: i64) -> Event {
        let phase = self.stage.shown().0;
        Event { phase, ..self.hub_event("resumed", EventType::Resumed, run, now) }
    }

    /// Every hub that knows the course gives the event the same id.
    fn hub_event(&self, word: &str, kind: EventType, run: &Text, now: i64) -> Event {
        let mut id = format!("{word}-{}-{:x}", self.attempt.0, self.metadata_id);
        if self.verdicts > 0 {
            id = format!("{id}-{}", self.verdicts);
        }
        let at = Timestamp::from_millis(now);
        Event {
            attempt: Some(self.attempt),
            metadata_id: Some(self.metadata_id),
            ..Event::new(id.into(), kind, run.clone(), self.train.clone(), at)
        }
    }
}
