//! A reader of the log whose cursor is stored. Of the hubs of one record, one holds it at a time.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{broadcast, watch};

use crate::event::cursor::{Cursor, Page};
use crate::record::readers::{Hold, LEASE};
use crate::record::{Store, StoreError};

const PAGE_ENTRIES: usize = 1024;
const CLAIM_INTERVAL: Duration = Duration::from_millis(500);

/// The log, as one hub has it.
#[derive(Clone)]
pub(crate) struct Log {
    pub(crate) store: Store,
    /// What the hub has just followed, so that a reader at the head need not read it again.
    pub(crate) pages: broadcast::Sender<Arc<Page>>,
    pub(crate) head: watch::Receiver<Cursor>,
    /// The same after a restart.
    pub(crate) hub_name: String,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Interruption {
    #[error("another hub has taken over")]
    TakenOver,
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<serde_json::Error> for Interruption {
    fn from(error: serde_json::Error) -> Self {
        Self::Store(error.into())
    }
}

pub(super) struct Reader {
    pub(super) log: Log,
    /// With the cursor up to which the owner has dealt with the log.
    pub(super) hold: Hold,
    /// How many entries retention has removed before they were read.
    pub(super) expired: i64,
    pages: Option<broadcast::Receiver<Arc<Page>>>,
    saved_at: Instant,
}

impl Reader {
    /// Runs `work` for as long as this hub holds the reader, and again whenever it gets it back.
    /// `work` is given what it last saved.
    pub(super) async fn keep<F: Future<Output = Interruption>>(
        log: Log,
        name: String,
        work: impl Fn(Self, String) -> F,
    ) {
        // A hub that has restarted or lost its database need not wait for its own lease.
        let mut may_resume = true;
        loop {
            if let Ok(claim) = log.store.claim_reader(&name, &log.hub_name, may_resume).await {
                may_resume = false;
                if let Some((hold, saved)) = claim {
                    let (log, saved_at) = (log.clone(), Instant::now());
                    let why =
                        work(Self { log, hold, expired: 0, pages: None, saved_at }, saved).await;
                    may_resume = matches!(why, Interruption::Store(_));
                    tracing::debug!(reader = name, %why, "a reader of the log must wait");
                }
            }
            tokio::time::sleep(CLAIM_INTERVAL).await;
        }
    }

    pub(super) fn is_at_head(&self) -> bool {
        self.hold.cursor.position >= self.log.head.borrow().position
    }

    /// What follows the cursor, if anything comes within `patience`. It does not move the cursor.
    pub(super) async fn next(
        &mut self,
        patience: Duration,
    ) -> Result<Option<Arc<Page>>, StoreError> {
        let (cursor, deadline) = (self.hold.cursor, tokio::time::Instant::now() + patience);
        loop {
            let was_subscribed = self.pages.is_some();
            self.pages.get_or_insert_with(|| self.log.pages.subscribe());
            let is_behind = !self.is_at_head();
            let pages =
                self.pages.as_mut().filter(|it| !is_behind || was_subscribed && !it.is_empty());
            let Some(pages) = pages else { return self.read().await };
            match tokio::time::timeout_at(deadline, pages.recv()).await {
                Err(_) => return Ok(None),
                Ok(Ok(page)) if page.after == cursor => return Ok(Some(page)),
                Ok(Ok(page))
                    if !page.entries.is_empty() && page.end.position <= cursor.position => {}
                Ok(_) => return self.read().await,
            }
        }
    }

    async fn read(&mut self) -> Result<Option<Arc<Page>>, StoreError> {
        let (store, cursor) = (&self.log.store, self.hold.cursor);
        let page = store.replay(cursor, PAGE_ENTRIES, None).await?;
        if page.is_none() {
            let bounds = store.bounds().await?;
            let expired = bounds.horizon.position.0 - cursor.position.0;
            self.expired += expired.max(0);
            self.hold.cursor = if expired > 0 { bounds.horizon } else { bounds.head };
        }
        Ok(page.map(Arc::new))
    }

    /// Lets go of the pages in memory, for a wait that may be long.
    pub(super) fn rest(&mut self) {
        self.pages = None;
    }

    /// How long it may be until the next save.
    pub(super) fn time_to_save(&self, has_changes: bool) -> Duration {
        (if has_changes { LEASE / 25 } else { LEASE / 3 }).saturating_sub(self.saved_at.elapsed())
    }

    /// Stores the cursor with `state`, and renews the lease.
    pub(super) async fn save(&mut self, state: &str) -> Result<(), Interruption> {
        let began = Instant::now();
        let is_held = self.log.store.save_reader(&self.hold, state).await?;
        self.note_saved(is_held, began)
    }

    pub(super) fn note_saved(&mut self, is_held: bool, began: Instant) -> Result<(), Interruption> {
        self.saved_at = began;
        is_held.then_some(()).ok_or(Interruption::TakenOver)
    }
}
