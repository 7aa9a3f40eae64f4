//! The task that serves one subscription from the record, at its socket's pace, until it can
//! join its audience.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::oneshot;
use tokio_util::task::AbortOnDropHandle;

use super::audience::Interest;
use super::connection::{FeedState, SubscriptionKey};
use super::shard::{Shard, ShardHandle};
use super::{FeedPage, Item, Notice};
use crate::event::Event;
use crate::event::cursor::{After, Cursor};
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::queue::Pauses;

/// How long live events wait for a record that does not answer.
const MOST_HOLD: Duration = Duration::from_secs(2);

/// The record cannot be read now.
pub(crate) struct Unavailable;

/// The record, as the engine needs it.
#[async_trait]
pub(crate) trait Archive: Send + Sync {
    /// The cursors for `start` and for `now`.
    async fn bounds(&self) -> Result<(Cursor, Cursor), Unavailable>;

    /// A page that has `after` in it, or `None` if that is expired or foreign. The page ends at
    /// `after` only if no later event is known. It may leave out what the filter or the grant would.
    async fn page(
        &self,
        after: Cursor,
        filter: &Filter,
        grant: &Grant,
    ) -> Result<Option<Arc<FeedPage>>, Unavailable>;

    /// The state of the runs that the filter names, or else of the open ones. Without `at`, it
    /// includes what is still on its way to the record.
    fn state(&self, filter: &Filter, grant: Arc<Grant>, at: Option<Cursor>)
    -> Box<dyn StateReader>;
}

#[async_trait]
pub(crate) trait StateReader: Send {
    /// The events that describe the next few runs. It can be called again after an error.
    async fn next(&mut self) -> Result<Option<Vec<Arc<Event>>>, Unavailable>;
}

pub(super) enum Task {
    Snapshot,
    Begin { after: After, snapshot: bool, ignored: Vec<String> },
    Resume(After),
}

enum Offer {
    Took(usize),
    Blocked(oneshot::Receiver<()>),
}

/// Each method returns `None` once the subscription is gone.
struct CatchUp {
    shard: Arc<ShardHandle>,
    archive: Arc<dyn Archive>,
    key: SubscriptionKey,
    interest: Arc<Interest>,
}

async fn patiently<T, F: Future<Output = Result<T, Unavailable>>>(read: impl Fn() -> F) -> T {
    let mut pauses = Pauses::new();
    loop {
        match read().await {
            Ok(value) => return value,
            Err(Unavailable) => tokio::time::sleep(pauses.next()).await,
        }
    }
}

impl CatchUp {
    async fn run(self, task: Task) -> Option<()> {
        let key = self.key;
        match task {
            Task::Snapshot => {
                self.send_state(None).await?;
                self.shard.tell(move |shard| shard.release_held(key, true)).await;
                Some(())
            }
            Task::Begin { after, snapshot, ignored } => {
                let mut cursor = self.resolve(after).await;
                self.shard
                    .tell(move |shard| shard.notify(key, Notice::Subscribed { ignored: &ignored }))
                    .await;
                if after == After::Now && snapshot {
                    self.send_state(Some(cursor)).await?;
                }
                let first = self.page(cursor).await;
                if first.is_none() {
                    cursor = self.reset().await?;
                }
                self.notify(Notice::Cursor { cursor }).await;
                self.catch_up(cursor, first).await
            }
            Task::Resume(after) => self.catch_up(self.resolve(after).await, None).await,
        }
    }

    async fn resolve(&self, after: After) -> Cursor {
        match after {
            After::Cursor(cursor) => cursor,
            After::Start => patiently(|| self.archive.bounds()).await.0,
            After::Now => patiently(|| self.archive.bounds()).await.1,
        }
    }

    async fn notify(&self, notice: Notice<'static>) {
        let key = self.key;
        self.shard.tell(move |shard| shard.notify(key, notice)).await;
    }

    async fn reset(&self) -> Option<Cursor> {
        let head = self.resolve(After::Now).await;
        self.notify(Notice::Reset).await;
        self.send_state(Some(head)).await?;
        Some(head)
    }

    async fn page(&self, after: Cursor) -> Option<Arc<FeedPage>> {
        patiently(|| self.archive.page(after, &self.interest.filter, &self.interest.grant)).await
    }

