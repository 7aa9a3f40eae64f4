//! The hub's one reader of the log. It moves the record feed on, and shows each entry to whatever
//! in the hub is a cache of the record.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tokio::sync::broadcast;

use super::Core;
use super::gate::{Gate, Moment};
use crate::event::cursor::{Content, Page, Position};
use crate::fanout::FeedPage;
use crate::record::StoreError;

/// For commits of other processes that nothing announces.
const POLL: Duration = Duration::from_millis(200);
pub(super) const PAGE_EVENTS: usize = 1024;
/// How many entries are shown to the gate at once. The bus waits meanwhile.
const GATE_ENTRIES: usize = 128;

impl Core {
    pub(super) async fn follow_log(self: Arc<Self>, mut appended: broadcast::Receiver<Arc<Page>>) {
        let follow = async {
            let mut polled = Instant::now();
            loop {
                let own = tokio::select! {
                    biased;
                    page = appended.recv() => page.ok(),
                    () = self.bell.notified() => None,
                    () = tokio::time::sleep_until((polled + POLL).into()) => None,
                };
                let (head, settled) = (*self.head.borrow(), self.writer.settled());
                match own {
                    Some(page) if page.after == head => self.take(&page).await,
                    Some(page) if page.end.position <= head.position && polled.elapsed() < POLL => {
                    }
                    _ => {
                        let result = self.read_on().await;
                        if result.is_ok() {
                            *self.settled.lock() = settled;
                        }
                        self.note_reading(result);
                        polled = Instant::now();
                    }
                }
            }
        };
        tokio::join!(self.store.ring_on_append(&self.bell), follow);
    }

    /// Waits until the log has been followed this far. Returns false if that takes too long.
    pub(super) async fn follow_up_to(&self, position: Position, deadline: Duration) -> bool {
        let mut head = self.head.subscribe();
        tokio::time::timeout(deadline, head.wait_for(|head| head.position >= position))
            .await
            .is_ok()
    }

    fn note_reading(&self, result: Result<(), StoreError>) {
        match (self.can_read_record.swap(result.is_ok(), Relaxed), result) {
            (true, Err(error)) => tracing::warn!(%error, "cannot read the record; trying again"),
            (false, Ok(())) => tracing::info!("reading the record again"),
            _ => {}
        }
    }

    /// Reads at least as far as the log went when it was called.
    async fn read_on(&self) -> Result<(), StoreError> {
        loop {
            let head = *self.head.borrow();
            match self.store.follow(head, PAGE_EVENTS).await? {
                Some((page, is_last)) => {
                    if !page.entries.is_empty() {
                        self.take(&Arc::new(page)).await;
                    }
                    if is_last {
                        return Ok(());
                    }
                }
                None => {
                    tracing::warn!("the record has been restored or purged past this hub's place");
                    let bounds = self.store.bounds().await?;
                    let is_behind = head.position < bounds.horizon.position;
                    self.archive.forget_all();
                    self.with_gate(Gate::forget_courses);
                    self.watchlist.lock().is_loaded = false;
                    self.engine.announce_gap();
                    let place = if is_behind { bounds.horizon } else { bounds.head };
                    self.take(&Arc::new(Page::empty(place))).await;
                }
            }
        }
    }

    async fn take(&self, page: &Arc<Page>) {
        let now = Moment::now();
        for entries in page.entries.chunks(GATE_ENTRIES) {
            self.with_gate(|gate| {
                for entry in entries {
                    match &entry.content {
                        Content::Event(recorded) if recorded.event.kind.is_about_repository() => {
                            self.deliver(recorded.event.clone())
                        }
                        Content::Event(recorded) if recorded.event.kind.is_alert() => {
                            self.engine.publish(recorded.event.clone())
                        }
                        Content::Event(recorded) => {
                            gate.follow(recorded, entry.cursor.position, now)
                        }
                        Content::Erasure => gate.forget_courses(),
                        Content::Gap(_) | Content::Blank => {}
                    }
                }
            });
            // Sockets get a turn in the midst of a large commit.
            if page.entries.len() > PAGE_EVENTS {
                tokio::task::yield_now().await;
            }
        }
        self.watchlist.lock().follow(page);
        if self.bus.is_some() {
            self.writer.confirm(page);
        }
        if page.entries.iter().any(|entry| matches!(entry.content, Content::Erasure)) {
            self.archive.forget_all();
        }
        // It fails only if no reader is at the head.
        let _ = self.followed.send(page.clone());
        // A subscriber that comes meanwhile finds a jump, and reads what it spans from the record.
        let page = match self.engine.has_record_readers() {
            true => FeedPage::new(page, Some(now.instant)),
            false => FeedPage::new(&Page::empty(page.end), None),
        };
        self.archive.follow(&page);
        self.head.send_replace(page.end);
        self.engine.append(&page).await;
    }
}
