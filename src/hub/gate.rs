//! What may go on the live feed: each event once, and no run backwards.

use std::hash::BuildHasher;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::recent::{Recent, Span};
use crate::event::course::Course;
use crate::event::read::{UNDATED_WINDOW_MS, undated_part};
use crate::event::{Event, Tags};

/// An id outlasts the record's queue, so that the log's follower never takes it for a lost one.
const IDS: Span = Span {
    usual: 100_000,
    least_age: Duration::from_secs(15),
    most: 1_800_000,
    most_age: Duration::from_secs(3600),
};
const DETAILS: Span = Span { usual: 28_000, most: 28_000, ..IDS };

pub(super) struct Gate {
    hasher: foldhash::quality::RandomState,
    /// Apart, so that a flood of steps cannot push them out.
    outcomes: Recent<()>,
    others: Recent<()>,
    /// When each message without an id or a timestamp last came.
    undated: Recent<Instant>,
    courses: Recent<Course>,
    /// Events that went out without the tags that their run may have.
    untagged: Recent<()>,
    /// The tags of events that the log has brought before the bus.
    tags_ahead: Recent<Tags>,
}

impl Gate {
    /// The gate forgets a run before the record does, so that both begin it anew.
    pub(super) fn new(retention: Duration) -> Self {
        let most_age = IDS.most_age.min(retention / 2);
        Self {
            hasher: Default::default(),
            outcomes: Recent::new(IDS),
            others: Recent::new(IDS),
            undated: Recent::new(DETAILS),
            courses: Recent::new(Span { most_age, ..DETAILS }),
            untagged: Recent::new(DETAILS),
            tags_ahead: Recent::new(DETAILS),
        }
    }

    fn key(&self, event: &Event) -> u64 {
        self.hasher.hash_one((&event.run, &event.id))
    }

    pub(super) fn has_seen(&self, event: &Event) -> bool {
        let ids = if event.kind.is_outcome() { &self.outcomes } else { &self.others };
        ids.get(self.key(event)).is_some()
    }

    /// The event, with what it left out filled in, if it is news.
    pub(super) fn admit(&mut self, event: Arc<Event>, now: Instant) -> Option<Arc<Event>> {
        if self.has_seen(&event) || self.is_undated_repeat(&event, now) {
            return None;
        }
        let (key, run) = (self.key(&event), self.hasher.hash_one(&event.run));
        let ids = if event.kind.is_outcome() { &mut self.outcomes } else { &mut self.others };
        ids.insert(key, (), now);
        let mut event = Event { input: None, ..Arc::unwrap_or_clone(event) };
        event.tags = event.tags.or_else(|| self.tags_ahead.remove(key));
        let (course, is_news) = match self.courses.remove(run) {
            Some(mut course) => {
                let placement = course.place(&mut event);
                (course, placement.is_news())
            }
            None => (Course::begin(&mut event), true),
        };
        if is_news && event.tags.is_none() {
            self.untagged.insert(key, (), now);
        }
        self.courses.insert(run, course, now);
        is_news.then(|| Arc::new(event))
    }

    fn is_undated_repeat(&mut self, event: &Event, now: Instant) -> bool {
        let Some(content) = undated_part(&event.id) else { return false };
        let key = self.hasher.hash_one((&event.run, content));
        let window = Duration::from_millis(UNDATED_WINDOW_MS.unsigned_abs());
        let is_repeat = self.undated.get(key).is_some_and(|&at| now - at < window);
        if !is_repeat {
            self.undated.insert(key, now, now);
        }
        is_repeat
    }

    /// Takes an event from the log. Returns whether it went out without the tags that it has.
    pub(super) fn lacked_tags(&mut self, recorded: &Event, now: Instant) -> bool {
        let Some(tags) = &recorded.tags else { return false };
        let key = self.key(recorded);
        if !self.has_seen(recorded) {
            self.tags_ahead.insert(key, tags.clone(), now);
        }
        self.untagged.remove(key).is_some()
    }

    /// Lets a quiet hub forget too.
    pub(super) fn age(&mut self, now: Instant) {
        self.outcomes.age(now);
        self.others.age(now);
        self.undated.age(now);
        self.courses.age(now);
        self.untagged.age(now);
        self.tags_ahead.age(now);
    }
}
