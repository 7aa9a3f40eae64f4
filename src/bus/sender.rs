//! The queue towards a bus or a hub, and the task that empties it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast};

use super::{Destination, LinkError, Publisher};
use crate::event::{InstanceId, Message, Text};
use crate::queue::{Capacity, Pauses, QueueStatus, SharedQueue, Sheddable};

const BATCH: Capacity = Capacity { items: 512, bytes: 1 << 20 };
/// An idle link is checked this often, so that its loss is known before it is needed.
const IDLE_CHECK: Duration = Duration::from_secs(1);
/// Heartbeats wait beside the queue. One worker has one at most; a hub relays for many.
const HEARTBEATS: usize = 256;
const RECENT: Capacity = Capacity { items: 16_384, bytes: 8 << 20 };
const RECENT_AGE: Duration = Duration::from_secs(600);

pub(crate) struct Sender {
    queue: SharedQueue<Message>,
    heartbeats: Mutex<VecDeque<Message>>,
    heartbeat_waits: Notify,
    are_outcomes_wanted: AtomicBool,
    has_answered: AtomicBool,
    /// Locked while a batch leaves the queue.
    totals: Mutex<Totals>,
    failure: Mutex<Option<String>>,
    settled: Notify,
}

/// How many messages have ever left the queue, and how many of those have been sent.
#[derive(Default)]
struct Totals {
    taken: u64,
    sent: u64,
}

#[cfg(feature = "cli")]
#[derive(Default)]
pub(crate) struct LinkState {
    pub(crate) queued: usize,
    /// Whether anything has ever been sent.
    pub(crate) has_answered: bool,
    /// Why the latest attempt to send failed, if it did.
    pub(crate) failure: Option<String>,
}

pub(crate) struct Route {
    pub(crate) destination: Arc<dyn Destination>,
    pub(crate) from: InstanceId,
    /// For a worker whose outcomes are recorded only if a hub hears them.
    pub(crate) resends_outcomes: bool,
    pub(crate) cancellations: broadcast::Sender<Text>,
}

impl Sender {
    pub(crate) fn new(capacity: Capacity) -> Arc<Self> {
        Arc::new(Self {
            queue: SharedQueue::new("bus", capacity),
            heartbeats: Mutex::default(),
            heartbeat_waits: Notify::new(),
            are_outcomes_wanted: AtomicBool::new(false),
            has_answered: AtomicBool::new(false),
            totals: Mutex::default(),
            failure: Mutex::default(),
            settled: Notify::new(),
        })
    }

    pub(crate) fn send(&self, message: Message) {
        if !matches!(message, Message::Heartbeat { .. }) {
            self.queue.push(message);
            return;
        }
        let mut heartbeats = self.heartbeats.lock();
        // While the link is down, only the latest is worth keeping.
        let keep = if self.is_failing() { 0 } else { HEARTBEATS - 1 };
        let surplus = heartbeats.len().saturating_sub(keep);
        heartbeats.drain(..surplus);
        heartbeats.push_back(message);
        self.heartbeat_waits.notify_one();
    }

    /// Has the recent outcomes sent again, for a hub that has lost messages.
    pub(crate) fn resend_outcomes(&self) {
        self.are_outcomes_wanted.store(true, Relaxed);
        self.heartbeat_waits.notify_one();
    }

    pub(crate) fn status(&self) -> QueueStatus {
        self.queue.status()
    }

    pub(crate) fn is_failing(&self) -> bool {
        self.failure.lock().is_some()
    }

    #[cfg(feature = "cli")]
    pub(crate) fn state(&self) -> LinkState {
        let failure = self.failure.lock().clone();
        LinkState {
            queued: self.status().depth,
            has_answered: self.has_answered.load(Relaxed),
            failure,
        }
    }

    pub(crate) fn unsent(&self) -> usize {
        let totals = self.totals.lock();
        self.status().depth + (totals.taken - totals.sent) as usize
    }

    /// For when time is short: outcomes must not wait behind a long tail of log lines and steps.
    pub(crate) fn hurry(&self) {
        if !self.is_failing() && self.status().depth > BATCH.items {
            self.queue.shed_steps();
            self.settled.notify_waiters();
        }
    }

    /// Waits until everything has been sent.
    pub(crate) async fn drained(&self) {
        self.sent_up_to(u64::MAX).await;
    }

    /// Waits until what is queued now has been sent or shed, whatever is queued meanwhile.
    pub(crate) async fn caught_up(&self) {
        let needed = {
            let totals = self.totals.lock();
            totals.taken + self.status().depth as u64
        };
        self.sent_up_to(needed).await;
    }

    /// Waits until so many have been sent in all, or none is left.
    async fn sent_up_to(&self, total: u64) {
        loop {
            let settled = self.settled.notified();
            if self.unsent() == 0 || self.totals.lock().sent >= total {
                return;
            }
            settled.await;
        }
    }

