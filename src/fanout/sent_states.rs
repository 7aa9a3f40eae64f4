//! The seam between a snapshot and the live feed: no event twice, and no run backwards.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::{HashMap, HashSet};

use super::Delivery;
use crate::event::course::Standing;
use crate::event::{Event, EventType, Phase, Text, Timestamp};
use crate::queue::{Capacity, ShedQueue};

/// An event that a snapshot had is not expected on the live feed any later than this.
const OVERLAP: Duration = Duration::from_secs(60);
/// Bounds what the live feed adds while the record cannot be read.
const MOST_RUNS: usize = 10_000;
const MOST_IDS: usize = 128;

/// What one subscription has been told of each run.
pub(super) struct SentStates {
    /// Live events, which wait while the snapshot is sent.
    pub(super) held: Option<Box<ShedQueue<Arc<Delivery>>>>,
    runs: HashMap<Text, Mark>,
    snapshot_ended: Option<Instant>,
}

#[derive(Default)]
struct Mark {
    standing: Option<Standing>,
    /// The time of the latest event, and of the latest progress, by the publisher's clock.
    latest: Timestamp,
    progress: Option<Timestamp>,
    has_start: bool,
    ids: HashSet<Text>,
}

impl SentStates {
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
            self.runs.retain(|_, mark| {
                names_runs && mark.standing.is_some_and(|it| it.phase == Phase::Ended)
            });
            self.runs.values_mut().for_each(|mark| mark.ids = HashSet::default());
        }
        self.runs.is_empty()
    }
}

impl Mark {
    /// It decides no state. It only sees that the live feed, which may be behind the snapshot,
    /// takes the subscriber back to no earlier one.
    fn admit(&mut self, event: &Event, may_come_again: bool) -> bool {
        let standing = Standing::after(event);
        if event.correction {
            let is_news = self.standing != Some(standing);
            *self = Self { standing: Some(standing), latest: event.timestamp, ..Self::default() };
            return is_news;
        }
        // Where an earlier wait has come since, the one that the snapshot had is news again.
        let is_wait = matches!(event.kind, EventType::Waiting | EventType::Resumed);
        if self.ids.contains(&event.id) && !(is_wait && self.standing != Some(standing)) {
            return false;
        }
        let has_ended = self.standing.is_some_and(|standing| standing.phase == Phase::Ended);
        // The id of a run that has expired, or was erased, counts its attempts from 1 again.
        let begins_anew = has_ended && event.kind.is_opening() && event.timestamp > self.latest;
        match self.standing {
            Some(sent_states) if sent_states.attempt >= standing.attempt && !begins_anew => {
                let is_repeat = match event.kind {
                    EventType::Started => {
                        self.has_start
                            || sent_states.phase != Phase::Queued && sent_states != standing
                    }
                    EventType::Progress => self.progress.is_some_and(|at| event.timestamp < at),
                    EventType::Waiting | EventType::Resumed => false,
                    kind => kind.changes_state() && sent_states == standing,
                };
                if is_repeat || standing.is_behind(sent_states) {
                    return false;
                }
            }
            _ => *self = Self::default(),
        }
        (self.standing, self.latest) = (Some(standing), self.latest.max(event.timestamp));
        self.has_start |= event.kind == EventType::Started;
        if may_come_again {
            self.progress = if event.kind == EventType::Progress {
                Some(event.timestamp)
            } else {
                self.progress
            };
            self.ids.insert(event.id.clone());
        }
        true
    }
}