    /// `first` is the page at `cursor`, if that has been read.
    async fn catch_up(&self, mut cursor: Cursor, mut first: Option<Arc<FeedPage>>) -> Option<()> {
        let key = self.key;
        loop {
            let page = if first.is_some() { first.take() } else { self.page(cursor).await };
            let Some(page) = page else {
                cursor = self.reset().await?;
                self.notify(Notice::Cursor { cursor }).await;
                continue;
            };
            self.send(page.clone(), page.offset_of(cursor)?).await?;
            cursor = page.end;
            if self.shard.ask(move |shard| shard.follow_from(key, cursor)).await? {
                return Some(());
            }
        }
    }

    async fn send_state(&self, at: Option<Cursor>) -> Option<()> {
        let mut reader = self.archive.state(&self.interest.filter, self.interest.grant.clone(), at);
        let (key, mut pauses) = (self.key, Pauses::new());
        let release = || self.shard.tell(move |shard| shard.release_held(key, false));
        loop {
            let mut read = reader.next();
            let events = match tokio::time::timeout(MOST_HOLD, &mut read).await {
                Ok(events) => events,
                Err(_) => tokio::join!(release(), read).1,
            };
            match events {
                Ok(None) => return Some(()),
                Ok(Some(events)) => self.send(FeedPage::snapshot(events), 0).await?,
                Err(Unavailable) => {
                    tokio::join!(release(), tokio::time::sleep(pauses.next()));
                }
            }
        }
    }

    async fn send(&self, page: Arc<FeedPage>, mut sent: usize) -> Option<()> {
        while sent < page.items.len() {
            let (key, page) = (self.key, page.clone());
            match self.shard.ask(move |shard| shard.offer(key, &page.items[sent..])).await? {
                Offer::Took(count) => sent += count,
                Offer::Blocked(cleared) => cleared.await.unwrap_or_default(),
            }
        }
        Some(())
    }
}

impl Shard {
    pub(super) fn start_catch_up(&mut self, key: SubscriptionKey, task: Task) {
        let subscription = &mut self.subscriptions[key];
        let interest = self.audiences[subscription.audience].interest.clone();
        let catch_up =
            CatchUp { shard: self.handle.clone(), archive: self.archive.clone(), key, interest };
        // Boxed, so that the finished task which the handle keeps alive is small.
        let work = Box::pin(async move { catch_up.run(task).await.unwrap_or_default() });
        subscription.catch_up = Some(AbortOnDropHandle::new(tokio::spawn(work)));
    }

    /// Takes one write's worth of the events, or none while the socket is blocked.
    fn offer(&mut self, key: SubscriptionKey, items: &[Item]) -> Option<Offer> {
        let to = self.subscriptions.get(key)?.connection;
        if let Some(backlog) = &mut self.connections[to].backlog {
            return Some(Offer::Blocked(backlog.wait()));
        }
        let mut taken = 0;
        while taken < items.len() && !self.connections[to].is_full() {
            match &items[taken] {
                Item::Event(delivery) => self.deliver(key, delivery),
                Item::Gap(cursor, gap) => self.notify(key, Notice::recorded_gap(*cursor, gap)),
            }
            taken += 1;
        }
        self.write_pending(to);
        Some(Offer::Took(taken))
    }

    /// Returns whether the subscription has caught up with the feed, which now serves it.
    fn follow_from(&mut self, key: SubscriptionKey, cursor: Cursor) -> Option<bool> {
        let subscription = self.subscriptions.get_mut(key)?;
        let has_caught_up = cursor.position >= self.head.position;
        if has_caught_up {
            (subscription.feed_state, subscription.catch_up) = (FeedState::Following(cursor), None);
        }
        Some(has_caught_up)
    }

    /// Lets the live feed through, beginning with what it brought during the snapshot.
    fn release_held(&mut self, key: SubscriptionKey, has_ended: bool) {
        self.close_overflowed();
        let Some(subscription) = self.subscriptions.get_mut(key) else { return };
        let FeedState::Joining(sent_states) = &mut subscription.feed_state else { return };
        let held = sent_states.held.take();
        if has_ended {
            sent_states.end_snapshot(self.now);
            subscription.catch_up = None;
        }
        let Some(mut held) = held else { return };
        if let dropped @ 1.. = std::mem::take(&mut subscription.dropped) {
            subscription.skips_a_number = true;
            self.notify(key, Notice::gap("slow", Some(dropped)));
        }
        while let Some(delivery) = held.pop() {
            self.deliver(key, &delivery);
        }
    }
}
