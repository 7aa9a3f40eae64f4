//! What belongs to one run or train: attempts, junctions and manifests.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::connection::Connection;
use super::pointers::Pick;
use super::runs::{Logged, PAGE_BYTES, RunRow};
use super::sql::sql;
use super::{Listing, Store, StoreError};
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Junction, Manifest, Text, TrainState};

/// How many steps a late subscriber is told of.
const RECENT_STEPS: usize = 64;
const MOST_ATTEMPTS: usize = 100;
const MOST_ATTEMPT_EVENTS: usize = 400;

#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) number: u32,
    pub(crate) start: Option<Arc<Event>>,
    pub(crate) ending: Option<Arc<Event>>,
    /// The first event of the attempt that displaced it, if it has no ending.
    pub(crate) superseded_by: Option<Arc<Event>>,
}

impl Attempt {
    fn take(&mut self, event: Arc<Event>) {
        let ending = self.ending.as_ref();
        let is_settled =
            ending.is_some_and(|it| !it.presumed && (it.kind.is_outcome() || event.presumed));
        match event.kind {
            EventType::Started => drop(self.start.get_or_insert(event)),
            EventType::Resumed => drop(self.ending.take_if(|ending| ending.presumed)),
            EventType::Queued => {}
            _ if is_settled => {}
            _ => self.ending = Some(event),
        }
    }
}

impl Connection {
    /// The picked events with their slots, in the order of the pick, and without their outputs.
    async fn picked(
        &mut self,
        run: &RunRow,
        pick: Pick,
        limit: usize,
    ) -> Result<Vec<(i64, Logged)>, StoreError> {
        let pointers = self.pointers(run, pick, limit).await?;
        let places: Vec<_> = pointers.iter().map(|pointer| pointer.place).collect();
        let mut found = HashMap::default();
        let slim = |event: Arc<Event>| match event.has_large_output() {
            true => Arc::new(event.without_output()),
            false => event,
        };
        let visit = self.visit(&places, |entry| {
            found.extend(entry.event().map(|event| (entry.position, slim(event))));
            Ok(())
        });
        visit.await?;
        let pairs =
            pointers.iter().map(|it| Some((it.slot?, found.remove_entry(&it.place.position)?)));
        Ok(pairs.flatten().collect())
    }
}

impl RunRow {
    pub(crate) fn may_have_steps(&self) -> bool {
        self.body.pointers.in_row().is_none_or(|all| all.iter().any(|it| it.slot > Some(0)))
    }

    /// False also where only a read could tell.
    pub(crate) fn is_known_to_have(&self, event: &Event) -> bool {
        let key = super::run_batch::identity_key(event, event.identity());
        self.body.pointers.in_row().is_some_and(|all| all.iter().any(|it| it.identity_key == key))
    }
}

impl Store {
    /// The latest hundred attempts that the grant covers, oldest first.
    pub(crate) async fn attempts(
        &self,
        run: &RunRow,
        grant: &Grant,
    ) -> Result<Vec<Attempt>, StoreError> {
        let mut connection = self.0.queries.acquire().await?;
        let events = connection.picked(run, Pick::Slots(i64::MIN, 0), MOST_ATTEMPT_EVENTS).await?;
        let mut by_number = BTreeMap::<u32, Vec<Arc<Event>>>::new();
        events
            .into_iter()
            .for_each(|(_, (_, event))| by_number.entry(event.attempt()).or_default().push(event));
        let (mut attempts, mut successor) = (Vec::new(), None);
        for (number, events) in by_number.into_iter().rev() {
            let mut attempt = Attempt { number, ..Attempt::default() };
            let (first, is_covered) =
                (events.first().cloned(), events.iter().any(|it| grant.covers(it)));
            events.into_iter().for_each(|event| attempt.take(event));
            attempt.superseded_by =
                std::mem::replace(&mut successor, first).filter(|_| attempt.ending.is_none());
            if is_covered || run.handover_to(grant).is_none_or(|it| it.attempt.0 <= number) {
                attempts.push(attempt);
            }
        }
        attempts.truncate(MOST_ATTEMPTS);
        attempts.reverse();
        Ok(attempts)
    }

    /// The latest step events of the current attempt.
    pub(crate) async fn recent_steps(&self, run: &RunRow) -> Result<Vec<Logged>, StoreError> {
        let attempt = i64::from(run.course().attempt.0);
        let pick = Pick::LastSlots(attempt << 32, (attempt + 1) << 32);
        let steps = self.0.replays.acquire().await?.picked(run, pick, RECENT_STEPS).await?;
        Ok(steps.into_iter().map(|(_, step)| step).collect())
    }

    /// Junctions by attempt and position, each in its latest state.
    pub(crate) async fn junctions(
        &self,
        run: &RunRow,
        grant: &Grant,
        after: i64,
        limit: usize,
    ) -> Result<Listing<Junction, i64>, StoreError> {
        let (most_rows, pick) =
            (limit * 4 + 4, Pick::Slots(after.max(0).saturating_add(1), i64::MAX));
        let events = self.0.queries.acquire().await?.picked(run, pick, most_rows).await?;
        let mut is_cut_short = events.len() == most_rows;
        let (mut items, mut last_slot) = (Vec::<Junction>::new(), after);
        for (slot, (_, event)) in events {
            let is_earlier =
                run.handover_to(grant).is_some_and(|it| event.attempt() < it.attempt.0);
            let Some(junction) = event.junction().filter(|_| !is_earlier || grant.covers(&event))
            else {
                last_slot = slot;
                continue;
            };
            let junction = Junction { attempt: Some(event.attempt()), ..junction.clone() };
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
            let is_current = junction.attempt == Some(run.course().attempt.0);
            junction.state =
                if is_current { run.course().standing().state } else { TrainState::Failed };
        }
        Ok(Listing { items, next: is_cut_short.then_some(last_slot) })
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
        let mut connection = self.0.queries.acquire().await?;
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
