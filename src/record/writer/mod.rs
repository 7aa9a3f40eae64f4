//! The one task that writes what publishers send, many messages to a commit.
//!
//! - What runs and the bus bring waits in a shedding [`backlog`], and is tried until it is written.
//! - Of the hubs that hear one bus, one writes. The others keep what they hear on [`standby`].
//! - What comes over HTTP is tried once, and its publisher is told the truth.
//! - Heartbeats have a [`heartbeat_queue`] of their own, and wait behind nothing.

mod backlog;
mod commit;
mod heartbeat_queue;
mod requests;
mod standby;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::{Notify, broadcast, oneshot};

#[cfg(feature = "hub")]
pub(crate) use self::requests::Ticket;

use self::backlog::{Backlog, Queued};
use self::heartbeat_queue::HeartbeatQueue;
use self::requests::Requests;
use self::standby::{Confirmations, Standby};
use super::Store;
use super::heartbeats::Heartbeat;
use super::transaction::random_stamp;
use crate::event::{Event, Message, Text};
use crate::hook::Receipt;
use crate::queue::{Capacity, QueueStatus};

const BATCH: Capacity = Capacity { items: 4096, bytes: 8 << 20 };
/// How long a message that nobody waits for may wait for company.
const LINGER: Duration = Duration::from_millis(40);
const PROGRESS_INTERVAL: Duration = Duration::from_secs(1);
/// A commit that takes longer shows that the database is as good as down.
const STALL: Duration = Duration::from_secs(2);

/// How a message came, which says who else may be writing it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Route {
    /// From a run in this process.
    Own,
    Bus,
    /// On the bus, from another hub of this record, which writes it itself.
    Relay,
}

pub(crate) struct Writer {
    store: Store,
    /// What other hubs know this one by. A worker has none.
    hub: Option<i64>,
    /// Locked before the backlog, so that a message is always seen in one of the two.
    taken: Mutex<Taken>,
    backlog: Backlog,
    requests: Requests,
    heartbeat_queue: HeartbeatQueue,
    confirmations: Mutex<Confirmations>,
    /// Whether another hub has ever been seen to write what this one hears.
    has_company: AtomicBool,
    is_awaited: Notify,
    cancellations: broadcast::Sender<Text>,
}

/// What has left the backlog, and is not known to be in the record.
struct Taken {
    batch: Arc<commit::Batch>,
    heard: Standby,
    relayed: Standby,
    /// Another hub writes what the bus brings.
    stands_by: bool,
    is_draining: bool,
    /// When the latest try to write began.
    began: Option<Instant>,
    is_failing: bool,
}

impl Writer {
    pub(crate) fn new(
        store: Store,
        capacity: Capacity,
        is_of_hub: bool,
        cancellations: broadcast::Sender<Text>,
    ) -> Arc<Self> {
        Arc::new(Self {
            store,
            hub: is_of_hub.then(random_stamp),
            taken: Mutex::new(Taken {
                batch: Arc::default(),
                heard: Standby::new(capacity),
                relayed: Standby::new(capacity),
                stands_by: false,
                is_draining: false,
                began: None,
                is_failing: false,
            }),
            backlog: Backlog::new(capacity),
            requests: Requests::new(capacity),
            heartbeat_queue: HeartbeatQueue::default(),
            confirmations: Mutex::new(Confirmations::new()),
            has_company: AtomicBool::new(false),
            is_awaited: Notify::new(),
            cancellations,
        })
    }

    /// Queues a message that nobody waits for.
    pub(crate) fn submit(&self, message: Message, route: Route) {
        if route == Route::Relay {
            self.has_company.store(true, Relaxed);
        }
        match message {
            Message::Heartbeat { .. } => Heartbeat::of(&message)
                .into_iter()
                .for_each(|it| self.heartbeat_queue.push(it, route)),
            Message::CancelRequested(_) | Message::OutcomesRequested => {}
            message => self.backlog.push(Queued::new(message, route, None)),
        }
    }

    /// Queues an event, to be written at once. There is no receipt while the database is down.
    pub(crate) fn commit(&self, event: Arc<Event>) -> Option<Receipt> {
        let (committed, receipt) = oneshot::channel();
        self.backlog.push(Queued::new(Message::Event(event), Route::Own, Some(committed)));
        self.is_awaited.notify_one();
        self.is_up().then_some(receipt)
    }

    /// Waits until everything has been written, however long that takes.
    pub(crate) async fn drained(&self) {
        self.taken.lock().is_draining = true;
        while self.unwritten() > 0 {
            self.backlog.release_progress();
            self.is_awaited.notify_one();
            tokio::time::sleep(LINGER / 8).await;
        }
        self.taken.lock().is_draining = false;
    }

