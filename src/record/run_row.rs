//! A run's row, and how an event changes it.

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::block::Place;
use super::owners::Owners;
use super::pointers::Pointers;
use super::sql::{Param, Row};
use super::tags::Marks;
use super::tallies::{Outcome, Tallies, duration_bin};
use crate::event::course::{Course, Placement};
use crate::event::cursor::Position;
use crate::event::{Attempt, Event, EventType, Phase, Text, TrainState};

const COUNTED_ATTEMPTS: usize = 100;

#[derive(Clone)]
pub(crate) struct RunRow {
    /// The position of the run's first event.
    pub(crate) id: Position,
    pub(crate) external_id: Text,
    pub(crate) body: RunBody,
}

/// All that is known of a run. The other columns only index it. Stored by the order of its fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct RunBody {
    pub(crate) course: Course,
    pub(crate) current: CurrentAttempt,
    pub(crate) cancel_requested: bool,
    pub(crate) last: Position,
    pub(super) pointers: Pointers,
    pub(super) marks: Marks,
    /// The outcomes that the roll-ups count, by attempt.
    pub(super) counted: Vec<Outcome>,
    pub(super) owners: Owners,
    pub(super) has_streams: bool,
}

/// Times are by the publisher's clock, in microseconds. Stored by the order of its fields.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct CurrentAttempt {
    pub(super) opening: Place,
    pub(super) start: Option<Place>,
    pub(super) input: Option<Place>,
    pub(super) progress: Option<Place>,
    /// The publisher's latest word on the run's state, and a hub's verdict that lies over it.
    pub(super) change: Option<Place>,
    pub(super) verdict: Option<Place>,
    pub(crate) queued_us: Option<i64>,
    pub(crate) started_us: Option<i64>,
    pub(crate) ended_us: Option<i64>,
}

impl CurrentAttempt {
    pub(crate) fn duration_us(&self) -> Option<i64> {
        Some(self.ended_us?.saturating_sub(self.started_us?).max(0))
    }
}

/// The columns that an index holds, in two groups: those that seldom change, and those that
/// change with the run's state.
#[derive(PartialEq)]
pub(super) struct Indexed {
    pub(super) names: (Text, Option<Text>, bool, bool),
    state: (i64, i64, Option<i64>, i64),
}

/// `runs.state`
pub(super) fn state_code(state: TrainState) -> i64 {
    match state {
        TrainState::Completed => 0,
        TrainState::Pending => 1,
        TrainState::InProgress => 2,
        TrainState::Cancelled => 3,
        _ => 4,
    }
}

