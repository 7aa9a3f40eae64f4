//! What a hub remembers of one run: its course, what the live feed has said of it, and what the
//! log has yet to confirm.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Instant;

use super::{Moment, Outgoing};
use crate::event::course::{Course, Standing};
use crate::event::cursor::{Position, Recorded};
use crate::event::{Event, EventType, Phase, Text};

/// Past this many, the oldest unconfirmed event is not waited for, and the run is audited.
const MOST_UNCONFIRMED: usize = 256;

pub(super) struct Memory {
    pub(super) run: Text,
    /// `None` until it has been read from the record.
    pub(super) course: Option<Course>,
    pub(super) shown: Option<Standing>,
    /// As the log has it, and where that last changed.
    recorded: Option<(Standing, Position)>,
    /// Events that may bear on the run's standing, and that the log has not shown yet.
    pub(super) unconfirmed: VecDeque<Unconfirmed>,
    /// Events that wait for the log or for the course, since the run's past is not known.
    pub(super) held: VecDeque<Held>,
    /// Events that the log has shown, and the bus has not brought yet.
    pub(super) awaited: VecDeque<Awaited>,
    pub(super) is_doubted: bool,
}

pub(super) struct Unconfirmed {
    pub(super) key: u64,
    pub(super) since: Instant,
    /// What the live feed made of it, if that was news.
    pub(super) sent: Option<Standing>,
}

pub(super) struct Held {
    pub(super) key: u64,
    pub(super) since: Instant,
    pub(super) event: Arc<Event>,
}

pub(super) struct Awaited {
    pub(super) key: u64,
    pub(super) since: Instant,
    pub(super) recorded: Recorded,
}

impl Memory {
    pub(super) fn new(run: Text, course: Option<Course>) -> Box<Self> {
        Box::new(Self {
            run,
            course,
            shown: None,
            recorded: None,
            unconfirmed: VecDeque::new(),
            held: VecDeque::new(),
            awaited: VecDeque::new(),
            is_doubted: false,
        })
    }

    /// Whether the live feed and the log have had the same changes, so that they must agree.
    pub(super) fn is_settled(&self) -> bool {
        self.unconfirmed.is_empty()
            && self.awaited.is_empty()
            && !self.held.iter().any(|it| it.event.kind.changes_state())
    }

    /// Whether there is nothing to wait for and nothing to ask the record.
    pub(super) fn is_at_rest(&mut self) -> bool {
        let differs =
            self.shown.zip(self.recorded).is_some_and(|(shown, (recorded, _))| shown != recorded);
        let is_settled = self.is_settled();
        self.is_doubted |= is_settled && differs;
        is_settled && !self.is_doubted && self.held.is_empty()
    }

    /// Places an event by the remembered course. Returns whether it was news.
    pub(super) fn place(
        &mut self,
        event: Arc<Event>,
        key: u64,
        now: Moment,
        out: &mut Vec<Outgoing>,
    ) -> bool {
        let course = self.course.get_or_insert_default();
        let mut event = Event { input: None, ..Arc::unwrap_or_clone(event) };
        let is_news = course.place(&mut event, now.millis).is_news();
        let sent = is_news.then(|| Standing::after(&event));
        if event.kind.changes_state() || is_news && sent != self.shown {
            if self.unconfirmed.len() == MOST_UNCONFIRMED {
                self.is_doubted |= self.unconfirmed.pop_front().is_some();
            }
            self.unconfirmed.push_back(Unconfirmed { key, since: now.instant, sent });
        }
        if is_news {
            self.shown = sent;
            out.push(Outgoing::News(Arc::new(event)));
        }
        is_news
    }

    pub(super) fn note_recorded(&mut self, recorded: &Recorded, position: Position) {
        let standing = Standing::after(&recorded.event);
        let is_change = recorded.event.kind.changes_state()
            || self.recorded.is_none_or(|(known, _)| known != standing);
        if recorded.is_news && is_change {
            self.recorded = Some((standing, position));
        }
    }

    /// Shows the record's own version of an event, unless the live feed is further on already.
    pub(super) fn show_recorded(
        &mut self,
        recorded: &Recorded,
        now: Moment,
        out: &mut Vec<Outgoing>,
    ) -> bool {
        let (event, standing) = (&recorded.event, Standing::after(&recorded.event));
        let is_behind = self.shown.filter(|shown| standing.is_behind(*shown));
        let mut is_news = recorded.is_news;
        if let Some(course) = &mut self.course {
            let placement = course.place(&mut Event::clone(event), now.millis);
            self.is_doubted |= is_news && course.standing() != standing;
            is_news &= placement.is_news() || event.kind != EventType::Progress;
        }
        // A step is still owed once its attempt has ended, and then says so.
        if let Some(shown) =
            is_behind.filter(|it| is_news && event.kind.is_step() && it.attempt == standing.attempt)
        {
            let step = Event { state: shown.state, phase: shown.phase, ..Event::clone(event) };
            out.push(Outgoing::News(Arc::new(step)));
            return true;
        }
        if !is_news || is_behind.is_some() {
            return false;
        }
        let has_ended = |shown: Standing| {
            shown.phase == Phase::Ended && !shown.presumed && shown.attempt == standing.attempt
        };
        let is_second_outcome = event.kind.is_outcome() && self.shown.is_some_and(has_ended);
        if is_second_outcome && self.shown == Some(standing) {
            return false;
        }
        self.shown = Some(standing);
        out.push(match is_second_outcome {
            true => Outgoing::correction(Event::clone(event)),
            false => Outgoing::News(event.clone()),
        });
        true
    }

    /// Takes the record's word for the course, unless that has moved on since it was read.
    /// `latest` is the event that put the run where it stands.
    pub(super) fn adopt(
        &mut self,
        course: &Course,
        last: Position,
        latest: Option<&Event>,
        out: &mut Vec<Outgoing>,
    ) -> bool {
        if self.recorded.is_some_and(|(_, position)| position > last) {
            return false;
        }
        let standing = course.standing();
        if self.shown.is_some_and(|shown| shown != standing) {
            out.extend(latest.map(|event| Outgoing::correction(course.restate(event))));
        }
        (self.course, self.shown) = (Some(course.clone()), self.shown.and(Some(standing)));
        self.recorded = Some((standing, last));
        true
    }

    /// For a run that the record turns out not to have. Returns whether that still holds.
    pub(super) fn adopt_absence(&mut self, read_at: Position) -> bool {
        let is_absent = self.recorded.is_none_or(|(_, position)| position <= read_at);
        if is_absent {
            self.recorded = None;
            self.course.get_or_insert_default();
        }
        is_absent
    }
}
