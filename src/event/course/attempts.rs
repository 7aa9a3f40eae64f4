//! Which attempt an event belongs to.
//!
//! `metadataId` and `attempt` decide where they are given. Otherwise starts and outcomes pair off
//! in their order of arrival.

use serde::{Deserialize, Serialize};

use super::{Course, Placement, Promises, Stage, derived_metadata_id};
use crate::event::read::stable_hash;
use crate::event::{Attempt, Event, EventType, Tags};

const REMEMBERED_ATTEMPTS: usize = 32;
/// How long a `Queued`, or an earlier attempt's start, may trail the attempt that overtook it.
const OVERTAKING_MS: i64 = 60_000;
/// How long an outcome waits for its own start. A later start is the id's next use.
const PAIRING_MS: i64 = 600_000;

pub(super) enum Belongs {
    Earlier(Attempt),
    Current,
    Next,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct EarlierAttempt {
    attempt: Attempt,
    metadata_id: i64,
    has_start: bool,
    has_ending: bool,
    /// Hashes of the train and of the tags that the attempt ran under.
    train: u32,
    tags: u32,
}

fn train_hash(train: &str) -> u32 {
    stable_hash(train, b"") as u32
}

fn tags_hash(tags: Option<&Tags>) -> u32 {
    let pairs = tags.into_iter().flat_map(|tags| tags.iter());
    pairs.fold(0, |hash, (key, value)| hash ^ stable_hash(key, value.as_bytes()) as u32)
}

impl EarlierAttempt {
    fn may_own(&self, event: &Event) -> bool {
        self.train == train_hash(&event.train)
            && (event.tags.is_none() || self.tags == tags_hash(event.tags.as_ref()))
    }
}

impl Course {
    pub(super) fn belongs(&self, event: &Event, now: i64) -> Belongs {
        if self.attempt < Attempt::FIRST {
            return Belongs::Next;
        }
        let other_id = event.metadata_id.filter(|&id| id != self.metadata_id);
        if let Some(known) = self.earlier.iter().rfind(|it| Some(it.metadata_id) == other_id)
            && (!event.kind.is_opening() || known.may_own(event))
        {
            return Belongs::Earlier(known.attempt);
        }
        if self.is_foreign(event) {
            let is_its = |it: &&EarlierAttempt| {
                it.may_own(event) && !(it.has_ending && event.kind.changes_state())
            };
            let is_straggler = !event.kind.is_opening() && other_id.is_none();
            let owner = self.earlier.iter().rfind(is_its).filter(|_| is_straggler);
            return owner.map_or(Belongs::Next, |it| Belongs::Earlier(it.attempt));
        }
        let is_named = event.metadata_id == Some(self.metadata_id);
        let own = self.own_number.unwrap_or(self.attempt);
        match event.attempt {
            // As a hub has numbered it.
            Some(given) if is_named && given == self.attempt => {}
            Some(given) if given > own => return Belongs::Next,
            Some(given) if given < own => {
                let attempt = Attempt(self.attempt.0.saturating_sub(own.0 - given.0).max(1));
                return self.earlier_or_again(event, attempt, other_id.is_some(), now);
            }
            _ => {}
        }
        if other_id.is_some() && !self.awaits_its_name(event) {
            return Belongs::Next;
        }
        if self.opens_next(event, is_named, now) { Belongs::Next } else { Belongs::Current }
    }

    /// Whoever has claimed the id under other tags, or another train, must not be shown this event.
    fn is_foreign(&self, event: &Event) -> bool {
        let includes = |all: &Tags, some: &Tags| some.iter().all(|(k, v)| all.get(k) == Some(v));
        let begins_anew = event.kind == EventType::Started && self.has_start;
        let is_retagged = event.tags.as_ref().zip(self.tags.as_ref()).is_some_and(|(new, old)| {
            new != old && (begins_anew || !includes(new, old) && !includes(old, new))
        });
        is_retagged
            || (event.kind.is_opening() || event.kind.is_outcome()) && self.train != event.train
    }

    /// Whether an event with a new `metadataId` names this attempt, and not another.
    fn awaits_its_name(&self, event: &Event) -> bool {
        let is_unnamed = || self.metadata_id == derived_metadata_id(&event.run, self.attempt);
        match event.kind {
            EventType::Queued => true,
            _ if self.stage == Stage::Queued => true,
            EventType::Started => !self.has_start && is_unnamed(),
            _ => !self.stage.has_outcome() && is_unnamed(),
        }
    }

