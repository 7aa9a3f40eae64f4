//! What a late subscriber is told first: a run's outcome, or else its start, its recent steps
//! and its latest progress.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use async_trait::async_trait;
use tokio::sync::Semaphore;

use crate::event::course::{Course, Placement};
use crate::event::cursor::Cursor;
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Text, TrainState};
use crate::fanout::{StateReader, Unavailable};
use crate::record::runs::{RunQuery, StoredRun};
use crate::record::{Store, StoreError};

const RUNS_AT_ONCE: usize = 64;

pub(super) struct RunStates {
    store: Store,
    reads: Arc<Semaphore>,
    grant: Arc<Grant>,
    /// The last position in the log that counts.
    through: i64,
    /// The runs that are looked up by id, each with the events that are not recorded yet.
    by_id: BTreeMap<Text, Vec<Arc<Event>>>,
    to_look_up: Vec<Text>,
    /// Finds the open runs, unless runs were named.
    listing: Option<RunQuery>,
    are_named: bool,
}

impl RunStates {
    pub(super) fn new(
        store: Store,
        reads: Arc<Semaphore>,
        filter: &Filter,
        grant: Arc<Grant>,
        at: Option<Cursor>,
        pending: Vec<Arc<Event>>,
    ) -> Self {
        let mut by_id: BTreeMap<_, _> =
            filter.runs.iter().map(|run| (run.clone(), Vec::new())).collect();
        for event in pending {
            by_id.entry(event.run.clone()).or_default().push(event);
        }
        let are_named = !filter.runs.is_empty();
        let listing = (!are_named && filter.repos.is_empty()).then(|| RunQuery {
            trains: filter.trains.clone(),
            tags: filter.tags.clone(),
            states: vec![TrainState::InProgress],
            limit: RUNS_AT_ONCE,
            ..RunQuery::default()
        });
        let (through, to_look_up) =
            (at.map_or(i64::MAX, |at| at.position), by_id.keys().cloned().collect());
        Self { store, reads, grant, through, by_id, to_look_up, listing, are_named }
    }

    async fn look_up(&self, runs: &[Text]) -> Result<Vec<Arc<Event>>, StoreError> {
        let mut unknown: BTreeSet<_> = runs.iter().cloned().collect();
        let mut query =
            RunQuery { runs: unknown.clone(), limit: runs.len(), ..RunQuery::default() };
        let mut states = Vec::new();
        loop {
            // The engine holds each event to the subscriber's grant.
            let page = self.store.runs(&query, &Grant::everything()).await?;
            for run in page.items {
                unknown.remove(&run.row.external_id);
                states.push((run.row.external_id.clone(), self.recorded(run).await?));
            }
            query.before = page.next;
            if query.before.is_none() {
                break;
            }
        }
        states.extend(unknown.into_iter().map(|run| (run, RunState::default())));
        let events = states.into_iter().flat_map(|(run, mut state)| {
            self.by_id[&run].iter().for_each(|event| state.add(event));
            state.into_events(self.are_named)
        });
        Ok(events.collect())
    }

    async fn recorded(&self, run: StoredRun) -> Result<RunState, StoreError> {
        let StoredRun { row, first, progress, ending, .. } = run;
        let counts = |position: Option<i64>| position.is_some_and(|at| at <= self.through);
        let mut state = RunState {
            course: Some(row.course.clone()),
            story: first.filter(|_| counts(Some(row.start_pos))).into_iter().collect(),
            progress: progress.filter(|_| counts(row.progress_pos)),
            ending: ending.filter(|_| counts(row.end_pos)),
        };
        if state.outcome().is_none() && row.last_pos > row.id {
            let mut steps = self.store.recent_steps(&row).await?;
            steps.sort_by_key(|(position, _)| *position);
            steps.retain(|(position, step)| counts(Some(*position)) && !state.has(step));
            state.story.extend(steps.into_iter().map(|(_, step)| step));
        }
        Ok(state)
    }
}

#[async_trait]
impl StateReader for RunStates {
    async fn next(&mut self) -> Result<Option<Vec<Arc<Event>>>, Unavailable> {
        if self.to_look_up.is_empty() && self.listing.is_none() {
            return Ok(None);
        }
        let _turn = self.reads.clone().acquire_owned().await;
        let Some(query) = self.listing.as_ref().filter(|_| self.to_look_up.is_empty()) else {
            let rest = self.to_look_up.len().saturating_sub(RUNS_AT_ONCE);
            let events = self.look_up(&self.to_look_up[rest..]).await?;
            self.to_look_up.truncate(rest);
            return Ok(Some(events));
        };
        let (page, mut events) = (self.store.runs(query, &self.grant).await?, Vec::new());
        for run in
            page.items.into_iter().filter(|run| !self.by_id.contains_key(&run.row.external_id))
        {
            events.extend(self.recorded(run).await?.into_events(false));
        }
        let next = |query| Some(RunQuery { before: Some(page.next?), ..query });
        self.listing = self.listing.take().and_then(next);
        Ok(Some(events))
    }
}

#[derive(Default)]
struct RunState {
    course: Option<Course>,
    /// The start and the steps.
    story: Vec<Arc<Event>>,
    progress: Option<Arc<Event>>,
    ending: Option<Arc<Event>>,
}

impl RunState {
    fn outcome(&self) -> Option<&Arc<Event>> {
        self.ending.as_ref().filter(|ending| ending.kind.is_outcome())
    }

    fn has(&self, event: &Event) -> bool {
        self.story
            .iter()
            .chain(&self.progress)
            .chain(&self.ending)
            .any(|known| known.id == event.id)
    }

    /// Does with a pending event what the record will, unless that has it by now.
    fn add(&mut self, event: &Event) {
        if self.has(event) {
            return;
        }
        let mut event = event.clone();
        let placement = match &mut self.course {
            Some(course) => course.place(&mut event),
            None => {
                self.course = Some(Course::begin(&mut event));
                Placement::Opens
            }
        };
        if placement == Placement::Opens {
            *self = Self { course: self.course.take(), ..Self::default() };
        }
        match event.kind {
            _ if !placement.is_news() => {}
            EventType::Started => self.story.insert(0, Arc::new(event)),
            EventType::Progress => self.progress = Some(Arc::new(event)),
            kind if kind.is_step() => self.story.push(Arc::new(event)),
            _ => self.ending = Some(Arc::new(event)),
        }
    }

    fn into_events(mut self, even_if_ended: bool) -> Vec<Arc<Event>> {
        if let Some(outcome) = self.outcome() {
            return even_if_ended.then(|| outcome.clone()).into_iter().collect();
        }
        // Where the start was lost, the attempt's first event may be either of these.
        self.story.retain(|event| event.kind == EventType::Started || event.kind.is_step());
        self.story.into_iter().chain(self.progress).chain(self.ending).collect()
    }
}