    pub(crate) fn is_up(&self) -> bool {
        let taken = self.taken.lock();
        !taken.is_failing && taken.began.is_none_or(|began| began.elapsed() < STALL)
    }

    pub(crate) fn unwritten(&self) -> usize {
        let taken = self.taken.lock();
        taken.len() + self.backlog.len()
    }

    pub(crate) fn status(&self) -> QueueStatus {
        self.backlog.status()
    }

    pub(crate) async fn run(self: Arc<Self>) {
        let progress = async {
            loop {
                self.backlog.has_progress.notified().await;
                tokio::time::sleep(PROGRESS_INTERVAL).await;
                self.backlog.release_progress();
            }
        };
        let commits = async {
            loop {
                self.wait_for_work().await;
                self.write_next_batch().await;
            }
        };
        tokio::join!(progress, commits, self.write_heartbeats());
    }

    async fn wait_for_work(&self) {
        let lingered = async {
            if self.taken.lock().len() == 0 && !self.backlog.has_gaps() {
                self.backlog.filled().await;
            }
            if self.status().depth < BATCH.items / 2 {
                tokio::time::sleep(LINGER).await;
            }
        };
        tokio::select! { () = self.is_awaited.notified() => {}, () = lingered => {} }
    }
}

impl Taken {
    fn len(&self) -> usize {
        self.batch.messages().count() + self.heard.len() + self.relayed.len()
    }
}

#[cfg(feature = "hub")]
impl Writer {
    /// Whatever came before this moment has been written, or is known to be lost.
    pub(crate) fn settled(&self) -> Instant {
        let (now, taken) = (Instant::now(), self.taken.lock());
        let waiting =
            [taken.batch.since, taken.heard.since(), taken.relayed.since(), self.backlog.since()];
        waiting
            .into_iter()
            .chain([self.requests.since(), self.heartbeat_queue.since()])
            .flatten()
            .fold(now, Instant::min)
    }

    /// Waits until what came before `moment` has been written.
    pub(crate) async fn written_until(&self, moment: Instant) {
        self.backlog.release_progress();
        self.is_awaited.notify_one();
        let mut pause = LINGER / 8;
        while self.settled() < moment {
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LINGER * 4);
        }
    }

    /// How many messages wait to be written, and for how long the oldest has.
    pub(crate) fn lag(&self) -> (usize, Duration) {
        let taken = self.taken.lock();
        let since = [taken.batch.since, self.requests.since()].into_iter().flatten().min();
        (
            taken.len() + self.status().depth + self.requests.events(),
            since.map_or(Duration::ZERO, |at| at.elapsed()),
        )
    }

    /// The events that are on their way to the record and that `wanted` picks, oldest first.
    pub(crate) fn pending(&self, wanted: impl Fn(&Event) -> bool) -> Vec<Arc<Event>> {
        let taken = self.taken.lock();
        let messages =
            taken.batch.messages().chain(taken.relayed.messages()).chain(taken.heard.messages());
        let events = messages.filter_map(Message::event).filter(|event| wanted(event));
        let mut pending: Vec<_> = events.cloned().collect();
        pending.extend(self.backlog.find(wanted));
        let confirmations = self.confirmations.lock();
        pending.retain(|event| !confirmations.has_event(event));
        pending
    }

    /// Notes that the bus has lost whatever was published since then.
    pub(crate) fn note_bus_gap(&self, since: crate::event::Timestamp) {
        self.backlog.note_gap(crate::event::cursor::GapReason::Bus, since, true);
        self.is_awaited.notify_one();
    }

    /// Notes what is in the log, so that what waits on standby need not be written.
    pub(crate) fn confirm(&self, page: &crate::event::cursor::Page) {
        let posted =
            page.entries.iter().filter_map(|entry| entry.recorded()).filter(|it| it.is_direct);
        let is_posted = posted.clone().next().is_some();
        self.backlog.note_begun(posted.map(|recorded| &*recorded.event));
        // Hubs that relay are known by their first event, which the log may show before the bus.
        if !self.has_company.load(Relaxed) && !is_posted {
            return;
        }
        let (mut confirmations, now) = (self.confirmations.lock(), Instant::now());
        page.entries
            .iter()
            .filter_map(|entry| entry.recorded())
            .for_each(|it| confirmations.note(it, now));
    }

    pub(crate) fn confirm_heartbeat(&self, heartbeat: &Heartbeat) {
        self.confirmations.lock().note_heartbeat(heartbeat, Instant::now());
    }
}