    pub(crate) async fn run(self: Arc<Self>, route: Route) {
        let mut pump = Pump { sender: &self, route, batch: Vec::new(), recent: Recent::default() };
        let mut pauses = Pauses::new();
        loop {
            let Err(error) = pump.connect_and_send().await;
            if self.failure.lock().replace(error.to_string()).is_none() {
                let to = pump.route.destination.name();
                tracing::warn!(to, %error, "cannot send events; they are queued, and runs go on");
                pauses = Pauses::new();
            }
            pump.recent.are_in_doubt = true;
            tokio::time::sleep(pauses.next()).await;
        }
    }
}

struct Pump<'a> {
    sender: &'a Sender,
    route: Route,
    /// Outlives a failed link, to be sent again. Hubs drop what they get twice.
    batch: Vec<Message>,
    recent: Recent,
}

impl Pump<'_> {
    async fn connect_and_send(&mut self) -> Result<std::convert::Infallible, LinkError> {
        let mut publisher = self.route.destination.connect().await?;
        loop {
            let heartbeats = Vec::from(std::mem::take(&mut *self.sender.heartbeats.lock()));
            if !heartbeats.is_empty() {
                self.publish(&mut *publisher, &heartbeats).await?;
            }
            self.recent.are_in_doubt |= self.sender.are_outcomes_wanted.swap(false, Relaxed);
            if self.recent.is_due() {
                self.resend(&mut *publisher).await?;
            }
            if self.batch.is_empty() && !self.sender.queue.is_empty() {
                let mut totals = self.sender.totals.lock();
                self.sender.queue.take(BATCH, &mut self.batch);
                totals.taken += self.batch.len() as u64;
            }
            if !self.batch.is_empty() {
                self.send_batch(&mut *publisher).await?;
                continue;
            }
            tokio::select! {
                () = self.sender.queue.filled() => {}
                () = self.sender.heartbeat_waits.notified() => {}
                () = tokio::time::sleep(IDLE_CHECK) => drop(self.publish(&mut *publisher, &[]).await?),
            }
        }
    }

    async fn send_batch(&mut self, publisher: &mut dyn Publisher) -> Result<(), LinkError> {
        let sent = self.publish(publisher, &self.batch).await?;
        for refused in sent.refused.iter().filter_map(|&index| self.batch.get(index)) {
            self.sender.queue.count_lost(refused.rank());
        }
        if self.route.resends_outcomes {
            self.recent.remember(&self.batch);
            self.recent.are_in_doubt |= sent.unheard;
        }
        self.sender.totals.lock().sent += self.batch.len() as u64;
        self.batch.clear();
        self.sender.settled.notify_waiters();
        Ok(())
    }

    /// Asks with an empty heartbeat whether anyone listens, and only then sends the outcomes.
    async fn resend(&mut self, publisher: &mut dyn Publisher) -> Result<(), LinkError> {
        self.recent.asked_at = Some(Instant::now());
        if !self.publish(publisher, &[Message::empty_heartbeat()]).await?.unheard {
            let mut is_unheard = false;
            for outcomes in self.recent.outcomes().chunks(BATCH.items) {
                is_unheard |= self.publish(publisher, outcomes).await?.unheard;
            }
            self.recent.are_in_doubt = is_unheard;
        }
        Ok(())
    }

    async fn publish(
        &self,
        publisher: &mut dyn Publisher,
        batch: &[Message],
    ) -> Result<super::Sent, LinkError> {
        let mut sent = publisher.publish(batch, &self.route.from).await?;
        self.sender.has_answered.store(true, Relaxed);
        if self.sender.failure.lock().take().is_some() {
            tracing::info!(to = self.route.destination.name(), "sending events again");
        }
        for run in sent.cancel.drain(..) {
            // Nobody listens if the worker is shutting down.
            let _ = self.route.cancellations.send(run);
        }
        Ok(sent)
    }
}

/// The outcomes that were sent last, in case nobody heard them.
#[derive(Default)]
struct Recent {
    outcomes: VecDeque<(Instant, Message)>,
    bytes: usize,
    are_in_doubt: bool,
    asked_at: Option<Instant>,
}

impl Recent {
    fn remember(&mut self, batch: &[Message]) {
        let now = Instant::now();
        let is_outcome = |message: &&Message| message.event().is_some_and(|e| e.kind.is_outcome());
        for outcome in batch.iter().filter(is_outcome) {
            self.bytes += outcome.bytes();
            self.outcomes.push_back((now, outcome.clone()));
        }
        while self.outcomes.len() > RECENT.items || self.bytes > RECENT.bytes {
            self.bytes -= self.outcomes.pop_front().map_or(self.bytes, |(_, old)| old.bytes());
        }
    }

    fn is_due(&self) -> bool {
        self.are_in_doubt
            && self.outcomes.back().is_some_and(|(at, _)| at.elapsed() < RECENT_AGE)
            && self.asked_at.is_none_or(|at| at.elapsed() >= IDLE_CHECK / 2)
    }

    fn outcomes(&self) -> Vec<Message> {
        let fresh = self.outcomes.iter().filter(|(at, _)| at.elapsed() < RECENT_AGE);
        fresh.map(|(_, outcome)| outcome.clone()).collect()
    }
}
