//! Messages that another hub is expected to write. Each waits until the log shows it, or else is
//! written after all, so that a hub's death loses nothing that another has heard.

use std::collections::VecDeque;
use std::hash::BuildHasher;
use std::time::{Duration, Instant};

use super::BATCH;
use super::backlog::Queued;
use crate::event::{Event, EventType, Timestamp};
use crate::queue::{Capacity, Recent, Sheddable, Span};
use crate::record::heartbeats::Heartbeat;

/// Longer than a claim lasts, so that the claim of a hub that has died is over by then.
pub(super) const WAIT: Duration = Duration::from_millis(1500);

const KEPT: Span = Span {
    usual: 0,
    least_age: Duration::from_secs(4),
    most: 500_000,
    most_age: Duration::from_secs(4),
};

/// What has lately been seen in the record.
pub(super) struct Confirmations {
    hasher: foldhash::quality::RandomState,
    events: Recent<()>,
    /// For each run, the time up to which its progress is no longer wanted.
    progress: Recent<Timestamp>,
    heartbeats: Recent<Instant>,
}

impl Confirmations {
    pub(super) fn new() -> Self {
        Self {
            hasher: Default::default(),
            events: Recent::new(KEPT),
            progress: Recent::new(KEPT),
            heartbeats: Recent::new(KEPT),
        }
    }

    #[cfg(feature = "hub")]
    pub(super) fn note(&mut self, recorded: &crate::event::cursor::Recorded, now: Instant) {
        let event = &recorded.event;
        self.events.insert(recorded.identity.key.cast_unsigned(), (), now);
        if recorded.is_news && (event.kind == EventType::Progress || event.kind.is_outcome()) {
            self.progress.insert(event.progress_key(), event.timestamp, now);
        }
    }

    #[cfg(feature = "hub")]
    pub(super) fn note_heartbeat(&mut self, heartbeat: &Heartbeat, now: Instant) {
        self.heartbeats.insert(self.hasher.hash_one(&heartbeat.runs), now, now);
    }

    /// Whether the same heartbeat has been read from the record at about `heard` or later.
    pub(super) fn has_heartbeat(&self, heartbeat: &Heartbeat, heard: Instant) -> bool {
        let read = self.heartbeats.get(self.hasher.hash_one(&heartbeat.runs));
        read.is_some_and(|read| *read + Duration::from_millis(100) >= heard)
    }

    pub(super) fn has_event(&self, event: &Event) -> bool {
        let is_outdated =
            || self.progress.get(event.progress_key()).is_some_and(|at| *at >= event.timestamp);
        event.kind == EventType::Progress && is_outdated()
            || self.events.get(event.identity().key.cast_unsigned()).is_some()
    }
}

pub(super) struct Standby {
    capacity: Capacity,
    /// Each with when it began to wait here.
    waiting: VecDeque<(Instant, Queued)>,
    bytes: usize,
}

impl Standby {
    pub(super) fn new(capacity: Capacity) -> Self {
        // It must hold a whole wait's worth, however small the backlog is set to be.
        let capacity = Capacity { items: capacity.items.max(100_000), ..capacity };
        Self { capacity, waiting: VecDeque::new(), bytes: 0 }
    }

    pub(super) fn push(&mut self, queued: Queued, now: Instant) {
        self.bytes += queued.bytes();
        self.waiting.push_back((now, queued));
    }

    /// Takes back messages that turned out to be another hub's to write.
    pub(super) fn put_back(&mut self, all: impl DoubleEndedIterator<Item = Queued>) {
        for queued in all.rev() {
            self.bytes += queued.bytes();
            self.waiting.push_front((queued.since, queued));
        }
    }

    /// Drops what is confirmed, and returns what has waited for `wait`, or for which there is no room.
    pub(super) fn release(
        &mut self,
        wait: Duration,
        now: Instant,
        seen: Option<&Confirmations>,
    ) -> Vec<Queued> {
        let mut due = Vec::new();
        while let Some((since, queued)) = self.waiting.front() {
            let is_confirmed =
                seen.zip(queued.message.event()).is_some_and(|(seen, event)| seen.has_event(event));
            let is_crowded =
                self.waiting.len() > self.capacity.items || self.bytes > self.capacity.bytes;
            let is_due =
                now.saturating_duration_since(*since) >= wait && due.len() < BATCH.items * 2;
            if !is_confirmed && !is_crowded && !is_due {
                break;
            }
            let is_dropped =
                is_confirmed || seen.is_some_and(|seen| self.is_passed_over(queued, seen));
            self.bytes -= queued.bytes();
            due.extend(self.waiting.pop_front().filter(|_| !is_dropped).map(|(_, queued)| queued));
        }
        due
    }

    /// An event with neither an id nor a time leaves no trace in the log if it is a repeat. Written
    /// after what has followed it, it would be taken for a new one.
    fn is_passed_over(&self, queued: &Queued, seen: &Confirmations) -> bool {
        let Some(event) = queued.message.event().filter(|it| it.anonymous.is_some()) else {
            return false;
        };
        let mut later = self.waiting.iter().filter_map(|(_, it)| it.message.event());
        later.any(|other| other.run == event.run && seen.has_event(other))
    }

    pub(super) fn len(&self) -> usize {
        self.waiting.len()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    #[cfg(feature = "hub")]
    pub(super) fn since(&self) -> Option<Instant> {
        self.waiting.front().map(|(_, queued)| queued.since)
    }

    #[cfg(feature = "hub")]
    pub(super) fn messages(&self) -> impl Iterator<Item = &crate::event::Message> {
        self.waiting.iter().map(|(_, queued)| &queued.message)
    }
}

#[cfg(all(test, feature = "hub"))]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::event::EventType::{Completed, Started};
    use crate::event::Message;
    use crate::event::course::Anonymous;
    use crate::event::cursor::Recorded;
    use crate::record::Route;

    #[test]
    fn only_what_the_log_has_neither_shown_nor_passed_is_written_after_the_wait() {
        let event = |run: &str, kind, anonymous| {
            let event = Event::new(
                format!("{kind:?}").into(),
                kind,
                run.into(),
                "Job".into(),
                Timestamp::default(),
            );
            Arc::new(Event { anonymous, ..event })
        };
        let (repeat, outcome) =
            (event("a", Started, Some(Anonymous::default())), event("a", Completed, None));
        let (mut standby, mut seen) = (Standby::new(BATCH), Confirmations::new());
        let now = Instant::now();
        for heard in [event("lost", Started, None), repeat, outcome.clone()] {
            standby.push(Queued::new(Message::Event(heard), Route::Bus, None), now);
        }
        seen.note(
            &Recorded {
                identity: outcome.identity(),
                event: outcome,
                is_news: true,
                is_direct: false,
            },
            now,
        );
        assert!(standby.release(WAIT, now, Some(&seen)).is_empty());
        let due = standby.release(WAIT, now + WAIT, Some(&seen));
        let runs: Vec<_> = due.iter().map(|it| it.message.event().unwrap().external_id()).collect();
        assert_eq!((runs, standby.len()), (vec!["lost"], 0));
    }
}