    /// A lower number is a straggler's, unless its publisher has begun to count from 1 again.
    fn earlier_or_again(&self, event: &Event, attempt: Attempt, is_new: bool, now: i64) -> Belongs {
        let seen = self.earlier.iter().find(|it| it.attempt == attempt);
        let is_late = now - self.opened_at <= OVERTAKING_MS;
        let is_again = match event.kind {
            _ if attempt >= self.attempt => true,
            EventType::Queued => !is_late || self.stage.has_outcome() && self.has_queued,
            EventType::Started => !is_late || seen.is_some_and(|it| it.has_start),
            _ => {
                is_new
                    && seen.is_some_and(|it| {
                        it.metadata_id != derived_metadata_id(&event.run, attempt)
                    })
            }
        };
        if is_again { Belongs::Next } else { Belongs::Earlier(attempt) }
    }

    fn opens_next(&self, event: &Event, is_named: bool, now: i64) -> bool {
        let (is_over, age) = (self.stage.is_over(), now - self.opened_at);
        match event.kind {
            _ if event.copy => false,
            EventType::Started if self.has_start => {
                self.stage != Stage::Running || self.presumption.is_some()
            }
            EventType::Started => is_over && !is_named && now - self.promises.seen_at > PAIRING_MS,
            EventType::Queued if is_over || self.presumption.is_some() => {
                self.has_queued || !is_named && age > OVERTAKING_MS
            }
            _ => false,
        }
    }

    pub(super) fn open(&mut self, event: &Event, now: i64) {
        if self.attempt >= Attempt::FIRST {
            self.remember(EarlierAttempt {
                has_start: self.has_start,
                has_ending: self.stage.is_over(),
                ..self.under_this_owner(self.metadata_id, self.attempt)
            });
            if self.is_foreign(event) {
                (self.parent, self.traceparent, self.unlisted) = (None, None, false);
            }
        }
        if event.tags.is_some() && (event.kind.is_opening() || self.is_foreign(event)) {
            self.tags.clone_from(&event.tags);
        }
        if event.kind.is_opening() {
            self.traceparent = event.traceparent.clone().or(self.traceparent.take());
        }
        self.attempt = event.attempt.unwrap_or(Attempt::FIRST).max(self.attempt.next());
        self.metadata_id =
            event.metadata_id.unwrap_or_else(|| derived_metadata_id(&event.run, self.attempt));
        self.stage = if event.kind == EventType::Queued { Stage::Queued } else { Stage::Running };
        (self.own_number, self.presumption, self.latest_progress) = (event.attempt, None, None);
        (self.has_queued, self.has_start, self.opened_at) = (false, false, now);
        (self.train, self.promises) = (event.train.clone(), Promises::leased(0, now));
    }

    pub(super) fn place_earlier(&mut self, event: &mut Event, attempt: Attempt) -> Placement {
        if !self.earlier.iter().any(|it| it.attempt == attempt) {
            let id = event.metadata_id.unwrap_or_else(|| derived_metadata_id(&event.run, attempt));
            self.remember(self.under_this_owner(id, attempt));
        }
        let owner = (train_hash(&self.train), tags_hash(self.tags.as_ref()));
        let mut placement = Placement::Stale;
        if let Some(known) = self.earlier.iter_mut().find(|it| it.attempt == attempt) {
            let is_ending = event.kind.is_outcome() || event.kind == EventType::Retrying;
            if is_ending && !event.presumed && !std::mem::replace(&mut known.has_ending, true) {
                placement = Placement::LateOutcome;
            }
            known.has_start |= event.kind == EventType::Started;
            event.metadata_id = Some(known.metadata_id);
            // Another owner's tags would show the event to that owner.
            if (known.train, known.tags) == owner {
                event.tags = event.tags.take().or_else(|| self.tags.clone());
                event.parent.clone_from(&self.parent);
            }
        }
        (event.attempt, event.unlisted) = (Some(attempt), event.unlisted || self.unlisted);
        if event.anonymous.is_some() && placement == Placement::Stale {
            Placement::Repeat
        } else {
            placement
        }
    }

    fn under_this_owner(&self, metadata_id: i64, attempt: Attempt) -> EarlierAttempt {
        let (train, tags) = (train_hash(&self.train), tags_hash(self.tags.as_ref()));
        EarlierAttempt { attempt, metadata_id, has_start: false, has_ending: false, train, tags }
    }

    pub(super) fn remember_settled(&mut self, metadata_id: i64, attempt: Attempt) {
        let known = self.under_this_owner(metadata_id, attempt);
        self.remember(EarlierAttempt { has_start: true, has_ending: true, ..known });
    }

    fn remember(&mut self, attempt: EarlierAttempt) {
        if self.earlier.len() == REMEMBERED_ATTEMPTS {
            self.earlier.remove(0);
        }
        self.earlier.push(attempt);
    }
}
