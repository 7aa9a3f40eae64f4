//! What belongs to one run or train: attempts, junctions, log lines and manifests.

use std::sync::Arc;

use super::runs::{PAGE_BYTES, RunRow};
use super::sql::{Row, sql};
pub(crate) use super::write::StoredLine;
use super::{Listing, Store, StoreError};
use crate::event::grant::Grant;
use crate::event::read::read_stored;
use crate::event::{Event, EventType, Junction, Manifest, Text, TrainState};

/// How many steps a late subscriber is told of.
const RECENT_STEPS: usize = 64;
const MOST_ATTEMPT_EVENTS: usize = 200;

#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) number: u32,
    pub(crate) start: Option<Arc<Event>>,
    pub(crate) ending: Option<Arc<Event>>,
}

fn positioned(row: &Row) -> Result<(i64, Arc<Event>), StoreError> {
    Ok((row.int(0)?, read_stored(row.text(1)?)?))
}

impl Store {
    /// The latest hundred attempts, oldest first.
    pub(crate) async fn attempts(&self, run: &RunRow) -> Result<Vec<Attempt>, StoreError> {
        let select = "SELECT pos, body FROM events WHERE run_id = ? AND slot < 0
            ORDER BY slot, pos LIMIT ?";
        let select = sql!(select, run.id, MOST_ATTEMPT_EVENTS);
        let read = |row: &Row| Ok(Arc::new(positioned(row)?.1.without_output()));
        let mut attempts: Vec<Attempt> = Vec::new();
        for event in self.read().await?.all(select, read).await? {
            if attempts.last().is_none_or(|attempt| attempt.number != event.attempt()) {
                attempts.push(Attempt { number: event.attempt(), ..Attempt::default() });
            }
            let Some(attempt) = attempts.last_mut() else { continue };
            let is_settled = |ending: &Arc<Event>| ending.kind.is_outcome() && !ending.presumed;
            match event.kind {
                EventType::Started => drop(attempt.start.get_or_insert(event)),
                _ if attempt.ending.as_ref().is_some_and(is_settled) => {}
                _ => attempt.ending = Some(event),
            }
        }
        attempts.reverse();
        Ok(attempts)
    }

    /// The latest step events of the current attempt, with their positions in the log.
    pub(crate) async fn recent_steps(
        &self,
        run: &RunRow,
    ) -> Result<Vec<(i64, Arc<Event>)>, StoreError> {
        let attempt = i64::from(run.course.attempt);
        let select = "SELECT pos, body FROM events WHERE run_id = ? AND slot >= ? AND slot < ?
            ORDER BY slot DESC LIMIT ?";
        let select = sql!(select, run.id, attempt << 32, (attempt + 1) << 32, RECENT_STEPS);
        self.read().await?.all(select, positioned).await
    }

    /// Junctions by attempt and position, each in its latest state.
    pub(crate) async fn junctions(
        &self,
        run: &RunRow,
        after: i64,
        limit: usize,
    ) -> Result<Listing<Junction, i64>, StoreError> {
        let select = "SELECT slot, body FROM events WHERE run_id = ? AND slot > ?
            ORDER BY slot, pos LIMIT ?";
        let most_rows = limit * 4 + 4;
        let select = sql!(select, run.id, after.max(0), most_rows);
        let events = self.read().await?.all(select, positioned).await?;
        let mut is_cut_short = events.len() == most_rows;
        let (mut items, mut last_slot) = (Vec::<Junction>::new(), after);
        for (slot, event) in events {
            let Some(junction) = event.junction() else { continue };
            let junction = Junction { attempt: event.attempt, ..junction.clone() };
            let is_same = |known: &&mut Junction| match junction.position {
                Some(_) => slot == last_slot,
                None => event.kind != EventType::JunctionStarted && is_open_twin(known, &junction),
            };
            let is_full = items.len() == limit;
            match items.iter_mut().rev().find(is_same) {
                Some(known) => merge(known, junction),
                None if is_full => {
                    is_cut_short = true;
                    break;
                }
                None => items.push(junction),
            }
            last_slot = slot;
        }
        // A step whose end was lost cannot have outlived its attempt.
        for junction in items.iter_mut().filter(|junction| junction.state == TrainState::InProgress)
        {
            let is_current = junction.attempt == Some(run.course.attempt);
            junction.state = if is_current { run.course.phase.state() } else { TrainState::Failed };
        }
        Ok(Listing { items, next: is_cut_short.then_some(last_slot) })
    }

    /// Lines in the order of their recording, each with the key to go on from.
    pub(crate) async fn logs(
        &self,
        run: &RunRow,
        after: i64,
        limit: usize,
    ) -> Result<Vec<(i64, StoredLine)>, StoreError> {
        let select =
            "SELECT id, body FROM logs WHERE external_id = ? AND id > ? ORDER BY id LIMIT ?";
        let select = sql!(select, &run.external_id, after, limit);
        self.read().await?.all(select, |row| Ok((row.int(0)?, row.json(1)?))).await
    }

    pub(crate) async fn manifests(
        &self,
        grant: &Grant,
        after: &str,
        limit: usize,
    ) -> Result<Listing<Manifest, Text>, StoreError> {
        let mut select = sql!("SELECT body FROM manifests WHERE train > ?", after);
        if let Some(trains) = &grant.trains {
            select = select.with("AND train IN", []).list(trains);
        }
        let select = select.with("ORDER BY train LIMIT ?", [(limit + 1).into()]);
        let (mut page, mut bytes) = (Listing { items: Vec::<Manifest>::new(), next: None }, 0);
        let mut connection = self.read().await?;
        let scan = connection.scan(select, |row| {
            if page.items.len() == limit || bytes > PAGE_BYTES {
                page.next = page.items.last().map(|last| last.train_name.clone());
                return Ok(false);
            }
            bytes += row.text(0)?.len();
            let manifest: Manifest = row.json(0)?;
            page.items.extend(grant.covers_train(&manifest.train_name).then_some(manifest));
            Ok(true)
        });
        scan.await.map(|()| page)
    }
}

/// Without positions, an end belongs to the latest open step of its name.
fn is_open_twin(known: &Junction, ending: &Junction) -> bool {
    known.state == TrainState::InProgress
        && known.name == ending.name
        && known.attempt == ending.attempt
}

/// The first end stands, whichever of the start and the end came first.
fn merge(known: &mut Junction, mut other: Junction) {
    if known.state == TrainState::InProgress && other.state != TrainState::InProgress {
        std::mem::swap(known, &mut other);
    }
    known.started_at = known.started_at.or(other.started_at);
    let elapsed = known.ended_at.zip(known.started_at).map(|(end, start)| end.millis_since(start));
    known.duration_ms = known.duration_ms.or(elapsed);
}
