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
use crate::event::cursor::{Cursor, Page, Position};
use crate::event::filter::Filter;
use crate::event::grant::Grant;
use crate::fanout::{Archive, FeedPage, StateReader, Unavailable};
use crate::record::{Index, Store, StoreError, Writer};

const MOST_CACHED_BYTES: usize = 16 << 20;
const MOST_CACHED_AGE: Duration = Duration::from_secs(60);
/// This near the head, shared pages cost less than a read by index for each subscriber.
const NEAR: i64 = 2048;
/// With more events than this on their way to the record, a snapshot waits for them and copies none.
const MOST_COPIED: usize = 1024;

pub(super) struct RecordArchive {
    store: Store,
    writer: Arc<Writer>,
    cache: Mutex<Cache>,
    /// One at a time, since each may bring what the others are waiting for.
    page_reads: Semaphore,
    pub(super) reads: AtomicU64,
}

#[derive(Default)]
struct Cache {
    head: Cursor,
    /// By the position that each follows.
    pages: BTreeMap<Position, Arc<FeedPage>>,
    arrivals: VecDeque<(Instant, Position, usize)>,
    bytes: usize,
    /// How often it has been emptied. A page that was read before that may hold erased events.
    generation: u64,
}

impl Cache {
    fn find(&self, after: Cursor) -> Option<Arc<FeedPage>> {
        let goes_on = |page: &&Arc<FeedPage>| page.offset_of(after).is_some() && page.end != after;
        // Pages that were read for different cursors overlap, so the nearest may end too soon.
        let near = self.pages.range(..=after.position).rev().take(8);
        let at_head = || (after == self.head).then(|| FeedPage::new(&Page::empty(after), None));
        near.map(|(_, page)| page).find(goes_on).cloned().or_else(at_head)
    }

    fn insert(&mut self, page: &Arc<FeedPage>) {
        if page.after != page.end {
            let bytes = page.bytes();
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
            reads: AtomicU64::new(0),
        })
    }

    pub(super) fn follow(&self, page: &Arc<FeedPage>) {
        let mut cache = self.cache.lock();
        cache.insert(page);
        cache.head = page.end;
    }

    /// Lets a cursor expire here when it does in the record.
    pub(super) fn forget_before(&self, horizon: Cursor) {
        let mut cache = self.cache.lock();
        cache.pages = cache.pages.split_off(&horizon.position);
        cache.evict();
    }

    pub(super) fn forget_all(&self) {
        let mut cache = self.cache.lock();
        *cache = Cache { generation: cache.generation + 1, ..Cache::default() };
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
        let (bounds, _) = self.store.locate(Cursor::default()).await?;
        Ok((bounds.horizon, bounds.head))
    }

    async fn page(
        &self,
        after: Cursor,
        filter: &Filter,
        grant: &Grant,
    ) -> Result<Option<Arc<FeedPage>>, Unavailable> {
        let cached = || self.cache.lock().find(after);
        let is_far = self.cache.lock().head.position.0.saturating_sub(after.position.0) > NEAR;
        if let Some(index) = is_far.then(|| Index::serving(filter, grant)).flatten() {
            self.reads.fetch_add(1, Relaxed);
            let page = self.store.replay(after, PAGE_EVENTS, Some(&index)).await?;
            return Ok(page.map(|page| FeedPage::new(&page, None)));
        }
        if let page @ Some(_) = cached() {
            return Ok(page);
        }
        let _turn = self.page_reads.acquire().await;
        if let page @ Some(_) = cached() {
            return Ok(page);
        }
        self.reads.fetch_add(1, Relaxed);
        let generation = self.cache.lock().generation;
        let page = self.store.replay(after, PAGE_EVENTS, None).await?;
        let (page, mut cache) = (page.map(|page| FeedPage::new(&page, None)), self.cache.lock());
        let is_fresh = cache.generation == generation;
        page.iter().filter(|_| is_fresh).for_each(|page| cache.insert(page));
        Ok(page)
    }

    fn state(
        &self,
        filter: &Filter,
        grant: Arc<Grant>,
        at: Option<Cursor>,
    ) -> Box<dyn StateReader> {
        let is_wanted =
            |event: &crate::Event| filter.runs.is_empty() || filter.runs.contains(&event.run);
        let is_behind = at.is_none() && self.writer.unwritten() > MOST_COPIED;
        // Before the record is read: an event moves from the writer to the record, never back.
        let pending =
            if at.is_none() && !is_behind { self.writer.pending(is_wanted) } else { Vec::new() };
        let awaited = is_behind.then(|| (self.writer.clone(), Instant::now()));
        Box::new(RunStates::new(self.store.clone(), filter, grant, at, pending, awaited))
    }
}
