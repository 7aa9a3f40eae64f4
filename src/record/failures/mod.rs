//! The index of failed attempts, those that were retried included.

#[cfg(feature = "hub")]
pub(crate) mod groups;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StoreError;
use super::connection::Connection;
use super::sql::Param;
use crate::event::cursor::Position;
use crate::event::search::{failure_group, failure_pattern, pattern_excerpt};
use crate::event::{Event, EventType, Text};

const MOST_REASON_BYTES: usize = 2048;

/// Stored as JSON.
#[derive(Serialize, Deserialize)]
pub(crate) struct Failure {
    pub(crate) run: Text,
    pub(crate) junction: Option<Text>,
    pub(crate) exception: Option<Text>,
    pub(crate) reason: Option<Text>,
    pub(crate) pattern: Text,
}

/// What one transaction changes, by run and attempt. `None` takes a failure back.
#[derive(Default)]
pub(super) struct FailureIndex {
    changes: BTreeMap<(Position, u32), Option<(Position, Event)>>,
    /// Runs whose ids have passed to someone else, each with the new owner's first attempt.
    handed_over: Vec<[Param; 2]>,
}

impl FailureIndex {
    /// Takes in an event that has changed how its attempt stands. Only a presumed failure is ever
    /// taken back.
    pub(super) fn note(&mut self, run: Position, at: Position, event: &Event, was_presumed: bool) {
        if matches!(event.kind, EventType::Failed | EventType::Retrying) {
            self.changes.insert((run, event.attempt()), Some((at, event.clone())));
        } else if was_presumed && event.phase != crate::Phase::Retrying {
            self.changes.insert((run, event.attempt()), None);
        }
    }

    /// The same for an ending of schema 2, which must all come before a save. Only a presumed one
    /// gives way to a later.
    #[cfg(feature = "hub")]
    pub(super) fn note_released(&mut self, run: Position, at: Position, ending: &Event) {
        match self.changes.get(&(run, ending.attempt())) {
            Some(Some((_, known))) if known.presumed => self.note(run, at, ending, true),
            None => self.note(run, at, ending, false),
            Some(_) => {}
        }
    }

    pub(super) fn hand_over(&mut self, run: Position, attempt: u32) {
        self.handed_over.push([run.into(), i64::from(attempt).into()]);
    }

    /// Returns roughly how many bytes that took.
    pub(super) async fn save(&mut self, to: &mut Connection) -> Result<usize, StoreError> {
        let (mut keys, mut rows, mut bytes) = (Vec::new(), Vec::new(), 0);
        for ((run, attempt), failure) in std::mem::take(&mut self.changes) {
            let key = [Param::from(run), i64::from(attempt).into()];
            let Some((at, event)) = failure else {
                keys.push(key);
                continue;
            };
            let (tags, body) =
                (serde_json::to_string(&event.tags)?, serde_json::to_string(&Failure::of(&event))?);
            bytes += tags.len() + body.len() + 2 * super::transaction::ROW_BYTES;
            let (time, group) = (event.timestamp.millis().into(), failure_group(&event).into());
            let rest = [
                at.into(),
                time,
                group,
                (&event.train).into(),
                false.into(),
                tags.into(),
                body.into(),
            ];
            rows.push(key.into_iter().chain(rest));
        }
        let delete = "DELETE FROM failures WHERE (run_id, attempt) IN (SELECT * FROM (";
        to.execute_with_rows(delete, keys, ") AS taken_back)").await?;
        let or_update =
            "ON CONFLICT (run_id, attempt) DO UPDATE SET pos = excluded.pos, at = excluded.at,
            group_id = excluded.group_id, tags = excluded.tags, body = excluded.body";
        to.execute_with_rows("INSERT INTO failures", rows, or_update).await?;
        let update = ") UPDATE failures SET is_former = 1 FROM w
            WHERE failures.run_id = w.run_id AND failures.attempt < w.attempt";
        to.execute_with_rows(
            "WITH w (run_id, attempt) AS (",
            std::mem::take(&mut self.handed_over),
            update,
        )
        .await?;
        Ok(bytes)
    }
}

impl Failure {
    fn of(event: &Event) -> Self {
        let failure = event.failure.as_deref().cloned().unwrap_or_default();
        let pattern = failure_pattern(failure.reason.as_deref().unwrap_or_default(), &event.run);
        Self {
            run: event.run.clone(),
            junction: failure.junction,
            exception: failure.exception,
            reason: failure.reason.map(|it| it[..it.floor_char_boundary(MOST_REASON_BYTES)].into()),
            pattern: pattern_excerpt(&pattern).into(),
        }
    }
}