impl RunRow {
    /// The columns that [`Self::read`] reads, from a table called `r`.
    pub(super) const SELECT: &str = "SELECT r.id, r.external_id, r.body";
    pub(super) const TABLE: &str = "runs (id, external_id, train, parent, unlisted,
        heeding_id, state, at, duration_us, duration_bin, opened_at, body)";

    pub(super) fn read(row: &Row) -> Result<Self, StoreError> {
        let body = postcard::from_bytes(row.bytes(2)?)?;
        Ok(Self { id: row.position(0)?, external_id: row.text(1)?.into(), body })
    }

    pub(crate) fn course(&self) -> &Course {
        &self.body.course
    }

    pub(super) fn is_asked_to_stop(&self) -> bool {
        self.body.cancel_requested && self.course().may_be_alive()
    }

    pub(super) fn indexed(&self) -> Indexed {
        let RunBody { course, current, .. } = &self.body;
        let standing = course.standing();
        let at = current.ended_us.or(current.started_us).or(current.queued_us);
        let at = at.map_or(course.opened_at, |micros| micros.div_euclid(1000));
        let heeds = standing.presumed || self.is_asked_to_stop();
        Indexed {
            names: (course.train.clone(), course.parent.clone(), course.unlisted, heeds),
            state: (state_code(standing.state), at, current.duration_us(), course.opened_at),
        }
    }

    pub(super) fn values(&self, indexed: Indexed) -> Result<[Param; 12], StoreError> {
        let (train, parent, unlisted, heeds) = indexed.names;
        let (state, at, duration_us, opened_at) = indexed.state;
        Ok([
            self.id.into(),
            (&self.external_id).into(),
            Param::Text(Some(train)),
            Param::Text(parent),
            unlisted.into(),
            heeds.then_some(&self.external_id).into(),
            state.into(),
            at.into(),
            duration_us.into(),
            duration_us.map(duration_bin).into(),
            opened_at.into(),
            self.packed()?,
        ])
    }

    pub(super) fn packed(&self) -> Result<Param, StoreError> {
        Ok(postcard::to_extend(&self.body, Vec::with_capacity(384))?.into())
    }

    /// Takes in an event that its course has placed, and that is now in the log.
    pub(super) fn note(
        &mut self,
        event: &Event,
        has_input: bool,
        placement: Placement,
        place: Place,
    ) {
        let RunBody { course, current, last, .. } = &mut self.body;
        *last = place.position;
        match placement {
            Placement::Stale | Placement::Repeat | Placement::LateOutcome => return,
            Placement::Opens => *current = CurrentAttempt { opening: place, ..Default::default() },
            _ => {}
        }
        let at = event.timestamp.micros();
        match event.kind {
            EventType::Queued => current.queued_us = Some(at),
            EventType::Started => (current.start, current.started_us) = (Some(place), Some(at)),
            EventType::Progress => current.progress = Some(place),
            _ => {}
        }
        if has_input && (event.kind == EventType::Started || current.input.is_none()) {
            current.input = Some(place);
        }
        if !event.kind.changes_state() || placement == Placement::LateStart {
            return;
        }
        let is_revival = event.kind == EventType::Resumed && event.phase != Phase::Running;
        current.verdict = event.presumed.then_some(place);
        if !event.presumed && !is_revival {
            current.change = Some(place);
        }
        current.ended_us = (course.standing().phase == Phase::Ended).then_some(at);
    }

    /// Counts the run among the open ones, if it is open.
    pub(super) fn count_if_open(&self, tallies: &mut Tallies, by: i64) {
        let (course, standing) = (self.course(), self.course().standing());
        if course.attempt >= Attempt::FIRST && standing.phase != Phase::Ended {
            tallies.count_open(&course.train, course.unlisted, standing.state, by);
        }
    }

    /// Has the roll-ups count the current attempt as it stands.
    pub(super) fn recount(&mut self, tallies: &mut Tallies) {
        let RunBody { course, current, .. } = &self.body;
        let outcome = current.ended_us.map(|ended| Outcome {
            attempt: course.attempt,
            state: course.standing().state,
            at: ended.div_euclid(1000),
            duration_us: current.duration_us(),
            train: None,
            unlisted: course.unlisted,
        });
        self.count(course.attempt, outcome, tallies);
    }

    /// Counts an earlier attempt's true ending, in place of a verdict if it had one.
    pub(super) fn count_late(&mut self, ending: &Event, tallies: &mut Tallies) {
        let attempt = Attempt(ending.attempt());
        let outcome = ending.kind.is_outcome().then(|| Outcome {
            attempt,
            state: ending.kind.state(),
            at: ending.timestamp.millis(),
            duration_us: None,
            train: Some(ending.train.clone()),
            unlisted: ending.unlisted,
        });
        self.count(attempt, outcome, tallies);
    }

    fn count(&mut self, attempt: Attempt, outcome: Option<Outcome>, tallies: &mut Tallies) {
        let RunBody { course, counted, .. } = &mut self.body;
        let index = counted.partition_point(|it| it.attempt < attempt);
        let known = counted.get(index).filter(|it| it.attempt == attempt);
        if known == outcome.as_ref() {
            return;
        }
        if known.is_some() {
            tallies.count_outcome(&course.train, &counted.remove(index), -1);
        }
        if let Some(outcome) = outcome {
            tallies.count_outcome(&course.train, &outcome, 1);
            counted.insert(index, outcome);
        }
        if counted.len() > COUNTED_ATTEMPTS {
            counted.remove(0);
        }
    }

    /// Takes all that the run has added out of the roll-ups.
    #[cfg(feature = "hub")]
    pub(super) fn uncount(&self, tallies: &mut Tallies) {
        self.count_if_open(tallies, -1);
        self.body.counted.iter().for_each(|it| tallies.count_outcome(&self.course().train, it, -1));
    }
}
