//! The one engine that takes events to sockets, for both feeds and every protocol.
//!
//! - Each core has a [`shard`]: one task that owns its connections. A connection has no task, no
//!   timer and, while idle, no buffer. Shards share nothing that a delivery locks.
//! - An event is matched once for each [`audience`], and encoded once for each [`Form`].
//! - Sockets with something to send wait in a line, and events are taken in while the line is
//!   served. So a quiet hub adds no delay, and a busy one batches by itself.
//! - A socket that would block gets a [`backlog`], which sheds by rank. Nothing waits for it.

mod audience;
mod backlog;
mod budget;
mod catch_up;
mod close;
mod closing;
mod connection;
mod counters;
mod deflate;
mod delivery;
mod dispatch;
mod form;
mod input;
mod link;
mod output;
mod sent_states;
mod shard;
mod streams;
#[cfg(test)]
mod tests;
mod upkeep;
mod websocket;
mod wire;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

pub(crate) use catch_up::{Archive, StateReader, Unavailable};
pub(crate) use close::CloseReason;
pub(crate) use connection::{Dialect, NewConnection, Protocol, QuotaPermit};
pub(crate) use counters::{LATENCY_BOUNDS, Totals};
pub(crate) use deflate::{Deflate, negotiate};
pub(crate) use delivery::{Delivery, FeedPage, Item};
pub(crate) use form::{Encoded, Form, Notice};
pub(crate) use link::{Link, Refused, Wanted};
pub(crate) use streams::{StreamRequest, StreamSource};
pub(crate) use websocket::as_sent_by_a_client;
pub(crate) use wire::{Framing, Io};

use self::budget::Budget;
use self::shard::{Shard, ShardHandle};
use crate::event::Event;
use crate::event::cursor::Cursor;
use crate::event::principal::Principal;
use crate::event::stream::StreamId;
use crate::event::stream::page::Page;
use crate::queue::Capacity;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    pub(crate) frame: usize,
    pub(crate) subscriptions: usize,
    pub(crate) subscriber_backlog: usize,
    pub(crate) total_backlog: usize,
    pub(crate) stall: Duration,
    pub(crate) ping: Duration,
    pub(crate) handshake: Duration,
    pub(crate) inbox: Capacity,
}

pub(crate) struct Engine {
    shards: Vec<Arc<ShardHandle>>,
    next: AtomicUsize,
    budget: Arc<Budget>,
}

impl Engine {
    /// `head` is where the record feed stands. The futures are the shards, to be spawned.
    pub(crate) fn new(
        limits: Limits,
        archive: &Arc<dyn Archive>,
        head: Cursor,
    ) -> (Self, Vec<impl Future<Output = ()> + Send + use<>>) {
        let count = tokio::runtime::Handle::current().metrics().num_workers();
        let budget = Budget::new(limits.total_backlog, count);
        let shards: Vec<_> = (0..count)
            .map(|index| Shard::new(index, limits, budget.clone(), archive.clone(), head))
            .collect();
        let handles = shards.iter().map(|shard| shard.handle.clone()).collect();
        // A shard yields by itself. Tokio's budget would make a writable socket look blocked.
        let tasks = shards.into_iter().map(|shard| tokio::task::unconstrained(shard.run()));
        (Self { shards: handles, next: AtomicUsize::new(0), budget }, tasks.collect())
    }

    /// Puts an event on the live feed. It never waits.
    pub(crate) fn publish(&self, event: Arc<Event>) {
        self.put(Delivery::live(event));
    }

    /// Serves the subscriptions that missed an event because it lacked its tags.
    pub(crate) fn publish_tagged(&self, event: Arc<Event>) {
        self.put(Delivery::for_tag_filters(event));
    }

    fn put(&self, delivery: Arc<Delivery>) {
        for shard in self.shards.iter().filter(|shard| shard.has_subscriptions()) {
            shard.inbox.push(delivery.clone());
        }
    }

    /// Tells the live feed's subscribers that the bus has lost events.
    pub(crate) fn announce_gap(&self) {
        self.shards.iter().for_each(|shard| shard.announce_gap());
    }

    pub(crate) fn has_record_readers(&self) -> bool {
        self.shards.iter().any(|shard| shard.has_record_readers.load(Relaxed))
    }

    /// Moves the record feed on. A page that does not follow the last sends readers back to the
    /// record, to learn where they stand.
    pub(crate) async fn append(&self, page: &Arc<FeedPage>) {
        for shard in &self.shards {
            let _ = shard.pages.send(page.clone()).await;
        }
    }

    /// Shows the live readers of streams what has been committed.
    pub(crate) async fn publish_streams(&self, pages: Vec<Page>, deleted: Vec<StreamId>) {
        let news = Arc::new((pages, deleted));
        for shard in &self.shards {
            let news = news.clone();
            shard.tell(move |shard| shard.publish_streams(&news.0, &news.1)).await;
        }
    }

    /// Hands a connection over. `opened` runs before anything is read from it.
    pub(crate) async fn attach(
        &self,
        new_connection: NewConnection,
        opened: impl FnOnce(&mut Link) + Send + 'static,
    ) {
        let shard = &self.shards[self.next.fetch_add(1, Relaxed) % self.shards.len()];
        shard.tell(move |shard| shard.attach(new_connection, opened)).await;
    }

    pub(crate) async fn close_revoked(
        &self,
        is_revoked: impl Fn(&Principal) -> bool + Clone + Send + 'static,
    ) {
        for shard in &self.shards {
            let is_revoked = is_revoked.clone();
            shard.tell(move |shard| shard.close_revoked(is_revoked)).await;
        }
    }

    /// Closes every connection, spread out so that the clients do not all return at once.
    pub(crate) async fn close_all(&self, spread: Duration) {
        let began = Instant::now();
        for shard in &self.shards {
            shard.tell(move |shard| shard.leaving = Some((began, spread))).await;
        }
        let is_late = || began.elapsed() > spread + Duration::from_secs(2);
        while self.totals().connections.iter().any(|&open| open > 0) && !is_late() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(crate) fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        for shard in &self.shards {
            totals.add(&shard.counters, shard.inbox.status());
        }
        totals.backlogs.bytes = self.budget.used();
        totals
    }
}
