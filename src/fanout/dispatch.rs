//! From the two feeds to the connections that want each event.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use super::backlog::QueuedFrame;
use super::connection::{FeedState, SubscriptionKey};
use super::form::Frame;
use super::shard::Shard;
use super::{CloseReason, Delivery, FeedPage, Item, Notice};
use crate::event::cursor::{After, Cursor, Gap};
use crate::queue::{Capacity, Sheddable};

const INTAKE: Capacity = Capacity { items: 256, bytes: 1 << 20 };

impl Shard {
    /// Returns whether more may be waiting.
    pub(super) fn take_in(&mut self) -> bool {
        let has_more = self.take_in_live() | self.take_in_record();
        self.close_overflowed();
        has_more
    }

    fn take_in_live(&mut self) -> bool {
        if self.handle.has_bus_gap.swap(false, SeqCst) {
            self.tell_of_gap("bus");
        }
        if self.taken.is_empty() {
            let mut batch = Vec::from(std::mem::take(&mut self.taken));
            self.handle.inbox.take(INTAKE, &mut batch);
            self.taken = batch.into();
            if !self.taken.is_empty() {
                self.tell_of_inbox_losses();
            }
        }
        while !self.output.is_crowded()
            && let Some(delivery) = self.taken.pop_front()
        {
            self.dispatch(&delivery);
        }
        !self.taken.is_empty() || !self.handle.inbox.is_empty()
    }

    fn take_in_record(&mut self) -> bool {
        if self.page.is_none()
            && let Ok(page) = self.pages.try_recv()
        {
            self.turn_to(page);
        }
        let Some(page) = self.page.take() else { return false };
        let done = page.offset_of(self.head).unwrap_or_default();
        let mut rest = page.items[done..].iter();
        for _ in 0..INTAKE.items {
            let Some(item) = (!self.output.is_crowded()).then(|| rest.next()).flatten() else {
                break;
            };
            match item {
                Item::Event(delivery) => self.dispatch(delivery),
                Item::Gap(cursor, gap) => self.tell_of_recorded_gap(*cursor, gap),
            }
            self.head = item.cursor();
        }
        match rest.len() {
            0 => self.head = page.end,
            _ => self.page = Some(page),
        }
        self.page.is_some() || !self.pages.is_empty()
    }

    pub(super) fn turn_to(&mut self, page: Arc<FeedPage>) {
        if page.after != self.head {
            if self.audiences.has_record_readers() {
                self.subscriptions
                    .keys()
                    .collect::<Vec<_>>()
                    .into_iter()
                    .for_each(|key| self.fall_behind(key));
            }
            self.head = page.after;
        }
        self.page = Some(page);
    }

    fn dispatch(&mut self, delivery: &Arc<Delivery>) {
        let (mut found, mut lagging) = (std::mem::take(&mut self.found), Vec::new());
        self.audiences.find(&delivery.event, delivery.cursor.is_some(), &mut found);
        let is_live_change = delivery.event.kind.changes_state() && delivery.cursor.is_none();
        for audience in found.iter().map(|&index| &self.audiences[index]) {
            let frame = audience.frame(delivery);
            // A change that is filtered out still says what is news from then on.
            let is_watched_change = is_live_change && !audience.interest.filter.runs.is_empty();
            if frame.is_none() && !is_watched_change {
                continue;
            }
            for &key in &audience.members {
                let subscription = &mut self.subscriptions[key];
                let to = subscription.connection;
                let connection = &mut self.connections[to];
                match (&mut subscription.feed_state, delivery.cursor) {
                    (FeedState::Live, _) => {}
                    (FeedState::Following(last), Some(cursor))
                        if cursor.position > last.position =>
                    {
                        if connection.backlog.is_some() {
                            lagging.push(key);
                            continue;
                        }
                        *last = cursor;
                    }
                    (FeedState::Joining(sent_states), _) => {
                        if let Some(held) = &mut sent_states.held {
                            held.push_noting(delivery.clone(), |lost| {
                                self.output.lose(to, key, lost.rank())
                            });
                            continue;
                        } else if !sent_states.admit(&delivery.event, false) {
                            continue;
                        }
                    }
                    _ => continue,
                }
                if let Some(frame) = frame.clone() {
                    self.output.enqueue(to, connection, QueuedFrame { frame, subscription: key });
                }
            }
        }
        self.found = found;
        lagging.into_iter().for_each(|key| self.fall_behind(key));
    }

