//! What goes on the live feed: each event once, no run backwards, and in the end what the record says.
//!
//! The gate applies the record's own rules to a cache of courses, so that an event need not wait
//! for its commit. Where it does not know a run's past, it holds the event until the log shows it.
//! Where the log comes to another result, the run is audited, and corrected if need be.
//!
//! It does no I/O, and time comes as an argument.

mod known;
mod memory;

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;

use self::known::KnownRuns;
use self::memory::{Awaited, Held, Memory};
use crate::event::course::{Course, Standing};
use crate::event::cursor::{Position, Recorded};
use crate::event::{Event, Text, Timestamp};
use crate::queue::{Recent, Span};
use crate::record::runs::StoredRun;

/// An id outlasts the record's queue, so that the log's follower never takes it for a lost one.
const IDS: Span = Span {
    usual: 100_000,
    least_age: Duration::from_secs(15),
    most: 1_800_000,
    most_age: Duration::from_secs(3600),
};
const DETAILS: Span = Span { usual: 28_000, most: 28_000, ..IDS };
/// How long the bus has to bring an event that is in the log.
const REPAIR_DELAY: Duration = Duration::from_secs(1);
/// How long an event is held for a record that is behind.
const MOST_HOLD: Duration = Duration::from_secs(2);
const MOST_HELD_BYTES: usize = 32 << 20;
/// Past this many runs with something outstanding, the gate stops waiting for the log.
const MOST_ACTIVE: usize = 100_000;

#[derive(Clone, Copy)]
pub(super) struct Moment {
    pub(super) instant: Instant,
    pub(super) millis: i64,
}

impl Moment {
    pub(super) fn now() -> Self {
        Self { instant: Instant::now(), millis: Timestamp::now().millis() }
    }
}

pub(super) enum Outgoing {
    News(Arc<Event>),
    /// The bus lost it, or the gate was wrong, and the log has supplied it.
    Repair(Arc<Event>),
    /// It went out without the tags that the record has for it.
    Tagged(Arc<Event>),
}

impl Outgoing {
    fn correction(event: Event) -> Self {
        Self::Repair(Arc::new(Event { correction: true, ..event }))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Heard { lacked_tags: bool },
    Logged,
}

pub(super) struct Gate {
    hasher: foldhash::quality::RandomState,
    /// The events that have had their turn. Apart, so that steps cannot push outcomes out.
    outcomes: Recent<Seen>,
    others: Recent<Seen>,
    known: KnownRuns,
    /// The runs with something outstanding, and the rest.
    active: HashMap<u64, Box<Memory>>,
    resting: Recent<Box<Memory>>,
    /// Of what is held and awaited. Counted anew at each tick.
    waiting_bytes: usize,
    has_bus: bool,
    /// Nothing is held while the record is down.
    pub(super) is_record_up: bool,
    pub(super) out: Vec<Outgoing>,
}

impl Gate {
    /// The gate forgets a run before the record does, so that both begin it anew.
    pub(super) fn new(retention: Duration, has_bus: bool) -> Self {
        Self {
            hasher: Default::default(),
            outcomes: Recent::new(IDS),
            others: Recent::new(IDS),
            known: KnownRuns::default(),
            active: HashMap::default(),
            resting: Recent::new(Span { most_age: IDS.most_age.min(retention / 2), ..DETAILS }),
            waiting_bytes: 0,
            has_bus,
            is_record_up: true,
            out: Vec::new(),
        }
    }

    fn id(&self, event: &Event) -> u64 {
        self.hasher.hash_one((&event.run, &event.id))
    }

    /// What pairs an event with its entry in the log. One without an id gets another there.
    fn key(&self, event: &Event, id: u64) -> u64 {
        if event.id.starts_with('~') { event.identity().key.cast_unsigned() } else { id }
    }

    fn ids(&mut self, event: &Event) -> &mut Recent<Seen> {
        if event.kind.is_outcome() { &mut self.outcomes } else { &mut self.others }
    }

    fn recall(&mut self, run: u64) -> Option<Box<Memory>> {
        self.active.remove(&run).or_else(|| self.resting.remove(run))
    }

    fn recall_or_begin(&mut self, run: u64, event: &Event) -> Box<Memory> {
        self.recall(run).unwrap_or_else(|| {
            Memory::new(event.run.clone(), (!self.known.may_have(run)).then(Course::default))
        })
    }

    fn keep(&mut self, run: u64, mut memory: Box<Memory>, now: Moment) {
        match memory.is_at_rest() {
            true => self.resting.insert(run, memory, now.instant),
            false => drop(self.active.insert(run, memory)),
        }
    }

