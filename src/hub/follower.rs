//! The hub's one reader of the log. It moves the record feed on, and gives the live feed what
//! the bus has lost or never carries.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, broadcast};

use super::Core;
use crate::event::Event;
use crate::event::cursor::Page;
use crate::fanout::FeedPage;
use crate::record::StoreError;

/// For commits of other processes that nothing announces.
const POLL: Duration = Duration::from_millis(200);
/// How long the bus has to bring an outcome that is in the log.
const REPAIR_DELAY: Duration = Duration::from_secs(1);
/// Past this, the oldest outcome is not waited for any longer.
const MOST_AWAITED_BYTES: usize = 32 << 20;
pub(super) const PAGE_EVENTS: usize = 1024;

struct Follower {
    core: Arc<Core>,
    awaited: VecDeque<(Instant, Arc<Event>)>,
    awaited_bytes: usize,
}

impl Core {
    pub(super) async fn follow_log(self: Arc<Self>, mut appended: broadcast::Receiver<Arc<Page>>) {
        let bell = Notify::new();
        let mut follower =
            Follower { core: self.clone(), awaited: VecDeque::new(), awaited_bytes: 0 };
        let follow = async {
            loop {
                let own = tokio::select! {
                    biased;
                    page = appended.recv() => page.ok(),
                    () = bell.notified() => None,
                    () = tokio::time::sleep(POLL) => None,
                };
                let head = *self.head.borrow();
                match own {
                    Some(page) if page.after == head => follower.take(&page).await,
                    _ => self.note_reading(follower.read_on().await),
                }
                follower.repair();
            }
        };
        tokio::join!(self.store.ring_on_append(&bell), follow);
    }

    fn note_reading(&self, result: Result<(), StoreError>) {
        match (self.can_read_record.swap(result.is_ok(), Relaxed), result) {
            (true, Err(error)) => tracing::warn!(%error, "cannot read the record; trying again"),
            (false, Ok(())) => tracing::info!("reading the record again"),
            _ => {}
        }
    }
}

impl Follower {
    async fn read_on(&mut self) -> Result<(), StoreError> {
        loop {
            let head = *self.core.head.borrow();
            match self.core.store.page(head, PAGE_EVENTS).await? {
                Some(page) if page.entries.is_empty() => return Ok(()),
                Some(page) => self.take(&page).await,
                None => {
                    tracing::warn!("the record has been restored or purged past this hub's place");
                    let bounds = self.core.store.bounds().await?;
                    let is_behind = head.position < bounds.horizon.position;
                    let after = if is_behind { bounds.horizon } else { bounds.head };
                    self.core.archive.forget_all();
                    self.core.engine.announce_gap();
                    self.take(&Page { after, entries: Vec::new() }).await;
                }
            }
            self.repair();
        }
    }

    async fn take(&mut self, page: &Page) {
        let (core, now) = (&*self.core, Instant::now());
        let news = page.entries.iter().filter(|entry| entry.is_news && !entry.event.unlisted);
        for event in news.map(|entry| &entry.event) {
            if event.kind.is_about_repository() {
                core.deliver(event.clone());
                continue;
            }
            let mut gate = core.gate.lock();
            if gate.lacked_tags(event, now) {
                core.engine.publish_tagged(event.clone());
            }
            if gate.has_seen(event) {
                continue;
            }
            drop(gate);
            // Without a bus, the log is how other processes' events come at all.
            if event.presumed || core.bus.is_none() {
                core.put_on_live_feed(event.clone());
            } else if event.kind.is_outcome() {
                self.awaited_bytes += event.weight();
                self.awaited.push_back((now + REPAIR_DELAY, event.clone()));
            }
        }
        let page = FeedPage::new(page, Some(now));
        core.archive.follow(&page);
        core.head.send_replace(page.end());
        core.engine.append(&page).await;
    }

    fn repair(&mut self) {
        let now = Instant::now();
        while let Some((_, outcome)) = self
            .awaited
            .pop_front_if(|(due, _)| *due <= now || self.awaited_bytes > MOST_AWAITED_BYTES)
        {
            self.awaited_bytes -= outcome.weight();
            if self.core.put_on_live_feed(outcome) {
                self.core.counts.repaired.fetch_add(1, Relaxed);
            }
        }
    }
}