    /// Leaves a reader of the record feed to a catch-up task, from where it has come to.
    fn fall_behind(&mut self, key: SubscriptionKey) {
        if let FeedState::Following(last) = self.subscriptions[key].feed_state {
            let at: Cursor = if last.position > self.head.position { last } else { self.head };
            self.subscriptions[key].feed_state = FeedState::Behind;
            self.start_catch_up(key, super::catch_up::Task::Resume(After::Cursor(at)));
        }
    }

    /// The inbox does not know whom its events were for, so everyone on the live feed is told.
    fn tell_of_inbox_losses(&mut self) {
        let shed = self.handle.inbox.status().shed;
        let before = std::mem::replace(&mut self.inbox_shed, shed);
        if shed.outcome > before.outcome {
            for key in self.on_live_feed() {
                if let Some(subscription) = self.subscriptions.get(key) {
                    self.close(subscription.connection, &CloseReason::TooSlow);
                }
            }
        } else if shed != before {
            self.tell_of_gap("slow");
        }
    }

    fn tell_of_gap(&mut self, reason: &'static str) {
        for key in self.on_live_feed() {
            self.subscriptions[key].skips_a_number = true;
            self.notify(key, Notice::gap(reason, None));
        }
    }

    fn tell_of_recorded_gap(&mut self, cursor: Cursor, gap: &Gap) {
        for key in self.subscriptions.keys().collect::<Vec<_>>() {
            let subscription = &mut self.subscriptions[key];
            let FeedState::Following(last) = &mut subscription.feed_state else { continue };
            if self.connections[subscription.connection].backlog.is_some() {
                self.fall_behind(key);
            } else if cursor.position > last.position {
                *last = cursor;
                self.notify(key, Notice::recorded_gap(cursor, gap));
            }
        }
    }

    fn on_live_feed(&self) -> Vec<SubscriptionKey> {
        let is_live =
            |feed_state: &FeedState| matches!(feed_state, FeedState::Live | FeedState::Joining(_));
        self.subscriptions
            .iter()
            .filter(|(_, it)| is_live(&it.feed_state))
            .map(|(key, _)| key)
            .collect()
    }

    pub(super) fn notify(&mut self, key: SubscriptionKey, notice: Notice) {
        let Some(subscription) = self.subscriptions.get(key) else { return };
        let (form, to) = (&self.audiences[subscription.audience].form, subscription.connection);
        if let Some(text) = form.notice(notice, subscription.id.as_deref()) {
            self.output.enqueue(
                to,
                &mut self.connections[to],
                QueuedFrame::bare(Frame::message(text)),
            );
        }
    }

    /// Sends an event to one subscription, if it is for it.
    pub(super) fn deliver(&mut self, key: SubscriptionKey, delivery: &Delivery) {
        let Some(subscription) = self.subscriptions.get_mut(key) else { return };
        // Noted even if it is filtered out: an outcome rules out the start that is on its way.
        if let FeedState::Joining(sent_states) = &mut subscription.feed_state
            && !sent_states.admit(&delivery.event, delivery.is_snapshot)
        {
            return;
        }
        if let Some(frame) = self.audiences[subscription.audience].frame(delivery) {
            let to = subscription.connection;
            self.output.enqueue(
                to,
                &mut self.connections[to],
                QueuedFrame { frame, subscription: key },
            );
        }
    }
}
