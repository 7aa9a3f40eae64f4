//! What a late subscriber is told first: a run's outcome, or else its start, its recent steps,
//! its latest progress and what it waits for.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Instant;

use async_trait::async_trait;

use crate::event::course::{Course, Placement, Standing};
use crate::event::cursor::{Cursor, Position};
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::event::{Event, EventType, Phase, Text, Timestamp, TrainState};
use crate::fanout::{StateReader, Unavailable};
use crate::record::runs::{Logged, RunQuery, RunRow, StoredRun};
use crate::record::{Store, StoreError, Writer};

const RUNS_AT_ONCE: usize = 64;

pub(super) struct RunStates {
    store: Store,
    grant: Arc<Grant>,
    /// The last position in the log that counts.
    through: Position,
    /// The runs that are looked up by id, each with the events that are not recorded yet.
    by_id: BTreeMap<Text, Vec<Arc<Event>>>,
    to_look_up: Vec<Text>,
    /// Finds the open runs, unless runs were named.
    listing: Option<RunQuery>,
    are_named: bool,
    /// The moment whose events must be in the record before it is read.
    awaited: Option<(Arc<Writer>, Instant)>,
}

impl RunStates {
    pub(super) fn new(
        store: Store,
        filter: &Filter,
        grant: Arc<Grant>,
        at: Option<Cursor>,
        pending: Vec<Arc<Event>>,
        awaited: Option<(Arc<Writer>, Instant)>,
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
            (at.map_or(Position::LAST, |at| at.position), by_id.keys().cloned().collect());
        Self { store, grant, through, by_id, to_look_up, listing, are_named, awaited }
    }

    async fn look_up(&self, runs: &[Text]) -> Result<Vec<Arc<Event>>, StoreError> {
        let mut unknown: BTreeSet<_> = runs.iter().cloned().collect();
        let mut query =
            RunQuery { runs: unknown.clone(), limit: runs.len(), ..RunQuery::default() };
        let mut states = Vec::new();
        loop {
            // The engine holds each event to the subscriber's grant.
            let page = self.store.runs_for_feed(&query, &Grant::everything()).await?;
            for run in page.items {
                unknown.remove(&run.row.external_id);
                let row = run.row.clone();
                states.push((row.external_id.clone(), Some(row), self.recorded(run).await?));
            }
            query.after = page.next;
            if query.after.is_none() {
                break;
            }
        }
        states.extend(unknown.into_iter().map(|run| (run, None, RunState::default())));
        let events = states.into_iter().flat_map(|(run, row, mut state)| {
            self.by_id[&run].iter().for_each(|event| state.add(event, row.as_ref()));
            state.into_events(self.are_named)
        });
        Ok(events.collect())
    }

    async fn recorded(&self, run: StoredRun) -> Result<RunState, StoreError> {
        let StoredRun { row, first, progress, change, verdict, .. } = run;
        let counted = |logged: Option<Logged>| {
            logged.filter(|(position, _)| *position <= self.through).map(|(_, event)| event)
        };
        let mut state = RunState {
            course: row.course().clone(),
            story: counted(first).into_iter().collect(),
            progress: counted(progress),
            latest: counted(verdict).or(counted(change)),
            is_current: row.body.last <= self.through,
        };
        if state.outcome().is_none() && row.may_have_steps() {
            let mut steps = self.store.recent_steps(&row).await?;
            steps.sort_by_key(|(position, _)| *position);
            steps.retain(|(position, step)| *position <= self.through && !state.has(step));
            state.story.extend(steps.into_iter().map(|(_, step)| step));
        }
        Ok(state)
    }
}

#[async_trait]
impl StateReader for RunStates {
    async fn next(&mut self) -> Result<Option<Vec<Arc<Event>>>, Unavailable> {
        if let Some((writer, moment)) = self.awaited.take() {
            writer.written_until(moment).await;
        }
        if self.to_look_up.is_empty() && self.listing.is_none() {
            return Ok(None);
        }
        let Some(query) = self.listing.as_ref().filter(|_| self.to_look_up.is_empty()) else {
            let rest = self.to_look_up.len().saturating_sub(RUNS_AT_ONCE);
            let events = self.look_up(&self.to_look_up[rest..]).await?;
            self.to_look_up.truncate(rest);
            return Ok(Some(events));
        };
        let (page, mut events) = (self.store.runs_for_feed(query, &self.grant).await?, Vec::new());
        for run in
            page.items.into_iter().filter(|run| !self.by_id.contains_key(&run.row.external_id))
        {
            events.extend(self.recorded(run).await?.into_events(false));
        }
        let next = |query: RunQuery| match page.next {
            after @ Some(_) => Some(RunQuery { after, ..query }),
            // One state at a time, which the index gives in order.
            None if query.states == [TrainState::Pending] => None,
            None => Some(RunQuery { after: None, states: vec![TrainState::Pending], ..query }),
        };
        self.listing = self.listing.take().and_then(next);
        Ok(Some(events))
    }
}

#[derive(Default)]
struct RunState {
    course: Course,
    /// The start and the steps.
    story: Vec<Arc<Event>>,
    progress: Option<Arc<Event>>,
    /// The event that put the run where it stands.
    latest: Option<Arc<Event>>,
    /// False if the course is further on than the events that count.
    is_current: bool,
}

impl RunState {
    fn outcome(&self) -> Option<&Arc<Event>> {
        self.latest.as_ref().filter(|latest| latest.kind.is_outcome())
    }

    fn has(&self, event: &Event) -> bool {
        self.story
            .iter()
            .chain(&self.progress)
            .chain(&self.latest)
            .any(|known| known.id == event.id)
    }

    /// Does with a pending event what the record will, unless that has it by now.
    fn add(&mut self, event: &Event, row: Option<&RunRow>) {
        if self.has(event) || row.is_some_and(|row| row.is_known_to_have(event)) {
            return;
        }
        let now = Timestamp::now().millis();
        self.course.revival(event, now).into_iter().for_each(|resumed| self.add(&resumed, None));
        let mut event = Event { input: None, ..event.clone() };
        let placement = self.course.place(&mut event, now);
        if placement == Placement::Opens {
            *self = Self { course: std::mem::take(&mut self.course), ..Self::default() };
        }
        let event = Arc::new(event);
        match event.kind {
            _ if !placement.is_news() => return,
            EventType::Progress => self.progress = Some(event),
            kind if kind.is_step() => self.story.push(event),
            EventType::Started => {
                self.story.retain(|known| known.kind.is_step());
                self.story.insert(0, event.clone());
                self.latest = Some(event);
            }
            _ => self.latest = Some(event),
        }
        self.is_current = true;
    }

    fn into_events(mut self, even_if_ended: bool) -> Vec<Arc<Event>> {
        if self.outcome().is_some() && !even_if_ended {
            return Vec::new();
        }
        let is_running = |latest: &Arc<Event>| latest.phase == Phase::Running;
        let mut events = Vec::new();
        if self.outcome().is_none() {
            // Where the start was lost, the attempt's first event may be any other.
            self.story.retain(|event| event.kind == EventType::Started || event.kind.is_step());
            events.extend(self.story.into_iter().chain(self.progress));
        }
        events.extend(self.latest.filter(|latest| !is_running(latest) || events.is_empty()));
        // An event reads as the run stood when it came, and the last must read as it stands now.
        let is_outdated = |last: &&mut Arc<Event>| {
            Standing::after(last) != self.course.standing() || last.tags != self.course.tags
        };
        if let Some(last) = events.last_mut().filter(|last| self.is_current && is_outdated(last)) {
            *last = Arc::new(self.course.restate(last));
        }
        events
    }
}
