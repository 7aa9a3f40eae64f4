//! A run's row, and how an event changes it.

use std::sync::Arc;

use super::StoreError;
use super::leases::lease_millis;
use super::sql::{Param, Row, Sql, sql};
use crate::event::course::{Course, Placement};
use crate::event::filter::tag_label;
use crate::event::{Event, EventType, Text};

/// Each bin of durations is 4% wider than the one before.
const BIN_RATIO: f64 = 1.04;

#[derive(Clone)]
pub(crate) struct RunRow {
    pub(crate) id: i64,
    pub(crate) external_id: Text,
    pub(crate) train: Text,
    pub(crate) course: Course,
    pub(crate) lease_ms: i64,
    pub(crate) seen_at: i64,
    pub(crate) cancel_requested: bool,
    pub(crate) started_us: Option<i64>,
    pub(crate) ended_at: Option<i64>,
    pub(crate) duration_us: Option<i64>,
    pub(crate) start_pos: i64,
    pub(crate) progress_pos: Option<i64>,
    pub(crate) end_pos: Option<i64>,
    pub(crate) last_pos: i64,
}

impl RunRow {
    pub(super) const WIDTH: usize = 14;
    pub(super) const UPSERT: &str = "INSERT INTO runs (id, external_id, train, course, lease_ms,
        seen_at, cancel_requested, started_us, ended_at, duration_us, start_pos, progress_pos,
        end_pos, last_pos, state, parent, unlisted, duration_bin) VALUES";
    pub(super) const ON_CONFLICT: &str = "ON CONFLICT (id) DO UPDATE SET train = excluded.train,
        course = excluded.course, lease_ms = excluded.lease_ms, seen_at = excluded.seen_at,
        cancel_requested = excluded.cancel_requested, started_us = excluded.started_us,
        ended_at = excluded.ended_at, duration_us = excluded.duration_us,
        start_pos = excluded.start_pos, progress_pos = excluded.progress_pos,
        end_pos = excluded.end_pos, last_pos = excluded.last_pos, state = excluded.state,
        parent = excluded.parent, unlisted = excluded.unlisted,
        duration_bin = excluded.duration_bin";

    /// The columns that [`Self::read`] reads, from a table called `r`.
    pub(super) fn select() -> Sql {
        sql!(
            "SELECT r.id, r.external_id, r.train, r.course, r.lease_ms, r.seen_at,
             r.cancel_requested, r.started_us, r.ended_at, r.duration_us, r.start_pos,
             r.progress_pos, r.end_pos, r.last_pos"
        )
    }

    pub(super) fn read(row: &Row) -> Result<Self, StoreError> {
        Ok(Self {
            id: row.int(0)?,
            external_id: row.text(1)?.into(),
            train: row.text(2)?.into(),
            course: row.json(3)?,
            lease_ms: row.int(4)?,
            seen_at: row.int(5)?,
            cancel_requested: row.flag(6)?,
            started_us: row.get(7)?,
            ended_at: row.get(8)?,
            duration_us: row.get(9)?,
            start_pos: row.int(10)?,
            progress_pos: row.get(11)?,
            end_pos: row.get(12)?,
            last_pos: row.int(13)?,
        })
    }

    pub(super) fn values(&self) -> Result<[Param; 18], StoreError> {
        let bin = |micros: i64| (micros.max(1) as f64).log(BIN_RATIO) as i64;
        Ok([
            self.id.into(),
            (&self.external_id).into(),
            (&self.train).into(),
            serde_json::to_string(&self.course)?.into(),
            self.lease_ms.into(),
            self.seen_at.into(),
            self.cancel_requested.into(),
            self.started_us.into(),
            self.ended_at.into(),
            self.duration_us.into(),
            self.start_pos.into(),
            self.progress_pos.into(),
            self.end_pos.into(),
            self.last_pos.into(),
            self.course.phase.state().name().into(),
            self.course.parent.as_deref().into(),
            self.course.unlisted.into(),
            self.duration_us.map(bin).into(),
        ])
    }

    pub(super) fn tag_values(&self) -> impl Iterator<Item = [Param; 3]> {
        let tags = self.course.tags.iter().flat_map(Arc::as_ref);
        tags.map(|(key, value)| [tag_label(key, value).into(), key.len().into(), self.id.into()])
    }

    /// The row of a run whose first event this is, before [`Self::note`].
    pub(super) fn begin(event: &mut Event, position: i64) -> Self {
        Self {
            id: position,
            external_id: event.run.clone(),
            train: event.train.clone(),
            course: Course::begin(event),
            lease_ms: 0,
            seen_at: 0,
            cancel_requested: false,
            started_us: None,
            ended_at: None,
            duration_us: None,
            start_pos: position,
            progress_pos: None,
            end_pos: None,
            last_pos: position,
        }
    }

    /// Takes in an event that has been placed, and is now at `position` in the log.
    pub(super) fn note(&mut self, event: &Event, placement: Placement, position: i64, now: i64) {
        self.last_pos = position;
        let at = event.timestamp.micros();
        let lease_ms = event.lease_seconds.map(lease_millis);
        match placement {
            Placement::Stale => return,
            Placement::Opens => {
                // A request to stop outlives a retry, but not an outcome.
                self.cancel_requested &= self.ended_at.is_none();
                self.train = event.train.clone();
                (self.start_pos, self.progress_pos, self.end_pos) = (position, None, None);
                (self.started_us, self.ended_at, self.duration_us) = (None, None, None);
                self.lease_ms = 0;
            }
            Placement::Continues | Placement::LateStart => {}
        }
        self.seen_at = now;
        match event.kind {
            EventType::Started => {
                (self.start_pos, self.started_us) = (position, Some(at));
                self.lease_ms =
                    lease_ms.filter(|_| self.end_pos.is_none()).unwrap_or(self.lease_ms);
                self.duration_us = self.ended_at.map(|ended| (ended * 1000 - at).max(0));
            }
            EventType::Progress => self.progress_pos = Some(position),
            // Whoever makes the next attempt holds the lease only if this says so.
            EventType::Retrying => {
                (self.end_pos, self.lease_ms) = (Some(position), lease_ms.unwrap_or(0))
            }
            kind if kind.is_outcome() => {
                (self.end_pos, self.ended_at) = (Some(position), Some(event.timestamp.millis()));
                self.duration_us = self.started_us.map(|started| (at - started).max(0));
            }
            _ => {}
        }
    }
}

/// See `events.slot` in the schema.
pub(super) fn slot_of(event: &Event, position: i64) -> Option<i64> {
    let attempt = i64::from(event.attempt());
    match event.kind {
        EventType::Progress => None,
        kind if kind.is_step() => {
            let given = event.junction().and_then(|junction| junction.position);
            // Steps without a position keep the order in which they came.
            Some(attempt << 32 | given.map_or(1 << 31 | position & 0x7fff_ffff, i64::from))
        }
        _ => Some(-attempt),
    }
}
