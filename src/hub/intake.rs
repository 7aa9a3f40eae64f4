//! The one way into a hub. Whatever its source, a message goes to the record's writer first and to
//! the gate second. So a late subscriber, which subscribes first and reads afterwards, finds each
//! event in one place or the other.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tokio::sync::broadcast;

use super::Core;
use super::gate::{Gate, Moment, Outgoing};
use crate::bus::receiver::Inbox;
use crate::event::grant::Grant;
use crate::event::{Event, InstanceId, Message, Text, Timestamp};
use crate::hook::{EventSink, Receipt};
use crate::queue::Capacity;
use crate::record::heartbeats::Heartbeat;
use crate::record::{Accepted, Refusal, Route, StoreError, Ticket};

/// How long a publisher's answer waits for its events to go on the feeds.
const FEED_DEADLINE: Duration = Duration::from_secs(1);

impl Core {
    /// Admits a request with about this many events and bytes, unless it would wait long.
    pub(crate) fn admit(&self, size: Capacity) -> Option<Ticket> {
        self.writer.admit(size)
    }

    /// Notes that a post was turned away unread, though it may have held a sign of life.
    pub(crate) fn note_refused_post(&self) {
        self.writer.note_refusal();
    }

    /// Records what a publisher sent, even if the publisher leaves. The log brings it to the feeds.
    pub(crate) async fn publish(
        self: Arc<Self>,
        messages: Vec<Message>,
        grant: Arc<Grant>,
        ticket: Option<Ticket>,
    ) -> Result<Accepted, Refusal> {
        let stop = self.stop.clone();
        let work = async move {
            let accepted = self.writer.request(messages, grant).await?;
            for Heartbeat { runs, lease_seconds } in accepted.heartbeats.iter().cloned() {
                self.relay(Message::Heartbeat { runs, lease_seconds });
            }
            let news = accepted.recorded.iter().filter(|recorded| recorded.is_news);
            news.for_each(|recorded| self.relay(Message::Event(recorded.event.clone())));
            if !accepted.recorded.is_empty() {
                self.follow_up_to(accepted.cursor.position, FEED_DEADLINE).await;
            }
            drop(ticket);
            Ok(accepted)
        };
        let stopped = || StoreError::Unavailable("the hub is stopping".into());
        tokio::spawn(stop.run_until_cancelled_owned(work))
            .await
            .ok()
            .flatten()
            .ok_or_else(stopped)?
    }

    /// Returns false for an event that is a repeat or out of date.
    fn take_in(&self, message: Message, route: Route) -> bool {
        Heartbeat::of(&message).into_iter().for_each(|it| self.watchlist.lock().hear(&it, None));
        let event = message.event().cloned();
        self.writer.submit(message, route);
        event.is_none_or(|event| self.with_gate(|gate| gate.hear(event, Moment::now())))
    }

    /// The lock is held while events are handed on, so that the gate's order is the feed's.
    pub(super) fn with_gate<T>(&self, work: impl FnOnce(&mut Gate) -> T) -> T {
        let mut gate = self.gate.lock();
        let result = work(&mut gate);
        for outgoing in gate.out.drain(..) {
            match outgoing {
                Outgoing::News(event) => self.deliver(event),
                Outgoing::Tagged(event) => self.engine.publish_tagged(event),
                Outgoing::Repair(event) => {
                    let counts = event.correction || event.kind.is_outcome();
                    self.counts.repaired.fetch_add(counts.into(), Relaxed);
                    self.deliver(event);
                }
            }
        }
        result
    }

    pub(super) fn deliver(&self, event: Arc<Event>) {
        if !event.unlisted {
            self.counts.events.fetch_add(1, Relaxed);
            self.handlers.push(&event);
            self.engine.publish(event);
        }
    }

    pub(super) fn relay(&self, message: Message) {
        if let Some(bus) =
            self.bus.as_ref().filter(|_| message.is_worth_broadcasting_once_recorded())
        {
            bus.sender.send(message);
        }
    }
}

/// What comes from the bus is never published again.
impl Inbox for Core {
    fn message(&self, message: Message, from: Option<&str>) {
        let is_relay = from.is_some_and(|from| InstanceId::is_relay_for(from, &self.record_id));
        if !self.take_in(message, if is_relay { Route::Relay } else { Route::Bus }) {
            self.counts.duplicates.fetch_add(1, Relaxed);
        }
    }

    fn gap(&self, since: Timestamp) {
        self.engine.announce_gap();
        self.writer.note_bus_gap(since);
    }
}

/// For runs in the hub's own process.
impl EventSink for Core {
    fn send(&self, message: Message) {
        self.take_in(message.clone(), Route::Own);
        self.relay(message);
    }

    fn commit(&self, event: &Arc<Event>) -> Option<Receipt> {
        if self.stop.is_cancelled() {
            tracing::warn!(run = ?event.run, "the hub has stopped, so this run is not reported");
            return None;
        }
        self.writer.commit(event.clone())
    }

    fn broadcast(&self, event: Arc<Event>, is_recorded: bool) {
        self.with_gate(|gate| gate.hear(event.clone(), Moment::now()));
        if let Some(event) = if is_recorded { event.once_recorded() } else { Some(event) } {
            self.relay(Message::Event(event));
        }
    }

    fn cancellations(&self) -> broadcast::Receiver<Text> {
        self.cancellations.subscribe()
    }
}