    /// Takes an event from the bus, or from a run in this process. Returns false if it is a
    /// repeat or out of date.
    pub(super) fn hear(&mut self, event: Arc<Event>, now: Moment) -> bool {
        let (id, run) = (self.id(&event), self.hasher.hash_one(&event.run));
        if event.anonymous.is_none() && self.ids(&event).get(id).is_some() {
            return false;
        }
        let (key, mut memory) = (self.key(&event, id), self.recall_or_begin(run, &event));
        let awaited = memory.awaited.iter().position(|it| it.key == key);
        // The bus keeps a run's order, so it has lost a start that this has overtaken.
        let lost = awaited.unwrap_or_else(|| {
            memory.awaited.iter().take_while(|it| it.recorded.event.kind.is_opening()).count()
        });
        self.repair(&mut memory, lost, now);
        let may_hold = self.is_record_up && self.waiting_bytes < MOST_HELD_BYTES;
        let is_news = match memory.awaited.pop_front_if(|_| awaited.is_some()) {
            Some(Awaited { recorded, .. }) => self.show_recorded(&mut memory, &recorded, now),
            None if memory.course.is_none() && may_hold => {
                self.waiting_bytes += event.weight();
                self.ids(&event).insert(id, Seen::Heard { lacked_tags: false }, now.instant);
                memory.held.push_back(Held { key, since: now.instant, event });
                memory.is_doubted = true;
                true
            }
            None => {
                memory.is_doubted |= memory.course.is_none();
                self.release(&mut memory, now);
                self.place(&mut memory, event, now)
            }
        };
        self.keep(run, memory, now);
        is_news
    }

    fn place(&mut self, memory: &mut Memory, event: Arc<Event>, now: Moment) -> bool {
        if let Some(resumed) = memory.course.as_ref().and_then(|it| it.revival(&event, now.millis))
        {
            self.place(memory, Arc::new(resumed), now);
        }
        let (id, is_outcome) = (self.id(&event), event.kind.is_outcome());
        let key = self.key(&event, id);
        let is_news = memory.place(event, key, now, &mut self.out);
        let lacked_tags = is_news && memory.course.as_ref().is_some_and(|it| it.tags.is_none());
        let ids = if is_outcome { &mut self.outcomes } else { &mut self.others };
        ids.insert(id, Seen::Heard { lacked_tags }, now.instant);
        is_news
    }

    fn release(&mut self, memory: &mut Memory, now: Moment) {
        while let Some(held) = memory.held.pop_front() {
            self.place(memory, held.event, now);
        }
    }

    fn show_recorded(&mut self, memory: &mut Memory, recorded: &Recorded, now: Moment) -> bool {
        let id = self.id(&recorded.event);
        self.ids(&recorded.event).insert(id, Seen::Logged, now.instant);
        memory.show_recorded(recorded, now, &mut self.out)
    }

    /// Gives up waiting for the bus to bring the first `count` of a run's awaited events.
    fn repair(&mut self, memory: &mut Memory, count: usize, now: Moment) {
        for _ in 0..count {
            if let Some(Awaited { recorded, .. }) = memory.awaited.pop_front()
                && self.show_recorded(memory, &recorded, now)
                && let Some(Outgoing::News(event)) =
                    self.out.pop_if(|it| matches!(it, Outgoing::News(_)))
            {
                self.out.push(Outgoing::Repair(event));
            }
        }
    }

    /// Takes an event from the log.
    pub(super) fn follow(&mut self, recorded: &Recorded, position: Position, now: Moment) {
        let event = &recorded.event;
        let (id, run) = (self.id(event), self.hasher.hash_one(&event.run));
        let seen = self.ids(event).get_mut(id).map(|seen| std::mem::replace(seen, Seen::Logged));
        if seen == Some(Seen::Heard { lacked_tags: true })
            && recorded.is_news
            && event.tags.is_some()
        {
            self.out.push(Outgoing::Tagged(event.clone()));
        }
        // One that the log shows twice was erased, or had expired, and counts again.
        let was_heard = matches!(seen, Some(Seen::Heard { .. }));
        let comes_by_log = recorded.is_direct || !self.has_bus;
        let memory = match self.recall(run) {
            None if !was_heard && !comes_by_log => Some(self.recall_or_begin(run, event)),
            memory => memory,
        };
        self.known.insert(run);
        let Some(mut memory) = memory else {
            if !was_heard && comes_by_log {
                self.ids(event).insert(id, Seen::Logged, now.instant);
                self.out.extend(recorded.is_news.then(|| Outgoing::News(event.clone())));
            }
            return;
        };
        memory.note_recorded(recorded, position);
        let key = self.key(event, id);
        let unconfirmed = memory.unconfirmed.iter().position(|it| it.key == key);
        let held = memory.held.iter().position(|it| it.key == key);
        if let Some(own) = unconfirmed.and_then(|index| memory.unconfirmed.remove(index)) {
            let standing = recorded.is_news.then(|| Standing::after(event));
            memory.is_doubted |= own.sent != standing;
            if own.sent.is_none() && standing.is_some() {
                memory.course = None;
                self.show_recorded(&mut memory, recorded, now);
            }
        } else if held.and_then(|index| memory.held.remove(index)).is_some()
            || !was_heard && comes_by_log
        {
            let earlier = memory.awaited.len();
            self.repair(&mut memory, earlier, now);
            self.show_recorded(&mut memory, recorded, now);
        } else if !was_heard {
            self.waiting_bytes += event.weight();
            memory.awaited.push_back(Awaited {
                key,
                since: now.instant,
                recorded: recorded.clone(),
            });
        }
        self.keep(run, memory, now);
    }

