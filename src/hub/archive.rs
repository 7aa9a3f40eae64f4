//! The record as subscribers read it. Pages are shared, so that a crowd which returns at once
//! costs the database what one reader would.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use super::follower::PAGE_EVENTS;
use super::state::RunStates;
use crate::event::cursor::Cursor;
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::fanout::{Archive, FeedPage, StateReader, Unavailable};
use crate::queue::Sheddable;
use crate::record::{Store, StoreError, Writer};

const MOST_CACHED_BYTES: usize = 16 << 20;
const MOST_CACHED_AGE: Duration = Duration::from_secs(60);

pub(super) struct RecordArchive {
    store: Store,
    writer: Arc<Writer>,
    cache: Mutex<Cache>,
    /// One at a time, since each may bring what the others are waiting for.
    page_reads: Semaphore,
    /// Leaves the database's other connections to the follower and to queries.
    state_reads: Arc<Semaphore>,
    pub(super) reads: AtomicU64,
}

#[derive(Default)]
struct Cache {
    head: Cursor,
    /// By the position that each follows.
    pages: BTreeMap<i64, Arc<FeedPage>>,
    arrivals: VecDeque<(Instant, i64, usize)>,
    bytes: usize,
}

impl Cache {
    fn find(&self, after: Cursor) -> Option<Arc<FeedPage>> {
        let goes_on =
            |page: &&Arc<FeedPage>| page.offset_of(after).is_some() && page.end() != after;
        // Pages that were read for different cursors overlap, so the nearest may end too soon.
        let near = self.pages.range(..=after.position).rev().take(8);
        let at_head =
            || (after == self.head).then(|| Arc::new(FeedPage { after, deliveries: Vec::new() }));
        near.map(|(_, page)| page).find(goes_on).cloned().or_else(at_head)
    }

    fn insert(&mut self, page: &Arc<FeedPage>) {
        if !page.deliveries.is_empty() {
            let bytes = page.deliveries.iter().map(Sheddable::bytes).sum();
            self.pages.insert(page.after.position, page.clone());
            self.arrivals.push_back((Instant::now(), page.after.position, bytes));
            self.bytes += bytes;
            self.evict();
        }
    }

    fn evict(&mut self) {
        while let Some((_, position, bytes)) = self.arrivals.pop_front_if(|(at, ..)| {
            self.bytes > MOST_CACHED_BYTES || at.elapsed() > MOST_CACHED_AGE
        }) {
            self.pages.remove(&position);
            self.bytes -= bytes;
        }
    }
}

impl RecordArchive {
    pub(super) fn new(store: Store, writer: Arc<Writer>, head: Cursor) -> Arc<Self> {
        Arc::new(Self {
            store,
            writer,
            cache: Mutex::new(Cache { head, ..Cache::default() }),
            page_reads: Semaphore::new(1),
            state_reads: Arc::new(Semaphore::new(2)),
            reads: AtomicU64::new(0),
        })
    }

    pub(super) fn follow(&self, page: &Arc<FeedPage>) {
        let mut cache = self.cache.lock();
        cache.insert(page);
        cache.head = page.end();
    }

    /// Lets a cursor expire here when it does in the record.
    pub(super) fn forget_before(&self, horizon: Cursor) {
        let mut cache = self.cache.lock();
        cache.pages = cache.pages.split_off(&horizon.position);
        cache.evict();
    }

    pub(super) fn forget_all(&self) {
        *self.cache.lock() = Cache::default();
    }
}

impl From<StoreError> for Unavailable {
    fn from(error: StoreError) -> Self {
        tracing::debug!(%error, "a subscriber waits for the record");
        Self
    }
}

#[async_trait]
impl Archive for RecordArchive {
    async fn bounds(&self) -> Result<(Cursor, Cursor), Unavailable> {
        let _turn = self.state_reads.acquire().await;
        let bounds = self.store.bounds().await?;
        Ok((bounds.horizon, bounds.head))
    }

    async fn page(&self, after: Cursor) -> Result<Option<Arc<FeedPage>>, Unavailable> {
        let cached = || self.cache.lock().find(after);
        if let page @ Some(_) = cached() {
            return Ok(page);
        }
        let _turn = self.page_reads.acquire().await;
        if let page @ Some(_) = cached() {
            return Ok(page);
        }
        self.reads.fetch_add(1, Relaxed);
        let page =
            self.store.page(after, PAGE_EVENTS).await?.map(|page| FeedPage::new(&page, None));
        Ok(page.inspect(|page| self.cache.lock().insert(page)))
    }

    fn state(
        &self,
        filter: &Filter,
        grant: Arc<Grant>,
        at: Option<Cursor>,
    ) -> Box<dyn StateReader> {
        let is_wanted =
            |event: &crate::Event| filter.runs.is_empty() || filter.runs.contains(&event.run);
        // Before the record is read: an event moves from the writer to the record, never back.
        let pending = if at.is_none() { self.writer.pending(is_wanted) } else { Vec::new() };
        let reads = self.state_reads.clone();
        Box::new(RunStates::new(self.store.clone(), reads, filter, grant, at, pending))
    }
}
