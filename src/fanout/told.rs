//! The seam between a snapshot and the live feed: no event twice, and no run backwards.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::Delivery;
use crate::event::{Event, EventType, Text, Timestamp};
use crate::queue::{Capacity, ShedQueue};

/// An event that a snapshot had is not expected on the live feed any later than this.
const OVERLAP: Duration = Duration::from_secs(60);
/// Bounds what the live feed adds while the record cannot be read.
const MOST_RUNS: usize = 10_000;
const MOST_IDS: usize = 128;

/// What one subscription has been told of each run.
pub(super) struct Told {
    /// Live events, which wait while the snapshot is sent.
    pub(super) held: Option<Box<ShedQueue<Arc<Delivery>>>>,
    runs: HashMap<Text, Mark>,
    snapshot_ended: Option<Instant>,
}

#[derive(Default)]
struct Mark {
    attempt: u32,
    metadata_id: Option<i64>,
    latest: Timestamp,
    progress: Option<Timestamp>,
    has_start: bool,
    ending: Option<Ending>,
    ids: HashSet<Text>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Ending {
    Retrying,
    Presumed,
    True,
}

fn ending_of(event: &Event) -> Option<Ending> {
    match event.kind {
        EventType::Retrying => Some(Ending::Retrying),
        kind if kind.is_outcome() && event.presumed => Some(Ending::Presumed),
        kind => kind.is_outcome().then_some(Ending::True),
    }
}

impl Told {
    pub(super) fn new(most_bytes: usize) -> Box<Self> {
        let held = ShedQueue::new(Capacity { items: usize::MAX, bytes: most_bytes });
        Box::new(Self {
            held: Some(Box::new(held)),
            runs: HashMap::default(),
            snapshot_ended: None,
        })
    }

    /// Whether the event is news to the subscription, which is then taken to have got it.
    pub(super) fn admit(&mut self, event: &Event, is_snapshot: bool) -> bool {
        let is_early = self.snapshot_ended.is_none();
        let has_room = is_snapshot || is_early && self.runs.len() < MOST_RUNS;
        if has_room {
            self.runs.entry(event.run.clone()).or_default();
        }
        self.runs.get_mut(&event.run).is_none_or(|mark| {
            mark.admit(event, is_snapshot || is_early && mark.ids.len() < MOST_IDS)
        })
    }

    pub(super) fn end_snapshot(&mut self, now: Instant) {
        self.snapshot_ended = Some(now);
    }

    /// Forgets what can no longer come twice, and returns whether that was everything. Outcomes
    /// of named runs are kept, since a worker may send one again long after.
    pub(super) fn forget(&mut self, now: Instant, names_runs: bool) -> bool {
        let Some(ended) = self.snapshot_ended else { return false };
        if now - ended > OVERLAP {
            self.runs.retain(|_, mark| names_runs && mark.ending.is_some());
            self.runs.values_mut().for_each(|mark| mark.ids = HashSet::default());
        }
        self.runs.is_empty()
    }
}

impl Mark {
    fn admit(&mut self, event: &Event, may_come_again: bool) -> bool {
        if self.ids.contains(&event.id) {
            return false;
        }
        // A hub that has forgotten a run may number its next attempt too low.
        let starts_again = (event.kind == EventType::Started
            || event.metadata_id != self.metadata_id)
            && self.ending.is_some()
            && event.timestamp > self.latest;
        if event.attempt() > self.attempt || starts_again {
            *self = Self { attempt: event.attempt(), ..Self::default() };
        } else if event.attempt() < self.attempt && event.timestamp <= self.latest {
            return false;
        }
        let is_news = match (ending_of(event), event.kind) {
            (ending @ Some(_), _) => ending > self.ending,
            _ if self.ending.is_some() => event.state != crate::TrainState::InProgress,
            (_, EventType::Started) => !std::mem::replace(&mut self.has_start, true),
            (_, EventType::Progress) => self.progress.is_none_or(|at| event.timestamp >= at),
            _ => true,
        };
        if is_news {
            self.ending = ending_of(event).or(self.ending);
            (self.latest, self.metadata_id) = (self.latest.max(event.timestamp), event.metadata_id);
            if event.kind == EventType::Progress && may_come_again {
                self.progress = Some(event.timestamp);
            }
            if may_come_again {
                self.ids.insert(event.id.clone());
            }
        }
        is_news
    }
}