    /// Ends the waits that are over. The log has been followed past all that came before
    /// `settled`. Returns the runs to audit.
    pub(super) fn tick(&mut self, settled: Instant, now: Moment) -> Vec<Text> {
        let is_crowded = self.active.len() > MOST_ACTIVE || self.waiting_bytes > MOST_HELD_BYTES;
        let (mut active, mut doubted) = (std::mem::take(&mut self.active), Vec::new());
        let mut excess = active.len().saturating_sub(MOST_ACTIVE);
        self.waiting_bytes = 0;
        let rested = active.extract_if(|_, memory| {
            let is_due = |it: &&Awaited| is_crowded || now.instant - it.since >= REPAIR_DELAY;
            let due = memory.awaited.iter().take_while(is_due).count();
            self.repair(memory, due, now);
            while let Some(lost) = memory.unconfirmed.pop_front_if(|it| it.since < settled) {
                memory.is_doubted |= lost.sent.is_some();
            }
            // The record has had these before, or it would have shown them.
            memory.held.retain(|it| it.since >= settled || !it.event.kind.changes_state());
            if memory
                .held
                .front()
                .is_some_and(|it| is_crowded || now.instant - it.since >= MOST_HOLD)
            {
                self.release(memory, now);
            }
            if memory.is_at_rest() || excess > 0 {
                excess = excess.saturating_sub(1);
                return true;
            }
            let events = memory
                .held
                .iter()
                .map(|it| &it.event)
                .chain(memory.awaited.iter().map(|it| &it.recorded.event));
            self.waiting_bytes += events.map(|event| event.weight()).sum::<usize>();
            doubted.extend((memory.is_doubted && memory.is_settled()).then(|| memory.run.clone()));
            false
        });
        let rested: Vec<_> = rested.collect();
        rested.into_iter().for_each(|(run, memory)| self.resting.insert(run, memory, now.instant));
        self.active = active;
        self.outcomes.age(now.instant);
        self.others.age(now.instant);
        self.resting.age(now.instant);
        doubted
    }

    /// Takes what the record had of a run when the follower stood at `read_at`. The log has since
    /// been followed past the run's last event.
    pub(super) fn audit(
        &mut self,
        run: &Text,
        stored: Option<&StoredRun>,
        read_at: Position,
        now: Moment,
    ) {
        let key = self.hasher.hash_one(run);
        let Some(mut memory) = self.recall(key) else { return };
        let is_adopted = memory.is_settled()
            && match stored {
                Some(stored) => {
                    let latest = stored.latest().or(stored.first.as_ref().map(|(_, event)| event));
                    memory.adopt(
                        stored.row.course(),
                        stored.row.body.last,
                        latest.map(|it| &**it),
                        &mut self.out,
                    )
                }
                None => memory.adopt_absence(read_at),
            };
        if is_adopted {
            memory.is_doubted = false;
            self.release(&mut memory, now);
        }
        self.keep(key, memory, now);
    }

    pub(super) fn note_known<'a>(&mut self, runs: impl Iterator<Item = &'a Text>, is_all: bool) {
        runs.for_each(|run| self.known.insert(self.hasher.hash_one(run)));
        self.known.is_loaded |= is_all;
    }

    /// For when runs have been erased, or the record has been restored.
    pub(super) fn forget_courses(&mut self) {
        self.resting.clear();
        for memory in self.active.values_mut() {
            (memory.course, memory.is_doubted) = (None, true);
        }
    }
}
